use super::*;

fn paying(dispute: &str, refund: Adjustment) -> Adjustment {
    Adjustment { dispute: Some(dispute.into()), ..refund }
}

fn whole(adjustment: Adjustment) -> Adjustment {
    Adjustment { amount: None, ..adjustment }
}

fn sums(case: &Case) -> String {
    let payment = case.payment();
    format!(
        "{} {} {} {}",
        case.state(),
        payment["refunded_minor"],
        payment["chargeback_minor"],
        payment["dispute"].as_str().unwrap_or("-")
    )
}

#[test]
fn refunds_and_disputes_give_the_same_sums_in_any_order_and_however_often_they_come() {
    // Status, balance, refunded, chargeback and dispute, for a sale of 9000.
    for (adjustments, expected) in [
        (vec![refund("a", Pending, 1000)], "approved 9000 0 0 -"),
        (vec![refund("a", Pending, 1000), refund("a", Done, 1000)], "approved 8000 1000 0 -"),
        (vec![refund("a", Done, 1000), refund("b", Done, 1000)], "approved 7000 2000 0 -"),
        (
            vec![refund("a", Done, 1000), refund("a", Undone, 1000), refund("b", Done, 500)],
            "approved 8500 500 0 -",
        ),
        (vec![refund("a", Done, 9000)], "approved 0 9000 0 -"),
        (vec![whole(refund("a", Done, 0))], "approved 0 9000 0 -"),
        (vec![refund("a", Done, 6000), refund("b", Done, 6000)], "approved 0 9000 0 -"),
        (vec![dispute("a", Pending, 1500)], "approved 9000 0 0 open"),
        (vec![dispute("a", Pending, 9000), dispute("a", Done, 1500)], "approved 7500 0 1500 lost"),
        (vec![dispute("a", Pending, 1500), whole(dispute("a", Done, 0))], "reversed 0 0 9000 lost"),
        (vec![dispute("a", Done, 9000), dispute("a", Undone, 9000)], "approved 9000 0 0 won"),
        (vec![dispute("a", Done, 9500)], "reversed 0 0 9000 lost"),
        (vec![dispute("a", Done, 1000), dispute("b", Undone, 2000)], "approved 8000 0 1000 lost"),
        (vec![dispute("a", Done, 1000), dispute("b", Pending, 2000)], "approved 8000 0 1000 open"),
        (vec![dispute("a", Done, 1000), refund("a", Done, 2000)], "approved 6000 2000 1000 lost"),
        (vec![refund("a", Done, 2500), dispute("d", Done, 6500)], "reversed 0 2500 6500 lost"),
        (vec![refund("a", Done, 2500), whole(dispute("d", Done, 0))], "reversed 0 2500 6500 lost"),
        (vec![refund("a", Done, 2500), dispute("d", Done, 9000)], "reversed 0 2500 9000 lost"),
        (vec![dispute("d", Done, 3000), paying("d", refund("a", Done, 3000))], "approved 6000 0 3000 lost"),
        (vec![dispute("d", Done, 3000), paying("d", refund("a", Done, 1000))], "approved 6000 0 3000 lost"),
        (vec![dispute("d", Done, 3000), paying("e", refund("a", Done, 1000))], "approved 5000 0 4000 lost"),
        (
            vec![whole(dispute("d", Done, 0)), paying("d", refund("a", Done, 3000))],
            "approved 6000 0 3000 lost",
        ),
        (
            vec![dispute("d", Pending, 9000), paying("d", refund("a", Done, 3000))],
            "approved 6000 0 3000 lost",
        ),
        (vec![refund("a", Done, 3000), paying("d", refund("a", Done, 3000))], "approved 6000 0 3000 lost"),
        (vec![paying("d", refund("a", Pending, 9000)), refund("a", Done, 9000)], "reversed 0 0 9000 lost"),
    ] {
        let reports: Vec<Observation> = adjustments.into_iter().map(only).chain([paid(9000)]).collect();
        for reports in orders(&reports) {
            let mut case = Case::new();
            for seen in reports.iter().chain(&reports) {
                case.webhook(seen.clone());
            }
            assert_eq!(sums(&case), expected, "{reports:?}");
            assert!(!case.concerns().contains(&"disagreement".into()), "{reports:?}");
        }
    }
}

