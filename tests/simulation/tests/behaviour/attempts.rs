//! Attempts: the call, and how an attempt holds its order. `providers/starting.rs` has each provider.

mod follow_up;
mod pushes;

use std::{cell::RefCell, rc::Rc};

use sika_core::money::{Currency, Money};

use crate::support::*;

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

#[test]
fn what_the_provider_would_refuse_gets_400_and_leaves_the_key_unused() {
    let cases = [
        ("momo", json!({ "phone": null }), "phone: missing"),
        ("momo", json!({ "phone": " " }), "phone: missing"),
        ("momo", json!({ "phone": "024 000 001" }), "phone: not a mobile number"),
        ("momo", json!({ "phone": "+254712345678" }), "phone: momo takes only numbers that begin with +233"),
        ("momo", json!({ "phone": ["0240000001"] }), "phone: blank, or not a string"),
        ("momo", json!({ "amount": "0" }), "amount: must be above 0"),
        ("momo", json!({ "amount": "1.005" }), "amount: \"1.005\" is too precise"),
        ("momo", json!({ "amount": "1", "amount_minor": 101 }), "amount_minor: differs"),
        ("momo", json!({ "currency": "GHS" }), "currency: unknown field"),
        ("momo", json!({ "source": "nowhere" }), "source: no source is named"),
        (
            "momo",
            json!({ "source": "generic" }),
            "source: Sika cannot start a payment at the generic provider",
        ),
        ("momo", json!({ "source": "by-hand" }), "source: by-hand has no provider"),
        ("momo", json!({ "source": "daraja" }), "source: daraja takes only KES, and the order is in GHS"),
        ("momo", json!({ "source": "wave" }), "source: wave takes only XOF"),
        ("rabbit", json!({ "network": "glo" }), "network: "),
        (
            "rabbit",
            json!({ "network": "orange" }),
            "network: rabbit does not reach orange there; use mtn, telecel",
        ),
        ("rabbit", json!({ "phone": "023 000 0001" }), "network: missing, and the number does not tell"),
        ("paystack", json!({ "email": null }), "email: missing"),
        ("paystack", json!({ "email": "ama@example" }), "email: not an e-mail address"),
        ("hubtel", json!({ "return_url": null }), "return_url: missing"),
        ("hubtel", json!({ "return_url": "javascript:alert(1)" }), "return_url: must be an address"),
        (
            "wave",
            json!({ "return_url": "http://127.0.0.1/thanks" }),
            "return_url: wave takes only a public https address",
        ),
        (
            "orange",
            json!({ "return_url": format!("https://shop.example/{}", "a".repeat(100)) }),
            "return_url: Orange takes at most 120",
        ),
    ];
    for_each(cases, |(source, change, message)| {
        let (way, mut world) = (Start::at(source), world());
        world.owe("a", way.amounts[0].0);
        let (status, answer) = world.start("k", &with(way.body("a"), change));
        assert!(
            status == 400 && answer["message"].as_str().unwrap().starts_with(message),
            "{status} {answer}"
        );
        assert_eq!(world.started("k", &way)["status"], "waiting");
    });
}

#[test]
fn a_source_that_lacks_a_credential_for_starting_names_it() {
    let cases = [
        ("orange", "MERCHANT_KEY"),
        ("paybill", "PASSKEY"),
        ("wave", "API_KEY"),
        ("hubtel", "WEBHOOK_SECRET"),
    ];
    for_each(cases, |(source, suffix)| {
        let (way, name) = (Start::at(source), format!("SIKA_{}_{suffix}", source.to_uppercase()));
        let mut world = way.world();
        world.deploy(|_, secrets| drop(secrets.remove(&name)));
        let (status, answer) = world.start("k", &way.body("a"));
        assert!(status == 400 && answer["message"].as_str().unwrap().ends_with(&name), "{answer}");
    });
}

