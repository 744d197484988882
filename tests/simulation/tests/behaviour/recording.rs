use sika_core::message::Task;

use crate::support::*;

#[test]
fn the_event_has_every_field_of_the_public_shape() {
    let mut world = world_without_keys();
    let key = key("rabbit", "019077000311");
    world.register(&key, json!({ "reference": "basket-77", "amount": "75.50", "currency": "ghs", "metadata": { "cart": [1] } }));
    world.send("rabbit", &fixture("webrabbit", "approved"));

    let event: Value = serde_json::from_slice(&world.state().shop[&key][0].body).unwrap();
    let data = &event["data"];
    let expected = json!({
        "id": "evt_f12ff88cc927f8f6f7b77a2737aebaa1", "type": "payment.approved", "timestamp": "2026-10-05T09:00:05Z", "sequence": 1,
        "data": {
            "transaction_id": "019077000311", "source": "rabbit", "provider": "webrabbit", "mode": "live",
            "reference": "basket-77", "typed_reference": null, "attempt_id": null, "provider_reference": "NET-5521",
            "status": "approved", "resolved_status": "approved", "reason_code": "approved", "reason": "Collected", "code": "000",
            "currency": "GHS", "amount": "75.50", "amount_minor": 7550, "fee_minor": 1133, "refunded_minor": 0,
            "chargeback_minor": 0, "dispute": null, "balance_minor": 7550,
            "expected": { "amount": "75.50", "amount_minor": 7550, "currency": "GHS" },
            "payer": { "phone": "+233550000007", "email": null, "name": null }, "metadata": { "cart": [1] },
            "created_at": data["created_at"], "updated_at": data["updated_at"], "settled_at": data["settled_at"],
            "reversed_at": null, "correction": null,
        },
    });
    assert_eq!(event, expected);
    assert!(data["created_at"].as_str().unwrap().starts_with("2026-10-05T09:00:05.0"));
    assert_eq!(data["settled_at"], "2026-10-05T09:00:04.000Z", "the time of the provider's event");
}

#[test]
fn ten_copies_at_once_give_one_event() {
    let mut world = world();
    let key = world.sale("rabbit", 1, "42.50");
    let callback = world.happen(&key, Step::Approve).remove(0);
    let source = world.state().account("rabbit").source.clone();
    for age in 0..10 {
        let headers = callback.headers(&source, world.now() - SECOND * (age / 2));
        assert_eq!(world.ingest(&source.name, "", &headers, &callback.body), 200);
    }
    world.run_for(MINUTE);
    assert_eq!(world.events(&key), ["approved 4250"]);
    assert_eq!(world.calls("delivery"), 1);
}

#[test]
fn a_payment_takes_three_writes_and_a_late_replay_one_read_besides_the_log_and_a_look_for_erasures() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "42.50");
    let callbacks = world.tell(&key, Step::Approve);
    assert_eq!(world.calls("put"), 3);

    let before = world.state().counts.clone();
    world.post("rabbit", &callbacks[0]);
    world.run_for(SECOND * 3);
    let after = world.state().counts.clone();
    let extra: Vec<_> = after.into_iter().filter(|(name, count)| before.get(name) != Some(count)).collect();
    assert_eq!(extra, [("get", 3), ("get marks", 1), ("put in log", 2), ("webhook", 2)]);
}

#[test]
fn a_put_whose_reply_is_lost_is_still_delivered() {
    let mut world = world();
    let key = world.sale("rabbit", 1, "42.50");
    world.state().planned.push(Moment::PutReplyLost);
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["approved 4250"]);
    assert_eq!(world.calls("put"), 4);
}

#[test]
fn a_replay_finishes_the_work_of_a_processor_that_died_after_its_write() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "42.50");
    world.state().planned.push(Moment::CrashAfterPut);
    let callbacks = world.tell(&key, Step::Approve);
    assert!(world.events(&key).is_empty());
    world.post("rabbit", &callbacks[0]);
    world.run_for(SECOND);
    assert_eq!(world.events(&key), ["approved 4250"]);
}

#[test]
fn failed_then_approved_delivers_the_approval() {
    let mut world = world_without_keys();
    world.send("rabbit", &fixture("webrabbit", "failed"));
    let key = key("rabbit", "019077000311");
    assert_has(
        &world.payment(&key),
        json!({ "status": "failed", "reason_code": "failed", "code": null, "settled_at": null }),
    );
    world.send("rabbit", &fixture("webrabbit", "approved"));
    assert_eq!(world.events(&key), ["failed 0", "approved 7550"]);
}

#[test]
fn a_late_failure_does_not_undo_an_approval() {
    let mut world = world_without_keys();
    world.send("rabbit", &fixture("webrabbit", "approved"));
    let key = key("rabbit", "019077000311");
    let before = world.payment(&key);
    world.send("rabbit", &fixture("webrabbit", "failed"));
    assert_eq!(world.events(&key), ["approved 7550"]);
    assert_eq!(world.payment(&key), before);
}

#[test]
fn a_reversal_that_overtakes_its_approval_comes_alone() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "42.50");
    let approval = world.happen(&key, Step::Approve);
    world.tell(&key, Step::Reverse);
    world.post("rabbit", &approval[0]);
    world.run_for(MINUTE);
    assert_eq!(world.events(&key), ["reversed 0"]);
    assert!(world.payment(&key)["reversed_at"].is_string());
}