#[test]
fn a_total_says_at_least_this_much() {
    for (reports, expected) in [
        (vec![total(1000), total(2500)], "approved 6500 2500 0 -"),
        (vec![total(2500), only(refund("a", Done, 1000))], "approved 6500 2500 0 -"),
        (
            vec![total(1000), only(refund("a", Done, 1000)), only(refund("b", Done, 500))],
            "approved 7500 1500 0 -",
        ),
        (vec![total(4000), only(paying("d", refund("a", Done, 3000)))], "approved 5000 1000 3000 lost"),
    ] {
        for reports in orders(&reports) {
            let mut case = Case::sold();
            for seen in reports {
                case.webhook(seen);
            }
            assert_eq!(sums(&case), expected);
        }
    }
}

#[test]
fn a_lookup_lowers_a_total_only_by_refunds_that_are_known_to_have_failed() {
    for (failed, looked_up, expected, concerns) in [
        (vec![], 0, "approved 6500", &["disagreement"][..]),
        (vec![], 2500, "approved 6500", &[]),
        (vec![], 3000, "approved 6000", &[]),
        (vec![refund("a", Undone, 2500)], 0, "approved 9000", &[]),
        (vec![whole(refund("a", Undone, 0))], 0, "approved 9000", &[]),
        (vec![refund("a", Undone, 1000), refund("b", Pending, 1500)], 1500, "approved 7500", &[]),
        (vec![refund("a", Undone, 1000)], 0, "approved 7500", &["disagreement"]),
        (vec![refund("a", Undone, 1000)], 2500, "approved 7500", &[]),
        (vec![refund("a", Undone, 1000), refund("b", Pending, 2500)], 2500, "approved 6500", &[]),
        (vec![dispute("a", Undone, 2500)], 0, "approved 6500", &["disagreement"]),
    ] {
        let mut case = Case::sold();
        case.webhook(total(2500)).look_up(with(total(looked_up), failed));
        assert_eq!(
            (case.state(), case.concerns()),
            (expected.into(), concerns.iter().map(|c| c.to_string()).collect())
        );
    }
}

#[test]
fn one_failed_refund_lowers_the_total_once() {
    let mut case = Case::sold();
    case.webhook(total(2500))
        .webhook(only(refund("a", Undone, 2500)))
        .look_up(total(1500))
        .look_up(total(500));
    assert_eq!(case.state(), "approved 8500");
    case.look_up(total(4000)).look_up(total(0));
    assert_eq!(
        (case.state(), case.concern_details()),
        ("approved 5500".into(), vec!["the provider's refunds now add up to only GHS 0.00".into()])
    );
    case.overrule(total(0));
    assert_eq!((case.state(), case.concerns().len()), ("approved 9000".into(), 0));
}

#[test]
fn a_stale_total_does_not_count_a_failed_refund_again() {
    for state in [Done, Undone] {
        let mut case = Case::sold();
        case.webhook(total(2500)).look_up(with(total(0), [refund("a", Undone, 2500)]));
        assert_eq!(
            case.look_up(with(total(2500), [refund("a", state, 2500), refund("b", Done, 50)])).state(),
            "approved 8950"
        );
    }
}

#[test]
fn a_total_whose_refunds_could_not_be_read_does_not_count_a_failed_refund_again() {
    let partial = |minor| LookupAnswer::Partial(total(minor).into(), "the provider answered 500".into());
    assert_eq!(Case::sold().answer(partial(2800)).state(), "approved 6200", "none has failed");
    for said in [300, 2800, 2900] {
        let mut case = Case::sold();
        case.webhook(total(2800)).look_up(with(total(300), [refund("a", Undone, 2500)]));
        assert_eq!((case.answer(partial(said)).state(), case.is_asking()), ("approved 8700".into(), true));
    }
}

