use std::time::Duration;

use sika_core::{LedgerKey, Timestamp, contact::Mark, json};
use sika_engine::{operator::forget::Erasure, ports::Queue};

use crate::support::*;

/// The simulated customer's number, without the parts that depend on how it is written.
const DIGITS: &str = "240000001";

fn forget(world: &mut World, typed: &str) -> Result<Erasure, String> {
    let (engine, typed) = (world.engine(), typed.to_owned());
    world.run(async move {
        let person = engine.eraser().identify(&typed).await.map_err(|error| error.to_string())?;
        let key = engine.settings().ledger_key.as_ref().unwrap();
        Ok(engine.eraser().forget(&person, key, &|_| ()).await.unwrap())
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
        if world.engine().lookups().askable(&key).is_some() {
            world.refresh(&key);
        }
        world.sweep();
        assert_eq!(world.books(&key), books);
        assert_has(
            &world.payment(&key),
            json!({ "payer": { "phone": null, "email": null, "name": null }, "status": "approved", "balance_minor": before["balance_minor"] }),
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
        sika_core::ledger::Record::event_body(&record, &record.outbox.events[0])
    };
    let before = body(&world);
    forget(&mut world, "AMA@example.com").unwrap();
    let expected = edit(
        &before,
        r#"{"phone":"+233240000001","email":"ama@example.com","name":null}"#,
        r#"{"phone":null,"email":null,"name":null}"#,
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
        assert_eq!(world.payment(&key)["payer"], json!({ "phone": null, "email": null, "name": null }));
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

/// An order's metadata after the simulated customer has been erased, byte for byte.
fn metadata_after_erasure(metadata: &str) -> String {
    let mut world = world_without_keys();
    let order = format!(r#"{{"reference":"order-1","amount":"5","currency":"GHS","metadata":{metadata}}}"#);
    assert_eq!(world.call("POST", "/v1/orders", "writer", &order).0, 201);
    forget(&mut world, "+233240000001").unwrap();
    let outside = Outside::clone(&world);
    let (_, body) = world.run(async move { outside.api("GET", "/v1/orders/order-1", "reader", "").await });
    let fields = json::Object::parse(body.as_bytes()).unwrap();
    fields.raw("metadata").unwrap().get().to_owned()
}

#[test]
fn metadata_loses_only_the_number_and_keeps_every_other_byte() {
    for (before, after) in [
        (r#"{"tel":233240000001.0,"sku":"A1"}"#, r#"{"tel":"[erased]","sku":"A1"}"#),
        (
            r#"{"z":[2.33240000001e11,1.50,true],"id":123456789012345678901234567890,"a":"\u00c9\/"}"#,
            r#"{"z":["[erased]",1.50,true],"id":123456789012345678901234567890,"a":"\u00c9\/"}"#,
        ),
        (r#"{"0240000001":{"note":"call\n0240000001"}}"#, r#"{"[erased]":{"note":"call\n[erased]"}}"#),
        (r#"{"tel":"\u0030240000001","n":1e300}"#, r#"{"tel":"[erased]","n":1e300}"#),
    ] {
        assert_eq!(metadata_after_erasure(before), after);
    }
}

#[test]
fn a_quantity_or_a_foreign_number_with_the_same_digits_stays() {
    for metadata in [
        r#"{"lat":5.240000001}"#,
        r#"{"lat":24.0000001,"sum":240000001.5,"change":-240000001}"#,
        r#"{"place":"5.240000001 -0.240000001","tel":"+254 240 000 001"}"#,
    ] {
        assert_eq!(metadata_after_erasure(metadata), metadata);
    }
}

#[test]
fn the_number_is_erased_with_any_spaces_dashes_or_slashes() {
    for written in
        ["024\u{a0}000\u{202f}0001", "024 - 000 - 0001", "024/000/0001", "024\u{2013}000\u{2013}0001"]
    {
        let metadata = format!(r#"{{"note":"call {written} at 5"}}"#);
        assert_eq!(metadata_after_erasure(&metadata), r#"{"note":"call [erased] at 5"}"#);
    }
}

#[test]
fn a_body_that_has_the_number_in_escapes_is_erased_and_stays_so() {
    for written in [r"024\/000\/0001", r"024\u00a0000\u00a00001", "tel%3A024%20000%C2%A00001"] {
        let mut world = world_without_keys();
        let body = format!(r#"{{"event":"transfer.success","data":{{"domain":"live","to":"{written}"}}}}"#);
        world.send("paystack", &body);
        assert_eq!(forget(&mut world, "024/000/0001").unwrap().webhooks, 1, "{written}");
        world.send("paystack", &body);
        assert_eq!(world.state().log.values().filter(|entry| entry.body.is_none()).count(), 2, "{written}");
    }
}

fn redrive(world: &mut World) {
    let letters = std::mem::take(&mut world.state().dead_letters);
    for letter in letters {
        world.enqueue(Queue::Inbox, letter, Duration::ZERO);
    }
    world.run_for(MINUTE);
}

/// A payment whose webhooks are dead letters, because the processor did not know their source.
fn paid_with_dead_letters(source: &str) -> (World, Key) {
    let mut world = still_world(source);
    let key = pay_with_dead_letters(&mut world, source);
    (world, key)
}

fn pay_with_dead_letters(world: &mut World, source: &str) -> Key {
    let key = world.open(source, 9000);
    for callback in world.happen(&key, Step::Approve) {
        assert_eq!(world.post(source, &callback), 200);
    }
    let without_it = sika_simulation::settings(|file, _| {
        file["sources"].as_object_mut().unwrap().remove(source);
    });
    let settings = std::mem::replace(&mut world.state().settings, without_it.into());
    world.run_for(HOUR * 3);
    world.state().settings = settings;
    key
}

#[test]
fn a_processor_that_has_just_found_no_erasure_keeps_out_a_payer_who_is_erased_next() {
    for millis in [0, 1500, 2500, 3500] {
        let (mut world, _) = paid_with_dead_letters("paystack");
        let key = pay_with_dead_letters(&mut world, "paystack");
        let [before, meanwhile] = std::mem::take(&mut world.state().dead_letters).try_into().unwrap();
        let (processor, outside) = (world.engine(), world.clone());
        let processor =
            world.run(async move { processor.handle(&before).await.map(|()| processor) }).unwrap();
        world.spawn(async move {
            outside.sleep(Duration::from_millis(millis)).await;
            processor.handle(&meanwhile).await.unwrap();
        });
        forget(&mut world, "+233240000001").unwrap();
        world.run_for(MINUTE);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert!(!everything(&world).contains(DIGITS), "after {millis} ms");
    }
}

#[test]
fn a_busy_processor_looks_for_erasures_once_in_two_seconds() {
    let (mut world, _) = paid_with_dead_letters("paystack");
    let letter = world.state().dead_letters.remove(0);
    let processor = world.engine();
    let looks_after = |wait| {
        let (letter, processor) = (letter.clone(), processor.clone());
        world.run_for(wait);
        world.run(async move { processor.handle(&letter).await }).unwrap();
        world.calls("get marks")
    };
    assert_eq!([Duration::ZERO, SECOND, SECOND].map(looks_after), [1, 1, 2]);
}

#[test]
fn at_every_provider_a_dead_letter_from_before_the_erasure_records_the_money_and_not_the_payer() {
    let mut known_at = Vec::new();
    for row in rows() {
        let [(mut control, key), (mut world, _)] = [(); 2].map(|()| paid_with_dead_letters(row.source));
        redrive(&mut control);
        if everything(&control).contains(DIGITS) {
            known_at.push(row.source);
        }

        forget(&mut world, "+233240000001").unwrap();
        redrive(&mut world);
        let left = everything(&world);
        assert!(!left.contains(DIGITS), "{}: {left}", row.source);
        assert_eq!(world.events(&key), control.events(&key), "{}", row.source);
    }
    assert!(
        ["rabbit", "stripe", "paystack", "momo", "daraja"].iter().all(|name| known_at.contains(name)),
        "{known_at:?}"
    );
}

#[test]
fn a_payment_from_before_the_erasure_has_no_payer_however_late_it_is_found_and_a_new_one_has() {
    for way in WAYS {
        let mut world = still_world("paystack");
        world.sweep();
        let old = world.open("paystack", 9000);
        world.run_for(MINUTE);
        forget(&mut world, "+233240000001").unwrap();
        world.learn(&old, Step::Approve, way);
        assert_has(
            &world.payment(&old),
            json!({ "status": "approved", "payer": { "phone": null, "email": null, "name": null } }),
        );
        assert!(!everything(&world).contains(DIGITS));

        let new = world.open("paystack", 9000);
        world.run_for(MINUTE);
        world.learn(&new, Step::Approve, way);
        assert_eq!(world.payment(&new)["payer"]["phone"], "+233240000001");
    }
}

#[test]
fn a_dead_letter_with_no_time_in_it_stays_erased_when_the_provider_sends_it_again() {
    let body =
        |id: &str| json!({ "transactionId": id, "status": "success", "amount": "5", "tel": "+233240000001" });
    let mut world = still_world("generic");
    world.send("generic", &body("a").to_string());
    assert_eq!(world.state().dead_letters.len(), 1);
    forget(&mut world, "+233240000001").unwrap();

    world.deploy(|file, _| {
        file["sources"]["generic"]["currency"] = "GHS".into();
        file["sources"]["generic"]["fields"] = json!({ "phone": "/tel" });
    });
    world.send("generic", &body("a").to_string());
    assert_eq!(world.events(&key("generic", "a")), ["approved 500"]);
    assert!(!everything(&world).contains(DIGITS));
    world.send("generic", &body("b").to_string());
    assert_eq!(world.payment(&key("generic", "b"))["payer"]["phone"], "+233240000001");
}

/// The SHA-256 of the number's last eight digits, as format 2 kept it.
const UNKEYED_MARK: &str = "aa85cedb7e100467bf9ae3bef64e0ada";

fn give_key(world: &World, key: Option<LedgerKey>) {
    let mut state = world.state();
    let mut settings = sika_settings::Settings::clone(&state.settings);
    settings.ledger_key = key;
    state.settings = settings.into();
}

#[test]
fn a_mark_cannot_be_made_without_the_ledger_s_key() {
    let [first, second] = [1, 2].map(|byte| {
        let mut world = world_without_keys();
        give_key(&world, Some(LedgerKey::new([byte; 32], Timestamp::MIN)));
        forget(&mut world, "+233240000001").unwrap();
        world.state().marks.keys().map(|mark| mark.0.clone()).collect::<Vec<_>>()
    });
    assert_eq!(first.len(), 6);
    assert_eq!(first.iter().filter(|mark| second.contains(mark)).collect::<Vec<_>>(), ["latest"]);
}

#[test]
fn a_mark_of_format_2_keeps_its_payer_out_of_a_dead_letter_during_the_upgrade_and_after_it() {
    for has_key in [false, true] {
        let (mut world, key) = paid_with_dead_letters("paystack");
        let expires_at = world.now() + DAY * 90;
        world.state().marks.insert(Mark(UNKEYED_MARK.into()), expires_at);
        world.run_for(HOUR);
        give_key(&world, has_key.then(|| LedgerKey::new([1; 32], world.now())));
        redrive(&mut world);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert!(!everything(&world).contains(DIGITS));
    }
}
