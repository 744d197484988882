use super::*;

fn alias_of(id: &str) -> Input {
    Input::AliasOf(id.parse().unwrap())
}

fn indexes(case: &Case) -> Vec<Index> {
    Index::ALL.into_iter().filter(|&index| case.record().position(index).is_some()).collect()
}

/// The payment `p0`, once it has taken over what `alias` knew.
fn heir(mut payment: Case, alias: &mut Case) -> Case {
    payment.key.transaction_id = "p0".parse().unwrap();
    payment.input(Input::Inherit(alias.input(alias_of("p0")).record().clone().into()));
    payment
}

#[test]
fn a_record_that_has_held_money_never_becomes_an_alias() {
    for (seen, becomes) in [
        (says(Outcome::Pending), true),
        (says(Outcome::Failed), true),
        (paid(1), false),
        (says(Outcome::Corrected), false),
    ] {
        assert_eq!(Case::new().webhook(seen).input(alias_of("p0")).record().alias_of().is_some(), becomes);
    }
    assert_eq!(Case::new().input(alias_of("p1")).stored, None);
}

#[test]
fn an_alias_sends_everything_on_to_its_payment_and_is_in_no_list() {
    let mut case = Case::new();
    case.input(alias_of("p0")).input(alias_of("p2")).look_up(paid(9000));
    assert_eq!(
        (case.writes, indexes(&case), case.record().expires_at),
        (1, vec![], Some(start() + days(400)))
    );
    for input in [
        Input::Report { facts: paid(1).into(), claim: None, via: Via::List },
        Input::Register(order("A")),
        Input::Refund(RecordedRefund { id: "r".into(), money: cedis(1), at: None }),
    ] {
        assert_eq!(case.try_input(input), Ok(Change::Redirect("p0".parse().unwrap())));
    }
}

#[test]
fn an_alias_is_due_until_it_has_handed_over_and_still_sends_what_it_owes() {
    let mut case = Case::with(LookupAccess::NoKey);
    case.register(order("A")).webhook(says(Outcome::Failed)).callback(SUCCESS).input(alias_of("p0"));
    assert_eq!(
        (indexes(&case), case.due_in(), case.concerns().len()),
        (vec![Index::LookupDue, Index::DeliveryDue], Some(Duration::ZERO), 0)
    );
    assert_eq!(indexes(case.input(Input::HandedOver).deliver()), []);
    assert_eq!(case.events(), ["failed 0"]);
    assert_eq!(Case::new().register(order("A")).input(Input::HandedOver).writes, 1);
}

#[test]
fn a_payment_takes_over_its_alias_s_registration_refunds_and_questions() {
    let mut alias = Case::new();
    alias
        .register(Registration { reference: Some("A".into()), ..expecting(cedis(9500)) })
        .row(only(refund("a", Done, 1000)));
    let mut payment = heir(Case::new(), &mut alias);
    assert_eq!(payment.notes()[0], "p1 is another name for this payment");
    assert_eq!(
        (payment.look_up(paid(9000)).state(), payment.record().reference()),
        ("mismatched 8000".into(), Some("A"))
    );

    assert!(!heir(Case::new(), Case::new().register(order("A"))).look_up(paid(1)).is_asking());
    assert!(heir(Case::new(), Case::new().register(order("A"))).is_asking());
    assert!(!heir(Case::sold(), Case::new().register(order("A"))).is_asking());
    for seen in [
        named("B", Observation::default()),
        Observation { fallback_reference: Some("B".into()), ..Default::default() },
    ] {
        assert_eq!(heir(Case::sold(), Case::new().webhook(seen)).record().reference(), Some("B"));
    }
}

#[test]
fn a_paid_payment_with_no_reference_asks_again_when_it_gains_an_alias() {
    let mut payment = heir(Case::sold(), Case::new().callback(SUCCESS));
    assert!(payment.is_asking());
    assert_eq!(payment.look_up(named("A", paid(9000))).record().reference(), Some("A"));
    assert!(!payment.is_asking());
}

#[test]
fn an_alias_s_word_of_success_must_be_confirmed_for_its_payment() {
    let mut payment = heir(
        Case::new(),
        Case::new().report(
            Observation { stated_at: Some(at("09")), ..Default::default() },
            Some(Claim::PaidAskFirst),
            Via::Webhook(start()),
        ),
    );
    assert_eq!(payment.clone().look_up(says(Outcome::Failed)).due_in(), Some(SECOND * 2));
    assert_eq!(payment.wait(DAY).look_up(paid(1)).record().payment().settled_at, Some(at("09")));
}

#[test]
fn a_registration_that_came_too_late_for_the_reference_still_checks_the_amount() {
    let mut payment = Case::new();
    payment.webhook(named("B", paid(9000)));
    let payment = heir(
        payment,
        Case::new().register(Registration { reference: Some("A".into()), ..expecting(cedis(9500)) }),
    );
    assert_eq!(
        (payment.record().reference(), payment.concerns()),
        (Some("B"), vec!["reference_changed".into(), "mismatch".into()])
    );
}

#[test]
fn a_payment_is_in_the_indexes_that_its_values_call_for() {
    let seen = Observation {
        provider_reference: Some("N".into()),
        phone: Some("0240000001".into()),
        ..named("A", paid(9000))
    };
    let mut case = Case::new();
    assert_eq!(indexes(case.callback(SUCCESS)), [Index::LookupDue]);
    case.look_up(seen).wait(DAY).look_up(total(1)).wait(DAY).look_up(total(2));
    let position =
        |index| case.record().position(index).map(|(partition, at)| (partition.value, at)).unwrap();
    let indexes = [
        Index::Created,
        Index::Reference,
        Index::ProviderReference,
        Index::Payer,
        Index::Collected,
        Index::Revised,
    ];
    let expected = [
        ("-", start()),
        // The start of the SHA-256 of "a".
        ("ca978112ca1bbdcafac231b39a23dc4d", start()),
        ("N", start()),
        ("+233240000001", start()),
        ("-", start()),
        ("-", case.now),
    ];
    assert_eq!(indexes.map(position), expected.map(|(value, at)| (value.to_owned(), at)));
}
