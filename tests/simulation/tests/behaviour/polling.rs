use std::time::Duration;

use crate::support::*;

/// The sources that are polled from the start.
fn polled() -> Vec<&'static str> {
    sources_where(|source| source.has_api() && source.profile.first_poll_after.is_zero())
}

#[test]
fn with_every_callback_dropped_a_registered_payment_is_delivered_within_4_s_of_settling() {
    let often = sources_where(|source| source.profile.few_polls.is_none());
    for source in polled().into_iter().filter(|source| often.contains(source)) {
        let mut world = world_of(&[source]);
        for after_millis in (0..60_000).step_by(1370) {
            let key = world.open(source, 1000);
            world.register_for(&key, 1000, None);
            world.run_for(Duration::from_millis(after_millis));
            world.happen(&key, Step::Approve);
            world.run_for(SECOND * 4);
            assert_eq!(world.events(&key).len(), 1, "{source}, settled after {after_millis} ms");
        }
    }
}

#[test]
fn with_its_webhook_lost_a_hosted_checkout_is_delivered_by_the_next_poll_or_sweep() {
    let settled_after = [(0, 2), (3, 3), (8, 7), (30, 11), (200, 62), (700, 2100)];
    for_each(pairs(["paystack", "stripe", "wave"], settled_after), |(source, (age, within))| {
        let mut world = world_of(&[source]);
        let key = world.open(source, 1000);
        world.register_for(&key, 1000, None);
        world.run_for(SECOND * age);
        world.happen(&key, Step::Approve);
        world.run_for(SECOND * within);
        assert_eq!(world.approvals(), 1);
    });
}

#[test]
fn polling_slows_down_and_ends_unresolved_after_72_hours() {
    let mut world = world_of(&["momo"]);
    let key = world.sale("momo", 1, "10");
    world.register(&key, json!({}));
    let mut calls_in = |span| {
        let before = world.calls("provider call");
        world.run_for(span);
        world.calls("provider call") - before
    };
    let calls = [MINUTE, MINUTE * 4, HOUR * 71].map(&mut calls_in);
    assert!((20..=22).contains(&calls[0]) && (23..=26).contains(&calls[1]) && calls[2] < 50, "{calls:?}");
    assert!(world.events(&key).is_empty());

    world.run_for(HOUR);
    assert_eq!(world.events(&key), ["unresolved 0"]);
    assert_eq!(world.payment(&key)["status"], "pending");
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["unresolved 0", "approved 1000"]);
}

#[test]
fn a_pending_payment_that_cannot_be_looked_up_ends_unresolved_too() {
    let mut world = world_of(&["generic"]);
    let key = world.sale("generic", 1, "10");
    world.tell(&key, Step::Prompt);
    world.run_for(HOUR * 72 + MINUTE * 2);
    assert_eq!(world.events(&key), ["unresolved 0"]);
}

#[test]
fn a_webhook_and_a_poll_at_the_same_instant_give_one_event() {
    let mut world = world_of(&["rabbit"]);
    for lead_millis in (900..1400).step_by(10) {
        let key = world.sale("rabbit", lead_millis, "10");
        world.register(&key, json!({}));
        let callbacks = world.happen(&key, Step::Approve);
        world.run_for(Duration::from_millis(lead_millis));
        world.post("rabbit", &callbacks[0]);
        world.run_for(SECOND * 10);
        assert_eq!(world.events(&key), ["approved 1000"]);
    }
}

#[test]
fn mtn_without_a_callback_is_delivered_by_polling_with_one_token() {
    let mut world = world_with(|file, secrets| {
        file["sources"].as_object_mut().unwrap().retain(|name, _| name == "momo");
        secrets.remove("SIKA_MOMO_WEBHOOK_SECRET");
    });
    let key = world.sale("momo", 1, "42.50");
    world.register(&key, json!({}));
    world.run_for(SECOND * 6);
    assert_eq!(world.post("momo", &world.happen(&key, Step::Approve)[0]), 401, "this source is polled only");
    world.run_for(SECOND * 3);
    assert_eq!(world.events(&key), ["approved 4250"]);
    assert!(world.calls("provider call") <= 3 + 1, "three lookups, and one token for all processors");
}

#[test]
fn mtn_tokens_are_reused_and_renewed() {
    let mut world = world_of(&["momo"]);
    for number in 0..100 {
        let key = world.sale("momo", number, "10");
        world.tell(&key, Step::Approve);
        assert_eq!(world.events(&key), ["approved 1000"]);
        world.run_for(MINUTE);
    }
    assert_eq!(world.calls("provider call"), 100 + 3, "a token serves for 50 minutes");
}

