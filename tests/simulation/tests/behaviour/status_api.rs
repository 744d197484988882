use crate::support::*;

#[test]
fn keys_decide_who_reads_and_who_writes() {
    let mut world = world();
    let body = r#"{"source":"generic","transaction_id":"t"}"#;
    let statuses = ["", "write", "reader", "writer"].map(|key| {
        (
            world.call("GET", "/v1/transactions", key, "").0,
            world.call("POST", "/v1/transactions/", key, body).0,
        )
    });
    assert_eq!(statuses, [(401, 401), (401, 401), (200, 403), (200, 201)]);

    let mut keyless = world_with(|_, secrets| secrets.retain(|name, _| !name.ends_with("_KEYS")));
    assert_eq!(keyless.call("GET", "/v1/transactions", "", "").0, 401);
}

#[test]
fn a_repeated_registration_is_200_and_a_contradiction_409() {
    let mut world = world();
    let key = key("generic", "t");
    assert_eq!(world.register(&key, json!({ "amount": 19.99, "currency": "GHS" })).0, 201);
    assert_eq!(
        world.register(&key, json!({ "amount_minor": 1999, "currency": "GHS", "reference": "r" })).0,
        200
    );
    let (status, error) = world.register(&key, json!({ "amount": "20", "currency": "GHS", "metadata": 1 }));
    assert_eq!(
        (status, &error["message"]),
        (409, &json!("amount differs from the earlier registration of this payment"))
    );
    assert_has(
        &world.payment(&key),
        json!({ "reference": "r", "metadata": null, "status": "pending", "amount": null }),
    );
}

#[test]
fn bad_input_is_400_and_names_its_field() {
    let mut world = world();
    for (source, id, more, field) in [
        ("nope", "t", json!({}), "source"),
        ("rabbit", "123", json!({}), "transaction_id"),
        ("momo", "order-1", json!({}), "transaction_id"),
        ("stripe", "cs_1", json!({}), "transaction_id"),
        ("generic", "t", json!({ "amount": "5" }), "amount"),
        ("generic", "t", json!({ "amount": "", "currency": "GHS" }), "amount"),
        ("generic", "t", json!({ "amount": "5.001", "currency": "GHS" }), "amount"),
        ("generic", "t", json!({ "amount_minor": -5, "currency": "GHS" }), "amount_minor"),
        ("generic", "t", json!({ "amount": 5, "amount_minor": 5, "currency": "GHS" }), "amount_minor"),
        ("generic", "t", json!({ "currency": "cedi" }), "currency"),
        ("generic", "t", json!({ "ammount": 5 }), "ammount"),
        ("generic", "t", json!({ "reference": "r".repeat(256) }), "reference"),
        ("generic", "t", json!({ "metadata": "m".repeat(9000) }), "metadata"),
    ] {
        let (status, error) = world.register(&key(source, id), more);
        assert!(
            status == 400 && error["message"].as_str().unwrap().starts_with(&format!("{field}:")),
            "{field}: {error}"
        );
    }
    for query in [
        "limit=0",
        "limit=101",
        "status=paid",
        "from=yesterday",
        "cursor=x",
        "payer=12",
        "refrence=1",
        "source=nope",
    ] {
        let (status, error) = world.call("GET", &format!("/v1/transactions?{query}"), "reader", "");
        assert!(
            status == 400 && error["message"].as_str().unwrap().starts_with(query.split('=').next().unwrap()),
            "{error}"
        );
    }
    assert!(world.state().table.items.is_empty());
}

