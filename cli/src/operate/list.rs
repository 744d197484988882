//! `sika list`.

use std::io;

use anyhow::{Context, Result};
use sika_core::{
    json,
    ledger::{Kept, Record},
    payment::Status,
    phone, text,
    time::Window,
};
use sika_engine::{Engine, attention::Attention, search::Filter, typed_search::Search};

use super::{Period, as_json, not_blank, report_unreadable, row_limit, source_named, story};
use crate::{
    calendar::Calendar,
    project::Project,
    target::{self, Target},
};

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

/// Where the payments of a listing come from.
enum Listing<'a> {
    All(Search<'a>),
    /// Those of a search's results that need attention.
    FoundAndNeedy(Search<'a>),
    /// Those that need attention and pass a filter. They have indexes of their own, so no other payment is read.
    Needy(Attention<'a>, Filter),
}

impl<'a> Listing<'a> {
    async fn new(engine: &'a Engine, args: &Args, filter: Filter) -> Result<Self> {
        if args.attention && args.search.is_empty() {
            return Ok(Self::Needy(Attention::new(engine), filter));
        }
        let search = Search::new(engine, &args.search.join(" "), filter).await?;
        Ok(if args.attention { Self::FoundAndNeedy(search) } else { Self::All(search) })
    }

    /// The next payments, of which there may be none for now; `None` at the end.
    async fn next(&mut self) -> Result<Option<Vec<Record>>> {
        let keep = |page: Option<Vec<Record>>, is_wanted: &dyn Fn(&Record) -> bool| {
            page.map(|records| records.into_iter().filter(is_wanted).collect())
        };
        Ok(match self {
            Self::All(search) => search.next().await?,
            Self::FoundAndNeedy(search) => keep(search.next().await?, &Record::needs_attention),
            Self::Needy(attention, filter) => keep(attention.next().await?, &|record| filter.matches(record)),
        })
    }
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let payer = args.phone.as_ref().map(|number| {
        phone::readings(number).context("--phone: write it like 024 000 0001 or +233240000001")
    });
    let payer = payer.transpose()?;
    let Target { engine, calendar, .. } = args.target.connect(project).await?;
    let window = args.period.window(&calendar)?.unwrap_or(Window::ALWAYS);
    let filter = Filter {
        source: source_named(&engine, args.source.as_deref())?,
        status: args.status,
        reference: args.reference.clone(),
        provider_reference: args.provider_reference.clone(),
        payer,
        window,
    };
    let limit = row_limit(args.limit);

    let mut listing = Listing::new(&engine, &args, filter).await?;
    let mut count = 0;
    while let Some(records) = listing.next().await? {
        for record in &records {
            if count == limit {
                aside!("There are more than these {limit}; narrow the search, or raise --limit.");
                return report_unreadable(&engine);
            }
            if count == 0 && !args.json {
                write_row([
                    "FIRST SEEN",
                    "SOURCE",
                    "STATUS",
                    "AMOUNT",
                    "PHONE",
                    "SHOP",
                    "TRANSACTION",
                    "REFERENCE",
                ])?;
            }
            count += 1;
            write_payment(record, &args, &calendar)?;
        }
    }
    if count == 0 && args.attention {
        aside!("No such payment needs attention.");
    } else if count == 0 {
        aside!(
            "No payment matches. If the payer has a receipt, `sika reconcile --date D` asks the provider."
        );
    }
    report_unreadable(&engine)
}

fn write_payment(record: &Record, args: &Args, calendar: &Calendar) -> io::Result<()> {
    if args.json {
        let line =
            if args.attention { as_json::with_reasons(record) } else { json::to_string(&record.payment()) };
        return row!("{line}");
    }
    let payment = record.payment();
    let cells = [
        &calendar.clock(record.created_at),
        payment.source.as_str(),
        &payment.status.to_string(),
        &story::amount(record),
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
fn write_row([at, source, status, amount, phone, shop, id, reference]: [&str; 8]) -> io::Result<()> {
    row!("{at:<19}  {source:<12}  {status:<10}  {amount:>13}  {phone:<14}  {shop:<15}  {id:<16}  {reference}")
}
