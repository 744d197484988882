//! `sika export`.

use std::{collections::BTreeMap, io};

use anyhow::Result;
use sika_core::{
    ledger::{Movement, MovementKind, Record},
    money::Currency,
    text,
    time::Window,
};
use sika_engine::books::Movements;

use super::{day, report_unreadable, source_named};
use crate::{project::Project, target};

const COLUMNS: [&str; 11] = [
    "time",
    "kind",
    "source",
    "provider",
    "transaction_id",
    "reference",
    "provider_reference",
    "payer_phone",
    "currency",
    "amount",
    "fee",
];

#[derive(clap::Args)]
pub struct Args {
    /// The UTC day: 2026-10-05, today or yesterday
    #[arg(long, value_parser = day)]
    date: Window,
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let engine = args.target.connect(project).await?.engine;
    let source = source_named(&engine, args.source.as_deref())?;
    let mut csv = csv::Writer::from_writer(io::stdout());
    let mut totals: BTreeMap<&str, (Currency, i128, i128)> = BTreeMap::new();
    write(&mut csv, COLUMNS)?;

    let mut movements = Movements::new(&engine, args.date);
    let mut enter = |record: &Record, movement: &Movement| {
        if source.as_ref().is_some_and(|source| *source != record.key.source) {
            return Ok(());
        }
        let (payment, currency) = (record.payment(), movement.money.currency);
        let fee = payment.fee_minor.filter(|_| movement.kind == MovementKind::Payment);
        let total = totals.entry(currency.code()).or_insert((currency, 0, 0));
        (total.1, total.2) =
            (total.1 + i128::from(movement.money.minor), total.2 + i128::from(fee.unwrap_or(0)));
        let cell = |value: Option<&str>| as_text(value.unwrap_or_default());
        let row = [
            &movement.at.to_string(),
            &text::word(&movement.kind),
            &as_text(payment.source.as_str()),
            &payment.provider.to_string(),
            &as_text(payment.transaction_id.as_str()),
            &cell(payment.reference.as_deref()),
            &cell(payment.provider_reference.as_deref()),
            &cell(payment.payer.phone.as_deref()),
            currency.code(),
            &currency.format(movement.money.minor),
            &fee.map(|fee| currency.format(fee)).unwrap_or_default(),
        ];
        write(&mut csv, row)
    };
    while movements.next(&mut enter).await? {}

    for (currency, net, fees) in totals.into_values() {
        write(
            &mut csv,
            [
                "",
                "total",
                "",
                "",
                "",
                "",
                "",
                "",
                currency.code(),
                &currency.format(net),
                &currency.format(fees),
            ],
        )?;
    }
    csv.flush()?;
    report_unreadable(&engine)
}

fn write(csv: &mut csv::Writer<io::Stdout>, row: [&str; COLUMNS.len()]) -> Result<()> {
    csv.write_record(row).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("writing CSV: {other:?}"),
    })
}

/// Puts an apostrophe before anything that a spreadsheet would take for a formula, a number or a date.
fn as_text(value: &str) -> String {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let guard = |part: &str| {
        let lower = part.to_lowercase();
        let may_be_date = MONTHS.iter().any(|month| lower.starts_with(month))
            && part.contains(|c: char| c.is_ascii_digit());
        let is_safe = part.is_empty()
            || (part.starts_with(char::is_alphabetic) && !may_be_date && lower != "true" && lower != "false");
        if is_safe { part.to_owned() } else { format!("'{part}") }
    };
    // Where the list separator is a semicolon, as in French, a new cell starts after each one.
    value.split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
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
            ("", ""),
        ] {
            assert_eq!(super::as_text(value), cell);
        }
    }
}
