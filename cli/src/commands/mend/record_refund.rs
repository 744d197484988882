//! `sika record-refund`.

use anyhow::Result;
use sika_core::{
    json,
    ledger::{Contradiction, RecordedRefund},
    money::Money,
};
use sika_settings::Role;

use crate::{
    commands::{
        Chosen,
        period::{Moment, moment},
        positive_amount, recorded,
    },
    project::Project,
    system::target::{self, Target},
};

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
    /// When it went back, such as 2026-10-05T14:30 or yesterday [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Moment>,
    /// Print the payment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    let record = args.payment.find(&engine).await?;
    engine.settings().source_in_use(record.key.source.as_str())?;
    let currency = record.payment().currency.ok_or(Contradiction::NoAmount)?;
    let money = positive_amount("--amount", &args.amount, currency)?;
    let refund =
        RecordedRefund { id: args.refund_id.clone(), money, at: args.at.map(|moment| moment.at(&calendar)) };

    let (record, added) = engine.registry().record_refund(&record.key, refund).await?;
    let payment = record.payment();
    if args.json {
        say!("{}", json::to_string(&payment));
        return Ok(());
    }
    let outcome = recorded(added);
    let balance = Money { minor: payment.balance_minor.unwrap_or_default(), currency };
    say!("The refund {} of {money} {outcome}. The balance of {} is {balance}.", args.refund_id, record.key);
    Ok(())
}
