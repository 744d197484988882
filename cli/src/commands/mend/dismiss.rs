//! `sika dismiss`.

use anyhow::{Result, ensure};
use sika_core::ledger::Record;
use sika_settings::Role;

use crate::{
    commands::{Either, find_order, no_such_order, no_such_payment},
    project::Project,
    system::target,
};

/// What the history has room for.
pub const MAX_NOTE_BYTES: usize = 1000;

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
    let note = args.note.filter(|note| !note.trim().is_empty());
    ensure!(
        note.as_ref().is_none_or(|note| note.len() <= MAX_NOTE_BYTES),
        "--note is over {MAX_NOTE_BYTES} bytes"
    );
    let engine = args.target.connect_as(project, Role::Support).await?.signed().await.engine;
    if let Some(reference) = &args.chosen.order {
        let order = find_order(&engine, reference).await?;
        if has_concern(&order) {
            engine.orders().dismiss(reference, note).await?.ok_or_else(|| no_such_order(reference))?;
        }
        report(&order);
    } else {
        let record = args.chosen.payment(&engine).await?;
        if has_concern(&record) {
            let gone = || no_such_payment(record.key.transaction_id.as_str());
            engine.registry().dismiss(&record.key, note).await?.ok_or_else(gone)?;
        }
        report(&record);
    }
    Ok(())
}

fn has_concern(record: &impl Record) -> bool {
    record.concerns().next().is_some()
}

/// Says what became of the concerns that `record` had.
fn report(record: &impl Record) {
    if !has_concern(record) {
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
