//! `POST /v1/transactions`.

use sika_core::{json::Object, ledger::Registration, reply::Reply};
use sika_engine::Engine;

use crate::{
    answer,
    request::{Refusal, amount, bad, body_with, check_filled, metadata, reference},
};

const FIELDS: [&str; 7] =
    ["source", "transaction_id", "reference", "amount", "amount_minor", "currency", "metadata"];

pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let source =
        engine.settings().source(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = source.provider.parse_id(&body.need_text("transaction_id")?);
    let key = source.key(id.map_err(|error| bad("transaction_id", error))?);

    let (record, added) = engine.register(&key, registration(&body)?).await?;
    Ok(answer::written(&record, added))
}

fn registration(body: &Object<'_>) -> Result<Registration, Refusal> {
    check_filled(body, &["reference", "currency"])?;
    let reference = body.text("reference").map(|text| reference(&text)).transpose()?;
    let currency = body.currency("currency")?;
    Ok(Registration {
        reference: reference.map(|reference| reference.to_string()),
        amount_minor: amount(body, currency)?.map(|money| money.minor),
        currency,
        metadata: metadata(body)?,
    })
}
