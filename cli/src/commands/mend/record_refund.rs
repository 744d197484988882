//! `sika record-refund`.

use anyhow::{Context, Result, ensure};
use sika_core::{
    json,
    ledger::Contradiction,
    money::{Money, Unit},
};
use sika_engine::store::Added;
use sika_settings::Role;

use crate::{commands::Chosen, project::Project, system::target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    payment: Chosen,
    /// Your name for this refund. Recording it again under the same one changes nothing
    #[arg(long, value_name = "ID", value_parser = sika_api::parse_refund_id)]
    refund_id: String,
    /// How much went back, in major units of the payment's currency
    #[arg(long)]
    amount: String,
    /// Print the payment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let engine = args.target.connect_as(project, Role::Support).await?.signed().await.engine;
    let record = args.payment.find(&engine).await?;
    engine.settings().source(record.key.source.as_str())?;
    let currency = record.payment().currency.ok_or(Contradiction::NoAmount)?;
    let money = Money::parse(&args.amount, currency, Unit::Major).context("--amount")?;
    ensure!(money.minor > 0, "--amount must be above 0");

    let (record, added) = engine.registry().record_refund(&record.key, &args.refund_id, money).await?;
    let payment = record.payment();
    if args.json {
        say!("{}", json::to_string(&payment));
        return Ok(());
    }
    let outcome = match added {
        Added::Now => "is recorded",
        Added::Earlier => "was recorded already",
    };
    let balance = Money { minor: payment.balance_minor.unwrap_or_default(), currency };
    say!("The refund {} of {money} {outcome}. The balance of {} is {balance}.", args.refund_id, record.key);
    Ok(())
}
