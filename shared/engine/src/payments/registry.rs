//! What the shop tells Sika, through the API or a command.

use sika_core::{
    Key,
    ledger::{Contradiction, Input, PaymentRecord, Purpose, Registration, Via},
    money::Money,
    observation::Outcome,
    report::{Claim, Reading, Report, Subject},
    time::SECOND,
};
use sika_providers::{CallError, Source};
use tracing::info;

use crate::{Engine, error::Error, store::Written};

/// When something that the shop sent was first recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// By this call.
    Now,
    /// By an earlier one.
    Earlier,
}

fn added(written: Written, holds: impl Fn(&PaymentRecord) -> bool) -> Option<(PaymentRecord, Added)> {
    let added = if written.brought_about(holds) { Added::Now } else { Added::Earlier };
    Some((written.record()?, added))
}

impl Engine {
    /// Records what the shop expects of a payment.
    pub async fn register(
        &self,
        key: &Key,
        registration: Registration,
    ) -> Result<(PaymentRecord, Added), Error> {
        let written = self.write(key, &Input::Register(registration)).await?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "payment registered");
        self.wake_sweeps(&key.source).await;
        added(written, |record| record.registration.is_some())
            .ok_or_else(|| Error::UnknownSource(key.source.to_string()))
    }

    /// Records the refund `id`, which the shop made at a provider that does not report refunds.
    /// `None` if there is no such payment.
    pub async fn record_refund(
        &self,
        key: &Key,
        id: &str,
        money: Money,
    ) -> Result<Option<(PaymentRecord, Added)>, Error> {
        let source = self
            .settings
            .sources
            .get(&key.source)
            .ok_or_else(|| Error::UnknownSource(key.source.to_string()))?;
        let Some(stored) = self.get_payment(key).await?.filter(|stored| stored.value.is_confirmed()) else {
            return Ok(None);
        };
        if source.provider.reports_refunds() {
            return Err(Contradiction::ProviderReportsRefunds(source.kind.provider_name()).into());
        }
        let key = stored.value.key.clone();
        let written =
            self.write_over(&key, Some(stored), &Input::Refund { id: id.to_owned(), money }).await?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "refund recorded");
        Ok(added(written, |record| record.has_refund(id)))
    }

    /// Closes a payment's concerns. The history keeps `note`.
    pub async fn dismiss(&self, key: &Key, note: Option<String>) -> Result<Option<PaymentRecord>, Error> {
        Ok(self.write(key, &Input::Dismiss(note)).await?.record())
    }

    /// Sends the shop one event with the present state of a payment that is [withheld](PaymentRecord::withheld).
    pub async fn release(&self, key: &Key) -> Result<Option<PaymentRecord>, Error> {
        Ok(self.write(key, &Input::Release).await?.record())
    }

    /// Asks the provider for the payment whose creation reply was lost, and records it.
    pub async fn recover(
        &self,
        source: &Source,
        idempotency_key: &str,
    ) -> Result<Option<PaymentRecord>, Error> {
        if !source.has_api() {
            return Err(CallError::Unsupported.into());
        }
        let session = self.session(source, Purpose::Urgent, SECOND * 12).waiting(SECOND * 2);
        let found = source.provider.find_by_idempotency_key(&session.api(), idempotency_key).await?;
        let Some(Reading::Report(report)) = found else { return Ok(None) };
        let Report { subject: Subject::Id(id), facts, claim } = *report else { return Ok(None) };
        // The shop is waiting for a pending one, so it is polled like a registered payment.
        let claim =
            claim.or(facts.outcome.filter(|outcome| *outcome == Outcome::Pending).map(Claim::Outcome));
        let key = source.key(id);
        let stored = self.ports.table.get(&key).await?;
        match self.record_report(&key, stored, facts, claim, Via::List).await?.stored {
            Some(stored) if !stored.value.is_confirmed() => self.freshen(stored).await,
            stored => Ok(stored.map(|stored| stored.value)),
        }
    }
}