#[test]
fn the_call_needs_a_write_key_an_idempotency_key_and_an_order_with_something_due() {
    let way = Start::at("momo");
    let (mut world, body) = (way.world(), way.body("a"));
    assert_eq!(world.call("POST", "/v1/attempts", "reader", &body.to_string()).0, 403);
    assert_eq!(world.call("POST", "/v1/attempts", "writer", &body.to_string()).0, 400);
    assert_eq!(world.start(&"k".repeat(256), &body).0, 400);
    assert_eq!(world.start("k", &way.body("unknown")).1["error"], "order_not_found");
    assert_eq!(
        world.start("k", &with(body.clone(), json!({ "amount": "42.51" }))).1["message"],
        "amount is more than is due, which is GHS 42.50"
    );
    world.place("cancelled", 100);
    world.act_on_order("cancelled", "cancel", json!({}));
    world.place("paid", 100);
    world.pay_for("paid", "momo", 100);
    assert_eq!(["cancelled", "paid"].map(|name| world.start("k", &way.body(name)).0), [409, 409]);
    assert_eq!(
        world.call("GET", "/v1/attempts/att_000000000000000000", "reader", "").1["error"],
        "attempt_not_found"
    );
    assert_eq!(world.call("GET", "/v1/attempts", "reader", "").0, 400);
    assert!(world.starts_at("momo").is_empty());
}

#[test]
fn a_key_belongs_to_one_request_in_the_whole_deployment() {
    let way = Start::at("momo");
    let mut world = world();
    world.place("a", 4250);
    world.place("b", 4250);
    let attempt = world.started("k", &way);
    for other in [way.body("b"), with(way.body("a"), json!({ "phone": "0240000002" })), way.body("unknown")] {
        assert_eq!(world.start("k", &other).1["error"], "conflict");
    }
    // A repeat is known before any check.
    world.act_on_order("a", "cancel", json!({}));
    world.deploy(|file, _| drop(file["sources"].as_object_mut().unwrap().remove("momo")));
    let (status, repeat) = world.start("k", &way.body("a"));
    assert_eq!((status, &repeat["id"], world.starts_at("momo").len()), (200, &attempt["id"], 1));
}

#[test]
fn of_racing_requests_one_prompts_and_its_copies_get_the_same_answer() {
    for_each([1, 5], |keys| {
        let way = Start::at("daraja");
        let (mut world, answers) = (way.world(), Rc::new(RefCell::new(Vec::new())));
        for copy in 0..20 {
            let (outside, body, answers) = (Outside::clone(&world), way.body("a"), answers.clone());
            world.spawn(async move {
                let reply = outside.attempt(&format!("k{}", copy % keys), &body).await;
                answers
                    .borrow_mut()
                    .push((reply.status().as_u16(), serde_json::from_str::<Value>(reply.body()).unwrap()));
            });
        }
        world.run_for(SECOND * 10);
        let count = |wanted: u16| answers.borrow().iter().filter(|(status, _)| *status == wanted).count();
        assert_eq!(
            (count(201), count(200), count(409), world.starts_at("daraja").len()),
            (1, 20 / keys - 1, 20 - 20 / keys, 1)
        );
        assert!(
            answers
                .borrow()
                .iter()
                .all(|(_, body)| body["status"] == "waiting" || body["error"] == "attempt_open")
        );
    });
}

#[test]
fn a_prompt_holds_its_order_for_a_minute_and_both_count_if_both_are_paid() {
    let way = Start::at("momo");
    let mut world = way.world();
    let first = world.started("k1", &way);
    world.run_for(SECOND * 45);
    let (outside, body) = (Outside::clone(&world), way.body("a"));
    let held = world.run(async move { outside.attempt("k2", &body).await });
    assert_eq!((held.status().as_u16(), held.headers()["retry-after"].to_str().unwrap()), (409, "15"));
    world.run_for(SECOND * 15);
    let second = world.started("k2", &way);
    assert_has(&world.listed(&first), json!({ "status": "expired", "reason_code": "cancelled" }));

    world.answer_with(&second, Choice::Pays);
    let late = world.state().account("momo").choose(0, Choice::Pays, world.now());
    world.post_all("momo", &late);
    assert_eq!(world.listed(&first)["status"], "paid");
    assert_eq!(world.order_events("a"), ["paid 4250", "overpaid 8500"]);
}

