//! `sika orders`.

use std::io;

use anyhow::Result;
use sika_core::{
    Reference,
    ledger::{Record, Storable, order::OrderRecord},
    money::Money,
    order::OrderStatus,
    text,
    time::Window,
};
use sika_engine::{
    Engine,
    operator::{attention::Attention, search::OrderFilter},
};
use sika_settings::Role;
use sika_views::{as_json, calendar::Calendar, story};

use super::{
    listing::{Listing, PAGE},
    show,
};
use crate::{
    commands::{Period, no_such_order, public_json, report_unreadable, row_limit},
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// Show this order, with its payments. Letter case, spaces and punctuation do not matter
    reference: Option<Reference>,
    /// unpaid, underpaid, paid, refunded, cancelled or expired
    #[arg(long, value_parser = text::variant::<OrderStatus>)]
    status: Option<OrderStatus>,
    #[command(flatten)]
    period: Period,
    /// Only orders that have a concern or a failing delivery, with the reasons
    #[arg(long)]
    attention: bool,
    /// The most to print [default: 50 on a terminal, else all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// One order a line, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Support).await?;
    let window = args.period.window(&calendar)?.unwrap_or(Window::ALWAYS);
    let filter = OrderFilter { reference: None, status: args.status, window };
    let is_wanted =
        |order: &OrderRecord| filter.matches(order) && (!args.attention || order.needs_attention());

    if let Some(reference) = &args.reference {
        for (place, order) in meant_by(&engine, reference).await?.iter().enumerate() {
            if !is_wanted(order) {
                aside!("The order {} is {}, and does not match.", order.reference, order.status());
            } else if args.json {
                write_order(&engine, order, &args, &calendar)?;
            } else {
                if place > 0 {
                    row!("")?;
                }
                show::tell_order(&engine, order, &calendar).await?;
            }
        }
        return Ok(());
    }

    let listing = if args.attention {
        Listing::Needy(Attention::new(engine.store()))
    } else {
        Listing::Search(async |after| engine.search().orders(&filter, after, PAGE).await, None)
    };
    let write = |place, order: &OrderRecord| {
        if place == 0 && !args.json {
            write_row(["REGISTERED", "STATUS", "AMOUNT", "PAID", "SHOP", "REFERENCE"])?;
        }
        write_order(&engine, order, &args, &calendar)
    };
    let has_any = listing.print(row_limit(args.limit), is_wanted, write).await?;
    if !has_any && args.attention {
        aside!("No matching order needs attention.");
    } else if !has_any {
        aside!("No order matches. The shop registers each one with POST /v1/orders.");
    }
    report_unreadable(&engine)
}

/// The order with exactly this reference, or else those that it fits in another spelling.
async fn meant_by(engine: &Engine, reference: &Reference) -> Result<Vec<OrderRecord>> {
    let orders = match engine.orders().get(reference).await? {
        Some(order) => vec![order],
        None => engine.search().orders_for(reference.as_str(), &[]).await?,
    };
    if orders.is_empty() { Err(no_such_order(reference)) } else { Ok(orders) }
}

fn write_order(engine: &Engine, record: &OrderRecord, args: &Args, calendar: &Calendar) -> io::Result<()> {
    if args.json && args.attention {
        return row!("{}", as_json::with_reasons(record, engine.store().pay_links().as_ref()));
    } else if args.json {
        return row!("{}", public_json(engine, record));
    }
    let order = record.order();
    write_row([
        &calendar.clock(order.created_at),
        &order.status.to_string(),
        &record.terms.amount.to_string(),
        &Money { minor: order.paid_minor, currency: order.currency }.to_string(),
        story::shop_state(record),
        order.reference.as_str(),
    ])?;
    if args.attention {
        for reason in story::reasons(record, calendar) {
            row!("    {reason}")?;
        }
    }
    Ok(())
}

fn write_row([at, status, amount, paid, shop, reference]: [&str; 6]) -> io::Result<()> {
    row!("{at:<19}  {status:<9}  {amount:>13}  {paid:>13}  {shop:<15}  {reference}")
}