#[test]
fn only_needed_fields_are_read() {
    for (number, metadata) in
        ["\"\"", "0", "[]", "null", "{\"reference\":{}}", "\"\\ud800\"", "1e999"].iter().enumerate()
    {
        let mut world = world_without_keys();
        world.send("stripe", &edit(&fixture("stripe", "approved"), r#"{"reference":"basket-77"}"#, metadata));
        assert_eq!(world.events(&key("stripe", "pi_7Qd2")), ["approved 7550"], "metadata {number}");
    }
}

#[test]
fn a_webhook_processed_two_hours_after_its_receipt_is_delivered() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "42.50");
    let (callback, source) =
        (world.happen(&key, Step::Approve).remove(0), world.state().account("rabbit").source.clone());
    let headers = callback
        .headers(&source, world.now())
        .iter()
        .map(|(n, v)| (n.parse().unwrap(), v.parse().unwrap()))
        .collect();
    let webhook = source.verify("", &headers, &callback.body, world.now()).unwrap();
    world.enqueue(sika_engine::ports::Queue::Inbox, Task::Webhook(webhook).into(), HOUR * 2);
    world.run_for(HOUR * 2 + SECOND);
    assert_eq!(world.events(&key), ["approved 4250"]);
    assert_eq!(world.payment(&key)["created_at"], "2026-10-05T09:00:05.000Z");
}

#[test]
fn a_dashboard_test_event_is_counted_and_changes_nothing() {
    let mut world = world();
    world
        .send("rabbit", &edit(&fixture("webrabbit", "approved"), "\"mode\"", "\"test_event\":true,\"mode\""));
    assert_eq!((world.counted(Metric::Ignored), world.calls("put")), (1, 0));
}

#[test]
fn an_unreadable_body_becomes_a_dead_letter_whole_and_its_batch_goes_on() {
    let mut world = world_without_keys();
    let bad: &[u8] = b"\xff\xfe not json \0";
    world.post("rabbit", &Callback::of(bad.into()));
    world.send("rabbit", &fixture("webrabbit", "approved"));

    assert_eq!(world.events(&key("rabbit", "019077000311")), ["approved 7550"]);
    let letters = world.state().dead_letters.clone();
    assert!(
        matches!(&letters[..], [letter] if matches!(&letter.task, Task::Webhook(webhook) if webhook.body() == bad))
    );
    assert!(letters[0].reason.as_ref().unwrap().contains("not JSON"));
}

#[test]
fn a_second_approval_with_another_amount_is_flagged_and_not_followed() {
    let mut world = world();
    world.send("generic", &fixture("generic", "approved"));
    world.send("generic", &edit(&fixture("generic", "approved"), "75.5", "755"));
    let key = key("generic", "gw-3318");
    assert_eq!(world.events(&key), ["approved 7550"]);
    assert_eq!(
        world.concerns(&key),
        ["disagreement: recorded as GHS 75.50, but the provider also says GHS 755.00"]
    );
    assert_eq!((world.counted(Metric::Flagged), world.counted(Metric::ProviderTrouble)), (1, 1));
}

#[test]
fn only_finished_payments_expire_and_after_400_days() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "42.50");
    world.state().mood = Mood::Refusing(500);
    world.tell(&key, Step::Approve);
    assert_eq!(world.state().record(&key).unwrap().expires_at, None);
    world.state().mood = Mood::Well;
    world.run_for(MINUTE);
    assert_eq!(world.state().record(&key).unwrap().expires_at.unwrap().date(), "2027-11-09");
}

#[test]
fn an_approval_from_before_start_at_is_recorded_and_never_sent_but_its_reversal_is() {
    let mut world =
        world_with(|file, _| file["sources"]["rabbit"]["start_at"] = json!("2026-10-05T09:30:00Z"));
    let old = world.sale("rabbit", 1, "10");
    world.tell(&old, Step::Approve);
    world.register(&old, json!({ "reference": "late" }));
    world.run_for(HOUR);
    let new = world.sale("rabbit", 2, "20");
    world.tell(&new, Step::Approve);
    assert_eq!((world.events(&old).len(), &world.payment(&old)["status"]), (0, &json!("approved")));
    assert_eq!(world.events(&new), ["approved 2000"]);
    world.tell(&old, Step::Reverse);
    assert_eq!(world.events(&old), ["reversed 0"]);
}

#[test]
fn events_recorded_while_delivery_is_off_are_not_sent_later() {
    let mut world = world_with(|file, _| file["destination"]["deliver"] = json!(false));
    let key = world.sale("rabbit", 1, "10");
    let callbacks = world.tell(&key, Step::Approve);
    world.state().settings = sika_simulation::settings(|_, _| ()).into();
    world.post("rabbit", &callbacks[0]);
    world.register(&key, json!({ "reference": "late" }));
    world.redeliver(&key, true);
    world.run_for(MINUTE * 5);
    assert_eq!((world.calls("delivery"), &world.payment(&key)["status"]), (0, &json!("approved")));
}