#[test]
fn a_paid_attempt_holds_its_order_until_it_is_counted() {
    let way = Start::at("momo");
    let mut world = way.world();
    let (_, part) = world.start("k1", &with(way.body("a"), json!({ "amount_minor": 2000 })));
    world.run_for(SECOND * 125);
    world.choose(&part, Choice::Pays);
    world.run_for(SECOND * 3);
    // The payment is recorded, and the write of its order is lost.
    let uncounted = world.state().orders.items[&reference("a")].clone();
    assert_eq!(world.asked(&part)["status"], "paid");
    world.kill_invocations();
    world.state().orders.items.insert(reference("a"), uncounted);
    assert_eq!(world.start("k2", &way.body("a")).1["error"], "attempt_open");
    world.run_for(MINUTE * 2);
    assert_eq!(world.started("k2", &way)["amount_minor"], 2250);
}

#[test]
fn an_order_past_its_time_takes_no_attempt_and_waits_for_the_one_that_it_has() {
    for_each(["momo", "paybill"], |source| {
        let (way, mut world) = (Start::at(source), world_of(&[source]));
        let money = way.amounts[0].0;
        world.post_order(json!({ "reference": "a", "amount_minor": money.minor, "currency": money.currency, "expires_at": world.now() + SECOND * 30 }));
        let attempt = world.started("k1", &way);
        world.run_for(SECOND * 70);
        assert_eq!(
            world.start("k2", &way.body("a")).1["message"],
            "the order is past its expires_at; reopen it first"
        );
        world.answer_with(&attempt, Choice::Pays);
        assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
    });
}

#[test]
fn the_settings_and_the_order_fill_in_what_the_request_leaves_out() {
    let mut world = world_with(|file, _| {
        file["checkout"] =
            json!({ "default_email": "pay@shop.example", "return_url": "https://shop.example/any" })
    });
    world.post_order(json!({ "reference": "own", "amount_minor": 100, "currency": "GHS", "return_url": "https://shop.example/own" }));
    world.place("plain", 100);
    for (place, (name, path)) in [("own", "/own"), ("plain", "/any")].into_iter().enumerate() {
        let (_, attempt) = world.start(name, &json!({ "reference": name, "source": "paystack" }));
        world.choose(&attempt, Choice::Pays);
        assert_eq!(world.state().account("paystack").return_url(place).unwrap().path(), path);
    }
}

#[test]
fn an_order_s_attempts_are_listed_newest_first_a_page_at_a_time() {
    let way = Start::at("paystack");
    let mut world = way.world();
    world.owe("A", Money { minor: 100, currency: Currency::GHS });
    world.start("of another order", &way.body("A"));
    let made = ["k1", "k2", "k3"].map(|key| world.started(key, &way)["id"].clone());
    let (_, first) = world.call("GET", "/v1/attempts?reference=a&limit=2", "reader", "");
    let (_, rest) = world.call(
        "GET",
        &format!("/v1/attempts?reference=a&cursor={}", first["next_cursor"].as_str().unwrap()),
        "reader",
        "",
    );
    let listed: Vec<_> = [&first, &rest]
        .iter()
        .flat_map(|page| page["items"].as_array().unwrap())
        .map(|item| item["id"].clone())
        .collect();
    assert_eq!((listed, &rest["next_cursor"]), (made.into_iter().rev().collect(), &Value::Null));
}

#[test]
fn a_real_provider_is_sent_nothing_that_only_a_simulated_one_takes() {
    let cases = [
        ("momo", json!({ "environment": "sandbox" }), "source: MTN's sandbox takes only EUR"),
        ("daraja", json!({}), "source: daraja needs a public address for its callbacks"),
    ];
    for_each(cases, |(source, settings, message)| {
        let way = Start::at(source);
        let mut world = world_with(|file, _| {
            (file["mode"], file["public_url"]) = ("test".into(), "http://127.0.0.1:8080".into());
            file["sources"][source] = with(file["sources"][source].clone(), settings);
        });
        world.owe("a", way.amounts[0].0);
        let (status, answer) = world.start("k", &way.body("a"));
        assert!(status == 400 && answer["message"].as_str().unwrap().starts_with(message), "{answer}");
    });
}
