//! The history names who acted.

use super::{till::*, *};
use crate::ledger::order::OrderInput;

fn acting(name: &str) -> Option<Actor> {
    Some(name.parse().unwrap())
}

#[test]
fn each_act_on_a_payment_names_its_own_actor() {
    let mut case = Case::sold();
    let again = || Input::from(Sending::Redeliver { accepted_too: true });
    for name in ["ama", "ama", "kofi"] {
        case.actor = acting(name);
        case.wait(SECOND).input(again());
    }
    case.input(Input::Refund(RecordedRefund { id: "r1".into(), money: cedis(100), at: None }));
    assert_eq!(
        case.notes()[1..],
        [
            "redelivery of 1 event(s) (by ama)",
            "redelivery of 1 event(s) (by kofi)",
            "recorded the refund r1 of GHS 1.00 (by kofi)"
        ]
    );
}

#[test]
fn a_move_that_the_processor_ends_names_whoever_began_it() {
    let mut case = Case { actor: acting("ama"), ..Case::sold() };
    case.input(Input::Assign(reference("B"), Mover::Operator));
    case.actor = None;
    case.input(Input::Counted { revision: case.record().revision(), is_kept: false });
    assert_eq!(case.notes()[1..], ["assigned to the order B (by ama)"]);
}

#[test]
fn what_follows_from_an_act_is_not_put_in_the_actor_s_name() {
    let mut till = Till { actor: acting("ama"), ..Till::owed(100) };
    till.pay(40).input(OrderInput::Dismiss(Some("rest on Friday".into())));
    let notes = &till.record().history().notes;
    let named: Vec<String> = notes.iter().filter(|note| note.by.is_some()).map(Note::to_string).collect();
    assert_eq!(named, ["1 concern(s) dismissed: rest on Friday (by ama)"]);
}
