//! Which attempt a payment comes from.
//!
//! The answer to an attempt's request usually says. But that answer can be lost, or come after the payment's webhook, and
//! some providers name the payment only later. So whatever is said of a payment is first checked for an attempt's name.

use sika_core::{
    AttemptId, Key, Secret, SourceName, TransactionId,
    attempt::{AccountNumber, Tag},
    ledger::{
        Index, Input, Partition, PaymentRecord, Standing,
        attempt::{AttemptInput, AttemptRecord, Draft, Named, Taken},
    },
    observation::Observation,
    webhook::Verified,
};
use sika_providers::Source;
use tracing::warn;

use crate::{error::Error, ports::Stored, store::Store};

/// One link can lead to several payments.
const MAX_ORPHANS: usize = 10;

/// Joins payments to their attempts.
#[derive(Clone, Copy)]
pub(crate) struct Origins<'a> {
    store: &'a Store,
}

impl<'a> Origins<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Registers `payment` as `attempt`'s. One that the shop or a person has given to another order stays there.
    pub async fn register(
        self,
        attempt: &AttemptRecord,
        payment: &Named,
    ) -> Result<Option<Stored<PaymentRecord>>, Error> {
        let key = attempt.key_of(&payment.id);
        match self.store.write(&key, &Input::Started(attempt.started(payment))).await {
            Ok(written) => Ok(written.stored),
            Err(Error::Contradiction(why)) => {
                warn!(source = %key.source, transaction_id = %key.transaction_id, attempt = %attempt.id, %why, "payment not joined to its attempt");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Makes the payment `id` one of `attempt`'s, and gives the attempt as it then stands.
    pub async fn join(
        self,
        attempt: Stored<AttemptRecord>,
        id: &TransactionId,
    ) -> Result<Stored<AttemptRecord>, Error> {
        if self.register(&attempt.value, &id.clone().into()).await?.is_none() {
            return Ok(attempt);
        }
        Ok(self.store.write_attempt(attempt, &AttemptInput::Named(id.clone())).await?.stored)
    }

    /// The payments that have the name of `draft` although it is not stored: a restore has lost their attempt.
    pub async fn orphans_of(self, draft: &Draft) -> Result<Vec<TransactionId>, Error> {
        let label = draft.label();
        let mut keys =
            self.store.nominated::<PaymentRecord>([Partition::of_reference(&label)], MAX_ORPHANS).await?;
        keys.retain(|key| key.source == draft.source);
        let stored = self.store.load::<PaymentRecord>(&Vec::from_iter(keys)).await?;
        let is_orphan = |payment: &PaymentRecord| {
            payment.is_confirmed() && payment.reference().is_some_and(|own| own.eq_ignore_ascii_case(&label))
        };
        let orphans = stored.into_iter().map(|stored| stored.value).filter(is_orphan);
        Ok(orphans.map(|payment| payment.key.transaction_id).collect())
    }

    /// Gives `orphans` to their attempt, which has just been made again. Its request need not be sent if one of them
    /// is its prompt, or is paid, and the attempt is then no longer unanswered.
    pub async fn adopt(
        self,
        mut attempt: Stored<AttemptRecord>,
        orphans: &[TransactionId],
    ) -> Result<Stored<AttemptRecord>, Error> {
        for id in orphans {
            let earlier = Named::earlier(id.clone());
            let Some(payment) = self.register(&attempt.value, &earlier).await? else { continue };
            let input = match payment.value.status().is_collected() {
                true => AttemptInput::Found(Taken::payment(id.clone()).into()),
                false => AttemptInput::Named(id.clone()),
            };
            attempt = self.store.write_attempt(attempt, &input).await?.stored;
        }
        Ok(attempt)
    }

    /// Joins the payment `key` to the attempt that `facts` name, unless it has one. True if that may have changed it.
    pub async fn join_by_facts(
        self,
        key: &Key,
        current: Option<&PaymentRecord>,
        facts: &Observation,
    ) -> Result<bool, Error> {
        if current.is_some_and(|record| record.attempt().is_some() || record.alias_of().is_some()) {
            return Ok(false);
        }
        let Some(attempt) = self.named_in(facts, &key.source).await? else { return Ok(false) };
        // The attempt goes first. Once the payment has it, a retry of this report no longer comes here.
        let record = attempt.value.clone();
        self.store.write_attempt(attempt, &AttemptInput::Named(key.transaction_id.clone())).await?;
        Ok(self.register(&record, &key.transaction_id.clone().into()).await?.is_some())
    }

    async fn named_in(
        self,
        facts: &Observation,
        source: &SourceName,
    ) -> Result<Option<Stored<AttemptRecord>>, Error> {
        let reference = facts.reference.as_deref().unwrap_or_default();
        let mut named = Vec::new();
        if let Some(tag) = facts.tag.clone().or_else(|| Tag::read(reference)) {
            named.extend(
                self.store
                    .read_attempt(&tag.attempt_id())
                    .await?
                    .filter(|stored| stored.value.draft.tag == tag),
            );
        } else if let Some(number) = AccountNumber::read(reference) {
            let ids = self
                .store
                .nominated::<AttemptRecord>([Index::ProviderReference.under(number.as_str())], 2)
                .await?;
            named = self.store.load::<AttemptRecord>(&Vec::from_iter(ids)).await?;
        }
        named.retain(|stored| stored.value.draft.source == *source);
        Ok(named.pop().filter(|_| named.is_empty()))
    }

    /// Takes in a callback that came to an attempt's own URL. Only the provider was given that, so the callback may say
    /// which payment is the attempt's. It is still no proof that anything was paid.
    pub async fn take_callback(self, source: &Source, webhook: &Verified) -> Result<(), Error> {
        let Some((id, secret)) = webhook.path_id().and_then(|ending| ending.split_once('-')) else {
            return Ok(());
        };
        let taken = source.provider.starter().and_then(|starter| starter.read_callback(webhook.body()));
        let (Ok(id), Some(taken)) = (id.parse::<AttemptId>(), taken) else { return Ok(()) };
        let is_its_own = |attempt: &AttemptRecord| {
            attempt.draft.source == source.name
                && Secret::new(&attempt.draft.secret).is_some_and(|own| own.matches(secret.as_bytes()))
        };
        let Some(attempt) = self.store.read_attempt(&id).await?.filter(|stored| is_its_own(&stored.value))
        else {
            return Ok(());
        };
        for payment in &taken.payments {
            if !self.may_become_its_own(&attempt.value, &payment.id).await? {
                warn!(source = %source.name, transaction_id = %payment.id, attempt = %id, "callback names a payment that is not its attempt's");
                return Ok(());
            }
            self.register(&attempt.value, payment).await?;
        }
        self.store.write_attempt(attempt, &AttemptInput::Found(taken.into())).await.map(drop)
    }

    /// The payment would get the attempt's amount, so one that is known for anything else must never be taken.
    async fn may_become_its_own(self, attempt: &AttemptRecord, id: &TransactionId) -> Result<bool, Error> {
        Ok(match self.store.read_payment(&attempt.key_of(id)).await? {
            Some(known) if known.value.standing != Standing::Unconfirmed => {
                known.value.attempt() == Some(&attempt.id)
            }
            _ => attempt.payment_keys().next().is_none(),
        })
    }
}
