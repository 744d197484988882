//! Which of an order's payments count, and what they add up to.

use std::{fmt, time::Duration};

use super::OrderRecord;
use crate::{
    ledger::{Share, share::Clearance},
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
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherCurrency => "it is in another currency",
            Self::TooOld => "it was paid more than 24 hours before the order was registered",
            Self::Withheld => "it is withheld",
        })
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
            None
        }
    }

    /// What `share` adds, in minor units.
    pub(super) fn added_by(&self, share: &Share) -> i64 {
        share.held().filter(|_| self.left_out(share).is_none()).map_or(0, |held| held.minor)
    }

    pub(super) fn counted(&self) -> impl Iterator<Item = &Share> {
        self.shares.iter().filter(|share| self.added_by(share) > 0)
    }

    pub(super) fn paid_minor(&self) -> i64 {
        self.shares.iter().map(|share| self.added_by(share)).sum()
    }

    pub(super) fn is_covered(&self) -> bool {
        self.due_minor() == 0
    }

    pub(super) fn due_minor(&self) -> i64 {
        (self.terms.amount.minor - self.paid_minor()).max(0)
    }

    /// Some providers add their fee to what the payer pays, and that is not owed back.
    pub(super) fn excess_minor(&self) -> i64 {
        let surplus = self.paid_minor() - self.terms.amount.minor;
        let fees: i64 = self.counted().filter_map(|share| share.fee_minor).sum();
        if surplus > fees { surplus } else { 0 }
    }
}
