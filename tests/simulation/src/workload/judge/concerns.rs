//! Whether a payment has a concern of each kind that has a cause, and of no other kind.

use sika_core::ledger::ConcernKind;
use sika_simulator::{DisputeState, Feature, Oddity};

use super::{Broken, case::Case, shipping::Approval};
use crate::{Check, workload::desk::Desk};

impl Case<'_> {
    pub fn check_concerns(&self, desk: &Desk) -> Broken {
        let lacking = self.needed_concerns(desk).filter(|kind| !self.has_concern(*kind));
        let groundless = self.concerns().filter(|kind| !self.may_have_concern(*kind, desk));
        let expires = self.shown.iter().any(|shown| !shown.concerns.is_empty() && shown.expires_at.is_some());
        // Only a forger can have given a time at which the provider, which has forgotten the sale, still denies it.
        let is_made_up = self.story.life.is_forged && self.is_forgotten();
        let expiry = (expires && !is_made_up)
            .then(|| (Check::Retention, "it is real and has a concern, but expires".to_owned()));
        lacking
            .map(|kind| (Check::ConcernRaised, format!("it has no {kind:?} concern")))
            .chain(groundless.map(|kind| (Check::NoFalseConcern, format!("it has a {kind:?} concern"))))
            .chain(expiry)
            .collect()
    }

    fn needed_concerns(&self, desk: &Desk) -> impl Iterator<Item = ConcernKind> {
        let is_clear = self.is_in_sight();
        let holds_money = self.ledger_balance() > 0;
        let mut orders = self.shown.iter().filter_map(|shown| desk.order_of(shown));
        let is_made_up = orders.any(|shown| shown.order.paid_at.is_some());
        let is_short = self.is_registered_for_more() && holds_money && !is_made_up;
        let may_need_shipping = self.is_withheld_by_start() && self.is_success_told() && holds_money;
        let is_forged_success = self.story.life.is_forged
            && !self.provider_has(Feature::Signed)
            && self.sale.settled_at.is_none();
        let kinds = [
            (is_clear && self.has_open_dispute(), ConcernKind::OpenDispute),
            (is_clear && is_short, ConcernKind::Mismatch),
            (is_clear && may_need_shipping, ConcernKind::Withheld),
            (is_clear && is_forged_success, ConcernKind::Unconfirmed),
        ];
        kinds.into_iter().filter_map(|(is_needed, kind)| is_needed.then_some(kind))
    }

    fn may_have_concern(&self, kind: ConcernKind, desk: &Desk) -> bool {
        let (life, sale) = (&self.story.life, self.sale);
        if self.excuses().iter().any(|(excuse, _)| excuse.concerns().contains(&kind)) {
            return true;
        }
        match kind {
            ConcernKind::Mismatch => self.is_registered_for_more() && sale.settled_at.is_some(),
            ConcernKind::OpenDispute => {
                self.has_open_dispute() || (!self.is_in_sight() && !sale.disputes.is_empty())
            }
            ConcernKind::Withheld => self.is_withheld(),
            ConcernKind::Unmatched => self.shown.iter().any(|shown| {
                let holds_money = shown.payment.balance_minor != Some(0);
                let is_told = !shown.is_withheld
                    || self
                        .events()
                        .any(|event| event.balance != Some(0) || event.kind == "payment.approved");
                holds_money && is_told && desk.order_of(shown).is_none()
            }),
            // The provider or the shop names another order than the one that the shop was told.
            ConcernKind::ReferenceChanged => {
                let is_other = |own: &Option<String>| own.is_some() && *own != sale.reference;
                self.moved_to().is_some() || life.registrations.iter().any(|own| is_other(&own.reference))
            }
            // A forger's receipt is not the real one.
            ConcernKind::CallbackDiffers => life.is_forged,
            ConcernKind::Unconfirmed => (life.is_forged && sale.settled_at.is_none()) || self.is_forgotten(),
            ConcernKind::Unplaced => self.has_any_return() && !self.is_in_sight(),
            // With no time for a receipt, Sika cannot tell that its provider has merely stopped listing it.
            ConcernKind::Disagreement => {
                self.story.format.forgets_after.is_some()
                    && self.had(Oddity::FarFuture)
                    && self.has_any_return()
            }
            _ => false,
        }
    }

    fn has_open_dispute(&self) -> bool {
        self.sale.disputes.iter().any(|dispute| dispute.state == DisputeState::Open)
    }

    /// Whether the operator's start has withheld it, and the operator has left it so.
    fn is_withheld_by_start(&self) -> bool {
        self.approval() == Approval::Withheld
            && !self.diary.had_delivery_off()
            && self.released_at().is_none()
    }
}
