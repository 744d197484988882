//! Whether a payment's status, amount, fee and reference are its sale's.

use sika_core::{
    Reference,
    payment::{Payment, Status},
};
use sika_simulator::{Feature, Oddity, State, Step, Style};

use super::{
    Broken, broken,
    case::Case,
    excuses::{Balances, Excuse},
};
use crate::{Check, workload::typist::Meant};

impl Case<'_> {
    /// What must hold of a payment that has the provider's balance.
    pub fn check_facts(&self) -> Broken {
        let payment = self.main_entry().map(|shown| &shown.payment);
        let status = payment.map(|payment| payment.status);
        let mut found =
            broken([(!self.may_have_status(status), Check::Status, &format!("its status is {status:?}"))]);
        if let Some(payment) = payment.filter(|payment| payment.status.is_collected()) {
            let (amount, fee) = (payment.amount_minor, payment.fee_minor);
            let is_amount_wrong =
                (amount, payment.currency) != (Some(self.sale.collected), Some(self.sale.money.currency));
            found.extend(broken([
                (
                    is_amount_wrong && self.is_in_sight(),
                    Check::LedgerBalance,
                    &format!("its amount is {amount:?}"),
                ),
                (
                    self.is_in_sight() && !self.has_true_net(),
                    Check::Fee,
                    "its net is not what the shop received",
                ),
                (!self.may_have_fee(payment), Check::Fee, &format!("its fee is {fee:?}")),
            ]));
        }
        found
    }

    /// Whether Sika can ask about it, and has no excuse for missing any step.
    pub fn is_in_sight(&self) -> bool {
        let is_known =
            self.is_announced() || (self.provider_has(Feature::Lists) && !self.is_before_the_sweeps());
        let truth = self.sale.balance();
        let hides_nothing = |(excuse, balances): &(Excuse, Balances)| {
            !excuse.is_left_to_a_person() && *balances == (truth..=truth)
        };
        let is_out_of_reach = self.is_forgotten() || self.sale.style == Style::BareCharge;
        self.has_api() && is_known && !is_out_of_reach && self.excuses().iter().all(hides_nothing)
    }

    /// `None` stands for a payment that no list shows.
    fn may_have_status(&self, status: Option<Status>) -> bool {
        let sale = self.sale;
        let is_true = match (sale.state, status) {
            // A sale that collected nothing leaves no hole in the books, and is on few lists.
            (_, None) if sale.collected == 0 && !self.is_announced() => true,
            (State::Pending, None) => !self.is_registered(),
            (State::Pending, Some(Status::Pending)) => true,
            (State::Pending, Some(Status::Failed)) => self.provider_has(Feature::Expiry),
            (State::Failed | State::Corrected, Some(Status::Failed)) => true,
            (State::Failed, None | Some(Status::Pending)) => !self.can_tell_failure(),
            (State::Approved, Some(Status::Approved)) => !self.is_registered_for_more(),
            (State::Approved, Some(Status::Mismatched)) => self.is_registered_for_more(),
            // Some providers have one word for a reversal and for a whole refund.
            (State::Approved, Some(Status::Reversed)) => sale.balance() == 0,
            (State::Reversed, Some(Status::Reversed)) => true,
            _ => false,
        };
        // Out of sight, it can have stopped at any status that it once had.
        let was_true = match status {
            None | Some(Status::Pending) => true,
            Some(Status::Failed) => self.has_ever_failed(),
            Some(Status::Approved | Status::Mismatched) => true,
            Some(Status::Reversed) => !sale.disputes.is_empty(),
        };
        is_true || (sale.settled_at.is_some() && !self.is_in_sight() && was_true)
    }

    /// A list shows a correction as a failure.
    pub fn has_ever_failed(&self) -> bool {
        self.story.news.borrow().iter().any(|news| news.step.fails() || news.step == Step::Correct)
    }

    fn can_tell_failure(&self) -> bool {
        let is_told = self.story.news.borrow().iter().any(|news| news.step.fails() && news.arrived > 0);
        let is_understood = !self.had(Oddity::UnknownStatus);
        if self.provider_has(Feature::FailsOnlyByWebhook) || !self.has_api() {
            return is_told && is_understood;
        }
        self.is_in_sight()
    }

    /// Whether the shop registered it for more than was collected, and the payer could have paid that.
    pub fn is_registered_for_more(&self) -> bool {
        let is_rounded = self.provider_has(Feature::WholeUnits);
        let smallest = if is_rounded { self.sale.money.currency.whole_unit_minor() } else { 1 };
        self.registered
            .iter()
            .filter_map(|own| own.expected)
            .any(|money| money.minor - self.sale.collected >= smallest)
    }

    /// Whether its rows in the export add up to what the shop has received, wherever they give that.
    fn has_true_net(&self) -> bool {
        let rows = self.shown.iter().flat_map(|shown| &shown.rows);
        let net: Option<i64> = rows.map(|row| row.net).sum();
        net.zip(self.story.format.fee_kept(self.sale))
            .is_none_or(|(net, fee)| net == self.sale.balance() - fee.minor)
    }

    fn may_have_fee(&self, payment: &Payment) -> bool {
        let truth = self.story.format.fee_of(self.sale).map(|fee| fee.minor);
        match payment.fee_minor {
            None if truth.is_some() => !self.is_in_sight() || self.is_fee_only_on_an_unread_list(),
            fee => fee == truth,
        }
    }

    fn is_fee_only_on_an_unread_list(&self) -> bool {
        self.provider_has(Feature::RefundsOnlyListed) && self.is_before_the_sweeps()
    }

    /// What must hold of any payment that holds money.
    pub fn check_reference(&self) -> Broken {
        let holding = self.shown.iter().filter(|shown| shown.payment.balance_minor > Some(0));
        let wrong = holding.map(|shown| shown.payment.reference.as_deref());
        let wrong = wrong.filter(|reference| !self.references().contains(&reference.map(str::to_owned)));
        wrong.map(|reference| (Check::Reference, format!("its reference is {reference:?}"))).collect()
    }

    /// The references that it may end with. A move wins, then a registration, then the provider's own copy.
    pub fn references(&self) -> Vec<Option<String>> {
        if let Some(order) = self.moved_to() {
            return vec![Some(order.to_string())];
        }
        let mut paid = self.shown.iter().filter(|shown| !shown.rows.is_empty());
        let is_under_its_own_id = paid.all(|shown| shown.payment.transaction_id.as_str() == self.sale.id);
        let (direct, respelt): (Vec<_>, Vec<_>) = self
            .registered
            .iter()
            .filter(|own| own.reference.is_some())
            .partition(|own| own.id == self.sale.id && is_under_its_own_id);
        // One under another id or spelling reaches the payment later, when its reference may be fixed.
        let mut references: Vec<_> = direct.iter().chain(&respelt).map(|own| own.reference.clone()).collect();
        if direct.is_empty() {
            references.extend(self.provider_s_references());
        }
        // Its wallet transaction has no reference, and only its session's webhook or a lookup joins the two.
        let is_session_untold =
            self.story.news.borrow().iter().any(|news| news.step.collects() && news.arrived < news.sent);
        let is_unjoined = (self.lacks_key() && is_session_untold) || self.had(Oddity::UnknownStatus);
        if self.sale.style == Style::AnnouncedTwice && is_unjoined {
            references.push(None);
        }
        references
    }

    fn provider_s_references(&self) -> Vec<Option<String>> {
        // Without its attempt it has what the provider repeats of the request, if anything.
        if let Some(origin) = self.origin {
            return vec![self.sale.reference.clone(), Some(origin.slip.wish.reference.to_string()), None];
        }
        if self.provider_has(Feature::NoReference) {
            return vec![None];
        }
        let has_order = |meant: &&Meant| {
            meant.reference.parse().is_ok_and(|order| self.diary.orders.contains_key::<Reference>(&order))
        };
        if let Some(meant) = self.story.life.meant.as_ref().filter(|meant| meant.fits).filter(has_order) {
            return vec![Some(meant.reference.clone())];
        }
        // These have it in a session, and not in every webhook.
        let needs_lookup = matches!(self.sale.style, Style::Hosted | Style::Subscription);
        let may_be_missing = needs_lookup && !self.is_in_sight();
        [self.sale.reference.clone()].into_iter().chain(may_be_missing.then_some(None)).collect()
    }
}
