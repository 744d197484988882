//! `POST /v1/transactions/{transaction_id}/…`.

use sika_core::{
    Key,
    json::Object,
    ledger::{Contradiction, Mover, PaymentRecord},
    reply::Reply,
};
use sika_engine::Engine;

use crate::{
    answer,
    refusal::{Refusal, blank},
    request::{body_with, flag, needed_reference, note, optional},
};

/// The last part of the path.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum PaymentAction {
    Assign,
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
    Ok(answer::found(&engine.orders().assign(&named(engine, id, &body).await?, &order, mover).await?))
}

async fn dismiss(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "note"])?;
    let note = note(&body)?;
    Ok(answer::found(&engine.registry().dismiss(&named(engine, id, &body).await?, note).await?))
}

async fn redeliver(engine: &Engine, id: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &["source", "withheld"])?;
    let releases = flag(&body, "withheld")? == Some(true);
    let key = named(engine, id, &body).await?;
    if releases {
        return Ok(answer::found(&engine.registry().release(&key).await?));
    }
    let payment = engine.deliveries().redeliver::<PaymentRecord>(&key, true).await?;
    Ok(answer::found(&payment.ok_or_else(|| Contradiction::no_payment(&key))?))
}
