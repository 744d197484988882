use Outcome::{Corrected, Failed, Reversed};

use super::*;
use crate::payment::Metadata;

#[test]
fn each_change_earns_its_event() {
    let disputed = |id, state, minor| only(dispute(id, state, minor));
    for (reports, expected) in [
        (vec![says(Outcome::Pending)], &[][..]),
        (vec![says(Failed), says(Failed), paid(9000)], &["failed 0", "approved 9000"]),
        (vec![says(Outcome::Approved), paid(9000)], &["approved null", "updated 9000"]),
        (vec![total(1000)], &["approved 8000", "refunded 8000"]),
        (
            vec![paid(9000), total(1000), named("late", paid(9000))],
            &["approved 9000", "refunded 8000", "updated 8000"],
        ),
        (vec![says(Reversed), total(1000)], &["reversed 0"]),
        (
            vec![paid(9000), says(Reversed), says(Corrected), named("x", says(Corrected))],
            &["approved 9000", "reversed 0", "corrected 0", "updated 0"],
        ),
        (vec![says(Failed), says(Corrected)], &["failed 0", "corrected 0"]),
        (
            vec![paid(9000), disputed("a", Pending, 1500), total(100)],
            &["approved 9000", "disputed 9000", "refunded 8900"],
        ),
        (
            vec![paid(9000), disputed("a", Pending, 1500), disputed("b", Pending, 100)],
            &["approved 9000", "disputed 9000", "disputed 9000"],
        ),
        (
            vec![paid(9000), disputed("a", Pending, 1500), disputed("a", Undone, 1500)],
            &["approved 9000", "disputed 9000", "updated 9000"],
        ),
        (
            vec![paid(9000), disputed("a", Pending, 1500), only(refund("r", Pending, 1))],
            &["approved 9000", "disputed 9000"],
        ),
        (vec![paid(9000), disputed("a", Undone, 1500)], &["approved 9000"]),
        (
            vec![paid(9000), disputed("a", Done, 1500), total(100)],
            &["approved 9000", "disputed 7500", "refunded 7400"],
        ),
        (
            vec![paid(9000), disputed("a", Done, 1500), disputed("b", Done, 500)],
            &["approved 9000", "disputed 7500", "disputed 7000"],
        ),
        (
            vec![paid(9000), disputed("a", Done, 9000), disputed("a", Undone, 9000)],
            &["approved 9000", "reversed 0", "updated 9000"],
        ),
        (
            vec![says(Failed), with(paid(9000), [dispute("a", Done, 1500)])],
            &["failed 0", "approved 7500", "disputed 7500"],
        ),
        (
            vec![disputed("a", Pending, 1500), says(Failed), paid(9000)],
            &["failed 0", "approved 9000", "disputed 9000"],
        ),
        (
            vec![total(3000), only(Adjustment { dispute: Some("d".into()), ..refund("a", Done, 3000) })],
            &["approved 6000", "refunded 6000"],
        ),
    ] {
        let mut case = Case::new();
        for seen in reports {
            case.webhook(seen);
        }
        assert_eq!(case.events(), expected);
    }
}

#[test]
fn a_mismatch_ends_the_same_whether_it_is_registered_first_or_last() {
    let in_dollars = Registration { currency: Some(dollars(0).currency), ..Default::default() };
    for (registration, expected) in [
        (expecting(cedis(8999)), "approved 9000"),
        (expecting(cedis(9000)), "approved 9000"),
        (expecting(cedis(9001)), "mismatched 9000"),
        (in_dollars, "mismatched 9000"),
    ] {
        assert_eq!(Case::new().register(registration.clone()).webhook(paid(9000)).events(), [expected]);
        assert_eq!(Case::sold().register(registration).events().pop().unwrap(), expected);
    }
}

#[test]
fn a_registration_can_add_to_an_earlier_one_but_not_contradict_it() {
    let mut case = Case::new();
    case.register(order("A")).register(expecting(cedis(100))).register(order("A"));
    assert_eq!((case.writes, case.notes()), (2, vec!["no amount".into(), "expecting GHS 1.00".into()]));
    assert_eq!(
        case.payment()["expected"],
        json!({ "amount": "1.00", "amount_minor": 100, "currency": "GHS" })
    );
    for (later, field) in
        [(order("B"), "reference"), (expecting(cedis(101)), "amount"), (expecting(dollars(100)), "currency")]
    {
        assert_eq!(case.try_input(Input::Register(later)), Err(Contradiction::Registration(field)));
    }
}

