//! What Sika does about an attempt once it is stored: asking, closing its page, and keeping it.

use sika_core::money::Money;

use super::with;
use crate::support::*;

#[test]
fn a_page_is_closed_when_it_is_replaced_or_its_order_closes() {
    for_each(
        pairs(["wave", "stripe", "flutterwave"], ["replaced", "cancelled", "expired"]),
        |(source, ending)| {
            let (way, mut world) = (Start::at(source), world_of(&[source]));
            let money = way.amounts[0].0;
            world.post_order(json!({ "reference": "a", "amount_minor": money.minor, "currency": money.currency, "expires_at": world.now() + MINUTE }));
            let attempt = world.started("k1", &way);
            match ending {
                "replaced" => _ = world.started("k2", &way),
                "cancelled" => _ = world.act_on_order("a", "cancel", json!({})),
                _ => world.run_for(MINUTE * 6),
            }
            world.run_for(SECOND * 5);
            assert!(world.starts_at(source)[0].is_closed);
            let ended = world.listed(&attempt);
            assert_eq!(
                (&ended["status"], &ended["action"]["url"]),
                (&json!("expired"), &Value::Null),
                "{ended}"
            );
        },
    );
}

#[test]
fn a_page_is_closed_although_the_provider_was_down_at_first() {
    let way = Start::at("wave");
    let mut world = way.world();
    world.started("k", &way);
    world.state().account("wave").standing_fault = Some(Fault::Status(500));
    world.act_on_order("a", "cancel", json!({}));
    world.run_for(MINUTE);
    world.state().account("wave").standing_fault = None;
    assert!(!world.starts_at("wave")[0].is_closed);
    world.run_for(MINUTE * 2);
    assert!(world.starts_at("wave")[0].is_closed);
}

#[test]
fn a_replaced_page_that_cannot_be_closed_still_counts_if_it_is_paid() {
    let way = Start::at("paystack");
    let mut world = way.world();
    let first = world.started("k1", &way);
    let second = world.started("k2", &way);
    world.answer_with(&first, Choice::Pays);
    assert_eq!([&first, &second].map(|attempt| world.listed(attempt)["status"].clone()), ["paid", "waiting"]);
    assert_eq!(world.order_events("a"), ["paid 4250"]);
}

#[test]
fn a_link_that_could_be_paid_again_is_disabled_once_it_is_paid() {
    let way = Start::at("flutterwave");
    let mut world = way.world();
    let attempt = world.started("k", &way);
    world.answer_with(&attempt, Choice::HasNoMoney);
    world.answer_with(&attempt, Choice::Pays);
    world.run_for(MINUTE);
    assert!(world.starts_at("flutterwave")[0].is_closed);
    assert_eq!(
        (world.order_events("a"), world.order("a")["payments"].as_array().unwrap().len()),
        (vec!["paid 4250".into()], 2)
    );
}

#[test]
fn a_prompt_that_pawapay_answers_with_a_page_becomes_a_redirect() {
    let mut world = world_of(&["pawapay"]);
    world.owe("a", Money { minor: 7500, currency: "XOF".parse().unwrap() });
    let body =
        with(Start::at("pawapay").body("a"), json!({ "phone": "+221 77 000 00 01", "network": "Wave" }));
    let (_, attempt) = world.start("k", &body);
    world.run_for(SECOND * 5);
    let attempt = world.listed(&attempt);
    assert_eq!(
        (&attempt["status"], &attempt["action"]["type"]),
        (&json!("waiting"), &json!("redirect")),
        "{attempt}"
    );
    world.answer_with(&attempt, Choice::Pays);
    assert_eq!(world.order_events("a"), ["paid 7500"]);
}

#[test]
fn a_crash_at_any_write_leaves_one_prompt_and_a_paid_order() {
    for_each(pairs(["momo", "flutterwave4", "pawapay"], 0..14), |(source, millis)| {
        let way = Start::at(source);
        let mut world = way.world();
        let (outside, body) = (Outside::clone(&world), way.body("a"));
        world.spawn(async move { drop(outside.attempt("k", &body).await) });
        world.run_for(SECOND / 40 * millis);
        world.kill_invocations();
        world.run_for(SECOND);
        let (status, attempt) = world.start("k", &way.body("a"));
        assert!(status < 300, "{attempt}");
        world.run_for(SECOND * 30);
        assert_eq!(world.starts_at(source).len(), 1, "{}", world.listed(&attempt));
        world.answer_with(&attempt, Choice::Pays);
        assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
    });
}

#[test]
fn a_webhook_before_the_answer_gives_the_order_s_reference_from_the_first_event() {
    for_each(["momo", "daraja", "paybill", "airtel", "flutterwave4", "pawapay"], |source| {
        let way = Start::at(source);
        let mut world = way.world();
        world.fail_next_start(&way, Fault::LostAnswer);
        let (outside, body) = (Outside::clone(&world), with(way.body("a"), json!({ "network": "mtn" })));
        world.spawn(async move { drop(outside.attempt("k", &body).await) });
        world.run_for(SECOND);
        world.answer_with(&json!({ "source": source }), Choice::Pays);
        assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
        let id = world.order("a")["payments"][0]["transaction_id"].clone();
        assert_eq!(world.events(&key(source, id.as_str().unwrap())), [format!("approved {}", way.minor())]);
    });
}

