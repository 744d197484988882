//! What format 1 meant, in the present terms. The stored fixtures are opened by the runtime's tests.

use super::*;

/// A record of format 1 with these facts, this `watch`, and events of these kinds and deliveries.
fn stored(facts: Value, watch: Value, events: &[(&str, Value)], more: Value) -> Case {
    let merged = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let facts = merged(
        json!({ "amount": cedis(9000), "amount_stage": facts["outcome"].as_str().filter(|o| *o != "reversed").unwrap_or("approved") }),
        facts,
    );
    let refunded = facts["refunded_minor"].as_i64().unwrap_or(0);
    let balance = if facts["outcome"] == "approved" { 9000 - refunded } else { 0 };
    let payment = json!({ "status": facts["outcome"], "reference": facts["reference"], "balance_minor": balance, "refunded_minor": refunded });
    let event = |((kind, delivery), sequence): (&(&str, Value), u32)| json!({ "id": "evt_1", "kind": kind, "sequence": sequence, "at": start(), "delivery": delivery, "payment": payment });
    let movement = |kind, minor| json!({ "at": start(), "kind": kind, "minor": minor, "currency": "GHS" });
    let taken = if facts["outcome"] == "approved" { "refund" } else { "reversal" };
    let movements = [movement("payment", 9000), movement(taken, balance - 9000)];
    let record = json!({
        "key": { "source": "shop", "transaction_id": "p1" }, "provider": "acme", "mode": "live",
        "created_at": start(), "updated_at": start(), "facts": facts, "history": { "notes": [] },
        "watch": merged(json!({ "since": start(), "can_ask": true }), watch),
        "outbox": { "events": events.iter().zip(1..).map(event).collect::<Value>(), "announced": events.iter().map(|(kind, _)| *kind).collect::<Value>() },
        "movements": movements.iter().filter(|m| facts["settled_at"].is_string() && m["minor"] != 0).cloned().collect::<Value>(),
    });
    Case {
        stored: Some(PaymentRecord::decode(1, &merged(record, more).to_string()).unwrap()),
        now: start() + HOUR,
        ..Case::new()
    }
}

fn sent() -> Value {
    json!({ "accepted": start() })
}

fn sale(more: Value, watch: Value) -> Case {
    let mut facts = json!({ "outcome": "approved", "settled_at": start(), "reference": "A" });
    facts.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    stored(facts, watch, &[("approved", sent())], json!({ "expires_at": start() + days(400) }))
}

#[test]
fn a_review_of_a_settled_payment_writes_it_once_for_the_index_and_its_reference_and_time_are_fixed() {
    let mut case = sale(json!({ "refunded_minor": 1000 }), json!({}));
    case.source().lookups = LookupAccess::Never;
    let payment = case.payment();
    assert_eq!((case.input(Input::Review).input(Input::Review).writes, case.payment()), (1, payment));
    assert_eq!(sale(json!({ "reference": null }), json!({})).input(Input::Review).writes, 0);
    assert_eq!(case.try_input(Input::Register(order("B"))), Err(Contradiction::ReferenceFixed("A".into())));
    assert_eq!(case.webhook(Observation { settled_at: Some(at("01")), ..total(1000) }).writes, 1);
    assert!(sale(json!({ "reference": null }), json!({})).try_input(Input::Register(order("B"))).is_ok());
    assert!(
        sale(json!({ "refunded_minor": 9000 }), json!({})).try_input(Input::Register(order("B"))).is_ok()
    );
}

#[test]
fn a_lookup_corrects_a_partial_dispute_that_reversed_the_whole_sale() {
    let facts = json!({ "outcome": "reversed", "settled_at": start(), "taken_back_at": start(), "refunded_minor": 500 });
    let mut case = stored(facts, json!({}), &[("approved", sent()), ("reversed", sent())], json!({}));
    case.input(Input::Review).look_up(total(500)).webhook(only(dispute("d", Done, 1500)));
    assert_eq!((case.state(), case.events().len()), ("reversed 0".into(), 2));
    assert_eq!(case.look_up(with(paid(9000), [dispute("d", Done, 1500)])).events()[2..], ["updated 7000"]);
}

#[test]
fn refunds_keep_their_ids_and_a_total_stays_a_total() {
    let mut case = sale(
        json!({ "refunded_minor": 1000, "refunds": { "a": 1000, "b": 0 } }),
        json!({ "refund_ids": ["a", "b", "c"] }),
    );
    assert_eq!(
        (case.state(), case.record().ids_of(AdjustmentKind::Refund).len()),
        ("approved 8000".into(), 3)
    );
    assert!(case.record().movements.iter().all(|movement| !movement.from_total));
    assert_eq!(
        case.webhook(only(refund("a", Undone, 1000))).webhook(only(refund("b", Done, 500))).state(),
        "approved 8500"
    );

    let mut case = sale(json!({ "refunded_minor": 1000 }), json!({}));
    case.look_up(with(total(1000), [Adjustment { at: Some(at("10T09:30")), ..refund("a", Done, 1000) }]));
    let movements: Vec<_> =
        case.record().movements.iter().map(|movement| (movement.at, movement.money.minor)).collect();
    assert_eq!((movements, case.events().len()), (vec![(start(), 9000), (at("10T09:30"), -1000)], 1));

    assert_eq!(
        sale(json!({}), json!({ "lookups_only": true })).webhook(total(1000)).state(),
        "approved 9000"
    );
}

