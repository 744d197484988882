//! What an order adds up to, and the events and concerns that follow.

use super::{till::*, *};
use crate::{
    ledger::order::{OrderInput, Terms},
    payment::Metadata,
};

#[derive(Clone, Copy, Debug)]
enum Step {
    Pay(i64),
    /// Pays this much, of which the provider keeps that.
    PayWithFee(i64, i64),
    /// Refunds so much of the first payment.
    Refund(i64),
    /// That refund fails.
    Undo(i64),
}

#[test]
fn each_story_gives_its_events_state_and_concerns() {
    use Step::*;
    type Words = &'static [&'static str];
    let cases: [(&[Step], Words, &str, Words); 17] = [
        (&[], &[], "unpaid 0 100 0", &[]),
        (&[Pay(100)], &["paid 100"], "paid 100 0 0", &[]),
        (&[Pay(99)], &["underpaid 99"], "underpaid 99 1 0", &["underpaid"]),
        (&[Pay(80), Pay(10)], &["underpaid 80", "underpaid 90"], "underpaid 90 10 0", &["underpaid"]),
        (&[Pay(80), Pay(20)], &["underpaid 80", "paid 100"], "paid 100 0 0", &[]),
        (&[Pay(101)], &["paid 101", "overpaid 101"], "paid 101 0 1", &["overpaid"]),
        (&[Pay(100), Pay(100)], &["paid 100", "overpaid 200"], "paid 200 0 100", &["overpaid"]),
        (
            &[Pay(100), Pay(100), Refund(100)],
            &["paid 100", "overpaid 200", "updated 100"],
            "paid 100 0 0",
            &[],
        ),
        (
            &[Pay(130), Refund(10), Undo(10)],
            &["paid 130", "overpaid 130", "updated 120", "overpaid 130"],
            "paid 130 0 30",
            &["overpaid"],
        ),
        (&[PayWithFee(102, 2)], &["paid 102"], "paid 102 0 0", &[]),
        (&[PayWithFee(103, 2)], &["paid 103", "overpaid 103"], "paid 103 0 3", &["overpaid"]),
        (&[PayWithFee(100, 2), Pay(1)], &["paid 100", "overpaid 101"], "paid 101 0 1", &["overpaid"]),
        (&[Pay(80), Refund(80)], &["underpaid 80", "updated 0"], "unpaid 0 100 0", &[]),
        (&[Pay(100), Refund(30)], &["paid 100", "refunded 70"], "refunded 70 0 0", &[]),
        (
            &[Pay(100), Refund(30), Pay(10)],
            &["paid 100", "refunded 70", "updated 80"],
            "refunded 80 0 0",
            &[],
        ),
        (
            &[Pay(100), Refund(30), Undo(30)],
            &["paid 100", "refunded 70", "updated 100"],
            "paid 100 0 0",
            &["paid_again"],
        ),
        (
            &[Pay(100), Refund(100), Pay(150)],
            &["paid 100", "refunded 0", "overpaid 150"],
            "paid 150 0 50",
            &["overpaid", "paid_again"],
        ),
    ];
    for (steps, events, state, concerns) in cases {
        let mut till = Till::owed(100);
        for &step in steps {
            match step {
                Pay(minor) => till.pay(minor),
                PayWithFee(minor, fee) => till.add(Observation { fee_minor: Some(fee), ..paid(minor) }),
                Refund(minor) => till.adjust(0, refund("r1", Done, minor)),
                Undo(minor) => till.adjust(0, refund("r1", Undone, minor)),
            };
        }
        assert_eq!(till.deliver().events(), events, "{steps:?}");
        assert_eq!(till.state(), state, "{steps:?}");
        assert_eq!(till.concerns(), concerns, "{steps:?}");
    }
}

