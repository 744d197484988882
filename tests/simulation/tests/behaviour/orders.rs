//! Orders find their payments, however and whenever those come, and are kept and watched as payments are.

use std::time::Duration;

use sika_core::ledger::{Storable, order::OrderRecord};
use sika_simulation::Sabotage;

use crate::support::*;

const NOTHING: [&str; 0] = [];

#[test]
fn a_failed_card_and_two_wallets_pay_one_order() {
    let mut world = world_of(&["stripe", "momo", "wave"]);
    world.place("A", 10_000);
    let card = world.open_for("A", "stripe", 10_000);
    world.tell(&card, Step::Fail);
    let first = world.pay_for("A", "momo", 8000);
    world.pay_for("A", "wave", 2000);
    assert_eq!(world.order_events("A"), ["underpaid 8000", "paid 10000"]);
    let listed: Vec<_> =
        world.order("A")["payments"].as_array().unwrap().iter().map(|p| p["status"].clone()).collect();
    assert_eq!(listed, ["failed", "approved", "approved"]);
    assert_eq!(world.events(&first), ["approved 8000"], "payment events go on");
}

#[test]
fn a_payment_before_its_order_is_in_the_answer_to_the_registration() {
    let mut world = still_world("generic");
    world.pay_for("A", "generic", 100);
    assert_has(&world.place("A", 100), json!({ "status": "paid", "paid_minor": 100 }));
    world.run_for(SECOND);
    assert_eq!(world.order_events("A"), ["paid 100"]);
}

#[test]
fn a_payment_at_the_same_instant_as_its_order_is_counted_whatever_the_index_shows() {
    // The registration falls at every point of the payment's way, whether that is its first write or a later one.
    let lags = [None, Some(SECOND * 20)];
    for_each(pairs(pairs((0..400).step_by(4), lags), [false, true]), |((millis, lag), was_pending)| {
        let mut world = still_world("generic");
        world.state().fixed_index_lag = lag;
        let key = world.open_for("A", "generic", 100);
        if was_pending {
            world.register(&key, json!({ "reference": "A" }));
        }
        let (outside, callbacks) = (Outside::clone(&world), world.happen(&key, Step::Approve));
        world.spawn(async move {
            outside.sleep(Duration::from_millis(100)).await;
            outside.post("generic", &callbacks[0]);
        });
        world.run_for(Duration::from_millis(millis));
        world.place("A", 100);
        world.run_for(lag.map_or(SECOND * 4, |_| MINUTE * 11));
        assert_eq!(world.order_events("A"), ["paid 100"]);
    });
}

#[test]
fn a_payment_that_a_stale_index_hides_is_found_with_no_call_from_the_shop() {
    for_each(
        [(SECOND * 5, SECOND * 4), (SECOND * 80, MINUTE * 11), (HOUR * 5, DAY + HOUR)],
        |(lag, found_by)| {
            let mut world = world_of(&["generic"]);
            world.state().fixed_index_lag = Some(lag);
            world.pay_for("A", "generic", 100);
            world.state().fixed_index_lag = None;
            assert_eq!(world.place("A", 100)["status"], "unpaid");
            world.state().tick_every = MINUTE * 30;
            world.run_for(found_by);
            assert_eq!(world.order_events("A"), ["paid 100"]);
        },
    );
}

#[test]
fn a_payment_after_its_order_needs_no_index() {
    let mut world = still_world("generic");
    world.state().sabotage = Some(Sabotage::BlindIndex);
    world.place("A", 100);
    world.pay_for("A", "generic", 80);
    world.pay_for("A", "generic", 20);
    assert_eq!(world.order_events("A"), ["underpaid 80", "paid 100"]);
}