#[test]
fn a_failure_with_no_amount_returns_what_the_refund_took() {
    let mut case = Case::sold();
    case.webhook(with(total(2500), [refund("a", Done, 1000)]))
        .look_up(with(total(0), [whole(refund("a", Undone, 0))]));
    assert_eq!(case.state(), "approved 7500");
}

#[test]
fn after_a_refund_has_failed_only_a_lookup_s_total_counts() {
    let mut case = Case::sold();
    case.webhook(total(2500)).look_up(total(2500)).webhook(only(refund("a", Undone, 2500)));
    assert_eq!((case.state(), case.record().has_claim_of_money_moved()), ("approved 6500".into(), true));
    case.look_up(total(0)).webhook(total(0));
    assert_eq!((case.state(), case.is_asking()), ("approved 9000".into(), false));
    case.webhook(total(2500));
    assert_eq!((case.state(), case.record().has_claim_of_money_moved()), ("approved 9000".into(), true));
    case.look_up(total(2500));
    assert_eq!(case.events(), ["approved 9000", "refunded 6500", "updated 9000", "refunded 6500"]);
}

#[test]
fn without_a_key_a_failed_refund_returns_money_by_id_and_is_a_concern_under_a_total() {
    for (refunded, expected, concerns) in
        [(only(refund("a", Done, 2500)), "approved 9000", 0), (total(2500), "approved 6500", 1)]
    {
        let mut case = Case::with(LookupAccess::NoKey);
        case.webhook(paid(9000)).webhook(refunded.clone());
        assert_eq!(case.concerns(), NOTHING);
        case.webhook(only(refund("a", Undone, 2500)));
        assert_eq!((case.state(), case.concerns().len()), (expected.into(), concerns));
    }
    let mut case = Case::with(LookupAccess::NoKey);
    case.webhook(with(total(1000), [refund("a", Done, 1000)])).webhook(only(refund("b", Undone, 500)));
    assert_eq!(case.concerns(), NOTHING, "the refunds by id explain the whole total");
}

#[test]
fn a_lower_total_in_a_webhook_asks_and_an_equal_one_does_not() {
    for (minor, asks) in [(1000, true), (2500, false)] {
        let mut case = Case::sold();
        case.look_up(total(2500)).webhook(total(minor));
        assert_eq!((case.state(), case.is_asking()), ("approved 6500".into(), asks));
    }
}

#[test]
fn only_an_operator_makes_an_undone_adjustment_take_money_again() {
    let mut case = Case::sold();
    case.look_up(only(dispute("d", Undone, 1500))).webhook(only(dispute("d", Pending, 1500)));
    assert!(!case.is_asking());
    case.webhook(only(dispute("d", Done, 1500)));
    assert_eq!((case.state(), case.is_asking(), case.concerns().len()), ("approved 9000".into(), true, 0));
    case.look_up(with(paid(9000), [dispute("d", Done, 1500)]));
    assert_eq!(
        case.concern_details(),
        ["dispute d is recorded as taking no money, but the provider now says that it does"]
    );
    case.overrule(with(paid(9000), [dispute("d", Done, 1500)]))
        .overrule(with(paid(9000), [dispute("d", Pending, 1500)]));
    assert_eq!((case.state(), case.concerns().len()), ("approved 7500".into(), 0));
}

#[test]
fn another_amount_for_a_refund_is_a_disagreement() {
    let mut case = Case::sold();
    case.webhook(only(refund("a", Pending, 900))).webhook(only(refund("a", Pending, 800)));
    assert_eq!(case.concerns(), NOTHING);
    case.webhook(only(refund("a", Done, 1000))).look_up(only(refund("a", Done, 2000)));
    assert_eq!(case.state(), "approved 8000");
    assert_eq!(
        case.concern_details(),
        ["refund a is recorded as GHS 10.00, but the provider also says GHS 20.00"]
    );
    assert_eq!(case.overrule(only(refund("a", Done, 2000))).state(), "approved 7000");
}

