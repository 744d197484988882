//! `POST /v1/transactions`.

use http::StatusCode;
use sika_core::{
    json::Object,
    ledger::Registration,
    money::Unit,
    payment::Metadata,
    reply::{self, Reply},
    text,
};
use sika_engine::{Added, Engine};

use crate::request::{Refusal, bad};

const FIELDS: [&str; 7] =
    ["source", "transaction_id", "reference", "amount", "amount_minor", "currency", "metadata"];
const MAX_METADATA_BYTES: usize = 8 * 1024;
const MAX_REFERENCE_CHARS: usize = 255;

pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = Object::parse(body)?;
    // A misspelt amount would otherwise switch the amount check off in silence.
    if let Some(unknown) = body.keys().find(|key| !FIELDS.contains(key)) {
        return Err(bad(&text::tidy(unknown, 40), format!("unknown field; use {}", FIELDS.join(", "))));
    }
    let source =
        engine.settings().source(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = source.provider.parse_id(&body.need_text("transaction_id")?);
    let key = source.key(id.map_err(|error| bad("transaction_id", error))?);

    let (record, added) = engine.register(&key, registration(&body)?).await?;
    let status = if added == Added::Now { StatusCode::CREATED } else { StatusCode::OK };
    Ok(reply::json(status, &record.payment()))
}

fn registration(body: &Object<'_>) -> Result<Registration, Refusal> {
    for field in ["reference", "currency", "amount", "amount_minor"] {
        if body.raw(field).is_some() && body.text(field).is_none() {
            return Err(bad(field, "blank, or not a string or a number; leave it out if there is none"));
        }
    }
    let reference = body.text("reference");
    if reference
        .as_ref()
        .is_some_and(|text| text.chars().count() > MAX_REFERENCE_CHARS || text.contains(char::is_control))
    {
        return Err(bad(
            "reference",
            format!("over {MAX_REFERENCE_CHARS} characters, or with a control character"),
        ));
    }
    let currency = body.currency("currency")?;
    let (major, minor) =
        (body.money("amount", currency, Unit::Major)?, body.money("amount_minor", currency, Unit::Minor)?);
    if major.zip(minor).is_some_and(|(major, minor)| major != minor) {
        return Err(bad("amount_minor", "differs from amount; send one of them"));
    }
    let metadata = body.raw("metadata").map(Metadata::new);
    if metadata.as_ref().is_some_and(|metadata| metadata.as_str().len() > MAX_METADATA_BYTES) {
        return Err(bad("metadata", "over 8 KiB"));
    }
    Ok(Registration { reference, amount_minor: major.or(minor).map(|money| money.minor), currency, metadata })
}
