use sika_core::json;
use sika_engine::forget::Erasure;

use crate::support::*;

/// The simulated customer's number, without the parts that depend on how it is written.
const DIGITS: &str = "240000001";

fn forget(world: &mut World, typed: &str) -> Result<Erasure, String> {
    let (engine, typed) = (world.engine(), typed.to_owned());
    world.run(async move {
        let person = engine.identify(&typed).await.map_err(|error| error.to_string())?;
        Ok(engine.forget(&person, &|_| ()).await.unwrap())
    })
}

/// All that the table holds, in lower case.
fn everything(world: &World) -> String {
    let state = world.state();
    let payments = state.table.items.values().map(|stored| json::to_string(&stored.value));
    let orders = state.orders.items.values().map(|stored| json::to_string(&stored.value));
    let logged = state.log.values().map(|entry| format!("{entry:?}"));
    payments.chain(orders).chain(logged).collect::<String>().to_lowercase()
}

fn paystack_sale(world: &mut World, id: &str, phone: Option<&str>, email: &str) -> Key {
    let data = json!({ "reference": id, "status": "success", "domain": "live", "amount": 500, "currency": "GHS",
        "gateway_response": format!("Paid by {}", phone.unwrap_or(email)),
        "customer": { "email": email }, "authorization": { "mobile_money_number": phone } });
    world.send("paystack", &json!({ "event": "charge.success", "data": data }).to_string());
    key("paystack", id)
}

#[test]
fn at_every_provider_no_replay_lookup_sweep_or_refund_brings_a_payer_back() {
    let mut known_at = Vec::new();
    for row in rows() {
        let mut world = world_of(&[row.source]);
        world.state().allows_redelivery = true;
        let key = world.open(row.source, 9000);
        world.register_for(&key, 9000, None);
        let callbacks = world.tell(&key, Step::Approve);
        world.sweep();
        let (before, books) = (world.payment(&key), world.books(&key));
        if !everything(&world).contains(DIGITS) {
            continue;
        }
        known_at.push(row.source);

        assert_eq!(forget(&mut world, "+233 24 000 0001").unwrap().payments, [key.clone()].into());
        world.post_all(row.source, &callbacks);
        if world.engine().askable(&key).is_some() {
            world.refresh(&key);
        }
        world.sweep();
        assert_eq!(world.books(&key), books);
        assert_has(
            &world.payment(&key),
            json!({ "payer": { "phone": null, "email": null }, "status": "approved", "balance_minor": before["balance_minor"] }),
        );
        if row.format.has(Feature::Refunds) {
            world.tell(&key, Step::Refund(9000));
        }
        let left = everything(&world);
        assert!(!left.contains(DIGITS) && !left.contains("@example"), "{}: {left}", row.source);
        assert!(world.state().pointers.is_empty());
    }
    assert!(
        ["rabbit", "stripe", "paystack", "momo", "daraja"].iter().all(|name| known_at.contains(name)),
        "{known_at:?}"
    );
}

#[test]
fn a_repeated_event_has_its_id_and_all_of_its_body_but_the_payer() {
    let mut world = world_without_keys();
    let key = paystack_sale(&mut world, "a", Some("0240000001"), "ama@example.com");
    let body = |world: &World| {
        let record = world.state().record(&key).unwrap().clone();
        assert_eq!(record.outbox.events.len(), 1);
        sika_core::ledger::Kept::event_body(&record, &record.outbox.events[0])
    };
    let before = body(&world);
    forget(&mut world, "AMA@example.com").unwrap();
    let expected = edit(
        &before,
        r#"{"phone":"+233240000001","email":"ama@example.com"}"#,
        r#"{"phone":null,"email":null}"#,
    );
    assert_eq!(body(&world), edit(&expected, "Paid by 0240000001", "Paid by [erased]"));
}

