use super::*;

fn unclear(words: &str) -> Observation {
    Observation { unclear: Some(words.into()), ..Default::default() }
}

#[test]
fn a_concern_lasts_until_its_cause_is_gone() {
    type Step = fn(&mut Case) -> &mut Case;
    let stories: [(Step, &str, Step); 7] = [
        (
            |case| case.register(expecting(cedis(9500))).webhook(paid(9000)),
            "paid GHS 90.00, but registered as GHS 95.00",
            |case| case.webhook(total(9000)),
        ),
        (
            |case| case.webhook(paid(9000)).webhook(only(dispute("d", Pending, 1))),
            "dispute d is open",
            |case| case.webhook(only(dispute("d", Undone, 1))),
        ),
        (
            |case| case.webhook(says(Outcome::Approved)),
            "approved, but the provider has given no amount",
            |case| case.webhook(paid(1)),
        ),
        (
            |case| case.webhook(paid(9000)).look_up(says(Outcome::Failed)),
            "recorded as approved, but the provider now says failed",
            |case| case.look_up(paid(9000)),
        ),
        (
            |case| case.row(unclear("a new status")),
            "a new status",
            |case| case.look_up(says(Outcome::Pending)),
        ),
        (
            |case| case.row(only(refund("a", Done, 1))).look_up(Observation::default()),
            "money went back, but no sale is recorded",
            |case| case.row(paid(9000)),
        ),
        (
            |case| {
                case.webhook(paid(9000))
                    .answer(LookupAnswer::NotFound)
                    .answer(LookupAnswer::NotFound)
                    .answer(LookupAnswer::NotFound)
            },
            "recorded as collected, but the provider has no record of it",
            |case| case.look_up(paid(9000)),
        ),
    ];
    for (cause, detail, cure) in stories {
        let mut case = Case::new();
        cause(&mut case).wait(DAY).input(Input::Review).deliver();
        assert_eq!(case.concern_details(), [detail]);
        assert_eq!(
            case.notes().iter().filter(|note| *note == detail).count(),
            1 + usize::from(detail == "a new status")
        );
        assert_eq!(case.record().position(Index::Attention), Some((Index::Attention.whole(), start())));
        assert_eq!(case.record().expires_at, None, "{detail}");
        assert_eq!(cure(&mut case).concerns(), NOTHING, "{detail}");
        assert_eq!(case.record().position(Index::Attention), None);
    }
}

#[test]
fn some_things_are_no_concern() {
    assert_eq!(
        Case::new().row(only(refund("a", Done, 1))).concerns(),
        NOTHING,
        "the sale is about to be looked up"
    );
    assert_eq!(Case::with(LookupAccess::NoKey).row(only(refund("a", Done, 1))).concerns(), ["unplaced"]);
    assert_eq!(Case::new().look_up(only(refund("a", Done, 0))).concerns(), NOTHING);
    assert_eq!(Case::new().look_up(only(refund("a", Pending, 1))).concerns(), NOTHING);
    assert_eq!(
        Case::sold().answer(LookupAnswer::NotFound).answer(LookupAnswer::NotFound).concerns(),
        NOTHING
    );
    assert_eq!(Case::new().webhook(says(Outcome::Reversed)).concerns(), NOTHING);
}

#[test]
fn only_a_whole_answer_that_nothing_overtook_ends_a_disagreement() {
    let mut case = Case::sold();
    let ticket = case.ticket();
    case.webhook(paid(8000)).row(unclear("odd"));
    case.input(Input::Lookup { ticket, began: start(), answer: LookupAnswer::Found(paid(9000).into()) });
    case.answer(LookupAnswer::Partial(paid(9000).into(), "500".into())).look_up(Observation::default());
    assert_eq!(case.concerns(), ["disagreement", "unclear"]);
    assert_eq!(case.look_up(Observation { outcome: None, ..unclear("odd") }).concerns(), ["unclear"]);
    assert_eq!(
        case.look_up(paid(8000)).look_up(paid(7000)).concern_details(),
        ["recorded as GHS 90.00, but the provider also says GHS 70.00"]
    );
}

