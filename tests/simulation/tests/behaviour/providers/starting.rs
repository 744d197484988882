//! Attempts, at every provider.

use sika_simulator::Refusal;

use crate::support::*;

/// A provider that cannot be asked at once, or whose payment shows only on a list, needs this long without callbacks.
const UNHURRIED: std::time::Duration = std::time::Duration::from_mins(4);

#[test]
fn every_provider_but_the_generic_one_starts_payments() {
    let without: Vec<_> = rows().iter().filter(|row| row.starts.is_empty()).map(|row| row.provider).collect();
    assert_eq!(without, ["generic"]);
}

#[test]
fn an_attempt_leads_to_one_order_paid_with_its_callbacks_or_without() {
    for_each(pairs(starts(), [true, false]), |(way, has_callbacks)| {
        let mut world = way.world();
        let attempt = world.started("k", &way);
        assert_has(
            &attempt,
            json!({ "status": "waiting", "reference": "a", "amount_minor": way.minor(), "reason_code": null }),
        );
        assert_eq!(attempt["action"]["type"], way.action);
        assert_eq!(attempt["action"]["url"].is_string(), way.action == "redirect");
        world.run_for(SECOND * 20);
        if has_callbacks {
            world.answer_with(&attempt, Choice::Pays);
        } else {
            world.choose(&attempt, Choice::Pays);
            world.run_for(UNHURRIED);
        }
        assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);

        world.run_for(HOUR);
        let paid = world.listed(&attempt);
        assert_has(&paid, json!({ "status": "paid", "reason_code": null, "reason": null }));
        let payment = key(way.source, paid["transaction_id"].as_str().unwrap());
        assert_has(
            &world.payment(&payment),
            json!({ "reference": "a", "attempt_id": attempt["id"], "status": "approved" }),
        );
        assert_eq!(world.events(&payment), [format!("approved {}", way.minor())]);
        assert_eq!(world.order_events("a").len(), 1);
        assert_eq!((world.concerns(&payment), world.order_concerns("a")), (vec![], vec![]));
        assert_eq!((world.starts_at(way.source).len(), world.state().dead_letters.len()), (1, 0));
        assert_eq!(world.start("k", &way.body("a")), (200, paid));
    });
}

#[test]
fn a_status_call_asks_the_provider_at_once() {
    for_each(starts().into_iter().filter(|way| way.source != "paybill"), |way| {
        let mut world = way.world();
        let attempt = world.started("k", &way);
        world.run_for(SECOND * 125);
        world.choose(&attempt, Choice::Pays);
        world.run_for(SECOND * 3);
        assert_eq!(world.asked(&attempt)["status"], "paid");
    });
}

#[test]
fn a_payer_who_does_not_pay_is_told_why_and_can_try_again() {
    for_each(
        pairs(starts(), [Choice::Declines, Choice::HasNoMoney, Choice::NeverAnswers]),
        |(way, choice)| {
            let mut world = way.world();
            let first = world.started("k", &way);
            world.answer_with(&first, choice);
            world.run_for(if choice == Choice::NeverAnswers { DAY + MINUTE } else { UNHURRIED });
            let ended = world.asked(&first);
            // These say only that it failed.
            let gives_no_reason = ["hubtel", "orange"].contains(&way.source)
                || (["wave", "flutterwave4"].contains(&way.source) && choice == Choice::Declines);
            let (status, codes): (_, &[&str]) = match choice {
                // pawaPay has one code for a prompt that is refused and for one that is left.
                Choice::NeverAnswers if (way.source, way.action) == ("pawapay", "prompt") => {
                    ("failed", &["declined"])
                }
                Choice::NeverAnswers => ("expired", &["prompt_expired"]),
                _ if gives_no_reason => ("failed", &["failed"]),
                Choice::HasNoMoney => ("failed", &["insufficient_funds"]),
                _ => ("failed", &["declined", "cancelled"]),
            };
            assert_eq!(ended["status"], status, "{ended}");
            assert!(codes.contains(&ended["reason_code"].as_str().unwrap()), "{ended}");
            assert!(
                ["ry again", "pay another way"]
                    .iter()
                    .any(|advice| ended["reason"].as_str().unwrap().contains(advice)),
                "{ended}"
            );

            let second = world.started("another", &way);
            world.answer_with(&second, Choice::Pays);
            assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
        },
    );
}

