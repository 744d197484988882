use super::*;

/// The start in these cases: an hour before they begin.
fn cut_over() -> Timestamp {
    at("10T08:00")
}

fn with_start_at() -> Case {
    let mut case = Case::new();
    case.source().start_at = Some(cut_over());
    case
}

fn with_default_start() -> Case {
    let mut case = Case::new();
    case.source().default_start = Some(cut_over());
    case
}

fn with_delivery_off() -> Case {
    let mut case = Case::new();
    case.policy.deliver = false;
    case
}

fn settled(time: &str, seen: Observation) -> Observation {
    Observation { settled_at: Some(at(time)), ..seen }
}

fn old_sale() -> Observation {
    settled("01", paid(9000))
}

#[test]
fn an_approval_is_withheld_if_it_was_paid_before_the_start() {
    let begun = |time| Observation { created_at: Some(at(time)), ..paid(9000) };
    let unpaid =
        |outcome, stated_at: Option<&str>| Observation { stated_at: stated_at.map(at), ..says(outcome) };
    for (reports, is_withheld) in [
        (vec![settled("10T07:59:59", paid(9000))], true),
        (vec![settled("10T08:00", paid(9000))], false),
        (vec![settled("10T08:00", begun("01"))], false),
        (vec![begun("01")], true),
        (vec![Observation { attempted_at: Some(at("10T08:30")), ..begun("01") }], false),
        (vec![Observation { settled_at: Some("2099-01-01".parse().unwrap()), ..begun("01") }], true),
        (vec![unpaid(Outcome::Pending, None), begun("01")], false),
        (
            vec![
                Observation { prospect: Prospect::MoreAttempts, ..unpaid(Outcome::Failed, Some("10T08:00")) },
                old_sale(),
            ],
            false,
        ),
        (vec![unpaid(Outcome::Failed, None), old_sale()], true),
        (vec![unpaid(Outcome::Pending, Some("10T07:00")), begun("01")], true),
        (
            vec![
                unpaid(Outcome::Pending, Some("10T07:00")),
                unpaid(Outcome::Pending, Some("10T08:00")),
                begun("01"),
            ],
            false,
        ),
        (vec![begun("01"), unpaid(Outcome::Pending, None)], true),
        (vec![paid(9000)], false),
        (vec![total(100)], true),
        (vec![total(100), paid(9000)], false),
        (vec![total(100), settled("10T08:30", total(100))], false),
        (vec![says(Outcome::Reversed)], true),
    ] {
        for mut case in [with_start_at(), with_default_start()] {
            for seen in &reports {
                case.webhook(seen.clone());
            }
            assert_eq!(case.record().withheld().is_some(), is_withheld, "{reports:?}");
        }
    }
    assert_eq!(
        with_start_at().look_up(paid(9000)).events(),
        ["approved 9000"],
        "a provider may give no time at all"
    );
    assert_eq!(Case::new().webhook(old_sale()).events(), ["approved 9000"]);
}

#[test]
fn a_row_that_stays_pending_is_written_once_more_when_the_start_has_passed() {
    let mut case = Case::new();
    case.source().start_at = Some(at("10T12:00"));
    for _ in 0..6 {
        case.row(says(Outcome::Pending)).wait(HOUR);
    }
    assert_eq!(case.writes, 2);
    assert_eq!(case.row(old_sale()).events(), ["approved 9000"]);
}

#[test]
fn start_at_replaces_the_default_start() {
    let mut case = with_default_start();
    case.source().start_at = Some(at("01"));
    assert_eq!(case.webhook(old_sale()).events(), ["approved 9000"]);
}

#[test]
fn while_an_approval_is_withheld_only_a_balance_of_0_is_sent() {
    let mut case = with_start_at();
    case.look_up(settled("01", total(1000))).look_up(total(9000));
    case.source().start_at = None;
    case.look_up(with(total(0), [refund("a", Undone, 9000)])).webhook(says(Outcome::Reversed));
    assert_eq!(
        case.events(),
        ["[approved 8000]", "[refunded 8000]", "refunded 0", "[updated 9000]", "reversed 0"]
    );
    assert_eq!(with_start_at().look_up(settled("01", total(9000))).events(), ["[approved 0]", "refunded 0"]);
}

#[test]
fn registering_overrides_only_the_default_start() {
    let both = || {
        let mut case = with_default_start();
        case.policy.deliver = false;
        case
    };
    for (case, why) in [
        (with_default_start(), None),
        (with_start_at(), Some(Withheld::BeforeStartAt(cut_over()))),
        (with_delivery_off(), Some(Withheld::DeliveryOff)),
        (both(), Some(Withheld::DeliveryOff)),
    ] {
        assert_eq!(case.clone().register(order("A")).webhook(old_sale()).record().withheld(), why);
        assert_eq!(case.clone().webhook(old_sale()).register(order("A")).record().withheld(), why);
    }
    let mut case = with_default_start();
    assert_eq!(case.webhook(old_sale()).register(order("A")).events(), ["[approved 9000]", "approved 9000"]);
    assert_eq!(case.concerns(), NOTHING);

    let mut case = with_default_start();
    case.webhook(old_sale()).policy.deliver = false;
    assert_eq!(case.register(order("A")).record().withheld(), Some(Withheld::DeliveryOff));
}

#[test]
fn a_release_by_registration_repeats_no_event_that_the_shop_has() {
    let reversed = settled("01", says(Outcome::Reversed));
    assert_eq!(
        with_default_start().webhook(reversed).register(Registration::default()).events(),
        ["reversed 0"]
    );
    let events =
        with_default_start().look_up(settled("01", total(9000))).register(Registration::default()).events();
    assert_eq!(events, ["[approved 0]", "refunded 0", "approved 0"]);
}

