//! The one way from what a provider says to the record that it is about, for webhooks, lists, lookups and reconciling.

use sika_core::{
    Key, SourceName, TransactionId,
    ledger::{Index, Input, Partition, PaymentRecord, Via},
    observation::{Observation, Outcome},
    report::{Claim, Subject},
    text,
    time::Window,
};
use sika_providers::{CallError, Source};

use super::receipts::Receipts;
use crate::{
    error::Error,
    payments::Origins,
    ports::{Range, Stored},
    provider::Session,
    store::{Store, Written},
};

/// The payments that a report may be about.
pub(crate) struct Named {
    pub keys: Vec<Key>,
    /// False if it names a reference that is shared with other payments than these, or among them.
    pub is_certain: bool,
}

impl Session<'_> {
    /// Asks the provider which payment has `reference` as its own reference.
    pub(crate) async fn find_by_provider_reference(&self, reference: &str) -> Result<Option<Key>, CallError> {
        let source = self.source();
        if !source.has_api() {
            return Ok(None);
        }
        Ok(source.provider.find_by_provider_reference(&self.api(), reference).await?.map(|id| source.key(id)))
    }
}

/// Finds the payment that a report is about, and records the report there.
#[derive(Clone, Copy)]
pub(crate) struct Intake<'a> {
    store: &'a Store,
}

