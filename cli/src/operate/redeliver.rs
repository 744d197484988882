//! `sika redeliver`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use sika_core::{
    Key, json,
    ledger::{Delivery, Index, Partition, Record},
    time::Window,
};
use sika_engine::{Engine, ports::Range};

use super::{Period, find_one, no_such_payment, progress, report_unreadable, source_named};
use crate::{project::Project, target};

#[derive(clap::Args)]
pub struct Args {
    /// One payment's transaction id. Its accepted events are sent again too
    #[arg(conflicts_with_all = ["all", "parked", "date", "from", "to"])]
    id: Option<String>,
    /// Release that payment: send one event with its present state, in place of those that were withheld
    #[arg(long, requires = "id", conflicts_with_all = ["parked", "date", "from", "to"])]
    withheld: bool,
    /// Everything that is waiting or parked, without waiting for its next retry
    #[arg(long, visible_alias = "waiting", conflicts_with_all = ["parked", "withheld"])]
    all: bool,
    /// Only what is parked
    #[arg(long)]
    parked: bool,
    #[command(flatten)]
    period: Period,
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the payments as JSON, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    if let Some(id) = args.id.as_ref().filter(|_| args.withheld) {
        return release(&args.target.connect(project).await?.engine, id, &args).await;
    }
    let window = args.period.window()?;
    let accepted_too = !args.all && !args.parked;
    let ranges = match window {
        _ if args.all => vec![
            Range::of(Partition::waiting(), Window::ALWAYS),
            Range::of(Partition::parked(), Window::ALWAYS),
        ],
        _ if args.parked => vec![Range::of(Partition::parked(), Window::ALWAYS)],
        Some(window) => vec![Range::of(Index::Created.whole(), window)],
        None if args.id.is_some() => Vec::new(),
        None => bail!(
            "say what to send again: an id, --all for everything waiting or parked, or --date, --from and --to"
        ),
    };
    let engine = args.target.connect(project).await?.engine;
    ensure!(engine.settings().destination().is_some(), "deliver = false, so nothing can be sent");
    let source = source_named(&engine, args.source.as_deref())?;

    // Redelivering moves a payment within the index being read, so all are chosen before any is touched.
    let (mut keys, mut events): (BTreeSet<Key>, usize) = Default::default();
    let mut choose = |record: Record| {
        let is_sent =
            |delivery: Delivery| delivery.is_owed() || (accepted_too && delivery != Delivery::Withheld);
        let kinds: Vec<String> =
            record.outbox.events.iter().filter(|e| is_sent(e.delivery)).map(|e| e.kind.to_string()).collect();
        let is_wanted = source.as_ref().is_none_or(|source| *source == record.key.source)
            && window.is_none_or(|window| window.contains(record.created_at));
        if is_wanted && !kinds.is_empty() && keys.insert(record.key.clone()) {
            events += kinds.len();
            if args.json {
                println!("{}", json::to_string(&record.payment()));
            } else if args.dry_run {
                println!("{}  {}", record.key, kinds.join(", "));
            }
        }
    };
    if let Some(id) = &args.id {
        let record =
            find_one(&engine, id, args.source.as_deref()).await?.ok_or_else(|| no_such_payment(id))?;
        if let Some(why) = record.withheld() {
            eprintln!("Its withheld events stay so, because {why}. Add --withheld to release it.");
        }
        choose(record);
    }
    for range in ranges {
        let mut pages = engine.pages(range);
        while let Some(records) = pages.next_records().await? {
            records.into_iter().for_each(&mut choose);
        }
    }

    if !args.dry_run {
        let bar = progress(keys.len());
        let each =
            stream::iter(&keys).map(|key| engine.redeliver::<Record>(key, accepted_too)).buffer_unordered(10);
        each.inspect_ok(|()| bar.inc(1)).try_collect::<()>().await?;
        bar.finish_and_clear();
    }
    let summary = format!("{} {events} event(s) of {} payment(s).", args.verb(), keys.len());
    args.say(&summary);
    report_unreadable(&engine)
}

/// Lets the shop know of a payment whose events were withheld. It works while `deliver` is false, too.
async fn release(engine: &Engine, id: &str, args: &Args) -> Result<()> {
    let record = find_one(engine, id, args.source.as_deref()).await?.ok_or_else(|| no_such_payment(id))?;
    let Some(why) = record.withheld() else {
        args.say(&format!("{} is not withheld, so nothing was queued.", record.key));
        return Ok(());
    };
    let record = if args.dry_run {
        record
    } else {
        engine.release(&record.key).await?.ok_or_else(|| no_such_payment(id))?
    };
    if args.json {
        println!("{}", json::to_string(&record.payment()));
    }
    args.say(&format!(
        "{} 1 event with the present state of {}, which is {}. It was withheld because {why}.",
        args.verb(),
        record.key,
        record.status()
    ));
    if engine.settings().destination().is_none() {
        args.say("While deliver = false, that event waits.");
    }
    Ok(())
}

impl Args {
    fn verb(&self) -> &'static str {
        if self.dry_run { "Would queue" } else { "Queued" }
    }

    /// Prints a line for people, which must stay out of the JSON.
    fn say(&self, line: &str) {
        if self.json { eprintln!("{line}") } else { println!("{line}") }
    }
}
