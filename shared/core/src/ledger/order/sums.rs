//! Which of an order's payments count, and what they add up to.

use std::{
    fmt::{self, Debug},
    time::Duration,
};

use super::{record::OrderRecord, rules::Rules};
use crate::{
    Key,
    ledger::payment::{Clearance, Share},
    money::Money,
    time::DAY,
};

/// A payment from longer than this before its order was probably for an earlier order of the same name.
const OLDEST: Duration = DAY;

/// Why a payment that holds money adds nothing to its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftOut {
    /// It is in another currency.
    OtherCurrency,
    /// It was made more than 24 hours before the order was registered.
    TooOld,
    /// The shop may not be told of it.
    Withheld,
    /// A callback gives this lower amount.
    InQuestion(Money),
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherCurrency => f.write_str("it is in another currency"),
            Self::TooOld => f.write_str("it was paid more than 24 hours before the order was registered"),
            Self::Withheld => f.write_str("it is withheld"),
            Self::InQuestion(said) => write!(f, "its amount is in question (a callback gives {said})"),
        }
    }
}

impl OrderRecord {
    /// Why `share` adds nothing although it holds money, if that is so.
    pub fn left_out(&self, share: &Share) -> Option<LeftOut> {
        let is_old = share.settled_at.is_some_and(|at| at + OLDEST < self.created_at);
        if share.held()?.currency != self.terms.amount.currency {
            Some(LeftOut::OtherCurrency)
        } else if is_old && !share.is_assigned {
            Some(LeftOut::TooOld)
        } else if share.clearance != Clearance::Cleared {
            Some(LeftOut::Withheld)
        } else {
            share.amount_in_question.map(LeftOut::InQuestion)
        }
    }

    /// What `share` adds, in minor units. A refund comes out of that before it touches a fee that the payer bore.
    pub(super) fn added_by(&self, share: &Share) -> i64 {
        let Some(held) = share.held().filter(|_| self.left_out(share).is_none()) else { return 0 };
        (held.minor - share.payer_fee_minor.unwrap_or(0)).max(0)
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

    pub(super) fn due_minor(&self) -> i64 {
        if self.is_covered() { 0 } else { self.terms.amount.minor - self.paid_minor() }
    }

    /// The whole surplus, unless rounding and fees explain it.
    pub(super) fn excess_minor(&self) -> i64 {
        let surplus = self.paid_minor() - self.terms.amount.minor;
        let unexplained = surplus - self.rounding_minor(self.counted());
        if unexplained > 0 && !self.may_be_fees(unexplained) { surplus } else { 0 }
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
