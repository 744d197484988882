//! Recording a webhook.

use std::time::Duration;

use sika_core::{
    Key, TransactionId,
    ledger::{Index, Input, Purpose},
    message::{Message, Task},
    metric::Metric,
    observation::{Ignored, Notice, Outcome, Report},
    text,
    time::{SECOND, Window},
    webhook::Verified,
};
use sika_providers::Source;
use tracing::{error, info};

use crate::{
    Engine, Error,
    ports::{Queue, Range},
    write::Known,
};

impl Engine {
    pub(crate) async fn record_webhook(&self, webhook: &Verified) -> Result<(), Error> {
        let name = webhook.source();
        let source = self.settings.sources.get(name).ok_or_else(|| Error::UnknownSource(name.to_string()))?;
        let at = webhook.received_at();
        let mut known = None;
        let (ids, input) = match source.read(webhook) {
            Ok(Report::Facts(id, seen)) if source.provider.may_be_alias(&id) => {
                let stored = self.ports.store.get(&source.key(id.clone())).await?;
                match if stored.is_none() { self.behind_alias(source, &id).await? } else { None } {
                    Some(real) => (
                        vec![real],
                        Input::Callback(Notice { claims: seen.outcome, ..Default::default() }, at),
                    ),
                    None => {
                        known = Some(Known::Read(stored));
                        (vec![id], Input::Webhook(seen, at))
                    }
                }
            }
            Ok(Report::Facts(id, seen)) => (vec![id], Input::Webhook(seen, at)),
            Ok(Report::Notice(id, prompt)) => (vec![id], Input::Callback(prompt, at)),
            Ok(Report::NoticeByReference { reference, otherwise, prompt }) => {
                (self.registered_under(source, &reference, otherwise).await?, Input::Callback(prompt, at))
            }
            Ok(Report::Ignored(why)) => {
                self.ignore(source, why);
                return Ok(());
            }
            Err(reason) => {
                // Trying again cannot help, so it goes to the dead letters at once, whole and with its reason.
                let letter = Message::from(Task::Webhook(webhook.clone())).dead(reason.to_string());
                self.ports.queues.send(Queue::InboxDead, vec![(letter, Duration::ZERO)]).await?;
                error!(source = %name, %reason, "webhook unreadable; kept as a dead letter");
                return Ok(());
            }
        };
        if ids.is_empty() {
            self.ignore(source, Ignored::Unmatched);
        }
        for id in ids {
            let key = source.key(id);
            match self.write(&key, known.take().unwrap_or(Known::Nothing), &input).await?.stored {
                Some(stored) => {
                    let status = stored.value.status();
                    info!(source = %name, transaction_id = %key.transaction_id, %status, "webhook recorded");
                }
                None => self.ignore(source, Ignored::Unmatched),
            }
        }
        Ok(())
    }

    fn ignore(&self, source: &Source, why: Ignored) {
        info!(source = %source.name, why = text::word(&why), "webhook ignored");
        self.ports.metrics.count(Metric::Ignored);
    }

    /// The payment that `alias` is only another name for, so that its money is not counted twice.
    /// If the provider cannot say, the signed webhook stands as a payment of its own.
    async fn behind_alias(
        &self,
        source: &Source,
        alias: &TransactionId,
    ) -> Result<Option<TransactionId>, Error> {
        let range = Range::of(Index::ProviderReference.under(alias.as_str()), Window::ALWAYS);
        let known =
            self.ports.store.query(&range).await?.into_iter().find(|entry| entry.key.source == source.name);
        if known.is_some() || !source.has_api() {
            return Ok(known.map(|entry| entry.key.transaction_id));
        }
        let session = self.session(source, Purpose::Urgent, SECOND * 6).waiting(SECOND * 2);
        Ok(source.provider.resolve_alias(&session.api(), alias).await.unwrap_or_default())
    }

    /// The payments that a callback with only a reference may be about: the pending ones that have it, else the
    /// id that the callback suggests, else the failed ones, since a failed payment can still be approved.
    async fn registered_under(
        &self,
        source: &Source,
        reference: &str,
        otherwise: Option<TransactionId>,
    ) -> Result<Vec<TransactionId>, Error> {
        let partition = Index::Reference.under(&text::tidy(reference, text::MAX_REFERENCE_BYTES));
        let range = Range { newest_first: true, limit: 25, ..Range::of(partition, Window::ALWAYS) };
        let entries = self.ports.store.query(&range).await?;
        let keys: Vec<Key> =
            entries.into_iter().map(|entry| entry.key).filter(|key| key.source == source.name).collect();
        let records = self.load(&keys).await?;
        let standing = |outcome| {
            let matching = records.iter().filter(move |stored| stored.value.facts.outcome == outcome);
            matching.map(|stored| stored.value.key.transaction_id.clone()).collect::<Vec<_>>()
        };
        let choices =
            [standing(Outcome::Pending), otherwise.into_iter().collect(), standing(Outcome::Failed)];
        Ok(choices.into_iter().find(|ids| !ids.is_empty()).unwrap_or_default())
    }
}
