//! The money movements of a payment. They always add up to its balance.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{Facts, returns::Returns};
use crate::{
    Timestamp,
    ledger::record::is_default,
    money::Money,
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Outcome},
};

const MAX_MOVEMENTS: usize = 250;

/// One change of a payment's balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement {
    /// The provider's time, else when Sika learned of it.
    pub at: Timestamp,
    /// What happened.
    pub kind: MovementKind,
    /// How much; negative when it leaves the shop.
    #[serde(flatten)]
    pub money: Money,
    /// It comes from a rise in the refunded total. Once the refund is known by id, it moves to that refund's time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) from_total: bool,
}

/// Why a balance changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MovementKind {
    /// It was collected.
    Payment,
    /// Some or all was refunded.
    Refund,
    /// It was taken back, or lost in a dispute.
    Reversal,
    /// It had been approved or recorded in error.
    Correction,
    /// A refund failed, a dispute was won, or a correction was withdrawn.
    GivenBack,
    /// Its amount was put right.
    Adjustment,
}

/// Keeps a payment's movements level with its facts.
pub(crate) struct Bookkeeper<'a> {
    pub movements: &'a mut Vec<Movement>,
    pub facts: &'a Facts,
    pub now: Timestamp,
}

impl Bookkeeper<'_> {
    /// Books whatever brings the movements level with the balance. Each refund and dispute goes in at its own
    /// time, and anything else at `at`.
    pub fn book(&mut self, before: &Facts, at: Timestamp) {
        let (Some(amount), Some(balance)) = (self.facts.amount, self.facts.balance()) else { return };
        let Some(settled_at) = self.facts.settled_at() else { return };
        if let Some(sale) = self.movements.first_mut() {
            if before.settled_at() != Some(settled_at) {
                sale.at = settled_at;
            }
            if let Some(was) = before.amount.filter(|&was| was != amount) {
                if was.currency != amount.currency {
                    self.level(at, MovementKind::Adjustment, Money { minor: 0, ..was });
                }
                self.level(at, MovementKind::Adjustment, Money { minor: balance, ..amount });
            } else if before.best_word() == Outcome::Approved {
                self.book_adjustments(before.returns.clone(), amount);
            }
        } else if self.facts.was_collected() {
            self.enter(Movement {
                at: settled_at,
                kind: MovementKind::Payment,
                money: amount,
                from_total: false,
            });
            self.book_adjustments(Returns::default(), amount);
        } else {
            return;
        }

        let money = Money { minor: balance - self.booked(amount), ..amount };
        let kind = match self.facts.best_word() {
            _ if money.minor > 0 => MovementKind::GivenBack,
            Outcome::Reversed => MovementKind::Reversal,
            Outcome::Corrected => MovementKind::Correction,
            _ => MovementKind::Refund,
        };
        if money.minor != 0 {
            self.enter(Movement { at, kind, money, from_total: kind == MovementKind::Refund });
        }
    }

    /// Books, in order of time, the refunds and disputes that have changed since `returns`.
    fn book_adjustments(&mut self, mut returns: Returns, paid: Money) {
        let is_changed = |held: &&Adjustment| returns.find(held.kind, &held.id) != Some(held);
        let mut changed: Vec<Adjustment> =
            self.facts.returns.adjustments.iter().filter(is_changed).cloned().collect();
        changed.sort_by_key(|adjustment| adjustment.at);
        for adjustment in changed {
            let at = adjustment.at.unwrap_or(self.now);
            let is_refund = adjustment.kind == AdjustmentKind::Refund && adjustment.dispute.is_none();
            let was_made = returns
                .find(adjustment.kind, &adjustment.id)
                .is_some_and(|held| held.state == AdjustmentState::Done);
            let newly_refunded = adjustment
                .amount
                .filter(|_| is_refund && !was_made && adjustment.state == AdjustmentState::Done);
            returns.put(adjustment);

            let target = Money { minor: returns.returned(Some(paid)).leaves(paid), ..paid };
            let taken = self.booked(paid) - target.minor;
            if let Some(refund) = newly_refunded {
                self.unbook_totals(refund.minor - taken, at);
            }
            let kind = match is_refund {
                _ if target.minor > self.booked(paid) => MovementKind::GivenBack,
                true => MovementKind::Refund,
                false => MovementKind::Reversal,
            };
            self.level(at, kind, target);
        }
    }

    /// Takes up to `minor` out of the movements that came from totals, starting with the nearest to `at`.
    fn unbook_totals(&mut self, mut minor: i64, at: Timestamp) {
        let mut from_totals: Vec<&mut Movement> =
            self.movements.iter_mut().filter(|movement| movement.from_total).collect();
        from_totals.sort_by_key(|movement| movement.at.millis().abs_diff(at.millis()));
        for movement in from_totals {
            let part = minor.min(-movement.money.minor).max(0);
            movement.money.minor += part;
            minor -= part;
        }
        self.movements.retain(|movement| !movement.from_total || movement.money.minor != 0);
    }

    fn booked(&self, like: Money) -> i64 {
        self.movements.iter().filter(|m| m.money.currency == like.currency).map(|m| m.money.minor).sum()
    }

    fn level(&mut self, at: Timestamp, kind: MovementKind, target: Money) {
        let minor = target.minor - self.booked(target);
        if minor != 0 {
            self.enter(Movement { at, kind, money: Money { minor, ..target }, from_total: false });
        }
    }

    fn enter(&mut self, movement: Movement) {
        if movement.kind == MovementKind::GivenBack {
            // Which of the totals held the refund that failed cannot be told, so none of them may move any more.
            self.movements.iter_mut().for_each(|earlier| earlier.from_total = false);
        }
        let is_full = self.movements.len() >= MAX_MOVEMENTS;
        match self.movements.last_mut() {
            Some(last) if is_full && last.money.currency == movement.money.currency => {
                last.money.minor += movement.money.minor
            }
            _ => self.movements.push(movement),
        }
    }
}
