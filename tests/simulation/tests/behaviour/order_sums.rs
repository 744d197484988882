//! What a payment is worth to its order, where its provider's habits make that differ from its amount.

use crate::support::*;

/// Registers the order `A` in the source's own currency.
fn place_at(world: &mut World, source: &str, minor: i64) {
    let currency = row_of(source).format.currencies[0];
    let (status, _) =
        world.post_order(json!({ "reference": "A", "amount_minor": minor, "currency": currency }));
    assert_eq!(status, 201);
}

fn open(world: &World, source: &str, minor: i64) -> Key {
    world.open_with(source, minor, |sale| sale.reference = Some("A".into()))
}

/// A callback that says that 450.00 was paid. The provider's lookup does not contradict 4,500.00.
fn callback_of_450(key: &Key) -> String {
    let id = &key.transaction_id;
    let body = match key.source.as_str() {
        "daraja" => json!({ "Body": { "stkCallback": {
            "CheckoutRequestID": id, "ResultCode": 0, "CallbackMetadata": { "Item": [{ "Name": "Amount", "Value": 450 }] },
        }}}),
        _ => json!({
            "depositId": id, "status": "COMPLETED", "depositedAmount": "450.00",
            "currency": row_of("pawapay").format.currencies[0],
        }),
    };
    body.to_string()
}

#[test]
fn a_payment_whose_callback_gives_less_ships_nothing_until_it_is_assigned() {
    for_each(pairs(["daraja", "pawapay"], orders_of(3)), |(source, places)| {
        let steps: Vec<_> = places.into_iter().map(|place| ["order", "lookup", "callback"][place]).collect();
        let mut world = still_world(source);
        let key = open(&world, source, 450_000);
        world.register_for(&key, 450_000, Some("A"));
        for step in &steps {
            match *step {
                "order" => place_at(&mut world, source, 450_000),
                "lookup" => drop(world.happen(&key, Step::Approve)),
                _ => world.send(source, &callback_of_450(&key)),
            }
            world.run_for(MINUTE);
        }
        assert_eq!(world.concern_kinds(&key), ["callback_differs"]);
        if steps[2] == "callback" {
            // It shipped before there was any doubt, and the doubt is no refund.
            assert_eq!(
                (world.order_events("A"), world.order_concerns("A")),
                (vec!["paid 450000".into()], vec![])
            );
            return;
        }
        assert_eq!(
            (world.order_events("A"), world.order_concerns("A")),
            (vec![], vec!["in_question".into()])
        );

        world.dismiss(&key, "seen");
        let engine = world.engine();
        world.run(async move { engine.orders().dismiss(&reference("A"), None).await.unwrap() });
        assert_has(&world.call("GET", "/v1/orders/A", "reader", "").1, json!({ "status": "unpaid" }));

        let (outside, assigned) = (Outside::clone(&world), key.clone());
        world.run(async move {
            outside.assign(&assigned, &reference("A"), sika_core::ledger::Mover::Operator).await.unwrap()
        });
        world.run_for(SECOND * 3);
        assert_eq!(world.order_events("A"), ["paid 450000"]);
    });
}

#[test]
fn under_one_shilling_is_neither_due_nor_excess_at_mpesa() {
    let cases: [(i64, &[&str], [i64; 2]); 4] = [
        (149_800, &["underpaid 149800"], [140, 0]),
        (149_900, &["paid 149900"], [0, 0]),
        (150_000, &["paid 150000"], [0, 0]),
        (150_100, &["paid 150100", "overpaid 150100"], [0, 160]),
    ];
    for_each(pairs(["daraja", "paybill"], cases), |(source, (minor, events, [due, excess]))| {
        let mut world = still_world(source);
        place_at(&mut world, source, 149_940);
        let key = open(&world, source, minor);
        world.register_for(&key, minor, Some("A"));
        world.tell(&key, Step::Approve);
        world.run_for(MINUTE);
        assert_eq!(world.order_events("A"), events);
        assert_has(&world.order("A"), json!({ "due_minor": due, "excess_minor": excess }));
        assert_eq!(world.order_concerns("A").is_empty(), due + excess == 0);
    });
}

#[test]
fn a_paybill_payment_that_lacks_only_the_registered_cents_is_no_mismatch() {
    for_each([(149_900, "approved 149900"), (149_800, "mismatched 149800")], |(minor, event)| {
        let mut world = still_world("paybill");
        let key = open(&world, "paybill", minor);
        world.register_for(&key, 149_940, None);
        world.tell(&key, Step::Approve);
        assert_eq!(world.events(&key), [event]);
    });
}

/// Paystack says that `A` was paid with these figures.
fn pay_by_paystack(world: &mut World, amount: i64, requested: i64, fees: i64) {
    let data = json!({
        "domain": "live", "status": "success", "reference": "A", "currency": "GHS",
        "amount": amount, "requested_amount": requested, "fees": fees,
    });
    world.send("paystack", &json!({ "event": "charge.success", "data": data }).to_string());
}

#[test]
fn a_fee_that_the_payer_bore_pays_nothing_of_the_order() {
    for_each([(40_000, "underpaid 30050"), (30_050, "paid 30050")], |(price, event)| {
        let mut world = world_without_keys();
        world.place("A", price);
        pay_by_paystack(&mut world, 40_333, 30_050, 10_283);
        assert_eq!(world.order_events("A"), [event]);
    });
}

#[test]
fn the_fee_of_a_provider_that_adds_none_to_the_price_hides_no_excess() {
    for_each(["stripe", "wave"], |source| {
        let mut world = world_of(&[source]);
        place_at(&mut world, source, 100_000);
        let key = open(&world, source, 101_000);
        world.tell(&key, Step::Approve);
        world.run_for(HOUR * 2);
        assert_eq!(world.payment(&key)["fee_minor"], 2020);
        assert_eq!(world.order("A")["excess_minor"], 1000);
    });
}

#[test]
fn a_fee_excuses_no_payment_that_the_order_did_not_need() {
    let mut world = world_without_keys();
    world.place("A", 100_000);
    pay_by_paystack(&mut world, 100_000, 100_000, 2000);
    world.pay_for("A", "momo", 2000);
    assert_eq!(world.order_events("A"), ["paid 100000", "overpaid 102000"]);
    assert_eq!(world.order("A")["excess_minor"], 2000);
}
