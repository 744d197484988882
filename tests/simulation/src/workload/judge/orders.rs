//! Whether each order has what the providers' sales paid for it, and has shipped if they cover it.

use std::collections::{BTreeMap, BTreeSet};

use sika_core::{
    Timestamp,
    ledger::ConcernKind,
    order::OrderStatus,
    time::{DAY, HOUR},
};
use sika_simulator::Feature;

use super::{Broken, balance::Balance, broken, case::Case, excuses::Balances, shipping::Approval};
use crate::{
    Check, State,
    workload::{
        desk::{Desk, ShownOrder},
        diary::{Cash, Diary, Placed},
    },
};

/// One order, and the sales that may be for it.
struct OrderCase<'a> {
    state: &'a State,
    diary: &'a Diary,
    desk: &'a Desk,
    placed: &'a Placed,
    shown: &'a ShownOrder,
    sales: &'a [&'a Case<'a>],
    /// Whether a payment that may have been its own was moved by force.
    may_have_lost_one: bool,
}

/// Checks every order that the shop placed.
pub(super) fn check(state: &State, diary: &Diary, desk: &Desk, cases: &[Case<'_>], now: Timestamp) -> Broken {
    let mut by_reference = BTreeMap::<String, Vec<&Case<'_>>>::new();
    for case in cases {
        let mut references = case.references();
        references.sort();
        references.dedup();
        for reference in references.into_iter().flatten() {
            by_reference.entry(reference).or_default().push(case);
        }
    }
    let forced = cases.iter().filter(|case| case.keys.iter().any(|key| diary.forced.contains(key)));
    let robbed: BTreeSet<&str> = forced.filter_map(|case| case.story.meant_reference()).collect();
    let mut found = Broken::new();
    for (reference, placed) in &diary.orders {
        let Some(shown) = desk.orders.get(reference) else {
            found.push((Check::OrderSum, format!("the order {reference} is not listed")));
            continue;
        };
        let sales = by_reference.get(reference.as_str()).map_or(&[][..], Vec::as_slice);
        let order = OrderCase {
            state,
            diary,
            desk,
            placed,
            shown,
            sales,
            may_have_lost_one: robbed.contains(reference.as_str()),
        };
        let kept_until = placed.registered.from + DAY * diary.latest().retention_days;
        let expires_early = shown.expires_at.is_some_and(|at| at + HOUR < kept_until);
        let mut broken = broken([(expires_early, Check::Retention, "it expires too soon")]);
        broken.extend(order.check_against_sales());
        broken.extend(order.check_against_ledger(now));
        broken.extend(order.check_closing());
        found.extend(
            broken.into_iter().map(|(check, how)| (check, format!("{how}, for {}", order.describe()))),
        );
    }
    found
}

impl OrderCase<'_> {
    fn has_shipped(&self) -> bool {
        self.events().any(|event| event.kind == "order.paid")
    }

    fn events(&self) -> impl DoubleEndedIterator<Item = &crate::Received> {
        self.state
            .shop_orders
            .get(&self.shown.order.reference)
            .into_iter()
            .flatten()
            .filter(|event| event.is_taken)
    }

    fn is_closed(&self) -> bool {
        matches!(self.shown.order.status, OrderStatus::Cancelled | OrderStatus::Expired)
    }

    /// It is closed if and only if the shop or its time has closed it, and nobody has reopened it.
    fn check_closing(&self) -> Broken {
        let reference = &self.shown.order.reference;
        let has_run_out = self.placed.expires_at.is_some() && !self.has_shipped();
        let was_closed = has_run_out || self.diary.cancelled.contains(reference);
        let should_be_closed = was_closed && !self.diary.reopened.contains(reference);
        let has_concern = self.shown.concerns.contains(&ConcernKind::ClosedWithMoney);
        let has_cause = self.is_closed() && self.shown.order.paid_minor > 0;
        broken([
            (should_be_closed && !self.is_closed(), Check::OrderOpen, "it should be closed"),
            (!should_be_closed && self.is_closed(), Check::OrderShipped, "nothing should have closed it"),
            (has_cause && !has_concern, Check::ConcernRaised, "it has no ClosedWithMoney concern"),
            (!has_cause && has_concern, Check::NoFalseConcern, "it has a ClosedWithMoney concern"),
        ])
    }

    fn cash(&self) -> impl Iterator<Item = &Cash> {
        self.diary.cash.get(&self.shown.order.reference).into_iter().flatten()
    }

    /// What cash adds to the order. It is withheld if it was recorded while delivery was off.
    fn share_of_cash(&self, cash: &Cash) -> Balances {
        let is_withheld = self.desk.payments.get(&cash.key).is_some_and(|shown| shown.is_withheld);
        if is_withheld && self.diary.had_delivery_off() { 0..=cash.meant } else { cash.meant..=cash.meant }
    }

    /// The sales in the order's own currency.
    fn fitting_sales(&self) -> impl Iterator<Item = &Case<'_>> {
        self.sales.iter().copied().filter(|case| case.sale.money.currency == self.placed.amount.currency)
    }

    /// The providers' own books decide here.
    fn check_against_sales(&self) -> Broken {
        let of_sales = self.fitting_sales().map(|case| self.share_of(case));
        let shares: Vec<Balances> =
            of_sales.chain(self.cash().map(|cash| self.share_of_cash(cash))).collect();
        let least: i64 = shares.iter().map(|share| share.start()).sum();
        let most: i64 = shares.iter().map(|share| share.end()).sum();
        let (order, amount) = (&self.shown.order, self.placed.amount);
        let is_sum_wrong = !(least..=most).contains(&order.paid_minor);
        broken([
            (order.amount_minor != amount.minor, Check::OrderSum, "it has another amount than the shop's"),
            (is_sum_wrong, Check::OrderSum, &format!("the providers hold {least} to {most} for it")),
            (
                least >= amount.minor && !self.has_shipped() && !self.is_closed(),
                Check::OrderShipped,
                "the shop never got order.paid",
            ),
            (
                self.has_shipped() && !self.can_have_been_covered() && !self.may_have_lost_one,
                Check::OrderCovered,
                "its sales never covered it",
            ),
        ])
    }

    /// What one sale adds to the order.
    fn share_of(&self, case: &Case<'_>) -> Balances {
        let (least, most) = match case.balance() {
            Balance::Excused(_, balances) => balances.into_inner(),
            Balance::Agreed | Balance::Wrong(_) => (case.sale.balance(), case.sale.balance()),
        };
        let is_moved_here = case.moved_to().is_some();
        let may_be_too_old = !is_moved_here && case.sale.created_at + DAY - HOUR < self.placed.registered.to;
        let may_be_elsewhere =
            case.references().iter().any(|own| own.as_deref() != Some(self.shown.order.reference.as_str()));
        let may_be_withheld = case.may_be_withheld() && case.is_withheld();
        let is_withheld = case.approval() == Approval::Withheld && case.released_at().is_none();
        let least = if may_be_too_old || may_be_elsewhere || may_be_withheld { 0 } else { least };
        least..=if is_withheld { 0 } else { most }
    }

    /// A sale that was refunded can have covered it before that. One that it needed can be moved away only by force.
    fn can_have_been_covered(&self) -> bool {
        let of_sales = self.fitting_sales().map(|case| case.sale.collected);
        let collected: i64 = of_sales.chain(self.cash().map(|cash| cash.typed)).sum();
        let is_rounded = self.fitting_sales().any(|case| case.provider_has(Feature::WholeUnits));
        let amount = self.placed.amount;
        collected + if is_rounded { amount.currency.whole_unit_minor() - 1 } else { 0 } >= amount.minor
    }

    /// The order must also be the exact sum of its payments as Sika shows them, which were checked on their own.
    fn check_against_ledger(&self, now: Timestamp) -> Broken {
        let order = &self.shown.order;
        let held = self.state.held_for(order, now);
        let told = self.events().next_back().and_then(|event| event.balance).unwrap_or(0);
        let has = |kind| self.shown.concerns.contains(&kind);
        let is_covered = self.state.covers(order, now);
        let waits = !self.has_shipped() && !self.is_closed();
        let has_withheld_money = self.fitting_sales().any(|case| {
            let mut withheld = case.shown.iter().filter(|shown| shown.is_withheld);
            let is_untold = case.events().all(|event| event.balance == Some(0));
            is_untold
                && case.sale.created_at + DAY - HOUR >= self.placed.registered.to
                && withheld.any(|shown| {
                    shown.payment.balance_minor > Some(0)
                        && shown.payment.reference.as_deref() == Some(order.reference.as_str())
                })
        });
        broken([
            (is_covered && waits, Check::OrderShipped, "the shop never got order.paid"),
            (order.paid_minor != held, Check::OrderSum, &format!("its payments hold {held}")),
            (told != held, Check::OrderSum, "the shop has another sum"),
            (
                waits && held > 0 && !has(ConcernKind::Underpaid),
                Check::ConcernRaised,
                "it has no Underpaid concern",
            ),
            (
                waits && has_withheld_money && !has(ConcernKind::Withheld),
                Check::ConcernRaised,
                "it has no Withheld concern",
            ),
            (
                !(waits && held > 0) && has(ConcernKind::Underpaid),
                Check::NoFalseConcern,
                "it has an Underpaid concern",
            ),
            (
                held <= order.amount_minor && has(ConcernKind::Overpaid),
                Check::NoFalseConcern,
                "it has an Overpaid concern",
            ),
        ])
    }

    fn describe(&self) -> String {
        let sales: String = self.sales.iter().map(|case| format!("\n  {case}")).collect();
        format!(
            "{} with {:?}, {:?}{sales}",
            serde_json::json!(self.shown.order),
            self.shown.concerns,
            self.placed
        )
    }
}
