//! Payments that a person records, and the voiding of what was recorded.

use sika_core::ledger::{Mover, Storable, order::OrderRecord};
use sika_engine::{
    Engine,
    operator::rehearsal::{Changed, rehearse},
};

use crate::support::*;

fn record(world: &mut World, key: &Key, minor: i64, order: Option<&str>) -> (u16, Value) {
    let currency = if ["daraja", "paybill"].contains(&key.source.as_str()) { "KES" } else { "GHS" };
    if let Some(order) = order {
        world.state().assignments.insert(key.clone(), reference(order));
    }
    world.state().recorded.insert(key.clone());
    world.act_on(key, "record", json!({ "amount_minor": minor, "currency": currency, "reference": order }))
}

fn void(world: &mut World, key: &Key) -> u16 {
    world.act_on(key, "void", json!({})).0
}

fn place_in_shillings(world: &mut World, order: &str, minor: i64) {
    assert_eq!(
        world.post_order(json!({ "reference": order, "amount_minor": minor, "currency": "KES" })).0,
        201
    );
}

#[test]
fn cash_pays_the_rest_of_an_order_once_however_often_it_is_recorded() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    world.place("B", 100);
    world.pay_for("A", "generic", 60);
    let cash = key("by-hand", "cash-1");
    let (status, payment) = record(&mut world, &cash, 40, Some("A"));
    assert_eq!(status, 201);
    assert_has(&payment, json!({ "provider": "by-hand", "status": "approved", "balance_minor": 40 }));
    for (minor, order, status) in
        [(40, Some("A"), 200), (40, None, 200), (41, Some("A"), 409), (40, Some("B"), 409)]
    {
        assert_eq!(record(&mut world, &cash, minor, order).0, status, "{minor} {order:?}");
    }
    world.run_for(HOUR);
    assert_eq!(world.order_events("A"), ["underpaid 60", "paid 100"]);
    assert_eq!(world.events(&cash), ["approved 40"]);
    assert!(world.state().record(&cash).unwrap().expires_at.is_some(), "nothing is left to do about it");
}

#[test]
fn cash_is_never_unmatched_and_counts_on_its_own_day_however_old() {
    let mut world = world_of(&["generic"]);
    world.go_live();
    world.place("A", 100);
    let (tip, old) = (key("by-hand", "tip"), key("by-hand", "old"));
    assert_eq!(record(&mut world, &tip, 5, None).0, 201);
    let body =
        json!({ "amount": 1, "currency": "GHS", "reference": "A", "settled_at": "2026-09-01T12:00:00Z" });
    world.state().assignments.insert(old.clone(), reference("A"));
    assert_eq!(world.act_on(&old, "record", body).0, 201);
    assert_eq!(world.concerns(&tip), [""; 0]);
    assert_eq!(world.order_events("A"), ["paid 100"]);
    assert_eq!(world.books(&old), ["2026-09-01 100"]);
}

#[test]
fn a_voided_payment_reads_as_corrected_and_can_be_recorded_again_for_another_order() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    world.place("B", 10);
    let cash = key("by-hand", "cash-1");
    record(&mut world, &cash, 100, Some("A"));
    assert_eq!([void(&mut world, &cash), void(&mut world, &cash)], [200, 200]);
    assert_eq!(world.payment(&cash)["correction"]["previously_reported_status"], "approved");
    assert_has(&world.order("A"), json!({ "status": "refunded", "due_minor": 100 }));

    assert_eq!(record(&mut world, &cash, 10, Some("B")).0, 201);
    assert_eq!(world.events(&cash), ["approved 100", "corrected 0", "updated 10"]);
    assert_eq!(world.order_events("A"), ["paid 100", "refunded 0"]);
    assert_eq!(world.order_events("B"), ["paid 10"]);
    assert_eq!(world.books(&cash), [format!("{TODAY} 10")]);
}

