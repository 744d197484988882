//! Stripe's captures, debits, subscriptions and attempts.

use crate::support::*;

/// 8000 authorised, of which 6000 is captured.
fn captured_in_part(amount_refunded: i64) -> Value {
    json!({ "id": "ch_1", "payment_intent": "pi_1", "status": "succeeded", "captured": true, "currency": "ghs",
            "amount": 8000, "amount_captured": 6000, "amount_refunded": amount_refunded })
}

fn event_of_version(version: &str, kind: &str, object: Value) -> String {
    edit(&stripe_event(kind, object), r#""livemode""#, &format!(r#""api_version":"{version}","livemode""#))
}

#[test]
fn money_that_was_never_captured_is_a_refund_only_where_the_api_version_says_so() {
    let cases = [
        ("2024-06-20", 2000, 6000),
        ("2025-02-24.acacia", 2000, 6000),
        ("2025-02-24.acacia", 2500, 5500),
        ("2025-03-31.basil", 2000, 4000),
        ("2026-06-24.dahlia", 0, 6000),
    ];
    for_each(cases, |(version, amount_refunded, balance)| {
        let mut world = still_world_with("stripe", false);
        world
            .send("stripe", &event_of_version(version, "charge.refunded", captured_in_part(amount_refunded)));
        assert_has(
            &world.payment(&key("stripe", "pi_1")),
            json!({ "amount_minor": 6000, "balance_minor": balance }),
        );
    });
}

#[test]
fn a_partial_capture_on_an_old_endpoint_is_no_refund_in_any_order() {
    for_each(pairs([true, false], orders_of(4)), |(has_key, order)| {
        let mut world = still_world_with("stripe", has_key);
        world.give_quirk("stripe", Quirk::OldEndpoint);
        let key = world.open("stripe", 8000);
        let webhooks = world.happen(&key, Step::Capture(6000));
        order.iter().for_each(|&place| world.post_all("stripe", &webhooks[place..=place]));
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 6000".into()], vec![]));
    });
}

#[test]
fn a_real_refund_as_large_as_the_uncaptured_part_counts() {
    for_each(pairs([true, false], WAYS), |(is_old, way)| {
        let mut world = still_world("stripe");
        if is_old {
            world.give_quirk("stripe", Quirk::OldEndpoint);
        }
        let key = world.open("stripe", 8000);
        world.tell(&key, Step::Capture(6000));
        world.run_for(HOUR);
        world.learn(&key, Step::Refund(2000), way);
        world.refresh(&key);
        assert_eq!(world.events(&key), ["approved 6000", "refunded 4000"]);
    });
}

#[test]
fn a_lookup_that_shows_the_uncaptured_part_as_a_refund_takes_nothing() {
    for_each([Way::Sweep, Way::Refresh, Way::Reconcile], |way| {
        let mut world = still_world("stripe");
        let key = world.open("stripe", 8000);
        let now = world.now().seconds();
        let intent = json!({ "id": "pi_1", "status": "succeeded", "amount": 8000, "amount_received": 6000, "currency": "ghs",
                             "created": now, "metadata": { "reference": "order-1" }, "latest_charge": captured_in_part(2000) });
        let release = json!({ "id": "re_1", "payment_intent": "pi_1", "status": "succeeded", "amount": 2000, "currency": "ghs", "created": now });
        world.answer("payment_intents?", json!({ "data": [intent] }));
        world.answer("payment_intents/", intent);
        world.answer("/refunds?", json!({ "data": [release] }));
        world.learn(&key, Step::Capture(6000), way);
        world.refresh(&key);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 6000".into()], vec![]));
        assert_eq!(world.reconcile("stripe", TODAY, false), [""; 0]);
    });
}

#[test]
fn an_authorisation_that_is_released_whole_is_a_failure_and_no_refund() {
    let charge = json!({ "id": "ch_1", "payment_intent": "pi_1", "status": "succeeded", "captured": false, "currency": "ghs",
                         "amount": 8000, "amount_captured": 0, "amount_refunded": 8000, "refunded": true });
    let refund = json!({ "id": "re_1", "payment_intent": "pi_1", "status": "succeeded", "amount": 8000, "currency": "ghs" });
    let intent = json!({ "id": "pi_1", "status": "canceled", "amount": 8000, "amount_received": 0, "currency": "ghs" });
    let events =
        [("charge.refunded", &charge), ("refund.created", &refund), ("payment_intent.canceled", &intent)];
    for_each(pairs([true, false], orders_of(3)), |(has_key, order)| {
        let (mut world, key) = (still_world_with("stripe", has_key), key("stripe", "pi_1"));
        world.answer("payment_intents/", intent.clone());
        world.answer("/refunds?", json!({ "data": [refund] }));
        for (kind, object) in order.iter().map(|&place| events[place]) {
            world.send("stripe", &event_of_version("2024-06-20", kind, object.clone()));
        }
        world.tick_for(MINUTE * 10, MINUTE);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["failed 0".into()], vec![]));
    });
}

