//! Attempts: making one here, checking the shop's request in `draft`, the calls to its provider in `calls`, and finding out
//! what has come of it in `follow`. `allowances` limits those of pay pages.
//!
//! An attempt takes its order by a conditional write, is then stored by another, and only whoever stored it sends it.

mod allowances;
mod calls;
mod draft;
mod follow;

use std::{collections::BTreeSet, time::Duration};

use futures::future::try_join_all;
use sika_core::{
    AttemptId, Key, Reference, Timestamp, TransactionId,
    attempt::{Attempt, Cause, IdempotencyKey, Unfit, Wish},
    ledger::{
        Contradiction, Partition, PaymentRecord,
        attempt::{AttemptInput, AttemptRecord, CALL_ALLOWED, Draft, Progress},
        order::{FromAttempt, OrderInput, OrderRecord, Taking},
    },
    message::AttemptHint,
    time::{DAY, SECOND, Window},
};
use sika_providers::Source;
use tracing::{info, warn};

use self::{allowances::Allowances, calls::Calls, draft::Drafter, follow::Follower};
use crate::{
    error::Error,
    payments::{Lookups, Origins},
    ports::{Range, Stored},
    provider::Providers,
    store::{Added, MAX_CONFLICTS, Store, Tried, Written},
};

/// A copy of a request that finds the order just taken by another copy need not take it again.
const JUST_TAKEN: Duration = Duration::from_secs(2);