impl<'a> Intake<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// The payments that `subject` names. The session's source is asked if the ledger cannot tell.
    pub(crate) async fn payments_named(
        &self,
        session: &Session<'_>,
        subject: &Subject,
    ) -> Result<Named, Error> {
        let mut named = self.payments_in_ledger(session.source(), subject).await?;
        if let Subject::ProviderReference(reference) = subject
            && named.keys.is_empty()
        {
            named.keys.extend(session.find_by_provider_reference(reference).await?);
        }
        Ok(named)
    }

    /// The payments that `subject` names, as far as that can be told with no call to the provider.
    pub(crate) async fn payments_in_ledger(
        &self,
        source: &Source,
        subject: &Subject,
    ) -> Result<Named, Error> {
        let id = match subject {
            Subject::Id(id) => Some(id.clone()),
            Subject::ProviderReference(reference) => {
                self.with_provider_reference(&source.name, reference).await?
            }
            Subject::Reference { reference, otherwise } => {
                let otherwise = otherwise.clone().map(|id| source.key(id));
                return self.registered_under(&source.name, reference, otherwise).await;
            }
        };
        Ok(Named { keys: id.into_iter().map(|id| source.key(id)).collect(), is_certain: true })
    }

    /// Records a webhook or a row of a list, about the payment that has just been read as `current`.
    pub(crate) async fn record_report(
        &self,
        key: &Key,
        mut current: Option<Stored<PaymentRecord>>,
        mut facts: Observation,
        claim: Option<Claim>,
        via: Via,
    ) -> Result<Written, Error> {
        let has_joined = current.is_none() && self.join_by_provider_reference(key).await?;
        let record = current.as_ref().map(|stored| &stored.value);
        let has_attempt = Origins::new(self.store).join_by_facts(key, record, &facts).await?;
        if self.secure_alias(key, record, &mut facts).await? || has_joined || has_attempt {
            current = self.store.read_payment(key).await?;
        }
        self.store.write_over(key, current, &Input::Report { facts: facts.into(), claim, via }).await
    }

    /// Makes sure that the money in `facts` is not also approved under its other id. True if it already is, and
    /// `key` has therefore become the alias.
    pub(crate) async fn secure_alias(
        &self,
        key: &Key,
        current: Option<&PaymentRecord>,
        facts: &mut Observation,
    ) -> Result<bool, Error> {
        if let Some(other) = facts.alias.take().filter(|other| *other != key.transaction_id) {
            let other = Key { transaction_id: other, ..key.clone() };
            if !self.make_alias(&other, &key.transaction_id).await? {
                return self.join(key, &other.transaction_id, facts).await;
            }
        }
        match Receipts::new(self.store).recorded_as(key, current, facts).await? {
            Some(recorded) => self.join(key, &recorded, facts).await,
            None => Ok(false),
        }
    }

    /// Makes `key` another name for `payment`. If both hold money it is too late for that, and a person is told.
    async fn join(&self, key: &Key, payment: &TransactionId, facts: &mut Observation) -> Result<bool, Error> {
        let has_joined = self.make_alias(key, payment).await?;
        if !has_joined {
            facts.unclear = Some(format!("the same money is also recorded as the payment {payment}"));
        }
        Ok(has_joined)
    }

    /// Makes `key` another name for `payment`, unless it has held money of its own. True if it is now an alias.
    pub(crate) async fn make_alias(&self, key: &Key, payment: &TransactionId) -> Result<bool, Error> {
        let written = self.store.write(key, &Input::AliasOf(payment.clone())).await?;
        let Some(alias) = written.stored.filter(|stored| stored.value.alias_of().is_some()) else {
            return Ok(false);
        };
        self.hand_over(alias).await?;
        Ok(true)
    }

    /// Gives a payment what its alias knew, if that is still to be done.
    pub(crate) async fn hand_over(&self, alias: Stored<PaymentRecord>) -> Result<(), Error> {
        let key = alias.value.key.clone();
        let Some(payment) = alias.value.alias_of().filter(|_| alias.value.lookup_due().is_some()) else {
            return Ok(());
        };
        let payment = Key { transaction_id: payment.clone(), ..key.clone() };
        self.store.write(&payment, &Input::Inherit(alias.value.clone().into())).await?;
        self.store.write_over(&key, Some(alias), &Input::HandedOver).await.map(drop)
    }

    /// A payment that format 1 stored left no pointer under its alias, and neither does one whose pointer has expired.
    async fn join_by_provider_reference(&self, key: &Key) -> Result<bool, Error> {
        let source = self.store.settings().sources.get(&key.source);
        if source.is_some_and(|source| source.provider.may_be_alias(&key.transaction_id))
            && let Some(payment) =
                self.with_provider_reference(&key.source, key.transaction_id.as_str()).await?
        {
            return self.make_alias(key, &payment).await;
        }
        Ok(false)
    }

    async fn with_provider_reference(
        &self,
        source: &SourceName,
        reference: &str,
    ) -> Result<Option<TransactionId>, Error> {
        let partition = Index::ProviderReference.under(&text::tidy(reference, text::MAX_TEXT_BYTES));
        let entries = self.store.ports().table.query(&Range::of(partition, Window::ALWAYS)).await?;
        Ok(entries
            .into_iter()
            .find(|entry| entry.key.source == *source)
            .map(|entry| entry.key.transaction_id))
    }

    /// The payments that a callback with only a reference may be about: the pending ones that have it, else the
    /// one that the callback suggests, else the failed ones, since a failed payment can still be approved.
    async fn registered_under(
        &self,
        source: &SourceName,
        reference: &str,
        otherwise: Option<Key>,
    ) -> Result<Named, Error> {
        let reference = text::tidy(reference, text::MAX_REFERENCE_BYTES);
        let mut keys =
            self.store.nominated::<PaymentRecord>(Partition::with_payments_for(&reference), 25).await?;
        keys.retain(|key| key.source == *source);
        let mut records = self.store.load::<PaymentRecord>(&Vec::from_iter(keys)).await?;
        records.retain(|stored| stored.value.reference() == Some(&reference));
        let standing = |outcome| {
            let matching = records.iter().filter(move |stored| stored.value.facts.reported == outcome);
            matching.map(|stored| stored.value.key.clone()).collect::<Vec<_>>()
        };
        let choices =
            [standing(Outcome::Pending), otherwise.into_iter().collect(), standing(Outcome::Failed)];
        let keys = choices.into_iter().find(|keys| !keys.is_empty()).unwrap_or_default();
        Ok(Named {
            is_certain: keys.len() <= 1 && records.iter().all(|stored| keys.contains(&stored.value.key)),
            keys,
        })
    }
}
