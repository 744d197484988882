use super::{
    schedule::{failure, found, lookups, seconds},
    *,
};

#[test]
fn a_question_that_gets_no_answer_stays_open_and_is_asked_less_and_less_often() {
    let mut case = Case::sold();
    case.callback(Claim::Changed);
    let waits: Vec<u128> = (0..6).map(|_| case.when_due(failure()).due_in().unwrap().as_millis()).collect();
    assert_eq!(waits, [500, 1000, 2000, 4000, 5000, 5000]);
    for _ in 0..5 {
        case.answer(failure());
    }
    for (stalled_for, wait) in
        [(MINUTE * 5, SECOND * 75), (HOUR, MINUTE * 5), (days(3), HOUR * 3), (days(30), HOUR * 30)]
    {
        case.now = start() + stalled_for;
        assert_eq!(case.answer(failure()).due_in(), Some(wait));
        assert_eq!(case.record().schedule.stalled_for(case.now), stalled_for);
    }
    assert_eq!(case.deliver().record().expires_at, None);
    assert_eq!(
        case.callback(Claim::Changed).due_in(),
        Some(SECOND),
        "a new question does not wait that long"
    );
    case.look_up(paid(9000)).look_up(paid(9000));
    assert_eq!((case.due_in(), case.record().schedule.stalled_for(case.now)), (None, Duration::ZERO));
}

#[test]
fn a_lookup_that_is_put_off_waits_by_its_purpose() {
    let mut recheck = Case::new();
    recheck.source().rechecks = &[HOUR];
    recheck.webhook(paid(9000));
    let mut poll = Case::new();
    poll.register(order("A"));
    for (case, jitter, first, tenth) in [
        // A poll that came back later each time would lose its turn.
        (&poll, 0, 500, 500),
        (&poll, 1000, 1000, 1000),
        (&poll, 1501, 750, 750),
        (&recheck, 0, 30_000, 10_800_000),
    ] {
        let mut case = Case { jitter, ..case.clone() };
        let mut put_off = || {
            let (due, until) = (case.record().lookup_due().unwrap(), case.now + HOUR);
            case.input(Input::PutOff { due, until }).due_in().unwrap() - HOUR
        };
        let waits: Vec<u128> = (0..10).map(|_| put_off().as_millis()).collect();
        assert_eq!((waits[0], waits[9]), (first, tenth));
    }
    assert_eq!(
        poll.input(Input::PutOff { due: start(), until: start() + HOUR }).writes,
        1,
        "that was an older hint"
    );
}

#[test]
fn no_record_of_a_known_payment_is_trusted_only_the_tenth_time() {
    let mut case = Case::sold();
    assert_eq!(
        lookups(case.callback(Claim::Changed), LookupAnswer::NotFound).len(),
        13,
        "and three more for the concern"
    );
    assert_eq!(case.state(), "approved 9000");
}

#[test]
fn a_partial_answer_is_recorded_and_leaves_a_question_open() {
    let mut case = Case::new();
    case.register(order("A")).answer(LookupAnswer::Partial(paid(9000).into(), "refunds: 500".into()));
    assert_eq!(
        (case.state(), case.is_asking(), case.notes().pop().unwrap()),
        ("approved 9000".into(), true, "refunds: 500".into())
    );
    case.answer(LookupAnswer::Partial(paid(9000).into(), "refunds: 500".into()));
    assert_eq!(case.due_in(), Some(SECOND));
    assert_eq!(case.look_up(paid(9000)).due_in(), None);
}

#[test]
fn any_number_of_questions_cost_two_writes_and_two_lookups() {
    let mut case = Case::sold();
    for _ in 0..200 {
        case.callback(Claim::MoneyMoved);
    }
    assert_eq!((case.writes, case.due_in()), (3, Some(Duration::ZERO)));
    assert!(case.clone().look_up(paid(9000)).record().has_claim_of_money_moved());
    assert_eq!(seconds(&lookups(&mut case, found(paid(9000)))), [0, 1]);
}

