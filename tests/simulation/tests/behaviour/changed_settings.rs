//! A changed setting applies to the payments that are already there.

use sika_engine::ports::Slot;

use crate::support::*;

/// The others' callbacks are not believed, so they do not start without a key.
const WITH_OPTIONAL_KEYS: [&str; 4] = ["rabbit", "wave", "paystack", "stripe"];

#[test]
fn a_payment_registered_before_the_key_was_added_is_polled_within_two_ticks() {
    for_each(pairs(WITH_OPTIONAL_KEYS, [MINUTE, DAY * 2, DAY * 5]), |(source, wait)| {
        let mut world = still_world_with(source, false);
        let (key, _) = world.old_sale(source, 9000, HOUR * 2);
        world.register(&key, json!({}));
        world.tick_for(wait, wait / 4);
        world.deploy(|_, _| ());
        world.sweep();
        assert_eq!(world.events(&key).last().map(String::as_str), Some("approved 9000"));
    });
}

#[test]
fn a_refund_that_waits_for_its_lookup_outlasts_a_restart_without_the_key() {
    for_each([MINUTE * 4, DAY * 4], |outage| {
        let (mut world, source) = (still_world("paystack"), "paystack");
        let key = world.paid(source, 9000);
        world.state().account(source).standing_fault = Some(Fault::Status(500));
        world.tell(&key, Step::Refund(9000));
        world.remove_keys();
        world.tick_for(outage, outage / 4);
        assert_eq!(world.concern_kinds(&key), ["cannot_ask"]);

        world.state().account(source).standing_fault = None;
        world.script("from=", 500, "");
        world.deploy(|_, _| ());
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000", "refunded 0"]);
    });
}

#[test]
fn a_payment_approved_with_no_key_is_checked_again_once_there_is_one() {
    let mut world = still_world_with("rabbit", false);
    let key = world.paid("rabbit", 9000);
    world.happen(&key, Step::Correct);
    world.tick_for(DAY * 2, HOUR * 6);
    world.script("from=", 500, "");
    world.deploy(|_, _| ());
    world.sweep();
    assert_eq!(world.events(&key), ["approved 9000", "corrected 0"]);
}

#[test]
fn a_raised_retention_reaches_the_payments_that_are_stored() {
    let mut world = still_world("generic");
    let keys: Vec<Key> = (0..130).map(|_| world.paid("generic", 9000)).collect();
    world.run_for(DAY * 30);
    world.deploy(|file, _| file["retention_days"] = json!(1000));
    world.sweep();
    for key in &keys {
        assert_eq!(world.state().record(key).unwrap().expires_at.unwrap().date(), "2029-07-01");
    }
    assert_eq!(world.calls("delivery"), 130);
}

#[test]
fn a_removed_source_s_name_is_refused_for_another_provider() {
    let world = still_world("stripe");
    world.go_live();
    world.deploy(|file, _| file["sources"] = json!({ "generic": { "provider": "generic" } }));
    let history = world.state().settings.history.clone();
    let renewed = sika_simulation::settings(|file, _| file["sources"]["stripe"]["provider"] = json!("wave"));
    assert!(renewed.with_history(history, world.now()).is_err());
}

#[test]
fn a_removed_source_s_payments_stay_readable_and_their_events_are_still_sent() {
    let mut world = world_of(&["stripe", "generic"]);
    world.go_live();
    world.state().mood = Mood::Refusing(500);
    let key = world.paid("stripe", 9000);
    world.deploy(|file, _| drop(file["sources"].as_object_mut().unwrap().remove("stripe")));
    world.state().mood = Mood::Well;
    world.tick_for(DAY * 8, HOUR * 6);

    assert_eq!(
        (world.events(&key), world.books(&key)),
        (vec!["approved 9000".into()], vec!["2026-10-05 9000".into()])
    );
    for path in ["/v1/transactions/pi_1", "/v1/transactions/pi_1?source=stripe"] {
        assert_eq!(world.call("GET", path, "reader", "").1["balance_minor"], 9000, "{path}");
    }
    let (_, list) = world.call("GET", "/v1/transactions?source=stripe", "reader", "");
    assert_eq!(list["items"][0]["transaction_id"], "pi_1");
    assert_eq!(world.state().dead_letters.len(), 0);
}

