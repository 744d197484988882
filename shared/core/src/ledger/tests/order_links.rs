//! What a payment owes its order, and its move to another order.

use super::{till::*, *};
use crate::ledger::order::OrderInput;

impl Case {
    /// Makes `change`, whose writer finds every order registered. Gives those that it had to ask about.
    fn find_orders(&mut self, change: impl FnOnce(&mut Self) -> &mut Self) -> Vec<String> {
        let (before, now) = (self.stored.clone(), self.now);
        let record = change(self).stored.as_mut().unwrap();
        let orders = record.orders_affected(before.as_ref());
        record.owe_update(orders.clone(), now);
        orders.iter().map(ToString::to_string).collect()
    }

    fn counted(&mut self, is_kept: bool) -> &mut Self {
        self.input(Input::Counted { revision: self.record().revision(), is_kept })
    }
}

#[test]
fn only_a_change_that_an_order_would_see_makes_the_writer_ask() {
    let mut case = Case::new();
    assert_eq!(case.find_orders(|case| case.webhook(says(Outcome::Pending))), NOTHING);
    assert_eq!(case.find_orders(|case| case.webhook(named("a", says(Outcome::Pending)))), ["a"]);
    assert_eq!(case.find_orders(|case| case.wait(MINUTE).look_up(says(Outcome::Pending))), NOTHING);
    assert_eq!(case.find_orders(|case| case.register(order("b"))), ["a", "b"]);
    assert_eq!(case.find_orders(|case| case.webhook(paid(9000))), ["b"]);
    assert_eq!(case.find_orders(|case| case.deliver().webhook(paid(9000))), NOTHING);
    assert_eq!(case.find_orders(|case| case.webhook(only(dispute("d1", Pending, 100)))), NOTHING);
    assert_eq!(case.find_orders(|case| case.webhook(only(dispute("d1", Done, 100)))), ["b"]);
}

#[test]
fn with_no_order_the_stored_payment_has_no_trace_of_the_check() {
    let mut case = Case::new();
    case.webhook(named("a", paid(9000))).stored.as_mut().unwrap().owe_update([].into(), start());
    assert_eq!(json!(case.record()).get("order"), None);
}

#[test]
fn a_debt_is_due_work_until_the_latest_change_is_counted() {
    let mut case = Case::with(LookupAccess::Never);
    case.find_orders(|case| case.webhook(named("a", paid(9000))).deliver());
    let first = Input::Counted { revision: case.record().revision(), is_kept: true };
    assert_eq!(
        (case.record().position(Index::LookupDue), case.record().expires_at),
        (Some((Index::LookupDue.whole(), start())), None)
    );

    case.find_orders(|case| case.webhook(total(100)).deliver());
    assert!(case.input(first.clone()).record().owed_update().unwrap().due > start());
    assert_eq!(case.counted(true).record().position(Index::LookupDue), None);
    assert!(case.record().expires_at.is_some());

    case.find_orders(|case| case.webhook(total(200)));
    assert_eq!(
        case.input(first).record().owed_update().unwrap().due,
        start(),
        "another update, with the first one's time"
    );
}

#[test]
fn a_payment_that_becomes_an_alias_leaves_its_order() {
    let mut till = Till::owed(100);
    let payment = &mut till.add(says(Outcome::Pending)).payments[0];
    assert_eq!(payment.find_orders(|case| case.input(Input::AliasOf("other".parse().unwrap()))), [REFERENCE]);
    assert_eq!(till.count().record().shares, []);
    assert_eq!(till.payments[0].counted(false).record().owed_update(), None);
}

#[test]
fn a_debt_always_writes_its_order_so_that_an_older_count_cannot_follow_it() {
    let mut till = Till::owed(100);
    till.pay(100);
    assert_eq!(till.try_input(OrderInput::Count(till.read_payments())), Ok(false));
    assert_eq!(till.try_input(OrderInput::Count(till.read_payments().for_update())), Ok(true));
}

#[test]
fn an_order_has_counted_a_payment_only_until_that_owes_another_update() {
    let mut till = Till::owed(100);
    till.pay(100);
    assert!(till.record().has_counted(till.payments[0].record()));
    for state in [Done, Undone] {
        till.payments[0].find_orders(|case| case.webhook(only(refund("r1", state, 30))));
    }
    assert!(!till.record().has_counted(till.payments[0].record()), "although its balance is as it was");
}

#[test]
fn an_order_gives_up_a_payment_unless_it_was_paid_and_needs_it() {
    let cases: [(&[i64], bool, &str); 5] = [
        (&[80], false, "unpaid 0 100 0"),
        (&[100], true, "paid 100 0 0"),
        (&[30, 99], true, "paid 129 0 29"),
        (&[30, 100], false, "paid 100 0 0"),
        (&[100, 100], false, "paid 100 0 0"),
    ];
    for (amounts, stays, state) in cases {
        let mut till = Till::owed(100);
        amounts.iter().for_each(|&minor| _ = till.pay(minor));
        till.tell(0, Input::Assign(reference("order-2"), Mover::Operator));
        assert_eq!(till.payments[0].payment()["reference"], REFERENCE, "the new order cannot count it yet");
        assert_eq!(
            (till.record().lists(&till.payments[0].key), till.state()),
            (stays, state.into()),
            "{amounts:?}"
        );

        let payment = till.payments[0].counted(stays);
        assert_eq!(payment.payment()["reference"], if stays { REFERENCE } else { "order-2" });
        assert_eq!(payment.events().last().unwrap().starts_with("updated"), !stays);
        assert_eq!(till.count().state(), state);
    }
}