#[test]
fn a_later_success_webhook_that_shows_a_payment_to_be_new_releases_it() {
    let mut case = with_start_at();
    case.look_up(Observation { created_at: Some(at("05")), ..paid(9000) });
    case.wait(HOUR).webhook(settled("10T08:30", paid(9000)));
    assert_eq!(case.events(), ["[approved 9000]", "approved 9000"]);
    assert_eq!(
        (case.record().payment().settled_at, case.record().movements[0].at),
        (Some(at("10T08:30")), at("10T08:30"))
    );
}

#[test]
fn a_release_sends_one_event_with_the_present_state() {
    let short = || expecting(cedis(9001));
    for (reports, registration, expected) in [
        (vec![paid(9000), total(1000)], Registration::default(), "approved 8000"),
        (vec![paid(9000)], short(), "mismatched 9000"),
        (vec![paid(9000), says(Outcome::Reversed)], short(), "reversed 0"),
        (vec![says(Outcome::Corrected)], short(), "corrected 0"),
        (vec![says(Outcome::Failed)], short(), "failed 0"),
    ] {
        let mut case = with_delivery_off();
        case.register(registration);
        for seen in reports {
            case.webhook(seen);
        }
        case.input(Input::Release).input(Input::Release);
        let sent: Vec<String> = case.events().into_iter().filter(|event| !event.starts_with('[')).collect();
        assert_eq!((sent, case.record().withheld()), (vec![expected.to_owned()], None));
    }
    assert_eq!(Case::sold().input(Input::Release).writes, 1);
}

#[test]
fn a_payment_that_the_shop_knows_is_not_approved_again_by_a_release() {
    let mut case = Case::sold();
    case.policy.deliver = false;
    case.webhook(total(500));
    assert_eq!(case.events(), ["approved 9000", "refunded 8500"], "it waits behind the approval");
    case.deliver().webhook(total(1000));
    assert_eq!(case.record().withheld(), Some(Withheld::DeliveryOff));
    assert_eq!(case.input(Input::Release).events()[2..], ["[refunded 8000]", "updated 8000"]);
}

#[test]
fn a_first_approval_while_delivery_is_off_stays_withheld_however_it_comes() {
    let mut case = Case::new();
    case.webhook(says(Outcome::Corrected)).deliver().policy.deliver = false;
    case.look_up(paid(9000)).policy.deliver = true;
    assert_eq!(case.look_up(total(1)).events(), ["corrected 0", "[approved 9000]", "[refunded 8999]"]);

    let mut case = Case::sold();
    case.deliver().policy.deliver = false;
    case.register(expecting(cedis(9001))).policy.deliver = true;
    assert_eq!(case.look_up(total(1)).events(), ["approved 9000", "[mismatched 9000]", "refunded 8999"]);

    let mut case = with_delivery_off();
    case.webhook(says(Outcome::Failed)).policy.deliver = true;
    assert_eq!(case.webhook(paid(9000)).events(), ["[failed 0]", "approved 9000"]);
}

#[test]
fn a_withheld_approval_is_a_concern_only_if_a_success_webhook_brought_it() {
    let why = "a success webhook came, but the approval is withheld: it was paid before its source's start_at, 2026-10-10T08:00:00Z";
    assert_eq!(with_start_at().webhook(old_sale()).concern_details(), [why]);
    assert_eq!(with_default_start().callback(SUCCESS).look_up(old_sale()).concerns(), ["withheld"]);
    assert_eq!(with_start_at().row(old_sale()).concerns(), NOTHING);
    assert_eq!(with_start_at().callback(Claim::Changed).look_up(old_sale()).concerns(), NOTHING);
    assert_eq!(with_start_at().webhook(settled("01", total(1))).concerns(), NOTHING);
    assert_eq!(with_start_at().webhook(old_sale()).webhook(says(Outcome::Reversed)).concerns(), NOTHING);
    assert_eq!(with_delivery_off().webhook(old_sale()).concerns(), NOTHING);
}

#[test]
fn an_approval_that_is_withheld_for_want_of_a_time_is_a_concern() {
    let mut case = with_start_at();
    assert_eq!(case.webhook(total(1)).concerns(), NOTHING, "a lookup may give the time");
    assert_eq!(case.look_up(total(1)).concerns(), ["withheld"]);
    assert_eq!(case.look_up(settled("01", total(1))).concerns(), NOTHING);

    for (days_before, concerns) in [(30, 1), (31, 0)] {
        let begun = Observation { created_at: Some(cut_over() - days(days_before)), ..paid(9000) };
        assert_eq!(with_start_at().look_up(begun).concerns().len(), concerns);
    }
}

#[test]
fn a_release_by_registration_sends_a_reversal_that_delivery_off_withheld() {
    let mut case = with_default_start();
    case.webhook(old_sale()).policy.deliver = false;
    case.webhook(says(Outcome::Reversed)).policy.deliver = true;
    assert_eq!(
        case.register(Registration::default()).events(),
        ["[approved 9000]", "[reversed 0]", "reversed 0"]
    );
}

#[test]
fn a_sale_with_no_time_of_payment_is_new_if_it_was_begun_at_the_start_or_later() {
    for (begun_at, event) in [("10T07:59:59", "[approved 9000]"), ("10T08:00", "approved 9000")] {
        let seen = Observation { created_at: Some(at(begun_at)), ..paid(9000) };
        assert_eq!(with_start_at().row(seen).events(), [event]);
    }
}
