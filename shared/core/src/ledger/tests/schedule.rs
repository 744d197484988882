use super::*;

pub(super) fn found(seen: Observation) -> LookupAnswer {
    LookupAnswer::Found(seen.into())
}

pub(super) fn failure() -> LookupAnswer {
    LookupAnswer::Failed("the provider answered 500".into())
}

/// When each lookup is made, counted from the start of the case, if all get `answer`.
pub(super) fn lookups(case: &mut Case, answer: LookupAnswer) -> Vec<Duration> {
    let mut times = Vec::new();
    while case.record().lookup_due().is_some() && times.len() < 100 {
        times.push(case.when_due(answer.clone()).now.since(start()));
    }
    times
}

pub(super) fn seconds(times: &[Duration]) -> Vec<u64> {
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
    assert_eq!(case.when_due(LookupAnswer::NotFound).due_in(), Some(SECOND * 30));

    while case.now < start() + MINUTE * 10 {
        case.when_due(LookupAnswer::NotFound);
    }
    assert_eq!(case.wait(HOUR).answer(LookupAnswer::NotFound).due_in(), Some(SECOND * 10));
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
fn a_poll_that_fails_keeps_to_the_schedule_and_the_last_one_is_still_owed() {
    let mut case = Case::new();
    let times = seconds(&lookups(case.register(order("A")), failure()));
    assert_eq!(times[..3], [1, 4, 7]);
    assert_eq!(case.events(), ["unresolved 0"]);
    assert_eq!(case.record().schedule.tried_at(), Some(case.now));
    assert_eq!(case.when_due(found(paid(9000))).events(), ["unresolved 0", "approved 9000"]);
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
fn an_abandoned_checkout_that_the_sweeps_watch_is_polled_after_an_hour_and_at_the_end() {
    let open = || Observation { prospect: Prospect::MoreAttempts, ..says(Outcome::Pending) };
    let mut watched = Case::new();
    watched.source().is_list_read_again = true;
    assert_eq!(hours(&lookups(watched.clone().row(open()), found(open()))), [1, 72]);

    let awaited = seconds(&lookups(watched.clone().register(order("A")), found(open())));
    assert_eq!(awaited[awaited.len() - 4..], [451, 677, 3600, 72 * 3600]);

    assert_eq!(watched.clone().row(says(Outcome::Pending)).due_in(), Some(SECOND * 30), "it has one attempt");
    assert_eq!(watched.row(open()).callback(SUCCESS).look_up(open()).due_in(), Some(SECOND * 3));
}

#[test]
fn a_fee_that_is_still_to_come_is_asked_for_three_times() {
    let without_fee = Observation { is_fee_to_come: true, ..paid(9000) };
    let mut case = Case::new();
    assert_eq!(case.look_up(without_fee.clone()).record().fee(), None);
    assert_eq!(seconds(&lookups(&mut case.clone(), found(without_fee))), [300, 4200, 86_400]);

    case.when_due(found(Observation { fee_minor: Some(135), ..paid(9000) }));
    assert_eq!((case.record().fee(), case.due_in()), (Some(cedis(135)), None));
}