/// Starts payments, and tells how they stand.
#[derive(Clone, Copy)]
pub struct Attempts<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    lookups: Lookups<'a>,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        Self { store: providers.store(), providers, lookups: Lookups::new(providers) }
    }

    /// Makes the one attempt that `key` can make, or gives it as it now stands.
    pub async fn start(&self, key: &IdempotencyKey, wish: &Wish) -> Result<(Attempt, Added), Error> {
        let (id, deadline) =
            (key.attempt_id(self.store.settings().config.mode), self.store.now() + CALL_ALLOWED);
        for _ in 0..MAX_CONFLICTS {
            // The order is read first, so that nothing in it can be this attempt's doing unless the attempt is found.
            let order = self.store.read_order(&wish.reference).await?;
            if let Some(earlier) = self.store.read_attempt(&id).await? {
                if earlier.value.draft.fingerprint != key.fingerprint(wish) {
                    return Err(Contradiction::OtherWish.into());
                }
                return Ok((self.once_answered(earlier.value, deadline).await?, Added::Earlier));
            }
            let order = order.ok_or_else(|| Contradiction::NoOrder(wish.reference.clone()))?;
            let draft = Drafter::new(self.store).draft(key, wish, &order.value)?;
            let orphans = Origins::new(self.store).orphans_of(&draft).await?;
            if !self.take_order(order, &id, &draft).await? {
                continue;
            }
            let record = AttemptRecord::begin(
                draft,
                DAY * self.store.settings().config.retention_days,
                self.store.now(),
            );
            if let Tried::Done(Written { stored: Some(stored), .. }) = self.store.commit(None, record).await?
            {
                return Ok((self.send(stored, &orphans, deadline).await, Added::Now));
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// False if the order has changed since it was read.
    async fn take_order(
        &self,
        order: Stored<OrderRecord>,
        id: &AttemptId,
        draft: &Draft,
    ) -> Result<bool, Error> {
        match order.value.holder() {
            Some(holder) if holder.id == *id && self.store.now().since(holder.at) < JUST_TAKEN => {
                return Ok(true);
            }
            Some(holder) if holder.id == *id => {}
            _ => self.make_way(draft, &order.value).await?,
        }
        let (amount, source, is_from_page) = (draft.amount, draft.source.clone(), draft.browser.is_some());
        let takes =
            OrderInput::Attempt(FromAttempt::Takes(Taking { id: id.clone(), amount, source, is_from_page }));
        Ok(matches!(self.store.try_order(&draft.reference, Some(order), &takes).await?, Tried::Done(_)))
    }

    /// Ends the attempt that last took `order`, unless `draft` is refused.
    async fn make_way(&self, draft: &Draft, order: &OrderRecord) -> Result<(), Error> {
        let replaced = self.replaceable(order).await?;
        if let Some(allowances) = Allowances::for_draft(self.store, draft) {
            allowances.admit(draft, order).await?;
        }
        if let Some(stored) = replaced {
            self.store.write_attempt(stored, &AttemptInput::End(Cause::Replaced)).await?;
        }
        Ok(())
    }

    /// The attempt that last took `order`, if it could still be paid. It fails if that still holds the order.
    async fn replaceable(&self, order: &OrderRecord) -> Result<Option<Stored<AttemptRecord>>, Error> {
        let Some(holder) = order.holder() else { return Ok(None) };
        let stored = match self.store.read_attempt(&holder.id).await? {
            Some(stored) if stored.value.draft.reference == order.reference => stored,
            None if holder.may_yet_be_stored(self.store.now()) => {
                return Err(Contradiction::AttemptOpen(SECOND).into());
            }
            _ => return Ok(None),
        };
        let progress = self.store.progress_of(stored.value.clone()).await?;
        if let Some(wait) = progress.holds(order, self.store.now()) {
            return Err(Contradiction::AttemptOpen(wait).into());
        }
        Ok(progress.can_be_paid(self.store.now()).then_some(stored))
    }

    /// The attempt is stored, so whatever goes wrong from here on leaves it `unknown`, and is followed up.
    async fn send(
        &self,
        stored: Stored<AttemptRecord>,
        orphans: &[TransactionId],
        deadline: Timestamp,
    ) -> Attempt {
        let unanswered = Progress::new(stored.value.clone(), Vec::new());
        let sent = async {
            let stored = Box::pin(Origins::new(self.store).adopt(stored, orphans)).await?;
            if !stored.value.is_unanswered() {
                return self.store.progress_of(stored.value).await;
            }
            let (stored, payments) = Calls::new(self.providers).send(stored, deadline).await?;
            match payments.is_empty() || !orphans.is_empty() {
                true => self.store.progress_of(stored.value).await,
                false => Ok(Progress::new(stored.value, payments)),
            }
        };
        let progress = sent.await.unwrap_or_else(|error| {
            warn!(attempt = %unanswered.record.id, %error, "the provider's answer was not recorded; Sika goes on to find out");
            unanswered
        });
        let attempt = progress.attempt(self.store.now());
        info!(attempt = %attempt.id, order = %attempt.reference, source = %attempt.source, status = %attempt.status, "attempt made");
        attempt
    }

    /// A repeat waits for the answer that the first request is waiting for, so that both give the same.
    async fn once_answered(&self, mut record: AttemptRecord, deadline: Timestamp) -> Result<Attempt, Error> {
        let mut pause = SECOND / 50;
        while record.is_being_sent(self.store.now()) && self.store.now() + pause < deadline {
            self.store.ports().clock.sleep(pause).await;
            record = self.store.read_attempt(&record.id).await?.map_or(record, |stored| stored.value);
            pause = (pause * 2).min(SECOND / 2);
        }
        Ok(self.store.progress_of(record).await?.attempt(self.store.now()))
    }

    /// An attempt as it stands after the provider has been asked, if its outcome is open and it was not just asked.
    pub async fn freshen(&self, id: &AttemptId) -> Result<Option<Attempt>, Error> {
        let Some(stored) = self.store.read_attempt(id).await? else { return Ok(None) };
        let record = Follower::new(self.providers).for_status_call(stored).await?.value;
        let stored = self.store.load::<PaymentRecord>(&Vec::from_iter(record.payment_keys())).await?;
        let payments = try_join_all(stored.into_iter().map(|payment| self.lookups.freshen(payment))).await?;
        Ok(Some(Progress::new(record, payments.into_iter().flatten().collect()).attempt(self.store.now())))
    }

    /// Asks the provider about an attempt whose payer is back from its page. An answer from before that says nothing.
    pub(crate) async fn ask_on_return(&self, stored: Stored<AttemptRecord>) -> Result<(), Error> {
        let written = self.store.write_attempt(stored, &AttemptInput::PayerBack).await?;
        if !written.is_changed {
            return Ok(());
        }
        let record = Follower::new(self.providers).at_once(written.stored).await?.value;
        let stored = self.store.load::<PaymentRecord>(&Vec::from_iter(record.payment_keys())).await?;
        try_join_all(stored.into_iter().map(|payment| self.lookups.ask_if_pending(payment))).await.map(drop)
    }

    /// An order's attempts, newest first. Nobody is asked.
    pub async fn of_order(&self, reference: &Reference) -> Result<Vec<Attempt>, Error> {
        // The index may not show the latest yet.
        let order = self.store.read_order(reference).await?;
        let mut ids = BTreeSet::from_iter(order.and_then(|order| Some(order.value.holder()?.id.clone())));
        let mut pages = self
            .store
            .pages::<AttemptRecord>(Range::of(Partition::of_reference(reference.as_str()), Window::ALWAYS));
        while let Some(entries) = pages.next_entries().await? {
            ids.extend(entries.into_iter().map(|entry| entry.key));
        }
        let mut stored = self.store.load::<AttemptRecord>(&Vec::from_iter(ids)).await?;
        stored.retain(|stored| stored.value.draft.reference == *reference);
        let keys: Vec<Key> = stored.iter().flat_map(|stored| stored.value.payment_keys()).collect();
        let payments: Vec<PaymentRecord> =
            self.store.load::<PaymentRecord>(&keys).await?.into_iter().map(|stored| stored.value).collect();
        let own = |record: AttemptRecord| {
            let own =
                payments.iter().filter(|payment| payment.attempt() == Some(&record.id)).cloned().collect();
            Progress::new(record, own).attempt(self.store.now())
        };
        let mut attempts: Vec<Attempt> = stored.into_iter().map(|stored| own(stored.value)).collect();
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.created_at));
        Ok(attempts)
    }

    /// What keeps `source` from starting any payment, whoever pays. Nothing is sent.
    pub fn obstacle_at(&self, source: &Source) -> Option<Unfit> {
        source.ready_starter(self.store.origin()).err()
    }

    pub(crate) async fn follow_when_due(&self, hint: &AttemptHint) -> Result<(), Error> {
        let Some(stored) = self.store.read_attempt(&hint.attempt).await? else { return Ok(()) };
        if stored.value.follow_up_due().is_some_and(|due| due == hint.due || due <= self.store.now()) {
            Follower::new(self.providers).when_due(stored).await?;
        }
        Ok(())
    }
}
