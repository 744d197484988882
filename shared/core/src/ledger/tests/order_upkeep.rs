//! An order's limits, its recounts and its retention.

use super::{till::*, *};
use crate::{
    ledger::order::{MAX_PAYMENTS, OrderInput, Terms},
    payment::Metadata,
};

fn add_many(till: &mut Till, count: usize, seen: &Observation) {
    for _ in 0..count {
        till.open(seen.clone(), |_| ());
    }
    till.count();
}

#[test]
fn failed_attempts_never_take_the_place_of_money() {
    let mut till = Till::owed(100);
    add_many(&mut till, MAX_PAYMENTS, &says(Outcome::Failed));
    assert_eq!(till.concerns(), NOTHING);
    assert_eq!(till.pay(100).events(), ["paid 100"]);
    assert_eq!(
        (till.record().shares.len(), till.concerns()),
        (MAX_PAYMENTS, vec!["too_many_payments".into()])
    );
}

#[test]
fn each_payment_past_the_limit_raises_a_concern_and_displaces_no_money() {
    let mut till = Till::owed(1000);
    add_many(&mut till, MAX_PAYMENTS, &paid(1));
    for id in ["p100", "p101"] {
        till.input(OrderInput::Dismiss(None)).now = till.now + SECOND;
        assert_eq!(till.pay(500).state(), "underpaid 100 900 0");
        let details: Vec<_> = till.record().concerns().map(|concern| &concern.detail).collect();
        assert!(matches!(&details[..], [detail] if detail.ends_with(id)), "{details:?}");
    }
}

#[test]
fn while_the_shop_is_away_events_merge_but_never_order_paid() {
    let mut till = Till::owed(50);
    for _ in 0..52 {
        till.pay(1);
    }
    till.adjust(0, refund("r1", Done, 1));
    let events = till.events();
    assert!(events.len() < 40 && events.ends_with(&["paid 50".into()]), "{events:?}");
    let events = till.deliver().events();
    assert!(events.ends_with(&["paid 50".into(), "overpaid 51".into()]), "{events:?}");
}

#[test]
fn order_paid_is_kept_for_redelivery_however_many_events_follow() {
    let mut till = Till::owed(1);
    for _ in 0..45 {
        till.pay(1).deliver();
    }
    let events = till.events();
    assert!(
        events.len() < 40 && events[0] == "paid 1" && events.ends_with(&["overpaid 45".into()]),
        "{events:?}"
    );
}

#[test]
fn the_largest_order_fits_in_an_item() {
    let metadata = Metadata::new(&serde_json::value::to_raw_value(&"m".repeat(8190)).unwrap());
    let minor = crate::money::MAX_MINOR / 200;
    let mut till = Till::owed(minor * 99);
    till.input(OrderInput::Register(Terms { metadata: Some(metadata), ..terms(minor * 99) }));
    for number in 0..MAX_PAYMENTS {
        let key = Key {
            source: "s".repeat(40).parse().unwrap(),
            transaction_id: format!("{number:\"<255}").parse().unwrap(),
        };
        till.open(Observation { fee_minor: Some(1), ..paid(minor) }, |case| case.key = key);
    }
    // Every event lists them all: one that waits, and then order.paid, which takes no notice of the room left.
    let last_two = till.payments.split_off(MAX_PAYMENTS - 2);
    let mut largest = 0;
    till.count().payments.extend(last_two);
    for step in 0..70 {
        till.count().input(OrderInput::Dismiss(Some(format!("{step:\"<1000}"))));
        largest = largest.max(crate::json::to_string(till.record()).len());
        if step % 2 == 1 {
            till.deliver();
        }
        till.payments[step].webhook(only(refund("r1", Done, 1)));
    }
    assert!((200_000..390_000).contains(&largest), "{largest}");
}

/// Counts when that is next due, and gives how long after the registration that was.
fn count_when_due(till: &mut Till) -> Duration {
    till.now = till.record().count_due().unwrap();
    till.count().now.since(start())
}

#[test]
fn it_looks_for_earlier_payments_once_whatever_else_counts_meanwhile_and_twice_while_it_is_not_paid() {
    for (minor, expected) in [(100, &[600, 400 * 86_400][..]), (99, &[600, 86_400, 400 * 86_400])] {
        let mut till = Till::owed(100);
        till.pay(minor);
        let times: Vec<_> = expected.iter().map(|_| count_when_due(&mut till).as_secs()).collect();
        assert_eq!(times, expected);
    }
}

#[test]
fn it_is_kept_while_any_of_its_payments_is_and_keeps_their_money_when_they_expire() {
    let mut till = Till::owed(100);
    assert_eq!(till.pay(100).record().expires_at(), None, "an event waits");
    assert_eq!(till.deliver().record().expires_at(), Some(start() + days(430)));

    till.now = start() + days(399);
    till.count();
    assert_eq!([count_when_due(&mut till), count_when_due(&mut till)], [days(400), days(430)]);
    assert_eq!(till.record().expires_at(), Some(start() + days(490)));

    till.payments.clear();
    assert_eq!(count_when_due(&mut till), days(460));
    assert_eq!((till.record().count_due(), till.record().expires_at()), (None, Some(till.now)));
    assert_eq!((till.state(), till.events()), ("paid 100 0 0".into(), vec!["paid 100".into()]));
}

#[test]
fn a_concern_keeps_it_and_a_changed_retention_reaches_it() {
    let mut till = Till::owed(100);
    assert_eq!(till.pay(80).deliver().record().expires_at(), None);
    till.input(OrderInput::Dismiss(None));
    for retention in [900, 30] {
        till.retention = days(retention);
        assert_eq!(
            till.input(OrderInput::Review).record().expires_at(),
            Some(start() + days(retention + 30))
        );
        assert_eq!(till.try_input(OrderInput::Review), Ok(false));
    }
}

#[test]
fn a_callback_for_a_payment_that_has_expired_takes_nothing_from_its_order() {
    let mut till = Till::owed(100);
    till.pay(100).payments[0].stored = None;
    till.payments[0].callback(SUCCESS);
    assert_eq!(till.count().events(), ["paid 100"]);
}