#[test]
fn a_refusal_fails_the_attempt_with_something_to_do_and_frees_the_order() {
    for_each(
        pairs(starts(), [Refusal::UnknownPayer, Refusal::Amount, Refusal::Unavailable]),
        |(way, refusal)| {
            let mut world = way.world();
            world.state().account(way.source).next_refusal = Some(refusal);
            let attempt = world.started("k", &way);
            // Some providers take it, and fail it at once.
            world.run_for(SECOND * 5);
            match (way.source, way.action, refusal) {
                // A server's error proves nothing, and the repeat of the request is taken.
                ("momo" | "wave" | "hubtel", _, Refusal::Unavailable)
                | ("rabbit", "redirect", Refusal::Unavailable) => {
                    assert_eq!(
                        (attempt["status"].as_str(), world.starts_at(way.source).len()),
                        (Some("unknown"), 1)
                    );
                    return assert_eq!(world.asked(&attempt)["status"], "waiting");
                }
                // Airtel's code for that is also its code for "ask again".
                ("airtel", _, Refusal::Amount) => world.run_for(MINUTE * 16),
                _ => {}
            }
            let refused = world.asked(&attempt);
            assert_eq!(refused["status"], "failed", "{refused}");
            let reason = refused["reason"].as_str().unwrap().to_lowercase();
            assert!(
                ["try again", "pay another way"].iter().any(|advice| reason.contains(advice)),
                "{refused}"
            );
            assert!(refused["reason_code"].is_string() && refused["detail"].is_string(), "{refused}");
            assert_eq!(world.started("another", &way)["status"], "waiting");
        },
    );
}

#[test]
fn a_number_with_no_wallet_is_named_as_the_cause_of_a_prompt_s_refusal() {
    for_each(["daraja", "paybill", "rabbit", "airtel"], |source| {
        let way = Start::at(source);
        let mut world = way.world();
        world.state().account(source).next_refusal = Some(Refusal::UnknownPayer);
        let reason = "That number has no wallet on this network. Check the number, or pay another way.";
        assert_has(
            &world.started("k", &way),
            json!({ "status": "failed", "reason_code": "declined", "reason": reason, "transaction_id": null }),
        );
        assert_eq!(world.order("a")["payments"], json!([]));
    });
}

#[test]
fn credentials_that_are_refused_fail_the_attempt_and_raise_the_alarm() {
    for_each(starts(), |way| {
        let mut world = way.world();
        world.stop_ticks();
        world.deploy(|_, secrets| {
            drop(secrets.insert(format!("SIKA_{}_API_KEY", way.source.to_uppercase()), "wrong".into()))
        });
        let attempt = world.started("k", &way);
        assert_has(&attempt, json!({ "status": "failed", "reason_code": "upstream_error" }));
        assert!(attempt["detail"].as_str().unwrap().contains("_API_KEY"), "{attempt}");
        assert!(world.counted(Metric::ProviderTrouble) > 0);
    });
}

#[test]
fn the_provider_asks_for_exactly_the_amount_or_the_next_whole_unit() {
    for_each(starts(), |way| {
        let mut world = world_of(&[way.source]);
        for (place, &(owed, asked)) in way.amounts.iter().enumerate() {
            let name = format!("order-{place}");
            world.owe(&name, owed);
            let (_, attempt) = world.start(&name, &way.body(&name));
            assert_has(
                &attempt,
                json!({ "status": "waiting", "amount_minor": asked.minor, "currency": asked.currency }),
            );
            assert_eq!(world.starts_at(way.source)[place].money, asked);
            world.answer_with(&attempt, Choice::Pays);
            assert_has(
                &world.order(&name),
                json!({ "status": "paid", "paid_minor": asked.minor, "due_minor": 0 }),
            );
        }
    });
}

#[test]
fn a_reference_and_a_description_of_awkward_characters_work() {
    let name: String = "Ɔdɛ/№ 7&'\"<b>%2F?#\\ 注文😀+=;".chars().cycle().take(254).chain(['.']).collect();
    for_each(starts(), |way| {
        let (mut world, money) = (world_of(&[way.source]), way.amounts[0].0);
        let order = json!({ "reference": name, "amount_minor": money.minor, "currency": money.currency, "description": "L'été & 注文 *!%@" });
        assert_eq!(world.post_order(order).0, 201);
        let (status, attempt) = world.start("k", &way.body(&name));
        assert_eq!((status, &attempt["status"]), (201, &json!("waiting")), "{attempt}");
        world.answer_with(&attempt, Choice::Pays);
        assert_eq!(world.order_events(&name), [format!("paid {}", way.minor())]);
        let id = world.listed(&attempt)["transaction_id"].clone();
        assert_eq!(world.payment(&key(way.source, id.as_str().unwrap()))["reference"], name);
    });
}