#[test]
fn a_debit_begun_before_the_start_and_paid_after_it_is_approved_on_the_day_it_is_paid() {
    for_each([Way::Webhook, Way::Refresh, Way::Reconcile], |way| {
        let mut world = still_world("stripe");
        world.deploy(|file, _| file["sources"]["stripe"]["start_at"] = json!("2026-10-04T09:00:00Z"));
        let begun = world.now() - DAY * 5;
        let key =
            world.open_with("stripe", 9000, |sale| (sale.style, sale.created_at) = (Style::SlowDebit, begun));
        world.register(&key, json!({}));
        world.run_for(HOUR);
        world.learn(&key, Step::Approve, way);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert_eq!(world.books(&key), ["2026-10-05 9000"]);
    });
}

#[test]
fn a_debit_that_a_poll_finds_paid_before_its_webhook_comes_is_approved_once() {
    for_each([true, false], |was_seen_pending| {
        let mut world = still_world("stripe");
        world.deploy(|file, _| file["sources"]["stripe"]["start_at"] = json!("2026-10-04T09:00:00Z"));
        let begun = world.now() - DAY * 5;
        let key =
            world.open_with("stripe", 9000, |sale| (sale.style, sale.created_at) = (Style::SlowDebit, begun));
        if was_seen_pending {
            world.refresh(&key);
        }
        let webhooks = world.happen(&key, Step::Approve);
        world.register(&key, json!({}));
        world.run_for(MINUTE);
        world.post_all("stripe", &webhooks);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert_eq!(world.books(&key), ["2026-10-05 9000"]);
    });
}

#[test]
fn a_debit_is_followed_past_the_end_of_polling() {
    let mut world = still_world("stripe");
    let key = world.open_with("stripe", 9000, |sale| sale.style = Style::SlowDebit);
    world.tell(&key, Step::Prompt);
    world.tick_for(DAY * 5, HOUR * 3);
    world.happen(&key, Step::Approve);
    world.tick_for(DAY * 2, HOUR * 3);
    assert_eq!(world.events(&key).last().unwrap(), "approved 9000");
}

#[test]
fn a_checkout_s_payment_gets_the_session_s_reference_in_any_order() {
    for_each(pairs([Style::Hosted, Style::Subscription], orders_of(3)), |(style, order)| {
        let mut world = still_world("stripe");
        let key = world.open_with("stripe", 9000, |sale| sale.style = style);
        let webhooks = world.happen(&key, Step::Approve);
        order.iter().for_each(|&place| world.post_all("stripe", &webhooks[place..=place]));
        assert_eq!(world.state().shop[&key].last().unwrap().data()["reference"], "order-1");
        assert_eq!((world.approvals(), world.state().shop.len()), (1, 1));
    });
}

#[test]
fn a_checkout_s_approval_names_its_order_when_every_webhook_is_lost() {
    let ways = [Way::Sweep, Way::Refresh, Way::Reconcile];
    for_each(pairs([Style::Hosted, Style::Subscription], ways), |(style, way)| {
        let mut world = still_world("stripe");
        let key = world.open_with("stripe", 9000, |sale| sale.style = style);
        world.learn(&key, Step::Approve, way);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert_eq!(world.state().shop[&key][0].data()["reference"], "order-1");
    });
}

#[test]
fn a_checkout_gets_its_reference_when_only_the_session_s_webhook_is_lost() {
    for_each([Style::Hosted, Style::Subscription], |style| {
        let mut world = still_world("stripe");
        let key = world.open_with("stripe", 9000, |sale| sale.style = style);
        let webhooks = world.happen(&key, Step::Approve);
        world.post_all("stripe", &webhooks[..2]);
        world.tick_for(MINUTE * 10, MINUTE);
        assert_eq!(world.state().shop[&key].last().unwrap().data()["reference"], "order-1");
    });
}

#[test]
fn a_subscription_s_checkout_with_no_key_is_a_concern_until_the_key_comes() {
    let mut world = still_world_with("stripe", false);
    let payment = world.open_with("stripe", 9000, |sale| sale.style = Style::Subscription);
    world.tell(&payment, Step::Approve);
    assert_eq!(world.concern_kinds(&key("stripe", "in_5200000000")), ["cannot_ask"]);
    world.deploy(|_, _| ());
    world.sweep();
    assert_eq!(world.events(&payment), ["approved 9000", "updated 9000"]);
    assert_eq!((&world.payment(&payment)["reference"], world.approvals()), (&json!("order-1"), 1));
}

#[test]
fn a_checkout_made_free_by_a_coupon_is_an_approval_of_zero_under_the_session_s_id() {
    for_each(pairs([true, false], ["no_payment_required", "paid"]), |(has_key, status)| {
        let (mut world, key) = (still_world_with("stripe", has_key), key("stripe", "cs_9"));
        let session = json!({ "id": "cs_9", "mode": "payment", "payment_status": status, "payment_intent": null,
                              "amount_total": 0, "currency": "usd", "client_reference_id": "gift-1" });
        for _ in 0..2 {
            world.send("stripe", &stripe_event("checkout.session.completed", session.clone()));
        }
        world.tick_for(DAY * 8, HOUR * 12);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 0".into()], vec![]));
        let (status, payment) = world.call("GET", "/v1/transactions/cs_9", "reader", "");
        assert_eq!((status, &payment["reference"]), (200, &json!("gift-1")));
        assert_eq!(world.reconcile("stripe", TODAY, false), [""; 0]);
    });
}

