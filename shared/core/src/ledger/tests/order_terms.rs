//! What an order's terms decide, and what it says of money that went back or does not count.

use super::{till::*, *};
use crate::{
    contact::Contacts,
    ledger::order::{OrderInput, Terms},
};

fn public(till: &Till) -> Value {
    json!(till.record().order())
}

#[test]
fn once_an_order_was_covered_only_a_correction_is_due_again() {
    let cases = [
        (only(refund("r1", Done, 30)), "refunded 70 0 0", 30),
        (only(refund("r1", Done, 100)), "refunded 0 0 0", 100),
        (only(dispute("d1", Done, 40)), "refunded 60 0 0", 0),
        (says(Outcome::Reversed), "refunded 0 0 0", 0),
        (says(Outcome::Corrected), "refunded 0 100 0", 0),
        (with(says(Outcome::Corrected), [refund("r1", Done, 30)]), "refunded 0 100 0", 0),
    ];
    for (news, state, refunded) in cases {
        let mut till = Till::owed(100);
        till.pay(100).payments[0].webhook(news.clone());
        assert_eq!(till.count().state(), state, "{news:?}");
        assert_eq!(public(&till)["refunded_minor"], refunded, "{news:?}");
    }
}

#[test]
fn a_refund_of_one_payment_does_not_excuse_the_correction_of_another() {
    let mut till = Till::owed(100);
    till.pay(60).pay(40).adjust(1, refund("r1", Done, 40)).payments[0].webhook(says(Outcome::Corrected));
    assert_eq!(till.count().state(), "refunded 0 60 0");
}

#[test]
fn before_an_order_is_covered_a_refund_is_due_again() {
    assert_eq!(Till::owed(100).pay(60).adjust(0, refund("r1", Done, 20)).state(), "underpaid 40 60 0");
}

#[test]
fn only_the_refunds_of_payments_that_count_are_the_order_s() {
    let mut till = Till::owed(100);
    let in_dollars = Adjustment { amount: Some(dollars(5)), ..refund("r1", Done, 0) };
    till.add(with(Observation { amount: Some(dollars(50)), ..paid(0) }, [in_dollars]));
    till.add(with(paid(40), [refund("r1", Done, 40)]));
    assert_eq!(public(&till)["refunded_minor"], 40);
}

#[test]
fn each_payment_that_adds_nothing_says_why() {
    let mut till = Till::owed(1000);
    till.pay(10).add(says(Outcome::Pending)).add(says(Outcome::Approved));
    till.add(Observation { amount: Some(dollars(50)), ..paid(0) });
    till.add(Observation { settled_at: Some(start() - days(2)), ..paid(10) });
    till.open(paid(10), |case| case.policy.deliver = false).pay(10).tell(6, callback_of(1));
    let reasons: Value =
        public(&till)["payments"].as_array().unwrap().iter().map(|one| one["left_out"].clone()).collect();
    assert_eq!(
        reasons,
        json!([null, null, "no_amount", "other_currency", "too_old", "withheld", "in_question"])
    );
}

#[test]
fn payments_since_replaces_the_rule_of_a_day() {
    let cases = [
        (days(30), days(30), "paid 100 0 0"),
        (days(30), days(31), "unpaid 0 100 0"),
        (HOUR, HOUR * 2, "unpaid 0 100 0"),
    ];
    for (reach, age, state) in cases {
        let mut till = Till::of(Terms { payments_since: Some(start() - reach), ..terms(100) });
        till.add(Observation { settled_at: Some(start() - age), ..paid(100) });
        assert_eq!(till.state(), state, "{reach:?} {age:?}");
    }
}

#[test]
fn an_order_in_instalments_is_underpaid_with_no_concern() {
    let mut till = Till::of(Terms { instalments: Some(true), ..terms(100) });
    assert_eq!(till.pay(40).events(), ["underpaid 40"]);
    assert_eq!(till.concerns(), NOTHING);
    assert_eq!(till.pay(70).concerns(), ["overpaid"]);
}

#[test]
fn a_repeat_may_add_a_term_but_not_change_one_or_reach_further_back() {
    let described = |text: &str| Terms { description: Some(text.into()), ..terms(100) };
    let returning = |text: &str| Terms { return_url: Some(text.into()), ..terms(100) };
    let in_parts = |is_so| Terms { instalments: Some(is_so), ..terms(100) };
    let cases = [
        ("description", described("Term 1"), described("Term 2")),
        ("return_url", returning("https://a.test"), returning("https://b.test")),
        ("instalments", in_parts(true), in_parts(false)),
    ];
    for (field, first, other) in cases {
        let mut till = Till::owed(100);
        let answers = [first.clone(), first, terms(100), other]
            .map(|terms| till.try_input(OrderInput::Register(terms)));
        assert_eq!(answers, [Ok(true), Ok(false), Ok(false), Err(Contradiction::Order(field))]);
    }
    let reaching_back = OrderInput::Register(Terms { payments_since: Some(start()), ..terms(100) });
    assert_eq!(Till::owed(100).try_input(reaching_back), Err(Contradiction::Order("payments_since")));
}

#[test]
fn a_payer_is_erased_from_the_description_and_the_return_url_also_in_events() {
    let first = Terms {
        description: Some("Airtime for 024 000 0001".into()),
        return_url: Some("https://shop.test/?to=233240000001".into()),
        ..terms(100)
    };
    let mut contacts = Contacts::default();
    contacts.add_number("+233240000001");
    contacts.add_national_number("+233240000001");
    let mut till = Till::of(first.clone());
    till.pay(100).input(OrderInput::Forget(contacts));
    assert_eq!(till.try_input(OrderInput::Register(first)), Ok(false));
    for order in [&public(&till), &till.bodies()[0]["data"]] {
        assert_eq!(order["description"], "Airtime for [erased]");
        assert_eq!(order["return_url"], "https://shop.test/?to=[erased]");
    }
}
