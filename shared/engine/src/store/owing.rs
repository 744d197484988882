//! What a payment comes to owe the orders with a write. Trouble in finding that out must not hold the payment up, so
//! it then owes all that it may: an update for an order that is not there simply ends.

use std::collections::BTreeSet;

use sika_core::{
    Reference,
    ledger::{PaymentRecord, Seeker},
    matching::Matching,
};

use super::{First, Firsts, Store, kind::log_about};

/// Makes `payment` owe an update to each registered order that its change since `before` affects, and a search if it
/// has just been paid and has no order.
pub(super) async fn owe_orders(
    store: &Store,
    payment: &mut PaymentRecord,
    before: Option<&PaymentRecord>,
    matching: &Matching,
) {
    let affected = payment.orders_affected(before);
    let registered =
        if payment.is_moving() { None } else { registered_among(store, &affected, payment).await };
    let has_order =
        registered.as_ref().zip(payment.order_reference()).is_some_and(|(found, own)| found.contains(&own));
    let needs_order = Seeker::of(payment, matching).is_some_and(|seeker| seeker.is_new(before));
    payment.owe_update(registered.unwrap_or(affected), store.now());
    if needs_order && !has_order && !matches!(Firsts::of(store).time(First::Order).await, Ok(None)) {
        payment.owe_search(store.now());
    }
}

async fn registered_among(
    store: &Store,
    orders: &BTreeSet<Reference>,
    payment: &PaymentRecord,
) -> Option<BTreeSet<Reference>> {
    let found = store.registered_among(orders).await;
    found
        .inspect_err(
            |error| log_about!(warn, PaymentRecord, &payment.key, %error, "its order could not be read"),
        )
        .ok()
}
