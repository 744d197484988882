//! M-Pesa pushes, Airtel and Orange, whose lookups give no amount.

use crate::support::*;

#[test]
fn a_registration_must_say_what_the_provider_will_not() {
    let long = "t".repeat(256);
    let cases = [
        ("daraja", json!({ "reference": "a" }), "amount: missing"),
        ("airtel", json!({ "currency": "UGX" }), "amount: missing"),
        ("orange", json!({ "lookup_token": "t" }), "amount: missing"),
        ("daraja", json!({ "amount": "0", "currency": "KES" }), "amount: must be above 0"),
        ("daraja", json!({ "amount": "1499.40", "currency": "KES" }), "amount: mpesa moves only whole units"),
        ("daraja", json!({ "amount": "9", "currency": "GHS" }), "currency: daraja is paid only in KES"),
        ("airtel", json!({ "amount": "9", "currency": "KES" }), "currency: airtel is paid only in UGX"),
        (
            "orange",
            json!({ "amount": "9", "currency": "OUV", "lookup_token": "t" }),
            "not an ISO 4217 currency",
        ),
        ("orange", json!({ "amount": "9", "currency": "XOF" }), "lookup_token: missing"),
        ("orange", json!({ "amount": "9", "currency": "XOF", "lookup_token": " " }), "lookup_token: blank"),
        (
            "orange",
            json!({ "amount": "9", "currency": "XOF", "lookup_token": long }),
            "lookup_token: over 255",
        ),
        ("paybill", json!({ "currency": "GHS" }), "currency: paybill is paid only in KES"),
        ("pawapay", json!({ "lookup_token": "t" }), "lookup_token: pawapay has no use"),
    ];
    for_each(cases, |(source, body, cause)| {
        let mut world = still_world(source);
        let (status, answer) = world.register(&row_of(source).key(), body);
        assert!(status == 400 && answer["message"].as_str().unwrap().contains(cause), "{answer}");
        assert!(world.state().table.items.is_empty());
    });
}

