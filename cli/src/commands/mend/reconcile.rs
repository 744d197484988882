//! `sika reconcile`.

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sika_core::{
    SourceName,
    ledger::{Index, order::OrderRecord},
    money::Money,
    order::OrderStatus,
    time::Window,
};
use sika_engine::{
    Engine,
    operator::reconcile::{Difference, Kind, Observer},
    ports::Range,
};
use sika_providers::Source;
use sika_settings::Role;

use crate::{
    commands::{Period, report_unreadable},
    failure::Findings,
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    /// Record what the provider reports, and send the shop the events that follow from it
    #[arg(long)]
    apply: bool,
    /// Change nothing, even with --apply
    #[arg(long)]
    dry_run: bool,
    /// One difference a line, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

struct Report<'a> {
    source: &'a SourceName,
    as_json: bool,
    bar: ProgressBar,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    compared: usize,
    /// The differences that remain.
    differing: usize,
    applied: usize,
    unchecked: usize,
}

impl Counts {
    fn add(&mut self, difference: Option<&Difference>) {
        match difference {
            Some(Difference { kind: Kind::Unchecked, .. }) => return self.unchecked += 1,
            Some(Difference { applied: true, .. }) => self.applied += 1,
            Some(_) => self.differing += 1,
            None => {}
        }
        self.compared += 1;
    }

    fn summary(&self) -> String {
        let Self { compared, differing, applied, unchecked } = self;
        let unchecked = if *unchecked == 0 { String::new() } else { format!(", {unchecked} unchecked") };
        format!("{compared} compared, {differing} differ, {applied} recorded{unchecked}.")
    }
}

impl Observer for Report<'_> {
    fn compared(&mut self, difference: Option<Difference>) {
        self.bar.inc(1);
        self.counts.add(difference.as_ref());
        let Some(difference) = difference else { return };
        let line = if self.as_json { self.json(&difference) } else { self.line(&difference) };
        self.bar.suspend(|| say!("{line}"));
    }
}

impl Report<'_> {
    fn json(&self, difference: &Difference) -> String {
        #[derive(serde::Serialize)]
        struct Line<'a> {
            source: &'a SourceName,
            #[serde(flatten)]
            difference: &'a Difference,
        }
        sika_core::json::to_string(&Line { source: self.source, difference })
    }

    fn line(&self, difference: &Difference) -> String {
        let ledger = difference.ledger.as_ref().map_or("nothing".into(), |payment| {
            let sum = |minor: Option<i64>| {
                minor
                    .zip(payment.currency)
                    .map_or("unknown".into(), |(minor, currency)| Money { minor, currency }.to_string())
            };
            format!(
                "{}, {}, balance {}",
                payment.status,
                sum(payment.amount_minor),
                sum(payment.balance_minor)
            )
        });
        let id = difference.transaction_id.as_ref().map_or("?", |id| id.as_str());
        let note = match difference {
            Difference { applied: true, .. } => " [recorded]",
            Difference { predates_sika: true, .. } => {
                " [older than Sika's sweeps, so another system may have shipped it; check start_at before --apply]"
            }
            _ => "",
        };
        format!(
            "{:<9}  {}/{id}  ledger: {ledger}; provider: {}{note}",
            difference.kind.to_string(),
            self.source,
            difference.provider
        )
    }
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Processor).await?.signed().await;
    let mut window = args.period.closed_window(&calendar)?;
    // A provider that lists by the day would be asked about every day that is still to come.
    window.to = window.to.min(calendar.days(calendar.today(), calendar.today()).to);
    ensure!(window.from < window.to, "that time is still to come, so there is nothing to compare");
    let chosen = args.source.as_deref().map(|name| engine.settings().source(name)).transpose()?;
    let say = |line: String| if args.json { aside!("{line}") } else { say!("{line}") };
    let (mut compared_any, mut open) = (false, 0);
    let is_chosen = |source: &&Source| chosen.is_none_or(|chosen| chosen.name == source.name);
    let sources: Vec<&Source> = engine.settings().sources.values().filter(is_chosen).collect();
    for &source in &sources {
        if !source.has_api() {
            say(format!("{}: not compared, as Sika has no API key for it.", source.name));
            continue;
        }
        let bar =
            ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {pos} compared")?);
        let mut report = Report { source: &source.name, as_json: args.json, bar, counts: Counts::default() };
        let result =
            engine.reconciler().compare(source, window, args.apply && !args.dry_run, &mut report).await;
        report.bar.finish_and_clear();
        let counts = report.counts;
        let how = if source.can_list() {
            ""
        } else {
            " It has no list, so payments unknown to Sika cannot be found."
        };
        match &result {
            Ok(()) => say(format!("{}: {}{how}", source.name, counts.summary())),
            Err(error) => say(format!("{}: stopped after {}: {error}", source.name, counts.compared)),
        }
        compared_any = true;
        open += counts.differing + counts.unchecked + usize::from(result.is_err());
    }
    name_waiting_orders(&engine, &sources, window, say).await?;
    ensure!(compared_any, "nothing was compared: no source has an API key");
    report_unreadable(&engine)?;
    if open == 0 { Ok(()) } else { Err(Findings.into()) }
}

/// With no list, the only trace of a payment that Sika has missed is an order that still waits. Most such orders were
/// simply never paid, so they are not counted as differences.
async fn name_waiting_orders(
    engine: &Engine,
    sources: &[&Source],
    window: Window,
    say: impl Fn(String),
) -> Result<()> {
    let unlisted: Vec<&str> =
        sources.iter().filter(|source| !source.can_list()).map(|source| source.name.as_str()).collect();
    if unlisted.is_empty() {
        return Ok(());
    }
    let (mut pages, mut count) =
        (engine.store().pages::<OrderRecord>(Range::of(Index::Created.whole(), window)), 0);
    while let Some(records) = pages.next_records().await? {
        for order in records.iter().map(OrderRecord::order) {
            if matches!(order.status, OrderStatus::Unpaid | OrderStatus::Underpaid) {
                let due = Money { minor: order.due_minor, currency: order.currency };
                say(format!("waiting    {}  {}, {due} due", order.reference, order.status));
                count += 1;
            }
        }
    }
    if count > 0 {
        say(format!(
            "{count} order(s) of this period still wait. Sika cannot list the payments of {}, so look for these in the provider's statement.",
            unlisted.join(", ")
        ));
    }
    Ok(())
}
