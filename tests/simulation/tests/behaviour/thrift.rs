//! Work that is saved, and what must stay true without it.

use std::time::Duration;

use futures::future::try_join_all;
use sika_core::{
    ledger::{Index, NoteKind, Storable},
    message::{Message, Task},
};

use crate::support::*;

/// The rate of a fault that never misses.
const ALWAYS: u32 = 10_000;

/// How many lookups the payment's history tells of.
fn lookups_noted(world: &World, key: &Key) -> u32 {
    let state = world.state();
    let notes = &state.record(key).unwrap().history.notes;
    let lookups = notes.iter().filter(|note| note.kind == NoteKind::Lookup);
    lookups.map(|note| note.repeated.map_or(1, |(more, _)| more + 1)).sum()
}

fn registered(source: &str) -> (World, Key) {
    let mut world = world_of(&[source]);
    let key = world.open(source, 1000);
    world.register_for(&key, 1000, None);
    (world, key)
}

#[test]
fn early_polls_leave_the_index_alone_and_are_counted_in_the_history() {
    let (mut world, key) = registered("hubtel");
    let place = |world: &World| world.state().record(&key).unwrap().position(Index::LookupDue);
    let first_place = place(&world);
    world.run_for(SECOND * 23);
    assert!(world.calls("provider call") >= 7);
    assert_eq!(place(&world), first_place);

    world.happen(&key, Step::Approve);
    world.run_for(SECOND * 4);
    assert_eq!(world.events(&key), ["approved 1000"]);
    assert_eq!(u64::from(lookups_noted(&world, &key)), world.calls("provider call"));
}

#[test]
fn polls_write_the_call_budget_only_when_several_come_together() {
    let (mut world, _) = registered("hubtel");
    world.stop_ticks();
    world.run_for(SECOND * 5);
    let writes = world.calls("put slot");
    world.run_for(MINUTE);
    assert_eq!(world.calls("put slot"), writes);

    for _ in 0..30 {
        let key = world.open("hubtel", 1000);
        world.register_for(&key, 1000, None);
    }
    let calls = world.calls("provider call");
    world.run_for(MINUTE);
    // Polls have three calls a second, and a burst of seven.
    assert!((100..=190).contains(&(world.calls("provider call") - calls)));
}

#[test]
fn when_the_hint_of_an_early_poll_is_lost_the_tick_steps_in() {
    for seconds in [10, 100, 400, 900] {
        let (mut world, key) = registered("hubtel");
        world.run_for(SECOND * seconds);
        world.state().faults.lost_hint = ALWAYS;
        let calls = world.calls("provider call");
        while world.calls("provider call") == calls {
            world.run_for(SECOND);
        }
        world.run_for(SECOND);
        world.state().faults.lost_hint = 0;
        world.happen(&key, Step::Approve);
        world.run_for(SECOND * seconds.max(30) + MINUTE * 2);
        assert_eq!(world.events(&key), ["approved 1000"], "lost after {seconds} s");
    }
}

#[test]
fn a_hint_that_comes_twice_does_not_double_the_polls_for_long() {
    let (mut world, _) = registered("hubtel");
    world.run_for(SECOND * 5);
    world.state().faults.repeated_message = ALWAYS;
    world.run_for(SECOND * 3);
    world.state().faults.repeated_message = 0;
    world.run_for(SECOND * 32);
    let calls = world.calls("provider call");
    world.run_for(SECOND * 15);
    assert!((4..=6).contains(&(world.calls("provider call") - calls)));
}

#[test]
fn a_webhook_ends_the_polls() {
    let (mut world, key) = registered("rabbit");
    world.state().tick_every = DAY;
    world.run_for(SECOND * 12);
    world.tell(&key, Step::Approve);
    let calls = world.calls("provider call");
    world.run_for(SECOND * 30);
    assert_eq!((world.events(&key), world.calls("provider call")), (vec!["approved 1000".into()], calls));
}

