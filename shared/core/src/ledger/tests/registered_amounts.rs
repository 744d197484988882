//! Providers that confirm an outcome and give no amount.

use super::*;

fn needing(needs: RegistrationNeeds) -> Case {
    let mut case = Case::new();
    case.source().registration_needs = needs;
    case
}

fn with_token(token: &str) -> Registration {
    Registration { lookup_token: Some(token.into()), ..expecting(cedis(9000)) }
}

#[test]
fn the_registered_amount_is_the_payment_s_only_where_the_provider_gives_none() {
    for (needs, state) in
        [(RegistrationNeeds::Amount, "approved 9000"), (RegistrationNeeds::Nothing, "approved null")]
    {
        let mut case = needing(needs);
        assert_eq!(case.register(expecting(cedis(9000))).look_up(says(Outcome::Approved)).state(), state);
    }
}

#[test]
fn a_late_registration_gives_an_approval_its_amount() {
    let mut case = needing(RegistrationNeeds::Amount);
    case.callback(SUCCESS).look_up(says(Outcome::Approved));
    assert_eq!(case.concerns(), ["no_amount"]);

    case.wait(DAY).register(expecting(cedis(9000)));
    assert_eq!(case.events(), ["approved null", "updated 9000"]);
    assert_eq!(case.concerns(), NOTHING);
    assert_eq!(case.record().movements.iter().map(|movement| movement.at).collect::<Vec<_>>(), [start()]);
}

#[test]
fn the_registration_that_brings_the_amount_can_still_name_the_order() {
    let mut case = needing(RegistrationNeeds::Amount);
    case.callback(SUCCESS).look_up(named("p1", says(Outcome::Approved)));
    case.register(Registration { reference: Some("order-7".into()), ..expecting(cedis(9000)) });
    assert_eq!(case.events(), ["approved null", "updated 9000"]);
    assert_eq!(case.record().fixed_reference.as_deref(), Some("order-7"));
}

#[test]
fn a_success_that_cannot_be_asked_about_waits_for_its_token() {
    let mut case = needing(RegistrationNeeds::AmountAndToken);
    case.callback(SUCCESS);
    assert_eq!((case.concerns(), case.due_in()), (vec!["cannot_ask".into()], Some(days(3))));
    assert!(case.concern_details()[0].ends_with("until it is registered with its lookup_token"));
    assert_eq!(case.when_due(LookupAnswer::CannotAsk).due_in(), None);
    assert_eq!(case.concerns(), ["cannot_ask"]);

    assert_eq!(case.wait(DAY).register(with_token("t")).due_in(), Some(SECOND));
    case.when_due(LookupAnswer::Found(says(Outcome::Approved).into()));
    assert_eq!((case.events(), case.concerns()), (vec!["approved 9000".into()], Vec::new()));
}

#[test]
fn a_token_and_its_amount_can_be_put_right_only_while_every_lookup_has_failed() {
    let (failed, answered) =
        (LookupAnswer::Failed("400".into()), LookupAnswer::Found(says(Outcome::Pending).into()));
    let other = Registration { amount_minor: Some(500), ..with_token("u") };
    for (answers, amount) in [(vec![], 9000), (vec![failed.clone()], 500), (vec![answered, failed], 9000)] {
        let mut case = needing(RegistrationNeeds::AmountAndToken);
        case.register(with_token("t"));
        answers.into_iter().for_each(|answer| _ = case.when_due(answer));
        assert_eq!(case.try_input(Input::Register(other.clone())).is_ok(), amount == 500);
        assert_eq!(case.payment()["amount_minor"], amount);
    }
}

#[test]
fn a_payment_has_one_lookup_token() {
    let mut case = needing(RegistrationNeeds::AmountAndToken);
    let refusal = case.register(with_token("t")).try_input(Input::Register(with_token("u")));
    assert_eq!(refusal, Err(Contradiction::Registration("lookup_token")));
    assert_eq!(case.record().lookup_token(), Some("t"));
}

#[test]
fn a_lookup_that_began_with_a_token_since_put_right_is_not_recorded() {
    let mut case = needing(RegistrationNeeds::AmountAndToken);
    case.register(with_token("t")).when_due(LookupAnswer::Failed("400".into()));
    let (ticket, began) = (case.ticket(), case.now);
    case.register(Registration { amount_minor: Some(500), ..with_token("u") });
    case.input(Input::Lookup { ticket, began, answer: LookupAnswer::Found(says(Outcome::Approved).into()) });
    assert_eq!(case.state(), "pending 0");
}

#[test]
fn a_provider_that_moves_whole_units_may_pay_up_to_just_under_one_unit_less() {
    for (expected, state) in [(9099, "approved 9000"), (9100, "mismatched 9000")] {
        let mut case = Case::new();
        case.source().moves_whole_units = true;
        assert_eq!(case.register(expecting(cedis(expected))).webhook(paid(9000)).state(), state);
    }
}
