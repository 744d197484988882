//! Fees: the net of the books is what the shop receives.

use sika_core::time::Window;
use sika_engine::operator::books;

use crate::support::*;

/// The fees and the net of all of the books, where they are known.
fn fees_and_net(world: &mut World) -> (Option<i128>, Option<i128>) {
    let (engine, window) = (world.engine(), Window::between(None, Some(world.now() + DAY)));
    let summary = world.run(async move { books::add_up(engine.store(), window, |_, _| ()).await.unwrap() });
    let (_, totals) = summary.iter().next().unwrap();
    (totals.fees(), totals.net())
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[test]
fn a_sale_gets_its_fee_at_every_provider_that_reports_one() {
    let sources = rows().iter().filter(|row| row.format.has(Feature::Fees)).map(|row| row.source);
    for_each(sources, |source| {
        let mut world = world_of(&[source]);
        let key = world.paid(source, 9000);
        world.run_for(HOUR * 2);
        assert_eq!(fees_and_net(&mut world), (Some(180), Some(8820)));
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn flutterwave_s_fee_is_what_it_does_not_settle() {
    let cases = [
        (json!({ "amount": 100_000, "app_fee": 1400, "amount_settled": 100_000 }), 0, 10_000_000),
        (json!({ "amount": 2500, "app_fee": 35, "amount_settled": 2462.37 }), 3763, 246_237),
        (json!({ "amount": 2500, "app_fee": 35 }), 3500, 246_500),
        (json!({ "amount": 2500, "app_fee": 35, "amount_settled": 0 }), 3500, 246_500),
        (json!({ "amount": 2500, "app_fee": 35, "charged_amount": 2535 }), 0, 250_000),
    ];
    for_each(cases, |(sums, fee, net)| {
        let mut world = still_world("flutterwave");
        let minor = sums["amount"].as_i64().unwrap() * 100;
        let data = with(json!({ "id": 1, "status": "successful", "currency": "GHS" }), sums);
        world.answer("/verify", json!({ "status": "success", "data": data }));
        world.paid("flutterwave", minor);
        assert_eq!(fees_and_net(&mut world), (Some(fee), Some(net)));
    });
}

#[test]
fn hubtel_s_fee_is_what_it_takes_out_of_the_amount() {
    let cases = [
        (json!({ "amount": 43.33, "amountAfterCharges": 42.5 }), 83, 4250),
        (json!({ "amount": 42.5, "amountAfterCharges": 42.5 }), 0, 4250),
        (json!({ "amount": 42.5 }), 83, 4167),
    ];
    for_each(cases, |(sums, fee, net)| {
        let mut world = still_world("hubtel");
        let data = with(json!({ "status": "Paid", "charges": 0.83 }), sums);
        world.answer("/status", json!({ "responseCode": "0000", "data": data }));
        world.paid("hubtel", fee as i64 + net as i64);
        assert_eq!(fees_and_net(&mut world), (Some(fee), Some(net)));
    });
}

#[test]
fn a_sale_that_web_rabbit_takes_back_costs_no_fee_though_its_answer_has_no_amounts() {
    for_each([json!({ "status": "reversed" }), json!({ "status": "failed", "correction": {} })], |answer| {
        let mut world = still_world("rabbit");
        let key = world.paid("rabbit", 9000);
        world.answer("v1/transactions/", answer);
        world.refresh(&key);
        assert_eq!(fees_and_net(&mut world), (Some(0), Some(0)));
    });
}

fn lookups_of(world: &World, key: &Key) -> u64 {
    json!(world.state().record(key).unwrap().schedule.ticket())["lookups"].as_u64().unwrap()
}

/// Stripe's answer about `pi_1`, a sale of GHS 90.00 whose charge has this balance transaction.
fn answer_with_booking(world: &World, booking: Value) {
    let charge = json!({ "id": "ch_1", "amount_refunded": 0, "balance_transaction": booking });
    let intent = json!({ "id": "pi_1", "status": "succeeded", "amount": 9000, "currency": "ghs", "latest_charge": charge });
    world.answer("payment_intents/pi_1", intent);
}

#[test]
fn a_stripe_sale_that_came_only_by_webhook_gets_its_fee_an_hour_late_with_two_reads_and_no_event() {
    let mut world = still_world("stripe");
    answer_with_booking(&world, Value::Null);
    // The sweeps do not see the sale, as with an intent that was created long before it was paid.
    world.answer("payment_intents?", json!({ "data": [], "has_more": false }));
    let key = world.paid("stripe", 9000);
    world.tick_for(MINUTE * 50, MINUTE * 5);
    assert_eq!(world.payment(&key)["fee_minor"], Value::Null);

    answer_with_booking(&world, json!({ "id": "txn_1", "fee": 291, "currency": "ghs" }));
    world.tick_for(DAY * 2, MINUTE * 20);
    assert_eq!(fees_and_net(&mut world), (Some(291), Some(8709)));
    assert_eq!((world.events(&key), lookups_of(&world, &key)), (vec!["approved 9000".into()], 2));
}

#[test]
fn a_fee_in_another_currency_stays_unknown_and_is_asked_for_once() {
    let mut world = still_world("stripe");
    answer_with_booking(&world, json!({ "id": "txn_1", "fee": 47, "currency": "usd" }));
    world.answer("payment_intents?", json!({ "data": [], "has_more": false }));
    let key = world.paid("stripe", 9000);
    world.tick_for(DAY * 2, MINUTE * 20);
    assert_eq!((fees_and_net(&mut world), lookups_of(&world, &key)), ((None, None), 1));
}

#[test]
fn a_fee_that_stripe_s_list_shows_costs_no_lookup() {
    let mut world = world_of(&["stripe"]);
    let key = world.paid("stripe", 9000);
    world.run_for(HOUR * 2);
    assert_eq!((&world.payment(&key)["fee_minor"], lookups_of(&world, &key)), (&json!(180), 0));
}

fn list_at_wave(world: &World, rows: &[Value]) {
    let common = json!({ "timestamp": "2026-10-05T09:00:05Z", "currency": "XOF" });
    let items: Vec<Value> = rows.iter().map(|row| with(common.clone(), row.clone())).collect();
    world.answer("v1/transactions?", json!({ "items": items, "page_info": { "has_next_page": false } }));
}

#[test]
fn a_wave_checkout_gets_its_fee_and_its_payer_from_one_reading_of_its_row() {
    let told_of = [&[][..], &[Step::FailStranger], &[Step::Approve]];
    for_each(pairs(told_of, [Way::Sweep, Way::Reconcile]), |(told_of, way)| {
        let mut world = still_world("wave");
        let key = world.open("wave", 10_000);
        told_of.iter().for_each(|&step| drop(world.tell(&key, step)));
        world.happen(&key, Step::Approve);
        let row = json!({ "transaction_id": "T5200000000", "checkout_api_session_id": "cos-1", "amount": "9900",
                          "fee": "100", "counterparty_mobile": "+221760000009" });
        list_at_wave(&world, &[row]);
        if way == Way::Sweep {
            world.run_for(SECOND * 10);
            world.tick_for(MINUTE, MINUTE);
        } else {
            world.reconcile("wave", TODAY, true);
        }
        assert_eq!(fees_and_net(&mut world), (Some(100), Some(9900)));
        assert_eq!(world.payment(&key)["payer"]["phone"], "+221760000009");
        assert_eq!(world.events(&key).last().unwrap(), "approved 10000");
    });
}

#[test]
fn a_wave_refund_that_returns_its_fee_leaves_a_net_of_nothing() {
    let cases = [
        (json!({ "transaction_type": "merchant_payment_refund", "amount": "-99", "fee": "-1" }), 0, 0),
        (json!({ "is_reversal": true, "amount": "-99", "fee": "1" }), 0, 0),
        (json!({ "transaction_type": "merchant_payment_refund", "amount": "-100", "fee": "0" }), 1, -1),
    ];
    for_each(pairs(cases, [Way::Sweep, Way::Reconcile]), |((refund, fees, net), way)| {
        let mut world = still_world("wave");
        let sale = json!({ "transaction_id": "T_AB", "transaction_type": "merchant_payment", "amount": "99", "fee": "1" });
        list_at_wave(&world, &[sale, with(json!({ "transaction_id": "T_AB" }), refund)]);
        match way {
            Way::Sweep => world.sweep(),
            _ => drop(world.reconcile("wave", TODAY, true)),
        }
        assert_has(&world.payment(&key("wave", "T_AB")), json!({ "refunded_minor": 100, "fee_minor": 1 }));
        assert_eq!(fees_and_net(&mut world), (Some(fees), Some(net)));
    });
}