#[test]
fn a_source_that_comes_back_takes_up_its_pending_payments() {
    for_each(
        [("momo", "approved 9000"), ("wave", "approved 9000"), ("generic", "unresolved 0")],
        |(source, event)| {
            let mut world = world_of(&[source, "hubtel"]);
            world.go_live();
            let key = world.open(source, 9000);
            world.register(&key, json!({}));
            world.deploy(|file, _| drop(file["sources"].as_object_mut().unwrap().remove(source)));
            world.happen(&key, Step::Approve);
            world.tick_for(DAY, HOUR * 3);
            world.deploy(|_, _| ());
            world.sweep();
            if source == "generic" {
                world.tick_for(DAY * 3, HOUR * 3);
            }
            assert_eq!(world.events(&key), [event]);
        },
    );
}

#[test]
fn events_wait_with_no_alarm_while_delivery_is_off() {
    let mut world = still_world("stripe");
    world.state().mood = Mood::Refusing(500);
    let key = world.paid("stripe", 9000);
    world.deploy(|file, _| file["destination"]["deliver"] = json!(false));
    let attempts = world.calls("delivery");
    world.tell(&key, Step::Refund(1000));
    world.tick_for(DAY * 9, HOUR * 6);
    assert_eq!((world.calls("delivery"), world.counted(Metric::DeliveriesFailing)), (attempts, 0));

    world.state().mood = Mood::Well;
    world.deploy(|_, _| ());
    world.sweep();
    assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
    assert_eq!(world.counted(Metric::DeliveriesFailing), 0);
}

#[test]
fn the_days_while_delivery_was_off_do_not_count_towards_parking() {
    let mut world = still_world("generic");
    world.state().mood = Mood::Refusing(500);
    let key = world.paid("generic", 9000);
    world.deploy(|file, _| file["destination"]["deliver"] = json!(false));
    world.tick_for(DAY * 9, HOUR * 6);
    world.deploy(|_, _| ());
    world.sweep();
    world.state().mood = Mood::Well;
    world.tick_for(MINUTE * 20, MINUTE);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_later_start_at_skips_no_refund_of_a_payment_that_the_shop_was_told_of() {
    for_each(["paystack", "stripe", "flutterwave", "flutterwave4"], |source| {
        let mut world = world_of(&[source]);
        let key = world.paid(source, 9000);
        let (unknown, _) = world.old_sale(source, 9000, DAY);
        world.stop_ticks();
        for key in [&key, &unknown] {
            world.happen(key, Step::Refund(1000));
        }
        world.run_for(MINUTE * 30);
        let now = world.now();
        world.deploy(|file, _| file["sources"][source]["start_at"] = json!(now));
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
        assert_eq!(world.events(&unknown), [""; 0]);
    });
}

#[test]
fn an_upgrade_to_a_new_format_walks_over_the_stored_payments_and_sends_nothing() {
    let mut world = world_of(&["generic"]);
    let key = world.paid("generic", 9000);
    world.run_for(HOUR);
    {
        let mut state = world.state();
        state.table.items.get_mut(&key).unwrap().value.expires_at = None;
        let review = state.slots.get_mut(&("all".parse().unwrap(), Slot::Review)).unwrap();
        // As format 2 leaves it when its own walks are over.
        review.value =
            r#"{"retention_days":400,"walk":"done","repeat_at":null,"delivering_since":null}"#.into();
    }
    world.run_for(MINUTE * 2);
    let expiry = world.state().record(&key).unwrap().expires_at;
    assert_eq!((expiry.map(|at| at.date()), world.calls("delivery")), (Some("2027-11-09".into()), 1));
}
