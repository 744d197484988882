//! What a record tells whoever makes its lookup: whether it is due, why it is made, and what to ask.

use super::{schedule::failure, *};
use crate::observation::CallbackDetails;

type Begin = fn(&mut Case) -> &mut Case;

#[test]
fn a_hint_calls_for_a_lookup_if_it_names_its_time_or_that_has_come() {
    let mut case = Case::new();
    let (due, backstop) = (start() + SECOND, start() + SECOND * 31);
    let record = case.register(order("a")).record();
    for (hinted, now, called_for) in [
        (due, start(), Some(due)),
        (backstop, start(), Some(due)),
        (start(), start(), None),
        (start(), due, Some(due)),
    ] {
        assert_eq!(record.lookup_called_for(hinted, now), called_for, "{hinted} at {now}");
    }

    let mut keyless = Case::with(LookupAccess::NoKey);
    let (record, end) = (keyless.register(order("a")).record(), start() + days(3));
    assert_eq!([end - SECOND, end].map(|now| record.lookup_called_for(end, now)), [None, Some(end)]);
}

#[test]
fn the_backstop_stays_until_a_poll_would_pass_it_and_ends_after_ten_minutes() {
    let mut case = Case::new();
    case.register(order("a"));
    let mut backstops = Vec::new();
    while case.now < start() + MINUTE * 10 {
        backstops.push(case.record().position(Index::LookupDue).unwrap().1.since(start()).as_secs());
        case.when_due(LookupAnswer::NotFound);
    }
    backstops.dedup();
    assert_eq!(backstops, [31, 68, 142, 302, 903, 677]);
}

#[test]
fn the_poll_for_a_claim_has_no_backstop() {
    let mut case = Case::new();
    case.look_up(says(Outcome::Failed)).callback(SUCCESS).look_up(says(Outcome::Failed));
    assert_eq!(case.record().position(Index::LookupDue).unwrap().1, start() + SECOND * 2);
}

#[test]
fn an_id_that_only_a_callback_has_named_comes_after_known_payments() {
    let cases: [(Begin, Purpose); 5] = [
        (|case| case.register(order("a")).callback(SUCCESS), Purpose::Urgent),
        (|case| case.register(order("a")), Purpose::Poll),
        (|case| case.callback(SUCCESS), Purpose::Unregistered),
        (|case| case.callback(SUCCESS).answer(failure()), Purpose::Recheck),
        (|case| case.callback(SUCCESS).answer(LookupAnswer::NotFound), Purpose::Recheck),
    ];
    for (begin, purpose) in cases {
        assert_eq!(begin(&mut Case::new()).record().lookup_purpose(), purpose);
    }
}

#[test]
fn a_lookup_has_hung_if_it_failed_slowly_and_nothing_has_happened_since() {
    for (millis, has_hung) in [(1499, false), (1500, true)] {
        let mut case = Case::new();
        let ticket = case.register(order("a")).ticket();
        case.wait(Duration::from_millis(millis)).input(Input::Lookup {
            ticket,
            began: start(),
            answer: failure(),
        });
        assert_eq!(case.record().schedule.has_hung(), has_hung);
        assert!(!case.callback(SUCCESS).record().schedule.has_hung());
    }
}

#[test]
fn a_poll_that_is_put_off_has_waited_since_its_last_turn_and_spreads_over_a_quarter_of_that() {
    let put_off = |case: &mut Case| {
        let (due, until) = (case.record().lookup_due().unwrap(), case.now);
        case.input(Input::PutOff { due, until }).due_in().unwrap().as_millis()
    };
    let mut case = Case { jitter: 1000, ..Case::new() };
    assert_eq!(put_off(case.register(order("a")).wait(SECOND)), 1000);
    assert_eq!(put_off(case.wait(SECOND * 20)), 5500);
    assert_eq!(case.record().schedule.waited(case.now), SECOND * 20);

    case.answer(failure()).wait(SECOND * 4);
    assert_eq!(case.record().schedule.waited(case.now), SECOND * 4);
}

#[test]
fn a_claim_of_success_is_in_doubt_after_three_answers_that_do_not_confirm_it() {
    let claims = |case: &Case| {
        let record = case.record();
        (record.has_claim_of_success(), record.has_claim_in_doubt(), record.has_claim_of_money_moved())
    };
    let mut case = Case::new();
    assert_eq!(claims(case.register(order("a"))), (false, false, false));
    assert_eq!(claims(case.callback(SUCCESS).look_up(says(Outcome::Pending))), (true, false, false));
    assert_eq!(
        claims(case.look_up(says(Outcome::Pending)).look_up(says(Outcome::Pending))),
        (true, true, false)
    );
    assert_eq!(claims(case.look_up(paid(9000))), (false, false, false));
}

#[test]
fn a_list_is_searched_at_the_times_that_callbacks_give_with_the_latest_first() {
    let mut case = Case::new();
    for paid_at in [Some(at("10T08:00")), None, Some(at("10T07:00"))] {
        let said = CallbackDetails { paid_at, ..Default::default() };
        let facts = Observation { callback_details: Some(said), ..Default::default() };
        case.report(facts, Some(SUCCESS), Via::Webhook(start()));
    }
    assert_eq!(case.record().claimed_times(), [at("10T07:00"), at("10T08:00")]);
}

#[test]
fn an_id_that_the_provider_denies_expires_a_week_after_its_callback_unless_it_is_registered() {
    let mut case = Case::new();
    assert_eq!(case.callback(SUCCESS).record().expires_at, None);
    for _ in 0..4 {
        case.wait(MINUTE * 2).answer(LookupAnswer::NotFound);
    }
    assert_eq!(case.record().expires_at, Some(start() + days(7)));
    assert_eq!(case.register(order("a")).record().expires_at, None);
}
