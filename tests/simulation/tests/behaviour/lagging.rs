//! One part of a provider's API is behind another, or out of reach.

use crate::support::*;

#[test]
fn a_paystack_payment_that_reads_reversed_before_its_refund_is_listed_ends_refunded_in_part() {
    for_each([Way::Webhook, Way::Sweep, Way::Refresh], |way| {
        let mut world = still_world("paystack");
        world.give_quirk("paystack", Quirk::PartialRefundReadsReversed);
        let key = world.paid("paystack", 9000);
        world.answer("/refund?", json!({ "data": [] }));
        world.learn(&key, Step::Refund(1000), way);
        if way == Way::Webhook {
            assert_eq!(world.events(&key), ["approved 9000"]);
        }
        world.stop_scripts();
        world.sweep();
        assert_has(&world.payment(&key), json!({ "status": "approved", "balance_minor": 8000 }));
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_lookup_under_another_spelling_does_not_take_a_known_refund_for_a_reversal() {
    let mut world = still_world("paystack");
    world.give_quirk("paystack", Quirk::PartialRefundReadsReversed);
    let paid = world.paid("paystack", 9000);
    world.tell(&paid, Step::Refund(1000));
    world.answer("/refund?", json!({ "data": [] }));
    let in_capitals = key("paystack", &paid.transaction_id.as_str().to_uppercase());
    world.register_for(&in_capitals, 9000, None);
    world.run_for(MINUTE);
    world.stop_scripts();
    world.run_for(MINUTE * 10);
    assert_eq!(world.events(&paid), ["approved 9000", "refunded 8000"]);
}

#[test]
fn a_paystack_payment_that_reads_reversed_is_not_reversed_while_a_list_is_down() {
    for_each(pairs(["/refund?", "/dispute?"], [Way::Webhook, Way::Sweep, Way::Reconcile]), |(list, way)| {
        let mut world = still_world("paystack");
        world.give_quirk("paystack", Quirk::PartialRefundReadsReversed);
        let key = world.paid("paystack", 9000);
        world.script(list, 500, "");
        world.learn(&key, Step::Refund(1000), way);
        world.stop_scripts();
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
    });
}

#[test]
fn a_callback_about_money_going_back_is_asked_about_until_the_lookup_has_caught_up() {
    let cases = [
        ("hubtel", Step::Refund(9000), "refunded 0"),
        ("flutterwave", Step::Refund(9000), "refunded 0"),
        ("flutterwave", Step::Reverse, "reversed 0"),
        ("paystack", Step::Refund(9000), "refunded 0"),
    ];
    for_each(cases, |(source, step, event)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.run_for(MINUTE);
        world.state().account(source).standing_fault = Some(Fault::Stale);
        world.tell(&key, step);
        assert_eq!(world.events(&key), ["approved 9000"]);
        world.run_for(MINUTE * 2);
        assert_eq!(
            (world.events(&key), world.concerns(&key)),
            (vec!["approved 9000".into(), event.into()], vec![])
        );
    });
}

#[test]
fn a_callback_that_only_the_provider_can_place_outlasts_an_outage() {
    let cases = [("hubtel", Step::Refund(9000)), ("flutterwave", Step::Reverse)];
    for_each(
        pairs(cases, [Fault::Status(500), Fault::HtmlNotFound, Fault::Status(429)]),
        |((source, step), fault)| {
            let mut world = still_world(source);
            let key = world.open(source, 9000);
            world.happen(&key, Step::Approve);
            world.state().account(source).standing_fault = Some(fault);
            world.tell(&key, step);
            world.run_for(MINUTE * 5);
            world.state().account(source).standing_fault = None;
            world.run_for(MINUTE * 30);
            assert_has(&world.payment(&key), json!({ "amount_minor": 9000, "balance_minor": 0 }));
        },
    );
}

#[test]
fn a_subscription_s_invoice_is_asked_about_until_it_names_its_payment() {
    let mut world = still_world("stripe");
    let key = world.open_with("stripe", 9000, |sale| sale.style = Style::Subscription);
    world.answer("invoice_payments", json!({ "data": [] }));
    world.tell(&key, Step::Approve);
    world.run_for(MINUTE * 10);
    world.stop_scripts();
    world.tick_for(HOUR, MINUTE * 5);
    assert_eq!((&world.payment(&key)["reference"], world.approvals()), (&json!("order-1"), 1));
}

#[test]
fn a_stripe_key_that_may_read_only_intents_and_charges_still_approves() {
    let mut world = still_world("stripe");
    for forbidden in ["balance_transaction", "checkout/sessions", "invoice"] {
        world.script(forbidden, 403, r#"{"error":{"type":"invalid_request_error"}}"#);
    }
    let key = world.open_with("stripe", 9000, |sale| sale.style = Style::Hosted);
    world.learn(&key, Step::Approve, Way::Sweep);
    assert_eq!(
        (world.events(&key), world.counted(Metric::ProviderTrouble)),
        (vec!["approved 9000".into()], 0)
    );
}

#[test]
fn a_list_of_refunds_that_is_down_stops_no_other_sweep_and_is_caught_up() {
    for_each(["stripe", "paystack", "flutterwave"], |source| {
        let mut world = still_world(source);
        let old = world.paid(source, 9000);
        world.tick_for(DAY * 8, DAY);
        world.script("/refund", 500, "");
        world.happen(&old, Step::Refund(1000));
        let new = world.open(source, 500);
        world.learn(&new, Step::Approve, Way::Sweep);
        assert_eq!(world.events(&new), ["approved 500"]);

        let alarms = world.counted(Metric::ProviderTrouble);
        world.tick_for(MINUTE * 20, MINUTE);
        assert!(world.counted(Metric::ProviderTrouble) > alarms);
        world.stop_scripts();
        world.sweep();
        assert_eq!(world.events(&old), ["approved 9000", "refunded 8000"]);
    });
}
