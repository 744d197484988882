//! `sika reconcile`.

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sika_core::{SourceName, money::Money, text};
use sika_engine::reconcile::{Difference, Observer};
use sika_settings::Role;

use super::{Period, report_unreadable};
use crate::{
    Findings,
    project::Project,
    target::{self, Target},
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
    open: usize,
    applied: usize,
}

impl Observer for Report<'_> {
    fn compared(&mut self, difference: Option<Difference>) {
        self.bar.inc(1);
        let Some(difference) = difference else { return };
        *(if difference.applied { &mut self.applied } else { &mut self.open }) += 1;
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
            text::word(&difference.kind),
            self.source,
            difference.provider
        )
    }
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Processor).await?;
    let mut window = args.period.closed_window(&calendar)?;
    // A provider that lists by the day would be asked about every day that is still to come.
    window.to = window.to.min(calendar.days(calendar.today(), calendar.today()).to);
    ensure!(window.from < window.to, "that time is still to come, so there is nothing to compare");
    let chosen = args.source.as_deref().map(|name| engine.settings().source(name)).transpose()?;
    let say = |line: String| if args.json { aside!("{line}") } else { say!("{line}") };
    let (mut compared_any, mut open) = (false, 0);
    for source in engine
        .settings()
        .sources
        .values()
        .filter(|source| chosen.is_none_or(|chosen| chosen.name == source.name))
    {
        if !source.has_api() {
            say(format!("{}: not compared, as Sika has no API key for it.", source.name));
            continue;
        }
        let bar =
            ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {pos} compared")?);
        let mut report = Report { source: &source.name, as_json: args.json, bar, open: 0, applied: 0 };
        let result = engine.reconcile(source, window, args.apply && !args.dry_run, &mut report).await;
        let (count, how) = (
            report.bar.position(),
            if source.can_list() {
                ""
            } else {
                " It has no list, so payments unknown to Sika cannot be found."
            },
        );
        report.bar.finish_and_clear();
        match &result {
            Ok(()) => say(format!(
                "{}: {count} compared, {} differ, {} recorded.{how}",
                source.name, report.open, report.applied
            )),
            Err(error) => say(format!("{}: stopped after {count}: {error}", source.name)),
        }
        compared_any = true;
        open += report.open + usize::from(result.is_err());
    }
    ensure!(compared_any, "nothing was compared: no source has an API key");
    report_unreadable(&engine)?;
    if open == 0 { Ok(()) } else { Err(Findings.into()) }
}