#[test]
fn a_start_goes_before_the_polls_that_fill_the_budget() {
    let way = Start::at("momo");
    let mut world = way.world();
    for number in 0..150 {
        let payment = world.sale("momo", number, "5");
        world.register_for(&payment, 500, None);
    }
    world.run_for(SECOND * 20);
    let began = world.now();
    assert_eq!(world.started("k", &way)["status"], "waiting");
    assert!(world.now().since(began) < SECOND);
    assert_eq!(world.state().account("momo").calls_over_limit, 0);
}

#[test]
fn a_question_that_gets_no_turn_is_asked_at_the_next_one() {
    let way = Start::at("momo");
    let mut world = way.world();
    world.fail_next_start(&way, Fault::LostAnswer);
    let attempt = world.started("k", &way);
    world.state().account("momo").standing_fault = Some(Fault::Status(500));
    world.run_for(HOUR * 3);
    world.state().account("momo").standing_fault = Some(Fault::Status(429));
    let calls = world.state().account("momo").calls;
    while world.state().account("momo").calls == calls {
        world.run_for(MINUTE);
    }
    world.state().account("momo").standing_fault = None;
    world.run_for(MINUTE * 3);
    assert!(world.listed(&attempt)["transaction_id"].is_string());
}

#[test]
fn a_page_that_was_paid_is_not_made_again_when_a_restore_has_lost_its_answer() {
    let way = Start::at("flutterwave");
    let mut world = way.world();
    world.fail_next_start(&way, Fault::LostAnswer);
    let attempt = world.started("k", &way);
    let now = world.now();
    let callbacks = world.state().account(way.source).choose(0, Choice::Pays, now);
    world.post_all(way.source, &callbacks);
    world.run_for(MINUTE);
    assert_eq!(
        (world.listed(&attempt)["status"].as_str(), world.starts_at(way.source).len()),
        (Some("paid"), 1)
    );
}

#[test]
fn reconciling_joins_a_payment_whose_attempt_only_its_row_names() {
    let way = starts().into_iter().find(|way| (way.source, way.action) == ("rabbit", "redirect")).unwrap();
    let mut world = way.world();
    world.stop_ticks();
    world.fail_next_start(&way, Fault::LostAnswer);
    world.started("k", &way);
    let now = world.now();
    world.state().account(way.source).choose(0, Choice::Pays, now);
    world.reconcile(way.source, &now.date(), true);
    assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
}

#[test]
fn calls_per_second_replaces_the_provider_s_usual_limit() {
    let way = Start::at("flutterwave4");
    let calls_in_a_second = |limit: u32| {
        let mut world =
            world_with(|file, _| file["sources"]["flutterwave4"]["calls_per_second"] = limit.into());
        world.stop_ticks();
        (0..60).for_each(|number| _ = world.place(&number.to_string(), 100));
        world.start("token", &way.body("0"));
        world.run_for(SECOND * 20);
        for number in 1..60 {
            let (outside, body) = (Outside::clone(&world), way.body(&number.to_string()));
            world.spawn(async move { drop(outside.attempt(&number.to_string(), &body).await) });
            world.run_for(SECOND / 60);
        }
        assert_eq!(world.state().account("flutterwave4").calls_over_limit, 0);
        world.starts_at("flutterwave4").len() - 1
    };
    assert!((1..=3).contains(&calls_in_a_second(3)));
    assert!(calls_in_a_second(200) > 40);
}

#[test]
fn a_payer_s_details_stay_only_until_the_provider_has_answered_or_they_are_erased() {
    let stored = |world: &World| {
        json!(world.state().attempts.items.values().map(|item| &item.value).collect::<Vec<_>>()).to_string()
    };
    let way = Start::at("daraja");
    let mut world = way.world();
    world.started("k", &way);
    assert!(!stored(&world).contains("712345678") && !stored(&world).contains("ama@"));

    let mut world = way.world();
    world.fail_next_start(&way, Fault::Hang);
    world.started("k", &way);
    assert!(stored(&world).contains("712345678"));
    let engine = world.engine();
    let erasure = world.run(async move {
        let person = engine.eraser().identify("+254712345678").await.unwrap();
        engine
            .eraser()
            .forget(&person, engine.settings().ledger_key.as_ref().unwrap(), &|_| ())
            .await
            .unwrap()
    });
    assert_eq!(erasure.attempts, 1);
    assert!(!stored(&world).contains("712345678") && !stored(&world).contains("ama@"));
}

#[test]
fn a_key_is_kept_as_long_as_its_order() {
    let way = Start::at("momo");
    let mut world = way.world();
    world.deploy(|file, _| file["retention_days"] = 30.into());
    let attempt = world.started("k", &way);
    world.answer_with(&attempt, Choice::Declines);
    world.tick_for(DAY * 100, DAY);
    let expiry = |world: &World| {
        world
            .state()
            .attempts
            .items
            .values()
            .map(|item| sika_core::ledger::Storable::expires_at(&item.value))
            .next()
            .unwrap()
    };
    assert!(expiry(&world).unwrap() > world.now());
    world.state().orders.items.clear();
    world.tick_for(DAY * 31, DAY);
    assert!(expiry(&world).unwrap() <= world.now());
}
