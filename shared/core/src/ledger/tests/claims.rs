use super::*;

fn of_refund(id: Option<&str>, state: AdjustmentState) -> Claim {
    Claim::Adjustment { kind: AdjustmentKind::Refund, id: id.map(str::to_owned), state }
}

fn of_dispute(id: Option<&str>, state: AdjustmentState) -> Claim {
    Claim::Adjustment { kind: AdjustmentKind::Dispute, id: id.map(str::to_owned), state }
}

fn found(seen: Observation) -> LookupAnswer {
    LookupAnswer::Found(seen.into())
}

#[test]
fn a_claim_asks_unless_the_ledger_already_holds_what_it_says() {
    let refunded = || with(paid(9000), [refund("a", Done, 1)]);
    for (held, claim, asks) in [
        (says(Outcome::Pending), Claim::Outcome(Outcome::Pending), true),
        (says(Outcome::Failed), Claim::Outcome(Outcome::Failed), false),
        (says(Outcome::Failed), Claim::FailedUnlessPaid, false),
        (says(Outcome::Failed), SUCCESS, true),
        (says(Outcome::Failed), Claim::PaidAskFirst, true),
        (says(Outcome::Reversed), SUCCESS, false),
        (says(Outcome::Corrected), SUCCESS, true),
        (paid(9000), SUCCESS, false),
        (paid(9000), Claim::PaidAskFirst, false),
        (paid(9000), Claim::Outcome(Outcome::Failed), true),
        (paid(9000), Claim::FailedUnlessPaid, true),
        (refunded(), of_refund(Some("a"), Pending), false),
        (refunded(), of_refund(Some("a"), Done), false),
        (refunded(), of_refund(Some("a"), Undone), true),
        (refunded(), of_refund(Some("b"), Done), true),
        (refunded(), of_refund(None, Done), true),
        (refunded(), of_dispute(Some("a"), Done), true),
    ] {
        let mut case = Case::new();
        let before = case.look_up(held.clone()).payment();
        assert_eq!(
            (case.callback(claim.clone()).is_asking(), case.payment()),
            (asks, before),
            "{held:?} {claim:?}"
        );
    }
}

#[test]
fn a_claim_that_lookups_do_not_confirm_is_asked_again_and_becomes_a_concern_if_it_is_about_money() {
    let refunded = |state| with(paid(9000), [refund("a", state, 1)]);
    // What every lookup says, the claim, whether it is still polled for, and the concern.
    for (answer, claim, is_polled, concern) in [
        (says(Outcome::Failed), SUCCESS, true, Some("it is approved")),
        (paid(9000), SUCCESS, false, None),
        (paid(9000), Claim::FailedUnlessPaid, false, None),
        (paid(9000), Claim::MoneyMoved, false, None),
        (paid(9000), Claim::Outcome(Outcome::Failed), false, None),
        (paid(9000), of_refund(None, Pending), true, None),
        (paid(9000), of_refund(None, Done), true, Some("a refund was made")),
        (paid(9000), of_refund(None, Undone), true, None),
        (paid(9000), of_dispute(None, Pending), true, Some("a dispute is open")),
        (refunded(Done), of_dispute(None, Done), true, Some("a dispute was lost")),
        (refunded(Done), of_dispute(Some("d"), Undone), true, Some("dispute d was won")),
        (refunded(Pending), of_refund(None, Done), true, Some("a refund was made")),
        (refunded(Done), of_refund(None, Done), false, None),
        (refunded(Done), of_refund(Some("a"), Done), false, None),
        (refunded(Done), of_refund(Some("a"), Undone), true, Some("refund a failed")),
    ] {
        let mut case = Case::new();
        case.callback(claim.clone()).look_up(answer.clone()).look_up(answer.clone());
        assert_eq!(case.concerns(), NOTHING, "two answers can be stale");
        case.look_up(answer.clone());
        let expected = concern
            .map(|words| format!("it was reported that {words}, and the provider has not confirmed it"));
        assert_eq!(case.concern_details(), expected.as_slice(), "{claim:?}");
        assert_eq!(case.record().schedule.purpose() == Purpose::Poll, is_polled, "{claim:?}");
    }
}

#[test]
fn a_success_callback_after_a_failure_outlasts_a_stale_lookup() {
    let mut case = Case::new();
    case.look_up(says(Outcome::Failed)).wait(HOUR).callback(SUCCESS).look_up(says(Outcome::Failed));
    assert_eq!(case.due_in(), Some(SECOND * 2));
    assert_eq!(case.wait(MINUTE * 2).look_up(says(Outcome::Failed)).due_in(), Some(MINUTE));
    assert_eq!(case.when_due(found(paid(9000))).events(), ["failed 0", "approved 9000"]);
    assert_eq!((case.due_in(), case.concerns().len()), (None, 0));
}