#[test]
fn a_lookup_does_not_answer_a_question_that_came_after_it_began() {
    let ending = |ticket, seen| Input::Lookup { ticket, began: start(), answer: found(seen) };
    let mut case = Case::sold();
    let ticket = case.ticket();
    case.callback(Claim::Changed).input(ending(ticket, paid(9000)));
    assert!(case.is_asking());

    let ticket = case.ticket();
    let due = case.callback(Claim::Changed).record().lookup_due().unwrap();
    case.input(Input::PutOff { due, until: start() });
    assert!(case.clone().input(ending(ticket, paid(9000))).is_asking());
    assert!(!case.look_up(paid(9000)).is_asking(), "a lookup after the wait answers both");
}

#[test]
fn an_overtaken_lookup_gives_no_money_back_and_asks_again_if_it_differs() {
    let ending = |ticket, seen| Input::Lookup {
        ticket,
        began: start(),
        answer: LookupAnswer::Overruling(Box::new(seen)),
    };
    let mut case = Case::sold();
    let ticket = case.ticket();
    case.webhook(says(Outcome::Corrected));
    assert_eq!(case.clone().input(ending(ticket, paid(9000))).state(), "failed 0");

    case.look_up(says(Outcome::Corrected));
    assert_eq!(case.clone().input(ending(ticket, says(Outcome::Corrected))).writes, case.writes);
    assert_eq!((case.input(ending(ticket, paid(9000))).state(), case.is_asking()), ("failed 0".into(), true));

    let mut case = Case::new();
    let ticket = case.register(order("A")).ticket();
    case.webhook(paid(9000));
    assert!(!case.clone().input(ending(ticket, paid(9000))).is_asking());
    assert!(case.input(ending(ticket, says(Outcome::Failed))).is_asking());
}

#[test]
fn work_waits_for_a_missing_key_with_the_most_urgent_first() {
    type Begin = fn(&mut Case) -> &mut Case;
    let beginnings: [(Begin, Timestamp, bool); 3] = [
        (|case| case.register(order("A")), start() + days(3), false),
        (|case| case.webhook(paid(9000)).callback(Claim::Changed), Timestamp::MAX - days(2), true),
        (|case| case.webhook(paid(9000)), Timestamp::MAX - days(1), true),
    ];
    for (begin, until, expires) in beginnings {
        let mut case = Case::with(LookupAccess::NoKey);
        case.source().rechecks = &[HOUR];
        let record = begin(&mut case).deliver().record();
        assert_eq!(record.position(Index::LookupDue), Some((Index::LookupDue.under("no-key/shop"), until)));
        assert_eq!((record.lookup_due(), record.expires_at.is_some()), (None, expires));

        case.wait(DAY).source().lookups = LookupAccess::Possible;
        case.input(Input::Review);
        assert_eq!(case.record().position(Index::LookupDue), Some((Index::LookupDue.whole(), case.now)));
        let writes = case.writes;
        assert_eq!(case.wait(SECOND).input(Input::Review).writes, writes);
    }
}

#[test]
fn a_question_outlasts_a_missing_key_and_a_removed_source() {
    let mut case = Case::sold();
    case.callback(Claim::Changed).source().lookups = LookupAccess::NoKey;
    case.answer(LookupAnswer::CannotAsk).source().lookups = LookupAccess::Possible;
    assert!(case.input(Input::Review).is_asking());

    let mut case = Case::new();
    case.source().rechecks = &[HOUR];
    let source = case.webhook(paid(9000)).policy.source.take();
    case.deliver();
    assert_eq!(case.due_in(), Some(HOUR), "the dispatcher leaves lookups alone");
    assert!(case.when_due(LookupAnswer::CannotAsk).record().schedule.waits_for_key_until().is_some());
    case.policy.source = source;
    assert!(case.input(Input::Review).due_in().is_some());

    let mut finished = Case::sold();
    finished.policy.source = None;
    assert_eq!(finished.input(Input::Review).record().position(Index::LookupDue), None);
}

#[test]
fn a_question_about_a_payment_that_the_provider_cannot_tell_of_is_not_asked_for_ever() {
    let mut case = Case::sold();
    assert!(case.callback(Claim::Changed).is_asking());
    assert_eq!(case.answer(LookupAnswer::CannotAsk).due_in(), None);
}
