use super::*;

fn found(seen: Observation) -> LookupAnswer {
    LookupAnswer::Found(seen.into())
}

fn failure() -> LookupAnswer {
    LookupAnswer::Failed("the provider answered 500".into())
}

/// When each lookup is made, counted from the start of the case, if all get `answer`.
fn lookups(case: &mut Case, answer: LookupAnswer) -> Vec<Duration> {
    let mut times = Vec::new();
    while case.record().lookup_due().is_some() && times.len() < 100 {
        times.push(case.when_due(answer.clone()).now.since(start()));
    }
    times
}

fn seconds(times: &[Duration]) -> Vec<u64> {
    times.iter().map(Duration::as_secs).collect()
}

fn hours(times: &[Duration]) -> Vec<u64> {
    times.iter().map(|time| time.as_secs() / 3600).collect()
}

#[test]
fn an_awaited_payment_is_polled_fast_then_ever_slower_and_ends_unresolved() {
    type Begin = fn(&mut Case) -> &mut Case;
    let beginnings: [Begin; 2] =
        [|case| case.register(order("A")), |case| case.webhook(says(Outcome::Pending))];
    for begin in beginnings {
        let mut case = Case::new();
        assert_eq!(begin(&mut case).record().expires_at, None);
        let times = seconds(&lookups(&mut case, found(says(Outcome::Pending))));
        assert_eq!(times[..3], [1, 4, 7]);
        assert_eq!(times[19..23], [58, 61, 71, 81]);
        assert_eq!(times[43..47], [291, 301, 451, 677]);
        assert_eq!(times[times.len() - 3..], [231_380, 231_380 + 6 * 3600, 72 * 3600]);
        assert_eq!((case.events(), case.concerns().len()), (vec!["unresolved 0".into()], 0));
        case.deliver();
        assert_eq!(case.record().expires_at, Some(case.now + days(400)));
    }
}

#[test]
fn a_provider_that_names_its_polls_gets_those_and_the_last_one() {
    let mut case = Case::new();
    case.source().few_polls = Some(const { &[SECOND, MINUTE, HOUR] });
    let mut listed = case.clone();
    assert_eq!(
        case.register(order("A")).record().position(Index::LookupDue).unwrap().1,
        start() + MINUTE * 10
    );
    assert_eq!(seconds(&lookups(&mut case, found(says(Outcome::Pending)))), [1, 60, 3600, 72 * 3600]);
    assert_eq!(case.events(), ["unresolved 0"]);

    let (_, backstop) = listed.row(says(Outcome::Pending)).record().position(Index::LookupDue).unwrap();
    assert_eq!((listed.due_in(), backstop), (Some(SECOND * 30), start() + MINUTE), "nobody waits for it");
}

#[test]
fn the_pace_changes_at_one_minute_and_at_five() {
    for (age, wait) in [(MINUTE, 10), (MINUTE * 5, 150)] {
        let mut case = Case::new();
        case.register(order("A"));
        while case.now < start() + age {
            case.wait(SECOND * 10).answer(LookupAnswer::NotFound);
        }
        assert_eq!(case.due_in(), Some(SECOND * wait));
    }
}

#[test]
fn a_young_payment_whose_poll_comes_far_too_late_is_polled_again_soon() {
    let mut case = Case::new();
    case.register(order("A")).wait(MINUTE * 5).answer(LookupAnswer::NotFound);
    assert_eq!(case.due_in(), Some(SECOND * 10));
}

#[test]
fn a_claim_that_is_not_confirmed_is_polled_every_six_hours_at_the_slowest() {
    let mut case = Case::new();
    case.look_up(says(Outcome::Failed)).callback(Claim::Outcome(Outcome::Approved));
    let times = seconds(&lookups(&mut case, found(says(Outcome::Failed))));
    let waits = times.windows(2).filter(|pair| pair[1] <= 72 * 3600).map(|pair| pair[1] - pair[0]);
    assert_eq!(waits.max(), Some(6 * 3600));
}

#[test]
fn a_checkout_that_nobody_awaits_is_polled_slowly_and_ends_in_silence() {
    let mut case = Case::new();
    case.row(says(Outcome::Pending));
    assert_eq!(seconds(&lookups(&mut case, found(says(Outcome::Pending))))[..5], [30, 60, 90, 135, 202]);
    assert_eq!(case.events(), NOTHING);

    let mut recovered = Case::new();
    recovered.report(says(Outcome::Pending), Some(Claim::Outcome(Outcome::Pending)), Via::List);
    assert_eq!(recovered.look_up(says(Outcome::Pending)).due_in(), Some(SECOND * 3));
    let mut refunded = Case::new();
    assert_eq!(
        refunded.webhook(only(refund("a", Pending, 1))).answer(LookupAnswer::NotFound).due_in(),
        Some(SECOND * 30)
    );
}