#[test]
fn with_no_registration_the_amount_is_null_until_there_is_one() {
    for_each(["daraja", "airtel"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "amount_minor": null, "currency": null }),
        );
        assert_eq!(world.concern_kinds(&key), ["no_amount"]);

        let currency = row_of(source).format.currencies[0];
        world.post_order(json!({ "reference": "basket", "amount_minor": 9000, "currency": currency }));
        world.register_for(&key, 9000, Some("basket"));
        world.run_for(SECOND * 3);
        assert_eq!(world.events(&key), ["approved null", "updated 9000"]);
        assert_eq!(world.order_events("basket"), ["paid 9000"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn airtel_is_first_polled_after_three_minutes_but_a_status_call_asks_at_once() {
    let mut world = world_of(&["airtel"]);
    let [polled, watched] = [(); 2].map(|()| world.open("airtel", 9000));
    for key in [&polled, &watched] {
        world.register_for(key, 9000, None);
        world.happen(key, Step::Approve);
    }
    world.run_for(SECOND * 175);
    assert_eq!(world.calls("provider call"), 0);

    let (_, answer) =
        world.call("GET", &format!("/v1/transactions/{}", watched.transaction_id), "reader", "");
    assert_eq!(
        (&answer["status"], &world.payment(&polled)["status"]),
        (&json!("approved"), &json!("pending"))
    );
    world.run_for(SECOND * 8);
    assert_eq!(world.events(&polled), ["approved 9000"]);
}

#[test]
fn airtel_s_refusals_and_unknown_ids_are_no_failures_whatever_their_http_status() {
    let envelope = |code: &str| json!({ "status": { "code": "400", "success": false, "result_code": code } });
    let not_found = json!({ "data": { "transaction": { "status": "TF" } }, "status": { "response_code": "DP00800001025" } });
    let cases = [
        (200, not_found, "no record"),
        (404, envelope("ESB000045"), "no record"),
        (200, envelope("ESB000001"), "Airtel gave no status"),
        (200, envelope("ROUTER006"), "check sources.airtel.country"),
        (200, json!({ "status": { "code": "401", "success": false } }), "check SIKA_AIRTEL_API_USER"),
        (403, json!({}), "sources.airtel.proxy"),
        (404, json!({}), "check sources.airtel.base_url"),
    ];
    for_each(cases, |(status, body, note)| {
        let mut world = still_world("airtel");
        world.script("/payments/", status, &body.to_string());
        let key = world.paid("airtel", 9000);
        let state = world.state();
        let record = state.record(&key).unwrap();
        assert_eq!(record.status().to_string(), "pending");
        assert!(record.history.notes.iter().any(|held| held.text.contains(note)), "{:?}", record.history);
    });
}

#[test]
fn airtel_s_refusal_of_a_token_names_the_list_of_addresses_too() {
    let mut world = still_world("airtel");
    world.script("/token", 403, "{}");
    let key = world.paid("airtel", 9000);
    assert!(json!(world.state().record(&key).unwrap().history).to_string().contains("sources.airtel.proxy"));
}

#[test]
fn an_orange_success_waits_with_a_concern_for_its_registration() {
    let mut world = world_of(&["orange"]);
    let key = world.paid("orange", 9000);
    world.run_for(HOUR);
    assert_eq!((world.concern_kinds(&key), world.calls("provider call")), (vec!["cannot_ask".into()], 0));

    world.register_for(&key, 9000, None);
    world.run_for(SECOND * 3);
    assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
}

#[test]
fn orange_s_lookup_token_is_in_no_answer_event_or_note() {
    let mut world = still_world("orange");
    let key = world.open_with("orange", 9000, |sale| sale.id = "INV/2026/7".into());
    let body = json!({ "amount": "9000", "currency": "XOF", "lookup_token": "token-of-INV/2026/7" });
    let (_, registered) = world.register(&key, body);
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["approved 9000"]);

    let (_, listed) = world.call("GET", "/v1/transactions", "reader", "");
    let state = world.state();
    let shown = json!([registered, listed, state.shop[&key][0].data(), state.record(&key).unwrap().history]);
    assert!(!shown.to_string().contains("token-of"));
}

#[test]
fn a_wrong_amount_or_token_at_orange_raises_the_alarm_and_can_be_put_right() {
    for_each([("8000", "token-of-pay-1"), ("9000", "another")], |(amount, token)| {
        let mut world = world_of(&["orange"]);
        let key = world.open("orange", 9000);
        world.register(&key, json!({ "amount": amount, "currency": "XOF", "lookup_token": token }));
        world.tell(&key, Step::Approve);
        world.run_for(MINUTE * 30);
        assert_eq!((world.events(&key).len(), world.concern_kinds(&key)), (0, vec!["unconfirmed".into()]));
        assert!(world.counted(Metric::ProviderTrouble) > 0);

        world.register_for(&key, 9000, None);
        world.run_for(SECOND * 3);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
    });
}

#[test]
fn an_orange_answer_about_an_earlier_amount_or_token_approves_nothing() {
    for_each([("5000", "token-of-pay-1"), ("1000", "another")], |(amount, token)| {
        let mut world = world_of(&["orange"]);
        let key = world.open("orange", 1000);
        world.script("transactionstatus", 500, "{}");
        world.register_for(&key, 1000, None);
        world.run_for(SECOND * 2);
        world.stop_scripts();
        world.happen(&key, Step::Approve);
        world.state().provider_slowness = SECOND * 2;
        let calls = world.calls("provider call");
        while world.calls("provider call") == calls {
            world.run_for(SECOND / 10);
        }

        let again = json!({ "amount": amount, "currency": "XOF", "lookup_token": token });
        assert_eq!(world.register(&key, again).0, 200);
        world.run_for(MINUTE);
        assert_eq!((&world.payment(&key)["status"], world.events(&key)), (&json!("pending"), vec![]));

        world.register_for(&key, 1000, None);
        world.run_for(SECOND * 10);
        assert_eq!(world.events(&key), ["approved 1000"]);
    });
}
