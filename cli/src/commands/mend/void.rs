//! `sika void`.

use anyhow::Result;
use sika_core::{json, ledger::Voiding};
use sika_settings::Role;

use crate::{
    commands::{Chosen, note, report_order_of},
    project::Project,
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    payment: Chosen,
    /// Void this refund of the payment, and not the payment itself
    #[arg(long, value_name = "ID", value_parser = sika_api::parse_refund_id)]
    refund_id: Option<String>,
    /// Why, to be kept in its history
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Print the payment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let voiding = Voiding { refund_id: args.refund_id.clone(), note: note("--note", args.note.as_deref())? };
    let engine = args.target.connect_as(project, Role::Support).await?.signed().await.engine;
    let payment = engine.recorder().void(&args.payment.find(&engine).await?.key, voiding).await?;
    if args.json {
        say!("{}", json::to_string(&payment.payment()));
        return Ok(());
    }
    let what = args.refund_id.map_or("The recording".into(), |id| format!("The refund {id}"));
    let balance = payment.facts.held().map_or("unknown".into(), |money| money.to_string());
    say!("{what} is void. The balance of {} is {balance}.", payment.key);
    report_order_of(&engine, payment).await
}