#[test]
fn the_payer_is_erased_from_metadata_answers_and_webhooks_that_were_not_recorded() {
    let mut world = world_without_keys();
    let metadata = json!({ "phone": 233_240_000_001_u64, "mail": "Ama@example.com", "cart": 7 });
    let order =
        json!({ "reference": "order-1", "amount": "5", "currency": "GHS", "metadata": metadata }).to_string();
    let repeat_everything = |world: &mut World| {
        assert!(world.call("POST", "/v1/orders", "writer", &order).0 < 300);
        assert!(
            world.register(&key("paystack", "a"), json!({ "reference": "order-1", "metadata": metadata })).0
                < 300
        );
        paystack_sale(world, "a", Some("+233240000001"), "ama@example.com");
        world
            .send("paystack", r#"{"event":"transfer.success","data":{"domain":"live","to":"024 000 0001"}}"#);
        world.send("paystack", r#"{"email":"ama@example.com","#);
    };
    let answer =
        sika_core::wire::Response { status: 500, retry_after: None, body: "no customer 0240000001".into() };
    world.state().shop_answer = Some(answer);
    repeat_everything(&mut world);

    let erasure = forget(&mut world, "024 000 0001").unwrap();
    assert_eq!((erasure.payments.len(), erasure.orders.len(), erasure.webhooks), (1, 1, 3));
    // The simulated shop would call an event that comes again with another body a broken promise.
    world.state().shop.clear();
    world.state().shop_orders.clear();
    repeat_everything(&mut world);
    world.run_for(MINUTE);
    let left = everything(&world);
    assert!(![DIGITS, "000 0001", "ama@"].iter().any(|part| left.contains(part)), "{left}");
    assert_eq!(
        world.payment(&key("paystack", "a"))["metadata"],
        json!({ "phone": "[erased]", "mail": "[erased]", "cart": 7 })
    );
    assert_eq!(world.state().log.len(), 6);
}

#[test]
fn an_address_that_only_this_payer_used_goes_everywhere_and_a_shared_one_stays_with_the_others() {
    let mut world = world_without_keys();
    paystack_sale(&mut world, "a", Some("+233240000001"), "ama@example.com");
    let by_card = paystack_sale(&mut world, "b", None, "ama@example.com");
    let hers = paystack_sale(&mut world, "c", Some("+233240000001"), "till@shop.example");
    let other = paystack_sale(&mut world, "d", Some("+233240000002"), "till@shop.example");
    let untouched = world.state().record(&other).cloned();

    assert_eq!(forget(&mut world, "0240000001").unwrap().payments.len(), 3);
    for key in [by_card, hers] {
        assert_eq!(world.payment(&key)["payer"], json!({ "phone": null, "email": null }));
    }
    assert_eq!(world.state().record(&other).cloned(), untouched);
    assert_eq!(world.state().log.values().filter(|entry| entry.body.is_some()).count(), 1);
}

#[test]
fn a_national_number_that_several_payers_have_is_refused_and_its_calling_code_erases_only_one() {
    let mut world = world_without_keys();
    let [kenyan, ugandan] = [("KES", 1), ("UGX", 2)].map(|(currency, number)| {
        let key = world.open_with("rabbit", 9000 + number, |sale| {
            (sale.phone, sale.money.currency) = ("0712345678".into(), currency.parse().unwrap());
        });
        world.tell(&key, Step::Approve);
        key
    });
    let before = everything(&world);
    let refusal = forget(&mut world, "0712 345 678").unwrap_err();
    assert!(refusal.contains("+254712345678") && refusal.contains("+256712345678"), "{refusal}");
    assert!(forget(&mut world, "Ama").is_err());
    assert_eq!(everything(&world), before);

    assert_eq!(forget(&mut world, "+254712345678").unwrap().payments, [kenyan].into());
    assert_eq!(world.payment(&ugandan)["payer"]["phone"], "+256712345678");
}

#[test]
fn an_id_that_holds_the_number_is_kept_and_reported() {
    let mut world = world_without_keys();
    let key = paystack_sale(&mut world, "ws_CO_0510240000001", Some("+233240000001"), "ama@example.com");
    assert_eq!(forget(&mut world, "0240000001").unwrap().still_named, [format!("the payment {key}")].into());
}

#[test]
fn a_number_that_only_a_callback_s_body_has_is_erased_and_stays_so() {
    let row = row_of("hubtel");
    let body = edit(&row.fixture("approved"), r#""Data""#, r#""CustomerPhoneNumber":"233240000001","Data""#);
    let mut world = row.world(&str::to_owned);
    world.send("hubtel", &body);
    assert_eq!(world.payment(&row.key())["payer"]["phone"], Value::Null);

    assert_eq!(forget(&mut world, "0240000001").unwrap().webhooks, 1);
    world.send("hubtel", &body);
    assert!(!everything(&world).contains(DIGITS));
}
