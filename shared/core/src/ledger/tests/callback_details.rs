//! What an unsigned callback says beyond its claim.

use super::*;
use crate::observation::CallbackDetails;

#[derive(Clone, Copy, Debug)]
enum Step {
    Callback(i64, &'static str),
    Register,
    Confirm,
}

fn after(steps: &[Step]) -> Case {
    let mut case = Case::new();
    case.source().registration_needs = RegistrationNeeds::Amount;
    for step in steps {
        match *step {
            Step::Callback(minor, receipt) => {
                let said = CallbackDetails {
                    amount: Some(cedis(minor)),
                    provider_reference: Some(receipt.into()),
                    phone: Some("0240000001".into()),
                    paid_at: None,
                    ..Default::default()
                };
                let facts = Observation { callback_details: Some(said), ..Default::default() };
                case.report(facts, Some(SUCCESS), Via::Webhook(start()))
            }
            Step::Register => case.register(expecting(cedis(9000))),
            Step::Confirm => case.look_up(says(Outcome::Approved)),
        };
    }
    case
}

fn shown(case: &Case) -> Value {
    let payment = case.payment();
    json!([payment["amount_minor"], payment["provider_reference"], payment["payer"]["phone"]])
}

#[test]
fn the_receipt_and_the_phone_show_only_once_a_lookup_confirms_the_payment() {
    let mut case = after(&[Step::Callback(9000, "R1")]);
    assert_eq!(shown(case.look_up(says(Outcome::Failed))), json!([null, null, null]));
    assert_eq!(shown(case.look_up(says(Outcome::Approved))), json!([null, "R1", "+233240000001"]));
}

#[test]
fn in_any_order_a_callback_s_amount_is_only_compared() {
    for (minor, concerns) in [(9000, &[][..]), (100, &["callback_differs"]), (9001, &["callback_differs"])] {
        for steps in orders(&[Step::Callback(minor, "R1"), Step::Register, Step::Confirm]) {
            let case = after(&steps);
            assert_eq!(shown(&case), json!([9000, "R1", "+233240000001"]), "{steps:?}");
            assert_eq!(case.concerns(), concerns, "{steps:?}");
        }
    }
}

#[test]
fn of_two_receipts_the_latest_before_the_confirmation_stands_and_a_person_is_told() {
    let (first, second) = (Step::Callback(9000, "R1"), Step::Callback(9000, "R2"));
    for (steps, receipt) in [([first, second, Step::Confirm], "R2"), ([first, Step::Confirm, second], "R1")] {
        let case = after(&[&[Step::Register], &steps[..]].concat());
        assert_eq!(
            (&case.payment()["provider_reference"], case.concerns()),
            (&json!(receipt), vec!["callback_differs".into()])
        );
    }
}

#[test]
fn replays_and_a_flood_of_variations_stop_costing_writes() {
    let begin = [Step::Register, Step::Callback(9000, "R1"), Step::Confirm];
    let writes = |more: &[Step]| after(&[&begin, more].concat()).writes;
    assert_eq!(writes(&[Step::Callback(9000, "R1"); 5]), 3);
    assert_eq!(writes(&(1..50).map(|minor| Step::Callback(minor, "R1")).collect::<Vec<_>>()), 6);
}

#[test]
fn a_crowd_of_callbacks_does_not_keep_out_the_one_with_the_lowest_amount() {
    let crowd = ["R1", "R2", "R3", "R4"].map(|receipt| Step::Callback(9000, receipt));
    for (last, in_question, receipt) in
        [(8999, Some(cedis(8999)), "R5"), (9000, None, "R4"), (9001, None, "R4")]
    {
        let case =
            after(&[&crowd[..], &[Step::Callback(last, "R5"), Step::Register, Step::Confirm]].concat());
        assert_eq!(Share::of(case.record()).amount_in_question, in_question);
        assert_eq!(case.payment()["provider_reference"], receipt);
    }
}
