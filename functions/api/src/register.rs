//! `POST /v1/transactions`.

use sika_core::{json::Object, ledger::Registration, payment::Metadata, reply::Reply};
use sika_engine::Engine;

use crate::{
    answer,
    request::{Refusal, amount, bad, body_with, check_filled},
};

const FIELDS: [&str; 7] =
    ["source", "transaction_id", "reference", "amount", "amount_minor", "currency", "metadata"];
const MAX_METADATA_BYTES: usize = 8 * 1024;
const MAX_REFERENCE_CHARS: usize = 255;

pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let source =
        engine.settings().source(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = source.provider.parse_id(&body.need_text("transaction_id")?);
    let key = source.key(id.map_err(|error| bad("transaction_id", error))?);

    let (record, added) = engine.register(&key, registration(&body)?).await?;
    Ok(answer::payment(&record, added))
}

fn registration(body: &Object<'_>) -> Result<Registration, Refusal> {
    check_filled(body, &["reference", "currency"])?;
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
    let amount_minor = amount(body, currency)?.map(|money| money.minor);
    let metadata = body.raw("metadata").map(Metadata::new);
    if metadata.as_ref().is_some_and(|metadata| metadata.as_str().len() > MAX_METADATA_BYTES) {
        return Err(bad("metadata", "over 8 KiB"));
    }
    Ok(Registration { reference, amount_minor, currency, metadata })
}
