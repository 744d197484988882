//! Whether all money that was collected is on an order, or in front of a person.

use sika_core::time::MINUTE;

use super::{Broken, case::Case};
use crate::{
    Check,
    workload::{
        desk::{Desk, ShownPayment},
        diary::Diary,
    },
};

/// The shop knows of a payment that it registered, and one from before its first order, or a withheld one, is not Sika's to place.
pub(super) fn check(diary: &Diary, desk: &Desk, cases: &[Case<'_>]) -> Broken {
    let Some(first_order_at) = diary.orders.values().map(|placed| placed.registered.to).min() else {
        return Broken::new();
    };
    let since = first_order_at + MINUTE + diary.wrong_clock.map(|clock| clock.error * 2).unwrap_or_default();
    let is_on_an_order = |shown: &ShownPayment| {
        let mut listed = desk.order_of(shown).into_iter().flat_map(|order| &order.order.payments);
        listed.any(|own| {
            (&own.source, &own.transaction_id) == (&shown.payment.source, &shown.payment.transaction_id)
        })
    };
    let is_loose = |shown: &&ShownPayment| {
        let holds_money = shown.payment.status.is_collected() && shown.payment.balance_minor != Some(0);
        holds_money && !shown.is_withheld && shown.concerns.is_empty() && !is_on_an_order(shown)
    };
    let to_be_placed = cases.iter().filter(|case| !case.is_registered() && case.sale.created_at > since);
    let loose = to_be_placed.filter(|case| case.shown.iter().any(is_loose));
    loose
        .map(|case| (Check::OnAnOrder, format!("it is on no order, and has no concern, for {case}")))
        .collect()
}