#[test]
fn a_reference_is_fixed_once_an_event_has_named_it_with_money() {
    let mut case = Case::new();
    case.webhook(named("A", paid(9000)));
    assert_eq!(case.try_input(Input::Register(order("B"))), Err(Contradiction::ReferenceFixed("A".into())));
    case.register(order("A")).look_up(named("B", paid(9000))).look_up(named("B", paid(9000)));
    assert_eq!((case.record().reference(), case.events().len()), (Some("A"), 1));
    assert_eq!(case.concern_details(), ["the provider now gives the reference B; the shop was told A"]);

    for before in [named("A", says(Failed)), named("A", says(Reversed)), paid(9000)] {
        assert_eq!(Case::new().webhook(before).register(order("B")).record().reference(), Some("B"));
    }
}

#[test]
fn a_provider_s_reference_is_a_concern_only_if_it_names_a_new_order() {
    let fallback = |reference: &str, seen| Observation { fallback_reference: Some(reference.into()), ..seen };
    let sale = || paid(9000);
    for (registered, first, later, concerns) in [
        (None, named("A", sale()), named("a", sale()), 0),
        (None, named("A", sale()), fallback("B", sale()), 0),
        (None, fallback("A", sale()), named("B", sale()), 1),
        (None, fallback("A", sale()), fallback("B", sale()), 1),
        (None, fallback("B", named("A", sale())), named("B", sale()), 0),
        (Some("R"), sale(), named("A", sale()), 0),
        (Some("R"), named("A", sale()), named("A", sale()), 0),
        (Some("R"), named("A", sale()), named("R", sale()), 0),
        (Some("R"), named("A", sale()), named("B", sale()), 1),
    ] {
        let mut case = Case::new();
        case.register(registered.map(order).unwrap_or_default())
            .webhook(first.clone())
            .webhook(later.clone());
        assert_eq!(case.concerns().len(), concerns, "{registered:?} {first:?} {later:?}");
    }
}

#[test]
fn an_event_keeps_the_body_and_the_id_that_it_was_made_with() {
    let raw = serde_json::value::RawValue::from_string(r#"{"n":18446744073709551616}"#.into()).unwrap();
    let mut case = Case::new();
    case.webhook(named(r#","metadata":null"#, paid(9000)));
    let first = case.record().event_body(&case.record().outbox.events[0]);
    case.register(Registration { metadata: Some(Metadata::new(&raw)), ..Default::default() })
        .webhook(total(1));

    let record = case.record();
    assert_eq!(record.event_body(&record.outbox.events[0]), first);
    let second = record.event_body(&record.outbox.events[1]);
    assert!(second.contains(r#""metadata":{"n":18446744073709551616}"#), "{second}");
    let mut body: Value = serde_json::from_str(&second).unwrap();
    assert_eq!(
        body["data"].take(),
        serde_json::from_str::<Value>(&crate::json::to_string(&record.payment())).unwrap()
    );
    let envelope = json!({ "id": "evt_c7d95471fd269400020b2168e41aea66", "type": "payment.refunded", "timestamp": "2026-10-10T09:00:00Z", "sequence": 2, "data": null });
    assert_eq!(
        (body, record.outbox.events[0].id.as_str()),
        (envelope, "evt_d2ae546949d7a772d5e20821985e06f9")
    );
    assert_ne!(record.outbox.events[0], Case::sold().record().outbox.events[0]);
}

#[test]
fn a_full_outbox_merges_further_changes_into_the_next_event() {
    let mut case = Case::sold();
    for minor in 1..=45 {
        case.webhook(total(minor));
    }
    assert_eq!((case.events().len(), case.events().pop().unwrap()), (40, "refunded 8961".into()));
    let events = case.attempt(true, None).events();
    assert_eq!(
        (events.len(), events[0].as_str(), events[39].as_str()),
        (40, "refunded 8999", "refunded 8955")
    );
}
