//! What only an operator's key may do through the API.

use crate::support::*;

#[test]
fn each_action_needs_an_operator_s_key_which_also_reads_and_writes() {
    let mut world = still_world("generic");
    world.place("A", 100);
    let id = world.pay_for("A", "generic", 40).transaction_id;
    let on_payment =
        ["assign", "dismiss", "redeliver"].map(|action| format!("/v1/transactions/{id}/{action}"));
    let on_order = ["dismiss", "redeliver"].map(|action| format!("/v1/orders/A/{action}"));
    for path in on_payment.into_iter().chain(on_order) {
        let statuses = ["wrong", "reader", "writer"].map(|key| world.call("POST", &path, key, "{}").0);
        assert_eq!(statuses, [401, 403, 403], "{path}");
    }
    assert_eq!(world.order_concerns("A"), ["underpaid"]);
    assert_eq!(world.call("GET", "/v1/orders/A", "operator", "").0, 200);
    let order = json!({ "reference": "B", "amount": 1, "currency": "GHS" }).to_string();
    assert_eq!(world.call("POST", "/v1/orders", "operator", &order).0, 201);
}

#[test]
fn an_action_answers_with_what_its_path_names_and_a_repeat_changes_nothing() {
    let mut world = still_world("generic");
    world.place("A", 100);
    world.place("2027/B", 100);
    let key = world.pay_for("A", "generic", 40);
    world.state().assignments.insert(key.clone(), reference("2027/B"));
    for _ in 0..2 {
        let (status, payment) = world.act_on(&key, "assign", json!({ "reference": "2027/B" }));
        assert_eq!((status, &payment["reference"]), (200, &json!("2027/B")));
        let (status, order) = world.act_on_order("2027/B", "dismiss", json!({ "note": "rest on Friday" }));
        assert_eq!((status, &order["paid_minor"]), (200, &json!(40)));
    }
    assert_eq!(world.events(&key), ["approved 40", "updated 40"]);
    assert_eq!(world.order_concerns("2027/B"), [""; 0]);
}

#[test]
fn redelivering_sends_accepted_events_again_unless_delivery_is_off() {
    let mut world = still_world("generic");
    world.state().allows_redelivery = true;
    world.place("A", 100);
    let key = world.pay_for("A", "generic", 100);
    assert_eq!(world.act_on(&key, "redeliver", json!({})).0, 200);
    assert_eq!(world.call("POST", "/v1/orders/A/redeliver", "operator", "").0, 200);
    world.run_for(SECOND * 3);
    assert_eq!(world.state().shop[&key][0].attempts.len(), 2);
    assert_eq!(world.state().shop_orders[&reference("A")][0].attempts.len(), 2);

    world.deploy(|file, _| file["destination"]["deliver"] = false.into());
    assert_eq!(world.act_on(&key, "redeliver", json!({})).0, 409);
    let withheld = world.pay_for("B", "generic", 100);
    world.deploy(|_, _| ());
    assert_eq!(world.act_on(&withheld, "redeliver", json!({ "withheld": true })).0, 200);
    assert_eq!(world.events(&withheld), ["approved 100"]);
}

#[test]
fn a_refused_action_names_its_cause_and_writes_nothing() {
    let mut world = world_of(&["generic", "rabbit"]);
    world.stop_ticks();
    world.place("A", 100);
    world.place("B", 100);
    let id = world.pay_for("A", "generic", 100).transaction_id;
    for source in ["generic", "rabbit"] {
        world.register(&key(source, "000000000007"), json!({}));
    }
    let cases = [
        (format!("transactions/{id}/assign"), json!({}), 400, "reference: missing"),
        (format!("transactions/{id}/assign"), json!({ "reference": "C" }), 404, "no order is registered"),
        (format!("transactions/{id}/assign"), json!({ "reference": "B" }), 409, "would not be covered"),
        (
            format!("transactions/{id}/assign"),
            json!({ "reference": "B", "order": "B" }),
            400,
            "order: unknown field",
        ),
        (format!("transactions/{id}/dismiss"), json!({ "source": "mtn" }), 400, "source: no source is named"),
        (format!("transactions/{id}/dismiss"), json!({ "source": "rabbit" }), 404, "no record"),
        (format!("transactions/{id}/dismiss?source=generic"), json!({}), 400, "source: unknown parameter"),
        (format!("transactions/{id}/dismiss"), json!({ "note": "n".repeat(1001) }), 400, "note: over 1000"),
        (format!("transactions/{id}/redeliver"), json!({ "withheld": "yes" }), 400, "withheld: must be true"),
        (format!("transactions/{id}/undo"), json!({}), 405, "use GET"),
        ("transactions/000000000007/dismiss".into(), json!({}), 409, "generic or rabbit"),
        ("transactions/%20/dismiss".into(), json!({}), 400, "transaction_id: must not be blank"),
        ("orders/C/dismiss".into(), json!({}), 404, "no order is registered"),
        ("orders/C/redeliver".into(), json!({}), 404, "no order is registered"),
        ("orders/A/dismiss".into(), json!({ "note": 7 }), 400, "note: must be a string"),
    ];
    for (path, body, status, words) in cases {
        let (answered, error) = world.call("POST", &format!("/v1/{path}"), "operator", &body.to_string());
        assert!(answered == status && error["message"].as_str().unwrap().contains(words), "{path} {error}");
    }
    world.run_for(SECOND * 3);
    assert_eq!([world.order_events("A"), world.order_events("B")], [vec!["paid 100"], vec![]]);
}

#[test]
fn no_post_passes_over_a_query_parameter() {
    let mut world = still_world("generic");
    for path in ["orders", "transactions", "refunds", "orders/A/cancel", "transactions/t/void"] {
        let (status, error) = world.call("POST", &format!("/v1/{path}?source=generic"), "operator", "{}");
        assert_eq!(
            (status, &error["message"]),
            (400, &json!("source: unknown parameter; this call takes none")),
            "{path}"
        );
    }
}
