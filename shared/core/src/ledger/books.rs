//! The money movements of a payment. They always add up to its balance.

use serde::{Deserialize, Serialize};

use super::Record;
use crate::{Timestamp, money::Money, observation::Outcome};

const MAX_MOVEMENTS: usize = 250;

/// One change of a payment's balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement {
    /// The provider's time, else when Sika learned of it. It never changes, so a movement belongs to one day.
    pub at: Timestamp,
    /// What happened.
    pub kind: MovementKind,
    /// How much; negative when it leaves the merchant.
    #[serde(flatten)]
    pub money: Money,
}

/// Why a balance changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MovementKind {
    /// It was collected.
    Payment,
    /// Some or all was refunded.
    Refund,
    /// It was taken back.
    Reversal,
    /// It had been approved in error.
    Correction,
    /// A refund failed, a dispute was won, or a correction was withdrawn.
    GivenBack,
    /// The operator recorded another amount.
    Adjustment,
}

impl Record {
    /// Books whatever brings the movements level with the balance. `was` is the amount before this write.
    pub(super) fn book(&mut self, was: Option<Money>, at: Timestamp) {
        let (Some(amount), Some(balance)) = (self.facts.amount, self.facts.balance()) else { return };
        if self.movements.is_empty() {
            if !self.facts.was_collected() {
                return;
            }
            self.enter(self.facts.settled_at.unwrap_or(at), MovementKind::Payment, amount);
        } else if let Some(was) = was.filter(|&was| was != amount) {
            if was.currency != amount.currency {
                self.level(at, MovementKind::Adjustment, Money { minor: 0, ..was });
            }
            self.level(at, MovementKind::Adjustment, Money { minor: balance, ..amount });
        }
        let kind = match self.facts.outcome {
            Outcome::Reversed => MovementKind::Reversal,
            Outcome::Corrected => MovementKind::Correction,
            _ if balance < self.booked(amount) => MovementKind::Refund,
            _ => MovementKind::GivenBack,
        };
        self.level(at, kind, Money { minor: balance, ..amount });
    }

    fn booked(&self, like: Money) -> i64 {
        self.movements.iter().filter(|m| m.money.currency == like.currency).map(|m| m.money.minor).sum()
    }

    fn level(&mut self, at: Timestamp, kind: MovementKind, target: Money) {
        let minor = target.minor - self.booked(target);
        if minor != 0 {
            self.enter(at, kind, Money { minor, ..target });
        }
    }

    fn enter(&mut self, at: Timestamp, kind: MovementKind, money: Money) {
        let is_full = self.movements.len() >= MAX_MOVEMENTS;
        match self.movements.last_mut() {
            Some(last) if is_full && last.money.currency == money.currency => last.money.minor += money.minor,
            _ => self.movements.push(Movement { at, kind, money }),
        }
    }
}
