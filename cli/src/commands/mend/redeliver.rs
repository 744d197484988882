//! `sika redeliver`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use sika_core::{
    Reference, json,
    ledger::{Delivery, Index, Partition, PaymentRecord, order::OrderRecord},
    time::Window,
};
use sika_engine::{Engine, ports::Range, store::RecordKind};
use sika_settings::Role;

use crate::{
    commands::{
        Period, find_one, find_order, no_such_payment, progress, public_json, report_unreadable, source_named,
    },
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// One payment's transaction id. Its accepted events are sent again too
    #[arg(conflicts_with_all = ["all", "parked", "date", "month", "from", "to"])]
    id: Option<String>,
    /// One order, in place of a payment. Its accepted events are sent again too
    #[arg(long, value_name = "REFERENCE", conflicts_with_all = ["id", "source", "withheld", "all", "parked", "date", "month", "from", "to"])]
    order: Option<Reference>,
    /// Release that payment: send one event with its present state, in place of those that were withheld
    #[arg(long, requires = "id", conflicts_with_all = ["parked", "date", "month", "from", "to"])]
    withheld: bool,
    /// Everything that is waiting or parked, without waiting for its next retry
    #[arg(long, visible_alias = "waiting", conflicts_with_all = ["parked", "withheld"])]
    all: bool,
    /// Only what is parked
    #[arg(long)]
    parked: bool,
    #[command(flatten)]
    period: Period,
    /// Only this source, and so no orders
    #[arg(long)]
    source: Option<String>,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the payments and orders as JSON, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    if let Some(id) = args.id.as_ref().filter(|_| args.withheld) {
        return release(&engine, id, &args).await;
    }
    let window = args.period.window(&calendar)?;
    let runs = match window {
        _ if args.all => vec![(Partition::waiting(), Window::ALWAYS), (Partition::parked(), Window::ALWAYS)],
        _ if args.parked => vec![(Partition::parked(), Window::ALWAYS)],
        Some(window) => vec![(Index::Created.whole(), window)],
        None if args.id.is_some() || args.order.is_some() => Vec::new(),
        None => bail!(
            "say what to send again: an id, --order, --all for everything waiting or parked, or --date, --from and --to"
        ),
    };

    engine.deliveries().check_is_on()?;
    let source = source_named(&engine, args.source.as_deref())?;

    // Redelivering moves a record within the index being read, so all are chosen before any is touched.
    let (mut payments, mut orders) =
        (Choice::<PaymentRecord>::new(&engine, &args, window), Choice::new(&engine, &args, window));
    if let Some(id) = &args.id {
        let record =
            find_one(&engine, id, args.source.as_deref()).await?.ok_or_else(|| no_such_payment(id))?;
        if let Some(why) = record.withheld() {
            aside!("Its withheld events stay so, because {why}. Add --withheld to release it.");
        }
        payments.add(&record);
    }
    if let Some(reference) = &args.order {
        orders.add(&find_order(&engine, reference).await?);
    }
    payments
        .add_all(&engine, &runs, |record| source.as_ref().is_none_or(|source| *source == record.key.source))
        .await?;
    if source.is_none() {
        orders.add_all(&engine, &runs, |_: &OrderRecord| true).await?;
    }

    if !args.dry_run {
        orders.send(&engine).await?;
        payments.send(&engine).await?;
    }
    let whose = match (payments.keys.len(), orders.keys.len()) {
        (0, orders) if args.order.is_some() => format!("{orders} order(s)"),
        (payments, 0) => format!("{payments} payment(s)"),
        (payments, orders) => format!("{payments} payment(s) and {orders} order(s)"),
    };
    args.say(&format!("{} {} event(s) of {whose}.", args.verb(), payments.events + orders.events));
    report_unreadable(&engine)
}

/// The records of one kind whose events are to be sent again.
struct Choice<'a, T: RecordKind> {
    engine: &'a Engine,
    args: &'a Args,
    window: Window,
    keys: BTreeSet<T::Key>,
    events: usize,
}

impl<'a, T: RecordKind> Choice<'a, T> {
    fn new(engine: &'a Engine, args: &'a Args, window: Option<Window>) -> Self {
        Self { engine, args, window: window.unwrap_or(Window::ALWAYS), keys: BTreeSet::new(), events: 0 }
    }

    /// Takes `record`, and prints it, if it has something to send.
    fn add(&mut self, record: &T) {
        let is_sent = |delivery: Delivery| {
            delivery.is_owed() || (self.args.accepted_too() && delivery != Delivery::Withheld)
        };
        let events = record.outbox().events.iter().filter(|event| is_sent(event.delivery));
        let kinds: Vec<String> = events.map(|event| event.kind.to_string()).collect();
        if kinds.is_empty()
            || !self.window.contains(record.created_at())
            || !self.keys.insert(record.key().clone())
        {
            return;
        }
        self.events += kinds.len();
        if self.args.json {
            say!("{}", public_json(self.engine, record));
        } else if self.args.dry_run {
            say!("{}  {}", record.key(), kinds.join(", "));
        }
    }

    async fn add_all(
        &mut self,
        engine: &Engine,
        runs: &[(Partition, Window)],
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<()> {
        for (partition, window) in runs {
            let mut pages = engine.store().pages(Range::of(partition.clone(), *window));
            while let Some(records) = pages.next_records().await? {
                records.into_iter().filter(&is_wanted).for_each(|record| self.add(&record));
            }
        }
        Ok(())
    }

    async fn send(&self, engine: &Engine) -> Result<()> {
        let (bar, deliveries) = (progress(self.keys.len()), engine.deliveries());
        let each =
            stream::iter(&self.keys).map(|key| deliveries.redeliver::<T>(key, self.args.accepted_too()));
        each.buffer_unordered(10).map_ok(|_| bar.inc(1)).try_collect::<()>().await?;
        bar.finish_and_clear();
        Ok(())
    }
}

/// Lets the shop know of a payment whose events were withheld. It works while `deliver` is false, too.
async fn release(engine: &Engine, id: &str, args: &Args) -> Result<()> {
    let record = find_one(engine, id, args.source.as_deref()).await?.ok_or_else(|| no_such_payment(id))?;
    let Some(why) = record.withheld() else {
        args.say(&format!("{} is not withheld, so nothing was queued.", record.key));
        return Ok(());
    };
    let record = if args.dry_run { record } else { engine.registry().release(&record.key).await? };
    if args.json {
        say!("{}", json::to_string(&record.payment()));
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
    fn accepted_too(&self) -> bool {
        !self.all && !self.parked
    }

    fn verb(&self) -> &'static str {
        if self.dry_run { "Would queue" } else { "Queued" }
    }

    /// Prints a line for people, which must stay out of the JSON.
    fn say(&self, line: &str) {
        if self.json { aside!("{line}") } else { say!("{line}") }
    }
}
