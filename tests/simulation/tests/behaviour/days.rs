//! A payment belongs to the day on which its money was collected.

use crate::support::*;

#[test]
fn a_payment_begun_before_midnight_and_paid_after_it_is_booked_on_the_day_it_was_paid() {
    // Flutterwave gives only the time at which a payment began.
    let mut cases = pairs(["rabbit", "wave", "paystack", "stripe"], WAYS);
    cases.extend([("hubtel", Way::Refresh), ("flutterwave", Way::Webhook), ("momo", Way::Webhook)]);
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        world.wait_until("2026-10-05T23:54:00Z");
        if source == "stripe" {
            // Its sweeps would rest after so many quiet hours.
            world.paid(source, 100);
        }
        world.sweep();
        let key = world.open(source, 9000);
        world.wait_until("2026-10-06T00:01:00Z");
        world.learn(&key, Step::Approve, way);
        assert_eq!(world.books(&key), ["2026-10-06 9000"]);
        assert!(world.payment(&key)["settled_at"].as_str().unwrap().starts_with("2026-10-06T00:01"));
    });
}

#[test]
fn a_payment_found_days_late_is_booked_on_the_day_it_was_paid() {
    let mut cases = pairs(listed(), WAYS);
    cases.extend(pairs(["hubtel"], [Way::Webhook, Way::Refresh]));
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        let key = world.open(source, 9000);
        let webhooks = world.happen(&key, Step::Approve);
        world.run_for(HOUR * 46);
        match way {
            Way::Webhook => world.post_all(source, &webhooks),
            Way::Sweep => world.sweep(),
            Way::Refresh => world.refresh(&key),
            Way::Reconcile => drop(world.reconcile(source, TODAY, true)),
        }
        assert_eq!(
            (world.events(&key), world.books(&key)),
            (vec!["approved 9000".into()], vec!["2026-10-05 9000".into()])
        );
    });
}

#[test]
fn settled_at_does_not_change_once_an_event_has_carried_it() {
    let row = |paid_at| edit(&fixture("paystack", "lookup"), r#""2026-10-05T09:00:04.000Z""#, paid_at);
    let (mut world, key) = (still_world("paystack"), key("paystack", "basket-77"));
    world.script("basket-77", 200, &row("null"));
    world.refresh(&key);
    let told = world.state().shop[&key][0].data()["settled_at"].clone();
    world.script("basket-77", 200, &row(r#""2026-10-04T20:00:00.000Z""#));
    world.refresh(&key);
    world.reconcile("paystack", TODAY, true);
    assert!(told.as_str().unwrap().starts_with("2026-10-05T09:00:05"));
    assert_eq!(
        (&world.payment(&key)["settled_at"], world.books(&key)),
        (&told, vec!["2026-10-05 7550".into()])
    );
}

#[test]
fn a_time_in_2099_counts_as_absent() {
    let mut cases = pairs(listed(), WAYS);
    cases.extend(pairs(["hubtel"], [Way::Webhook, Way::Refresh]));
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        let key = world.open_with(source, 9000, |sale| sale.oddity = Some(Oddity::FarFuture));
        world.learn(&key, Step::Approve, way);
        assert_eq!(world.books(&key), ["2026-10-05 9000"]);
        assert!(world.payment(&key)["settled_at"].as_str().unwrap().starts_with(TODAY));
    });
}

#[test]
fn money_that_goes_back_in_2099_is_booked_when_sika_learns_of_it() {
    let mut cases = pairs(["stripe", "paystack", "flutterwave"], [Step::Refund(9000), Step::Reverse]);
    cases.extend([("wave", Step::Refund(9000)), ("rabbit", Step::Reverse), ("rabbit", Step::Correct)]);
    for_each(cases, |(source, step)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.run_for(DAY);
        world.state().account(source).set_oddity(key.transaction_id.as_str(), Some(Oddity::FarFuture));
        world.tell(&key, step);
        world.sweep();
        world.refresh(&key);
        assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-10-06 -9000"]);
    });
}

#[test]
fn a_generic_source_s_time_in_2099_counts_as_absent() {
    let mut world = still_world("generic");
    world.deploy(|file, _| file["sources"]["generic"]["fields"] = json!({ "settled_at": "/at" }));
    world.send("generic", &edit(&fixture("generic", "approved"), "{", r#"{"at":"2099-01-01T00:00:00Z","#));
    assert_eq!(world.books(&key("generic", "gw-3318")), ["2026-10-05 7550"]);
}

#[test]
fn a_reversal_or_a_chargeback_found_late_is_booked_on_its_own_day() {
    for_each(
        [("rabbit", Step::Reverse), ("rabbit", Step::Correct), ("paystack", Step::Reverse)],
        |(source, step)| {
            let mut world = still_world(source);
            let key = world.paid(source, 9000);
            world.run_for(DAY);
            world.happen(&key, step);
            world.run_for(DAY * 3);
            world.refresh(&key);
            assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-10-06 -9000"]);
        },
    );
}
