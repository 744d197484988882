//! Wave's list, its direct payments, and the two ids that one of its payments can have.

use crate::support::*;

fn list(world: &World, rows: Value) {
    world.answer("v1/transactions?", json!({ "items": rows, "page_info": { "has_next_page": false } }));
}

fn row(id: &str, amount: &str, fee: &str, more: Value) -> Value {
    let mut row = json!({ "transaction_id": id, "timestamp": "2026-10-05T09:00:05Z", "amount": amount, "fee": fee, "currency": "XOF" });
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn read_list(world: &mut World, way: Way) {
    match way {
        Way::Sweep => world.sweep(),
        _ => drop(world.reconcile("wave", TODAY, true)),
    }
}

const BY_LIST: [Way; 2] = [Way::Sweep, Way::Reconcile];

/// A checkout of 1000 that is paid, with its direct payment's webhook and then its own.
fn announced_twice(world: &World) -> (Key, Vec<Callback>) {
    let key = world.open_with("wave", 1000, |sale| sale.style = Style::AnnouncedTwice);
    let webhooks = world.happen(&key, Step::Approve);
    (key, webhooks)
}

#[test]
fn a_direct_payment_s_amount_includes_its_fee() {
    for_each([Way::Webhook, Way::Sweep, Way::Reconcile], |way| {
        let (mut world, key) = (still_world("wave"), key("wave", "T_AB"));
        if way == Way::Webhook {
            let data = json!({ "id": "T_AB", "amount": "990", "fee": "10", "currency": "XOF" });
            world.send("wave", &json!({ "type": "merchant.payment_received", "data": data }).to_string());
        } else {
            list(
                &world,
                json!([row("T_AB", "990", "10", json!({ "transaction_type": "merchant_payment" }))]),
            );
            read_list(&mut world, way);
        }
        assert_eq!(world.events(&key), ["approved 1000"]);
        assert_has(&world.payment(&key), json!({ "amount_minor": 1000, "fee_minor": 10 }));
    });
}

#[test]
fn a_row_that_names_a_session_is_that_checkout_whatever_its_type() {
    let types = [json!(null), json!("api_checkout"), json!("merchant_payment")];
    for_each(pairs(pairs(types, BY_LIST), [true, false]), |((kind, way), is_announced)| {
        let mut world = still_world("wave");
        let key = world.open("wave", 1000);
        let webhooks = world.happen(&key, Step::Approve);
        if is_announced {
            world.post_all("wave", &webhooks);
        }
        let more = json!({ "transaction_type": kind, "checkout_api_session_id": "cos-1" });
        list(&world, json!([row("T5200000000", "980", "20", more)]));
        read_list(&mut world, way);
        assert_eq!((world.events(&key), world.approvals()), (vec!["approved 1000".into()], 1));
    });
}

#[test]
fn a_reversal_row_refunds_the_sale_whose_transaction_it_names() {
    let kinds = [json!(null), json!("api_checkout"), json!("api_checkout_refund")];
    for_each(pairs(pairs(kinds, BY_LIST), ["20", "-20"]), |((kind, way), fee)| {
        let mut world = still_world("wave");
        let key = world.paid("wave", 1000);
        let sale = row("T5200000000", "980", "20", json!({ "checkout_api_session_id": "cos-1" }));
        let reversal =
            row("T5200000000", "-980", fee, json!({ "transaction_type": kind, "is_reversal": true }));
        list(&world, json!([sale, reversal]));
        read_list(&mut world, way);
        read_list(&mut world, way);
        assert_eq!(world.events(&key), ["approved 1000", "refunded 0"]);
        assert_eq!((world.concerns(&key), world.state().shop.len()), (vec![], 1));
    });
}

#[test]
fn a_refund_on_an_earlier_page_than_its_sale_still_counts() {
    let session = json!({ "checkout_api_session_id": "cos-1" });
    let cases = [
        (
            "cos-1",
            row("TR1", "-1000", "0", session.clone()),
            row("T5200000000", "980", "20", session.clone()),
        ),
        (
            "cos-1",
            row("T5200000000", "-980", "20", json!({ "is_reversal": true })),
            row("T5200000000", "980", "20", session),
        ),
        (
            "T_AB",
            row("T_AB", "-1000", "0", json!({ "transaction_type": "merchant_payment_refund" })),
            row("T_AB", "980", "20", json!({ "transaction_type": "merchant_payment" })),
        ),
    ];
    for_each(pairs(cases, BY_LIST), |((id, refund, sale), way)| {
        let mut world = still_world("wave");
        let checkout = world.open("wave", 1000);
        world.happen(&checkout, Step::Approve);
        let page_info = json!({ "has_next_page": true, "end_cursor": "two" });
        world.answer("v1/transactions?", json!({ "items": [refund], "page_info": page_info }));
        world.answer("after=two", json!({ "items": [sale], "page_info": { "has_next_page": false } }));
        read_list(&mut world, way);
        let key = key("wave", id);
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "balance_minor": 0, "refunded_minor": 1000 }),
        );
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_refund_that_names_no_known_sale_is_a_concern() {
    let mut world = still_world("wave");
    list(&world, json!([row("TR9", "-500", "0", json!({ "transaction_type": "merchant_payment_refund" }))]));
    world.tick_for(MINUTE * 10, MINUTE);
    assert_eq!(world.concern_kinds(&key("wave", "TR9")), ["unplaced"]);
    assert_eq!(world.calls("delivery"), 0);
}

#[test]
fn a_row_of_an_unknown_type_approves_nothing_and_is_reported() {
    for_each([json!("cashback"), json!(null)], |kind| {
        let mut world = still_world("wave");
        list(&world, json!([row("TX1", "500", "0", json!({ "transaction_type": kind }))]));
        assert_eq!(world.reconcile("wave", TODAY, true), ["unchecked TX1"]);
        world.tick_for(MINUTE * 10, MINUTE);
        assert_eq!((world.calls("delivery"), world.concerns(&key("wave", "TX1")).len()), (0, 1));
    });
}

#[test]
fn a_checkout_also_announced_as_a_direct_payment_is_approved_once_whatever_the_alias_call_does() {
    let faults = [
        None,
        Some(Fault::Status(500)),
        Some(Fault::Status(429)),
        Some(Fault::LongWait),
        Some(Fault::HtmlNotFound),
        Some(Fault::Hang),
        Some(Fault::Stale),
    ];
    let gaps = [SECOND / 10, SECOND * 5, MINUTE * 20];
    for_each(pairs(pairs(faults, gaps), orders_of(2)), |((fault, gap), order)| {
        let mut world = still_world("wave");
        world.state().account("wave").standing_fault = fault;
        let (_, webhooks) = announced_twice(&world);
        for place in order {
            world.post("wave", &webhooks[place]);
            world.run_for(gap);
        }
        world.state().account("wave").standing_fault = None;
        world.tick_for(MINUTE * 20, MINUTE);
        assert_eq!(world.approvals(), 1);
        let (_, found) = world.call("GET", "/v1/transactions?reference=order-1", "reader", "");
        assert_eq!(found["items"][0]["balance_minor"], 1000);
        assert_eq!(world.reconcile("wave", TODAY, false), [""; 0]);
    });
}

#[test]
fn a_direct_payment_s_webhook_waits_for_the_alias_call_and_the_checkout_gets_the_approval() {
    for_each([Fault::Status(500), Fault::Status(429), Fault::HtmlNotFound], |fault| {
        let mut world = still_world("wave");
        world.state().account("wave").standing_fault = Some(fault);
        let (key, webhooks) = announced_twice(&world);
        world.post_all("wave", &webhooks[..1]);
        world.run_for(MINUTE);
        world.state().account("wave").standing_fault = None;
        world.run_for(MINUTE * 3);
        assert_eq!((world.events(&key), world.approvals()), (vec!["approved 1000".into()], 1));
    });
}

#[test]
fn checkouts_announced_twice_while_the_call_budget_is_full_are_each_approved_once() {
    let mut world = world_of(&["wave"]);
    let sales: Vec<_> = (0..100).map(|_| announced_twice(&world)).collect();
    for place in 0..2 {
        sales.iter().for_each(|(_, webhooks)| _ = world.post("wave", &webhooks[place]));
        world.run_for(SECOND * 4);
    }
    world.run_for(MINUTE * 10);
    assert_eq!(world.approvals(), 100);
    assert!(sales.iter().all(|(key, _)| world.events(key) == ["approved 1000"]));
}

#[test]
fn a_checkout_announced_twice_with_no_key_is_approved_once_and_names_its_order() {
    for_each(orders_of(2), |order| {
        let mut world = still_world_with("wave", false);
        let (_, webhooks) = announced_twice(&world);
        order.iter().for_each(|&place| world.post_all("wave", &webhooks[place..=place]));
        let (status, payment) = world.call("GET", "/v1/transactions/cos-1", "reader", "");
        assert_eq!((status, world.approvals()), (200, 1));
        assert_has(&payment, json!({ "reference": "order-1", "balance_minor": 1000 }));
    });
}

#[test]
fn a_checkout_that_was_approved_as_a_direct_payment_finds_its_order_once_the_key_is_there() {
    let mut world = still_world_with("wave", false);
    let (_, webhooks) = announced_twice(&world);
    world.post_all("wave", &webhooks[..1]);
    world.run_for(HOUR);
    world.deploy(|_, _| ());
    world.tick_for(MINUTE * 2, MINUTE);
    let (_, found) = world.call("GET", "/v1/transactions?reference=order-1", "reader", "");
    assert_eq!((found["items"][0]["balance_minor"].as_i64(), world.approvals()), (Some(1000), 1));

    world.post_all("wave", &webhooks[1..]);
    assert_eq!(world.approvals(), 1);
}

#[test]
fn a_registered_checkout_keeps_its_amount_check_when_its_direct_payment_comes_first() {
    for_each([true, false], |has_key| {
        let mut world = still_world_with("wave", has_key);
        let key = world.open_with("wave", 1000, |sale| sale.style = Style::AnnouncedTwice);
        world.register(&key, json!({ "reference": "order-1", "amount": "5000", "currency": "XOF" }));
        let webhooks = world.happen(&key, Step::Approve);
        world.post_all("wave", &webhooks);
        let (_, payment) = world.call("GET", "/v1/transactions/cos-1", "reader", "");
        assert_has(&payment, json!({ "status": "mismatched", "reference": "order-1" }));
    });
}

#[test]
fn a_business_payment_counts_once_from_its_webhook_and_its_row() {
    for_each(pairs(orders_of(2), ["b2b-7", "TB7"]), |(order, row_id)| {
        let mut world = still_world("wave");
        for place in order {
            if place == 0 {
                let data = json!({ "id": "b2b-7", "amount": "5000", "currency": "XOF", "client_reference": "inv-4" });
                world.send("wave", &json!({ "type": "b2b.payment_received", "data": data }).to_string());
            } else {
                list(&world, json!([row(row_id, "5000", "0", json!({ "transaction_type": "b2b_payment" }))]));
                world.sweep();
            }
        }
        assert_eq!(
            (world.events(&key("wave", "b2b-7"))[0].as_str(), world.approvals()),
            ("approved 5000", 1)
        );
    });
}

#[test]
fn a_wave_direct_payment_is_approved_under_its_own_id() {
    let mut world = world_of(&["wave"]);
    let data = json!({ "id": "T_9Z", "amount": "4950", "fee": "50", "currency": "XOF", "sender_mobile": "+221760000009" });
    world.send(
        "wave",
        &json!({ "id": "AE_1", "type": "merchant.payment_received", "data": data }).to_string(),
    );
    assert_has(
        &world.payment(&key("wave", "T_9Z")),
        json!({ "balance_minor": 5000, "fee_minor": 50, "payer": { "phone": "+221760000009", "email": null, "name": null } }),
    );
}

#[test]
fn a_wave_checkout_that_is_also_announced_as_a_direct_payment_counts_once() {
    let data = json!({ "id": "T5200000000", "amount": "98", "fee": "2", "currency": "XOF" });
    let direct = json!({ "type": "merchant.payment_received", "data": data }).to_string();
    for (mut world, direct_is_first) in [(world(), true), (world(), false), (world_without_keys(), false)] {
        let key = world.sale("wave", 1, "100");
        let checkout = String::from_utf8(world.happen(&key, Step::Approve).remove(0).body).unwrap();
        for body in if direct_is_first { [&direct, &checkout] } else { [&checkout, &direct] } {
            world.send("wave", body);
        }
        assert_eq!(world.events(&key), ["approved 100"]);
        assert_eq!(world.state().shop.len(), 1);
    }
}