#[test]
fn no_404_500_time_out_bad_key_or_web_page_fails_a_payment() {
    for source in polled() {
        let mut world = world_of(&[source]);
        let key = world.sale(source, 1, "10");
        let minor = world.state().account(source).sales()[0].money.minor;
        world.register_for(&key, minor, None);
        for fault in [Fault::Status(500), Fault::Status(429), Fault::Hang, Fault::Html, Fault::Status(401)] {
            assert_eq!(world.counted(Metric::ProviderTrouble), 0, "{source} before {fault:?}");
            world.state().account(source).standing_fault = Some(fault);
            world.run_for(MINUTE * 2);
            assert_eq!(
                (&world.payment(&key)["status"], world.events(&key).len()),
                (&json!("pending"), 0),
                "{source} {fault:?}"
            );
        }
        world.run_for(MINUTE * 5);
        assert!(world.counted(Metric::ProviderTrouble) > 0, "a bad key raises the alarm for {source}");
        world.state().account(source).standing_fault = Some(Fault::Status(404));
        world.run_for(MINUTE * 2);
        assert_eq!(
            (&world.payment(&key)["status"], world.events(&key).len()),
            (&json!("pending"), 0),
            "{source}"
        );
        world.state().account(source).standing_fault = None;
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 15);
        assert!(matches!(&world.events(&key)[..], [event] if event.starts_with("approved")), "{source}");
    }
}

#[test]
fn failed_polls_keep_to_the_schedule() {
    let mut world = world_of(&["momo"]);
    let key = world.sale("momo", 1, "10");
    world.state().account("momo").standing_fault = Some(Fault::Status(500));
    world.register(&key, json!({}));
    world.run_for(SECOND * 45);
    world.state().account("momo").standing_fault = None;
    world.happen(&key, Step::Approve);
    world.run_for(SECOND * 4);
    assert_eq!(world.events(&key), ["approved 1000"]);
}

#[test]
fn a_provider_that_is_down_for_15_minutes_raises_the_alarm() {
    let mut world = world_of(&["momo"]);
    let key = world.sale("momo", 1, "10");
    world.state().account("momo").standing_fault = Some(Fault::Status(503));
    world.register(&key, json!({}));
    world.run_for(MINUTE * 14);
    assert_eq!(world.counted(Metric::ProviderTrouble), 0);
    world.run_for(MINUTE * 10);
    assert!(world.counted(Metric::ProviderTrouble) > 0);
}

#[test]
fn a_forged_mtn_success_approves_nothing() {
    let mut world = world_of(&["momo"]);
    let (failed, invented) =
        (world.sale("momo", 1, "10"), key("momo", "0a0a0a0a-0000-4000-8000-000000000000"));
    world.happen(&failed, Step::Fail);
    for key in [&failed, &invented] {
        let path_id = Some(key.transaction_id.to_string().to_uppercase());
        assert_eq!(
            world.post("momo", &Callback { path_id, ..Callback::of(fixture("mtn-momo", "approved").into()) }),
            200
        );
    }
    world.run_for(MINUTE);
    assert_eq!(world.events(&failed), ["failed 0"]);
    assert_has(
        &world.payment(&failed),
        json!({ "amount": "10.00", "reference": "order-1", "reason_code": "insufficient_funds" }),
    );
    assert_eq!(
        world.call("GET", &format!("/v1/transactions/{}", invented.transaction_id), "reader", "").0,
        404
    );
    assert_eq!(world.call("GET", "/v1/transactions", "reader", "").1["items"].as_array().unwrap().len(), 1);

    world.run_for(MINUTE * 6);
    let doubt = "unconfirmed: it was reported that it is approved, and the provider has not confirmed it";
    assert_eq!([world.concerns(&invented), world.concerns(&failed)], [[doubt], [doubt]]);
    world.run_for(DAY * 4);
    assert_eq!(world.events(&invented), [""; 0], "not even as unresolved");
}

