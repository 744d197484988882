//! `sika webhooks`, and the bodies that `sika show --raw` prints.

use std::io;

use anyhow::Result;
use serde::Serialize;
use sika_core::{
    SourceName, Timestamp, TransactionId, json,
    ledger::PaymentRecord,
    logged::{Logged, Outcome},
    text,
    time::Window,
};
use sika_engine::{
    Engine,
    operator::webhook_log::{LogFilter, MAX_OF_A_PAYMENT},
};
use sika_settings::Role;
use sika_views::{calendar::Calendar, webhooks::reach};

use crate::{
    commands::{Period, row_limit, source_named},
    project::Project,
    system::target::{self, Target},
};

const PAGE: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    /// recorded, ignored, unreadable or refused
    #[arg(long, value_parser = text::variant::<Outcome>)]
    outcome: Option<Outcome>,
    #[command(flatten)]
    period: Period,
    /// The most to print [default: 50 on a terminal, else all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// One webhook a line, as JSON, with its body
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Support).await?;
    let filter = LogFilter {
        source: source_named(&engine, args.source.as_deref())?,
        outcomes: args.outcome.map_or(Outcome::ALL.into(), |outcome| vec![outcome]),
        window: engine.webhook_log().part_of(args.period.window(&calendar)?.unwrap_or(Window::ALWAYS)),
    };
    let (limit, mut count, mut before) = (row_limit(args.limit), 0, None);
    loop {
        let page = engine.webhook_log().search(&filter, before, PAGE).await?;
        for entry in &page.entries {
            if count == limit {
                aside!("There are more than these {limit}; narrow the search, or raise --limit.");
                return Ok(());
            }
            if count == 0 && !args.json {
                write_row(["RECEIVED", "SOURCE", "OUTCOME", "TRANSACTION OR REASON"])?;
            }
            count += 1;
            if args.json { write_json(entry)? } else { write_summary(entry, &calendar)? }
        }
        before = page.next;
        if before.is_none() {
            break;
        }
    }
    if count == 0 {
        aside!("No webhook matches. {}", reach(&engine));
    }
    Ok(())
}

/// Prints one payment's bodies, oldest first. What is not a body goes to standard error.
pub async fn print_raw(
    engine: &Engine,
    calendar: &Calendar,
    record: &PaymentRecord,
    as_json: bool,
) -> Result<()> {
    let entries = engine.webhook_log().of_payment(record).await?;
    for entry in &entries {
        let at = calendar.clock(entry.received_at);
        match &entry.body {
            _ if as_json => write_json(entry)?,
            Some(body) => {
                aside!("Received at {at}:");
                row!("{body}")?;
            }
            None => aside!("Received at {at}, and erased at the payer's request."),
        }
    }
    if entries.is_empty() {
        aside!("No webhook is logged for it, so Sika may have learned of it by asking. {}", reach(engine));
    } else if entries.len() >= MAX_OF_A_PAYMENT {
        aside!("These are its latest. `sika webhooks --json` has them all.");
    }
    Ok(())
}

fn write_json(entry: &Logged) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        source: &'a Option<SourceName>,
        received_at: Timestamp,
        outcome: Outcome,
        reason: &'a Option<String>,
        transaction_id: &'a Option<TransactionId>,
        body: &'a Option<String>,
    }
    let Logged { key, received_at, outcome, reason, body, .. } = entry;
    let (source, transaction_id) = (&key.source, &key.transaction_id);
    row!(
        "{}",
        json::to_string(&Line {
            source,
            received_at: *received_at,
            outcome: *outcome,
            reason,
            transaction_id,
            body
        })
    )
}

fn write_summary(entry: &Logged, calendar: &Calendar) -> io::Result<()> {
    let id = entry.key.transaction_id.as_ref().map(TransactionId::as_str);
    write_row([
        &calendar.clock(entry.received_at),
        entry.key.source.as_ref().map_or("-", SourceName::as_str),
        &entry.outcome.to_string(),
        entry.reason.as_deref().or(id).unwrap_or("-"),
    ])
}

fn write_row([at, source, outcome, about]: [&str; 4]) -> io::Result<()> {
    row!("{at:<19}  {source:<12}  {outcome:<10}  {about}")
}
