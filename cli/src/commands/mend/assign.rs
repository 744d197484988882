//! `sika assign`.

use anyhow::Result;
use sika_core::{Reference, ledger::Mover};
use sika_settings::Role;
use sika_views::story;

use crate::{
    commands::{Chosen, find_order, public_json},
    project::Project,
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    payment: Chosen,
    /// The registered order that it pays for. It counts as recorded, even if a callback gave less. If it then
    /// covers the order, the shop ships
    #[arg(long, value_name = "REFERENCE")]
    order: Reference,
    /// Take it even from an order that has shipped on it. That order sends order.refunded, and gets a concern
    #[arg(long)]
    force: bool,
    /// Print the order as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let engine = args.target.connect_as(project, Role::Support).await?.signed().await.engine;
    let record = args.payment.find(&engine).await?;
    let mover = if args.force { Mover::Force } else { Mover::Operator };
    let record = engine.orders().assign(&record.key, &args.order, mover).await?;

    let order = find_order(&engine, &args.order).await?;
    if args.json {
        say!("{}", public_json(&engine, &order));
    } else {
        say!(
            "{} belongs to the order {}, which is {}.",
            record.key,
            args.order,
            story::order_standing(&order)
        );
    }
    let Some(share) = order.shares.iter().find(|share| share.key == record.key) else {
        aside!("The order does not list it; `sika show --order` says why.");
        return Ok(());
    };
    if let Some(why) = order.left_out(share) {
        aside!("It is not counted, because {why}.");
    }
    Ok(())
}
