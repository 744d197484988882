//! What is particular to Flutterwave v3.

use crate::support::*;

/// A sale of 9000 with a refund of 4000 at plain `completed`, of which Sika learns in this way.
fn refunded(meta: &Value, way: Way) -> (World, Key) {
    let mut world = still_world("flutterwave");
    let key = world.paid("flutterwave", 9000);
    let refund = json!({ "id": 7, "tx_id": 1, "amount_refunded": 40, "status": "completed", "meta": meta });
    world.answer("v3/refunds?", json!({ "status": "success", "data": [refund] }));
    match way {
        Way::Webhook => {
            world.send("flutterwave", &json!({ "event": "refund.completed", "data": refund }).to_string())
        }
        Way::Sweep => world.sweep(),
        Way::Refresh => world.refresh(&key),
        Way::Reconcile => drop(world.reconcile("flutterwave", TODAY, true)),
    }
    (world, key)
}

#[test]
fn a_refund_counts_once_it_is_completed() {
    for_each(pairs([json!(null), json!(r#"{"disburse_status":"successful"}"#)], WAYS), |(meta, way)| {
        let (world, key) = refunded(&meta, way);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_refund_whose_payout_failed_counts_and_is_a_concern() {
    let metas = [json!(r#"{"disburse_status":"failed"}"#), json!({ "disburse_status": "FAILED" })];
    for_each(pairs(metas, WAYS), |(meta, way)| {
        let (world, key) = refunded(&meta, way);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
        assert_eq!(
            world.concerns(&key),
            [
                "unclear: refund 7 has left your balance, but Flutterwave failed to pay it out; ask Flutterwave to pay it again"
            ]
        );
    });
}

#[test]
fn a_later_callback_that_says_that_the_payout_failed_causes_a_lookup() {
    let (mut world, key) = refunded(&Value::Null, Way::Webhook);
    let meta = r#"{"disburse_status":"failed"}"#;
    let refund = json!({ "id": 7, "tx_id": 1, "amount_refunded": 40, "status": "completed", "meta": meta });
    world.answer("v3/refunds?", json!({ "status": "success", "data": [refund] }));
    world.send("flutterwave", &json!({ "event": "refund.completed", "data": refund }).to_string());
    assert_eq!(world.concern_kinds(&key), ["unclear"]);
}
