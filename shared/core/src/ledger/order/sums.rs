//! Which of an order's payments count, and what they add up to.

use std::time::Duration;

use super::{left_out::LeftOut, record::OrderRecord, rules::Rules};
use crate::{
    Key,
    ledger::payment::{Clearance, Share},
    money::Money,
    time::DAY,
};

/// A payment from longer than this before its order was probably for an earlier order of the same name.
const OLDEST: Duration = DAY;

impl OrderRecord {
    /// Why `share` adds nothing although it holds money, if that is so.
    pub fn left_out(&self, share: &Share) -> Option<LeftOut> {
        match share.balance_minor {
            None => Some(LeftOut::NoAmount),
            Some(0) => None,
            Some(_) => self.obstacle(share),
        }
    }

    /// Why no money of `share` counts, whether it still holds any or not.
    fn obstacle(&self, share: &Share) -> Option<LeftOut> {
        let earliest = self.terms.payments_since.unwrap_or(self.created_at - OLDEST);
        let is_old = share.settled_at.is_some_and(|at| at < earliest);
        if share.currency != Some(self.terms.amount.currency) {
            Some(LeftOut::OtherCurrency)
        } else if is_old && !share.is_assigned {
            Some(LeftOut::TooOld(self.terms.payments_since))
        } else if share.clearance != Clearance::Cleared {
            Some(LeftOut::Withheld)
        } else {
            share.amount_in_question.map(LeftOut::InQuestion)
        }
    }

    /// What `share` adds, in minor units.
    pub(super) fn added_by(&self, share: &Share) -> i64 {
        self.worth(share, share.balance_minor.unwrap_or(0))
    }

    /// What `share` would add with this balance. A refund comes out of that before it touches a fee that the payer bore.
    fn worth(&self, share: &Share, balance_minor: i64) -> i64 {
        match self.obstacle(share) {
            Some(_) => 0,
            None => (balance_minor - share.payer_fee_minor.unwrap_or(0)).max(0),
        }
    }

    pub(super) fn counted(&self) -> impl Iterator<Item = &Share> + Clone {
        self.shares.iter().filter(|share| self.added_by(share) > 0)
    }

    pub(super) fn paid_minor(&self) -> i64 {
        self.shares.iter().map(|share| self.added_by(share)).sum()
    }

    pub(super) fn is_covered(&self) -> bool {
        self.is_covered_by(self.counted())
    }

    pub(super) fn is_covered_without(&self, payment: &Key) -> bool {
        self.is_covered_by(self.counted().filter(|share| share.key != *payment))
    }

    fn is_covered_by<'a>(&self, counted: impl Iterator<Item = &'a Share> + Clone) -> bool {
        let paid: i64 = counted.clone().map(|share| self.added_by(share)).sum();
        paid + self.rounding_minor(counted) >= self.terms.amount.minor
    }

    /// How far the `counted` payments may miss the amount, either way, because one of them could only be whole.
    fn rounding_minor<'a>(&self, mut counted: impl Iterator<Item = &'a Share>) -> i64 {
        if self.rules == Rules::Present && counted.any(|share| share.moves_whole_units) {
            self.terms.amount.currency.whole_unit_minor() - 1
        } else {
            0
        }
    }

    /// What is missing. Once the order was covered, the customer does not owe again what has gone back to them.
    pub(super) fn due_minor(&self) -> i64 {
        let credited = |share: &Share| {
            let returned = if self.paid_at.is_some() { share.returned_minor } else { 0 };
            self.worth(share, share.balance_minor.unwrap_or(0) + returned)
        };
        let missing = self.terms.amount.minor - self.shares.iter().map(credited).sum::<i64>();
        let rounding = self.rounding_minor(self.shares.iter().filter(|share| credited(share) > 0));
        if missing > rounding && !self.is_closed() { missing } else { 0 }
    }

    /// The same with its currency.
    pub fn due(&self) -> Money {
        Money { minor: self.due_minor(), ..self.terms.amount }
    }

    /// What was refunded of the payments that count.
    pub(super) fn refunded_minor(&self) -> i64 {
        let counting = self.shares.iter().filter(|share| self.obstacle(share).is_none());
        counting.map(|share| share.refunded_minor).sum()
    }

    /// The whole surplus, unless rounding and fees explain it. A closed order has none: all that it holds is in question.
    pub(super) fn excess_minor(&self) -> i64 {
        let surplus = self.paid_minor() - self.terms.amount.minor;
        let unexplained = surplus - self.rounding_minor(self.counted());
        if unexplained > 0 && !self.is_closed() && !self.may_be_fees(unexplained) { surplus } else { 0 }
    }

    /// Some providers add their fee to what the payer pays without saying so, and that is not owed back. But a
    /// payment that the order can do without is no fee.
    fn may_be_fees(&self, surplus_minor: i64) -> bool {
        // Where it is known what the payer bore, that is already left out of what is paid.
        let may_be_added = |share: &Share| share.fee_minor.filter(|_| share.payer_fee_minor.is_none());
        if surplus_minor > self.counted().filter_map(may_be_added).sum() {
            return false;
        }
        self.rules == Rules::Format2 || !self.counted().any(|share| self.is_covered_without(&share.key))
    }
}
