//! The calls to an attempt's provider, and recording what they bring.

use sika_core::{
    Timestamp,
    attempt::Cause,
    ledger::{
        PaymentRecord, Via,
        attempt::{AttemptInput, AttemptRecord, Sent, Taken},
    },
    metric::Metric,
};
use sika_providers::{CallError, Source, Starter};
use tracing::{error, warn};

use super::draft::Drafter;
use crate::{
    error::Error,
    payments::{Intake, Origins, Sweeps},
    ports::Stored,
    provider::{Providers, Session},
    store::Store,
};

/// Calls the providers of attempts.
#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    store: &'a Store,
    providers: Providers<'a>,
}

impl<'a> Calls<'a> {
    pub fn new(providers: Providers<'a>) -> Self {
        Self { store: providers.store(), providers }
    }

    /// The source of `record` and its way of starting, unless the settings have lost them since.
    fn starter_of(self, record: &AttemptRecord) -> Result<(&'a Source, &'a dyn Starter), CallError> {
        let source =
            self.store.source(&record.draft.source).map_err(|error| CallError::NotSent(error.to_string()))?;
        Ok((source, source.starter()?))
    }

    /// Sends the request of an attempt that this very writer has just made `Sending`, and records how that ended.
    /// It also gives the payments that the answer named.
    pub async fn send(
        self,
        stored: Stored<AttemptRecord>,
        deadline: Timestamp,
    ) -> Result<(Stored<AttemptRecord>, Vec<PaymentRecord>), Error> {
        let record = &stored.value;
        let answer = async {
            let (source, starter) = self.starter_of(record)?;
            let session = self.providers.customer_session(source, deadline.since(self.store.now()));
            starter.start(&session.api(), &Drafter::new(self.store).charge(source, record)).await
        };
        let sent = answer.await.unwrap_or_else(|error| match &error {
            _ if error.may_have_acted() => Sent::Unanswered(error.to_string()),
            CallError::Refused(why) => Sent::Refused(Cause::ShopSetup.saying(why)),
            CallError::WrongAddress(_) => Sent::Refused(Cause::ShopSetup.saying(&error.to_string())),
            _ => Sent::Refused(Cause::Unavailable.saying(&error.to_string())),
        });
        let payments = match &sent {
            Sent::Taken(taken) => self.register(record, taken).await?,
            Sent::Refused(_) | Sent::Unanswered(_) => Vec::new(),
        };
        let is_the_shop_s_fault =
            matches!(&sent, Sent::Refused(failure) if failure.cause == Cause::ShopSetup);
        let input = AttemptInput::Sent(record.tries(), sent);
        let stored = self.store.write_attempt(stored, &input).await?.stored;
        let (record, detail) = (&stored.value, stored.value.detail());
        if is_the_shop_s_fault {
            error!(attempt = %record.id, source = %record.draft.source, detail, "the provider refuses to start payments");
            self.store.count(Metric::ProviderTrouble);
        } else if detail.is_some() {
            warn!(attempt = %record.id, source = %record.draft.source, detail, "attempt not taken");
        }
        Ok((stored, payments))
    }

    /// Asks what has come of `record`, in a session that `open` makes. Any payment that the answer names is registered.
    pub async fn find(
        self,
        record: &AttemptRecord,
        open: impl FnOnce(&'a Source) -> Session<'a>,
    ) -> Result<Result<Option<Taken>, CallError>, Error> {
        let answer = async {
            let (source, starter) = self.starter_of(record)?;
            let charge = Drafter::new(self.store).charge(source, record);
            starter.find(&open(source).api(), &charge, record.handle.as_deref()).await
        };
        let answer = answer.await;
        if let Ok(Some(taken)) = &answer {
            self.register(record, taken).await?;
        }
        Ok(answer)
    }

    /// Has the provider close the page of `record`.
    pub async fn close(
        self,
        record: &AttemptRecord,
        open: impl FnOnce(&'a Source) -> Session<'a>,
    ) -> Result<(), CallError> {
        let (source, starter) = self.starter_of(record)?;
        starter.close(&open(source).api(), record.handle.as_deref().unwrap_or_default()).await
    }

    /// This goes before the attempt's own write. So no page is handed out whose payment Sika does not poll.
    async fn register(self, record: &AttemptRecord, taken: &Taken) -> Result<Vec<PaymentRecord>, Error> {
        Sweeps::new(self.providers).wake(&record.draft.source).await;
        let mut payments = Vec::new();
        for named in &taken.payments {
            let mut stored = Origins::new(self.store).register(record, named).await?;
            if let Some(facts) = named.facts.as_deref().filter(|_| stored.is_some()) {
                let (intake, key) = (Intake::new(self.store), record.key_of(&named.id));
                stored = Box::pin(intake.record_report(&key, stored, facts.clone(), None, Via::List))
                    .await?
                    .stored;
            }
            payments.extend(stored.map(|stored| stored.value));
        }
        Ok(payments)
    }
}
