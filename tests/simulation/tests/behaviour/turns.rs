//! Who gets the provider's attention first when there is too little of it.

use std::time::Duration;

use crate::support::*;

/// The sources whose callbacks are unsigned, and whose payments a shop registers.
const PROMPTED: [&str; 4] = ["momo", "daraja", "pawapay", "hubtel"];

/// Opens and registers a sale, and its order.
fn checkout(world: &mut World, source: &str) -> (Key, String) {
    let key = world.open(source, 9000);
    let sale = world.state().account(source).sale(key.transaction_id.as_str()).unwrap().clone();
    let order = sale.reference.unwrap();
    world.post_order(json!({ "reference": order, "amount_minor": 9000, "currency": sale.money.currency }));
    world.register_for(&key, 9000, Some(&order));
    (key, order)
}

/// The customers pay together, with callbacks. Gives how many of their orders have shipped after `wait`.
fn shipped_after(world: &mut World, paying: &[(Key, String)], wait: Duration) -> usize {
    for (key, _) in paying {
        world.post(key.source.as_str(), &world.happen(key, Step::Approve)[0]);
    }
    world.run_for(wait);
    paying.iter().filter(|(_, order)| world.order_events(order) == ["paid 9000"]).count()
}

#[test]
fn six_who_pay_at_a_slow_provider_ship_within_20_s_although_40_payments_are_pending() {
    for_each(pairs(PROMPTED, [3, 10, 25, 70]), |(source, pending_for)| {
        let mut world = world_of(&[source]);
        world.state().provider_slowness = Duration::from_millis(2200);
        let pending: Vec<_> = (0..40).map(|_| checkout(&mut world, source)).collect();
        world.run_for(SECOND * pending_for);
        assert_eq!(shipped_after(&mut world, &pending[20..26], SECOND * 20), 6);
    });
}

#[test]
fn a_slow_provider_still_has_every_pending_payment_polled() {
    let mut world = world_of(&["momo"]);
    world.state().provider_slowness = Duration::from_millis(2200);
    let pending: Vec<_> = (0..40).map(|_| checkout(&mut world, "momo")).collect();
    world.run_for(MINUTE);
    pending.iter().for_each(|(key, _)| drop(world.happen(key, Step::Approve)));
    world.run_for(MINUTE * 4);
    assert!(pending.iter().all(|(_, order)| world.order_events(order) == ["paid 9000"]));
}

#[test]
fn lookups_of_15_ids_that_hang_delay_other_callbacks_by_10_s_at_most() {
    for_each(pairs(pairs(PROMPTED, [true, false]), [1, 5, 12, 60]), |((source, have_callbacks), after)| {
        let mut world = world_of(&[source]);
        for _ in 0..15 {
            let (key, _) = checkout(&mut world, source);
            world.state().hanging_ids.push(key.transaction_id.to_string());
            if have_callbacks {
                world.post(source, &world.happen(&key, Step::Approve)[0]);
            }
        }
        world.run_for(SECOND * after);
        let good: Vec<_> = (0..3).map(|_| checkout(&mut world, source)).collect();
        assert_eq!(shipped_after(&mut world, &good, SECOND * 10), 3);
    });
}

#[test]
fn ids_that_hang_do_not_slow_the_polls_of_others_and_are_found_once_they_answer() {
    let mut world = world_of(&["momo"]);
    let hanging: Vec<_> = (0..15).map(|_| checkout(&mut world, "momo")).collect();
    world.state().hanging_ids = hanging.iter().map(|(key, _)| key.transaction_id.to_string()).collect();
    world.run_for(MINUTE * 2);
    let (good, order) = checkout(&mut world, "momo");
    world.run_for(SECOND * 15);
    world.happen(&good, Step::Approve);
    world.run_for(SECOND * 5);
    assert_eq!(world.order_events(&order), ["paid 9000"]);

    hanging.iter().for_each(|(key, _)| drop(world.happen(key, Step::Approve)));
    world.state().hanging_ids.clear();
    world.run_for(MINUTE * 2);
    assert!(hanging.iter().all(|(_, order)| world.order_events(order) == ["paid 9000"]));
}

/// Sends the success callbacks of `count` sales that exist only in another world.
fn flood(world: &World, source: &str, count: u64) {
    let elsewhere = still_world(source);
    for number in 0..count {
        let key = elsewhere.sale(source, 7000 + number, "10");
        assert_eq!(world.post(source, &elsewhere.happen(&key, Step::Approve)[0]), 200);
    }
}

#[test]
fn registered_payments_go_before_150_callbacks_for_made_up_ids() {
    for_each(pairs(PROMPTED, [1, 10, 45]), |(source, after)| {
        let mut world = world_of(&[source]);
        flood(&world, source, 150);
        world.run_for(SECOND * after);
        let (called_back, (polled, order)) = ([checkout(&mut world, source)], checkout(&mut world, source));
        world.happen(&polled, Step::Approve);
        assert_eq!(shipped_after(&mut world, &called_back, SECOND * 4), 1);
        world.run_for(SECOND * 4);
        assert_eq!(world.order_events(&order), ["paid 9000"]);
    });
}

#[test]
fn an_unregistered_payment_goes_before_made_up_ids_that_were_asked_about_once() {
    let mut world = world_of(&["momo"]);
    flood(&world, "momo", 150);
    world.run_for(MINUTE);
    let key = world.open("momo", 9000);
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

/// 2.3 payments a second are more than MTN lets Sika poll every 3 seconds.
#[test]
fn polls_take_fair_turns_so_that_no_lost_callback_costs_over_20_s() {
    let mut world = world_of(&["momo"]);
    let mut paid = Vec::new();
    for number in 0..300_u32 {
        let began = world.now();
        let (key, order) = checkout(&mut world, "momo");
        let (outside, is_lost) = (Outside::clone(&world), number % 10 == 3);
        paid.push((order, began + SECOND * 15, is_lost));
        world.spawn(async move {
            outside.sleep_until(began + SECOND * 15).await;
            let callback = outside.happen(&key, Step::Approve).remove(0);
            if !is_lost {
                outside.post("momo", &callback);
            }
        });
        world.run_for((began + Duration::from_millis(435)).since(world.now()));
    }
    world.run_for(MINUTE * 3);

    let slowest = |lost| {
        let state = world.state();
        let waits = paid.iter().filter(|(.., is_lost)| *is_lost == lost);
        waits
            .map(|(order, at, _)| state.shop_orders[&reference(order)][0].attempts[0].since(*at))
            .max()
            .unwrap()
    };
    assert!(slowest(true) < SECOND * 20 && slowest(false) < SECOND * 3, "{:?}", [true, false].map(slowest));
    assert_eq!(world.state().account("momo").calls_over_limit, 0);
}
