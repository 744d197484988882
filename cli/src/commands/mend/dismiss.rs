//! `sika dismiss`.

use anyhow::Result;
use sika_core::ledger::Record;
use sika_settings::Role;

use crate::{
    commands::{Either, find_order, note},
    project::Project,
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: Either,
    /// What you did about it, to be kept in its history
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let note = note("--note", args.note.as_deref())?;
    let engine = args.target.connect_as(project, Role::Support).await?.signed().await.engine;
    if let Some(reference) = &args.chosen.order {
        let order = find_order(&engine, reference).await?;
        engine.orders().dismiss(reference, note).await?;
        report(&order);
    } else {
        let record = args.chosen.payment(&engine).await?;
        engine.registry().dismiss(&record.key, note).await?;
        report(&record);
    }
    Ok(())
}

/// Says what became of the concerns that `record` had.
fn report(record: &impl Record) {
    if record.concerns().next().is_none() {
        say!("{} has no open concern, so nothing was changed.", record.key());
    }
    for concern in record.concerns() {
        say!("Dismissed for {}: {}", record.key(), concern.detail);
    }
    if record.outbox().is_failing() {
        say!(
            "It needs attention until the shop accepts its event. Fix the shop, then `sika redeliver --all`."
        );
    }
}
