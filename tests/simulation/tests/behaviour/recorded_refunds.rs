//! Refunds that the shop records, because their provider does not report them.

use crate::support::*;

const UNREPORTED: [&str; 2] = ["momo", "generic"];

#[test]
fn each_recorded_refund_counts_once_and_none_can_exceed_the_balance() {
    for_each(UNREPORTED, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        let calls = [
            ("r-1", 1000),
            ("r-1", 1000),
            ("r-1", 1001),
            ("r-2", 1000),
            ("r-3", 7001),
            ("r-3", 7000),
            ("r-1", 1000),
            ("r-4", 1),
        ];
        assert_eq!(
            calls.map(|(id, minor)| world.record_refund(&key, id, minor).0),
            [201, 200, 409, 201, 409, 201, 200, 409]
        );
        assert_eq!(world.events(&key), ["approved 9000", "refunded 8000", "refunded 7000", "refunded 0"]);
    });
}

#[test]
fn no_replay_or_lookup_gives_a_recorded_refund_back() {
    for_each(UNREPORTED, |source| {
        let mut world = still_world(source);
        let key = world.open(source, 9000);
        let approval = world.tell(&key, Step::Approve);
        world.run_for(DAY);
        world.record_refund(&key, "r-1", 1000);
        world.post_all(source, &approval);
        world.tick_for(DAY * 35, DAY);
        assert_eq!((world.events(&key).len(), world.concerns(&key)), (2, vec![]));
        assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-10-06 -1000"]);
    });
}

#[test]
fn refunds_recorded_at_the_same_moment_never_add_up_to_more_than_the_balance() {
    let mut world = still_world("momo");
    let key = world.paid("momo", 9000);
    for number in 0..10 {
        let (outside, body) = (
            Outside::clone(&world),
            json!({
                "source": "momo", "transaction_id": key.transaction_id, "refund_id": format!("r-{}", number % 5), "amount_minor": 4000,
            }),
        );
        world.spawn(
            async move { drop(outside.api("POST", "/v1/refunds", "writer", &body.to_string()).await) },
        );
    }
    world.run_for(SECOND * 10);
    assert_eq!(world.events(&key), ["approved 9000", "refunded 5000", "refunded 1000"]);
}

#[test]
fn a_refund_is_refused_where_the_provider_reports_refunds_itself() {
    for_each(["rabbit", "wave", "paystack", "stripe", "hubtel", "flutterwave", "generic"], |source| {
        let mut world = still_world(source);
        if source == "generic" {
            world.deploy(|file, _| file["sources"]["generic"]["fields"] = json!({ "refunded": "/refunded" }));
        }
        let key = world.paid(source, 9000);
        assert_eq!((world.record_refund(&key, "r-1", 1000).0, world.events(&key).len()), (409, 1));
    });
}

#[test]
fn a_payment_that_holds_no_money_cannot_be_refunded() {
    let mut world = still_world("momo");
    let [unknown, pending, failed] = [(); 3].map(|()| world.open("momo", 9000));
    world.register(&pending, json!({ "amount": "90", "currency": "GHS" }));
    world.tell(&failed, Step::Fail);
    assert_eq!(
        [unknown, pending, failed].map(|key| world.record_refund(&key, "r-1", 1000).0),
        [404, 409, 409]
    );
}

#[test]
fn a_recorded_refund_is_not_counted_again_when_the_source_gains_a_refunded_field() {
    let (mut world, key) = (still_world("generic"), key("generic", "gw-3318"));
    world.send("generic", &fixture("generic", "approved"));
    world.record_refund(&key, "r-1", 1000);
    world.deploy(|file, _| file["sources"]["generic"]["fields"] = json!({ "refunded": "/refunded" }));
    world.send("generic", &edit(&fixture("generic", "approved"), "{", r#"{"refunded":"10.00","#));
    assert_eq!(world.events(&key), ["approved 7550", "refunded 6550"]);
}

#[test]
fn a_payment_that_gains_a_refund_while_a_long_export_is_read_has_each_earlier_refund_in_it_once() {
    use sika_engine::operator::books::{BookedMovement, Movements};

    let mut world = still_world("momo");
    let keys: Vec<Key> = (0..520).map(|_| world.paid("momo", 9000)).collect();
    world.wait_until("2026-10-06T09:00:00Z");
    for key in &keys {
        assert_eq!(world.record_refund(key, "first", 100).0, 201);
    }
    let window = sika_core::time::Window::day_of(world.now());
    world.wait_until("2026-10-07T09:00:00Z");

    // Whichever end the export starts from, one of these has been read and the other has not.
    let (engine, ends) = (world.engine(), [keys[0].clone(), keys[519].clone()]);
    let mut refunded = world.run(async move {
        let (mut movements, mut refunded) = (Movements::new(engine.store(), window), Vec::new());
        while movements.next(|line: BookedMovement<'_>| refunded.push(line.record.key.clone())).await.unwrap()
        {
            for key in ends.iter().filter(|_| !refunded.is_empty()) {
                let money = sika_core::money::Money { minor: 100, currency: "GHS".parse().unwrap() };
                engine
                    .registry()
                    .record_refund(
                        key,
                        sika_core::ledger::RecordedRefund { id: "second".into(), money, at: None },
                    )
                    .await
                    .unwrap();
            }
        }
        refunded
    });
    refunded.sort();
    let mut expected = keys;
    expected.sort();
    assert!(refunded == expected, "{} refunds in place of 520", refunded.len());
}

/// A payment of 900.00 that has had 120 refunds, of 72.60 in all. The last five are announced.
fn refunded_120_times(source: &str) -> (World, Key) {
    let mut world = still_world(source);
    world.state().account(source).page_size = 100;
    let key = world.paid(source, 90_000);
    for minor in 1..=115 {
        world.happen(&key, Step::Refund(minor));
    }
    world.sweep();
    for minor in 116..=120 {
        world.tell(&key, Step::Refund(minor));
    }
    world.tick_for(MINUTE * 7, MINUTE);
    (world, key)
}

#[test]
fn refunds_past_the_hundredth_that_the_provider_s_total_counts_leave_no_concern() {
    for_each(["stripe", "paystack"], |source| {
        let (world, key) = refunded_120_times(source);
        assert_eq!((&world.payment(&key)["balance_minor"], world.concerns(&key)), (&json!(82_740), vec![]));
    });
}

#[test]
fn refunds_past_the_hundredth_that_no_total_counts_are_a_concern() {
    let (world, key) = refunded_120_times("flutterwave");
    assert!(world.concerns(&key).iter().any(|concern| concern.contains("over 100 refunds")));
}
