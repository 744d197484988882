use Outcome::{Approved, Corrected, Failed, Reversed};

use super::*;
use crate::payment::ReasonCode;

const UNPAID: Outcome = Outcome::Pending;

#[test]
fn each_way_of_learning_moves_the_outcome_only_as_far_as_it_may() {
    // Held and said, then the outcome after a webhook, a lookup and an operator's lookup. A star marks a concern.
    for (held, said, expected) in [
        (UNPAID, Failed, ["failed", "failed", "failed"]),
        (Failed, UNPAID, ["failed", "failed", "failed"]),
        (Failed, Approved, ["approved", "approved", "approved"]),
        (Approved, UNPAID, ["approved", "approved*", "approved*"]),
        (Approved, Failed, ["approved", "approved*", "corrected"]),
        (Approved, Approved, ["approved", "approved", "approved"]),
        (Approved, Reversed, ["reversed", "reversed", "reversed"]),
        (Reversed, Failed, ["reversed", "reversed*", "corrected"]),
        (Reversed, Approved, ["reversed", "reversed*", "approved"]),
        (Reversed, Corrected, ["corrected", "corrected", "corrected"]),
        (Corrected, Failed, ["corrected", "corrected", "corrected"]),
        (Corrected, Approved, ["corrected", "approved", "approved"]),
        (Corrected, Reversed, ["corrected", "reversed", "reversed"]),
    ] {
        let outcomes = [Case::webhook, Case::look_up, Case::overrule].map(|learn| {
            let mut case = Case::new();
            learn(case.look_up(Observation { outcome: Some(held), ..paid(9000) }), says(said));
            case.record().facts.outcome().to_string() + &"*".repeat(case.concerns().len())
        });
        assert_eq!(outcomes, expected, "{held:?}, then {said:?}");
    }
}

#[test]
fn a_report_asks_the_provider_when_it_takes_money_or_points_backwards() {
    let final_failure = says(Failed);
    let failed_attempt = Observation { prospect: Prospect::MoreAttempts, ..says(Failed) };
    // Held and said, then whether a webhook and a row ask.
    for (held, said, expected) in [
        (UNPAID, paid(9000), [false, false]),
        (UNPAID, final_failure.clone(), [false, true]),
        (UNPAID, failed_attempt, [false, false]),
        (Failed, final_failure.clone(), [false, false]),
        (Approved, paid(9000), [false, false]),
        (Approved, paid(8000), [true, true]),
        (Approved, says(UNPAID), [true, false]),
        (Approved, final_failure, [true, true]),
        (Approved, says(Reversed), [true, true]),
        (Approved, says(Corrected), [true, true]),
        (Reversed, says(Reversed), [false, false]),
        (Approved, total(100), [true, true]),
        (Approved, only(refund("a", Pending, 100)), [true, true]),
    ] {
        let asks = [Case::webhook, Case::row].map(|learn| {
            learn(Case::new().look_up(Observation { outcome: Some(held), ..paid(9000) }), said.clone())
                .is_asking()
        });
        assert_eq!(asks, expected, "{held:?}, then {said:?}");
    }
}

#[test]
fn after_a_correction_is_withdrawn_an_old_webhook_only_asks() {
    for old in [says(Corrected), total(500)] {
        let mut case = Case::sold();
        case.webhook(says(Corrected)).look_up(paid(9000)).webhook(old.clone());
        assert_eq!(case.events(), ["approved 9000", "corrected 0", "updated 9000"]);
        assert!(case.record().has_claim_of_money_moved());
        assert_ne!(case.look_up(old).state(), "approved 9000");
    }
}

#[test]
fn a_reversal_is_undone_only_by_a_lookup_that_says_how_much_went_back() {
    let paying = |state| Adjustment { dispute: Some("d".into()), ..refund("b", state, 3000) };
    for (seen, expected) in [
        (total(1000), "reversed 0"),
        (total(1500), "approved 7500"),
        (with(total(1000), [refund("a", Undone, 500), refund("b", Done, 1000)]), "reversed 0"),
        (with(paid(9000), [dispute("d", Pending, 1500)]), "reversed 0"),
        (with(paid(9000), [dispute("d", Done, 1500)]), "approved 6500"),
        (with(paid(9000), [dispute("d", Undone, 9000)]), "approved 8000"),
        (with(paid(9000), [paying(Pending)]), "reversed 0"),
        (with(paid(9000), [paying(Done)]), "approved 6000"),
    ] {
        let mut case = Case::new();
        assert_eq!(
            case.webhook(total(1000)).webhook(says(Reversed)).look_up(seen.clone()).state(),
            expected,
            "{seen:?}"
        );
    }
}

#[test]
fn a_refund_explains_a_reversal_however_sika_first_learned_of_it() {
    let mut case = Case::sold();
    assert_eq!(case.look_up(says(Reversed)).row(total(1000)).state(), "reversed 0");
    assert_eq!(case.look_up(total(1000)).state(), "approved 8000");
}

