//! The one search box.

use sika_core::{
    json,
    ledger::{PaymentRecord, Storable},
};
use sika_engine::operator::search::Filter;

use crate::support::*;

/// The ids on each page, two at a time.
fn pages(world: &mut World, typed: &str) -> Vec<Vec<String>> {
    let (engine, typed) = (world.engine(), typed.to_owned());
    world.run(async move {
        let (mut pages, mut after) = (Vec::new(), None);
        loop {
            let found = engine.search().typed(&typed, &Filter::default(), after, 2).await.unwrap();
            pages.push(found.records.iter().map(|record| record.key.transaction_id.to_string()).collect());
            after = found.next;
            if after.is_none() {
                return pages;
            }
        }
    })
}

fn pay(world: &mut World, id: &str, reference: &str, email: &str) {
    let data = json!({ "reference": id, "status": "success", "domain": "live", "amount": 500, "currency": "GHS",
        "customer": { "email": email }, "authorization": { "mobile_money_number": "+233240000001" } });
    world.register(&key("paystack", id), json!({ "reference": reference }));
    world.send("paystack", &json!({ "event": "charge.success", "data": data }).to_string());
}

#[test]
fn a_payment_is_found_however_its_details_are_typed_or_pasted() {
    let mut world = world_without_keys();
    for (id, reference) in [("a", "ORD-2001"), ("b", "order-77"), ("c", "Ord-Éa9"), ("d", "#1042")] {
        pay(&mut world, id, reference, &format!("{id}.Mensah@Example.com"));
    }
    for (typed, ids) in [
        ("ord-2001", "a"),
        ("Ord-2001", "a"),
        ("#order-77", "b"),
        ("ORDER 77", "b"),
        ("order-7", ""),
        (" ORDER-77\u{200b}", "b"),
        ("ord-éA9", "c"),
        ("1042", "d"),
        ("#1042", "d"),
        ("'b", "b"),
        ("C.MENSAH@example.COM", "c"),
        ("\u{202a}024\u{a0}000\u{2011}0001\u{202c}", "dcba"),
        ("mensah@example.com", ""),
        ("#", ""),
        ("\u{202a}", ""),
    ] {
        assert_eq!(pages(&mut world, typed).concat().concat(), ids, "{typed}");
    }
}

#[test]
fn a_payment_that_several_readings_find_comes_once_and_in_order() {
    let mut world = world_without_keys();
    for (id, reference) in [("1", "Ab"), ("2", "AB"), ("ab", "Ab"), ("4", "ab"), ("5", "aB")] {
        pay(&mut world, id, reference, "ama@example.com");
    }
    for typed in ["Ab", "ama@example.com"] {
        assert_eq!(pages(&mut world, typed), [vec!["5", "4"], vec!["ab", "2"], vec!["1"]]);
    }
}

#[test]
fn references_with_one_plain_form_stay_apart_in_an_exact_search_and_in_orders() {
    let mut world = still_world("generic");
    let references = ["A-11", "a1-1", "✓", "✓✓"];
    for (reference, minor) in references.into_iter().zip([100, 200, 300, 400]) {
        world.pay_for(reference, "generic", minor);
    }
    assert_eq!(
        references.map(|reference| world.place(reference, 900)["paid_minor"].clone()),
        [100, 200, 300, 400]
    );
    let (_, list) = world.call("GET", "/v1/transactions?reference=A-11", "reader", "");
    assert_eq!(
        list["items"].as_array().unwrap().iter().map(|item| &item["amount_minor"]).collect::<Vec<_>>(),
        [100]
    );
    assert_eq!([pages(&mut world, "a11").concat().len(), pages(&mut world, "✓").concat().len()], [2, 1]);
}

#[test]
fn an_order_that_nobody_has_paid_is_found_in_any_letter_case() {
    let mut world = world_without_keys();
    for reference in ["ORD-1", "ord-2", "Ord-Éa3", "#WebShop4"] {
        world.place(reference, 500);
    }
    for (typed, reference) in
        [("Ord-1", "ORD-1"), ("#ORD-2", "ord-2"), ("ord-éA3", "Ord-Éa3"), ("webshop4", "#WebShop4")]
    {
        let engine = world.engine();
        let orders = world.run(async move { engine.search().orders_for(typed, &[]).await.unwrap() });
        assert_eq!(Vec::from_iter(orders.iter().map(|order| order.reference.as_str())), [reference]);
    }
}

#[test]
fn a_pointer_is_written_once_and_outlasts_its_payment() {
    let mut world = world_without_keys();
    world.stop_ticks();
    pay(&mut world, "a", "order-1", "ama@example.com");
    pay(&mut world, "a", "order-1", "ama@example.com");
    assert_eq!(world.calls("put pointers"), 1);

    world.deploy(|file, _| file["retention_days"] = json!(3000));
    world.sweep();
    let state = world.state();
    let expiries: Vec<_> = state.pointers.values().flat_map(|places| places.values()).collect();
    let expires_at = state.record(&key("paystack", "a")).unwrap().expires_at;
    assert!(expiries.len() == 1 && *expiries[0] > expires_at, "{expiries:?} against {expires_at:?}");
}

#[test]
fn the_first_ticks_after_an_upgrade_give_old_payments_their_pointers() {
    let mut world = world_without_keys();
    pay(&mut world, "a", "Ord-1", "ama@example.com");
    {
        let state = &mut *world.state();
        let stored = &mut state.table.items.get_mut(&key("paystack", "a")).unwrap().value;
        let mut old = json!(stored);
        old.as_object_mut().unwrap().remove("pointers").unwrap();
        *stored = PaymentRecord::decode(2, &json::to_string(&old)).unwrap();
        state.pointers.clear();
        state.slots.clear();
    }
    assert!(pages(&mut world, "ama@example.com").concat().is_empty());
    world.sweep();
    assert_eq!([pages(&mut world, "AMA@example.com"), pages(&mut world, "oRD-1")], [[["a"]], [["a"]]]);
}
