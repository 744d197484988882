//! `sika cancel` and `sika reopen`.

use anyhow::Result;
use sika_core::{
    Reference,
    ledger::{Record, order::OrderRecord},
};
use sika_engine::Engine;
use sika_settings::Role;
use sika_views::{calendar::Calendar, story};

use crate::{
    commands::{
        period::{Moment, moment},
        public_json,
    },
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct CancelArgs {
    /// The order's reference
    reference: Reference,
    /// Print the order as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

#[derive(clap::Args)]
pub struct ReopenArgs {
    #[command(flatten)]
    order: CancelArgs,
    /// When it expires if it is not paid, such as 2026-10-05T18:00 [default: never]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    expires_at: Option<Moment>,
}

pub async fn cancel(project: &Project, args: CancelArgs) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    args.report(&engine, &engine.orders().cancel(&args.reference).await?, &calendar);
    Ok(())
}

pub async fn reopen(project: &Project, ReopenArgs { order: args, expires_at }: ReopenArgs) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    let expires_at = expires_at.map(|moment| moment.at(&calendar));
    args.report(&engine, &engine.orders().reopen(&args.reference, expires_at).await?, &calendar);
    Ok(())
}

impl CancelArgs {
    fn report(&self, engine: &Engine, order: &OrderRecord, calendar: &Calendar) {
        if self.json {
            return say!("{}", public_json(engine, order));
        }
        say!("The order {} is {}.", order.reference, story::order_standing(order));
        if let Some(at) = order.order().expires_at.filter(|_| !order.is_closed() && order.paid_at.is_none()) {
            say!("It expires at {}.", calendar.clock(at));
        }
        for concern in order.concerns() {
            say!("It needs attention: {}.", concern.detail);
        }
    }
}
