use super::*;

fn next_attempt_in(case: &Case) -> Duration {
    case.record().outbox.due().unwrap().since(case.now)
}

fn deliveries(case: &Case) -> Vec<String> {
    let word = |event: &Event| match json!(event.delivery) {
        Value::Object(object) => object.keys().next().unwrap().clone(),
        other => other.as_str().unwrap().to_owned(),
    };
    case.record().outbox.events.iter().map(word).collect()
}

fn lease(case: &mut Case, owner: u64, hint: Timestamp) -> Option<u64> {
    case.input(Sending::Lease { owner, until: case.now + MINUTE, hint }.into())
        .record()
        .outbox
        .lease
        .map(|lease| lease.owner)
}

fn accepted_by(owner: u64, sequence: u32) -> Input {
    Sending::Attempted(DeliveryAttempt {
        owner,
        sequence,
        verdict: Verdict::Accepted(200),
        retry_after: None,
        words: String::new(),
    })
    .into()
}

#[test]
fn retries_double_to_15_minutes_with_one_at_the_alarm_and_end_parked_after_a_week() {
    let (mut case, mut waits) = (Case::sold(), Vec::new());
    for _ in 0..11 {
        let wait = next_attempt_in(case.attempt(false, None));
        waits.push(wait.as_secs());
        case.wait(wait);
    }
    assert_eq!(waits, [3, 6, 12, 24, 48, 96, 192, 384, 136, 900, 900]);
    assert_eq!(case.record().position(Index::DeliveryDue), Some((Partition::waiting(), case.now)));
    assert_eq!(next_attempt_in(case.attempt(false, None)), MINUTE * 15);
    assert_eq!(
        deliveries(case.clone().wait(days(9)).attempt(false, None)),
        ["waiting"],
        "nothing was tried for days"
    );
    for day in 1..7 {
        case.now = start() + days(day);
        case.attempt(false, None);
    }
    case.now = start() + days(7) - SECOND;
    assert_eq!(deliveries(case.attempt(false, None)), ["waiting"]);
    assert_eq!(deliveries(case.wait(SECOND).attempt(false, None)), ["parked"]);
    assert_eq!(
        (case.record().position(Index::DeliveryDue), case.record().expires_at),
        (Some((Partition::parked(), case.now)), None)
    );
    assert_eq!(case.notes().iter().filter(|note| *note == "event 1 failed: HTTP 500 no").count(), 20);
}

#[test]
fn an_attempt_at_the_very_time_of_the_alarm_is_followed_by_the_longest_wait() {
    let mut case = Case::sold();
    for _ in 0..9 {
        let wait = next_attempt_in(case.attempt(false, None));
        case.wait(wait);
    }
    case.now = start() + ALARM_AFTER;
    assert_eq!(next_attempt_in(case.attempt(false, None)), MINUTE * 15);
}

#[test]
fn a_retry_is_up_to_a_fifth_sooner_but_never_before_the_shop_asks() {
    for (jitter, retry_after, millis) in
        [(1000, None, 2400), (1501, None, 2700), (0, Some(SECOND), 3000), (0, Some(MINUTE), 60_000)]
    {
        let mut case = Case { jitter, ..Case::sold() };
        assert_eq!(next_attempt_in(case.attempt(false, retry_after)).as_millis(), millis);
    }
}

#[test]
fn one_dispatcher_at_a_time_holds_the_lease_and_only_it_records_an_outcome() {
    let mut case = Case::sold();
    assert_eq!(lease(&mut case, 1, start()), Some(1));
    assert_eq!((next_attempt_in(&case), case.record().outbox.is_leased(start())), (MINUTE, true));
    assert_eq!(lease(&mut case, 2, start() + MINUTE), Some(1));
    assert_eq!(lease(case.wait(MINUTE), 2, start()), Some(2));
    assert_eq!(deliveries(case.input(accepted_by(1, 1)).input(Sending::EndLease(1).into())), ["waiting"]);
    assert_eq!(case.clone().input(Sending::EndLease(2).into()).record().outbox.lease, None);
    assert_eq!(deliveries(case.input(accepted_by(2, 1))), ["accepted"]);
}

#[test]
fn an_event_that_is_not_due_is_leased_only_on_its_own_hint() {
    let mut case = Case::sold();
    case.attempt(false, None);
    assert_eq!(lease(&mut case, 1, start()), None);
    assert_eq!(lease(&mut case, 1, start() + SECOND * 3), Some(1));
}

#[test]
fn the_next_event_is_due_from_when_the_one_before_it_is_accepted() {
    let mut case = Case::sold();
    case.webhook(total(1)).wait(HOUR).attempt(true, None);
    assert_eq!(case.record().outbox.due(), Some(case.now));
}

#[test]
fn a_redelivery_queues_what_is_owed_or_all_that_was_sent() {
    let mut case = Case::sold();
    case.deliver().policy.deliver = false;
    case.webhook(total(1)).policy.deliver = true;
    let writes = case.writes;
    assert_eq!(case.input(Sending::Redeliver { accepted_too: false }.into()).writes, writes);
    case.webhook(total(2)).attempt(false, None).input(Sending::Redeliver { accepted_too: false }.into());
    assert_eq!(
        (deliveries(&case), next_attempt_in(&case)),
        (vec!["accepted".into(), "withheld".into(), "waiting".into()], Duration::ZERO)
    );

    lease(&mut case, 1, start());
    let mut same_head = case.clone();
    assert_eq!(
        deliveries(
            same_head.input(Sending::Redeliver { accepted_too: false }.into()).input(accepted_by(1, 3))
        )[2],
        "accepted"
    );
    case.input(Sending::Redeliver { accepted_too: true }.into());
    assert_eq!(case.notes().pop().unwrap(), "redelivery of 2 event(s)");
    assert_eq!(case.record().outbox.lease.unwrap().sequence, None);
    assert_eq!(
        deliveries(case.input(accepted_by(1, 3))),
        ["waiting", "withheld", "waiting"],
        "the sequence starts again"
    );
}

#[test]
fn a_redelivery_leaves_an_event_failing_since_its_first_failure_until_it_is_accepted() {
    for accepted_too in [false, true] {
        let mut case = Case::sold();
        case.deliver().webhook(total(1)).attempt(false, None);
        let since = Some(case.now);
        case.wait(HOUR).input(Sending::Redeliver { accepted_too }.into());
        while case.record().outbox.head().is_some() {
            assert_eq!(case.record().outbox.failing_since(), since);
            case.attempt(true, None);
        }
        assert!(!case.record().outbox.is_failing());
    }
}

#[test]
fn an_attempt_is_noted_with_its_event_its_verdict_and_the_shop_s_words() {
    let mut case = Case::sold();
    case.attempt(false, None).attempt(true, None);
    assert_eq!(case.notes()[1..], ["event 1 failed: HTTP 500 no", "event 1 accepted: HTTP 200 no"]);
}

#[test]
fn a_parked_event_that_is_redelivered_counts_as_failing_for_six_days_at_most() {
    for (parked_for, failing_for) in [(DAY, DAY), (days(30), days(6))] {
        let again = Delivery::Parked(start() - parked_for).again(start());
        assert_eq!(again.failing_since(), Some(start() - failing_for));
    }
}
