//! `POST /v1/refunds`.

use sika_core::{ledger::Contradiction, reply::Reply, text::MAX_TEXT_BYTES};
use sika_engine::{Engine, Error};

use crate::{
    answer,
    request::{Refusal, bad, body_with, check_has_amount, positive_amount},
};

const FIELDS: [&str; 5] = ["source", "transaction_id", "refund_id", "amount", "amount_minor"];

/// The shop's name for a refund, or the rule that it breaks.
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
    check_has_amount(&body)?;

    let mut found =
        engine.search().by_id(&id, Some(&source.name)).await?.into_iter().map(|stored| stored.value);
    let Some(record) = found.find(|record| record.is_confirmed()) else {
        return Ok(answer::no_such_payment(&id));
    };
    let currency = record.payment().currency.ok_or(Error::Contradiction(Contradiction::NoAmount))?;
    let money = positive_amount(&body, currency)?;
    Ok(match engine.registry().record_refund(&record.key, &refund_id, money).await? {
        Some((record, added)) => answer::written(&record, added),
        None => answer::no_such_payment(&id),
    })
}
