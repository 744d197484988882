//! Writing the webhook log.

use std::time::Duration;

use sika_core::{
    ledger::{PaymentRecord, Record},
    logged::{Logged, Outcome, Refusal},
    time::days,
    webhook::Verified,
};
use sika_providers::Source;

use super::Webhooks;
use crate::{error::Error, store::Marks};

/// `sika doctor` needs the refusals, which hold no body, for this long. Providers give up within it.
pub const REFUSALS_KEPT: Duration = days(3);

/// What became of an authentic webhook.
pub(crate) enum Fate<'a> {
    Recorded(&'a PaymentRecord),
    Ignored(&'a str),
    Unreadable(&'a str),
}

impl Webhooks<'_> {
    pub(crate) async fn log_webhook(
        &self,
        source: &Source,
        webhook: &Verified,
        fate: Fate<'_>,
    ) -> Result<(), Error> {
        if self.store.log_kept_for().is_zero() {
            return Ok(());
        }
        let (outcome, id, reason) = match fate {
            Fate::Recorded(record) => (Outcome::Recorded, Some(record.key.transaction_id.clone()), None),
            Fate::Ignored(reason) => (Outcome::Ignored, None, Some(reason)),
            Fate::Unreadable(reason) => (Outcome::Unreadable, None, Some(reason)),
        };
        let entry = Logged::authentic(
            webhook,
            outcome,
            id,
            reason,
            &source.secret_credentials(),
            self.store.log_kept_for(),
        );
        let is_erased = match fate {
            Fate::Recorded(record) => record.is_forgotten(),
            Fate::Ignored(_) | Fate::Unreadable(_) => {
                !Marks::of(self.store).erased_in(entry.body.as_deref().unwrap_or_default()).await?.is_empty()
            }
        };
        Ok(self.store.log_with_batch(if is_erased { entry.erased() } else { entry }).await?)
    }

    pub(crate) async fn log_refusal(&self, refusal: &Refusal) -> Result<(), Error> {
        let entry = Logged::refused(refusal, self.store.log_kept_for().max(REFUSALS_KEPT));
        Ok(self.store.log_with_batch(entry).await?)
    }
}
