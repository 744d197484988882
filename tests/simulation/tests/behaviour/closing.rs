//! Cancelling, expiry and reopening, through the API and on time.

use std::time::Duration;

use crate::support::*;

fn place_for(world: &mut World, reference: &str, lasts: Duration) -> sika_core::Timestamp {
    let expires_at = world.now() + lasts;
    let order = json!({ "reference": reference, "amount": 1, "currency": "GHS", "expires_at": expires_at });
    assert_eq!(world.post_order(order).0, 201);
    expires_at
}

fn told_after(world: &World, order: &str, time: sika_core::Timestamp) -> Duration {
    let told_at = world.state().shop_orders[&reference(order)].last().unwrap().attempts[0];
    assert!(told_at >= time, "{order} was closed early");
    told_at.since(time)
}

#[test]
fn the_shop_hears_of_an_expiry_within_five_seconds_however_far_off_it_was() {
    let mut world = world_of(&["generic"]);
    let spans = [2_400, 59_700, 601_000, 899_900, 1_000_000, 1_150_000, 1_500_000, 5_432_100];
    let times = spans.map(|millis| place_for(&mut world, &millis.to_string(), Duration::from_millis(millis)));
    world.run_for(HOUR * 2);
    for (order, expires_at) in spans.map(|millis| millis.to_string()).iter().zip(times) {
        assert_eq!(world.order_events(order), ["expired 0"]);
        assert!(told_after(&world, order, expires_at) < SECOND * 5, "{order}");
    }
}

#[test]
fn a_pending_payment_delays_an_expiry_until_it_ends_and_for_at_most_five_minutes() {
    let cases = [
        (Some(Step::Approve), "paid 100", 60),
        (Some(Step::Fail), "expired 0", 60),
        (None, "expired 0", 300),
    ];
    for (end, event, seconds) in cases {
        let mut world = world_of(&["generic"]);
        let expires_at = place_for(&mut world, "A", HOUR);
        let key = world.open_for("A", "generic", 100);
        world.register_for(&key, 100, Some("A"));
        world.run_for((expires_at + MINUTE).since(world.now()));
        end.map(|step| world.tell(&key, step));
        world.run_for(MINUTE * 10);
        assert_eq!(world.order_events("A"), [event]);
        assert!((seconds..seconds + 5).contains(&told_after(&world, "A", expires_at).as_secs()));
    }
}

#[test]
fn a_write_key_cancels_and_reopens_and_late_money_ships_only_then() {
    let mut world = still_world("generic");
    world.place("A", 100);
    let mut post = |action: &str, key: &str| {
        let (status, answer) = world.call("POST", &format!("/v1/orders/A/{action}"), key, "");
        (status, answer["status"].clone())
    };
    assert_eq!([post("cancel", "reader").0, post("reopen", "reader").0], [403, 403]);
    assert_eq!(post("cancel", "writer"), (200, json!("cancelled")));
    world.pay_for("A", "generic", 100);
    assert_eq!(world.order_concerns("A"), ["closed_with_money"]);
    let listed = world.call("GET", "/v1/orders?status=cancelled", "reader", "").1;
    assert_has(&listed["items"][0], json!({ "reference": "A", "paid_minor": 100, "due_minor": 0 }));

    assert_eq!(world.act_on_order("A", "reopen", json!({ "expires_at": "2020-01-01" })).0, 400);
    assert_eq!(world.call("POST", "/v1/orders/A/reopen", "writer", "{}").1["status"], "paid");
    assert_eq!(world.act_on_order("A", "cancel", json!({})).0, 409);
    assert_eq!(world.order_events("A"), ["cancelled 0", "paid_late 100", "paid 100"]);
    assert_eq!(world.order_concerns("A"), [""; 0]);
}

#[test]
fn a_cancellation_that_races_a_payment_gives_one_or_the_other() {
    let outcomes: Vec<u16> = (0..80)
        .map(|seed| {
            let mut world = World::new(seed, settings_of(&["generic"]), Faults::default());
            world.place("A", 100);
            let key = world.open_for("A", "generic", 100);
            world.post("generic", &world.happen(&key, Step::Approve)[0]);
            world.run_for(Duration::from_millis(seed));
            let (status, _) = world.act_on_order("A", "cancel", json!({}));
            let expected = if status == 200 { &["cancelled 0", "paid_late 100"][..] } else { &["paid 100"] };
            assert_eq!(world.order_events("A"), expected, "seed {seed}");
            status
        })
        .collect();
    assert!(outcomes.contains(&200) && outcomes.contains(&409), "each side wins some of the races");
}

#[test]
fn a_term_that_cannot_be_kept_gets_400_and_registers_nothing() {
    let mut world = still_world("generic");
    let cases = [
        ("expires_at", json!(world.now())),
        ("expires_at", json!("soon")),
        ("expires_at", json!(true)),
        ("payments_since", json!("05/10/2026")),
        ("description", json!("é".repeat(121))),
        ("description", json!("two\nlines")),
        ("instalments", json!("true")),
        ("return_url", json!("http://shop.test/thanks")),
        ("return_url", json!("http://127.0.0.1.shop.test/")),
        ("return_url", json!("javascript:alert(1)")),
        ("return_url", json!("https:shop.test")),
        ("return_url", json!("https://shop.test@other.test/")),
        ("return_url", json!("https://shop.test/a b")),
    ];
    for (field, value) in cases {
        let (status, error) =
            world.post_order(json!({ "reference": "A", "amount": 1, "currency": "GHS", field: value }));
        assert!(status == 400 && error["message"].as_str().unwrap().starts_with(field), "{value}: {error}");
    }
    let terms = json!({
        "reference": "A", "amount": "1.00", "currency": "GHS", "description": "é".repeat(120), "instalments": true,
        "return_url": "http://localhost:3000/thanks?order=A", "payments_since": "2026-09-01T00:00:00.000Z",
    });
    let (status, order) = world.post_order(terms.clone());
    assert_eq!(status, 201);
    assert_has(&order, terms);
}

#[test]
fn a_registration_that_is_repeated_after_its_expiry_is_still_a_repeat() {
    let mut world = world_of(&["generic"]);
    let expires_at = place_for(&mut world, "A", MINUTE);
    world.run_for(MINUTE * 2);
    let (status, order) = world
        .post_order(json!({ "reference": "A", "amount": 1, "currency": "GHS", "expires_at": expires_at }));
    assert_eq!((status, &order["status"]), (200, &json!("expired")));
}
