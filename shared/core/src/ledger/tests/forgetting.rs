//! Erasing a payer from a payment and from an order.

use super::{till::*, *};
use crate::{
    contact::Contacts,
    ledger::order::{OrderInput, Terms},
    observation::{CallbackDetails, Failure},
    payment::Metadata,
};

const PHONE: &str = "+233240000001";
const EMAIL: &str = "payer@example.com";
const OTHER_PHONE: &str = "+233240000002";

fn payer() -> Contacts {
    let mut contacts = Contacts::default();
    contacts.add_number(PHONE);
    contacts
}

fn note_on(phone: &str) -> Option<Metadata> {
    let text = json!({ "note": format!("call {phone}") }).to_string();
    Some(Metadata::new(&serde_json::value::RawValue::from_string(text).unwrap()))
}

fn callback_from(phone: &str) -> Observation {
    let failure = Failure { reason: Some(format!("{phone} declined")), ..Default::default() };
    let said = CallbackDetails { phone: Some(phone.into()), failure: Some(failure), ..Default::default() };
    Observation { callback_details: Some(said), ..Default::default() }
}

fn failed_for(phone: &str) -> Observation {
    Observation {
        phone: Some(phone.into()),
        reason: Some(format!("{phone} has no money")),
        ..says(Outcome::Failed)
    }
}

fn stored_text(record: &impl Record) -> String {
    crate::json::to_string(record)
}

#[test]
fn a_payer_is_erased_from_each_place_that_can_name_them() {
    type Begin = fn(&mut Case) -> &mut Case;
    let beginnings: [Begin; 4] = [
        |case| case.webhook(failed_for(PHONE)),
        |case| case.report(callback_from(PHONE), Some(SUCCESS), Via::Webhook(start())),
        |case| case.register(Registration { metadata: note_on(PHONE), ..order("a") }),
        |case| case.register(order("a")).answer(LookupAnswer::Failed(format!("no wallet for {PHONE}"))),
    ];
    for begin in beginnings {
        let mut case = Case::new();
        assert!(begin(&mut case).record().mentions(&payer()));
        assert!(!case.record().is_forgotten());

        let record = case.input(Input::Forget(payer())).record();
        assert!(!stored_text(record).contains(PHONE), "{}", stored_text(record));
        assert!(record.is_forgotten() && !record.mentions(&payer()));
    }
}

#[test]
fn a_payer_s_other_contact_goes_too_and_a_second_erasure_writes_nothing() {
    let mut case = Case::new();
    case.webhook(Observation { phone: Some(PHONE.into()), email: Some(EMAIL.into()), ..paid(9000) });
    assert_eq!(case.record().text_about_payer(), format!("{PHONE}\n{EMAIL}"));

    case.input(Input::Forget(payer())).wait(MINUTE).input(Input::Forget(payer()));
    assert!(!stored_text(case.record()).contains(EMAIL));
    assert_eq!((case.state(), case.writes), ("approved 9000".into(), 2));
    assert_eq!(case.record().history().notes.last().unwrap().text, "a payer's details were erased");
}

#[test]
fn somebody_else_who_paid_after_the_payer_had_tried_stays() {
    let mut case = Case::new();
    case.report(callback_from(PHONE), Some(SUCCESS), Via::Webhook(start()))
        .look_up(Observation { phone: Some(OTHER_PHONE.into()), ..paid(9000) })
        .input(Input::Forget(payer()));
    assert_eq!(case.record().text_about_payer(), OTHER_PHONE);
    assert!(case.record().event_body(&case.record().outbox.events[0]).contains(OTHER_PHONE));
}

#[test]
fn later_reports_do_not_bring_an_erased_payer_back() {
    let mut case = Case::new();
    case.webhook(failed_for(PHONE)).input(Input::Forget(payer()));
    case.look_up(failed_for(PHONE)).report(callback_from(PHONE), Some(SUCCESS), Via::Webhook(start()));
    assert!(!stored_text(case.record()).contains(PHONE), "{}", stored_text(case.record()));
}

#[test]
fn a_payer_is_erased_from_an_order_s_metadata_and_so_from_its_events() {
    let mut till = Till::owed(100);
    till.input(OrderInput::Register(Terms { metadata: note_on(PHONE), ..terms(100) })).pay(100);
    assert!(!till.record().is_forgotten());

    assert!(till.input(OrderInput::Forget(payer())).record().is_forgotten());
    assert_eq!(till.bodies()[0]["data"]["metadata"], json!({ "note": "call [erased]" }));
}

#[test]
fn a_name_goes_with_its_payer_and_stays_with_somebody_else() {
    let mut ama = crate::contact::Contacts::default();
    ama.add_number("+233240000001");
    for (phone, is_kept) in [(Some("+233240000001"), false), (None, false), (Some("+233240000002"), true)] {
        let said = crate::observation::CallbackDetails { name: Some("A Name".into()), ..Default::default() };
        let seen = Observation { phone: phone.map(Into::into), callback_details: Some(said), ..paid(100) };
        let mut case = Case::new();
        assert_eq!(case.webhook(seen.clone()).payment()["payer"]["name"], "A Name");
        case.input(Input::Forget(ama.clone())).webhook(seen);
        assert_eq!(crate::json::to_string(case.record()).contains("A Name"), is_kept, "{phone:?}");
    }
}
