//! Money going back: a payment's refunds and disputes by id, and the sums that follow from them.
//!
//! Money returns to the balance only on word that one of them, named by its id, is undone.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{Authority, Weighing};
use crate::{
    Timestamp,
    ledger::record::is_default,
    money::Money,
    observation::{
        Adjustment,
        AdjustmentKind::{self, Dispute, Refund},
        AdjustmentState::{self, Done, Pending, Undone},
    },
    payment,
    text::{self, MAX_TEXT_BYTES},
    time::DAY,
};

/// The most refunds and disputes that one payment keeps.
pub(crate) const MAX_ADJUSTMENTS: usize = 100;

/// A payment's refunds and disputes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Returns {
    #[serde(skip_serializing_if = "is_default")]
    pub adjustments: Vec<Adjustment>,
    /// At least this much is refunded, by the provider's totals. It includes the refunds that are known by id.
    #[serde(skip_serializing_if = "is_default")]
    pub total_minor: i64,
    /// How far failed refunds have already lowered that total. Each can do so only once.
    #[serde(skip_serializing_if = "is_default")]
    pub lowered_minor: i64,
}

/// What has gone back, in minor units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Returned {
    pub refunded: i64,
    pub chargeback: i64,
}

impl Returned {
    /// What is left of `paid`.
    pub fn leaves(self, paid: Money) -> i64 {
        (paid.minor - self.refunded - self.chargeback).max(0)
    }
}

impl Returns {
    pub fn find(&self, kind: AdjustmentKind, id: &str) -> Option<&Adjustment> {
        self.adjustments.iter().find(|held| held.kind == kind && held.id == id)
    }

    pub fn all(&self, kind: AdjustmentKind, state: AdjustmentState) -> impl Iterator<Item = &Adjustment> {
        self.adjustments.iter().filter(move |held| held.kind == kind && held.state == state)
    }

    pub fn has(&self, kind: AdjustmentKind, state: AdjustmentState) -> bool {
        self.all(kind, state).next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.adjustments.is_empty() && self.total_minor == 0
    }

    /// Whether any money is counted as gone.
    pub fn takes_money(&self) -> bool {
        let takes_some =
            |held: &Adjustment| held.state == Done && held.amount.is_none_or(|amount| amount.minor > 0);
        self.total_minor > 0 || self.adjustments.iter().any(takes_some)
    }

    /// The sums for a payment of `paid`. Neither exceeds it, and nothing is in both.
    pub fn returned(&self, paid: Option<Money>) -> Returned {
        let cap = |minor: i64| paid.map_or(minor, |paid| minor.min(paid.minor));
        let for_disputes = self.refunds_made(paid, |dispute| dispute.is_some());
        let refunded = cap(self.less_disputes_shown_as_refunds(self.all_refunds(paid) - for_disputes, paid));
        let beyond_refunds = self.all(Dispute, Done).map(|lost| {
            let paid_out = self.refunds_made(paid, |dispute| dispute == Some(&lost.id));
            match size(lost, paid) {
                Some(minor) => (minor - paid_out).max(0),
                None if paid_out > 0 => 0,
                None => paid.map_or(0, |paid| paid.minor - refunded),
            }
        });
        Returned { refunded, chargeback: cap(for_disputes + beyond_refunds.sum::<i64>()) }
    }

    /// `refunded` without the money of lost disputes that the provider also shows as refunds.
    fn less_disputes_shown_as_refunds(&self, mut refunded: i64, paid: Option<Money>) -> i64 {
        for lost in self.all(Dispute, Done).filter(|lost| lost.may_show_as_refund) {
            let Some(minor) = size(lost, paid) else { continue };
            // The shop's own refund has another amount. Or it came well before the dispute, and left enough for it.
            let has_room_for_both = paid.is_some_and(|paid| paid.minor - minor >= minor);
            let is_shop_s_own = |refund: &&Adjustment| {
                let is_earlier = refund.at.zip(lost.at).is_some_and(|(made, lost)| made + DAY < lost);
                refund.dispute.is_none()
                    && (refund.amount != lost.amount || (is_earlier && has_room_for_both))
            };
            let own: i64 =
                self.all(Refund, Done).filter(is_shop_s_own).filter_map(|refund| size(refund, paid)).sum();
            if refunded - own >= minor {
                refunded -= minor;
            }
        }
        refunded
    }

