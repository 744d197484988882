//! What a person should look at stays listed until its cause is gone or somebody dismisses it.

use sika_core::ledger::PaymentRecord;
use sika_engine::operator::attention::Attention;

use crate::support::*;

fn needing_attention(world: &mut World) -> Vec<Key> {
    let engine = world.engine();
    let records =
        world.run(async move { Attention::<PaymentRecord>::new(engine.store()).all().await.unwrap() });
    records.into_iter().map(|record| record.key).collect()
}

/// A Stripe payment of 90 that was registered as 100.
fn short_payment(world: &mut World) -> Key {
    let key = world.open("stripe", 9000);
    world.register(&key, json!({ "amount": "100", "currency": "GHS" }));
    world.tell(&key, Step::Approve);
    key
}

#[test]
fn a_payment_can_have_several_concerns_and_each_ends_with_its_cause() {
    let mut world = still_world("stripe");
    let key = short_payment(&mut world);
    world.tell(&key, Step::OpenDispute(1000));
    assert_eq!(world.concern_kinds(&key), ["mismatch", "open_dispute"]);
    assert_eq!(needing_attention(&mut world), std::slice::from_ref(&key));
    world.tell(&key, Step::WinDispute(0));
    assert_eq!(world.concern_kinds(&key), ["mismatch"]);
    world.tell(&key, Step::Refund(9000));
    assert_eq!(needing_attention(&mut world), []);
}

#[test]
fn a_dismissed_concern_stays_closed_and_a_new_cause_opens_another() {
    let mut world = still_world("stripe");
    let key = short_payment(&mut world);
    let opening = world.tell(&key, Step::OpenDispute(1000));
    let events = world.events(&key);
    world.dismiss(&key, "the rest came in cash");
    world.post_all("stripe", &opening);
    world.refresh(&key);
    world.sweep();
    assert_eq!((needing_attention(&mut world), world.events(&key)), (vec![], events));

    world.tell(&key, Step::OpenDispute(500));
    assert_eq!(world.concerns(&key), ["open_dispute: dispute dp_5200000000501 is open"]);
}

#[test]
fn the_history_keeps_a_dismissal_s_note_through_months_of_lookups() {
    let mut world = still_world("stripe");
    let key = short_payment(&mut world);
    world.dismiss(&key, "the rest came in cash");
    world.tell(&key, Step::OpenDispute(1000));
    for _ in 0..30 {
        world.script("payment_intents/", 500, "");
        world.tell(&key, Step::Refund(10));
        world.stop_scripts();
        world.refresh(&key);
    }
    let notes = world.state().record(&key).unwrap().history.notes.clone();
    assert!(notes.iter().any(|note| note.text.contains("the rest came in cash")), "{notes:?}");
}

#[test]
fn a_payment_does_not_expire_until_its_concern_is_dismissed() {
    let mut world = still_world("stripe");
    let key = short_payment(&mut world);
    world.tick_for(DAY * 10, DAY);
    assert_eq!(world.state().record(&key).unwrap().expires_at, None);
    world.dismiss(&key, "");
    assert_eq!(world.state().record(&key).unwrap().expires_at.unwrap().date(), "2027-11-20");
}

