//! `POST /v1/orders/{reference}/…`.

use sika_core::{
    ledger::{Contradiction, order::OrderRecord},
    reply::Reply,
};
use sika_engine::Engine;

use crate::{
    answer,
    refusal::Refusal,
    request::{body_with, note, reference},
};

/// The last part of the path.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OrderAction {
    Dismiss,
    Redeliver,
}

impl OrderAction {
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Dismiss => &["note"],
            Self::Redeliver => &[],
        }
    }

    pub async fn carry_out(self, engine: &Engine, typed: &str, body: &[u8]) -> Result<Reply, Refusal> {
        let (reference, body) = (reference(typed)?, body_with(body, self.fields())?);
        let order = match self {
            Self::Dismiss => engine.orders().dismiss(&reference, note(&body)?).await?,
            Self::Redeliver => {
                let order = engine.deliveries().redeliver::<OrderRecord>(&reference, true).await?;
                order.ok_or(Contradiction::NoOrder(reference))?
            }
        };
        Ok(answer::found(&order))
    }
}
