use super::*;

/// Each movement's day of the month, kind and amount, in order of time.
fn books(case: &Case) -> Vec<String> {
    let mut movements = case.record().movements.clone();
    movements.sort_by_key(|movement| movement.at);
    movements.iter().map(|m| format!("{} {} {}", &m.at.date()[8..], m.kind, m.money.minor)).collect()
}

fn on(day: &str, adjustment: Adjustment) -> Observation {
    only(Adjustment { at: Some(at(day)), ..adjustment })
}

fn stated(day: &str, seen: Observation) -> Observation {
    Observation { stated_at: Some(at(day)), settled_at: Some(at("01")), ..seen }
}

#[test]
fn money_is_booked_on_the_provider_s_days_in_any_order_of_arrival() {
    let paying = Adjustment { dispute: Some("d".into()), ..refund("a", Done, 3000) };
    for (reports, expected) in [
        (
            vec![on("02", refund("a", Done, 1000)), on("03", dispute("d", Done, 500))],
            &["02 refund -1000", "03 reversal -500"][..],
        ),
        (vec![on("02", paying)], &["02 reversal -3000"]),
        (vec![stated("03", total(2500))], &["03 refund -2500"]),
        (
            vec![stated("04", total(2500)), on("02", refund("a", Done, 1000))],
            &["02 refund -1000", "04 refund -1500"],
        ),
        (
            vec![
                stated("04", total(2500)),
                on("02", refund("a", Done, 1000)),
                on("03", refund("b", Done, 1500)),
            ],
            &["02 refund -1000", "03 refund -1500"],
        ),
        (vec![stated("03", total(1000)), on("02", refund("a", Done, 2500))], &["02 refund -2500"]),
        (
            vec![stated("03", total(1000)), on("02", dispute("a", Done, 500))],
            &["02 reversal -500", "03 refund -1000"],
        ),
        (vec![stated("03", total(1000)), on("02", refund("a", Pending, 1000))], &["03 refund -1000"]),
        (
            vec![
                stated("03", total(1000)),
                on("02", refund("a", Pending, 1000)),
                on("02", refund("a", Done, 1000)),
            ],
            &["02 refund -1000"],
        ),
    ] {
        let reports: Vec<Observation> = reports.into_iter().chain([stated("01", paid(9000))]).collect();
        for reports in orders(&reports) {
            let mut case = Case::new();
            for seen in &reports {
                case.webhook(seen.clone());
            }
            assert_eq!(books(&case), [&["01 payment 9000"], expected].concat(), "{reports:?}");
        }
    }
}

#[test]
fn a_refund_by_id_takes_the_place_of_the_total_that_is_nearest_in_time() {
    let mut case = Case::new();
    case.webhook(stated("02", total(1000)))
        .webhook(stated("06", total(3000)))
        .webhook(on("05", refund("b", Done, 2000)));
    assert_eq!(books(&case), ["01 payment 9000", "02 refund -1000", "05 refund -2000"]);
    case.webhook(only(Adjustment { dispute: None, ..refund("b", Done, 2000) }));
    assert_eq!(books(&case).len(), 3);
}

#[test]
fn money_that_comes_and_goes_leaves_each_day_as_it_was() {
    let mut case = Case::sold();
    case.wait(DAY).webhook(only(refund("a", Done, 1000))).wait(DAY).webhook(only(refund("a", Undone, 1000)));
    case.wait(DAY)
        .webhook(says(Outcome::Corrected))
        .wait(DAY)
        .look_up(with(paid(9000), [refund("b", Done, 100)]));
    case.wait(DAY).overrule(paid(8000)).wait(DAY).look_up(says(Outcome::Reversed));
    let expected = [
        "10 payment 9000",
        "11 refund -1000",
        "12 given_back 1000",
        "13 correction -9000",
        "14 given_back 8900",
        "15 adjustment -1000",
        "16 reversal -7900",
    ];
    assert_eq!(books(&case), expected);
}

#[test]
fn a_new_refund_does_not_take_the_place_of_one_that_has_failed() {
    let mut case = Case::sold();
    case.webhook(total(9000)).look_up(with(total(0), [refund("a", Undone, 9000)]));
    case.wait(DAY).webhook(only(dispute("d", Done, 500))).wait(DAY).webhook(only(refund("b", Done, 9000)));
    assert_eq!(
        books(&case),
        ["10 payment 9000", "10 refund -9000", "10 given_back 9000", "11 reversal -500", "12 refund -8500"]
    );
}

#[test]
fn an_operator_s_change_of_currency_empties_the_old_one() {
    let mut case = Case::sold();
    case.overrule(Observation { amount: Some(dollars(700)), ..paid(0) });
    assert_eq!(books(&case), ["10 payment 9000", "10 adjustment -9000", "10 adjustment 700"]);
}

#[test]
fn only_what_was_collected_is_booked() {
    let with_amount = |outcome| Observation { outcome: Some(outcome), ..paid(9000) };
    assert_eq!(books(Case::new().webhook(with_amount(Outcome::Failed))), NOTHING);
    assert_eq!(books(Case::new().webhook(with_amount(Outcome::Corrected))), NOTHING);
    assert_eq!(
        books(Case::new().webhook(with_amount(Outcome::Reversed))),
        ["10 payment 9000", "10 reversal -9000"]
    );
    assert_eq!(books(Case::new().webhook(paid(0))), ["10 payment 0"]);
}

