//! Recording a webhook.

mod log;

use std::time::Duration;

use sika_core::{
    ledger::{Input, Purpose, Via},
    message::{Message, Task},
    metric::Metric,
    report::{Claim, Ignored, Reading, Report, Subject},
    text,
    time::SECOND,
    webhook::Verified,
};
use sika_providers::Source;
use tracing::{error, info};

use self::log::Fate;
use super::{intake::Intake, sweep::Sweeps};
use crate::{
    error::Error,
    payments::Origins,
    ports::Queue,
    provider::Providers,
    store::{Marks, Store},
};

pub use log::REFUSALS_KEPT;

/// Records and logs the webhooks that ingest has queued.
#[derive(Clone, Copy)]
pub(crate) struct Webhooks<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    intake: Intake<'a>,
    sweeps: Sweeps<'a>,
}

impl<'a> Webhooks<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        let store = providers.store();
        Self { store, providers, intake: Intake::new(store), sweeps: Sweeps::new(providers) }
    }

    pub(crate) async fn record(&self, webhook: &Verified) -> Result<(), Error> {
        let name = webhook.source();
        let source = self.store.source(name)?;
        self.sweeps.wake(name).await;
        Box::pin(Origins::new(self.store).take_callback(source, webhook)).await?;
        let Report { subject, mut facts, claim } = match source.read(webhook) {
            Ok(Reading::Report(report)) => *report,
            Ok(Reading::Ignored(why)) => return self.ignore(source, webhook, why).await,
            Err(reason) => return self.keep_as_dead_letter(source, webhook, reason.to_string()).await,
        };
        let session = self.providers.session(source, Purpose::Urgent, SECOND * 6).waiting(SECOND * 2);
        let named = self.intake.payments_named(&session, &subject).await?;
        if named.keys.is_empty() {
            match subject {
                Subject::ProviderReference(reference) => {
                    let reason =
                        format!("no payment has the provider's reference {}", text::quoted(&reference));
                    return self.keep_as_dead_letter(source, webhook, reason).await;
                }
                Subject::Reference { reference, .. }
                    if named.is_certain && claim.as_ref().is_some_and(Claim::is_of_success) =>
                {
                    let reason = format!(
                        "it says paid, but no payment is registered with the reference {}",
                        text::quoted(&reference)
                    );
                    return self.keep_as_dead_letter(source, webhook, reason).await;
                }
                _ => return self.ignore(source, webhook, Ignored::Unmatched).await,
            }
        }
        // What is said of one of several payments is no claim about each.
        let claim = if named.is_certain { claim } else { Some(Claim::Changed) };
        let body = webhook.masked_text(&source.secret_credentials());
        let erased = Marks::of(self.store).erased_in_webhook(&body, &facts, webhook.received_at()).await?;
        erased.erase_from_facts(&mut facts);
        for key in named.keys {
            let via = Via::Webhook(webhook.received_at());
            let stored = self.store.read_with_batch(&key).await?;
            let mut written =
                self.intake.record_report(&key, stored, facts.clone(), claim.clone(), via).await?;
            if let Some(stored) = written.stored.take_if(|_| !erased.is_empty()) {
                // From now on, lookups and the log leave the payer out too.
                let payment = stored.value.key.clone();
                written =
                    self.store.write_over(&payment, Some(stored), &Input::Forget(erased.clone())).await?;
            }
            match written.record() {
                Some(record) => {
                    info!(source = %name, transaction_id = %record.key.transaction_id, status = %record.status(), "webhook recorded");
                    self.log_webhook(source, webhook, Fate::Recorded(&record)).await?;
                }
                None => self.ignore(source, webhook, Ignored::Unmatched).await?,
            }
        }
        Ok(())
    }

    /// Trying again cannot help, so it goes to the dead letters at once, whole and with its reason.
    async fn keep_as_dead_letter(
        &self,
        source: &Source,
        webhook: &Verified,
        reason: String,
    ) -> Result<(), Error> {
        let letter = Message::from(Task::Webhook(webhook.clone())).dead(reason.clone());
        self.store.ports().queues.send(Queue::InboxDead, vec![(letter, Duration::ZERO)]).await?;
        error!(source = %webhook.source(), reason, "webhook not recorded; kept as a dead letter");
        self.log_webhook(source, webhook, Fate::Unreadable(&reason)).await
    }

    async fn ignore(&self, source: &Source, webhook: &Verified, why: Ignored) -> Result<(), Error> {
        let (why, reason) = match source.other_kind(webhook.body()) {
            Some(other) => ("other_kind".to_owned(), other.reason),
            None => (why.to_string(), why.reason()),
        };
        info!(source = %source.name, why, reason, "webhook ignored");
        self.store.count(Metric::Ignored);
        self.log_webhook(source, webhook, Fate::Ignored(reason)).await
    }
}