#[test]
fn a_payment_that_adds_nothing_is_still_listed() {
    let settled = |ago: Duration| Observation { settled_at: Some(start() - ago), ..paid(100) };
    type Prepare = fn(&mut Case);
    let cases: [(Observation, Prepare, &str, &[&str]); 10] = [
        (says(Outcome::Pending), |_| (), "unpaid", &[]),
        (Observation { outcome: Some(Outcome::Failed), ..paid(100) }, |_| (), "unpaid", &[]),
        (says(Outcome::Approved), |_| (), "unpaid", &[]),
        (Observation { amount: Some(dollars(100)), ..paid(100) }, |_| (), "unpaid", &["other_currency"]),
        (Observation { amount: Some(dollars(100)), ..says(Outcome::Failed) }, |_| (), "unpaid", &[]),
        (settled(DAY + SECOND), |_| (), "unpaid", &["too_old"]),
        (paid(100), |case| case.policy.deliver = false, "unpaid", &["withheld"]),
        (settled(HOUR), |case| case.source().start_at = Some(start()), "unpaid", &["withheld"]),
        // These two do add.
        (settled(DAY), |_| (), "paid", &[]),
        (paid(100), |case| _ = case.register(expecting(cedis(500))), "paid", &[]),
    ];
    for (seen, prepare, status, concerns) in cases {
        let mut till = Till::owed(100);
        till.open(seen.clone(), prepare).count();
        assert_eq!(
            (till.record().status().to_string(), till.record().shares.len()),
            (status.into(), 1),
            "{seen:?}"
        );
        assert_eq!(till.concerns(), concerns, "{seen:?}");
    }
}

#[test]
fn an_old_payment_counts_once_it_is_assigned_and_a_withheld_one_once_it_is_released() {
    let mut old = Till::owed(100);
    old.add(Observation { settled_at: Some(start() - days(30)), ..paid(100) });
    assert_eq!(old.tell(0, Input::Assign(reference(REFERENCE), Mover::Operator)).events(), ["paid 100"]);
    assert_eq!(old.concerns(), NOTHING);

    let mut withheld = Till::owed(100);
    withheld.open(paid(100), |case| case.policy.deliver = false).count();
    assert_eq!(withheld.tell(0, Input::Release).events(), ["paid 100"]);
}

#[test]
fn the_fee_of_a_payment_that_adds_nothing_explains_no_surplus() {
    let mut till = Till::owed(100);
    till.add(Observation { amount: Some(dollars(100)), fee_minor: Some(5), ..paid(100) }).pay(103);
    let details: Vec<_> = till.record().concerns().map(|concern| concern.detail.as_str()).collect();
    let expected = [
        "USD 1.00 is not counted, because it is in another currency: the payment shop/p000",
        "paid GHS 1.03 for GHS 1.00, so the customer is owed GHS 0.03",
    ];
    assert_eq!(details, expected);
}

#[test]
fn a_reference_that_can_still_change_pays_for_nothing() {
    let mut till = Till::owed(100);
    till.open(Observation::default(), |case| {
        case.webhook(paid(100)).deliver().policy.deliver = false;
    });
    assert_eq!(till.count().state(), "unpaid 0 100 0");
    assert_eq!(till.tell(0, Input::Release).state(), "paid 100 0 0");
}

#[test]
fn the_order_and_its_event_have_the_documented_form() {
    let metadata = Metadata::new(&serde_json::value::to_raw_value(&json!({ "cart": 12 })).unwrap());
    let mut till = Till::owed(30_000);
    till.pay(20_000).input(OrderInput::Register(Terms { metadata: Some(metadata), ..terms(30_000) }));
    till.now = at("10T09:41:07.12");
    till.pay(10_000);
    let payment = |id: &str, minor: i64| json!({ "source": "shop", "transaction_id": id, "status": "approved", "currency": "GHS", "balance_minor": minor, "left_out": null });
    let order = json!({
        "reference": "order-1", "mode": "live", "status": "paid", "currency": "GHS", "amount": "300.00", "amount_minor": 30_000,
        "paid_minor": 30_000, "refunded_minor": 0, "due_minor": 0, "excess_minor": 0,
        "description": null, "return_url": null, "pay_url": null, "instalments": false, "payments_since": null,
        "metadata": { "cart": 12 },
        "payments": [payment("p000", 20_000), payment("p001", 10_000)],
        "created_at": "2026-10-10T09:00:00.000Z", "updated_at": "2026-10-10T09:41:07.120Z", "expires_at": null,
        "paid_at": "2026-10-10T09:41:07.120Z",
    });
    let [first, second] = till.bodies().try_into().unwrap();
    assert_eq!(first["data"]["metadata"], Value::Null, "an event's body never changes");
    let id = &second["id"];
    assert_eq!(
        second,
        json!({ "id": id, "type": "order.paid", "timestamp": "2026-10-10T09:41:07Z", "sequence": 2, "data": order })
    );
    assert_ne!(first["id"], *id);
}

