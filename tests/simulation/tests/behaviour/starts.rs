//! Sales from before a source's start are recorded, and ship nothing unless somebody asks for that.

use crate::support::*;

/// The sources whose providers say when a sale was made.
const DATED: [&str; 6] = ["rabbit", "wave", "paystack", "stripe", "hubtel", "flutterwave"];

#[derive(Clone, Copy, Debug)]
enum Start {
    Default,
    Set,
}

const STARTS: [Start; 2] = [Start::Default, Start::Set];

fn world_from(start: Start, source: &str) -> World {
    let world = still_world(source);
    world.go_live();
    if let Start::Set = start {
        world.deploy(|file, _| file["sources"][source]["start_at"] = json!("2026-10-05T09:00:00Z"));
    }
    world
}

#[track_caller]
fn assert_told_of_no_money(world: &World, key: &Key) {
    let events = world.events(key);
    assert!(events.iter().all(|event| event.ends_with(" 0") && !event.starts_with("approved")), "{events:?}");
}

#[test]
fn a_refund_or_a_dispute_of_a_sale_from_before_the_start_ships_nothing() {
    let steps = [Step::BeginRefund(4000), Step::Refund(4000), Step::Refund(9000), Step::OpenDispute(1500)];
    let mut cases = pairs(pairs(["paystack", "stripe", "flutterwave"], steps), WAYS);
    cases.extend(pairs([("hubtel", Step::Refund(9000))], [Way::Webhook, Way::Refresh]));
    cases.extend(pairs([("wave", Step::Refund(4000)), ("rabbit", Step::Reverse)], WAYS));
    for_each(pairs(cases, STARTS), |(((source, step), way), start)| {
        let mut world = world_from(start, source);
        let (key, _) = world.old_sale(source, 9000, DAY * 10);
        world.learn(&key, step, way);
        world.sweep();
        world.refresh(&key);
        assert_told_of_no_money(&world, &key);
        assert_eq!(world.payment(&key)["amount_minor"], 9000);
    });
}

#[test]
fn a_refund_or_a_dispute_of_an_old_sale_ships_nothing_with_no_key() {
    let steps = [Step::BeginRefund(4000), Step::Refund(4000), Step::OpenDispute(1500)];
    for_each(pairs(pairs(["paystack", "stripe"], steps), STARTS), |((source, step), start)| {
        let mut world = world_from(start, source);
        world.remove_keys();
        let (key, _) = world.old_sale(source, 9000, DAY * 10);
        world.tell(&key, step);
        assert_told_of_no_money(&world, &key);
    });
}

#[test]
fn a_refund_of_an_old_sale_that_then_fails_sends_no_balance() {
    for_each(pairs(["paystack", "stripe", "flutterwave"], STARTS), |(source, start)| {
        let mut world = world_from(start, source);
        let (key, _) = world.old_sale(source, 9000, DAY * 10);
        for step in [Step::Refund(4000), Step::FailRefund, Step::Refund(9000), Step::FailRefund] {
            world.tell(&key, step);
        }
        assert_eq!(
            (world.events(&key), &world.payment(&key)["balance_minor"]),
            (vec!["refunded 0".into()], &json!(9000))
        );
    });
}

#[test]
fn a_late_success_webhook_for_a_sale_from_before_the_start_is_withheld_and_is_a_concern() {
    for_each(pairs(DATED, STARTS), |(source, start)| {
        let mut world = world_from(start, source);
        let (key, webhooks) = world.old_sale(source, 9000, HOUR * 20);
        world.post_all(source, &webhooks);
        assert_eq!((world.events(&key).len(), &world.payment(&key)["status"]), (0, &json!("approved")));
        assert_eq!(world.concern_kinds(&key), ["withheld"]);

        world.release(&key);
        world.release(&key);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], vec![]));
    });
}

#[test]
fn an_old_sale_that_only_a_lookup_brought_is_withheld_and_is_no_concern() {
    for_each(pairs(DATED, STARTS), |(source, start)| {
        let mut world = world_from(start, source);
        let (key, _) = world.old_sale(source, 9000, DAY * 10);
        world.refresh(&key);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec![], vec![]));
        assert_eq!(world.books(&key), ["2026-09-25 9000"]);
    });
}