#[test]
fn a_checkout_that_only_saves_a_card_or_starts_a_trial_is_no_payment() {
    for_each(["setup", "subscription"], |mode| {
        let mut world = still_world("stripe");
        let session = json!({ "id": "cs_9", "mode": mode, "payment_status": "no_payment_required", "amount_total": 0, "currency": "usd" });
        world.send("stripe", &stripe_event("checkout.session.completed", session));
        assert_eq!((world.calls("delivery"), world.counted(Metric::Ignored)), (0, 1));
    });
}

#[test]
fn an_approval_never_names_the_payer_of_a_failed_attempt() {
    for_each(pairs([true, false], orders_of(4)), |(has_key, order)| {
        let mut world = still_world_with("stripe", has_key);
        let key = world.open("stripe", 9000);
        let webhooks = [Step::FailStranger, Step::Approve].map(|step| world.happen(&key, step)).concat();
        order.iter().for_each(|&place| world.post_all("stripe", &webhooks[place..=place]));
        assert_has(
            &world.payment(&key),
            json!({ "payer": { "phone": "+233240000001", "email": "payer@example.com", "name": null }, "provider_reference": "ch_5200000000" }),
        );
        let approval = world.state().shop[&key].last().unwrap().data();
        assert_eq!(approval["status"], "approved");
        assert!(!approval.to_string().contains("stranger") && !approval.to_string().contains("233209999999"));
    });
}

fn session(payment_status: &str) -> Value {
    json!({ "id": "cs_1", "payment_intent": "pi_7Qd2", "payment_status": payment_status, "amount_total": 7550, "currency": "usd", "client_reference_id": "cart-9" })
}

#[test]
fn a_completed_but_unpaid_checkout_is_pending_until_its_payment_succeeds() {
    let (mut world, key) = (world_without_keys(), key("stripe", "pi_7Qd2"));
    world.send("stripe", &stripe_event("checkout.session.completed", session("unpaid")));
    assert_eq!((&world.payment(&key)["status"], world.events(&key).len()), (&json!("pending"), 0));
    world.send("stripe", &stripe_event("checkout.session.async_payment_succeeded", session("paid")));
    assert_eq!(world.events(&key), ["approved 7550"]);
    assert_eq!(world.payment(&key)["reference"], "cart-9");
}

#[test]
fn stripe_s_intent_charge_and_checkout_events_give_one_approval_in_any_order() {
    let charge = json!({ "id": "ch_7Qd2b", "payment_intent": "pi_7Qd2", "status": "succeeded", "amount": 7550, "currency": "usd" });
    let bodies = [
        fixture("stripe", "approved"),
        stripe_event("charge.succeeded", charge),
        stripe_event("checkout.session.completed", session("paid")),
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let (mut world, key) = (world_without_keys(), key("stripe", "pi_7Qd2"));
        order.into_iter().for_each(|place| world.send("stripe", &bodies[place]));
        assert_eq!(
            world.events(&key).iter().filter(|event| *event != "updated 7550").collect::<Vec<_>>(),
            ["approved 7550"]
        );
        // The intent and the checkout name different orders, and the first that the shop hears of stays.
        let is_checkout_first = order.iter().find(|&&place| place != 1) == Some(&2);
        let reference = if is_checkout_first { "cart-9" } else { "basket-77" };
        assert_has(&world.payment(&key), json!({ "reference": reference, "provider_reference": "ch_7Qd2b" }));
        assert_eq!(world.concerns(&key).len(), usize::from(is_checkout_first));
    }
}

#[test]
fn a_stripe_authorisation_is_not_money() {
    let mut world = world_without_keys();
    let charge = json!({ "id": "ch_1", "payment_intent": "pi_1", "status": "succeeded", "captured": false, "amount": 7550, "currency": "usd" });
    world.send("stripe", &stripe_event("charge.succeeded", charge));
    assert_eq!(world.payment(&key("stripe", "pi_1"))["status"], "pending");
}

#[test]
fn a_stripe_lookup_finds_the_reference_of_a_checkout_whose_webhook_was_lost() {
    let (mut world, key) = (world_of(&["stripe"]), key("stripe", "pi_7Qd2"));
    world.script("pi_7Qd2", 200, &edit(&fixture("stripe", "lookup"), "reference", "other"));
    world.script("checkout/sessions", 200, &json!({ "data": [session("paid")] }).to_string());
    world.register(&key, json!({}));
    world.run_for(SECOND * 3);
    assert_eq!(world.state().shop[&key][0].data()["reference"], "cart-9");
}
