//! `sika forget`.

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use sika_settings::Role;

use crate::{commands::not_blank, failure::Findings, project::Project, system::target};

#[derive(clap::Args)]
pub struct Args {
    /// The payer's phone number or e-mail address
    #[arg(value_name = "PHONE_OR_EMAIL", required = true, value_parser = not_blank)]
    payer: Vec<String>,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let target = args.target.connect_as(project, Role::Processor).await?.signed().await;
    let key = target.engine.settings().ledger_key.as_ref().context(
        "these settings are from an earlier Sika, and have no key for an erasure's marks; finish the upgrade first",
    )?;
    // A number is often typed with its spaces and no quotes.
    let person = target.engine.eraser().identify(&args.payer.join(" ")).await?;
    let bar =
        ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {pos} items read")?);
    let erasure = target.engine.eraser().forget(&person, key, &|count| bar.inc(count as u64)).await?;
    bar.finish_and_clear();

    match (erasure.payments.len(), erasure.orders.len(), erasure.webhooks) {
        (0, 0, 0) if erasure.attempts > 0 => {}
        (0, 0, 0) => say!("No payment, order or webhook has that payer's details."),
        (payments, orders, webhooks) => say!(
            "Erased the payer from {payments} payment(s) and {orders} order(s), and the bodies of {webhooks} webhook(s). \
             The money records stay."
        ),
    }
    if erasure.attempts > 0 {
        say!("Erased the payer from {} attempt(s).", erasure.attempts);
    }
    for contact in &person.shared {
        say!("Other payers have used {} too, so their payments keep it.", contact.as_str());
    }
    for record in &erasure.still_named {
        say!("Kept: the id or reference of {record} holds the number or address, and cannot change.");
    }
    if let count @ 1.. = target.dead_letters().await? {
        say!(
            "Not searched: {count} dead letter(s), kept for 14 days. `sika redrive --dry-run --json` shows them. \
             A redrive does not bring the payer back."
        );
    }
    for item in &erasure.unreadable {
        aside!("Not searched: {item}");
    }
    if erasure.unreadable.is_empty() { Ok(()) } else { Err(Findings.into()) }
}
