//! Orders: registering and closing them here, counting their payments in `count`, the update that a payment owes in
//! `owed`, and the search for a payment's order in `matcher`.

mod count;
mod matcher;
mod owed;
mod turns;

use std::time::Duration;

use futures::future::try_join_all;
use sika_core::{
    Reference, Timestamp,
    attempt::Cause,
    ledger::{
        Contradiction,
        attempt::AttemptInput,
        order::{FromAttempt, OrderInput, OrderRecord, Terms},
    },
    payment::Status,
};
use tracing::{info, warn};

use self::count::Occasion;
use crate::{
    error::Error,
    payments::Lookups,
    ports::{Queue, Stored},
    store::{Added, Store},
};

pub(crate) use turns::Turns;

/// The most pending payments that one status call looks up, latest first.
const MAX_LOOKUPS: usize = 10;

/// An index usually shows a payment within a second, so an order looks again this long after it was registered.
/// Nothing is stored of that: if the hint is lost, the order's own later recount finds the payment.
const EARLY_RECOUNT_AFTER: Duration = Duration::from_secs(3);

/// Registers orders, and counts their payments.
#[derive(Clone, Copy)]
pub struct Orders<'a> {
    store: &'a Store,
    lookups: Lookups<'a>,
    counting: &'a Turns,
}

impl<'a> Orders<'a> {
    pub(crate) fn new(store: &'a Store, lookups: Lookups<'a>, counting: &'a Turns) -> Self {
        Self { store, lookups, counting }
    }

    /// Records what the shop is owed under `reference`, and counts the payments that are there already.
    pub async fn register(&self, reference: &Reference, terms: Terms) -> Result<(OrderRecord, Added), Error> {
        let input = OrderInput::Register(terms);
        // If there is one after all, the failed write returns it.
        let written = match self.store.write_order_over(reference, None, &input).await {
            // No new order may have these terms, so nothing was written. But a repeat may have them.
            Err(Error::Contradiction(_)) => self.store.write_order(reference, &input).await?,
            written => written?,
        };
        let (stored, added) =
            written.added(|_| true).ok_or_else(|| Contradiction::NoOrder(reference.clone()))?;
        info!(order = %reference, "order registered");
        if added == Added::Now {
            self.store.hint(Queue::Inbox, &stored.value, self.store.now() + EARLY_RECOUNT_AFTER).await;
        }
        match self.count(stored.clone(), Occasion::Asked).await {
            Ok(counted) => Ok((counted.order.value, added)),
            Err(error) => {
                warn!(order = %reference, %error, "payments not counted; that is tried again");
                Ok((stored.value, added))
            }
        }
    }

    /// Changes the amount of an order that was never paid, if it is `previous_minor` now.
    pub async fn change_amount(
        &self,
        reference: &Reference,
        terms: &Terms,
        previous_minor: i64,
    ) -> Result<OrderRecord, Error> {
        let stored = self.registered(reference).await?;
        // Money that is recorded already was paid under the old amount.
        let stored = self.count(stored, Occasion::Asked).await?.order;
        Ok(self.count(stored, Occasion::NewAmount { terms, previous_minor }).await?.order.value)
    }

    /// Closes an order that was never paid. An expired one stays as it is.
    pub async fn cancel(&self, reference: &Reference) -> Result<OrderRecord, Error> {
        // Money that is recorded already came while it was open.
        let stored = self.count(self.registered(reference).await?, Occasion::Asked).await?.order;
        let written = self.store.write_order_over(reference, Some(stored), &OrderInput::Cancel).await?;
        info!(order = %reference, "order closed");
        let order = written.record().ok_or_else(|| Contradiction::NoOrder(reference.clone()))?;
        if let Err(error) = self.end_attempt(&order).await {
            warn!(order = %reference, %error, "attempt not ended; that is tried again");
        }
        Ok(order)
    }

    /// Tells the attempt of a closed order that nobody is to pay it.
    async fn end_attempt(&self, order: &OrderRecord) -> Result<(), Error> {
        let Some(holder) = order.attempt_to_end() else { return Ok(()) };
        match self.store.read_attempt(&holder.id).await? {
            Some(attempt) if attempt.value.draft.reference == order.reference => {
                self.store.write_attempt(attempt, &AttemptInput::End(Cause::OrderClosed)).await?;
            }
            // The work stays due.
            None if holder.may_yet_be_stored(self.store.now()) => return Ok(()),
            _ => {}
        }
        let ended = OrderInput::Attempt(FromAttempt::HasEnded(holder.id.clone()));
        self.store.write_order(&order.reference, &ended).await.map(drop)
    }

    /// Opens a closed order again, until `expires_at` if that is given. If it is covered, it ships.
    pub async fn reopen(
        &self,
        reference: &Reference,
        expires_at: Option<Timestamp>,
    ) -> Result<OrderRecord, Error> {
        // Its time may have run out, with the count that closes it still to come.
        let stored = self.count(self.registered(reference).await?, Occasion::Asked).await?.order;
        let order = self.count(stored, Occasion::Reopening(expires_at)).await?.order;
        info!(order = %reference, "order reopened");
        Ok(order.value)
    }

    /// An order as it stands after a count, and a lookup of its pending payments.
    pub async fn freshen(&self, reference: &Reference) -> Result<Option<OrderRecord>, Error> {
        let Some(stored) = self.store.read_order(reference).await? else { return Ok(None) };
        let counted = self.count(stored, Occasion::Asked).await?;
        let mut pending = counted.payments;
        pending.retain(|payment| {
            payment.value.status() == Status::Pending && counted.order.value.lists(&payment.value.key)
        });
        if pending.is_empty() {
            return Ok(Some(counted.order.value));
        }
        pending.sort_by_key(|payment| payment.value.created_at);
        try_join_all(
            pending.into_iter().rev().take(MAX_LOOKUPS).map(|payment| self.lookups.freshen(payment)),
        )
        .await?;
        let Some(stored) = self.store.read_order(reference).await? else { return Ok(None) };
        Ok(Some(self.count(stored, Occasion::Asked).await?.order.value))
    }

    async fn registered(&self, reference: &Reference) -> Result<Stored<OrderRecord>, Error> {
        Ok(self
            .store
            .read_order(reference)
            .await?
            .ok_or_else(|| Contradiction::NoOrder(reference.clone()))?)
    }

    /// An order as it is stored.
    pub async fn get(&self, reference: &Reference) -> Result<Option<OrderRecord>, Error> {
        Ok(self.store.read_order(reference).await?.map(|stored| stored.value))
    }

    /// Closes an order's concerns. The history keeps `note`.
    pub async fn dismiss(&self, reference: &Reference, note: Option<String>) -> Result<OrderRecord, Error> {
        let written = self.store.write_order(reference, &OrderInput::Dismiss(note)).await?;
        Ok(written.record().ok_or_else(|| Contradiction::NoOrder(reference.clone()))?)
    }
}
