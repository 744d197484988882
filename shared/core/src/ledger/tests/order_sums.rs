//! Whole units, fees and amounts in question, in an order's sums and beside a payment's registered amount.

use super::{till::*, *};

#[derive(Clone, Copy, Debug)]
enum Step {
    Pay(i64),
    /// Pays at a provider that moves only whole units.
    Whole(i64),
    /// Pays this much, of which the provider keeps that.
    WithFee(i64, i64),
    /// The same, and the provider says that the payer bore it.
    WithPayerFee(i64, i64),
    /// Refunds so much of the first payment.
    Refund(i64),
    /// A callback gives this amount for the first payment.
    Callback(i64),
    /// An operator assigns the first payment to this order.
    Assign(&'static str),
}

use Step::*;

fn after(amount_minor: i64, steps: &[Step]) -> Till {
    let mut till = Till::owed(amount_minor);
    for &step in steps {
        match step {
            Pay(minor) => till.pay(minor),
            Whole(minor) => till.open(paid(minor), |case| case.source().moves_whole_units = true).count(),
            WithFee(minor, fee) => till.add(Observation { fee_minor: Some(fee), ..paid(minor) }),
            WithPayerFee(minor, fee) => till.add(paid_with_payer_fee(minor, fee)),
            Refund(minor) => till.adjust(0, refund("r1", Done, minor)),
            Callback(minor) => till.tell(0, callback_of(minor)),
            Assign(order) => till.tell(0, Input::Assign(reference(order), Mover::Operator)),
        };
    }
    till
}

#[test]
fn part_of_a_unit_is_forgiven_only_while_a_payment_in_whole_units_counts() {
    let cases: [(&[Step], &str); 11] = [
        (&[Pay(1000)], "underpaid 1000 40 0"),
        (&[Pay(1100)], "paid 1100 0 60"),
        (&[Whole(500), Whole(500)], "paid 1000 0 0"),
        (&[Whole(500), Pay(441)], "paid 941 0 0"),
        (&[Whole(500), Pay(440)], "underpaid 940 100 0"),
        (&[Pay(639), Whole(500)], "paid 1139 0 0"),
        (&[Pay(640), Whole(500)], "paid 1140 0 100"),
        (&[Whole(1100), Refund(100)], "paid 1000 0 0"),
        (&[Whole(1000), Refund(100)], "refunded 900 0 0"),
        (&[Whole(100), Refund(100), Pay(1000)], "underpaid 1000 40 0"),
        (&[Whole(600), WithFee(590, 60)], "paid 1190 0 0"),
    ];
    for (steps, state) in cases {
        assert_eq!(after(1040, steps).state(), state, "{steps:?}");
    }
}

#[test]
fn a_paid_order_gives_up_a_payment_if_the_rest_cover_it_in_their_own_right() {
    assert_eq!(after(1040, &[Whole(1000), Whole(1000), Assign("other")]).state(), "paid 1000 0 0");
    assert_eq!(after(1040, &[Whole(1000), Pay(1000), Assign("other")]).state(), "paid 2000 0 960");
}

#[test]
fn a_fee_pays_nothing_if_the_payer_bore_it_and_excuses_only_payments_that_are_needed() {
    let cases: [(&[Step], &str); 9] = [
        (&[WithPayerFee(1010, 20)], "underpaid 990 10 0"),
        (&[WithPayerFee(1020, 20)], "paid 1000 0 0"),
        (&[WithPayerFee(1025, 20)], "paid 1005 0 5"),
        (&[WithPayerFee(1020, 20), Refund(20)], "refunded 980 0 0"),
        (&[WithPayerFee(1020, 20), Refund(1000)], "refunded 0 0 0"),
        (&[WithPayerFee(1020, 20), Refund(1020), Pay(1000)], "paid 1000 0 0"),
        (&[WithFee(510, 10), WithFee(510, 10)], "paid 1020 0 0"),
        (&[Pay(20), WithFee(1000, 20)], "paid 1020 0 20"),
        (&[WithFee(1010, 20), Pay(5)], "paid 1015 0 15"),
    ];
    for (steps, state) in cases {
        assert_eq!(after(1000, steps).state(), state, "{steps:?}");
    }
}

#[test]
fn a_payment_that_meets_its_registration_only_with_the_payers_fee_is_mismatched() {
    let mut case = Case::new();
    case.register(expecting(cedis(40_000))).webhook(paid_with_payer_fee(40_333, 10_283));
    assert_eq!(
        (case.events(), case.record().shortfall()),
        (vec!["mismatched 40333".into()], Some(cedis(9950)))
    );
    assert_eq!(
        case.concern_details(),
        ["paid GHS 300.50 besides the provider's fee, but registered as GHS 400.00"]
    );

    let mut exact = Case::new();
    exact.register(expecting(cedis(30_050))).webhook(paid_with_payer_fee(40_333, 10_283));
    assert_eq!(exact.events(), ["approved 40333"]);
}

#[test]
fn only_a_lower_amount_that_nobody_has_accepted_keeps_a_payment_out() {
    let cases: [(&[Step], &str, &[&str]); 7] = [
        (&[Pay(600), Callback(601), Pay(400)], "paid 1000 0 0", &[]),
        (&[Pay(600), Callback(599), Pay(400)], "underpaid 400 600 0", &["in_question", "underpaid"]),
        (&[Pay(600), Callback(60), Pay(1000)], "paid 1000 0 0", &["in_question"]),
        (&[Pay(600), Callback(60), Refund(600)], "unpaid 0 1000 0", &[]),
        (&[Pay(600), Callback(60), Assign(REFERENCE), Callback(60), Pay(400)], "paid 1000 0 0", &[]),
        (&[Pay(600), Assign(REFERENCE), Callback(60)], "unpaid 0 1000 0", &["in_question"]),
        (
            &[Pay(600), Callback(601), Callback(602), Callback(603), Callback(604), Callback(60)],
            "unpaid 0 1000 0",
            &["in_question"],
        ),
    ];
    for (steps, state, concerns) in cases {
        let till = after(1000, steps);
        assert_eq!(till.state(), state, "{steps:?}");
        assert_eq!(till.concerns(), concerns, "{steps:?}");
    }
}

#[test]
fn the_order_says_which_amount_is_in_question_and_accepting_it_ends_both_concerns() {
    let mut till = after(1000, &[Pay(600), Callback(60)]);
    let details: Vec<_> = till.record().concerns().map(|concern| concern.detail.as_str()).collect();
    let expected = "GHS 6.00 is not counted, because its amount is in question (a callback gives GHS 0.60): the payment shop/p000";
    assert_eq!((details, till.payments[0].concerns()), (vec![expected], vec!["callback_differs".into()]));

    till.tell(0, Input::Assign(reference(REFERENCE), Mover::Operator));
    assert_eq!((till.concerns(), till.payments[0].concerns()), (vec!["underpaid".into()], vec![]));
}
