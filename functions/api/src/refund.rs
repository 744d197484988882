//! `POST /v1/refunds`.

use sika_core::{
    ledger::{Contradiction, RecordedRefund},
    reply::Reply,
    text::MAX_TEXT_BYTES,
};
use sika_engine::Engine;

use crate::{
    answer,
    refusal::{Refusal, bad},
    request::{body_with, check_has_amount, optional, positive_amount},
};

const FIELDS: [&str; 6] = ["source", "transaction_id", "refund_id", "amount", "amount_minor", "refunded_at"];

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
        engine.settings().source_in_use(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = body.need_text("transaction_id")?;
    let refund_id = parse_refund_id(&body.need_text("refund_id")?).map_err(|rule| bad("refund_id", rule))?;
    let at = optional(&body, "refunded_at", str::parse)?;
    check_has_amount(&body)?;

    let found = engine.search().one(&id, Some(source)).await?.map(|stored| stored.value);
    let record = found.filter(|record| record.is_confirmed()).ok_or(Contradiction::NoPayment(id))?;
    let currency = record.payment().currency.ok_or(Contradiction::NoAmount)?;
    let money = positive_amount(&body, currency)?;
    let (record, added) =
        engine.registry().record_refund(&record.key, RecordedRefund { id: refund_id, money, at }).await?;
    Ok(answer::written(engine, &record, added))
}
