//! `POST /v1/orders/{reference}/…`.

use sika_core::{
    ledger::{Contradiction, order::OrderRecord},
    reply::Reply,
};
use sika_engine::Engine;

use crate::{
    access::Access,
    answer,
    refusal::Refusal,
    request::{body_with, note, optional, reference},
};

/// The last part of the path.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OrderAction {
    Cancel,
    Reopen,
    Dismiss,
    Redeliver,
}

impl OrderAction {
    /// The least key that may do it.
    pub fn needs(self) -> Access {
        match self {
            Self::Cancel | Self::Reopen => Access::Write,
            Self::Dismiss | Self::Redeliver => Access::Operator,
        }
    }

    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Dismiss => &["note"],
            Self::Reopen => &["expires_at"],
            Self::Cancel | Self::Redeliver => &[],
        }
    }

    pub async fn carry_out(self, engine: &Engine, typed: &str, body: &[u8]) -> Result<Reply, Refusal> {
        let (reference, body) = (reference(typed)?, body_with(body, self.fields())?);
        let order = match self {
            Self::Cancel => engine.orders().cancel(&reference).await?,
            Self::Reopen => {
                engine.orders().reopen(&reference, optional(&body, "expires_at", str::parse)?).await?
            }
            Self::Dismiss => engine.orders().dismiss(&reference, note(&body)?).await?,
            Self::Redeliver => {
                let order = engine.deliveries().redeliver::<OrderRecord>(&reference, true).await?;
                order.ok_or(Contradiction::NoOrder(reference))?
            }
        };
        Ok(answer::found(engine, &order))
    }
}