#[test]
fn the_id_of_order_paid_depends_only_on_the_mode_and_the_reference() {
    let id = |till: &mut Till| till.bodies().pop().unwrap()["id"].clone();
    let mut restored = Till { stored: None, now: start() + HOUR, ..Till::owed(100) };
    restored.input(OrderInput::Register(terms(100))).pay(100);
    assert_eq!(id(&mut restored), id(Till::owed(100).pay(100)));

    let mut paid_otherwise = Till::owed(100);
    paid_otherwise.open(paid(70), |case| case.key.transaction_id = "by-card".parse().unwrap()).pay(30);
    assert_eq!(id(&mut paid_otherwise), id(&mut restored));
    assert_eq!(id(&mut restored), "evt_eca6205a6aeda3aa79196cc78bbdd51a");
}

fn change(till: &mut Till, previous_minor: i64, minor: i64) -> Result<bool, Contradiction> {
    till.try_input(OrderInput::ChangeAmount {
        terms: terms(minor),
        previous_minor,
        count: till.read_payments(),
    })
}

#[test]
fn a_repeat_changes_nothing_and_a_contradiction_is_refused() {
    let with_metadata = |value: i64| Terms {
        metadata: Some(Metadata::new(&serde_json::value::to_raw_value(&value).unwrap())),
        ..terms(100)
    };
    let mut till = Till::owed(100);
    let cases = [
        (terms(100), Ok(false)),
        (terms(101), Err(Contradiction::OrderAmount(cedis(100)))),
        (Terms::owing(dollars(100)), Err(Contradiction::Order("currency"))),
        (with_metadata(1), Ok(true)),
        (terms(100), Ok(false)),
        (with_metadata(2), Err(Contradiction::Order("metadata"))),
    ];
    for (terms, expected) in cases {
        assert_eq!(till.try_input(OrderInput::Register(terms.clone())), expected, "{terms:?}");
    }
}

#[test]
fn an_amount_changes_only_from_the_present_one_and_only_until_it_is_paid() {
    let mut till = Till::owed(100);
    till.pay(80);
    assert_eq!(change(&mut till, 90, 120), Err(Contradiction::PreviousAmount(cedis(100))));
    assert_eq!((change(&mut till, 100, 120), change(&mut till, 100, 120)), (Ok(true), Ok(false)));
    assert_eq!(change(&mut till, 120, 150), Ok(true));
    assert_eq!(change(&mut till, 100, 120), Err(Contradiction::PreviousAmount(cedis(150))), "a late retry");
    assert_eq!(change(&mut till, 100, 150), Err(Contradiction::PreviousAmount(cedis(150))), "no repeat");
    assert_eq!(change(&mut till, 120, 130), Err(Contradiction::PreviousAmount(cedis(150))), "no repeat");
    assert_eq!(till.state(), "underpaid 80 70 0");

    assert_eq!((change(&mut till, 150, 70), change(&mut till, 150, 70)), (Ok(true), Ok(false)));
    assert_eq!(till.events(), ["underpaid 80", "paid 80", "overpaid 80"]);
    assert_eq!(change(&mut till, 70, 80), Err(Contradiction::OrderWasPaid));
}

#[test]
fn a_lowered_amount_is_held_against_the_payments_as_they_are_now() {
    let mut till = Till::owed(100);
    till.pay(80).payments[0].webhook(only(refund("r1", Done, 50)));
    assert_eq!(change(&mut till, 100, 80), Ok(true));
    assert_eq!(till.events(), ["underpaid 80", "updated 30"]);
}

#[test]
fn a_dismissed_concern_returns_only_with_a_new_cause() {
    let mut till = Till::owed(100);
    till.pay(80).input(OrderInput::Dismiss(Some("the rest comes in cash".into())));
    assert_eq!(till.add(says(Outcome::Failed)).concerns(), NOTHING);
    let details: Vec<_> = till.pay(5).record().concerns().map(|concern| concern.detail.clone()).collect();
    assert_eq!(details, ["paid GHS 0.85 of GHS 1.00, so GHS 0.15 is missing"]);
}

#[test]
fn the_history_tells_each_change_of_a_payment_once() {
    let mut till = Till::owed(100);
    till.add(says(Outcome::Pending)).pay(100).tell(0, Input::Register(order("another")));
    let notes: Vec<_> = till.record().history().notes.iter().map(|note| note.text.as_str()).collect();
    let expected = [
        "expecting GHS 1.00",
        "shop/p000 is pending",
        "shop/p001 is approved, with a balance of GHS 1.00",
        "shop/p000 is left out of the order",
    ];
    assert_eq!(notes, expected);
}