#[test]
fn a_webhook_that_bears_a_claim_out_ends_it() {
    let mut case = Case::with(LookupAccess::NoKey);
    assert_eq!(case.callback(SUCCESS).concerns(), ["cannot_ask"]);
    assert_eq!(case.webhook(paid(9000)).concerns(), NOTHING);
}

#[test]
fn a_claim_about_money_is_a_concern_while_there_is_no_way_to_ask() {
    for (lookups, claim, expected) in [
        (
            LookupAccess::NoKey,
            of_refund(None, Done),
            Some("a refund was made, and Sika cannot ask without SIKA_SHOP_API_KEY"),
        ),
        (
            LookupAccess::Never,
            Claim::MoneyMoved,
            Some("its balance changed, and Sika cannot ask about this kind of payment"),
        ),
        (
            LookupAccess::NoSource,
            Claim::Outcome(Outcome::Reversed),
            Some("it is reversed, and Sika cannot ask while its source is not in the settings"),
        ),
        (LookupAccess::NoKey, Claim::Outcome(Outcome::Failed), None),
        (LookupAccess::NoKey, of_refund(None, Pending), None),
        (LookupAccess::NoKey, Claim::Changed, None),
    ] {
        let mut case = Case::with(lookups);
        case.callback(claim).webhook(paid(9000));
        assert_eq!(
            case.concern_details(),
            expected.map(|words| format!("it was reported that {words}")).as_slice()
        );
        assert_eq!(case.is_asking(), lookups != LookupAccess::Never);
        case.source().lookups = LookupAccess::Possible;
        assert_eq!(case.input(Input::Review).concerns(), NOTHING);
    }
}

#[test]
fn a_claimed_failure_stands_only_when_a_whole_answer_says_unpaid() {
    let unpaid = || Box::new(says(Outcome::Pending));
    for (answer, expected) in [
        (LookupAnswer::Found(unpaid()), "failed 0"),
        (LookupAnswer::Partial(unpaid(), "500".into()), "pending 0"),
        (found(Observation::default()), "pending 0"),
        (found(paid(9000)), "approved 9000"),
        (LookupAnswer::NotFound, "pending 0"),
    ] {
        assert_eq!(
            Case::new().register(order("A")).callback(Claim::FailedUnlessPaid).answer(answer).state(),
            expected
        );
    }
    let mut case = Case::new();
    case.callback(Claim::FailedUnlessPaid)
        .answer(LookupAnswer::NotFound)
        .answer(LookupAnswer::Found(unpaid()));
    assert_eq!(
        (case.state(), case.due_in()),
        ("failed 0".into(), Some(SECOND * 30)),
        "the payer can try again"
    );
    assert_eq!(Case::new().register(order("A")).answer(LookupAnswer::Found(unpaid())).state(), "pending 0");
}

#[test]
fn a_payment_that_only_waits_for_a_lookup_stands_after_any_answer_or_a_long_silence() {
    let report = |case: &mut Case| {
        let facts = Observation { outcome: None, fee_minor: Some(90), ..paid(9000) };
        case.report(facts, Some(Claim::PaidAskFirst), Via::List).events()
    };
    for answer in [found(Observation::default()), LookupAnswer::NotFound, LookupAnswer::CannotAsk] {
        let mut case = Case::new();
        assert_eq!(report(&mut case), NOTHING);
        assert_eq!(case.answer(answer).events(), ["approved 9000"]);
        assert_eq!(case.payment()["fee_minor"], 90);
        assert_eq!(case.webhook(paid(8000)).state(), "approved 9000", "its amount is now firm");
    }
    assert_eq!(report(&mut Case::with(LookupAccess::NoKey)), ["approved 9000"]);

    let mut case = Case::new();
    report(&mut case);
    case.answer(LookupAnswer::Failed("500".into()))
        .wait(MINUTE * 5 - SECOND)
        .answer(LookupAnswer::Failed("500".into()));
    assert_eq!(case.events(), NOTHING);
    assert_eq!(case.wait(SECOND).answer(LookupAnswer::Failed("500".into())).events(), ["approved 9000"]);
}

#[test]
fn a_success_callback_that_cannot_be_checked_for_five_minutes_is_a_concern() {
    let mut case = Case::new();
    let put_off = |case: &mut Case| {
        case.input(Input::PutOff { due: case.record().lookup_due().unwrap(), until: case.now }).concerns()
    };
    assert_eq!(put_off(case.callback(SUCCESS)), NOTHING);
    assert_eq!(put_off(case.wait(MINUTE * 5)), ["unconfirmed"]);
    assert_eq!(case.look_up(says(Outcome::Pending)).concerns(), ["unconfirmed"]);
    assert_eq!(case.look_up(paid(9000)).concerns(), NOTHING);
}

