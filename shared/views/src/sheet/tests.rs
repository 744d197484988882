use std::collections::BTreeMap;

use jiff::civil::date;
use sika_core::{
    Timestamp,
    money::Money,
    time::{DAY, HOUR, MINUTE},
};
use sika_simulation::{Faults, Outside, World};
use sika_simulator::{Cause, Sale, Step, sample_id};

use super::*;

#[test]
fn outside_text_stays_text_in_a_spreadsheet() {
    for (value, cell) in [
        ("order-1042", "order-1042"),
        ("019260001742", "'019260001742"),
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("+233240000001", "'+233240000001"),
        ("MAR-26", "'MAR-26"),
        ("a;=1+1", "a;'=1+1"),
        ("a\u{202e}b", r"a\u202eb"),
        ("", ""),
    ] {
        assert_eq!(as_text(value), cell);
    }
}

/// Sells something every 150 minutes, from 5 October to 3 December. Some of it goes back, days later.
async fn trade(outside: Outside, source: &'static str, currency: Currency) {
    let later = |number: u64| match number % 7 {
        0 => vec![Step::Refund(700)],
        1 => vec![Step::OpenDispute(1500), Step::LoseDispute(0)],
        2 => vec![Step::Refund(300), Step::Refund(200)],
        _ => Vec::new(),
    };
    let mut plan = Vec::new();
    for number in 0..570 {
        let sold_at = outside.now() + MINUTE * 150 * number as u32;
        let steps = [Step::Approve].into_iter().chain(later(number));
        plan.extend(steps.zip(0..).map(|(step, place)| (sold_at + (DAY * 2 + HOUR) * place, number, step)));
    }
    plan.sort_by_key(|(at, ..)| *at);
    for (at, number, step) in plan {
        outside.sleep_until(at).await;
        let key = {
            let mut state = outside.state();
            let account = state.account(source);
            let (id, minor) = (sample_id(&account.source, number), 2000 + number as i64 * 37);
            account.open(Sale::new(id.clone(), None, Money { minor, currency }, at));
            account.source.key(id.parse().unwrap())
        };
        for callback in outside.happen(&key, step) {
            assert_eq!(outside.post(source, &callback), 200);
        }
    }
}

/// The provider's own count of sales, sum collected, sum returned and fees, between two instants.
fn providers_own(world: &World, source: &str, from: &str, to: &str) -> [i64; 4] {
    let window = Window::between(from.parse().ok(), to.parse().ok());
    let [mut payments, mut collected, mut returned, mut fees] = [0; 4];
    for sale in world.state().account(source).sales() {
        for entry in sale.entries.iter().filter(|entry| window.contains(entry.at)) {
            if entry.cause == Cause::Collection {
                payments += 1;
                collected += entry.minor;
                fees += sale.fee().minor;
            } else {
                returned -= entry.minor;
            }
        }
    }
    [payments, collected, returned, fees]
}

fn read(csv: &[u8]) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv).deserialize().map(Result::unwrap).collect()
}

fn minor(cell: &str) -> Option<i64> {
    cell.replace('.', "").parse().ok()
}

#[test]
fn a_month_with_refunds_chargebacks_two_currencies_and_summer_time_equals_the_providers_own_books() {
    let settings = sika_simulation::settings(|file, _| {
        file["timezone"] = "America/New_York".into();
        file["sources"].as_object_mut().unwrap().retain(|name, _| name == "paystack" || name == "stripe");
    });
    let calendar = Calendar::of(&settings.config).unwrap();
    let mut world = World::new(1, settings, Faults::default());
    world.state().tick_every = HOUR;
    world.spawn(trade(world.clone(), "paystack", Currency::GHS));
    world.run(trade(world.clone(), "stripe", "USD".parse().unwrap()));
    world.run_for(DAY);

    let (engine, window) = (world.engine(), calendar.days(date(2026, 11, 1), date(2026, 11, 30)));
    let (summary, rows) = world.run(async move {
        let (scope, mut file) = (Scope { window, source: None }, Vec::new());
        let mut rows = Rows::new(&engine, &calendar, &scope);
        while let Some(piece) = rows.next().await.unwrap() {
            file.extend(piece);
        }
        (read(&summary(&engine, &scope).await.unwrap()), read(&file))
    });

    assert_eq!(summary.len(), 2);
    for (line, (source, currency)) in summary.iter().zip([("paystack", "GHS"), ("stripe", "USD")]) {
        // New York's clocks go back on 1 November, so the month is an hour longer than 30 days.
        let [payments, collected, returned, fees] =
            providers_own(&world, source, "2026-11-01T04:00:00Z", "2026-12-01T05:00:00Z");
        let in_utc = providers_own(&world, source, "2026-11-01", "2026-12-01");
        assert!(returned > 0 && in_utc[1] != collected, "the month's edges matter");
        let net = collected - returned - fees;
        assert_eq!((line["source"].as_str(), line["currency"].as_str()), (source, currency));
        assert_eq!(
            ["payments", "collected", "returned", "fees", "net"].map(|column| minor(&line[column])),
            [payments, collected, returned, fees, net].map(Some)
        );

        let (totals, own): (Vec<_>, Vec<_>) =
            rows.iter().filter(|row| row["currency"] == currency).partition(|row| row["kind"] == "total");
        let sum = |column: &str| own.iter().map(|row| minor(&row[column])).sum::<Option<i64>>();
        assert_eq!([sum("amount"), sum("net")], [collected - returned, net].map(Some));
        assert_eq!(
            ["amount", "fee", "net"].map(|column| minor(&totals[0][column])),
            [collected - returned, fees, net].map(Some)
        );
        for kind in ["payment", "refund", "reversal"] {
            assert!(own.iter().any(|row| row["kind"] == kind), "{source} has a {kind}");
        }
        assert!(own.iter().all(|row| row["time"].starts_with("2026-11-")));
        assert!(own.iter().all(|row| window.contains(row["time"].parse::<Timestamp>().unwrap())));
    }
}
