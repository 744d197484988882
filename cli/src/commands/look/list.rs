//! `sika list`.

use std::io;

use anyhow::{Context, Result};
use sika_core::{
    json,
    ledger::{PaymentRecord, Record},
    payment::Status,
    phone, text,
    time::Window,
};
use sika_engine::operator::{attention::Attention, search::Filter};
use sika_settings::Role;
use sika_views::{as_json, calendar::Calendar, story};

use super::listing::{Listing, PAGE};
use crate::{
    commands::{Period, not_blank, report_unreadable, row_limit, source_named},
    project::Project,
    system::target::{self, Target},
};

const HEADING: [&str; 9] =
    ["FIRST SEEN", "SOURCE", "STATUS", "AMOUNT", "BALANCE", "PHONE", "SHOP", "TRANSACTION", "REFERENCE"];

#[derive(clap::Args)]
pub struct Args {
    /// A phone number, an e-mail address, a reference, a provider's reference or a transaction id
    #[arg(value_parser = not_blank)]
    search: Vec<String>,
    /// The payer's number, such as "024 000 0001" or +233240000001
    #[arg(long, visible_alias = "payer", value_name = "NUMBER")]
    phone: Option<String>,
    /// Your reference
    #[arg(long, value_parser = not_blank)]
    reference: Option<String>,
    /// The provider's or the network's reference
    #[arg(long, value_name = "REFERENCE", value_parser = not_blank)]
    provider_reference: Option<String>,
    /// pending, failed, approved, mismatched or reversed
    #[arg(long, value_parser = text::variant::<Status>)]
    status: Option<Status>,
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    #[command(flatten)]
    period: Period,
    /// Only payments that have a concern or a failing delivery, with the reasons
    #[arg(long)]
    attention: bool,
    /// The most to print [default: 50 on a terminal, else all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// One payment a line, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let payer = args.phone.as_ref().map(|number| {
        phone::readings(number).context("--phone: write it like 024 000 0001 or +233240000001")
    });
    let payer = payer.transpose()?;
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Support).await?;
    let window = args.period.window(&calendar)?.unwrap_or(Window::ALWAYS);
    let filter = Filter {
        source: source_named(&engine, args.source.as_deref())?,
        status: args.status,
        reference: args.reference.clone(),
        provider_reference: args.provider_reference.clone(),
        payer,
        window,
    };

    let typed = args.search.join(" ");
    let listing = if args.attention && typed.is_empty() {
        Listing::Needy(Attention::new(engine.store()))
    } else {
        Listing::Search(async |after| engine.search().typed(&typed, &filter, after, PAGE).await, None)
    };
    let is_wanted =
        |record: &PaymentRecord| !args.attention || (record.needs_attention() && filter.matches(record));
    let write = |place, record: &PaymentRecord| {
        if place == 0 && !args.json {
            write_row(HEADING)?;
        }
        write_payment(record, &args, &calendar)
    };
    let has_any = listing.print(row_limit(args.limit), is_wanted, write).await?;
    if !has_any && args.attention {
        aside!("No matching payment needs attention.");
    } else if !has_any {
        aside!(
            "No payment matches. Try the whole phone number, e-mail address, reference or id, with fewer filters. \
             If the payer has a receipt, `sika reconcile --date D` asks the provider."
        );
    }
    report_unreadable(&engine)
}

fn write_payment(record: &PaymentRecord, args: &Args, calendar: &Calendar) -> io::Result<()> {
    if args.json {
        let line = if args.attention {
            as_json::with_reasons(record, None)
        } else {
            json::to_string(&record.payment())
        };
        return row!("{line}");
    }
    let payment = record.payment();
    let cells = [
        &calendar.clock(record.created_at),
        payment.source.as_str(),
        &story::standing(record),
        &story::amount(record),
        &story::balance(record).map_or("-".into(), |money| money.to_string()),
        payment.payer.phone.as_deref().unwrap_or("-"),
        story::shop_state(record),
        payment.transaction_id.as_str(),
        payment.reference.as_deref().unwrap_or("-"),
    ];
    write_row(cells)?;
    if args.attention {
        for reason in story::reasons(record, calendar) {
            row!("    {reason}")?;
        }
    }
    Ok(())
}

/// The widths are fixed, so that the first rows can be printed before the last are known.
fn write_row([at, source, status, amount, balance, phone, shop, id, reference]: [&str; 9]) -> io::Result<()> {
    row!(
        "{at:<19}  {source:<12}  {status:<13}  {amount:>13}  {balance:>13}  {phone:<14}  {shop:<15}  {id:<16}  {reference}"
    )
}