#[test]
fn an_id_that_the_provider_does_not_know_is_dropped_unless_money_was_claimed() {
    type Begin = fn(&mut Case) -> &mut Case;
    let beginnings: [(Begin, bool); 5] = [
        (|case| case.callback(Claim::Outcome(Outcome::Failed)), false),
        (
            |case| {
                case.callback(SUCCESS)
                    .answer(LookupAnswer::NotFound)
                    .answer(LookupAnswer::NotFound)
                    .answer(LookupAnswer::NotFound)
                    .input(Input::Dismiss(None))
            },
            true,
        ),
        (|case| case.register(order("A")), true),
        (|case| case.webhook(only(refund("a", Pending, 1))), true),
        (|case| case.row(Observation { unclear: Some("odd".into()), ..Default::default() }), true),
    ];
    for (begin, is_kept) in beginnings {
        let mut case = Case::new();
        begin(&mut case);
        for _ in 0..11 {
            case.wait(MINUTE).answer(LookupAnswer::NotFound);
        }
        assert_eq!(case.stored.is_some(), is_kept);
    }
}

#[test]
fn a_denied_id_expires_unless_the_provider_has_listed_it_with_an_unknown_status() {
    let expires = |case: &mut Case| {
        for _ in 0..12 {
            case.wait(MINUTE).answer(LookupAnswer::NotFound);
        }
        case.record().expires_at.is_some()
    };
    assert!(expires(Case::new().callback(SUCCESS)));
    assert!(!expires(Case::new().row(Observation { unclear: Some("odd".into()), ..Default::default() })));
}

#[test]
fn an_id_is_dropped_only_after_ten_misses_in_a_row_and_five_minutes() {
    let mut case = Case::new();
    case.callback(Claim::Changed);
    for _ in 0..10 {
        case.answer(LookupAnswer::NotFound);
    }
    assert!(case.clone().wait(MINUTE * 5 - SECOND).answer(LookupAnswer::NotFound).stored.is_some());
    assert!(case.clone().wait(MINUTE * 5).answer(LookupAnswer::NotFound).stored.is_none());
    assert!(
        case.clone()
            .wait(MINUTE * 5)
            .answer(LookupAnswer::Failed("500".into()))
            .answer(LookupAnswer::NotFound)
            .stored
            .is_some()
    );
    let ticket = case.ticket();
    case.callback(Claim::Changed).wait(MINUTE * 5);
    assert!(
        case.input(Input::Lookup { ticket, began: case.now, answer: LookupAnswer::NotFound })
            .stored
            .is_some()
    );
}

#[test]
fn a_lookup_is_told_of_the_refunds_that_are_known_or_claimed() {
    let mut case = Case::sold();
    assert!(!case.callback(Claim::Outcome(Outcome::Failed)).record().may_have_money_going_back());
    assert!(!case.record().has_claim_of_money_moved());
    assert!(case.clone().callback(of_dispute(None, Done)).record().may_have_money_going_back());
    assert!(case.clone().webhook(total(1)).record().may_have_money_going_back());
    case.webhook(with(paid(9000), [refund("b", Pending, 1), dispute("c", Done, 1)]));
    case.callback(of_refund(Some("a\n"), Done))
        .callback(of_refund(Some("b"), Done))
        .callback(of_dispute(Some("d"), Done));
    assert_eq!(case.record().ids_of(AdjustmentKind::Refund), ["a ", "b"]);
    for number in 0..120 {
        case.callback(of_refund(Some(&number.to_string()), Done));
    }
    assert_eq!(case.record().claims.iter().count(), 100);
}

#[test]
fn a_refund_with_no_id_is_told_from_others_by_its_amount_and_reference() {
    let made = |minor, reference: Option<&str>| Claim::RefundMade {
        money: cedis(minor),
        reference: reference.map(str::to_owned),
    };
    let mut case = Case::with(LookupAccess::NoKey);
    case.webhook(paid(9000)).callback(made(100, None)).input(Input::Dismiss(None));
    assert_eq!(case.callback(made(100, None)).concerns(), NOTHING);
    assert_eq!(case.callback(made(200, None)).callback(made(100, Some("R\n2"))).concerns().len(), 2);
    assert!(case.concern_details()[1].starts_with("it was reported that GHS 1.00 was refunded as R 2,"));

    case.source().lookups = LookupAccess::Possible;
    let seen =
        with(paid(9000), [refund("a", Done, 100), refund("b", Pending, 200), dispute("c", Undone, 200)]);
    case.look_up(seen.clone()).look_up(seen);
    assert_eq!(case.record().claims.iter().collect::<Vec<_>>(), [&made(200, None)]);
}