#[test]
fn with_every_hint_lost_the_tick_pays_the_debt_counts_and_delivers() {
    let mut world = world_of(&["generic"]);
    world.stop_ticks();
    world.state().faults.lost_hint = 10_000;
    world.state().fixed_index_lag = Some(SECOND * 5);
    world.pay_for("early", "generic", 100);
    for order in ["early", "late"] {
        world.place(order, 100);
    }
    let key = world.open_for("late", "generic", 100);
    world.register(&key, json!({ "reference": "late" }));
    world.tell(&key, Step::Approve);
    world.run_for(MINUTE * 10);
    assert_eq!([world.order_events("early"), world.order_events("late")], [NOTHING; 2]);

    world.state().faults = Faults::default();
    world.sweep();
    assert_eq!([world.order_events("early"), world.order_events("late")], [["paid 100"]; 2]);
    assert_eq!(world.state().record(&key).unwrap().owed_update(), None);
}

#[test]
fn a_refund_that_is_recorded_and_not_yet_counted_stops_the_order_from_shipping() {
    let mut world = still_world("stripe");
    world.place("A", 100);
    let first = world.pay_for("A", "stripe", 80);
    world.run_for(HOUR);
    world.state().faults.lost_hint = 10_000;
    world.tell(&first, Step::Refund(50));
    assert_eq!(
        (&world.payment(&first)["balance_minor"], &world.order("A")["paid_minor"]),
        (&json!(30), &json!(80))
    );

    world.state().faults = Faults::default();
    world.pay_for("A", "stripe", 20);
    assert_eq!(world.order_events("A"), ["underpaid 80", "updated 50"]);
}

#[test]
fn a_payment_that_cannot_be_read_holds_its_order_back_and_raises_the_alarm() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    let first = world.pay_for("A", "generic", 80);
    world.state().unreadable.push(first);
    let second = world.pay_for("A", "generic", 20);
    assert_eq!(
        (world.events(&second), world.order_events("A")),
        (vec!["approved 20".into()], vec!["underpaid 80".into()])
    );
    assert!(world.counted(Metric::ProviderTrouble) > 0);

    world.state().unreadable.clear();
    world.run_for(MINUTE);
    assert_eq!(world.order_events("A"), ["underpaid 80", "paid 100"]);
}

#[test]
fn a_shop_with_no_orders_pays_one_read_for_a_change_and_nothing_for_a_replay() {
    let calls = |has_reference: bool| {
        let source = json!({ "provider": "generic", "fields": { "refunded": "/refunded" } });
        let mut world = world_with(|file, _| file["sources"] = json!({ "generic": source }));
        world.stop_ticks();
        let key = world.open_with("generic", 100, |sale| sale.reference = has_reference.then(|| "A".into()));
        [Step::Approve, Step::Refund(30)].map(|step| {
            world.state().counts.clear();
            let callbacks = world.tell(&key, step);
            world.post_all("generic", &callbacks);
            ["get", "query", "put", "send"].map(|call| world.calls(call))
        })
    };
    assert_eq!(
        calls(true),
        calls(false).map(|[gets, queries, puts, sends]| [gets + 1, queries, puts, sends])
    );
}

#[test]
fn an_orders_events_are_retried_raise_the_alarm_and_can_be_sent_again() {
    let mut world = world_of(&["generic"]);
    world.pay_for("A", "generic", 150);
    world.state().mood = Mood::Refusing(500);
    world.place("A", 100);
    world.run_for(MINUTE * 14);
    assert_eq!(world.counted(Metric::DeliveriesFailing), 0);
    world.run_for(MINUTE * 2);
    assert!(world.counted(Metric::DeliveriesFailing) > 0);

    world.tick_for(DAY * 8, HOUR * 6);
    let alarms = world.counted(Metric::DeliveriesFailing);
    world.state().mood = Mood::Well;
    world.sweep();
    assert!(
        world.counted(Metric::DeliveriesFailing) > alarms && world.order_events("A").is_empty(),
        "it is parked"
    );

    let engine = world.engine();
    world.run(
        async move { engine.deliveries().redeliver::<OrderRecord>(&reference("A"), false).await.unwrap() },
    );
    world.run_for(SECOND * 3);
    assert_eq!(world.order_events("A"), ["paid 150", "overpaid 150"]);
}