    /// Every refund that is made, those that pay disputes included.
    fn all_refunds(&self, paid: Option<Money>) -> i64 {
        self.refunds_made(paid, |_| true).max(self.total_minor)
    }

    /// The sum of the refunds that are made, among those whose dispute passes `wanted`.
    fn refunds_made(&self, paid: Option<Money>, wanted: impl Fn(Option<&String>) -> bool) -> i64 {
        let made = self.all(Refund, Done).filter(|refund| wanted(refund.dispute.as_ref()));
        made.map(|refund| {
            refund.amount.map_or(paid.map(|paid| paid.minor), |_| size(refund, paid)).unwrap_or(0)
        })
        .sum()
    }

    /// Whether disputes were lost, and left the shop nothing.
    pub fn is_charged_back_in_full(&self, paid: Option<Money>) -> bool {
        let Some(paid) = paid else { return self.all(Dispute, Done).any(|lost| lost.amount.is_none()) };
        let returned = self.returned(Some(paid));
        self.has_lost_dispute() && returned.leaves(paid) == 0
    }

    fn has_lost_dispute(&self) -> bool {
        self.has(Dispute, Done) || self.all(Refund, Done).any(|refund| refund.dispute.is_some())
    }

    /// How the disputes stand, taken together.
    pub fn dispute(&self) -> Option<payment::Dispute> {
        if self.open_disputes().next().is_some() {
            Some(payment::Dispute::Open)
        } else if self.has_lost_dispute() {
            Some(payment::Dispute::Lost)
        } else {
            self.has(Dispute, Undone).then_some(payment::Dispute::Won)
        }
    }

    /// The disputes that are not decided. One that a refund has paid is lost, whatever its last known state.
    pub fn open_disputes(&self) -> impl Iterator<Item = &Adjustment> {
        let is_paid = |id: &String| self.all(Refund, Done).any(|refund| refund.dispute.as_ref() == Some(id));
        self.all(Dispute, Pending).filter(move |open| !is_paid(&open.id))
    }

    /// When money went back, for each refund or dispute that has taken some.
    pub fn times(&self) -> impl Iterator<Item = Timestamp> {
        self.adjustments.iter().filter(|held| held.state == Done).filter_map(|held| held.at)
    }

    /// Stores `adjustment`, in place of any earlier state of it.
    pub fn put(&mut self, adjustment: Adjustment) {
        let place =
            self.adjustments.iter().position(|held| held.kind == adjustment.kind && held.id == adjustment.id);
        match place {
            Some(place) => self.adjustments[place] = adjustment,
            None => self.adjustments.push(adjustment),
        }
    }

    /// Whether `seen` is a plain refund for which there is no room. A total that comes with it counts it all the same.
    pub fn is_left_to_total(&self, seen: &Adjustment) -> bool {
        let is_plain_refund = seen.kind == Refund && seen.state == Done && seen.dispute.is_none();
        let is_full = self.adjustments.len() >= MAX_ADJUSTMENTS;
        is_plain_refund && is_full && self.find(Refund, &text::tidy(&seen.id, MAX_TEXT_BYTES)).is_none()
    }

    /// Whether it has no room left, and the provider's total counts further refunds.
    pub fn counts_more_than_it_keeps(&self, paid: Option<Money>) -> bool {
        self.adjustments.len() >= MAX_ADJUSTMENTS && self.total_minor > self.refunds_made(paid, |_| true)
    }