#[test]
fn the_amount_check_ends_the_same_whichever_comes_first() {
    for (amount, currency, status) in [
        ("1999", "GHS", "approved"),
        ("2040", "GHS", "approved"),
        ("1900", "GHS", "mismatched"),
        ("1999", "NGN", "mismatched"),
    ] {
        let body = edit(&edit(&fixture("paystack", "approved"), "7550", amount), "GHS", currency);
        let (key, expected) = (key("paystack", "basket-77"), json!({ "amount": "19.99", "currency": "GHS" }));
        let (mut early, mut late) = (world_without_keys(), world_without_keys());
        early.register(&key, expected.clone());
        early.send("paystack", &body);
        late.send("paystack", &body);
        assert_eq!(late.register(&key, expected).0, 201);
        late.run_for(SECOND);

        assert_eq!(early.events(&key), [format!("{status} {amount}")]);
        assert_eq!(late.events(&key).last(), early.events(&key).last());
        assert_eq!(
            late.payment(&key)["reason_code"],
            if status == "approved" { "approved" } else { "amount_mismatch" }
        );
    }
}

#[test]
fn a_late_registration_tells_the_shop_the_reference() {
    let mut world = world();
    let key = world.sale("rabbit", 1, "10");
    world.tell(&key, Step::Approve);
    world.register(&key, json!({ "reference": "order-1" }));
    world.run_for(SECOND);
    assert_eq!(world.events(&key), ["approved 1000", "updated 1000"]);
    assert_eq!(world.state().shop[&key][1].data()["reference"], "order-1");
}

#[test]
fn a_status_call_looks_a_pending_payment_up_unless_that_was_just_done() {
    let mut world = world_of(&["hubtel"]);
    let key = world.sale("hubtel", 1, "10");
    world.register(&key, json!({}));
    world.run_for(HOUR);
    let get = |world: &mut World| {
        let before = world.calls("provider call");
        let (status, payment) = world.call("GET", "/v1/transactions/pay-1", "reader", "");
        (
            status,
            payment["resolved_status"].as_str().unwrap().to_owned(),
            world.calls("provider call") - before,
        )
    };
    assert_eq!(get(&mut world), (200, "pending".into(), 1));
    assert_eq!(get(&mut world), (200, "pending".into(), 0));
    world.happen(&key, Step::Approve);
    world.run_for(SECOND * 3);
    world.state().account("hubtel").next_faults.push_back(Fault::Status(500));
    assert_eq!(get(&mut world), (200, "pending".into(), 1));
    world.run_for(SECOND * 3);
    assert_eq!(get(&mut world), (200, "approved".into(), 1));
    world.run_for(SECOND * 10);
    assert_eq!(get(&mut world), (200, "approved".into(), 0));
    assert_eq!(world.events(&key), ["approved 1000"]);
}

#[test]
fn ids_are_found_as_callers_write_them_and_an_unknown_one_is_no_failure() {
    let mut world = world();
    let uuid = world.sale("momo", 1, "10");
    for key in [&key("generic", "a/b c#1"), &key("generic", "same"), &key("paystack", "same"), &uuid] {
        world.register(key, json!({}));
    }
    let paths = [
        "a%2Fb%20c%231/",
        &uuid.transaction_id.as_str().to_uppercase(),
        "same",
        "same?source=generic",
        "none",
    ];
    assert_eq!(
        paths.map(|path| world.call("GET", &format!("/v1/transactions/{path}"), "reader", "").0),
        [200, 200, 409, 200, 404]
    );
    assert_has(
        &world.call("GET", "/v1/transactions/none", "reader", "").1,
        json!({ "error": "transaction_not_found", "transaction_id": "none" }),
    );
}

