//! The books as CSV, for `sika export` and the console's downloads.

use anyhow::Result;
use sika_core::{SourceName, money::Currency, text, time::Window};
use sika_engine::{
    Engine,
    operator::books::{self, BookedMovement, Movements, Summary, Totals},
};

use crate::calendar::Calendar;

const COLUMNS: [&str; 13] = [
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
    "net",
    "payer_name",
];
const SUMMARY_COLUMNS: [&str; 7] = ["source", "currency", "payments", "collected", "returned", "fees", "net"];

/// Which movements a sheet is of.
pub struct Scope {
    /// When the money moved.
    pub window: Window,
    /// Only this source.
    pub source: Option<SourceName>,
}

impl Scope {
    /// Whether it covers `source`.
    pub fn has(&self, source: &SourceName) -> bool {
        self.source.as_ref().is_none_or(|wanted| wanted == source)
    }
}

/// One row for each source and currency.
pub async fn summary(engine: &Engine, scope: &Scope) -> Result<Vec<u8>> {
    let mut rows = vec![SUMMARY_COLUMNS.map(str::to_owned)];
    let summary = books::add_up(engine.store(), scope.window, |_, source| source.clone()).await?;
    for (source, totals) in summary.iter().filter(|(source, _)| scope.has(source)) {
        let currency = totals.currency;
        rows.push([
            as_text(source.as_str()),
            currency.to_string(),
            totals.payments.to_string(),
            currency.format(totals.collected),
            currency.format(totals.returned),
            if_known(currency, totals.fees()),
            if_known(currency, totals.net()),
        ]);
    }
    encode(rows)
}

/// One row for each movement, then a total for each currency. It is made a piece at a time, in constant memory.
pub struct Rows<'a> {
    scope: &'a Scope,
    calendar: &'a Calendar,
    heading: Option<[String; COLUMNS.len()]>,
    /// `None` once the totals are written.
    movements: Option<Movements<'a>>,
    totals: Summary<()>,
}

impl<'a> Rows<'a> {
    /// The rows of `scope`. Nothing is read yet.
    pub fn new(engine: &'a Engine, calendar: &'a Calendar, scope: &'a Scope) -> Self {
        let (heading, movements) =
            (Some(COLUMNS.map(str::to_owned)), Some(Movements::new(engine.store(), scope.window)));
        Self { scope, calendar, heading, movements, totals: Summary::default() }
    }

    /// The next piece of the file; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(movements) = &mut self.movements else { return Ok(None) };
        let mut rows: Vec<_> = self.heading.take().into_iter().collect();
        let enter = |line: BookedMovement<'_>| {
            if self.scope.has(&line.record.key.source) {
                self.totals.add((), Totals::of(line));
                rows.push(row(line, self.calendar));
            }
        };
        if !movements.next(enter).await? {
            self.movements = None;
            rows.extend(self.totals.iter().map(|((), totals)| total_row(totals)));
        }
        encode(rows).map(Some)
    }
}

fn row(line: BookedMovement<'_>, calendar: &Calendar) -> [String; COLUMNS.len()] {
    let (payment, money) = (line.record.payment(), line.movement.money);
    let cell = |value: Option<String>| as_text(&value.unwrap_or_default());
    [
        calendar.stamp(line.movement.at),
        line.movement.kind.to_string(),
        as_text(payment.source.as_str()),
        payment.provider.to_string(),
        as_text(payment.transaction_id.as_str()),
        cell(payment.reference),
        cell(payment.provider_reference),
        cell(payment.payer.phone),
        money.currency.to_string(),
        money.currency.format(money.minor),
        if_known(money.currency, line.fee()),
        if_known(money.currency, line.net()),
        cell(payment.payer.name),
    ]
}

fn total_row(totals: Totals) -> [String; COLUMNS.len()] {
    let currency = totals.currency;
    COLUMNS.map(|column| match column {
        "kind" => "total".to_owned(),
        "currency" => currency.to_string(),
        "amount" => currency.format(totals.kept()),
        "fee" => if_known(currency, totals.fees()),
        "net" => if_known(currency, totals.net()),
        _ => String::new(),
    })
}

fn if_known(currency: Currency, minor: Option<impl Into<i128>>) -> String {
    minor.map(|minor| currency.format(minor)).unwrap_or_default()
}

fn encode<const N: usize>(rows: Vec<[String; N]>) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for row in rows {
        csv.write_record(row)?;
    }
    Ok(csv.into_inner()?)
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
    text::visible(value).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests;