#[test]
fn a_voided_refund_gives_its_money_back_and_a_late_repeat_does_not_take_it_again() {
    let mut world = world_of(&["generic"]);
    let cash = key("by-hand", "cash-1");
    let paid = json!({ "amount": 1, "currency": "GHS", "settled_at": "2026-10-01T12:00:00Z" });
    world.act_on(&cash, "record", paid);
    let mut refund =
        json!({ "source": "by-hand", "transaction_id": "cash-1", "refund_id": "r1", "amount_minor": 90 });
    for (at, status) in [("2026-10-06T00:00:00Z", 400), ("2026-10-02T12:00:00Z", 201)] {
        refund["refunded_at"] = json!(at);
        assert_eq!(world.call("POST", "/v1/refunds", "writer", &refund.to_string()).0, status);
    }
    for (id, status) in [("r2", 404), ("r1", 200), ("r1", 200)] {
        assert_eq!(world.act_on(&cash, "void", json!({ "refund_id": id })).0, status);
    }
    assert_eq!([90, 9].map(|minor| world.record_refund(&cash, "r1", minor).0), [200, 409]);
    assert_eq!(world.events(&cash), ["approved 100", "refunded 10", "updated 100"]);
    assert_eq!(world.books(&cash), ["2026-10-01 100", "2026-10-02 -90", "2026-10-05 90"]);
}

#[test]
fn what_a_provider_reported_is_neither_voided_nor_replaced() {
    let mut world = world_of(&["paystack"]);
    let key = world.pay_for("A", "paystack", 100);
    assert_eq!([100, 90].map(|minor| record(&mut world, &key, minor, None).0), [200, 409]);
    assert_eq!(record(&mut world, &key, 100, Some("B")).0, 409);
    assert_eq!(void(&mut world, &key), 409);

    world.tell(&key, Step::Refund(30));
    let refund_id =
        world.state().record(&key).unwrap().ids_of(sika_core::observation::AdjustmentKind::Refund);
    assert_eq!(world.act_on(&key, "void", json!({ "refund_id": refund_id[0] })).0, 409);
    assert_eq!(world.events(&key), ["approved 100", "refunded 70"]);
}

#[test]
fn the_provider_s_later_success_sets_the_amount_and_adds_no_approval_even_after_a_void() {
    let cases = [
        (false, &["approved 90", "updated 100"][..]),
        (true, &["approved 90", "corrected 0", "updated 100"]),
    ];
    for ((is_voided, events), source) in
        cases.into_iter().flat_map(|case| ["momo", "generic"].map(|source| (case, source)))
    {
        let mut world = world_of(&[source]);
        world.place("A", 100);
        let key = world.open_for("A", source, 100);
        assert_eq!(record(&mut world, &key, 90, Some("A")).0, 201);
        if is_voided {
            void(&mut world, &key);
        }
        world.tell(&key, Step::Approve);
        assert_eq!(world.events(&key), events, "{source}");
        assert_eq!(world.order_events("A").last().unwrap(), "paid 100");
        assert_eq!(world.books(&key), [format!("{TODAY} 100")]);
        assert_eq!(record(&mut world, &key, 90, Some("A")).0, if is_voided { 409 } else { 200 });
        assert_eq!(world.concerns(&key), [""; 0]);
    }
}

#[test]
fn the_provider_s_failure_is_a_disagreement_until_a_void_and_not_found_is_nothing() {
    let mut world = world_of(&["momo"]);
    let (failing, unknown) =
        (world.open_for("A", "momo", 100), key("momo", "5e1ca000-0000-4000-a000-00000000ffff"));
    for key in [&failing, &unknown] {
        assert_eq!(record(&mut world, key, 100, Some("A")).0, 201);
    }
    world.tell(&failing, Step::Fail);
    (0..5).for_each(|_| world.refresh(&unknown));
    world.run_for(HOUR * 3);
    assert_has(
        &world.payment(&failing),
        json!({ "status": "approved", "reason": null, "balance_minor": 100 }),
    );
    assert_eq!([&failing, &unknown].map(|key| world.concern_kinds(key).join("")), ["disagreement", ""]);
    void(&mut world, &failing);
    world.run_for(DAY);
    assert_eq!(world.concerns(&failing), [""; 0]);
    assert_eq!(world.events(&failing), ["approved 100", "corrected 0"]);
}