/// A plain sale at Stripe is a bank debit, which nobody has abandoned.
fn open_checkout(world: &World, source: &str) -> Key {
    world.open_with(source, 1000, |sale| {
        sale.style = if source == "stripe" { Style::Hosted } else { Style::Plain }
    })
}

#[test]
fn a_registered_checkout_gets_eight_polls_and_three_of_them_in_its_first_15_seconds() {
    // Wave ends a checkout after half an hour.
    let cases = [("paystack", 8, "unresolved 0"), ("stripe", 8, "unresolved 0"), ("wave", 7, "failed 0")];
    for_each(cases, |(source, polls, end)| {
        let mut world = world_of(&[source]);
        world.state().tick_every = MINUTE * 4;
        let key = open_checkout(&world, source);
        world.register_for(&key, 1000, None);
        world.run_for(SECOND * 15);
        assert_eq!(lookups_noted(&world, &key), 3);
        world.run_for(HOUR * 73);
        assert_eq!((lookups_noted(&world, &key), world.events(&key)), (polls, vec![end.into()]));
    });
}

#[test]
fn an_abandoned_checkout_is_written_three_times() {
    for source in ["paystack", "stripe"] {
        let mut world = world_of(&[source]);
        world.state().tick_every = MINUTE * 4;
        let key = open_checkout(&world, source);
        world.run_for(HOUR * 73);
        assert_eq!((world.calls("put"), lookups_noted(&world, &key)), (3, 2), "{source}");
        assert!(world.state().record(&key).unwrap().expires_at.is_some());
    }
}

#[test]
fn a_checkout_that_is_paid_late_with_no_webhook_is_found_from_the_list() {
    let minutes = |count: u64| Duration::from_secs(count * 60);
    // How old it is when it is paid, and by what age it is found.
    let cases = [(7, 17), (20, 47), (70, 182), (200, 422), (600, 1142), (1500, 2462), (3000, 4322)];
    for source in ["paystack", "stripe"] {
        let mut world = world_of(&[source]);
        let keys = cases.map(|_| open_checkout(&world, source));
        let mut age = 0;
        for ((paid, found), key) in cases.into_iter().zip(&keys) {
            world.run_for(minutes(paid - age));
            world.happen(key, Step::Approve);
            world.run_for(minutes(found - paid));
            assert_eq!(world.events(key), ["approved 1000"], "{source}, paid after {paid} minutes");
            age = found;
        }
    }
}

/// Handles the webhooks of `count` new sales as part of a batch of ten, and gives the sales.
fn handle_in_batch(world: &mut World, count: usize) -> Vec<Key> {
    let keys: Vec<Key> = (0..count).map(|_| world.open("generic", 1000)).collect();
    let source = world.state().account("generic").source.clone();
    let message = |key| {
        let callback = world.happen(key, Step::Approve).remove(0);
        let headers = callback.headers(&source, world.now());
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Task::Webhook(source.verify("", &headers.collect(), &callback.body, world.now()).unwrap()).into()
    };
    let messages: Vec<Message> = keys.iter().map(message).collect();
    let engine = world.engine().for_batch(10);
    world.run(
        async move { try_join_all(messages.iter().map(|message| engine.handle(message))).await.unwrap() },
    );
    keys
}

#[test]
fn a_batch_reads_sends_hints_and_logs_in_one_call_each_without_waiting_for_the_rest() {
    for count in [10, 3] {
        let mut world = still_world("generic");
        let began = world.now();
        let keys = handle_in_batch(&mut world, count);
        assert!(world.now().since(began) < SECOND / 5);
        assert_eq!(world.calls("payment in a batch read"), count as u64);
        assert_eq!((world.calls("send"), world.calls("put in log")), (1, 1));
        assert_eq!(world.state().log.len(), count);
        world.run_for(SECOND * 2);
        assert!(keys.iter().all(|key| world.events(key) == ["approved 1000"]));
    }
}
