//! `/v1/orders`.

use crate::support::*;

fn get(world: &mut World, path: &str) -> (u16, Value) {
    world.call("GET", &format!("/v1/orders{path}"), "reader", "")
}

fn references(page: &Value) -> Vec<&str> {
    page["items"].as_array().unwrap().iter().map(|order| order["reference"].as_str().unwrap()).collect()
}

#[test]
fn bad_input_gets_400_that_names_the_field_and_stores_nothing() {
    let cases = [
        (json!({ "reference": null }), "reference: missing"),
        (json!({ "reference": " \t" }), "reference: missing, blank"),
        (json!({ "reference": ["A"] }), "reference: missing"),
        (json!({ "reference": "x".repeat(256) }), "reference: a reference is 1 to 255"),
        (json!({ "reference": "a\nb" }), "reference: a reference is"),
        (json!({ "amount": null }), "amount: missing"),
        (json!({ "amount": "" }), "amount: missing"),
        (json!({ "amount": "0.00" }), "amount: must be above 0"),
        (json!({ "amount": -1 }), "amount: \"-1\" is negative"),
        (json!({ "amount": "1.005" }), "amount: \"1.005\" is too precise"),
        (json!({ "amount": "1,50" }), "amount: \"1,50\" is not a number"),
        (json!({ "reference": "a\0" }), "reference: must not begin or end with a control character"),
        (json!({ "amount": "1e40" }), "amount: \"1e40\" is too large"),
        (json!({ "amount_minor": 101 }), "amount_minor: differs"),
        (json!({ "currency": null }), "currency: missing"),
        (json!({ "currency": "GHC" }), "currency: \"GHC\" is not an ISO 4217"),
        (json!({ "metadata": "m".repeat(8192) }), "metadata: over 8 KiB"),
        (json!({ "previous_amount_minor": "" }), "previous_amount_minor: blank"),
        (json!({ "previous_amount_minor": 1.5 }), "previous_amount_minor: "),
        (json!({ "previous_amount": 1 }), "previous_amount: unknown field"),
    ];
    let mut world = still_world("generic");
    for (change, message) in cases {
        let mut body = json!({ "reference": "A", "amount": "1.00", "currency": "GHS" });
        body.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let (status, answer) = world.post_order(body);
        assert!(
            status == 400 && answer["message"].as_str().unwrap().starts_with(message),
            "{change}: {answer}"
        );
    }
    assert_eq!(world.calls("put"), 0);
}

#[test]
fn a_registration_is_201_then_200_and_a_contradiction_is_409() {
    let mut world = still_world("generic");
    let body = |more: Value| {
        let mut body = json!({ "reference": 1042, "amount_minor": 7550, "currency": "ghs" });
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        body
    };
    let cases = [
        (json!({ "previous_amount_minor": 100 }), 409, None),
        (json!({}), 201, Some(7550)),
        (json!({ "reference": " 1042 ", "amount": 75.5 }), 200, Some(7550)),
        (json!({ "amount_minor": 8000 }), 409, Some(7550)),
        (json!({ "currency": "NGN" }), 409, Some(7550)),
        (json!({ "amount_minor": 8000, "previous_amount_minor": 7550, "currency": "NGN" }), 409, Some(7550)),
        (json!({ "amount_minor": 8000, "previous_amount_minor": 7550 }), 200, Some(8000)),
        (json!({ "amount_minor": 8000, "previous_amount_minor": 7550 }), 200, Some(8000)),
        (json!({}), 409, Some(8000)),
    ];
    for (more, status, stored) in cases {
        assert_eq!(world.post_order(body(more.clone())).0, status, "{more}");
        assert_eq!(world.order("1042")["amount_minor"].as_i64(), stored, "{more}");
    }
    assert_eq!(world.call("POST", "/v1/orders", "reader", &body(json!({})).to_string()).0, 403);
    assert_eq!(world.call("GET", "/v1/orders/1042", "nobody", "").0, 401);
    assert_eq!(world.call("DELETE", "/v1/orders/1042", "writer", "").0, 405);
}

#[test]
fn money_that_is_recorded_but_not_yet_counted_wins_over_a_higher_amount() {
    let mut world = still_world("generic");
    world.state().faults.lost_hint = 10_000;
    world.place("A", 100);
    world.pay_for("A", "generic", 100);
    assert_eq!(world.order("A")["status"], "unpaid");
    let change =
        json!({ "reference": "A", "amount_minor": 150, "previous_amount_minor": 100, "currency": "GHS" });
    assert_eq!(world.post_order(change).0, 409);
    assert_has(&world.order("A"), json!({ "status": "paid", "amount_minor": 100 }));
}

#[test]
fn a_status_call_looks_pending_payments_up_first() {
    let mut world = still_world("momo");
    world.state().faults.lost_hint = 10_000;
    world.place("é/7 #1", 100);
    let key = world.open_for("é/7 #1", "momo", 100);
    world.register(&key, json!({ "reference": "é/7 #1" }));
    world.happen(&key, Step::Approve);
    let (status, order) = get(&mut world, "/%C3%A9%2F7%20%231");
    assert_eq!((status, &order["status"]), (200, &json!("paid")));

    let calls = world.calls("provider call");
    world.run_for(MINUTE);
    assert_eq!((get(&mut world, "/%C3%A9%2F7%20%231").1, world.calls("provider call")), (order, calls));
}

#[test]
fn an_unknown_order_is_404_and_a_blank_one_lists_nothing() {
    let mut world = still_world("generic");
    world.place("A", 100);
    let (status, answer) = get(&mut world, "/a");
    assert_eq!((status, &answer["error"]), (404, &json!("order_not_found")));
    for path in [
        "/",
        "/%20",
        "?reference=",
        "?reference=&status=paid",
        "?status=approved",
        "?source=generic",
        "/A?x=1",
    ] {
        assert_eq!(get(&mut world, path).0, 400, "{path}");
    }
}

#[test]
fn the_list_is_filtered_and_paged_and_holds_no_payment() {
    let mut world = still_world("generic");
    for name in ["A", "B b", "C", "D", "E"] {
        world.place(name, 100);
        world.run_for(HOUR);
    }
    world.pay_for("B b", "generic", 100);
    world.pay_for("D", "generic", 100);
    world.pay_for("E", "generic", 30);
    let cases: [(&str, &[&str]); 7] = [
        ("", &["E", "D", "C", "B b", "A"]),
        ("?status=paid", &["D", "B b"]),
        ("?status=underpaid", &["E"]),
        ("?reference=B+b", &["B b"]),
        ("?reference=B+b&status=unpaid", &[]),
        ("?reference=F", &[]),
        ("?from=2026-10-05T10:00:00Z&to=2026-10-05T12:00:00Z", &["C", "B b"]),
    ];
    for (query, expected) in cases {
        let page = get(&mut world, query).1;
        assert_eq!((references(&page), &page["next_cursor"]), (expected.to_vec(), &Value::Null), "{query}");
    }

    let first = get(&mut world, "?limit=4").1;
    let cursor = format!("?cursor={}", first["next_cursor"].as_str().unwrap());
    assert_eq!((references(&first).len(), references(&get(&mut world, &cursor).1)), (4, vec!["A"]));
    assert_eq!(world.call("GET", &format!("/v1/transactions{cursor}"), "reader", "").0, 400);
    assert_eq!(world.call("GET", "/v1/transactions", "reader", "").1["items"].as_array().unwrap().len(), 3);
}
