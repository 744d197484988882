//! What the shop holds of a sale, and on which days that changed. None of this is shared with Sika's ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sika_core::Timestamp;

use crate::{DisputeState, RefundState, Sale, State};

/// One change of what the shop holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// When.
    pub at: Timestamp,
    /// By how much.
    pub minor: i64,
    /// Why.
    pub cause: Cause,
}

/// Why money moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The payer paid.
    Collection,
    /// A debit succeeded, or an authorisation was captured, some time after the attempt began.
    SlowCollection,
    /// A refund reached the payer at once.
    Refund,
    /// A refund reached the payer after it had been pending.
    SlowRefund,
    /// A dispute was lost or conceded.
    Chargeback,
    /// The sale was taken back, or corrected.
    Reversal,
    /// A refund failed, or a decision against the shop was withdrawn.
    Return,
}

impl Sale {
    /// The total of the shop's own refunds that reached the payer.
    pub fn refunded(&self) -> i64 {
        let own = self.refunds.iter().filter(|refund| refund.dispute.is_none());
        own.filter(|refund| refund.state == RefundState::Done).map(|refund| refund.minor).sum()
    }

    /// The total that disputes gave to the payer.
    pub fn charged_back(&self) -> i64 {
        let is_lost = |state| matches!(state, DisputeState::Lost | DisputeState::Conceded);
        self.disputes.iter().filter(|dispute| is_lost(dispute.state)).map(|dispute| dispute.minor).sum()
    }

    /// What the shop holds.
    pub fn balance(&self) -> i64 {
        match self.state {
            State::Approved => (self.collected - self.refunded() - self.charged_back()).max(0),
            _ => 0,
        }
    }

    /// By how much the balance changed on each UTC day, which is given by its midnight.
    pub fn day_totals(&self) -> BTreeMap<Timestamp, i64> {
        let mut totals = BTreeMap::new();
        for entry in &self.entries {
            *totals.entry(entry.at.start_of_day()).or_default() += entry.minor;
        }
        totals
    }

    /// Enters whatever the balance has changed by since the last entry.
    pub(crate) fn book(&mut self, cause: Cause, at: Timestamp) {
        let minor = self.balance() - self.entries.iter().map(|entry| entry.minor).sum::<i64>();
        if minor != 0 {
            self.entries.push(Entry { at, minor, cause });
        }
    }
}

#[cfg(test)]
mod tests {
    use sika_core::{
        money::{Currency, Money},
        time::DAY,
    };

    use super::*;
    use crate::{
        Format,
        Step::{self, *},
    };

    /// A sale of 9000 at `provider`, after one step a day.
    fn after(provider: &str, steps: &[Step]) -> Sale {
        let money = Money { minor: 9000, currency: Currency::GHS };
        let mut sale = Sale::new("a".into(), None, money, Timestamp::MIN);
        for (&step, day) in steps.iter().zip(0..) {
            sale.take(step, Format::named(provider), Timestamp::MIN + DAY * day);
        }
        sale
    }

    #[test]
    fn only_finished_refunds_and_lost_disputes_lower_the_balance() {
        let cases: [(&str, &[Step], i64); 12] = [
            ("stripe", &[Fail], 0),
            ("stripe", &[Capture(6000), Refund(500)], 5500),
            ("stripe", &[Approve, BeginRefund(500), OpenDispute(1500)], 9000),
            ("stripe", &[Approve, BeginRefund(500), BeginRefund(70), FinishRefund(0), RejectRefund(1)], 8500),
            ("stripe", &[Approve, Refund(500), FailRefund], 9000),
            ("stripe", &[Approve, OpenDispute(1500), OpenDispute(20), LoseDispute(0), WinDispute(1)], 7500),
            ("stripe", &[Approve, Refund(500), OpenDispute(9000), LoseDispute(0)], 0),
            ("stripe", &[Approve, Refund(500), Reverse, Restore], 8500),
            ("paystack", &[Approve, OpenDispute(9000), ConcedeDispute(0, 3000)], 6000),
            ("webrabbit", &[Approve, Reverse], 0),
            ("webrabbit", &[Approve, Correct], 0),
            ("webrabbit", &[Approve, Correct, Restore], 9000),
        ];
        for (provider, steps, balance) in cases {
            assert_eq!(after(provider, steps).balance(), balance, "{steps:?}");
        }
    }

    #[test]
    fn money_is_booked_on_the_day_it_moves() {
        let sale = after("stripe", &[Prompt, Approve, BeginRefund(500), FinishRefund(0), Reverse]);
        let day = |number| Timestamp::MIN + DAY * number;
        assert_eq!(sale.day_totals(), [(day(1), 9000), (day(3), -500), (day(4), -8500)].into());
    }
}