#[test]
fn a_lookup_that_news_of_a_refund_overtook_reverses_nothing() {
    for (news, expected) in [
        (only(refund("a", Done, 1000)), "approved 8000"),
        (only(refund("a", Pending, 1000)), "approved 9000"),
    ] {
        let mut case = Case::sold();
        let (ticket, began) = (case.ticket(), case.now);
        case.row(news).input(Input::Lookup {
            ticket,
            began,
            answer: LookupAnswer::Found(says(Reversed).into()),
        });
        assert_eq!(case.state(), expected);
        assert!(case.is_asking());
        assert_eq!(case.look_up(says(Reversed)).state(), "reversed 0");
    }
}

#[test]
fn the_amount_of_a_later_stage_replaces_that_of_an_earlier_one() {
    let of = |outcome, minor| Observation { outcome: Some(outcome), ..paid(minor) };
    // Held and said, then the amount after a webhook, a lookup and an operator's lookup.
    for (held, said, expected) in [
        (of(UNPAID, 80), of(UNPAID, 60), [80, 60, 60]),
        (of(UNPAID, 80), of(Approved, 60), [60, 60, 60]),
        (of(Approved, 80), of(UNPAID, 60), [80, 80, 80]),
        (of(Approved, 80), of(Approved, 60), [80, 80, 60]),
        (of(Approved, 80), of(Reversed, 60), [80, 80, 60]),
        (says(Approved), of(UNPAID, 60), [60, 60, 60]),
    ] {
        let amounts = [Case::webhook, Case::look_up, Case::overrule].map(|learn| {
            learn(Case::new().webhook(held.clone()), said.clone()).record().facts.amount.unwrap().minor
        });
        assert_eq!(amounts, expected, "{held:?}, then {said:?}");
    }
    assert_eq!(
        Case::sold().webhook(paid(8000)).concern_details(),
        ["recorded as GHS 90.00, but the provider also says GHS 80.00"]
    );
    assert_eq!(Case::sold().webhook(of(UNPAID, 8000)).concerns(), NOTHING);
}

fn attempt(outcome: Outcome, prospect: Prospect, by: &str) -> Observation {
    Observation {
        prospect,
        fee_minor: Some(by.len() as i64),
        reason_code: Some(ReasonCode::Declined),
        reason: Some(format!("reason of {by}")),
        code: Some(by.len().to_string()),
        provider_reference: Some(format!("charge of {by}")),
        phone: Some(format!("23324000000{}", by.len())),
        email: Some(format!("{by}@example.com")),
        ..says(outcome)
    }
}

fn details(case: &Case) -> String {
    let payment = case.payment();
    let fields = ["/fee_minor", "/reason", "/code", "/provider_reference", "/payer/phone", "/payer/email"];
    fields.map(|field| payment.pointer(field).unwrap().to_string().replace('"', "")).join(", ")
}

#[test]
fn the_fee_that_the_payer_bore_is_that_of_the_attempt_that_paid() {
    let payer_fee = |case: &Case| case.record().facts.details.payer_fee_minor;
    let mut case = Case::new();
    case.webhook(Observation { payer_fee_minor: Some(50), ..says(Failed) }).webhook(paid(9000));
    assert_eq!(payer_fee(&case), None);
    case.row(Observation { payer_fee_minor: Some(180), ..paid(9000) }).look_up(paid(9000));
    assert_eq!(payer_fee(&case), Some(180));
}

#[test]
fn an_approval_has_the_details_of_the_attempt_that_paid() {
    const AMA: &str = "3, reason of ama, 3, charge of ama, +233240000003, ama@example.com";
    const KOFI: &str = "4, reason of kofi, 4, charge of kofi, +233240000004, kofi@example.com";
    const NOBODY: &str = "null, null, null, null, null, null";
    const ONLY_PAYER: &str = "null, null, null, charge of ama, +233240000003, ama@example.com";
    let (many, one) = (Prospect::MoreAttempts, Prospect::OneAttempt);
    for (first, second, expected) in [
        (attempt(Failed, many, "ama"), says(Approved), NOBODY),
        (attempt(UNPAID, many, "ama"), says(Approved), NOBODY),
        (attempt(UNPAID, many, "ama"), says(Failed), ONLY_PAYER),
        (attempt(UNPAID, one, "ama"), says(Approved), ONLY_PAYER),
        (attempt(Failed, many, "ama"), attempt(Approved, many, "kofi"), KOFI),
        (attempt(UNPAID, one, "ama"), attempt(Approved, one, "kofi"), KOFI),
        (says(Approved), attempt(Failed, many, "ama"), NOBODY),
        (says(Approved), attempt(Approved, many, "ama"), AMA),
        (says(Reversed), attempt(Approved, many, "ama"), ONLY_PAYER),
        (attempt(Approved, one, "ama"), attempt(Approved, one, "kofi"), AMA),
        (
            attempt(Approved, one, "ama"),
            says(Reversed),
            "3, null, null, charge of ama, +233240000003, ama@example.com",
        ),
    ] {
        assert_eq!(
            details(Case::new().webhook(first.clone()).webhook(second.clone())),
            expected,
            "{first:?}, then {second:?}"
        );
    }
    let mut case = Case::new();
    assert_eq!(
        details(case.webhook(attempt(Approved, one, "ama")).look_up(attempt(Approved, one, "kofi"))),
        KOFI
    );
    case.webhook(says(Reversed)).look_up(attempt(Approved, one, "ama"));
    assert_eq!(
        case.payment()["provider_reference"],
        "charge of kofi",
        "an answer that is behind overwrites nothing"
    );
    let worded = Observation { code: Some("OK".into()), ..says(Approved) };
    assert_eq!(Case::new().webhook(worded).payment()["code"], Value::Null);
}

