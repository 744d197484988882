//! `sika show` and `sika refresh`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use sika_core::{Key, json, ledger::Record};
use sika_engine::Engine;
use sika_providers::Credential;

use super::{as_json, find_one, no_such_payment, story};
use crate::{project::Project, target};

#[derive(clap::Args)]
pub struct Args {
    /// The transaction id
    id: String,
    /// Its source, if two share the id or Sika has no record of it
    #[arg(long)]
    source: Option<String>,
    /// Print the payment as JSON; `show` adds its events, history and concerns
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn show(project: &Project, args: Args) -> Result<()> {
    let engine = args.target.connect(project).await?.engine;
    let record = find_one(&engine, &args.id, args.source.as_deref())
        .await?
        .ok_or_else(|| no_such_payment(&args.id))?;
    let mut out = io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", as_json::whole(&record)?)?);
    }
    tell(&mut out, &record)
}

pub async fn refresh(project: &Project, args: Args) -> Result<()> {
    let engine = args.target.connect(project).await?.engine;
    let key = match (find_one(&engine, &args.id, args.source.as_deref()).await?, &args.source) {
        (Some(record), _) => record.key,
        (None, Some(name)) => {
            let source = engine.settings().source(name)?;
            source.key(source.provider.parse_id(&args.id)?)
        }
        (None, None) => return Err(no_such_payment(&args.id)),
    };
    let record = look_up(&engine, &key).await?;
    let mut out = io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", json::to_string(&record.payment()))?);
    }
    tell(&mut out, &record)
}

/// Asks the provider now, or says why that cannot be done.
pub async fn look_up(engine: &Engine, key: &Key) -> Result<Record> {
    let source = engine.settings().source(key.source.as_str())?;
    if !source.has_api() && !source.needs.is_empty() {
        bail!("{} cannot be asked without {}", source.name, source.variable(Credential::ApiKey.suffix()));
    } else if !source.can_look_up(&key.transaction_id) {
        bail!("{} has no lookup for this payment", source.kind.name);
    }
    engine
        .refresh(key)
        .await?
        .with_context(|| format!("neither Sika nor {} has a record of it", source.kind.name))
}

fn tell(out: &mut impl Write, record: &Record) -> Result<()> {
    writeln!(out, "Payment {}", record.key.transaction_id)?;
    for (label, value) in story::details(record) {
        writeln!(out, "  {label:<13} {value}")?;
    }
    writeln!(out, "\nWhat happened (UTC)")?;
    for moment in story::timeline(record) {
        writeln!(out, "  {}  {:<12}  {}", story::clock(moment.at), moment.kind, moment.text)?;
    }
    Ok(())
}