#[test]
fn the_list_filters_and_pages_newest_first() {
    let mut world = world_without_keys();
    for number in 0..30 {
        let key = world.sale(if number % 2 == 0 { "wave" } else { "rabbit" }, number, "10");
        world.tell(&key, if number % 3 == 0 { Step::Fail } else { Step::Approve });
    }
    let mut pages_of = |query: &str| {
        let (mut pages, mut cursor) = (Vec::new(), String::new());
        loop {
            let page =
                world.call("GET", &format!("/v1/transactions?{query}&cursor={cursor}"), "reader", "").1;
            let times: Vec<_> =
                page["items"].as_array().unwrap().iter().map(|item| item["created_at"].as_str()).collect();
            assert!(times.iter().rev().is_sorted());
            pages.push(times.len());
            let Some(next) = page["next_cursor"].as_str() else { return pages };
            cursor = next.to_owned();
        }
    };
    assert_eq!(pages_of(""), [25, 5]);
    assert_eq!(pages_of("limit=15"), [15, 15]);
    assert_eq!(pages_of("status=failed&source=wave&limit=2"), [2, 2, 1]);
    assert_eq!(pages_of("reference=order-4"), [1]);
    assert_eq!(pages_of("reference=order-4&status=failed"), [0]);
    assert_eq!(pages_of("provider_reference=UP-5200000003"), [1]);
    assert_eq!(pages_of("payer=+233240000001&limit=10"), [10, 5]);
    assert_eq!(pages_of("from=2026-10-05T09:00:08Z&to=2026-10-05T10:00:14+01:00"), [2]);
}

#[test]
fn a_blank_filter_or_id_is_400_and_never_lists_other_payments() {
    let mut world = world();
    world.register(&key("generic", "t"), json!({}));
    for (address, field) in [
        ("?reference=&status=pending", "reference"),
        ("?reference", "reference"),
        ("?reference=r&reference=", "reference"),
        ("?provider_reference=%20", "provider_reference"),
        ("?payer=+", "payer"),
        ("?source=rabbit&idempotency_key=", "idempotency_key"),
        ("?transaction_id=%09", "transaction_id"),
        ("/", "transaction_id"),
        ("//", "transaction_id"),
        ("/%20", "transaction_id"),
        ("/?source=generic", "transaction_id"),
    ] {
        let (status, error) = world.call("GET", &format!("/v1/transactions{address}"), "reader", "");
        assert_eq!(
            (status, &error["message"]),
            (400, &json!(format!("{field}: must not be blank"))),
            "{address}"
        );
    }
    for address in ["?source=&status=&from=&to=&limit=&cursor=", "/?status=pending"] {
        let page = world.call("GET", &format!("/v1/transactions{address}"), "reader", "").1;
        assert_eq!(page["items"][0]["transaction_id"], "t", "{address}");
    }
}

#[test]
fn the_list_finds_an_id_that_a_path_cannot_carry() {
    let mut world = world_without_keys();
    for (source, id) in [("generic", "a?b%2F/"), ("paystack", "same"), ("generic", "same"), ("generic", "a")]
    {
        world.register(&key(source, id), json!({ "reference": source }));
        world.run_for(SECOND);
    }
    let mut list = |query: &str| {
        let page = world.call("GET", &format!("/v1/transactions?transaction_id={query}"), "reader", "").1;
        let name = |item: &Value| format!("{}/{}", item["source"], item["transaction_id"]).replace('"', "");
        let names: Vec<String> = page["items"].as_array().unwrap().iter().map(name).collect();
        (names.join(" "), page["next_cursor"].as_str().map(str::to_owned))
    };
    for (query, expected) in [
        ("a%3Fb%252F%2F", "generic/a?b%2F/"),
        ("same", "generic/same paystack/same"),
        ("same&source=paystack", "paystack/same"),
        ("same&reference=generic", "generic/same"),
        ("same&status=approved", ""),
        ("none", ""),
    ] {
        assert_eq!(list(query), (expected.to_owned(), None));
    }
    let (first, cursor) = list("same&limit=1");
    assert_eq!(first, "generic/same");
    assert_eq!(list(&format!("same&limit=1&cursor={}", cursor.unwrap())), ("paystack/same".into(), None));
}

