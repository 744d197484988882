//! Comparing a day of the ledger with the provider's own account of it.

use crate::support::*;

fn line(kind: &str, key: &Key) -> [String; 1] {
    [format!("{kind} {}", key.transaction_id)]
}

/// The difference is reported without `apply`, which changes nothing, and is gone after a run with it.
#[track_caller]
fn assert_found_and_fixed(world: &mut World, key: &Key, day: &str, kind: &str) {
    let (source, before) = (key.source.as_str(), world.payment(key));
    assert_eq!(world.reconcile(source, day, false), line(kind, key));
    assert_eq!(world.payment(key), before);
    assert_eq!(world.reconcile(source, day, true), line(kind, key));
    assert_eq!(world.reconcile(source, day, false), [""; 0]);
}

#[test]
fn a_day_on_which_sika_missed_nothing_has_no_differences() {
    let mut cases = pairs(
        ["stripe", "paystack", "flutterwave"],
        [Step::Refund(400), Step::BeginRefund(400), Step::OpenDispute(400), Step::Reverse],
    );
    cases.extend([
        ("wave", Step::Refund(400)),
        ("hubtel", Step::Refund(9000)),
        ("rabbit", Step::Reverse),
        ("rabbit", Step::Correct),
    ]);
    for_each(cases, |(source, step)| {
        let mut world = still_world(source);
        let [_abandoned, failed] = [(); 2].map(|()| world.open(source, 500));
        world.tell(&failed, Step::Fail);
        let key = world.paid(source, 9000);
        world.tell(&key, step);
        world.sweep();
        world.refresh(&key);
        let events = world.events(&key);
        assert_eq!((world.reconcile(source, TODAY, true), world.events(&key)), (vec![], events));
    });
}

#[test]
fn money_that_went_back_on_the_day_of_its_sale_with_no_webhook_is_a_difference() {
    let mut cases =
        pairs(["stripe", "paystack", "flutterwave", "wave"], [(Step::Refund(2500), "refunded 6500")]);
    cases.extend(pairs(["stripe", "paystack", "flutterwave", "rabbit"], [(Step::Reverse, "reversed 0")]));
    cases
        .extend([("hubtel", (Step::Refund(9000), "refunded 0")), ("rabbit", (Step::Correct, "corrected 0"))]);
    for_each(cases, |(source, (step, event))| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.happen(&key, step);
        assert_found_and_fixed(&mut world, &key, TODAY, "different");
        assert_eq!(world.events(&key), ["approved 9000", event]);
    });
}