#[test]
fn a_recording_sets_an_amount_that_was_only_registered_and_ends_the_question() {
    let mut world = world_of(&["daraja"]);
    place_in_shillings(&mut world, "A", 9_000);
    let key = world.open("daraja", 9_000);
    world.state().recorded.insert(key.clone());
    world.register_for(&key, 10_000, Some("A"));
    world.tell(&key, Step::Approve);
    assert_eq!(world.order("A")["payments"][0]["left_out"], "in_question");

    assert_eq!(record(&mut world, &key, 9_000, None).0, 201);
    world.register_for(&key, 10_000, Some("A"));
    world.refresh(&key);
    assert_eq!(world.payment(&key)["amount_minor"], 9_000);
    assert_eq!(world.order_events("A"), ["paid 9000"]);
    assert_eq!(world.concerns(&key), [""; 0]);
}

fn receipt_in(callbacks: &[Callback]) -> Key {
    let body: Value = serde_json::from_slice(&callbacks[0].body).unwrap();
    let items = body["Body"]["stkCallback"]["CallbackMetadata"]["Item"].as_array().unwrap();
    let receipt = items.iter().find(|item| item["Name"] == "MpesaReceiptNumber").unwrap();
    key("daraja", &receipt["Value"].as_str().unwrap().to_lowercase())
}

#[test]
fn a_receipt_names_its_payment_and_a_new_one_is_refused_while_it_may_be_a_known_payment() {
    let mut world = still_world("daraja");
    place_in_shillings(&mut world, "A", 20_000);
    let push = world.open("daraja", 10_000);
    world.register_for(&push, 10_000, Some("A"));
    let callbacks = world.happen(&push, Step::Approve);
    let receipt = receipt_in(&callbacks);
    let (status, refusal) = record(&mut world, &receipt, 10_000, Some("A"));
    assert!(status == 409 && refusal["message"].as_str().unwrap().contains(push.transaction_id.as_str()));

    world.post_all("daraja", &callbacks);
    assert_eq!(record(&mut world, &receipt, 10_000, None).1["transaction_id"], push.transaction_id.as_str());
    assert_eq!(record(&mut world, &key("daraja", "ANOTHER"), 10_000, Some("A")).0, 201);
    assert_eq!(world.order_events("A"), ["underpaid 10000", "paid 20000"]);
}

#[test]
fn money_that_was_recorded_under_its_receipt_counts_once_when_the_provider_names_it() {
    let mut world = world_of(&["daraja"]);
    place_in_shillings(&mut world, "A", 20_000);
    let push = world.open("daraja", 10_000);
    let callbacks = world.happen(&push, Step::Approve);
    let receipt = receipt_in(&callbacks);
    assert_eq!(record(&mut world, &receipt, 10_000, Some("A")).0, 201);
    world.post_all("daraja", &callbacks);
    world.register_for(&push, 10_000, Some("A"));
    world.run_for(HOUR * 3);
    assert_eq!(world.approvals(), 1);
    assert_eq!(world.order_events("A"), ["underpaid 10000"]);
    assert_eq!(world.concerns(&receipt), [""; 0]);
    assert_eq!(void(&mut world, &receipt), 409);
}

#[test]
fn money_that_has_counted_under_both_ids_is_a_concern() {
    let mut world = world_of(&["daraja"]);
    let push = world.open("daraja", 10_000);
    let callbacks = world.happen(&push, Step::Approve);
    let receipt = receipt_in(&callbacks);
    record(&mut world, &receipt, 10_000, None);
    world.register_for(&push, 10_000, None);
    world.refresh(&push);
    world.post_all("daraja", &callbacks);
    assert!(world.concerns(&push).join("").ends_with(receipt.transaction_id.as_str()));
    void(&mut world, &receipt);
    world.run_for(HOUR * 2);
    assert_eq!(world.concerns(&push), [""; 0]);
}

#[test]
fn a_paybill_payment_that_pull_does_not_show_is_recorded_and_later_confirmed() {
    let mut world = world_of(&["paybill"]);
    place_in_shillings(&mut world, "INV-7", 10_000);
    let key = world.open_with("paybill", 10_000, |sale| sale.reference = Some("inv 7".into()));
    world.script("pulltransactions", 500, "");
    world.tell(&key, Step::Approve);
    world.run_for(MINUTE * 10);
    assert_eq!(world.concern_kinds(&key), ["unconfirmed"]);
    assert_eq!(record(&mut world, &key, 10_000, Some("INV-7")).0, 201);
    assert_eq!(world.concerns(&key), [""; 0]);

    world.stop_scripts();
    world.run_for(HOUR);
    assert_eq!(world.order_events("INV-7"), ["paid 10000"]);
    assert_eq!(world.concerns(&key), [""; 0]);
    assert_eq!(void(&mut world, &key), 409);
}

