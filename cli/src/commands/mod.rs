//! The commands that run to an end, and the options that they share.

pub mod begin;
pub mod doctor;
pub mod look;
pub mod mend;
pub mod period;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sika_core::{
    Reference, SourceName, json,
    ledger::{Contradiction, PaymentRecord, Record, order::OrderRecord},
    money::{Currency, Money, Unit},
    text,
};
use sika_engine::{Engine, Error, store::Added};
use sika_views::story;

use self::period::Period;
use crate::failure::Findings;

/// Something to search for. A blank one is a script's variable that was never set, and would find every payment.
fn not_blank(text: &str) -> Result<String, &'static str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c.is_control());
    if text::as_meant(text).is_empty() { Err("it must not be blank") } else { Ok(text.to_owned()) }
}

/// A person's note for the history, unless it is blank. `name` is what an error calls it.
pub fn note(name: &str, typed: Option<&str>) -> Result<Option<String>> {
    sika_api::parse_note(typed.unwrap_or_default()).map_err(|rule| anyhow::anyhow!("{name} is {rule}"))
}

/// Whether a payment or a refund was new, to follow its name.
pub fn recorded(added: Added) -> &'static str {
    match added {
        Added::Now => "is recorded",
        Added::Earlier => "was recorded already",
    }
}

/// A payment or an order as the API gives it.
fn public_json(engine: &Engine, record: &impl Record) -> String {
    json::to_string(&record.public(engine.store().pay_links().as_ref()))
}

/// Says how the order of `payment` stands, if it has one.
async fn report_order_of(engine: &Engine, payment: PaymentRecord) -> Result<()> {
    for order in engine.search().orders_for("", &[payment]).await? {
        say!("The order {} is {}.", order.reference, story::order_standing(&order));
    }
    Ok(())
}

/// An amount in major units, as a person typed or pasted it. `name` is what an error calls it.
pub fn positive_amount(name: &str, typed: &str, currency: Currency) -> Result<Money> {
    let money =
        Money::parse(&text::as_meant(typed), currency, Unit::Major).with_context(|| name.to_owned())?;
    ensure!(money.minor > 0, "{name} must be above 0");
    Ok(money)
}

/// One recorded payment.
#[derive(clap::Args)]
struct Chosen {
    /// The transaction id
    id: String,
    /// Its source, if two share the id
    #[arg(long)]
    source: Option<String>,
}

impl Chosen {
    async fn find(&self, engine: &Engine) -> Result<PaymentRecord> {
        find_one(engine, &self.id, self.source.as_deref()).await?.ok_or_else(|| no_such_payment(&self.id))
    }
}

/// One recorded payment, or one registered order.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").args(["id", "order"]).required(true))]
struct Either {
    /// The transaction id
    id: Option<String>,
    /// Its source, if two share the id
    #[arg(long)]
    source: Option<String>,
    /// An order, in place of a payment
    #[arg(long, value_name = "REFERENCE", conflicts_with = "source")]
    order: Option<Reference>,
}

impl Either {
    /// The payment, when no order is named.
    async fn payment(&self, engine: &Engine) -> Result<PaymentRecord> {
        Chosen { id: self.id.clone().unwrap_or_default(), source: self.source.clone() }.find(engine).await
    }
}

async fn find_order(engine: &Engine, reference: &Reference) -> Result<OrderRecord> {
    engine.orders().get(reference).await?.ok_or_else(|| no_such_order(reference))
}

fn no_such_order(reference: &Reference) -> anyhow::Error {
    anyhow::anyhow!(
        "no order is registered with the reference {reference}; `sika orders` lists those that are, and \
         `sika list --reference` finds payments with or without an order"
    )
}

/// The most rows to print, given `--limit`.
fn row_limit(limit: Option<usize>) -> usize {
    limit.unwrap_or(if io::stdout().is_terminal() { 50 } else { usize::MAX })
}

/// The source called `name`, if a name was given. It may have been removed from the settings.
fn source_named(engine: &Engine, name: Option<&str>) -> Result<Option<SourceName>> {
    Ok(name.map(|name| engine.settings().source_name(name)).transpose()?.cloned())
}

/// The one payment with this id, if there is any.
async fn find_one(engine: &Engine, id: &str, source: Option<&str>) -> Result<Option<PaymentRecord>> {
    match engine.search().one(id, source_named(engine, source)?.as_ref()).await {
        Err(Error::Contradiction(Contradiction::SeveralSources(names))) => {
            bail!("several sources have this id; add --source with one of {}", names.join(", "))
        }
        found => Ok(found?.map(|stored| stored.value)),
    }
}

fn no_such_payment(id: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "no payment has the id {id}; `sika list {id}` also searches references and phone numbers, and \
         `sika refresh {id} --source NAME` asks the provider"
    )
}

/// Ends a command that has read pages of records: it names those that could not be read, and then fails.
fn report_unreadable(engine: &Engine) -> Result<()> {
    let items = engine.store().unreadable();
    for item in &items {
        aside!("Left out: {item}");
    }
    if items.is_empty() { Ok(()) } else { Err(Findings.into()) }
}

/// A bar on standard error, which stays hidden unless that is a terminal.
fn progress(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64).with_style(style)
}
