//! One bad row or period of a list holds up no other, and is never dropped.

use crate::support::*;

/// Refunds a Paystack sale from before the sweeps. The refund's row names it only by Paystack's number.
fn refund_of_unknown_sale(world: &World) -> Key {
    let (key, _) = world.old_sale("paystack", 9000, DAY);
    world.happen(&key, Step::Refund(4000));
    key
}

fn break_lookup_by_number(world: &World, key: &Key) {
    let number = world.state().account("paystack").sale(key.transaction_id.as_str()).unwrap().number;
    world.script(&format!("/transaction/{number}"), 500, "{}");
}

#[test]
fn a_refund_row_whose_sale_cannot_be_looked_up_holds_up_no_other_row_and_is_tried_until_it_can() {
    let mut world = world_of(&["paystack"]);
    let known = world.paid("paystack", 9000);
    let [before, stuck, after] = [(); 3].map(|()| refund_of_unknown_sale(&world));
    break_lookup_by_number(&world, &stuck);
    world.happen(&known, Step::Refund(4000));
    world.run_for(MINUTE + SECOND * 10);
    for key in [&known, &before, &after] {
        assert_eq!(world.payment(key)["balance_minor"], 5000, "{key}");
    }

    world.run_for(HOUR * 3);
    assert!(world.counted(Metric::ProviderTrouble) > 0);
    world.happen(&known, Step::Refund(1000));
    world.run_for(MINUTE + SECOND * 10);
    assert_eq!((&world.payment(&known)["balance_minor"], world.payment(&stuck)), (&json!(4000), Value::Null));

    world.stop_scripts();
    world.run_for(MINUTE * 2);
    assert_eq!(world.payment(&stuck)["balance_minor"], 5000);
    let alarms = world.counted(Metric::ProviderTrouble);
    world.run_for(HOUR);
    assert_eq!(world.counted(Metric::ProviderTrouble), alarms);
}

#[test]
fn a_page_with_more_unknown_sales_than_one_tick_has_time_for_is_recorded_over_several() {
    for_each([(95, 0), (95, 80)], |(count, broken)| {
        let mut world = world_of(&["paystack"]);
        world.state().account("paystack").page_size = 100;
        world.state().provider_slowness = SECOND / 2;
        let keys: Vec<Key> = (0..count).map(|_| refund_of_unknown_sale(&world)).collect();
        keys[..broken].iter().for_each(|key| break_lookup_by_number(&world, key));
        world.run_for(MINUTE * 40);
        let is_recorded = |key: &&Key| world.payment(key)["balance_minor"] == 5000;
        assert_eq!(keys.iter().filter(is_recorded).count(), count - broken);
    });
}

#[test]
fn a_period_whose_page_always_fails_holds_up_neither_newer_nor_older_rows() {
    let mut world = still_world("stripe");
    let (old, _) = world.old_sale("stripe", 9000, DAY * 40);
    let beside = world.open("stripe", 9000);
    world.happen(&beside, Step::Approve);
    // Only the first part of the backlog, which is the 30 days before the sweeps began, starts at this second.
    let start = "2026-09-05T09:00:00Z".parse::<sika_core::Timestamp>().unwrap().seconds();
    world.script(&format!("payment_intents?created%5Bgte%5D={start}&"), 500, "{}");
    let (inside, _) = world.old_sale("stripe", 9000, DAY * 29);
    world.deploy(|file, _| file["sources"]["stripe"]["start_at"] = json!("2026-08-01T00:00:00Z"));
    world.tick_for(MINUTE * 20, MINUTE);
    assert_eq!([&beside, &old, &inside].map(|key| world.events(key).len()), [1, 1, 1]);
    assert!(world.counted(Metric::ProviderTrouble) > 0);
}