#[test]
fn an_unknown_status_confirms_a_payment_only_in_a_lookup() {
    let mut case = Case::new();
    assert!(!case.row(unclear("odd")).record().is_confirmed());
    assert!(case.look_up(unclear("odd")).record().is_confirmed());
}

#[test]
fn a_dismissed_concern_stays_closed_and_a_new_cause_opens_another() {
    let mut case = Case::sold();
    case.register(expecting(cedis(9500)))
        .webhook(paid(8000))
        .input(Input::Dismiss(Some("paid in cash".into())));
    assert_eq!(case.notes().pop().unwrap(), "2 concern(s) dismissed: paid in cash");
    let writes = case.writes;
    assert_eq!(case.webhook(paid(8000)).input(Input::Dismiss(None)).writes, writes);
    assert_eq!(case.webhook(total(1)).concerns(), NOTHING);
    case.webhook(paid(7000)).webhook(only(dispute("d", Pending, 1)));
    assert_eq!(case.concerns(), ["disagreement", "open_dispute"]);
}

#[test]
fn a_payment_keeps_ten_concerns_of_a_kind_and_a_dismissed_one_makes_room() {
    let mut case = Case::sold();
    case.register(expecting(cedis(9500)));
    for minor in 1..=12 {
        case.webhook(paid(minor));
    }
    assert_eq!(case.concerns().len(), 11);
    case.input(Input::Dismiss(None)).webhook(paid(13));
    assert_eq!(case.concern_details(), ["recorded as GHS 90.00, but the provider also says GHS 0.13"]);
}

#[test]
fn only_trouble_with_a_provider_is_alarming() {
    use ConcernKind::*;
    assert_eq!([Disagreement, Unclear, CannotAsk, Unplaced].map(ConcernKind::is_alarming), [true; 4]);
    assert_eq!(
        [Mismatch, ReferenceChanged, OpenDispute, NoAmount, Unconfirmed, Withheld]
            .map(ConcernKind::is_alarming),
        [false; 6]
    );
}

#[test]
fn a_long_history_keeps_its_start_its_end_and_what_people_wrote() {
    let mut case = Case::sold();
    for number in 0..100 {
        case.answer(LookupAnswer::Failed(format!("error {number}")));
        if number == 30 {
            case.row(unclear("odd")).input(Input::Dismiss(Some("x".repeat(1000))));
        }
    }
    case.answer(LookupAnswer::Failed("error 99".into()))
        .wait(HOUR)
        .answer(LookupAnswer::Failed("error 99".into()));
    let (history, notes) = (&case.record().history, case.notes());
    assert_eq!(
        (notes.len(), history.cut, notes[19].as_str(), notes[21].as_str()),
        (60, 44, "error 18", "error 61")
    );
    assert!(notes[20].ends_with(&"x".repeat(1000)));
    assert_eq!(history.notes[59].repeated, Some((2, case.now)));
}

#[test]
fn a_report_is_described_in_a_few_words() {
    let reason = |seen| Observation { reason: Some("Declined".into()), ..seen };
    for (seen, claim, expected) in [
        (reason(says(Outcome::Failed)), None, "failed, Declined"),
        (reason(total(0)), None, "approved, GHS 90.00"),
        (only(refund("a", Pending, 100)), None, "refund a is under way (GHS 1.00)"),
        (Observation::default(), Some(Claim::FailedUnlessPaid), "says that it failed"),
        (Observation::default(), None, "nothing about its status"),
    ] {
        assert_eq!(describe(&seen, claim.as_ref()), expected);
    }
}

#[test]
fn of_two_concerns_of_a_kind_each_ends_with_its_own_cause() {
    let mut case = Case::sold();
    case.webhook(with(paid(9000), [dispute("a", Pending, 1), dispute("b", Pending, 1)]));
    assert_eq!(case.webhook(only(dispute("a", Undone, 1))).concern_details(), ["dispute b is open"]);
}
