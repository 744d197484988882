//! Disputes and chargebacks.

use crate::support::*;

const WITH_DISPUTES: [&str; 3] = ["stripe", "paystack", "flutterwave"];

#[test]
fn a_dispute_lost_for_part_of_a_payment_takes_only_that_part() {
    for_each(pairs(WITH_DISPUTES, WAYS), |(source, way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.learn(&key, Step::OpenDispute(1500), way);
        assert_has(&world.payment(&key), json!({ "dispute": "open", "chargeback_minor": 0 }));
        assert_eq!(world.concern_kinds(&key), ["open_dispute"]);

        world.learn(&key, Step::LoseDispute(0), way);
        assert_eq!(world.events(&key), ["approved 9000", "disputed 9000", "disputed 7500"]);
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "dispute": "lost", "chargeback_minor": 1500, "refunded_minor": 0 }),
        );
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_dispute_s_webhooks_end_the_same_in_any_order_with_or_without_a_key() {
    let setups =
        [("stripe", true), ("stripe", false), ("paystack", true), ("paystack", false), ("flutterwave", true)];
    for_each(pairs(setups, orders_of(3)), |((source, has_key), order)| {
        let mut world = still_world_with(source, has_key);
        let key = world.open(source, 9000);
        let webhooks = [Step::Approve, Step::OpenDispute(1500), Step::LoseDispute(0)]
            .map(|step| world.happen(&key, step));
        for &place in order.iter().chain(&order) {
            world.post_all(source, &webhooks[place]);
        }
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "balance_minor": 7500, "dispute": "lost" }),
        );
        assert!(world.events(&key).last().unwrap().ends_with(" 7500"));
        assert_eq!((world.approvals(), world.concerns(&key)), (1, vec![]));
    });
}

#[test]
fn a_dispute_that_is_won_takes_nothing_and_ends_its_concern() {
    for_each(pairs(WITH_DISPUTES, WAYS), |(source, way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        let opening = world.tell(&key, Step::OpenDispute(9000));
        world.learn(&key, Step::WinDispute(0), way);
        world.post_all(source, &opening);
        assert_eq!(world.events(&key), ["approved 9000", "disputed 9000", "updated 9000"]);
        assert_has(&world.payment(&key), json!({ "dispute": "won", "chargeback_minor": 0 }));
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_lost_dispute_that_leaves_nothing_reverses_the_payment() {
    for_each(pairs(WITH_DISPUTES, WAYS), |(source, way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 10_000);
        world.tell(&key, Step::Refund(2500));
        world.learn(&key, Step::Reverse, way);
        assert_eq!(world.events(&key), ["approved 10000", "refunded 7500", "reversed 0"]);
        assert_has(
            &world.payment(&key),
            json!({ "status": "reversed", "dispute": "lost", "refunded_minor": 2500, "chargeback_minor": 7500 }),
        );
        assert_eq!(world.reconcile(source, TODAY, false), [""; 0]);
    });
}

#[test]
fn a_dispute_for_more_than_was_paid_leaves_zero_and_no_less() {
    for_each(WITH_DISPUTES, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.happen(&key, Step::OpenDispute(9300));
        world.tell(&key, Step::LoseDispute(0));
        assert_has(&world.payment(&key), json!({ "balance_minor": 0, "chargeback_minor": 9000 }));
        assert_eq!(world.books(&key), ["2026-10-05 0"]);
    });
}

#[test]
fn of_several_disputes_an_open_one_shows_first_and_then_a_lost_one() {
    for_each(WITH_DISPUTES, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        let steps = [
            (Step::OpenDispute(1000), "open", 0),
            (Step::LoseDispute(0), "lost", 1000),
            (Step::OpenDispute(1000), "open", 1000),
            (Step::OpenDispute(400), "open", 1000),
            (Step::LoseDispute(1), "open", 2000),
            (Step::WinDispute(2), "lost", 2000),
        ];
        for (step, dispute, lost) in steps {
            world.learn(&key, step, Way::Refresh);
            assert_has(&world.payment(&key), json!({ "dispute": dispute, "chargeback_minor": lost }));
        }
        assert_eq!(
            world.events(&key)[1..],
            [
                "disputed 9000",
                "disputed 8000",
                "disputed 8000",
                "disputed 8000",
                "disputed 7000",
                "updated 7000"
            ]
        );
    });
}

