//! Orders and payments that format 2 stored do not change merely because the sums have.

use super::{till::*, *};
use crate::ledger::order::{OrderInput, OrderRecord};

/// An order as format 2 stored it once these payments had come, and the shop had accepted every event.
fn stored(amount_minor: i64, payments: &[Observation]) -> Till {
    let mut till = Till::owed(amount_minor);
    let mut order = json!(till.record());
    for seen in payments {
        till.open(seen.clone(), |_| ());
    }
    order["shares"] = till.payments.iter().map(|case| json!(Share::of(case.record()))).collect();
    let paid_minor: i64 = payments.iter().map(|seen| seen.amount.unwrap().minor).sum();
    order["told"] = json!({ "paid_minor": paid_minor, "excess_minor": 0 });
    if paid_minor >= amount_minor {
        order["paid_at"] = json!(start());
        order["outbox"] = json!({ "events": [], "announced": ["order_paid"] });
    }
    till.stored = Some(OrderRecord::decode(2, &order.to_string()).unwrap());
    till
}

fn with_fee(minor: i64, fee_minor: i64) -> Observation {
    Observation { fee_minor: Some(fee_minor), ..paid(minor) }
}

#[test]
fn counting_an_order_again_under_the_new_sums_changes_nothing() {
    type Learn = fn(&mut Case);
    let cases: [(i64, Vec<Observation>, Learn, &str); 7] = [
        (1000, vec![with_fee(1000, 20), paid(20)], |_| (), "paid 1020 0 0"),
        (1000, vec![with_fee(1010, 20)], |case| _ = case.look_up(with_fee(1010, 0)), "paid 1010 0 0"),
        (
            1000,
            vec![with_fee(1010, 20)],
            |case| _ = case.look_up(paid_with_payer_fee(1010, 20)),
            "paid 1010 0 0",
        ),
        (
            1000,
            vec![with_fee(510, 10)],
            |case| _ = case.look_up(paid_with_payer_fee(510, 10)),
            "underpaid 510 490 0",
        ),
        (1040, vec![paid(1000)], |case| case.source().moves_whole_units = true, "underpaid 1000 40 0"),
        (1000, vec![paid(1000)], |case| _ = case.input(callback_of(100)), "paid 1000 0 0"),
        (1000, vec![paid(600)], |case| _ = case.input(callback_of(60)), "underpaid 600 400 0"),
    ];
    for (amount_minor, payments, learn, state) in cases {
        let mut till = stored(amount_minor, &payments);
        learn(&mut till.payments[0]);
        till.payments[0].input(Input::Review);
        till.input(OrderInput::Review).count().add(says(Outcome::Failed));
        assert_eq!((till.state(), till.events()), (state.into(), vec![]), "{payments:?}");
        assert!(till.concerns().iter().all(|kind| kind == "underpaid"), "{payments:?}");
    }
}

#[test]
fn the_walk_writes_an_order_once_for_the_index() {
    let mut till = stored(1000, &[]);
    assert_eq!([(); 2].map(|()| till.try_input(OrderInput::Review)), [Ok(true), Ok(false)]);
    assert_eq!(till.record().position(Index::Reference), Some((Partition::of_reference("ORDER 1"), start())));
}

#[test]
fn new_money_brings_the_new_sums_but_no_rounding() {
    let mut questioned = stored(1000, &[paid(600)]);
    assert_eq!(questioned.tell(0, callback_of(60)).pay(400).state(), "underpaid 400 600 0");
    assert_eq!(stored(1000, &[]).add(paid_with_payer_fee(1010, 20)).state(), "underpaid 990 10 0");
    assert_eq!(stored(1000, &[with_fee(1000, 20)]).pay(20).state(), "paid 1020 0 20");

    let mut with_cents = stored(1040, &[]);
    with_cents.open(paid(1000), |case| case.source().moves_whole_units = true);
    assert_eq!(json!(with_cents.record())["rules"], "format2");
    assert_eq!(with_cents.count().state(), "underpaid 1000 40 0");
    assert_eq!(json!(with_cents.record())["rules"], "upgraded");
}

#[test]
fn new_money_does_not_uncover_an_order_that_shipped_with_the_payers_fee() {
    let mut till = stored(1000, &[with_fee(1010, 200)]);
    till.payments[0].look_up(paid_with_payer_fee(1010, 200));
    assert_eq!(till.pay(50).events(), ["overpaid 1060"]);
}

#[test]
fn the_walk_finds_an_unpaid_order_that_waits_for_a_withheld_payment() {
    let mut till = Till::owed(100);
    till.open(paid(100), |case| case.policy.deliver = false).count();
    let mut order = json!(till.record());
    order["concerns"] = json!([]);
    till.stored = Some(OrderRecord::decode(2, &order.to_string()).unwrap());
    till.input(OrderInput::Review);
    assert_eq!((till.concerns(), till.events()), (vec!["withheld".into()], vec![]));
}

#[test]
fn a_payment_keeps_the_status_that_its_registered_amount_gave_it() {
    let upgraded = |expected_minor, seen| {
        let mut case = Case::new();
        case.register(expecting(cedis(expected_minor))).webhook(named(REFERENCE, seen));
        case.stored = Some(PaymentRecord::decode(2, &crate::json::to_string(case.record())).unwrap());
        case
    };
    let mut short = upgraded(1040, paid(1000));
    short.source().moves_whole_units = true;
    let before = short.stored.clone();
    assert_eq!(short.input(Input::Review).events(), ["mismatched 1000"]);
    assert_eq!(short.record().orders_affected(before.as_ref()), [].into(), "the walk makes no order count");

    let mut met = upgraded(1000, with_fee(1010, 20));
    assert_eq!(met.look_up(paid_with_payer_fee(1010, 20)).events(), ["approved 1010"]);
    assert_eq!(json!(met.record())["amount_check"], "plain");
}

#[test]
fn an_order_that_a_payment_had_yet_to_look_for_is_owed_an_update() {
    let mut payment = json!(Case::new().webhook(named(REFERENCE, paid(100))).record());
    payment["order"] = json!({ "unchecked": [REFERENCE] });
    let upgraded = PaymentRecord::decode(2, &payment.to_string()).unwrap();
    assert_eq!(
        upgraded.owed_update(),
        Some(&OwedUpdate { orders: [reference(REFERENCE)].into(), due: start() })
    );
}

#[test]
fn a_short_payment_whose_order_was_paid_gets_no_concern() {
    for (word, concerns) in [("is_paid", 0), ("waits", 1)] {
        let mut case = Case::new();
        let mut payment = json!(case.register(expecting(cedis(100))).webhook(paid(80)).record());
        (payment["order"], payment["concerns"]) = (json!({ "word": word }), json!([]));
        case.stored = Some(PaymentRecord::decode(2, &payment.to_string()).unwrap());
        assert_eq!(case.input(Input::Review).concerns().len(), concerns);
    }
}
