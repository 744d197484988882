//! Nothing that a provider does holds work up for long, or in silence.

use crate::support::*;

#[test]
fn a_list_that_repeats_its_page_raises_the_alarm_and_ends_a_reconciliation() {
    for_each(listed(), |source| {
        let mut world = still_world(source);
        world.state().account(source).page_size = 2;
        world.state().account(source).standing_fault = Some(Fault::RepeatedPage);
        let keys: Vec<Key> = (0..7)
            .map(|_| {
                let key = world.open(source, 9000);
                world.happen(&key, Step::Approve);
                world.run_for(SECOND);
                key
            })
            .collect();
        assert!(world.reconcile(source, TODAY, false).last().unwrap().starts_with("error"));
        world.tick_for(MINUTE * 20, MINUTE);
        assert!(world.counted(Metric::ProviderTrouble) > 0);

        world.state().account(source).standing_fault = None;
        world.tick_for(MINUTE * 20, MINUTE);
        assert!(keys.iter().all(|key| world.events(key) == ["approved 9000"]));
    });
}

#[test]
fn a_list_of_refunds_that_repeats_its_page_is_never_taken_for_the_whole() {
    for_each(["paystack", "flutterwave", "stripe"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.state().account(source).page_size = 2;
        world.state().account(source).standing_fault = Some(Fault::RepeatedPage);
        for _ in 0..5 {
            world.happen(&key, Step::Refund(100));
        }
        assert!(world.reconcile(source, TODAY, false).contains(&"unchecked -".into()));
    });
}

#[test]
fn a_list_whose_cursors_go_round_in_a_circle_ends_a_reconciliation() {
    let mut world = still_world("paystack");
    let page = |reference, next| json!({ "data": [{ "reference": reference, "status": "abandoned" }], "meta": { "next": next } });
    world.answer("/transaction?", page("a", "two"));
    world.answer("next=two", page("b", "three"));
    world.answer("next=three", page("c", "two"));
    assert!(world.reconcile("paystack", TODAY, false)[0].starts_with("error"));
    world.tick_for(MINUTE * 20, MINUTE);
    assert!(world.counted(Metric::ProviderTrouble) > 0);
}

#[test]
fn a_start_at_years_back_does_not_delay_the_sweep_of_new_payments() {
    for_each(listed(), |source| {
        let mut world = still_world(source);
        world.deploy(|file, _| file["sources"][source]["start_at"] = json!("2019-01-01T00:00:00Z"));
        world.sweep();
        let key = world.open(source, 9000);
        world.learn(&key, Step::Approve, Way::Sweep);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_retry_after_that_holds_a_unix_time_stops_a_source_for_15_minutes_at_most() {
    for_each(["rabbit", "momo", "wave", "paystack", "stripe", "hubtel", "flutterwave"], |source| {
        let mut world = still_world(source);
        world.state().account(source).next_faults.push_back(Fault::LongWait);
        let key = world.open(source, 9000);
        world.happen(&key, Step::Approve);
        world.register(&key, json!({}));
        world.tick_for(MINUTE * 16, MINUTE);
        assert_eq!(world.events(&key), ["approved 9000"]);
        world.refresh(&key);
    });
}

#[test]
fn a_token_call_that_hangs_holds_up_no_other_source_s_webhooks() {
    let mut world = world_of(&["momo", "generic"]);
    world.state().account("momo").standing_fault = Some(Fault::Hang);
    for _ in 0..55 {
        let callback = world.happen(&world.open("momo", 9000), Step::Approve).remove(0);
        world.post("momo", &callback);
        let key = world.open("generic", 9000);
        world.post("generic", &world.happen(&key, Step::Approve)[0]);
        world.run_for(SECOND * 2);
        assert_eq!(world.events(&key), ["approved 9000"], "{key}");
    }
}

#[test]
fn two_hundred_replays_of_a_refund_webhook_cost_few_writes_and_lookups() {
    for_each(
        pairs(["paystack", "stripe", "flutterwave", "hubtel"], [std::time::Duration::ZERO, SECOND / 50]),
        |(source, gap)| {
            let mut world = still_world(source);
            let key = world.paid(source, 9000);
            let webhook = world.tell(&key, Step::Refund(9000)).remove(0);
            let before = ["put", "provider call"].map(|name| world.calls(name));
            for _ in 0..200 {
                world.post(source, &webhook);
                world.run_for(gap);
            }
            world.run_for(MINUTE);
            let (writes, calls) = (world.calls("put") - before[0], world.calls("provider call") - before[1]);
            // A webhook's first write is a guess that the payment is new, and the table refuses it.
            assert!(writes < 260 && calls < 30, "{writes} writes, {calls} calls");
            assert_eq!((world.events(&key).len(), world.state().unhandled_webhooks), (2, 0));
        },
    );
}

#[test]
fn retry_after_is_obeyed_by_every_processor() {
    let mut world = world_of(&["rabbit"]);
    for number in 0..5 {
        let key = world.sale("rabbit", number, "10");
        world.register(&key, json!({}));
    }
    let refusal =
        sika_core::wire::Response { status: 429, retry_after: Some("120".into()), body: Vec::new() };
    world.state().scripts.push(("rabbit".into(), refusal));
    world.run_for(SECOND * 2);
    world.state().scripts.clear();
    world.run_for(SECOND * 118);
    assert_eq!(world.state().account("rabbit").calls, 1, "only the first sweep, before any of this");
    world.run_for(MINUTE);
    assert!(world.state().account("rabbit").calls > 5);
}

#[test]
fn a_hanging_or_slow_provider_holds_up_another_source_by_a_few_seconds_at_most() {
    for slowness in [HOUR, SECOND * 6, SECOND * 3] {
        let mut world = world_of(&["momo", "generic"]);
        for number in 0..500 {
            let key = world.sale("momo", number, "10");
            world.register(&key, json!({}));
        }
        world.state().provider_slowness = slowness;
        for number in 0..40 {
            let key = world.sale("generic", number, "10");
            world.tell(&key, Step::Approve);
            world.run_for(SECOND * 3);
            assert_eq!(
                world.events(&key).len(),
                1,
                "webhook {number}, with a provider that takes {slowness:?}"
            );
        }
    }
}

#[test]
fn a_provider_that_always_takes_six_seconds_is_still_heard() {
    let mut world = world_of(&["momo"]);
    world.state().provider_slowness = SECOND * 6;
    let key = world.sale("momo", 1, "10");
    world.tell(&key, Step::Approve);
    world.run_for(SECOND * 30);
    assert_eq!(world.events(&key), ["approved 1000"]);
}