#[test]
fn a_recording_that_cannot_be_true_is_refused_by_its_cause_and_changes_nothing() {
    let mut world = world_of(&["daraja"]);
    world.place("A", 100);
    let cases = [
        ("source", Value::Null, 400, "source: missing"),
        ("source", json!("cash"), 400, "source: no source is named"),
        ("source", json!("daraja"), 400, "currency: this source is paid only in KES"),
        ("amount", Value::Null, 400, "amount: missing"),
        ("amount", json!(0), 400, "amount: must be above 0"),
        ("amount", json!("1.005"), 400, "amount"),
        ("currency", Value::Null, 400, "currency: missing"),
        ("settled_at", json!(world.now() + MINUTE), 400, "settled_at: that time is in the future"),
        ("settled_at", json!("0026-10-05T09:00:00Z"), 400, "settled_at: that time is before"),
        ("settled_at", json!("Monday"), 400, "settled_at"),
        ("reference", json!(" "), 400, "reference"),
        ("reference", json!("a"), 404, "no order is registered"),
        ("note", json!(7), 400, "note"),
    ];
    for (field, value, status, cause) in cases {
        let mut body = json!({ "source": "by-hand", "amount": 1, "currency": "GHS" });
        body[field] = value;
        let answer = world.call("POST", "/v1/transactions/cash-1/record", "operator", &body.to_string());
        assert!(answer.0 == status && answer.1["message"].as_str().unwrap().starts_with(cause), "{answer:?}");
    }
    assert!(world.state().table.items.is_empty());
    assert_eq!(void(&mut world, &key("by-hand", "cash-1")), 404);
}

#[test]
fn a_rehearsal_shows_what_an_operation_would_do_and_changes_nothing() {
    let mut world = still_world("generic");
    world.place("A", 100);
    world.place("B", 100);
    let key = world.pay_for("A", "generic", 100);
    world.run_for(HOUR);
    let before = world.state().counts.clone();
    let engine = world.engine();
    let rehearsed = world.run(async move {
        let force =
            |engine: Engine| async move { engine.orders().assign(&key, &reference("B"), Mover::Force).await };
        Box::pin(rehearse(&engine, force)).await
    });
    let statuses = |change: &Changed<OrderRecord>| {
        format!("{} {}", change.before.as_ref().unwrap().status(), change.after.status())
    };
    assert_eq!(Vec::from_iter(rehearsed.orders.iter().map(statuses)), ["paid refunded", "unpaid paid"]);
    assert_eq!(rehearsed.result.unwrap().reference(), Some("B"));

    let calls =
        world.state().counts.clone().into_iter().filter(|(name, count)| before.get(name) != Some(count));
    let others: Vec<_> =
        calls.filter(|(name, _)| !["get", "query", "read"].iter().any(|word| name.contains(word))).collect();
    assert_eq!(others, []);
    assert_eq!(world.order("A")["status"], "paid");
}

#[test]
fn an_id_in_another_letter_case_is_the_same_payment_before_and_after_the_provider_tells_of_it() {
    let mut world = world_of(&["paystack"]);
    let [known, missed] =
        ["pay-1", "Pay-2"].map(|id| world.open_with("paystack", 100, |sale| sale.id = id.into()));
    world.tell(&known, Step::Approve);
    assert_eq!(record(&mut world, &key("paystack", "PAY-1"), 100, None).1["transaction_id"], "pay-1");

    assert_eq!(record(&mut world, &key("paystack", "PAY-2"), 100, None).0, 201);
    world.run_for(MINUTE);
    world.tell(&missed, Step::Approve);
    world.run_for(HOUR);
    assert_eq!(world.approvals(), 2);
    assert_eq!(void(&mut world, &missed), 409);
}
