//! Counting an order's payments.

use std::{collections::BTreeMap, fmt::Debug};

use super::{record::OrderRecord, rules::Rules, taken::Taken};
use crate::{
    Key, Reference, Timestamp,
    ledger::{
        payment::{Mover, PaymentRecord, Share, Standing},
        record::{ConcernKind, NoteKind},
    },
};

/// The most payments that an order lists. Each of its events holds the list, and its item must stay under 400 KB.
pub const MAX_PAYMENTS: usize = 100;
const MAX_TAKEN: usize = 10;

/// An order's payments, each read from the table after the order was.
#[derive(Clone, Debug)]
pub struct Count {
    /// When the reading began.
    pub(super) began: Timestamp,
    /// The same, or the due time that it is made for if that is later. A hint may come a little early, and the
    /// schedule must still move on from the time that it was for.
    pub(super) stands_for: Timestamp,
    /// Each payment that was read, with its share if it has this order's reference.
    read: BTreeMap<Key, Option<Share>>,
    taken: Vec<Taken>,
    /// Whether it must be stored even if it changes nothing. The count for an owed update must: its write makes the
    /// condition fail for every slower count, which may have read the payment as it was before.
    pub(super) must_be_stored: bool,
}

impl Count {
    /// The count of `order` that `began` then, and read these `payments`.
    pub fn new<'a>(
        order: &Reference,
        payments: impl IntoIterator<Item = &'a PaymentRecord>,
        began: Timestamp,
    ) -> Self {
        // A callback can make such a record under the id of a payment that has expired, and says nothing of its money.
        let known = payments.into_iter().filter(|payment| payment.standing != Standing::Unconfirmed);
        let known: Vec<&PaymentRecord> = known.collect();
        let taken = known.iter().filter_map(|payment| Taken::from(order, payment)).collect();
        let read = known.into_iter().map(|payment| {
            let belongs = payment.order_reference().as_ref() == Some(order);
            (payment.key.clone(), belongs.then(|| Share::of(payment)))
        });
        Self { began, stands_for: began, read: read.collect(), taken, must_be_stored: false }
    }

    /// The same count, as the one for the update that a payment owes.
    pub fn for_update(self) -> Self {
        Self { must_be_stored: true, ..self }
    }

    /// The same count, as the one that was `due` then.
    pub fn for_time(self, due: Timestamp) -> Self {
        Self { stands_for: self.began.max(due), ..self }
    }

    pub(super) fn shares(&self) -> impl Iterator<Item = &Share> {
        self.read.values().flatten()
    }
}

impl OrderRecord {
    /// Whether the payment `key` is in its list.
    pub fn lists(&self, key: &Key) -> bool {
        self.shares.iter().any(|share| share.key == *key)
    }

    /// The payments that its next count must read, whatever the index shows.
    pub fn known_payments(&self) -> impl Iterator<Item = &Key> {
        self.shares.iter().map(|share| &share.key).chain(self.taken.iter().map(|taken| &taken.key))
    }

    /// Whether a count has stored `payment` as it is now, so that its update needs no count of its own. A payment
    /// that is leaving always needs one, since that decides whether the order gives it up.
    pub fn has_counted(&self, payment: &PaymentRecord) -> bool {
        let share = Share::of(payment);
        let belongs = payment.order_reference().as_ref() == Some(&self.reference);
        belongs && share.leaving.is_none() && self.shares.contains(&self.as_listed(share))
    }

    /// The short payments of `count` that have yet to hear that this order is paid all the same.
    pub fn made_up<'a>(&self, count: &'a Count) -> Vec<&'a Key> {
        let is_counted = |share: &Share| self.counted().any(|counted| counted.key == share.key);
        let short =
            count.shares().filter(|share| self.paid_at.is_some() && share.is_short && is_counted(share));
        short.map(|share| &share.key).collect()
    }

    pub(super) fn take_count(&mut self, count: &Count, now: Timestamp) {
        if self.rules == Rules::Format2 {
            let mut as_before = self.clone();
            as_before.list_payments(count, now);
            if as_before.paid_minor() != self.paid_minor() {
                self.rules.on_change();
            }
        }
        self.list_payments(count, now);
        let taken = count.taken.iter().filter(|taken| taken.troubles(&self.reference, self.created_at));
        self.taken = taken.take(MAX_TAKEN).cloned().collect();
    }

    fn list_payments(&mut self, count: &Count, now: Timestamp) {
        let before = self.clone();
        // A payment that was not found has expired, and its money is still the shop's.
        self.shares.retain(|share| !count.read.contains_key(&share.key));
        let its_own = count.shares().filter(|share| share.leaving.is_none() || before.lists(&share.key));
        self.shares.extend(its_own.map(|share| before.as_listed(share.clone())));
        self.keep_within_limit(&before, now);
        self.shares.sort_by_key(|share| (share.created_at, share.key.clone()));
        self.give_up_those_leaving(now);
        if self.is_covered() {
            self.concerns.keep_only(ConcernKind::MovedAway, &[]);
        }
        self.note_changes(&before, now);
    }

    /// Money that counts goes first, and a payment that has a place keeps it from any that is no better.
    fn keep_within_limit(&mut self, before: &Self, now: Timestamp) {
        if self.shares.len() <= MAX_PAYMENTS {
            return;
        }
        self.shares.sort_by_cached_key(|share| {
            let (adds_nothing, holds_nothing) = (before.added_by(share) == 0, share.held().is_none());
            (adds_nothing, holds_nothing, !before.lists(&share.key), share.created_at, share.key.clone())
        });
        if let Some(latest) = self.shares.drain(MAX_PAYMENTS..).max_by_key(|share| share.created_at) {
            let detail = format!(
                "it has over {MAX_PAYMENTS} payments, so some are neither listed nor counted, such as {}",
                latest.key
            );
            self.concerns.raise(ConcernKind::TooManyPayments, &detail, now);
        }
    }

    /// An order that has been paid may have shipped, so it gives up what it needs only by force.
    fn give_up_those_leaving(&mut self, now: Timestamp) {
        let leaving = self.shares.iter().filter_map(|share| Some((share.key.clone(), share.leaving?)));
        for (key, mover) in leaving.collect::<Vec<_>>() {
            let is_needed = self.paid_at.is_some() && !self.is_covered_without(&key);
            match mover {
                Mover::Match => continue,
                Mover::Operator if is_needed => continue,
                Mover::Force if is_needed && self.counted().any(|share| share.key == key) => {
                    let detail =
                        format!("it was paid, and is no longer covered: the payment {key} was moved away");
                    self.concerns.raise(ConcernKind::MovedAway, &detail, now);
                }
                Mover::Operator | Mover::Force => {}
            }
            self.shares.retain(|share| share.key != key);
        }
    }

    fn note_changes(&mut self, before: &Self, now: Timestamp) {
        let old: Vec<String> = before.shares.iter().map(Share::to_string).collect();
        let mut notes: Vec<String> =
            self.shares.iter().map(Share::to_string).filter(|new| !old.contains(new)).collect();
        let gone = before.shares.iter().filter(|share| !self.lists(&share.key));
        notes.extend(gone.map(|share| format!("{} is left out of the order", share.key)));
        for note in notes {
            self.history.note(now, NoteKind::Payment, &note);
        }
    }
}