#[test]
fn a_failure_is_polled_only_while_another_attempt_can_succeed() {
    let failed = |prospect| Observation { prospect, ..says(Outcome::Failed) };
    let (last, more) = (|| failed(Prospect::OneAttempt), || failed(Prospect::MoreAttempts));
    let pending = || Observation { prospect: Prospect::MoreAttempts, ..says(Outcome::Pending) };
    for (reports, is_polled) in [
        (vec![last()], false),
        (vec![more()], true),
        (vec![more(), more()], true),
        (vec![more(), last()], false),
        (vec![last(), more()], false),
        (vec![pending(), last()], false),
        (vec![more(), Observation::default()], true),
        (vec![more(), paid(1)], false),
        (vec![Observation { prospect: Prospect::MoreAttempts, ..paid(1) }], false),
    ] {
        let mut case = Case::new();
        for seen in &reports {
            case.webhook(seen.clone());
        }
        assert_eq!(case.due_in(), is_polled.then_some(SECOND * 30), "{reports:?}");
    }
    assert!(Case::new().register(order("A")).record().facts.may_yet_be_paid());
    assert!(
        !Case::new().webhook(last()).row(pending()).record().facts.may_yet_be_paid(),
        "an old row reopens nothing"
    );
    assert!(Case::new().webhook(last()).look_up(pending()).record().facts.may_yet_be_paid());
    assert_eq!(Case::new().webhook(last()).look_up(more()).due_in(), Some(SECOND * 30));
    assert_eq!(
        Case::new().webhook(more()).webhook(says(Outcome::Pending)).look_up(Observation::default()).due_in(),
        Some(SECOND * 30)
    );
}

#[test]
fn a_failed_attempt_is_still_polled_when_a_lookup_only_says_unpaid() {
    let mut case = Case::new();
    case.callback(Claim::FailedUnlessPaid)
        .look_up(says(Outcome::Pending))
        .when_due(found(says(Outcome::Pending)));
    assert_eq!(case.when_due(found(paid(9000))).events(), ["failed 0", "approved 9000"]);
}

#[test]
fn an_answer_that_may_have_been_stale_is_checked_three_more_times() {
    for seen in [says(Outcome::Pending), Observation { unclear: Some("odd".into()), ..Default::default() }] {
        let mut case = Case::sold();
        case.wait(DAY).look_up(seen.clone());
        assert_eq!(case.clone().when_due(found(paid(9000))).due_in(), None);
        assert_eq!(hours(&lookups(&mut case, found(seen))), [24, 25, 48]);
    }
}

#[test]
fn a_bank_transfer_is_looked_at_for_a_month() {
    let under_way = Observation { prospect: Prospect::SlowTransfer, ..says(Outcome::Pending) };
    let mut case = Case::new();
    case.webhook(under_way.clone())
        .webhook(Observation { prospect: Prospect::MoreAttempts, ..under_way.clone() });
    assert_eq!(case.writes, 1);
    let times = hours(&lookups(&mut case, found(under_way)));
    assert_eq!(times[times.len() - 11..], [3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30].map(|days| days * 24));
}

#[test]
fn a_collected_payment_is_rechecked_as_its_provider_and_its_refunds_need() {
    const RECHECKS: &[Duration] = &[days(2), days(40)];
    for (seen, expected) in [
        (says(Outcome::Failed), &[][..]),
        (paid(9000), &[48, 960]),
        (says(Outcome::Corrected), &[48, 960]),
        (total(1), &[1, 24, 48, 168, 720, 960]),
        (with(paid(9000), [refund("a", Undone, 1)]), &[48, 960]),
    ] {
        let mut case = Case::new();
        case.source().rechecks = RECHECKS;
        assert_eq!(hours(&lookups(case.look_up(seen.clone()), found(seen))), expected);
    }
    let open = with(paid(9000), [dispute("d", Pending, 1)]);
    let times = lookups(Case::new().look_up(open.clone()), found(open));
    assert_eq!((times[0], times[times.len() - 1]), (SECOND * 30, days(180)));
}