#[test]
fn money_with_no_time_of_its_own_is_booked_when_it_was_received() {
    let far = Observation { stated_at: Some("2099-01-01".parse().unwrap()), ..total(1) };
    let late = |case: &mut Case| {
        books(case.wait(DAY * 3).report(only(refund("a", Done, 1)), None, Via::Webhook(at("12"))))
    };
    assert_eq!(late(&mut Case::sold())[1], "12 refund -1");
    let taken_back = Observation { taken_back_at: Some(at("11")), ..total(1) };
    assert_eq!(
        books(Case::sold().wait(DAY * 3).report(far.clone(), None, Via::Webhook(at("12"))))[1],
        "12 refund -1"
    );
    assert_eq!(books(Case::sold().wait(DAY * 3).row(far))[1], "13 refund -1");
    assert_eq!(books(Case::sold().wait(DAY * 3).row(taken_back.clone()))[1], "11 refund -1");
    assert_eq!(books(Case::sold().wait(DAY * 3).look_up(taken_back))[1], "11 refund -1");
}

#[test]
fn past_250_movements_the_last_takes_the_rest() {
    let mut case = Case::sold();
    case.stored.as_mut().unwrap().movements.extend(
        [Movement { at: start(), kind: MovementKind::Refund, money: cedis(0), from_total: false }; 248],
    );
    case.webhook(total(1)).webhook(total(3));
    assert_eq!((books(&case).len(), books(&case).pop().unwrap()), (250, "10 refund -3".into()));
    assert_eq!(books(case.overrule(Observation { amount: Some(dollars(700)), ..paid(0) })).len(), 251);
}

fn attempted(time: &str) -> Observation {
    Observation { attempted_at: Some(at(time)), ..paid(9000) }
}

#[test]
fn settled_at_is_the_provider_s_time_or_else_the_best_clue() {
    type Story = fn(&mut Case) -> &mut Case;
    let stories: [(Story, &str); 13] = [
        (|case| case.webhook(Observation { settled_at: Some(at("02")), ..attempted("01") }), "02"),
        (|case| case.webhook(Observation { settled_at: Some(at("10T09:16")), ..paid(9000) }), "10T09:00"),
        (|case| case.webhook(Observation { stated_at: Some(at("09")), ..paid(9000) }), "09"),
        (|case| case.row(attempted("09")), "09"),
        (|case| case.webhook(attempted("10T06:01")), "10T09:00"),
        (|case| case.webhook(attempted("10T06:00")), "10T06:00"),
        (|case| case.look_up(says(Outcome::Pending)).wait(HOUR).look_up(attempted("09")), "10T10:00"),
        (|case| case.look_up(says(Outcome::Pending)).wait(HOUR).look_up(attempted("10T08:59")), "10T08:59"),
        (|case| case.callback(SUCCESS).wait(DAY).look_up(paid(9000)), "10T09:00"),
        (
            |case| {
                case.callback(SUCCESS)
                    .wait(HOUR)
                    .look_up(says(Outcome::Pending))
                    .wait(HOUR)
                    .look_up(paid(9000))
            },
            "10T11:00",
        ),
        (
            |case| {
                case.look_up(with(paid(9000), [Adjustment { at: Some(at("03")), ..refund("a", Done, 1) }]))
            },
            "03",
        ),
        (
            |case| {
                case.look_up(with(paid(9000), [Adjustment { at: Some(at("03")), ..refund("a", Undone, 1) }]))
            },
            "10T09:00",
        ),
        (
            |case| {
                case.row(Observation { outcome: Some(Outcome::Failed), ..attempted("10T09:00") })
                    .wait(HOUR)
                    .row(paid(9000))
            },
            "10T10:00",
        ),
    ];
    for (place, (story, expected)) in stories.into_iter().enumerate() {
        let mut case = Case::new();
        let record = story(&mut case).record();
        assert_eq!(
            (record.payment().settled_at, record.movements[0].at),
            (Some(at(expected)), at(expected)),
            "story {place}"
        );
    }
}

#[test]
fn settled_at_does_not_change_once_an_event_has_carried_it() {
    let exact = |seen| Observation { settled_at: Some(at("02")), ..seen };
    let mut case = Case::sold();
    assert_eq!(case.webhook(exact(paid(9000))).writes, 1);
    assert_eq!(case.look_up(exact(paid(9000))).record().payment().settled_at, Some(start()));

    let mut withheld = Case::new();
    withheld.source().start_at = Some(start());
    withheld.look_up(total(9000)).look_up(exact(total(9000)));
    assert_eq!(
        (withheld.events().pop().unwrap(), withheld.record().payment().settled_at),
        ("refunded 0".into(), Some(start()))
    );
}

#[test]
fn a_fee_that_came_back_stands_once_beside_the_refunds_of_its_time() {
    let refund_with_fee =
        |id, day, fee_minor| on(day, Adjustment { fee_returned_minor: fee_minor, ..refund(id, Done, 1000) });
    let mut case = Case::sold();
    case.wait(days(5));
    for (id, day, fee_minor) in
        [("a", "11", Some(15)), ("b", "11", Some(10)), ("c", "12", None), ("d", "13", Some(7))]
    {
        case.webhook(refund_with_fee(id, day, fee_minor));
    }
    let record = case.record();
    let returned: Vec<_> =
        record.movements.iter().map(|movement| record.fee_returned_with(movement)).collect();
    assert_eq!(returned, [None, Some(25), None, None, Some(7)]);
}