#[test]
fn a_withheld_approval_stays_withheld() {
    let facts = || json!({ "outcome": "approved", "settled_at": start(), "reference": "A" });
    let exact = Observation { settled_at: Some(at("01")), ..paid(9000) };
    let mut case =
        stored(facts(), json!({}), &[("failed", sent()), ("approved", json!("withheld"))], json!({}));
    assert_eq!(case.record().payment().settled_at, Some(start()));
    assert_eq!(case.look_up(exact.clone()).record().payment().settled_at, Some(at("01")));
    case.register(order("A")).webhook(total(1));
    assert_eq!(
        (case.record().withheld(), case.events().pop().unwrap()),
        (Some(Withheld::Unspecified), "[refunded 8999]".into())
    );

    let mut case =
        stored(facts(), json!({}), &[("approved", json!("withheld")), ("refunded", sent())], json!({}));
    assert_eq!(case.look_up(exact).record().payment().settled_at, Some(start()));
}

#[test]
fn each_payment_goes_on_in_the_phase_that_it_was_in() {
    let due = start() + DAY;
    for (facts, watch, purpose) in [
        (json!({ "outcome": "pending" }), json!({ "due": due }), Purpose::Poll),
        (json!({ "outcome": "pending" }), json!({ "due": due, "prompted": true }), Purpose::Urgent),
        (json!({ "outcome": "pending" }), json!({ "due": due, "ended": true }), Purpose::Recheck),
        (json!({ "outcome": "failed", "may_succeed": true }), json!({ "due": due }), Purpose::Poll),
        (json!({ "outcome": "failed" }), json!({ "due": due, "can_ask": false }), Purpose::Recheck),
    ] {
        let case = stored(facts, watch, &[], json!({}));
        assert_eq!((case.record().schedule.purpose(), case.record().lookup_due()), (purpose, Some(due)));
    }
    let mut case =
        stored(json!({ "outcome": "pending" }), json!({ "failure_claimed": true }), &[], json!({}));
    assert_eq!(case.look_up(says(Outcome::Pending)).state(), "failed 0");
}

#[test]
fn a_payment_that_was_last_seen_pending_after_the_start_is_not_withheld() {
    for (misses, expected) in [(0, "approved 9000"), (1, "[approved 9000]")] {
        let mut case = stored(
            json!({ "outcome": "pending", "made_at": at("01") }),
            json!({ "answered_at": start(), "misses": misses }),
            &[],
            json!({}),
        );
        case.source().start_at = Some(at("05"));
        assert_eq!(case.look_up(paid(9000)).events(), [expected]);
    }
}

#[test]
fn flags_mismatches_and_success_callbacks_become_concerns() {
    let facts = || json!({ "outcome": "approved", "settled_at": start() });
    for can_ask in [true, false] {
        let more = json!({ "flag": "money was taken back", "registration": expecting(cedis(9500)) });
        let case = stored(facts(), json!({ "can_ask": can_ask }), &[("mismatched", sent())], more);
        assert_eq!(
            (case.concerns(), case.is_asking()),
            (vec!["disagreement".into(), "mismatch".into()], !can_ask)
        );
    }
    let history = |text| json!({ "unconfirmed": true, "history": { "notes": [{ "at": start(), "kind": "flag", "text": text }] } });
    for (text, ended, has_claim) in [
        ("says approved; asking the provider", false, true),
        ("says approved", true, false),
        ("says failed", false, false),
    ] {
        let case = stored(json!({ "outcome": "pending" }), json!({ "ended": ended }), &[], history(text));
        assert_eq!((case.record().claims.has(&SUCCESS), case.record().is_confirmed()), (has_claim, false));
    }
}

#[test]
fn an_unresolved_payment_is_rewritten_without_its_place_under_attention() {
    for awaited in [true, false] {
        let watch = json!({ "ended": true, "awaited": awaited, "answered_at": start() + days(3) });
        let mut case = stored(
            json!({ "outcome": "pending" }),
            watch,
            &[("unresolved", sent())],
            json!({ "expires_at": start() + days(400) }),
        );
        assert_eq!(case.record().position(Index::Attention), None);
        assert_eq!((case.input(Input::Review).writes, case.events().len()), (usize::from(awaited), 1));
    }
}

#[test]
fn a_later_or_damaged_record_is_refused_without_showing_it() {
    let error =
        |format| PaymentRecord::decode(format, r#"{"key":"ama@example.com"}"#).unwrap_err().to_string();
    assert_eq!(error(4), "it has format 4, but this Sika reads up to format 3; upgrade it");
    assert_eq!([1, 2, 3].map(error), ["its record is not what Sika wrote (unreadable at column 24)"; 3]);
}

#[test]
fn rechecks_that_a_provider_gains_reach_a_recent_failure_and_no_old_one() {
    for (age, due_in) in [(MINUTE * 20, Some(MINUTE * 40)), (days(30), None)] {
        let mut case = Case::new();
        case.look_up(says(Outcome::Failed)).deliver().wait(age).source().rechecks_after_failure =
            &[HOUR, DAY];
        assert_eq!(case.input(Input::Review).due_in(), due_in);
    }
}

#[test]
fn a_payment_was_last_active_at_its_last_change_or_lookup() {
    let facts = json!({ "outcome": "failed" });
    let case = stored(
        facts,
        json!({ "tried_at": start() + MINUTE * 2 }),
        &[],
        json!({ "updated_at": start() + MINUTE }),
    );
    assert_eq!(
        (case.record().updated_at, case.record().active_at()),
        (start() + MINUTE, start() + MINUTE * 2)
    );
}

#[test]
fn an_amount_that_is_registered_after_the_upgrade_is_compared_by_the_present_rules() {
    let mut case = sale(json!({}), json!({}));
    case.source().moves_whole_units = true;
    assert_eq!(case.register(expecting(cedis(9050))).state(), "approved 9000");
}
