//! When an order counts its payments without being asked to, and how long it is kept.

use std::time::Duration;

use super::{count::Count, record::OrderRecord};
use crate::{
    Timestamp,
    ledger::record::{EventKind, Keeping},
    payment::Status,
    time::{DAY, MINUTE},
};

/// A payment that was written before its order, or in the same moment, owes it nothing. The order finds it through
/// an index that can lag, and so looks again this long after it was registered. Once it is paid, one look is enough.
const RECOUNTS: [Duration; 2] = [Duration::from_mins(10), DAY];
/// A queue delays a hint for at most 15 minutes, and the tick alone would be up to a minute late. So an order also
/// looks this long before it expires, and that write sends the hint for the expiry, or for the end of its wait.
const WAKE_BEFORE_EXPIRY: Duration = Duration::from_mins(9);
/// A hint's delay is rounded to whole seconds, and an order must not expire early.
const ROUNDING: Duration = Duration::from_millis(500);
impl OrderRecord {
    /// When it next counts its payments.
    pub fn count_due(&self) -> Option<Timestamp> {
        let expiry = self.ends_at().map(|at| at + ROUNDING);
        let attempt_s_end = self.attempt_to_end().map(|_| self.updated_at);
        [self.recount_at, self.keeping.look_due(), expiry, attempt_s_end].into_iter().flatten().min()
    }

    /// When it expires, unless it is paid by then.
    pub(super) fn ends_at(&self) -> Option<Timestamp> {
        let has_pending_payment = self.shares.iter().any(|share| share.status == Status::Pending);
        self.life
            .ends_at(has_pending_payment || self.attempts.has_awaited())
            .filter(|_| self.paid_at.is_none())
    }

    /// When it looks before it expires, unless its first recount comes late enough for that.
    fn wakes_at(&self) -> Option<Timestamp> {
        let at = self.life.expires_at.filter(|_| self.ends_at().is_some())? - WAKE_BEFORE_EXPIRY;
        (at > self.created_at + RECOUNTS[0]).then_some(at)
    }

    pub(super) fn plan_for_expiry(&mut self, now: Timestamp) {
        self.recount_at = self.recount_at.into_iter().chain(self.wakes_at().filter(|&at| at > now)).min();
    }

    /// Format 2 did not keep what was refunded of each payment, and no typed reference could find an order that it
    /// had stored. So an order to which either matters counts once more.
    pub(super) fn plan_after_upgrade(&mut self, has_typed_references: bool, now: Timestamp) {
        let has_lost_money = [EventKind::OrderRefunded, EventKind::OrderUpdated]
            .iter()
            .any(|kind| self.outbox.announced.contains(kind));
        if has_lost_money || (has_typed_references && self.paid_at.is_none()) {
            self.recount_at = self.recount_at.into_iter().chain([now + MINUTE]).min();
        }
    }

    /// Its retention does not begin while it waits for its expiry.
    pub(super) fn keep_for(&mut self, retention: Duration, now: Timestamp) {
        self.keeping.follow(self.active_at.max(self.ends_at().unwrap_or_default()) + retention, now);
    }

    pub(super) fn recount_after(&self, time: Timestamp) -> Option<Timestamp> {
        let times = RECOUNTS.into_iter().map(|wait| self.created_at + wait).chain(self.wakes_at());
        times.filter(|&at| at > time).min()
    }

    pub(super) fn plan_after(&mut self, count: &Count, now: Timestamp) {
        if self.recount_at.is_some_and(|at| at <= count.stands_for) {
            self.recount_at = self.recount_after(count.stands_for).filter(|_| self.paid_at.is_none());
        }
        if !self.made_up(count).is_empty() {
            // This count's writer tells the payments next, but may not live to.
            self.recount_at = self.recount_at.into_iter().chain([now + MINUTE]).min();
        }
        if self.keeping.look_due().is_some_and(|at| at <= count.stands_for) {
            self.keeping = Keeping::after_look(count.shares().next().is_some(), now);
        }
    }
}
