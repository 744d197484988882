use sika_engine::ports::Queue;

use crate::support::*;

fn attempts(world: &World, key: &Key) -> Vec<u64> {
    let times = world.state().shop[key][0].attempts.clone();
    times.iter().map(|at| at.since(times[0]).as_secs()).collect()
}

#[test]
fn another_dispatcher_takes_over_after_the_lease() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "10");
    world.state().planned.push(Moment::CrashBeforeShop);
    let callbacks = world.tell(&key, Step::Approve);
    world.post("rabbit", &callbacks[0]);
    world.run_for(SECOND * 20);
    assert!(world.events(&key).is_empty(), "the lease still holds");
    world.run_for(MINUTE);
    assert_eq!(world.events(&key), ["approved 1000"]);
}

#[test]
fn an_acceptance_that_was_not_recorded_is_sent_again_unchanged() {
    let mut world = world_without_keys();
    let key = world.sale("rabbit", 1, "10");
    world.state().planned.push(Moment::CrashAfterShop);
    world.tell(&key, Step::Approve);
    // The shop's checks fail the test if this leaks into the repeated body.
    world.register(&key, json!({ "metadata": { "added": "between the attempts" } }));
    world.run_for(MINUTE * 20);
    assert_eq!((world.events(&key).len(), attempts(&world, &key).len()), (1, 2));
}

#[test]
fn retries_start_within_5_s_grow_to_15_minutes_and_raise_the_alarm_after_15() {
    let mut world = world_of(&["generic"]);
    let key = world.sale("generic", 1, "10");
    world.state().mood = Mood::Refusing(302);
    let began = world.now();
    world.tell(&key, Step::Approve);
    world.run_for(HOUR * 3);

    let waits: Vec<u64> = attempts(&world, &key).windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(
        waits[0] < 5 && *waits.last().unwrap() > 700 && waits.iter().all(|&wait| wait <= 901),
        "{waits:?}"
    );
    assert_eq!(world.state().metrics[&Metric::DeliveriesFailing].1.since(began).as_secs() / 60, 15);
}

#[test]
fn an_event_is_parked_after_7_days_and_holds_back_later_ones_until_redelivered() {
    let mut world = world_of(&["generic"]);
    let key = world.sale("generic", 1, "10");
    world.state().mood = Mood::Refusing(500);
    world.tell(&key, Step::Approve);
    world.run_for(DAY * 7 + HOUR);
    assert_eq!(attempts(&world, &key).last().unwrap() / 3600, 7 * 24);

    world.state().mood = Mood::Well;
    world.tell(&key, Step::Reverse);
    let alarms = world.counted(Metric::DeliveriesFailing);
    world.run_for(HOUR);
    assert!(world.events(&key).is_empty());
    assert_eq!(world.counted(Metric::DeliveriesFailing) - alarms, 60, "each tick keeps the alarm raised");
    world.redeliver(&key, false);
    assert_eq!(world.events(&key), ["approved 1000", "reversed 0"]);
}

#[test]
fn redelivery_sends_accepted_events_again_in_order() {
    let mut world = world_of(&["generic"]);
    let key = world.sale("generic", 1, "10");
    world.tell(&key, Step::Approve);
    world.tell(&key, Step::Reverse);
    world.state().allows_redelivery = true;
    world.redeliver(&key, true);
    let received = world.state().shop[&key].clone();
    assert_eq!(received.iter().map(|event| event.attempts.len()).collect::<Vec<_>>(), [2, 2]);
    assert!(received[0].attempts[1] < received[1].attempts[1]);
}

#[test]
fn recording_keeps_up_while_the_shop_hangs_for_two_hours() {
    let mut world = world_of(&["generic"]);
    world.state().mood = Mood::Hanging;
    let (mut keys, mut deepest) = (Vec::new(), 0);
    for number in 0..2400 {
        let key = world.sale("generic", number, "10");
        world.tell(&key, Step::Approve);
        assert_eq!(world.payment(&key)["status"], "approved", "recorded within 3 s");
        if number % 10 == 0 {
            world.post("generic", &world.happen(&key, Step::Reverse)[0]);
        }
        keys.push(key);
        deepest = deepest.max(world.state().depth(Queue::Outbox));
    }
    assert!(
        (100..keys.len()).contains(&deepest),
        "a backlog formed, and the tick did not pile onto it: {deepest}"
    );

    world.state().mood = Mood::Well;
    world.run_for(MINUTE * 17);
    for (number, key) in keys.iter().enumerate() {
        assert_eq!(
            world.events(key),
            ["approved 1000", "reversed 0"][..if number % 10 == 0 { 2 } else { 1 }]
        );
    }
}

#[test]
fn a_payment_with_endless_events_and_long_text_stays_small_and_loses_nothing() {
    let mut world = world_with(|file, _| {
        file["sources"]["generic"]["fields"] = json!({ "refunded": "/refunded", "reason": "/why" })
    });
    let key = key("generic", "big");
    world.register(&key, json!({ "metadata": "m".repeat(8000) }));
    world.state().mood = Mood::Refusing(500);
    let long = "\"".repeat(5000);
    for refunded in 0..300 {
        let body = json!({ "transactionId": "big", "status": "success", "amount": 1000, "currency": "GHS", "refunded": refunded, "reference": long, "why": long });
        world.send("generic", &body.to_string());
    }
    assert!(sika_core::json::to_string(world.state().record(&key).unwrap()).len() < 200_000);
    world.state().mood = Mood::Well;
    world.run_for(MINUTE * 20);
    assert_eq!(world.events(&key).last().unwrap(), "refunded 70100");
}

#[test]
fn after_two_days_without_the_table_the_webhook_is_recorded_and_nothing_is_a_dead_letter() {
    let mut world = world_of(&["generic"]);
    let (earlier, later) = (world.sale("generic", 1, "10"), world.sale("generic", 2, "20"));
    // The first has a hint on its way when the outage begins, and the second only its webhook.
    world.state().mood = Mood::Refusing(503);
    world.tell(&earlier, Step::Approve);
    world.post("generic", &world.happen(&later, Step::Approve)[0]);
    world.state().faults.throttle = 10_000;
    world.state().mood = Mood::Well;
    world.run_for(DAY * 2);
    assert!(world.state().record(&later).is_none() && !world.state().shop[&earlier][0].is_taken);

    world.state().faults.throttle = 0;
    world.run_for(MINUTE * 11);
    assert!(world.state().shop[&earlier][0].is_taken);
    assert_eq!(world.events(&later), ["approved 2000"]);
    assert_eq!(world.state().dead_letters, []);
}

#[test]
fn taking_up_deliveries_after_a_restart_spends_no_call_on_pending_payments() {
    let mut world = still_world("momo");
    world.state().faults.lost_hint = 10_000;
    for _ in 0..500 {
        world.register_for(&world.open("momo", 9000), 9000, None);
    }
    let paid = world.open("momo", 9000);
    world.learn(&paid, Step::Approve, Way::Refresh);
    assert_eq!(world.events(&paid), [""; 0]);

    world.state().faults.lost_hint = 0;
    let (engine, sends) = (world.engine(), world.calls("send"));
    world.run(async move { engine.tick().resume_deliveries().await.unwrap() });
    assert_eq!(world.calls("send") - sends, 1);
    world.run_for(SECOND);
    assert_eq!(world.events(&paid), ["approved 9000"]);
}
