//! What the shop tells Sika, through the API or a command.

use sika_core::{
    Key,
    ledger::{Contradiction, Input, PaymentRecord, Purpose, RecordedRefund, Registration, Via},
    observation::Outcome,
    report::{Claim, Reading, Report, Subject},
    time::SECOND,
};
use sika_providers::{CallError, Source};
use tracing::info;

use super::{intake::Intake, lookups::Lookups, sweep::Sweeps};
use crate::{
    error::Error,
    provider::Providers,
    store::{Added, Store},
};

/// Records what the shop or an operator says of a payment.
#[derive(Clone, Copy)]
pub struct Registry<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    intake: Intake<'a>,
    lookups: Lookups<'a>,
    sweeps: Sweeps<'a>,
}

impl<'a> Registry<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        let store = providers.store();
        Self {
            store,
            providers,
            intake: Intake::new(store),
            lookups: Lookups::new(providers),
            sweeps: Sweeps::new(providers),
        }
    }

    /// Records what the shop expects of a payment.
    pub async fn register(
        &self,
        key: &Key,
        registration: Registration,
    ) -> Result<(PaymentRecord, Added), Error> {
        let written = self.store.write(key, &Input::Register(registration)).await?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "payment registered");
        self.sweeps.wake(&key.source).await;
        let registered = written.added(|record| record.registration.is_some());
        let (stored, added) = registered.ok_or_else(|| Error::UnknownSource(key.source.to_string()))?;
        Ok((stored.value, added))
    }

    /// Records a refund that the shop made at a provider that does not report refunds.
    pub async fn record_refund(
        &self,
        key: &Key,
        refund: RecordedRefund,
    ) -> Result<(PaymentRecord, Added), Error> {
        let source =
            self.store.policy(key).source.ok_or_else(|| Error::UnknownSource(key.source.to_string()))?;
        let stored = self.store.get_payment(key).await?.filter(|stored| stored.value.is_confirmed());
        let stored = stored.ok_or_else(|| Contradiction::no_payment(key))?;
        if source.reports_refunds {
            return Err(Contradiction::ProviderReportsRefunds(source.provider).into());
        }
        let (key, id) = (stored.value.key.clone(), refund.id.clone());
        let written = self.store.write_over(&key, Some(stored), &Input::Refund(refund)).await?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "refund recorded");
        let (stored, added) =
            written.added(|record| record.has_refund(&id)).ok_or_else(|| Contradiction::no_payment(&key))?;
        Ok((stored.value, added))
    }

    /// Closes a payment's concerns. The history keeps `note`.
    pub async fn dismiss(&self, key: &Key, note: Option<String>) -> Result<PaymentRecord, Error> {
        self.change(key, &Input::Dismiss(note)).await
    }

    /// Sends the shop one event with the present state of a payment that is [withheld](PaymentRecord::withheld).
    pub async fn release(&self, key: &Key) -> Result<PaymentRecord, Error> {
        self.change(key, &Input::Release).await
    }

    async fn change(&self, key: &Key, input: &Input) -> Result<PaymentRecord, Error> {
        Ok(self.store.write(key, input).await?.record().ok_or_else(|| Contradiction::no_payment(key))?)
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
        let session = self.providers.session(source, Purpose::Urgent, SECOND * 12).waiting(SECOND * 2);
        let found = source.provider.find_by_idempotency_key(&session.api(), idempotency_key).await?;
        let Some(Reading::Report(report)) = found else { return Ok(None) };
        let Report { subject: Subject::Id(id), facts, claim } = *report else { return Ok(None) };
        // The shop is waiting for a pending one, so it is polled like a registered payment.
        let claim =
            claim.or(facts.outcome.filter(|outcome| *outcome == Outcome::Pending).map(Claim::Outcome));
        let key = source.key(id);
        let stored = self.store.read_payment(&key).await?;
        match self.intake.record_report(&key, stored, facts, claim, Via::List).await?.stored {
            Some(stored) if !stored.value.is_confirmed() => self.lookups.freshen(stored).await,
            stored => Ok(stored.map(|stored| stored.value)),
        }
    }
}