#[test]
fn a_repeated_json_key_is_400() {
    let mut world = world();
    for (path, body, field) in [
        ("transactions", r#""amount":"100","currency":"GHS","amount":null"#, "amount"),
        ("transactions", r#""\u0073ource":"paystack""#, "source"),
        ("refunds", r#""refund_id":"a","amount":1,"refund_id":"b""#, "refund_id"),
    ] {
        let body = format!(r#"{{"source":"generic","transaction_id":"t",{body}}}"#);
        let (status, error) = world.call("POST", &format!("/v1/{path}"), "writer", &body);
        assert_eq!((status, &error["message"]), (400, &json!(format!("{field}: given twice"))));
    }
    assert!(world.state().table.items.is_empty());
}

fn refund(world: &mut World, key: &Key, mut body: Value) -> (u16, Value) {
    (body["source"], body["transaction_id"]) = (json!(key.source), json!(key.transaction_id));
    let answer = world.call("POST", "/v1/refunds", "writer", &body.to_string());
    world.run_for(SECOND);
    answer
}

#[test]
fn a_shops_refund_is_recorded_once_by_its_id_and_never_beyond_the_balance() {
    let mut world = world();
    let paid = world.sale("momo", 1, "100");
    world.tell(&paid, Step::Approve);
    let as_typed = key("momo", &paid.transaction_id.as_str().to_uppercase());
    for (body, expected, balance) in [
        (json!({ "refund_id": "r1", "amount": "30" }), 201, 7000),
        (json!({ "refund_id": "r1", "amount_minor": 3000 }), 200, 7000),
        (json!({ "refund_id": "r1", "amount": 31 }), 409, 7000),
        (json!({ "refund_id": "r2", "amount": "70.01" }), 409, 7000),
        (json!({ "refund_id": 2, "amount": 70 }), 201, 0),
        (json!({ "refund_id": "2", "amount": 70 }), 200, 0),
    ] {
        let (status, answer) = refund(&mut world, &as_typed, body);
        assert_eq!((status, &world.payment(&paid)["balance_minor"]), (expected, &json!(balance)), "{answer}");
        assert!(status == 409 || answer["balance_minor"] == balance, "{answer}");
    }
    assert_eq!(world.events(&paid), ["approved 10000", "refunded 7000", "refunded 0"]);
}

#[test]
fn a_refund_that_cannot_be_recorded_changes_nothing_and_says_why() {
    let mut world = world();
    let [paid, pending, card] =
        [("momo", 1), ("momo", 2), ("stripe", 3)].map(|(name, n)| world.sale(name, n, "100"));
    world.tell(&paid, Step::Approve);
    world.tell(&card, Step::Approve);
    world.register(&pending, json!({ "amount": 100, "currency": "GHS" }));
    let good = json!({ "refund_id": "r", "amount": 1 });
    for (payment, body, status, message) in [
        (&paid, json!({ "amount": 1 }), 400, "refund_id: missing"),
        (&paid, json!({ "refund_id": " ", "amount": 1 }), 400, "refund_id: missing"),
        (&paid, json!({ "refund_id": "r".repeat(201), "amount": 1 }), 400, "refund_id: an id is"),
        (&paid, json!({ "refund_id": "r" }), 400, "amount: missing"),
        (&paid, json!({ "refund_id": "r", "amount": 0 }), 400, "amount: must be above 0"),
        (&paid, json!({ "refund_id": "r", "amount_minor": -1 }), 400, "amount_minor:"),
        (&paid, json!({ "refund_id": "r", "amount": "0.001" }), 400, "amount:"),
        (&paid, json!({ "refund_id": "r", "amount": 1, "amount_minor": 1 }), 400, "amount_minor: differs"),
        (&key("nope", "t"), good.clone(), 400, "source:"),
        (&key("momo", "unknown"), good.clone(), 404, "Sika has no record"),
        (&pending, good.clone(), 409, "the "),
        (&card, good.clone(), 409, "stripe reports its own refunds"),
    ] {
        let (got, error) = refund(&mut world, payment, body);
        assert!(got == status && error["message"].as_str().unwrap().starts_with(message), "{got} {error}");
    }
    let by_others = [("POST", "reader"), ("POST", ""), ("GET", "writer")];
    assert_eq!(
        by_others.map(|(method, key)| world.call(method, "/v1/refunds", key, "{}").0),
        [403, 401, 405]
    );
    for key in [&paid, &card] {
        assert_eq!(world.events(key), ["approved 10000"]);
    }
}