#[test]
fn money_that_paystack_shows_as_a_dispute_and_as_a_refund_counts_once() {
    for_each(pairs(WAYS, [false, true]), |(way, reads_reversed)| {
        let mut world = still_world("paystack");
        if reads_reversed {
            world.give_quirk("paystack", Quirk::PartialRefundReadsReversed);
        }
        let key = world.paid("paystack", 20_000);
        world.happen(&key, Step::OpenDispute(20_000));
        world.learn(&key, Step::ConcedeDispute(0, 3000), way);
        assert_eq!(world.events(&key), ["approved 20000", "disputed 17000"]);
        world.learn(&key, Step::Refund(3000), way);
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "balance_minor": 14_000, "chargeback_minor": 3000, "refunded_minor": 3000 }),
        );
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_paystack_dispute_s_refund_counts_once_while_the_dispute_list_is_down() {
    let mut world = still_world("paystack");
    let key = world.paid("paystack", 20_000);
    world.happen(&key, Step::OpenDispute(20_000));
    world.script("/dispute?", 500, "");
    let webhooks = world.happen(&key, Step::ConcedeDispute(0, 3000));
    world.post_all("paystack", &webhooks[1..]);
    world.stop_scripts();
    world.post_all("paystack", &webhooks[..1]);
    world.sweep();
    assert_eq!(world.events(&key), ["approved 20000", "disputed 17000"]);
}

#[test]
fn a_refund_that_once_failed_does_not_let_a_later_chargeback_be_given_back() {
    for_each(WITH_DISPUTES, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 10_000);
        let mut webhooks = world.tell(&key, Step::Refund(4000));
        webhooks.extend(world.tell(&key, Step::FailRefund));
        let sale = json!({ "id": 5_200_000_000_u64, "status": "success", "reference": "pay-1", "amount": 10_000, "currency": "GHS" });
        world.answer("transaction/verify", json!({ "status": true, "data": sale }));
        world.tell(&key, Step::Reverse);
        world.post_all(source, &webhooks);
        world.refresh(&key);
        world.reconcile(source, TODAY, true);
        assert_eq!(world.events(&key), ["approved 10000", "refunded 6000", "updated 10000", "reversed 0"]);
    });
}

#[test]
fn a_lost_dispute_that_goes_missing_or_gets_an_unknown_status_is_not_given_back() {
    let row = |id: Value, status| {
        json!({ "id": id, "status": status, "amount": 1500, "refund_amount": 1500, "payment_intent": "pi_1",
                "transaction": 5_200_000_000_u64, "transaction_id": 1 })
    };
    let number = json!(5_200_000_000_500_u64);
    let lists = [
        ("stripe", "/disputes?", json!("dp_5200000000500")),
        ("paystack", "/dispute?", number.clone()),
        ("flutterwave", "/chargebacks?", number),
    ];
    for_each(pairs(lists, [None, Some("escalated"), Some("archived")]), |((source, list, id), status)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.happen(&key, Step::OpenDispute(1500));
        world.tell(&key, Step::LoseDispute(0));
        world.answer(list, json!({ "data": Vec::from_iter(status.map(|status| row(id, status))) }));
        world.refresh(&key);
        world.reconcile(source, TODAY, true);
        assert_eq!(world.events(&key), ["approved 9000", "disputed 7500"]);
        assert_eq!(world.concern_kinds(&key).contains(&"unclear".into()), status.is_some());
    });
}

#[test]
fn a_dispute_of_an_old_sale_is_found_and_followed_to_its_end_with_no_webhook() {
    for_each(WITH_DISPUTES, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tick_for(DAY * 100, DAY);
        world.learn(&key, Step::OpenDispute(1500), Way::Sweep);
        assert_eq!(world.events(&key), ["approved 9000", "disputed 9000"]);
        world.tick_for(DAY * 50, DAY);
        world.happen(&key, Step::LoseDispute(0));
        world.tick_for(DAY * 16, DAY);
        assert_eq!(world.events(&key), ["approved 9000", "disputed 9000", "disputed 7500"]);
    });
}

#[test]
fn a_payment_first_found_after_its_chargeback_is_never_approved() {
    let mut cases = pairs(WITH_DISPUTES, WAYS);
    // A row of Flutterwave's payments shows no sign of a chargeback, so a sweep can meet the sale first.
    cases.retain(|case| *case != ("flutterwave", Way::Sweep));
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        let key = world.open(source, 9000);
        world.happen(&key, Step::Approve);
        world.learn(&key, Step::Reverse, way);
        assert_eq!(world.events(&key), ["reversed 0"]);
    });
}

#[test]
fn a_flutterwave_chargeback_webhook_takes_nothing_that_its_list_does_not_confirm() {
    let mut world = still_world("flutterwave");
    let key = world.paid("flutterwave", 9000);
    let data = json!({ "id": 31, "flw_ref": "FLW-5200000000", "amount": 90, "status": "lost" });
    world.send("flutterwave", &json!({ "event": "chargeback.lost", "data": data }).to_string());
    world.tick_for(MINUTE * 10, MINUTE);
    assert_eq!(world.events(&key), ["approved 9000"]);
    assert_eq!(world.concern_kinds(&key), ["unconfirmed"]);
}

#[test]
fn a_stripe_dispute_in_another_currency_is_a_concern() {
    let mut world = still_world_with("stripe", false);
    let key = world.paid("stripe", 9000);
    let dispute =
        json!({ "id": "dp_1", "payment_intent": "pi_1", "status": "lost", "amount": 100, "currency": "usd" });
    world.send("stripe", &stripe_event("charge.dispute.closed", dispute));
    assert_eq!(world.concern_kinds(&key), ["unplaced"]);
}