#[test]
fn a_sale_just_after_the_start_is_approved_in_every_way() {
    for_each(pairs(pairs(listed(), WAYS), STARTS), |((source, way), start)| {
        let mut world = world_from(start, source);
        world.run_for(SECOND);
        let key = world.open(source, 9000);
        world.learn(&key, Step::Approve, way);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_provider_that_gives_no_times_has_its_payments_approved() {
    for_each(pairs(["momo", "generic"], STARTS), |(source, start)| {
        let mut world = world_from(start, source);
        let key = world.paid(source, 9000);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn registering_overrides_the_default_start_but_never_start_at() {
    for_each(pairs(pairs(DATED, STARTS), [true, false]), |((source, start), is_recorded_first)| {
        let mut world = world_from(start, source);
        let (key, _) = world.old_sale(source, 9000, DAY * 10);
        if is_recorded_first {
            world.refresh(&key);
        }
        world.register(&key, json!({}));
        world.run_for(MINUTE);
        match start {
            Start::Default => assert_eq!(world.events(&key), ["approved 9000"]),
            Start::Set => assert_eq!(world.events(&key), [""; 0]),
        }
    });
}

#[test]
fn a_payment_seen_pending_after_the_start_was_paid_after_it() {
    for_each(pairs(DATED, STARTS), |(source, start)| {
        let mut world = world_from(start, source);
        let begun = world.now() - MINUTE * 10;
        let key = world.open_with(source, 9000, |sale| sale.created_at = begun);
        world.refresh(&key);
        world.learn(&key, Step::Approve, Way::Refresh);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_later_change_of_start_at_undoes_neither_decision() {
    let mut world = world_from(Start::Set, "paystack");
    let (old, webhooks) = world.old_sale("paystack", 9000, DAY * 10);
    world.refresh(&old);
    let new = world.paid("paystack", 9000);
    for start_at in [json!("2026-01-01T00:00:00Z"), json!(null), json!("2026-10-05T23:00:00Z")] {
        world.deploy(|file, _| file["sources"]["paystack"]["start_at"] = start_at);
        world.post_all("paystack", &webhooks);
        world.tell(&old, Step::Refund(1000));
        world.tell(&new, Step::Refund(1000));
        world.sweep();
    }
    assert_eq!(world.events(&old), [""; 0]);
    assert_eq!(world.events(&new), ["approved 9000", "refunded 8000", "refunded 7000", "refunded 6000"]);
}

#[test]
fn test_mode_has_no_default_start() {
    let mut world = world_with(|file, _| file["mode"] = json!("test"));
    world.go_live();
    world.deploy(|file, _| file["mode"] = json!("test"));
    let (key, webhooks) = world.old_sale("paystack", 9000, DAY * 10);
    world.post_all("paystack", &webhooks);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_release_sends_one_event_with_the_present_state_and_later_ones_follow() {
    let mut world = world_from(Start::Set, "stripe");
    let (key, _) = world.old_sale("stripe", 9000, DAY * 10);
    world.tell(&key, Step::Refund(1000));
    world.tell(&key, Step::Refund(1000));
    world.redeliver(&key, true);
    assert_eq!(world.events(&key), [""; 0]);
    let why = world.state().record(&key).unwrap().withheld().unwrap().to_string();
    assert_eq!(why, "it was paid before its source's start_at, 2026-10-05T09:00:00Z");

    world.release(&key);
    world.tell(&key, Step::Refund(1000));
    assert_eq!(world.events(&key), ["approved 7000", "refunded 6000"]);
}

#[test]
fn releasing_a_payment_that_was_not_withheld_sends_nothing() {
    let mut world = still_world("stripe");
    let key = world.paid("stripe", 9000);
    world.release(&key);
    assert_eq!((world.events(&key).len(), world.calls("delivery")), (1, 1));
}

#[test]
fn an_approval_recorded_while_delivery_is_off_goes_out_only_when_released_and_delivery_is_on() {
    let mut world = still_world("stripe");
    world.go_live();
    world.deploy(|file, _| file["destination"]["deliver"] = json!(false));
    let [released, kept] = [(); 2].map(|()| world.paid("stripe", 9000));
    world.release(&released);
    world.tick_for(HOUR, MINUTE * 5);
    assert_eq!((world.calls("delivery"), world.counted(Metric::DeliveriesFailing)), (0, 0));

    world.deploy(|_, _| ());
    world.register(&kept, json!({}));
    world.tell(&kept, Step::Refund(1000));
    world.sweep();
    assert_eq!((world.events(&released), world.events(&kept)), (vec!["approved 9000".into()], vec![]));
    world.tell(&kept, Step::Refund(8000));
    assert_eq!(world.events(&kept), ["refunded 0"]);
}

#[test]
fn an_approval_withheld_with_no_time_of_collection_to_go_by_is_a_concern() {
    let mut world = world_from(Start::Set, "stripe");
    let begun = world.now() - DAY * 5;
    let key =
        world.open_with("stripe", 9000, |sale| (sale.style, sale.created_at) = (Style::SlowDebit, begun));
    world.happen(&key, Step::Approve);
    world.register(&key, json!({}));
    world.run_for(MINUTE);
    assert_eq!((world.events(&key), world.concern_kinds(&key)), (vec![], vec!["withheld".into()]));
}

#[test]
fn a_generic_sale_that_is_known_only_by_its_refund_ships_nothing_and_is_a_concern() {
    let (mut world, key) = (world_from(Start::Default, "generic"), key("generic", "gw-3318"));
    world.deploy(|file, _| file["sources"]["generic"]["fields"] = json!({ "refunded": "/refunded" }));
    world.send("generic", &edit(&fixture("generic", "approved"), "{", r#"{"refunded":"10.00","#));
    assert_eq!((world.events(&key), world.concern_kinds(&key)), (vec![], vec!["withheld".into()]));
}
