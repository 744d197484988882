mod clock;
mod quiet;
mod stuck;

use crate::support::*;

#[test]
fn a_payment_that_nobody_announced_is_found_by_the_next_sweep() {
    for source in listed() {
        let mut world = world_of(&[source]);
        let key = world.sale(source, 1, "100");
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE + SECOND * 5);
        assert_eq!(
            world.events(&key),
            [if source == "wave" { "approved 100" } else { "approved 10000" }],
            "{source}"
        );
    }
}

#[test]
fn paging_skips_nothing_even_where_rows_share_a_time() {
    for source in listed() {
        let mut world = world_of(&[source]);
        world.state().account(source).page_size = 7;
        let mut keys = Vec::new();
        for number in 0..100 {
            keys.push(world.sale(source, number, "10"));
            world.happen(&keys[number as usize], Step::Approve);
            if number % 5 == 4 {
                world.run_for(SECOND / 10);
            }
        }
        world.run_for(MINUTE * 8);
        assert_eq!(keys.iter().filter(|key| world.events(key).len() == 1).count(), 100, "{source}");
    }
}

#[test]
fn history_from_before_a_source_was_switched_on_is_adopted_only_back_to_start_at() {
    for source in listed() {
        // The provider is in use before Sika's settings have it.
        let mut world = world_of(&["generic"]);
        let all = sika_simulation::settings(|_, _| ());
        let account = sika_simulator::Account::new(all.source(source).unwrap().clone());
        world.state().accounts.insert(account.source.name.clone(), account);
        let only = |start_at: Value| {
            sika_simulation::settings(|file, _| {
                file["sources"].as_object_mut().unwrap().retain(|name, _| name == source);
                file["sources"][source]["start_at"] = start_at;
            })
        };
        let keys = [1, 2].map(|number| {
            let key = world.sale(source, number, "10");
            world.happen(&key, Step::Approve);
            world.run_for(MINUTE * 2);
            key
        });
        world.state().settings = only(Value::Null).into();
        world.run_for(MINUTE * 10);
        assert!(world.state().table.items.is_empty(), "{source}");

        world.state().settings = only(json!("2026-10-05T09:01:00Z")).into();
        world.run_for(MINUTE * 2);
        assert_eq!((world.payment(&keys[0]), world.events(&keys[1]).len()), (Value::Null, 1), "{source}");
    }
}

#[test]
fn the_start_of_sweeps_is_stored_before_the_provider_answers() {
    let mut world = world_of(&["generic"]);
    let settings = sika_simulation::settings(|file, _| {
        file["sources"].as_object_mut().unwrap().retain(|name, _| name == "wave");
    });
    let mut account = sika_simulator::Account::new(settings.source("wave").unwrap().clone());
    account.standing_fault = Some(sika_simulator::Fault::Hang);
    let place = (account.source.name.clone(), sika_engine::ports::Slot::Lists);
    world.state().accounts.insert(account.source.name.clone(), account);
    world.state().settings = settings.into();
    assert!(!world.state().slots.contains_key(&place));

    // One second into the next tick.
    world.run_for(SECOND * 56);
    assert!(world.state().slots.contains_key(&place));
}

#[test]
fn a_sweep_catches_up_after_an_outage_that_spans_days() {
    for source in listed() {
        let mut world = world_of(&[source]);
        world.state().tick_every = MINUTE * 10;
        world.state().account(source).standing_fault = Some(Fault::Status(500));
        let keys = [1, 2, 3].map(|number| {
            let key = world.sale(source, number, "10");
            world.happen(&key, Step::Approve);
            world.run_for(HOUR * 15);
            key
        });
        assert!(world.counted(Metric::ProviderTrouble) > 0);
        world.state().account(source).standing_fault = None;
        world.run_for(MINUTE * 11);
        assert_eq!(keys.map(|key| world.events(&key).len()), [1, 1, 1], "{source}");
    }
}

#[test]
fn a_quiet_hour_costs_one_call_a_minute_and_touches_no_payment() {
    for source in ["rabbit", "wave"] {
        let mut world = world_of(&[source]);
        world.state().account(source).page_size = 10;
        for number in 0..45 {
            let key = world.sale(source, number, "10");
            world.tell(&key, Step::Approve);
        }
        world.run_for(HOUR * 2);
        let before = ["provider call", "get", "put", "send"].map(|name| world.calls(name));
        world.run_for(HOUR);
        let after = ["provider call", "get", "put", "send"].map(|name| world.calls(name));
        assert_eq!([0, 1, 2, 3].map(|place| after[place] - before[place]), [60, 0, 0, 0], "{source}");
    }
}

#[test]
fn an_abandoned_checkout_on_a_list_never_reaches_the_shop() {
    let mut world = world_of(&["paystack"]);
    world.state().tick_every = MINUTE * 5;
    let key = world.sale("paystack", 1, "10");
    world.run_for(HOUR * 73);
    assert_eq!((&world.payment(&key)["status"], world.calls("delivery")), (&json!("pending"), 0));
    assert!(world.state().record(&key).unwrap().expires_at.is_some());
}

#[test]
fn a_lost_creation_reply_is_recovered_by_its_idempotency_key() {
    let mut world = world_of(&["rabbit", "wave"]);
    let key = world.sale("rabbit", 7, "10");
    let (status, page) =
        world.call("GET", "/v1/transactions?source=rabbit&idempotency_key=order-7", "reader", "");
    assert_eq!((status, &page["items"][0]["transaction_id"]), (200, &json!("000000000007")));
    world.happen(&key, Step::Approve);
    world.run_for(SECOND * 4);
    assert_eq!(world.events(&key), ["approved 1000"]);

    assert_eq!(
        world.call("GET", "/v1/transactions?source=rabbit&idempotency_key=none", "reader", "").1["items"],
        json!([])
    );
    assert_eq!(world.call("GET", "/v1/transactions?source=wave&idempotency_key=x", "reader", "").0, 400);
}