/// The providers at which a page whose answer was lost can never be handed out.
const LOSE_THE_PAGE: [&str; 4] = ["paystack", "hubtel", "orange", "pawapay"];

#[test]
fn after_a_lost_answer_the_payer_is_asked_once_and_the_payment_finds_its_order() {
    for_each(pairs(starts(), [Fault::LostAnswer, Fault::LostAnswerAs(502)]), |(way, fault)| {
        let mut world = way.world();
        world.fail_next_start(&way, fault);
        let (before, began) = (world.starts_at(way.source).len(), world.now());
        let mut body = way.body("a");
        body["network"] = "mtn".into();
        let (status, attempt) = world.start("k", &body);
        assert_eq!((status, &attempt["status"]), (201, &json!("unknown")));
        assert!(world.now().since(began) < SECOND * 10);
        assert_eq!(world.start("k", &body).0, 200);
        world.run_for(SECOND * 30);

        let attempt = world.asked(&attempt);
        if way.action == "redirect" && LOSE_THE_PAGE.contains(&way.source) {
            return assert_has(
                &attempt,
                json!({ "status": "failed", "reason": "The payment page could not be opened. Try again." }),
            );
        }
        assert_eq!(
            attempt["status"],
            if row_of(way.source).provider == "mpesa" { "unknown" } else { "waiting" }
        );
        world.answer_with(&attempt, Choice::Pays);
        world.run_for(HOUR);
        assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
        assert_eq!(
            (world.listed(&attempt)["status"].as_str(), world.order_concerns("a")),
            (Some("paid"), vec![])
        );
        if way.action == "prompt" {
            assert_eq!(world.starts_at(way.source).len(), before + 1);
        }
    });
}

#[test]
fn a_request_that_never_arrived_is_sent_again_only_where_that_is_harmless() {
    for_each(starts(), |way| {
        let mut world = way.world();
        world.fail_next_start(&way, Fault::Hang);
        let before = world.starts_at(way.source).len();
        let mut body = way.body("a");
        body["network"] = "mtn".into();
        let (_, attempt) = world.start("k", &body);
        world.run_for(MINUTE * 20);
        let (sent_again, status) = match (way.source, way.action) {
            ("daraja" | "paybill", _) => (0, "unknown"),
            ("airtel" | "orange", _) | ("rabbit", "prompt") => (0, "failed"),
            _ => (1, "waiting"),
        };
        assert_eq!(world.starts_at(way.source).len(), before + sent_again);
        let now = world.listed(&attempt);
        assert!(now["status"] == status || (status == "waiting" && now["status"] == "expired"), "{now}");
        assert_eq!(world.order_concerns("a") == ["attempt_in_doubt"], status == "unknown");
    });
}

#[test]
fn after_a_restore_a_repeat_asks_again_only_where_the_provider_makes_the_id() {
    for_each(starts(), |way| {
        let mut world = way.world();
        let backup = world.back_up();
        let mut body = way.body("a");
        // Airtel never says what it collected, so only the shop can say what the first request was for.
        if way.source == "airtel" {
            body["amount_minor"] = way.minor().into();
        }
        let (_, first) = world.start("k", &body);
        world.restore(backup);
        let (_, again) = world.start("k", &body);
        world.run_for(SECOND * 30);
        let makes_another = ["daraja", "paybill", "wave", "flutterwave"].contains(&way.source)
            || (way.source, way.action) == ("rabbit", "redirect");
        assert_eq!(world.starts_at(way.source).len(), if makes_another { 2 } else { 1 });
        assert_eq!(again["id"], first["id"]);
        // Orange answers only to a token that went with the table.
        if way.source != "orange" {
            world.answer_with(&first, Choice::Pays);
            world.run_for(UNHURRIED);
            assert_eq!(world.order_events("a"), [format!("paid {}", way.minor())]);
        }
    });
}