#[test]
fn while_delivery_is_off_new_money_pays_for_nothing_and_an_orders_events_wait() {
    let mut world = world_of(&["generic"]);
    world.pay_for("before", "generic", 100);
    world.deploy(|file, _| file["destination"]["deliver"] = json!(false));
    let key = world.pay_for("during", "generic", 100);
    assert_eq!(
        [&world.place("before", 100)["status"], &world.place("during", 100)["status"]],
        ["paid", "unpaid"]
    );
    world.run_for(HOUR);
    assert_eq!((world.order_events("before"), world.counted(Metric::DeliveriesFailing)), (vec![], 0));

    world.deploy(|_, _| ());
    world.run_for(MINUTE * 2);
    assert_eq!(
        (world.order_events("before"), world.order_events("during")),
        (vec!["paid 100".into()], vec![])
    );
    world.release(&key);
    assert_eq!(world.order_events("during"), ["paid 100"]);
}

#[test]
fn a_raised_retention_reaches_the_stored_orders() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    let kept_days = |world: &World| {
        let expires_at = world.state().orders.items[&reference("A")].value.expires_at().unwrap();
        expires_at.since(world.now()).as_secs() / 86_400
    };
    world.run_for(MINUTE * 20);
    assert_eq!(kept_days(&world), 429);
    world.deploy(|file, _| file["retention_days"] = json!(1000));
    world.run_for(MINUTE);
    assert_eq!(kept_days(&world), 1029);
}

#[test]
fn paying_the_rest_closes_the_first_payments_mismatch() {
    let mut world = still_world("generic");
    world.place("A", 100);
    let key = world.open_for("A", "generic", 80);
    world.register(&key, json!({ "reference": "A", "amount_minor": 100, "currency": "GHS" }));
    world.tell(&key, Step::Approve);
    assert_eq!(world.concern_kinds(&key), ["mismatch"]);
    world.pay_for("A", "generic", 20);
    assert_eq!((world.concern_kinds(&key), world.events(&key)), (vec![], vec!["mismatched 80".into()]));
}

#[test]
fn an_unpaid_order_has_a_concern_until_its_withheld_payment_is_released() {
    for_each(orders_of(3), |places| {
        let mut world = world_of(&["generic"]);
        world.deploy(|file, _| file["destination"]["deliver"] = json!(false));
        let key = world.open_for("A", "generic", 100);
        let mut is_withheld = false;
        for place in places {
            match ["register", "pay", "switch on"][place] {
                "register" => drop(world.place("A", 100)),
                "pay" => drop(world.tell(&key, Step::Approve)),
                _ => {
                    is_withheld = !world.payment(&key).is_null();
                    world.deploy(|_, _| ());
                }
            }
            world.run_for(MINUTE * 2);
        }
        if is_withheld {
            assert_eq!(
                (world.order_concerns("A"), world.order_events("A")),
                (vec!["withheld".into()], vec![])
            );
            world.release(&key);
        }
        assert_eq!((world.order_concerns("A"), world.order_events("A")), (vec![], vec!["paid 100".into()]));
    });
}

#[test]
fn a_crowd_of_payments_for_one_order_costs_reads_and_writes_in_proportion() {
    for_each([25, 50, 100], |payments| {
        let mut world = still_world("generic");
        world.place("A", payments * 100);
        world.run_for(HOUR);
        world.state().counts.clear();
        for _ in 0..payments {
            let key = world.open_for("A", "generic", 100);
            world.post("generic", &world.happen(&key, Step::Approve)[0]);
        }
        world.run_for(MINUTE);
        assert_eq!(world.order_events("A").last(), Some(&format!("paid {}", payments * 100)));
        assert!(world.state().table.items.values().all(|stored| stored.value.owed_update().is_none()));

        let each = |call| world.calls(call) / payments as u64;
        let (reads, writes) = (each("get") + each("payment in a batch read"), each("put"));
        assert!(reads <= 12 && writes <= 5, "each payment cost {reads} reads and {writes} writes");
    });
}