#[test]
fn news_starts_the_count_again() {
    let mut case = Case::new();
    case.source().rechecks = &[HOUR];
    case.webhook(paid(9000)).wait(MINUTE * 30).register(order("A"));
    assert_eq!(case.due_in(), Some(MINUTE * 30), "a registration is no news of a settled payment");
    assert_eq!(case.look_up(says(Outcome::Reversed)).due_in(), Some(HOUR));

    let mut ended = Case::new();
    lookups(ended.row(says(Outcome::Pending)), LookupAnswer::NotFound);
    assert_eq!(ended.wait(HOUR).register(order("A")).due_in(), Some(SECOND));
}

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
fn a_poll_that_fails_keeps_to_the_schedule_and_the_last_one_is_still_owed() {
    let mut case = Case::new();
    let times = seconds(&lookups(case.register(order("A")), failure()));
    assert_eq!(times[..3], [1, 4, 7]);
    assert_eq!(case.events(), ["unresolved 0"]);
    assert_eq!(case.record().schedule.tried_at(), Some(case.now));
    assert_eq!(case.when_due(found(paid(9000))).events(), ["unresolved 0", "approved 9000"]);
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
fn the_next_due_time_is_never_the_one_that_was_just_used() {
    let mut case = Case::sold();
    let ticket = case.ticket();
    case.wait(SECOND).callback(Claim::Changed).now = start();
    // A clock that is behind takes the hint early.
    case.input(Input::Lookup { ticket, began: start() + SECOND, answer: found(paid(9000)) });
    assert_eq!(case.due_in(), Some(Duration::from_millis(1001)));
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
fn a_pending_payment_that_cannot_be_looked_up_still_ends_unresolved() {
    for lookups in [LookupAccess::Never, LookupAccess::NoKey] {
        let mut case = Case::with(lookups);
        let (_, due) = case.register(order("A")).record().position(Index::LookupDue).unwrap();
        assert_eq!(due, start() + days(3));
        assert_eq!(case.wait(days(3)).answer(LookupAnswer::CannotAsk).events(), ["unresolved 0"]);
        assert_eq!(case.due_in(), None);
    }
}

#[test]
fn a_change_of_retention_counts_from_the_last_change() {
    let mut case = Case::sold();
    case.deliver().wait(days(10)).input(Input::Review);
    assert_eq!(case.writes, 3);
    for (retention, expected) in
        [(days(500), 500), (days(500) + MINUTE, 500), (days(30), 30), (days(30) + HOUR, 30)]
    {
        case.policy.retention = retention;
        let hours = if retention == days(30) + HOUR { HOUR } else { Duration::ZERO };
        assert_eq!(case.input(Input::Review).record().expires_at, Some(start() + days(expected) + hours));
    }
    case.policy.retention = days(30);
    case.look_up(paid(9000)).wait(SECOND).look_up(paid(9000));
    assert_eq!(case.record().expires_at, Some(case.now + days(30)));
}

#[test]
fn a_provider_s_own_advice_holds_back_the_first_poll_but_not_a_callback_s_lookup() {
    let mut case = Case::new();
    case.source().first_poll_after = MINUTE * 3;
    assert_eq!(case.register(order("a")).due_in(), Some(MINUTE * 3));
    assert_eq!(case.wait(MINUTE).look_up(says(Outcome::Pending)).due_in(), Some(MINUTE * 2));

    assert_eq!(case.callback(SUCCESS).due_in(), Some(Duration::ZERO));
    assert_eq!(case.look_up(says(Outcome::Pending)).due_in(), Some(SECOND * 3));
}

#[test]
fn a_failure_that_may_not_be_final_is_rechecked() {
    let mut case = Case::new();
    case.source().rechecks_after_failure = &[HOUR, DAY];
    assert_eq!(case.register(order("a")).look_up(says(Outcome::Failed)).due_in(), Some(HOUR));
    assert_eq!(case.when_due(LookupAnswer::Found(says(Outcome::Failed).into())).due_in(), Some(HOUR * 23));

    case.when_due(LookupAnswer::Found(paid(9000).into()));
    assert_eq!((case.events(), case.due_in()), (vec!["failed 0".into(), "approved 9000".into()], None));
}

#[test]
fn a_failure_that_was_stored_as_final_is_rechecked_only_while_its_rechecks_would_still_be_going_on() {
    for (age, due_in) in [(HOUR * 2, Some(Duration::ZERO)), (DAY * 2, None)] {
        let mut case = Case::new();
        case.register(order("a")).look_up(says(Outcome::Failed)).wait(age);
        case.source().rechecks_after_failure = &[HOUR, DAY];
        assert_eq!(case.input(Input::Review).due_in(), due_in);
    }
}

#[test]
fn a_question_about_a_payment_that_the_provider_cannot_tell_of_is_not_asked_for_ever() {
    let mut case = Case::sold();
    assert!(case.callback(Claim::Changed).is_asking());
    assert_eq!(case.answer(LookupAnswer::CannotAsk).due_in(), None);
}
