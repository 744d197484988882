//! What the merchant tells Sika.

use sika_core::{
    Key,
    ledger::{Input, Purpose, Record, Registration},
    observation::Outcome,
    time::SECOND,
};
use sika_providers::{CallError, Source};
use tracing::info;

use crate::{Engine, Error, write::Known};

/// When something that the merchant sent was first recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// By this call.
    Now,
    /// By an earlier one.
    Earlier,
}

impl Engine {
    /// Records what the merchant expects of a payment.
    pub async fn register(&self, key: &Key, registration: Registration) -> Result<(Record, Added), Error> {
        let written = self.write(key, Known::Nothing, &Input::Register(registration)).await?;
        let stored = written.stored.ok_or_else(|| Error::UnknownSource(key.source.to_string()))?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "payment registered");
        Ok((stored.value, if written.was_registered { Added::Earlier } else { Added::Now }))
    }

    /// Asks the provider for the payment whose creation reply was lost, and records it.
    pub async fn recover(&self, source: &Source, idempotency_key: &str) -> Result<Option<Record>, Error> {
        if !source.has_api() {
            return Err(CallError::Unsupported.into());
        }
        let session = self.session(source, Purpose::Urgent, SECOND * 12).waiting(SECOND * 2);
        match source.provider.find_by_idempotency_key(&session.api(), idempotency_key).await {
            Ok(Some((id, seen))) => {
                let key = source.key(id);
                let is_pending = seen.outcome == Some(Outcome::Pending);
                let mut stored = self.write(&key, Known::Nothing, &Input::Listed(seen.into())).await?.stored;
                if is_pending {
                    // The merchant is waiting for this one, so it is polled like a registered payment.
                    stored = self
                        .write(&key, Known::Read(stored), &Input::ListedNotice(Default::default()))
                        .await?
                        .stored;
                }
                Ok(stored.map(|stored| stored.value))
            }
            Ok(None) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
