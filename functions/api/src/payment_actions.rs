//! `POST /v1/transactions/{transaction_id}/…`.

use sika_core::{
    BY_HAND, Key,
    json::Object,
    ledger::{Contradiction, Mover, PaymentRecord, Recording, Voiding},
    reply::Reply,
};
use sika_engine::Engine;

use crate::{
    answer,
    refund::parse_refund_id,
    refusal::{Refusal, bad, blank},
    request::{body_with, check_has_amount, flag, needed_reference, note, optional, positive_amount},
};

/// The last part of the path.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum PaymentAction {
    Assign,
    Record,
    Void,
    Dismiss,
    Redeliver,
}

impl PaymentAction {
    pub async fn carry_out(self, engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
        if id.trim().is_empty() {
            return Err(blank("transaction_id"));
        }
        match self {
            Self::Assign => assign(engine, id, body).await,
            Self::Record => record(engine, id, body).await,
            Self::Void => void(engine, id, body).await,
            Self::Dismiss => dismiss(engine, id, body).await,
            Self::Redeliver => redeliver(engine, id, body).await,
        }
    }
}

/// The payment that `id` and the body's `source` name.
async fn named(engine: &Engine, id: &str, body: &Object<'_>) -> Result<Key, Refusal> {
    let source = optional(body, "source", |name| engine.settings().source_name(name))?;
    let found = engine.search().one(id, source).await?;
    Ok(found.ok_or_else(|| Contradiction::NoPayment(id.to_owned()))?.value.key)
}

async fn assign(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "reference", "force"])?;
    let order = needed_reference(&body)?;
    let mover = if flag(&body, "force")? == Some(true) { Mover::Force } else { Mover::Operator };
    Ok(answer::found(engine, &engine.orders().assign(&named(engine, id, &body).await?, &order, mover).await?))
}

async fn record(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let fields = ["source", "amount", "amount_minor", "currency", "reference", "settled_at", "note"];
    let body = body_with(body, &fields)?;
    let source = optional(&body, "source", |name| engine.settings().source_in_use(name))?;
    let source =
        source.ok_or_else(|| bad("source", format!("missing; for cash or a transfer it is {BY_HAND}")))?;
    let transaction_id = id.parse().map_err(|rule| bad("transaction_id", rule))?;
    check_has_amount(&body)?;
    let currency = body.currency("currency")?.ok_or_else(|| bad("currency", "missing"))?;
    let recording = Recording {
        money: positive_amount(&body, currency)?,
        order: optional(&body, "reference", str::parse)?,
        settled_at: optional(&body, "settled_at", str::parse)?,
        note: note(&body)?,
    };
    let key = Key { source: source.clone(), transaction_id };
    let (payment, added) = engine.recorder().record(&key, recording).await?;
    Ok(answer::written(engine, &payment, added))
}

async fn void(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "refund_id", "note"])?;
    let voiding = Voiding { refund_id: optional(&body, "refund_id", parse_refund_id)?, note: note(&body)? };
    Ok(answer::found(engine, &engine.recorder().void(&named(engine, id, &body).await?, voiding).await?))
}

async fn dismiss(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "note"])?;
    let note = note(&body)?;
    Ok(answer::found(engine, &engine.registry().dismiss(&named(engine, id, &body).await?, note).await?))
}

async fn redeliver(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "withheld"])?;
    let releases = flag(&body, "withheld")? == Some(true);
    let key = named(engine, id, &body).await?;
    if releases {
        return Ok(answer::found(engine, &engine.registry().release(&key).await?));
    }
    let payment = engine.deliveries().redeliver::<PaymentRecord>(&key, true).await?;
    Ok(answer::found(engine, &payment.ok_or_else(|| Contradiction::no_payment(&key))?))
}