    /// Takes word of one refund or dispute. It moves forward or not at all, so no order of arrival matters.
    pub fn merge(&mut self, seen: &Adjustment, authority: Authority, at: Timestamp, weighing: &mut Weighing) {
        let tidy = |id: &String| text::tidy(id, MAX_TEXT_BYTES);
        let seen = Adjustment {
            id: tidy(&seen.id),
            dispute: seen.dispute.as_ref().map(tidy),
            at: seen.at.or(Some(at)),
            ..*seen
        };
        let name = format!("{} {}", seen.kind, seen.id);
        let Some(held) = self.find(seen.kind, &seen.id).cloned() else {
            if self.adjustments.len() < MAX_ADJUSTMENTS {
                self.put(seen);
            } else {
                weighing.disagree(format!(
                    "it has over {MAX_ADJUSTMENTS} refunds and disputes; the rest count only if the provider's refunded total includes them"
                ));
            }
            return;
        };
        let is_done_again = (held.state, seen.state) == (Undone, Done);
        if seen.state > held.state || (is_done_again && authority == Authority::Operator) {
            // Word that it is undone often has no amount, and the total needs to know how much came back.
            let amount = if seen.state == Undone { seen.amount.or(held.amount) } else { seen.amount };
            self.put(Adjustment { amount, dispute: seen.dispute.or(held.dispute), ..seen });
        } else if seen.state == held.state {
            let amount = if authority == Authority::Operator {
                seen.amount.or(held.amount)
            } else {
                held.amount.or(seen.amount)
            };
            if let Some((kept, other)) =
                amount.zip(seen.amount).filter(|(kept, other)| kept != other && seen.state == Done)
            {
                weighing
                    .disagree(format!("{name} is recorded as {kept}, but the provider also says {other}"));
            }
            let fee_returned_minor = held.fee_returned_minor.or(seen.fee_returned_minor);
            self.put(Adjustment {
                amount,
                dispute: held.dispute.or(seen.dispute),
                fee_returned_minor,
                ..held
            });
        } else if is_done_again && authority == Authority::Current {
            weighing.disagree(format!(
                "{name} is recorded as taking no money, but the provider now says that it does"
            ));
        } else {
            weighing.is_behind |= is_done_again;
            self.put(Adjustment { dispute: held.dispute.or(seen.dispute), ..held });
        }
    }

    /// Takes a total from a lookup that nothing overtook. It can fall, but only by refunds that are known to have failed.
    pub fn merge_current_total(&mut self, total: Money, authority: Authority, weighing: &mut Weighing) {
        let failed = self.failed_minor();
        let lowest = match authority {
            Authority::Operator => 0,
            _ => self.total_minor - (failed - self.lowered_minor).max(0),
        };
        let next = total.minor.max(lowest);
        self.lowered_minor += (self.total_minor - next).max(0);
        self.total_minor = next;
        if total.minor < self.all_refunds(Some(total)) {
            weighing.disagree(format!("the provider's refunds now add up to only {total}"));
        }
    }

    fn failed_minor(&self) -> i64 {
        self.all(Refund, Undone).map(|refund| refund.amount.map_or(self.total_minor, |sum| sum.minor)).sum()
    }

    /// A total that came with a list of refunds can be older than the list, and still hold some that have failed.
    /// This is the part of it that is sure: what the other refunds explain, or what the failed ones cannot.
    pub fn without_failed(&self, total: Money) -> Money {
        let standing =
            self.all(Refund, Pending).chain(self.all(Refund, Done)).filter_map(|refund| refund.amount);
        let sure = standing.map(|amount| amount.minor).sum::<i64>().max(total.minor - self.failed_minor());
        Money { minor: total.minor.min(sure), ..total }
    }

    /// Takes a total that may be old. Once a refund has failed it could still include that one, and only a lookup can tell.
    pub fn merge_old_total(&mut self, total: Money, may_be_outdated: bool, weighing: &mut Weighing) {
        let held = self.all_refunds(Some(total));
        if may_be_outdated || self.has(Refund, Undone) {
            weighing.is_held_back |= total.minor > held;
        } else {
            self.total_minor = self.total_minor.max(total.minor);
        }
        weighing.is_behind |= total.minor < held;
    }

    /// Whether the total may still hold a refund that has failed.
    pub fn awaits_total(&self, paid: Option<Money>) -> bool {
        self.has(Refund, Undone) && self.total_minor > self.refunds_made(paid, |_| true)
    }

    /// Those that took money in another currency than was paid.
    pub fn foreign(&self, paid: Option<Money>) -> impl Iterator<Item = &Adjustment> {
        self.adjustments
            .iter()
            .filter(move |held| held.state == Done && held.amount.is_some() && size(held, paid).is_none())
    }
}

/// The amount of `adjustment`, if it has one in the currency that was paid.
fn size(adjustment: &Adjustment, paid: Option<Money>) -> Option<i64> {
    let amount = adjustment.amount?;
    paid.is_none_or(|paid| paid.currency == amount.currency).then_some(amount.minor)
}
