//! A clock that is wrong for a moment stops no work afterwards. Sweeps have tests of their own.

use std::time::Duration;

use crate::support::*;

/// In seconds. A clock that was slow has left times that look old, and one that was fast times that are yet to come.
const ERRORS: [i64; 4] = [3600, 600, 86_400, -3600];

fn with_wrong_clock(
    world: &mut World,
    error_seconds: i64,
    lasting: Duration,
    meanwhile: impl FnOnce(&mut World),
) {
    world.set_clock_error(error_seconds * 1000);
    meanwhile(world);
    world.run_for(lasting);
    world.set_clock_error(0);
}

#[test]
fn the_provider_is_called_again_as_soon_as_the_clock_is_right() {
    for_each(pairs(["momo", "daraja", "hubtel", "pawapay"], ERRORS), |(source, error)| {
        let mut world = still_world(source);
        with_wrong_clock(&mut world, error, SECOND * 10, |world| {
            world.register_for(&world.open(source, 9000), 9000, None);
        });
        let key = world.open(source, 9000);
        world.register_for(&key, 9000, None);
        world.tell(&key, Step::Approve);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_pending_payment_is_polled_every_few_seconds_again_once_a_fast_clock_is_right() {
    for_each(pairs([true, false], [3600, 600, 86_400]), |(is_registered_before, error)| {
        let mut world = still_world("momo");
        let key = world.open("momo", 9000);
        if is_registered_before {
            world.register_for(&key, 9000, None);
        }
        with_wrong_clock(&mut world, error, SECOND * 10, |world| world.register_for(&key, 9000, None));
        world.run_for(SECOND * 15);
        world.happen(&key, Step::Approve);
        world.run_for(SECOND * 4);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_pending_payment_is_still_polled_after_a_slow_clock() {
    let mut world = still_world("momo");
    let key = world.open("momo", 9000);
    world.register_for(&key, 9000, None);
    with_wrong_clock(&mut world, -3600, SECOND * 10, |_| ());
    world.run_for(SECOND * 15);
    world.happen(&key, Step::Approve);
    world.run_for(MINUTE);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn an_order_that_is_paid_while_the_clock_is_wrong_ships_once_it_is_right() {
    for_each(pairs(ERRORS, [0, 30, 60, 100, 150, 200, 300, 10_000]), |(error, lasting_millis)| {
        let mut world = world_of(&["generic"]);
        world.place("order-1", 9000);
        with_wrong_clock(&mut world, error, Duration::from_millis(lasting_millis), |world| {
            let key = world.open_for("order-1", "generic", 9000);
            world.post("generic", &world.happen(&key, Step::Approve)[0]);
        });
        world.run_for(SECOND * 30);
        assert_eq!(world.order_events("order-1"), ["paid 9000"]);
    });
}

#[test]
fn a_token_s_lease_from_a_fast_clock_does_not_outlast_its_holder() {
    let mut world = still_world("momo");
    world.state().account("momo").next_faults.push_back(Fault::Hang);
    with_wrong_clock(&mut world, 3600, SECOND, |world| {
        world.post("momo", &world.happen(&world.open("momo", 9000), Step::Approve)[0]);
    });
    world.kill_invocations();
    world.run_for(SECOND * 20);
    let key = world.paid("momo", 9000);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_receipt_dated_by_a_fast_clock_is_not_denied_once_pull_no_longer_lists_it() {
    let mut world = still_world("paybill");
    let key = world.open_with("paybill", 9000, |sale| sale.oddity = Some(Oddity::FarFuture));
    world.register_for(&key, 9000, None);
    with_wrong_clock(&mut world, 3600, MINUTE * 5, |world| {
        world.happen(&key, Step::Approve);
        world.refresh(&key);
    });
    world.run_for(DAY * 2 + MINUTE * 10);
    assert_eq!(world.events(&key), ["approved 9000"]);
    world.paid("paybill", 9000);
    assert_eq!(world.record_refund(&key, "r1", 1000).0, 201);
    world.tick_for(MINUTE * 30, MINUTE);
    assert_eq!(world.concerns(&key), Vec::<String>::new());
}