#[test]
fn payments_that_leave_together_take_no_more_than_is_spare() {
    let mut till = Till::owed(100);
    for payment in &mut till.pay(50).pay(50).pay(50).pay(50).payments {
        payment.input(Input::Assign(reference("order-2"), Mover::Operator));
    }
    assert_eq!(till.count().state(), "paid 100 0 0");
}

#[test]
fn an_assigned_reference_is_fixed_and_announced_once() {
    for (first, from) in
        [(paid(9000), ""), (named("a", paid(9000)), ", from a"), (named("b", paid(9000)), "")]
    {
        let mut case = Case::new();
        case.webhook(first.clone())
            .find_orders(|case| case.input(Input::Assign(reference("b"), Mover::Operator)));
        if case.record().owed_update().is_some() {
            case.counted(false);
        }
        case.input(Input::Assign(reference("b"), Mover::Operator)).look_up(first);
        assert_eq!(case.events(), ["approved 9000", "updated 9000"]);
        assert!(case.notes().contains(&format!("assigned to the order b{from}")), "{:?}", case.notes());
        assert_eq!((&case.payment()["reference"], case.concerns()), (&json!("b"), vec![]));
        assert_eq!(
            case.try_input(Input::Register(order("a"))),
            Err(Contradiction::ReferenceFixed("b".into()))
        );
    }
}

/// The order tells its short payments if it is paid.
fn tell_made_up(till: &mut Till) {
    for key in till.record().made_up(&till.read_payments()) {
        let place = till.payments.iter().position(|payment| payment.key == *key).unwrap();
        till.tell(place, Input::MadeUp(reference(REFERENCE)));
    }
    assert!(till.record().made_up(&till.read_payments()).is_empty());
}

#[test]
fn a_paid_order_closes_the_concern_that_a_payment_was_short_and_no_other() {
    let mut till = Till::owed(100);
    till.open(paid(80), |case| _ = case.register(expecting(cedis(100))));
    till.open(paid(10), |case| _ = case.register(expecting(dollars(10))));
    till.open(Observation { amount: Some(dollars(5)), ..paid(5) }, |case| {
        _ = case.register(expecting(dollars(9)))
    });
    tell_made_up(till.adjust(0, dispute("d1", Pending, 5)));
    assert_eq!(till.payments[0].concerns(), ["mismatch", "open_dispute"]);

    till.now = start() + days(2);
    assert_eq!(till.pay(10).record().count_due(), Some(till.now + MINUTE), "in case its writer dies");
    tell_made_up(&mut till);
    assert_eq!(till.payments[0].concerns(), ["open_dispute"]);
    assert_eq!(till.payments[1].concerns(), ["mismatch"], "it is in another currency than was registered");
    assert_eq!(till.payments[2].concerns(), ["mismatch"], "the order does not count it");
}

#[test]
fn a_short_payment_has_its_concern_again_in_another_order_and_heeds_only_its_own() {
    let mut case = Case::new();
    case.register(expecting(cedis(100))).webhook(named("a", paid(80)));
    assert_eq!(case.input(Input::MadeUp(reference("b"))).concerns(), ["mismatch"]);
    assert_eq!(case.input(Input::MadeUp(reference("a"))).concerns(), NOTHING);
    assert_eq!(
        case.input(Input::Assign(reference("b"), Mover::Operator)).counted(false).concerns(),
        ["mismatch"]
    );
}

#[test]
fn the_concern_that_an_order_waits_for_a_withheld_payment_is_the_order_s() {
    let mut till = Till::owed(100);
    till.open(Observation::default(), |case| {
        case.source().start_at = Some(start());
        case.row(Observation { settled_at: Some(start() - HOUR), ..paid(100) });
    });
    assert_eq!((till.count().concerns(), till.payments[0].concerns()), (vec!["withheld".into()], vec![]));
    assert_eq!(till.pay(100).concerns(), NOTHING);
}

#[test]
fn a_payment_is_moving_until_its_order_has_counted_it() {
    let mut case = Case::new();
    assert!(!case.webhook(named("a", paid(9000))).record().is_moving());
    assert!(case.input(Input::Assign(reference("b"), Mover::Operator)).record().is_moving());
    assert!(!case.counted(false).record().is_moving());
}

#[test]
fn an_order_s_history_names_a_fee_only_if_the_payer_bore_one() {
    for (fee_minor, is_named) in [(0, false), (2, true)] {
        let mut till = Till::owed(100);
        let note = till.add(paid_with_payer_fee(100, fee_minor)).record().history().notes[1].to_string();
        assert_eq!(note.contains("the payer bore a fee"), is_named, "{note}");
    }
}
