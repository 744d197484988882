//! `sika list`.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use sika_core::{json, ledger::Record, payment::Status, phone, text, time::Window};
use sika_engine::{search::Filter, typed_search::Search};

use super::{Period, not_blank, report_unreadable, source_named, story};
use crate::{project::Project, target};

const LIMIT_ON_A_TERMINAL: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// A phone number, a reference, a provider's reference or a transaction id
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
    let payer = args.phone.map(|number| {
        phone::e164(&number, None).context("--phone: write it like 024 000 0001 or +233240000001")
    });
    let (payer, window) = (payer.transpose()?, args.period.window()?.unwrap_or(Window::ALWAYS));
    let engine = args.target.connect(project).await?.engine;
    let filter = Filter {
        source: source_named(&engine, args.source.as_deref())?,
        status: args.status,
        reference: args.reference,
        provider_reference: args.provider_reference,
        payer,
        window,
    };
    let limit =
        args.limit.unwrap_or(if io::stdout().is_terminal() { LIMIT_ON_A_TERMINAL } else { usize::MAX });

    let mut search = Search::new(&engine, &args.search.join(" "), filter).await?;
    let (mut out, mut count) = (io::BufWriter::new(io::stdout()), 0);
    while let Some(records) = search.next().await? {
        for record in &records {
            if count == limit {
                out.flush()?;
                eprintln!("There are more than these {limit}; narrow the search, or raise --limit.");
                return report_unreadable(&engine);
            }
            if count == 0 && !args.json {
                write_row(
                    &mut out,
                    [
                        "HEARD (UTC)",
                        "SOURCE",
                        "STATUS",
                        "AMOUNT",
                        "PHONE",
                        "SHOP",
                        "TRANSACTION",
                        "REFERENCE",
                    ],
                )?;
            }
            count += 1;
            if args.json {
                writeln!(out, "{}", json::to_string(&record.payment()))?
            } else {
                write_payment(&mut out, record)?
            }
        }
        out.flush()?;
    }
    if count == 0 {
        eprintln!(
            "No payment matches. If the payer has a receipt, `sika reconcile --date D` asks the provider."
        );
    }
    report_unreadable(&engine)
}

fn write_payment(out: &mut impl Write, record: &Record) -> io::Result<()> {
    let payment = record.payment();
    let cells = [
        &story::clock(record.created_at),
        payment.source.as_str(),
        &payment.status.to_string(),
        &story::amount(record),
        payment.payer.phone.as_deref().unwrap_or("-"),
        story::shop_state(record),
        payment.transaction_id.as_str(),
        payment.reference.as_deref().unwrap_or("-"),
    ];
    write_row(out, cells)
}

/// The widths are fixed, so that the first rows can be printed before the last are known.
fn write_row(
    out: &mut impl Write,
    [at, source, status, amount, phone, shop, id, reference]: [&str; 8],
) -> io::Result<()> {
    writeln!(
        out,
        "{at:<19}  {source:<9}  {status:<10}  {amount:>13}  {phone:<14}  {shop:<15}  {id:<16}  {reference}"
    )
}