#[test]
fn an_approval_with_no_amount_is_a_concern_until_the_amount_comes() {
    let (mut world, key) = (still_world("generic"), key("generic", "gw-3318"));
    world.send("generic", r#"{"transactionId":"gw-3318","status":"successful"}"#);
    assert_eq!(world.concern_kinds(&key), ["no_amount"]);
    world.send("generic", &fixture("generic", "approved"));
    assert_eq!(
        (world.events(&key), world.concerns(&key)),
        (vec!["approved null".into(), "updated 7550".into()], vec![])
    );
}

#[test]
fn a_disagreement_from_one_stale_answer_ends_by_itself() {
    for_each(["rabbit", "momo", "wave", "paystack", "stripe", "hubtel", "flutterwave"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.state().account(source).standing_fault = Some(Fault::Stale);
        world.refresh(&key);
        world.state().account(source).standing_fault = None;
        assert_eq!(world.concern_kinds(&key), ["disagreement"]);
        world.tick_for(HOUR * 2, MINUTE * 10);
        assert_eq!((world.events(&key).len(), world.concerns(&key)), (1, vec![]));
    });
}

#[test]
fn an_abandoned_or_failed_checkout_needs_no_attention() {
    for_each(
        ["rabbit", "momo", "wave", "paystack", "stripe", "hubtel", "flutterwave", "generic"],
        |source| {
            let mut world = still_world(source);
            let [abandoned, failed] = [(); 2].map(|()| world.open(source, 9000));
            world.register(&abandoned, json!({ "amount_minor": 500, "currency": "GHS" }));
            world.tell(&failed, Step::Fail);
            world.tick_for(DAY * 4, HOUR * 6);
            assert_eq!(needing_attention(&mut world), []);
        },
    );
}

#[test]
fn a_failing_delivery_needs_attention_and_cannot_be_dismissed() {
    let mut world = still_world("stripe");
    world.state().mood = Mood::Refusing(500);
    let key = short_payment(&mut world);
    assert_eq!(needing_attention(&mut world), std::slice::from_ref(&key));
    world.dismiss(&key, "seen");
    assert_eq!(needing_attention(&mut world), std::slice::from_ref(&key));
    world.state().mood = Mood::Well;
    world.run_for(MINUTE);
    assert_eq!(needing_attention(&mut world), []);
}

#[test]
fn a_second_refund_that_cannot_be_looked_up_is_a_new_concern_after_a_dismissal() {
    let mut world = still_world_with("paystack", false);
    let key = world.paid("paystack", 9000);
    let first = world.tell(&key, Step::Refund(1000));
    world.dismiss(&key, "entered in the books by hand");
    world.post_all("paystack", &first);
    assert_eq!(world.concerns(&key), [""; 0]);
    world.tell(&key, Step::Refund(500));
    assert_eq!(world.concern_kinds(&key), ["cannot_ask"]);
}

fn listed_concerns(world: &mut World, query: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let (status, page) =
            world.call("GET", &format!("/v1/concerns?{query}&cursor={cursor}"), "reader", "");
        assert_eq!(status, 200, "{page}");
        items.extend(page["items"].as_array().unwrap().iter().cloned());
        let Some(next) = page["next_cursor"].as_str() else { return items };
        cursor = next.to_owned();
    }
}

#[test]
fn the_api_lists_each_open_concern_once_whatever_the_size_of_a_page() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    world.pay_for("A", "generic", 40);
    let foreign = world.open_with("generic", 7, |sale| {
        (sale.reference, sale.money.currency) = (Some("A".into()), sika_core::money::Currency::KES)
    });
    world.tell(&foreign, Step::Approve);
    let strays: Vec<Key> = (0..30).map(|_| world.open_for("nobody", "generic", 5)).collect();
    for key in &strays {
        world.post("generic", &world.happen(key, Step::Approve)[0]);
    }
    world.run_for(MINUTE);
    world.dismiss(&strays[0], "a gift");

    let all = listed_concerns(&mut world, "limit=100");
    assert_eq!(all.len(), 31);
    assert_has(&all[0], json!({ "kind": "unmatched", "reference": "nobody", "source": "generic" }));
    assert_has(
        &all[30],
        json!({ "kind": "underpaid", "reference": "A", "source": null, "transaction_id": null }),
    );
    for limit in [1, 2, 7, 30] {
        assert_eq!(listed_concerns(&mut world, &format!("limit={limit}")), all, "{limit}");
    }
    assert_eq!(listed_concerns(&mut world, "limit=1&kind=other_currency"), all[29..30]);
    let of_payments = world.call("GET", "/v1/transactions?limit=1", "reader", "").1["next_cursor"].clone();
    for query in
        ["kind=odd", "limit=0", "from=2026-10-05", &format!("cursor={}", of_payments.as_str().unwrap())]
    {
        assert_eq!(world.call("GET", &format!("/v1/concerns?{query}"), "reader", "").0, 400, "{query}");
    }
}

#[test]
fn one_message_a_day_gives_the_counts_while_any_concern_is_open() {
    let mut world = world_of(&["generic"]);
    world.place("A", 100);
    world.run_for(HOUR);
    assert_eq!(world.state().messages, []);

    world.state().tick_every = MINUTE * 10;
    world.run_for(MINUTE);
    world.pay_for("A", "generic", 40);
    let strays = ["0240000001", "ama@example.com"].map(|typed| world.pay_for(typed, "generic", 5));
    world.run_for(DAY * 2 + HOUR);
    let messages = world.state().messages.clone();
    assert_eq!(messages.len(), 3);
    assert!(messages.windows(2).all(|pair| pair[1].0.since(pair[0].0) >= DAY - MINUTE));
    assert!(
        messages[0].1.starts_with("Open concerns: 3\n\n  unmatched: 2\n  underpaid: 1\n\n`sika"),
        "{messages:?}"
    );

    strays.iter().for_each(|key| world.dismiss(key, "a gift"));
    world.pay_for("A", "generic", 60);
    world.run_for(DAY * 2);
    assert_eq!(world.state().messages.len(), 3);
}