#[test]
fn a_payment_made_before_midnight_and_paid_after_it_is_missing_on_the_day_it_was_paid() {
    for_each(listed(), |source| {
        let mut world = still_world(source);
        world.wait_until("2026-10-05T23:57:00Z");
        let key = world.open(source, 9000);
        world.wait_until("2026-10-06T00:02:00Z");
        world.happen(&key, Step::Approve);
        world.wait_until("2026-10-07T08:00:00Z");
        assert_found_and_fixed(&mut world, &key, "2026-10-06", "missing");
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_payment_left_pending_before_midnight_differs_on_the_day_it_was_paid() {
    for_each(["rabbit", "wave", "paystack", "stripe", "flutterwave", "hubtel"], |source| {
        let mut world = still_world(source);
        world.wait_until("2026-10-05T23:57:00Z");
        world.state().account(source).standing_fault = Some(Fault::Status(500));
        let key = world.open(source, 9000);
        world.register(&key, json!({}));
        world.wait_until("2026-10-06T00:02:00Z");
        world.happen(&key, Step::Approve);
        world.wait_until("2026-10-06T23:00:00Z");
        world.state().account(source).standing_fault = None;
        assert_found_and_fixed(&mut world, &key, "2026-10-06", "different");
    });
}

#[test]
fn today_s_refund_or_chargeback_of_an_old_sale_is_a_difference_today() {
    let mut cases = pairs(["stripe", "paystack", "flutterwave"], [Step::Refund(9000), Step::Reverse]);
    cases.push(("wave", Step::Refund(9000)));
    for_each(cases, |(source, step)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.wait_until("2026-12-20T10:00:00Z");
        world.happen(&key, step);
        assert_found_and_fixed(&mut world, &key, "2026-12-20", "different");
        assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-12-20 -9000"]);
    });
}

#[test]
fn a_refund_or_a_dispute_that_began_earlier_is_a_difference_on_the_day_it_took_money() {
    let steps =
        [(Step::BeginRefund(4000), Step::FinishRefund(0)), (Step::OpenDispute(4000), Step::LoseDispute(0))];
    let mut cases = pairs(["paystack", "flutterwave"], steps);
    cases.push(("stripe", steps[1]));
    for_each(cases, |(source, (beginning, end))| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.wait_until("2026-10-10T10:00:00Z");
        world.tell(&key, beginning);
        world.wait_until("2026-10-20T10:00:00Z");
        world.happen(&key, end);
        assert_found_and_fixed(&mut world, &key, "2026-10-20", "different");
        assert_eq!(world.payment(&key)["balance_minor"], 5000);
    });
}

#[test]
fn a_refund_that_failed_with_no_webhook_is_a_difference() {
    for_each(["stripe", "paystack", "flutterwave"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tell(&key, Step::Refund(4000));
        world.happen(&key, Step::FailRefund);
        assert_found_and_fixed(&mut world, &key, TODAY, "different");
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000", "updated 9000"]);
    });
}

#[test]
fn a_stale_failed_row_corrects_nothing_whatever_the_lookup_answers() {
    let lists = [
        (
            "rabbit",
            "v1/transactions?",
            "v1/transactions/",
            r#"{"error":"transaction_not_found"}"#,
            json!({ "items": [{ "provider_transaction_id": "000000000001", "status": "failed", "gross_amount": 90 }] }),
        ),
        (
            "paystack",
            "/transaction?",
            "/verify/",
            r#"{"status":false,"code":"transaction_not_found"}"#,
            json!({ "data": [{ "reference": "pay-1", "status": "failed", "amount": 9000, "currency": "GHS" }] }),
        ),
        (
            "stripe",
            "payment_intents?",
            "payment_intents/",
            r#"{"error":{"code":"resource_missing"}}"#,
            json!({ "data": [{ "id": "pi_1", "status": "canceled", "amount": 9000, "currency": "ghs" }] }),
        ),
        (
            "flutterwave",
            "v3/transactions?",
            "/verify",
            r#"{"status":"error","message":"No transaction was found for this id"}"#,
            json!({ "data": [{ "id": 1, "status": "failed", "amount": 90, "currency": "GHS" }] }),
        ),
    ];
    for_each(pairs(lists, [true, false]), |((source, list, lookup, no_record, page), is_own_404)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.answer(list, page);
        world.script(lookup, 404, if is_own_404 { no_record } else { "<html>Not Found</html>" });
        assert_eq!(world.reconcile(source, TODAY, true), line("unchecked", &key));
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_paid_stripe_charge_with_no_payment_intent_is_reported_and_never_recorded() {
    let mut world = still_world("stripe");
    let key = world.open_with("stripe", 9000, |sale| sale.style = Style::BareCharge);
    world.tell(&key, Step::Approve);
    world.paid("stripe", 500);
    assert_eq!(world.reconcile("stripe", TODAY, true), line("unchecked", &key));
    assert_eq!((world.payment(&key), world.approvals()), (Value::Null, 1));
}

#[test]
fn a_list_of_refunds_or_disputes_that_cannot_be_read_is_never_agreement() {
    let lists = [
        ("paystack", "/refund?"),
        ("paystack", "/dispute?"),
        ("stripe", "/refunds?"),
        ("stripe", "/disputes?"),
        ("flutterwave", "/refunds?"),
        ("flutterwave", "/chargebacks?"),
    ];
    for_each(pairs(lists, [403, 404, 500]), |((source, list), status)| {
        let mut world = still_world(source);
        world.paid(source, 9000);
        world.script(list, status, "{}");
        assert!(world.reconcile(source, TODAY, false).contains(&"unchecked -".into()));
    });
}

#[test]
fn a_refund_row_with_an_unknown_status_is_reported() {
    let lists = [
        (
            "paystack",
            "/refund?",
            json!({ "id": 4, "transaction": 5_200_000_000_u64, "amount": 100, "currency": "GHS", "status": "on-hold" }),
        ),
        (
            "stripe",
            "/refunds?",
            json!({ "id": "re_4", "payment_intent": "pi_1", "amount": 100, "currency": "ghs", "status": "on-hold" }),
        ),
        (
            "flutterwave",
            "/refunds?",
            json!({ "id": 4, "tx_id": 1, "amount_refunded": 1, "status": "on-hold" }),
        ),
    ];
    for_each(lists, |(source, list, row)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.answer(list, json!({ "data": [row] }));
        assert_eq!(world.reconcile(source, TODAY, true), line("unchecked", &key));
        world.sweep();
        assert_eq!((world.events(&key).len(), world.concern_kinds(&key)), (1, vec!["unclear".into()]));
    });
}

#[test]
fn money_that_the_provider_does_not_know_is_extra_and_is_not_taken_away() {
    for_each(["webrabbit", "wave", "paystack", "stripe"], |provider| {
        let row = rows().iter().find(|row| row.provider == provider).unwrap();
        let mut world = still_world(row.source);
        world.send(row.source, &fixture(provider, "approved"));
        assert_eq!(world.reconcile(row.source, TODAY, true), line("extra", &row.key()));
        assert_eq!(world.payment(&row.key())["balance_minor"], row.amount.1);
    });
}

#[test]
fn a_refund_that_the_shop_recorded_is_no_difference() {
    let mut world = still_world("momo");
    let key = world.paid("momo", 9000);
    assert_eq!(world.record_refund(&key, "r-1", 1000).0, 201);
    assert_eq!(world.reconcile("momo", TODAY, true), [""; 0]);
    assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
}
