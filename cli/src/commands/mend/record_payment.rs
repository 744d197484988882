//! `sika record-payment`.

use anyhow::Result;
use sika_core::{Key, Reference, TransactionId, json, ledger::Recording, money::Currency};
use sika_settings::Role;

use crate::{
    commands::{
        note,
        period::{Moment, moment},
        positive_amount, recorded, report_order_of,
    },
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// The provider's id or receipt, or your own number for cash or a transfer. Recording it again changes nothing
    id: TransactionId,
    /// Where the money came: a source, or by-hand for cash or a transfer
    #[arg(long)]
    source: String,
    /// How much came, in major units
    #[arg(long)]
    amount: String,
    /// Its currency, such as GHS
    #[arg(long)]
    currency: Currency,
    /// The order that it pays for. If it covers the order, the shop ships
    #[arg(long, value_name = "REFERENCE")]
    order: Option<Reference>,
    /// When it came, such as 2026-10-05T14:30 or yesterday [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Moment>,
    /// How you know, to be kept in its history
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Print the payment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let (money, note) =
        (positive_amount("--amount", &args.amount, args.currency)?, note("--note", args.note.as_deref())?);
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    let key = Key { source: engine.settings().source_in_use(&args.source)?.clone(), transaction_id: args.id };
    let settled_at = args.at.map(|moment| moment.at(&calendar));
    let (payment, added) =
        engine.recorder().record(&key, Recording { money, order: args.order, settled_at, note }).await?;
    if args.json {
        say!("{}", json::to_string(&payment.payment()));
        return Ok(());
    }
    let outcome = recorded(added);
    say!("The payment {} of {money} {outcome}.", payment.key);
    report_order_of(&engine, payment).await
}
