//! `POST /v1/refunds`.

use sika_core::{ledger::Contradiction, reply::Reply, text::MAX_TEXT_BYTES};
use sika_engine::{Engine, Error};

use crate::{
    answer,
    request::{Refusal, amount, bad, body_with},
};

const FIELDS: [&str; 5] = ["source", "transaction_id", "refund_id", "amount", "amount_minor"];

/// The merchant's name for a refund, or the rule that it breaks.
pub fn parse_refund_id(text: &str) -> Result<String, String> {
    let id = text.trim();
    if (1..=MAX_TEXT_BYTES).contains(&id.len()) && !id.contains(char::is_control) {
        return Ok(id.to_owned());
    }
    Err(format!("an id is 1 to {MAX_TEXT_BYTES} bytes without control characters"))
}

pub(crate) async fn record(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let source =
        engine.settings().source(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = body.need_text("transaction_id")?;
    let refund_id = parse_refund_id(&body.need_text("refund_id")?).map_err(|rule| bad("refund_id", rule))?;
    if body.text("amount").or(body.text("amount_minor")).is_none() {
        return Err(bad("amount", "missing; send amount or amount_minor"));
    }

    let mut found = engine.find(&id, Some(&source.name)).await?.into_iter().map(|stored| stored.value);
    let Some(record) = found.find(|record| record.is_confirmed()) else {
        return Ok(answer::no_such_payment(&id));
    };
    let currency = record.payment().currency.ok_or(Error::Contradiction(Contradiction::NoAmount))?;
    let money = amount(&body, Some(currency))?.filter(|money| money.minor > 0);
    let money = money.ok_or_else(|| bad("amount", "must be above 0"))?;
    Ok(match engine.record_refund(&record.key, &refund_id, money).await? {
        Some((record, added)) => answer::payment(&record, added),
        None => answer::no_such_payment(&id),
    })
}