#[test]
fn mtn_s_callback_finds_its_payment_by_registration_or_by_a_uuid_external_id() {
    let mut world = world_of(&["momo"]);
    let (registered, unregistered) = (world.sale("momo", 1, "10"), world.sale("momo", 2, "20"));
    world.register(&registered, json!({ "reference": "1042" }));
    world.run_for(HOUR);
    world.happen(&registered, Step::Approve);
    world.happen(&unregistered, Step::Approve);
    world.send("momo", r#"{"externalId":1042,"amount":10,"status":"SUCCESSFUL"}"#);
    world.send(
        "momo",
        &json!({ "externalId": unregistered.transaction_id.as_str().to_uppercase() }).to_string(),
    );
    assert_eq!(
        [world.events(&registered), world.events(&unregistered)],
        [["approved 1000"], ["approved 2000"]]
    );
}

#[test]
fn mtn_s_callback_needs_no_body_when_its_url_names_the_payment() {
    let mut world = world_of(&["momo"]);
    let key = world.sale("momo", 1, "10");
    world.post("momo", &Callback { body: Vec::new(), ..world.happen(&key, Step::Approve).remove(0) });
    world.run_for(SECOND * 3);
    assert_eq!(world.events(&key), ["approved 1000"]);
}

#[test]
fn a_correction_without_a_webhook_is_found_and_survives_a_replay_of_the_approval() {
    let mut world = world_of(&["rabbit"]);
    let key = world.sale("rabbit", 1, "42.50");
    let approval = world.tell(&key, Step::Approve);
    world.run_for(HOUR * 5);
    let corrected_at = world.now();
    assert!(world.happen(&key, Step::Correct).is_empty());
    world.run_for(HOUR * 20);
    world.post("rabbit", &approval[0]);
    world.run_for(MINUTE);

    assert_eq!(world.events(&key), ["approved 4250", "corrected 0"]);
    let correction = json!({ "previously_reported_status": "approved", "corrected_at": corrected_at });
    assert_has(
        &world.call("GET", "/v1/transactions/000000000001", "reader", "").1,
        json!({ "status": "failed", "reason_code": "settled_in_error", "settled_at": null, "reversed_at": null, "correction": correction }),
    );
    world.happen(&key, Step::Restore);
    world.run_for(HOUR * 2);
    assert_eq!(world.events(&key), ["approved 4250", "corrected 0", "updated 4250"]);
}

#[test]
fn an_approved_payment_is_checked_again_three_times() {
    let mut world = world_of(&["hubtel"]);
    let key = world.sale("hubtel", 1, "10");
    world.tell(&key, Step::Approve);
    let mut calls = Vec::new();
    for span in [MINUTE * 58, MINUTE * 4, HOUR * 23, DAY * 6, DAY * 3] {
        world.run_for(span);
        calls.push(world.calls("provider call"));
    }
    assert_eq!(calls, [1, 2, 3, 4, 4]);
}

#[test]
fn web_rabbit_s_reason_codes_and_sparse_records_are_read() {
    let mut world = world_of(&["rabbit"]);
    let cases = [
        ("pending", json!("prompt_sent"), "prompt_sent"),
        ("pending", json!(null), "pending"),
        ("failed", json!("prompt_expired"), "prompt_expired"),
        ("failed", json!("insufficient_funds"), "insufficient_funds"),
        ("failed", json!("declined"), "declined"),
        ("failed", json!("cancelled"), "cancelled"),
        ("failed", json!("upstream_error"), "upstream_error"),
        ("failed", json!("unsupported_network"), "failed"),
        ("failed", json!("settled_in_error"), "settled_in_error"),
        ("reversed", json!(null), "reversed"),
        ("approved", json!(null), "approved"),
    ];
    for (number, (status, given, expected)) in cases.into_iter().enumerate() {
        let key = key("rabbit", &format!("{number:012}"));
        let answer = json!({ "transaction_id": key.transaction_id, "resolved_status": status, "reason_code": given, "code": 51 });
        world.script(key.transaction_id.as_str(), 200, &answer.to_string());
        world.register(&key, json!({}));
        world.run_for(SECOND * 5);
        let balance = if status == "approved" { json!(null) } else { json!(0) };
        assert_has(
            &world.payment(&key),
            json!({ "status": status, "reason_code": expected, "code": "51", "amount": null, "balance_minor": balance }),
        );
    }
}

#[test]
fn with_500_payments_pending_no_rate_limit_is_exceeded_and_all_are_found() {
    for source in ["rabbit", "momo", "stripe", "paystack"] {
        let mut world = world_of(&[source]);
        let keys: Vec<Key> = (0..500).map(|number| world.sale(source, number, "10")).collect();
        keys.iter().for_each(|key| assert_eq!(world.register(key, json!({})).0, 201));
        world.run_for(MINUTE * 3);

        // A prompted lookup goes ahead of all those polls.
        let callback = world.happen(&keys[0], Step::Approve).remove(0);
        world.post(source, &callback);
        world.run_for(SECOND * 4);
        assert_eq!(world.events(&keys[0]).len(), 1, "{source}");

        keys[1..].iter().for_each(|key| drop(world.happen(key, Step::Approve)));
        world.run_for(MINUTE * 15);
        assert_eq!(keys.iter().filter(|key| world.events(key).len() == 1).count(), 500, "{source}");
        world.run_for(HOUR * 2);
        assert_eq!(world.state().account(source).calls_over_limit, 0, "{source}");
    }
}