#[test]
fn a_reason_is_kept_only_if_it_fits_the_outcome() {
    for (outcome, given, expected) in [
        (UNPAID, ReasonCode::PromptSent, "prompt_sent"),
        (UNPAID, ReasonCode::Declined, "pending"),
        (Failed, ReasonCode::Declined, "declined"),
        (Failed, ReasonCode::Approved, "failed"),
        (Approved, ReasonCode::Declined, "approved"),
        (Reversed, ReasonCode::Declined, "reversed"),
        (Corrected, ReasonCode::Declined, "settled_in_error"),
    ] {
        let seen = Observation { reason_code: Some(given), ..says(outcome) };
        assert_eq!(Case::new().webhook(seen).payment()["reason_code"], expected);
    }
    assert_eq!(Case::sold().register(expecting(cedis(9001))).payment()["reason_code"], "amount_mismatch");
}

#[test]
fn a_payment_says_when_it_was_taken_back() {
    let times = |case: &Case| {
        let payment = case.record().payment();
        (
            payment.settled_at,
            payment.reversed_at,
            payment.correction.map(|correction| correction.corrected_at),
        )
    };
    let then = |outcome| Observation { taken_back_at: Some(at("10T10:00")), ..says(outcome) };
    let lost = only(Adjustment { at: Some(at("10T10:00")), ..dispute("d", Done, 9000) });
    for (seen, expected) in [
        (paid(9000), (Some(start()), None, None)),
        (says(Reversed), (Some(start()), Some(at("11T09:00")), None)),
        (then(Reversed), (Some(start()), Some(at("10T10:00")), None)),
        (lost, (Some(start()), Some(at("10T10:00")), None)),
        (then(Corrected), (None, None, Some(at("10T10:00")))),
    ] {
        assert_eq!(
            times(Case::sold().wait(DAY).webhook(seen).wait(DAY).look_up(named("x", Observation::default()))),
            expected
        );
    }
}

#[test]
fn an_observation_differs_if_it_would_change_money_or_contradicts_it() {
    let case = Case::sold();
    for (seen, expected) in [
        (named("other", paid(9000)), false),
        (only(refund("a", Pending, 100)), false),
        (only(dispute("a", Pending, 100)), true),
        (total(100), true),
        (paid(8000), true),
        (says(Reversed), true),
    ] {
        assert_eq!(case.record().facts.differ_from(&seen), expected, "{seen:?}");
    }
}

#[test]
fn a_replay_writes_nothing_and_only_a_public_change_moves_updated_at() {
    let mut case = Case::new();
    case.report(paid(9000), None, Via::Webhook(at("10T08:00")))
        .wait(HOUR)
        .webhook(paid(9000))
        .row(paid(9000));
    assert_eq!((case.writes, case.record().created_at), (1, at("10T08:00")));
    assert_eq!(case.look_up(paid(9000)).record().updated_at, start());
    assert_eq!(case.look_up(total(1)).record().updated_at, at("10T10:00"));
    assert_eq!(
        case.notes(),
        ["approved, GHS 90.00", "approved, GHS 90.00", "approved, GHS 90.00, refunded GHS 0.01"]
    );
}

#[test]
fn only_a_report_a_registration_or_an_answer_with_facts_begins_a_record() {
    for input in [
        Input::Review,
        Input::Release,
        Input::Refund(RecordedRefund { id: "r".into(), money: cedis(1), at: None }),
        Input::Lookup { ticket: Ticket::default(), began: start(), answer: LookupAnswer::NotFound },
        Input::Report { facts: Default::default(), claim: None, via: Via::List },
    ] {
        assert_eq!(Case::new().try_input(input), Ok(Change::None));
    }
    let mut removed = Case::new();
    removed.policy.source = None;
    assert_eq!(removed.webhook(paid(1)).stored, None);
}

#[test]
fn a_plain_sale_is_stored_with_nothing_that_is_unset() {
    let facts = json!(Case::sold().record())["facts"].take();
    let expected = json!({ "reported": "approved", "amount": cedis(9000), "amount_stage": "approved", "timing": { "closed": start() } });
    assert_eq!(facts, expected);
}

#[test]
fn a_replay_writes_nothing_even_under_other_settings() {
    let mut case = Case::sold();
    case.deliver().policy.retention = days(500);
    assert_eq!(case.webhook(paid(9000)).writes, 3);
}
