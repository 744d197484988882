//! Counting an order's payments: read the order, then the payments, then write on condition.

use std::collections::BTreeSet;

use sika_core::{
    Key, Timestamp,
    ledger::{
        Contradiction, Input, PaymentRecord, Storable,
        order::{Count, MAX_PAYMENTS, OrderInput, OrderRecord, Terms},
    },
    message::OrderHint,
};

use super::{
    Orders,
    matcher::{Matcher, partitions_for},
};
use crate::{
    error::Error,
    ports::{PortError, Stored},
    store::{First, Firsts, MAX_CONFLICTS, Tried, Written},
};

/// The most payments that one count takes from the index, latest first.
const MAX_NOMINATED: usize = 3 * MAX_PAYMENTS;

/// Why an order's payments are counted.
#[derive(Clone, Copy)]
pub(super) enum Occasion<'a> {
    /// Somebody is waiting for the order, or it is new.
    Asked,
    /// A count was due at this time.
    Due(Timestamp),
    /// This payment owes the order an update.
    Update(&'a PaymentRecord),
    /// The shop changes the amount.
    NewAmount { terms: &'a Terms, previous_minor: i64 },
    /// The shop reopens it, until this time.
    Reopening(Option<Timestamp>),
}

impl Occasion<'_> {
    /// Whether another count, which left `order`, has done all that this one is for.
    pub fn is_met_by(self, order: &OrderRecord) -> bool {
        matches!(self, Self::Update(payment) if order.has_counted(payment))
    }

    fn input(self, count: Count) -> OrderInput {
        match self {
            Self::Asked => OrderInput::Count(count),
            Self::Due(due) => OrderInput::Count(count.for_time(due)),
            Self::Update(_) => OrderInput::Count(count.for_update()),
            Self::NewAmount { terms, previous_minor } => {
                OrderInput::ChangeAmount { terms: terms.clone(), previous_minor, count }
            }
            Self::Reopening(expires_at) => OrderInput::Reopen { expires_at, count },
        }
    }
}

/// An order after a count, and the payments that were read for it.
pub(super) struct Counted {
    pub order: Stored<OrderRecord>,
    pub payments: Vec<Stored<PaymentRecord>>,
}

impl Orders<'_> {
    pub(crate) async fn count_when_due(&self, hint: &OrderHint) -> Result<(), Error> {
        let Some(stored) = self.store.read_order(&hint.reference).await? else { return Ok(()) };
        let is_stored = stored.value.count_due() == Some(hint.due);
        let occasion = if is_stored { Occasion::Due(hint.due) } else { Occasion::Asked };
        let counted = self.count(stored, occasion).await?;
        self.end_attempt(&counted.order.value).await
    }

    pub(super) async fn count(
        &self,
        mut order: Stored<OrderRecord>,
        occasion: Occasion<'_>,
    ) -> Result<Counted, Error> {
        let reference = order.value.reference.clone();
        Firsts::of(self.store).note(First::Order, order.value.created_at()).await?;
        let began = self.store.now();
        let mut keys = self
            .store
            .nominated::<PaymentRecord>(partitions_for(&reference, self.store.settings()), MAX_NOMINATED)
            .await?;
        if let Occasion::Update(payment) = occasion {
            keys.insert(payment.key.clone());
        }

        for _ in 0..MAX_CONFLICTS {
            keys.extend(order.value.known_payments().cloned());
            let payments = self.read_all(&keys).await?;
            // This goes before the write, which may end the last of the order's counts.
            Matcher::new(self.store).tell_of(&reference, &payments).await?;
            let count = Count::new(&reference, payments.iter().map(|stored| &stored.value), began);
            match self.store.try_order(&reference, Some(order), &occasion.input(count.clone())).await? {
                Tried::Done(Written { stored: Some(order), .. }) => {
                    for key in order.value.made_up(&count) {
                        self.store.write(key, &Input::MadeUp(reference.clone())).await?;
                    }
                    return Ok(Counted { order, payments });
                }
                Tried::Overtaken(Some(other)) if occasion.is_met_by(&other.value) => {
                    return Ok(Counted { order: other, payments });
                }
                Tried::Overtaken(Some(other)) => order = other,
                _ => return Err(Contradiction::NoOrder(reference).into()),
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// A payment that cannot be read may have been refunded, so without it nothing is counted.
    async fn read_all(&self, keys: &BTreeSet<Key>) -> Result<Vec<Stored<PaymentRecord>>, Error> {
        let keys: Vec<Key> = keys.iter().cloned().collect();
        let loaded =
            self.store.load_each::<PaymentRecord>(&keys).await?.into_iter().collect::<Result<_, _>>();
        Ok(loaded.map_err(|unreadable| PortError(unreadable.to_string()))?)
    }
}
