//! A clock that is wrong for a while neither stops the sweeps nor makes them skip a period.

use std::time::Duration;

use sika_core::message::Task;

use crate::support::*;

fn tick(world: &mut World) {
    let engine = world.engine();
    world.run(async move { engine.handle(&Task::Tick.into()).await.unwrap() });
}

/// Runs two ticks on a clock that is this far ahead, with the second `later` than the first.
fn tick_on_fast_clock(world: &mut World, ahead: Duration, later: Duration) {
    world.state().clock_error_millis = ahead.as_millis() as i64;
    tick(world);
    world.run_for(later);
    tick(world);
    world.state().clock_error_millis = 0;
}

fn paid_in_silence(world: &World, source: &str) -> Key {
    let key = world.open(source, 9000);
    world.happen(&key, Step::Approve);
    key
}

/// A shop refuses events that are signed by a wrong clock, so these tests read the ledger.
fn stop_deliveries(world: &World) {
    world.deploy(|file, _| file["destination"]["deliver"] = false.into());
}

#[test]
fn sweeps_go_on_at_once_after_a_fast_clock() {
    for_each(pairs(listed(), [MINUTE * 8, HOUR, DAY * 400]), |(source, ahead)| {
        let mut world = still_world(source);
        tick_on_fast_clock(&mut world, ahead, SECOND * 10);
        world.run_for(MINUTE * 6);
        let key = paid_in_silence(&world, source);
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_period_that_a_fast_clock_took_for_read_is_read_though_no_tick_saw_the_clock_go_back() {
    let pauses = [SECOND * 30, MINUTE * 20, HOUR * 5];
    for_each(pairs(listed(), pairs([MINUTE * 8, HOUR, DAY], pauses)), |(source, (ahead, pause))| {
        let mut world = still_world(source);
        tick_on_fast_clock(&mut world, ahead, SECOND * 10);
        world.run_for(MINUTE);
        let key = paid_in_silence(&world, source);
        world.run_for(ahead + pause - MINUTE);
        // Stripe has been quiet, and rests for up to a quarter of an hour.
        world.tick_for(if source == "stripe" { MINUTE * 16 } else { MINUTE * 3 }, MINUTE);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn what_is_paid_while_the_clock_stays_wrong_is_found() {
    for_each(pairs(listed(), [3_600_000, -3_600_000]), |(source, error_millis)| {
        let mut world = world_of(&[source]);
        stop_deliveries(&world);
        world.run_for(HOUR * 2);
        world.state().clock_error_millis = error_millis;
        let keys = [(); 3].map(|()| {
            world.run_for(HOUR);
            paid_in_silence(&world, source)
        });
        world.run_for(MINUTE * 20);
        world.state().clock_error_millis = 0;
        world.run_for(HOUR * 2);
        assert_eq!(keys.map(|key| world.payment(&key)["status"].clone()), ["approved"; 3]);
    });
}

/// A world in which the provider has been paid once, and the source has just had its key added.
fn switched_on_after_a_sale(source: &str) -> (World, Key) {
    let mut world = still_world(source);
    world.state().slots.clear();
    world.run_for(HOUR * 2);
    let earlier = paid_in_silence(&world, source);
    world.run_for(MINUTE * 10);
    (world, earlier)
}

#[test]
fn sweeps_that_began_on_a_fast_clock_start_from_the_true_time() {
    for_each(listed(), |source| {
        let (mut world, earlier) = switched_on_after_a_sale(source);
        tick_on_fast_clock(&mut world, HOUR, SECOND * 10);
        let key = paid_in_silence(&world, source);
        world.sweep();
        assert_eq!((world.payment(&earlier), world.events(&key).len()), (Value::Null, 1));
    });
}

#[test]
fn a_slow_clock_does_not_move_the_start_of_sweeps_back() {
    for_each(listed(), |source| {
        let (mut world, earlier) = switched_on_after_a_sale(source);
        stop_deliveries(&world);
        world.sweep();
        world.state().clock_error_millis = -3_600_000;
        let key = paid_in_silence(&world, source);
        world.tick_for(HOUR * 2, MINUTE);
        assert_eq!(
            (world.payment(&earlier), &world.payment(&key)["status"]),
            (Value::Null, &json!("approved"))
        );
    });
}