#[test]
fn money_in_another_currency_is_a_concern() {
    let foreign = |adjustment| only(Adjustment { amount: Some(dollars(100)), ..adjustment });
    for (seen, expected, concerns) in [
        (foreign(refund("a", Done, 0)), "approved 9000", &["unplaced"][..]),
        (foreign(refund("a", Undone, 0)), "approved 9000", &[]),
        (foreign(dispute("a", Done, 0)), "reversed 0", &["unplaced"]),
        (
            Observation { refund_total: Some(dollars(100)), ..Default::default() },
            "approved 9000",
            &["disagreement"],
        ),
    ] {
        let mut case = Case::sold();
        assert_eq!(case.webhook(seen).state(), expected);
        assert_eq!(case.concerns(), concerns);
    }
}

#[test]
fn a_lost_dispute_of_an_unknown_sale_reverses_it_only_if_it_is_for_everything() {
    assert_eq!(Case::new().webhook(only(whole(dispute("d", Done, 0)))).events(), ["reversed 0"]);
    let mut case = Case::new();
    assert_eq!(case.webhook(only(dispute("d", Done, 1500))).events(), NOTHING);
    assert!(!case.record().is_confirmed());
    assert_eq!(case.payment()["chargeback_minor"], 1500);
    assert_eq!(case.webhook(paid(9000)).events(), ["approved 7500", "disputed 7500"]);
}

#[test]
fn past_a_hundred_refunds_the_rest_are_a_concern() {
    let mut case = Case::sold();
    let refunds: Vec<_> = (0..101).map(|number| refund(&number.to_string(), Done, 10)).collect();
    assert_eq!(case.webhook(with(paid(9000), refunds)).state(), "approved 8000");
    assert_eq!(
        case.concern_details(),
        [
            "it has over 100 refunds and disputes; the rest count only if the provider's refunded total includes them"
        ]
    );
    let one_more = Input::Refund(RecordedRefund { id: "x".into(), money: cedis(1), at: None });
    assert_eq!(case.try_input(one_more), Err(Contradiction::TooManyRefunds(100)));
}

#[test]
fn the_merchant_s_own_refund_counts_once_and_never_past_the_balance() {
    let record = |id: &str, money| Input::Refund(RecordedRefund { id: id.into(), money, at: None });
    let mut case = Case::sold();
    case.input(record("r1", cedis(2500))).input(record("r1", cedis(2500)));
    assert_eq!((case.record().has_refund("r1"), case.record().has_refund("r2")), (true, false));
    assert_eq!(case.try_input(record("r1", cedis(2400))), Err(Contradiction::OtherRefund));
    assert_eq!(case.try_input(record("r2", cedis(6501))), Err(Contradiction::OverBalance(cedis(6500))));
    assert_eq!(case.try_input(record("r2", dollars(1))), Err(Contradiction::OverBalance(cedis(6500))));
    case.input(record("r2", cedis(6500)));
    assert_eq!(case.events(), ["approved 9000", "refunded 6500", "refunded 0"]);
    assert_eq!(
        (case.record().facts.refunded(), case.notes().pop().unwrap()),
        (9000, "refund r2 of GHS 65.00".into())
    );
    assert_eq!(
        Case::new().webhook(says(Outcome::Approved)).try_input(record("r", cedis(1))),
        Err(Contradiction::NoAmount)
    );
}

#[test]
fn a_replay_of_a_refund_s_failure_asks_nothing_more() {
    let mut case = Case::sold();
    case.webhook(total(2500)).look_up(with(total(1500), [refund("a", Undone, 1000)]));
    assert!(!case.webhook(only(refund("a", Undone, 1000))).is_asking());
}

#[test]
fn a_refund_keeps_its_link_to_a_dispute_as_it_advances() {
    let mut case = Case::sold();
    case.webhook(only(paying("d", refund("a", Pending, 3000)))).webhook(only(refund("a", Done, 3000)));
    assert_eq!(sums(&case), "approved 6000 0 3000 lost");
}
