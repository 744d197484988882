//! `sika demo`: the real system, simulated providers and a slow shop, all on 127.0.0.1.

mod day;
mod open;
mod shop;
mod stage;

use std::{
    collections::BTreeMap,
    fs::File,
    io::Write,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use sika_core::{ledger::Partition, money::Money, time::Window};
use sika_engine::{Engine, ports::Range};
use sika_settings::Settings;
use sika_simulator::Sale;

use self::{
    day::{Day, ORDERS, Tally, reference_of},
    shop::{Books, HANDLER_TAKES, Shop},
    stage::Stage,
};
use crate::{failure::Findings, project::Project};

const GIVE_UP_AFTER: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Write the events that the shop received to this file, one a line, to try your own handler on
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Stay running, with an order that you can pay in a browser
    #[arg(long, conflicts_with = "events")]
    open: bool,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    if args.open {
        return open::run(project).await;
    }
    let create =
        |path: PathBuf| File::create(&path).with_context(|| format!("{} cannot be written", path.display()));
    let events_file = args.events.map(create).transpose()?;
    let began = Instant::now();
    let open_shop = |settings: &Settings| {
        let shop = Shop::new(settings.destination_secrets.clone());
        (shop.clone(), shop.router())
    };
    let (stage, shop) =
        Stage::start(&["webrabbit", "mtn-momo", "stripe", "wave", "mpesa"], None, open_shop).await?;
    let Stage { engine, simulator, url, .. } = &stage;
    let settings = engine.settings();

    say!(
        "A shop takes {ORDERS} orders through Web Rabbit, MTN MoMo, Stripe, Wave and M-Pesa, all simulated."
    );
    say!(
        "Its handler needs {} s for each event, and ships each reference once, on order.paid.\n",
        HANDLER_TAKES.as_secs()
    );
    let client = sika_runtime::client_builder().build()?;
    let day = Day { settings, simulator, shop: &shop, url, client, tally: Default::default() };
    try_join_all((0..ORDERS).map(|number| day.order(number))).await?;
    try_join_all(settings.sources.keys().map(|name| day.forge(name.as_str()))).await?;
    let tally = day.tally.into_inner()?;
    let asked = simulator.accounts().iter().map(|account| account.starts().len()).sum();
    print_sent(&tally, asked);

    let mut sales: Vec<Sale> =
        simulator.accounts().iter().flat_map(|account| account.sales().to_vec()).collect();
    sales.iter_mut().for_each(|sale| sale.reference = tally.orders.get(&sale.id).cloned());
    while began.elapsed() < GIVE_UP_AFTER && (!agree(&shop.books(), &sales) || is_delivering(engine).await?) {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    if let Some(mut file) = events_file {
        file.write_all(&shop.books().bodies)?;
    }
    let is_right = print_received(&shop.books(), &sales)
        && tally.forgeries_refused == tally.forgeries
        && asked == tally.attempts;
    let verdict =
        if is_right { "Every order shipped once, and the books agree" } else { "SOMETHING WENT WRONG" };
    say!("\n{verdict} ({} s).", began.elapsed().as_secs());
    if is_right { Ok(()) } else { Err(Findings.into()) }
}

async fn is_delivering(engine: &Engine) -> Result<bool> {
    let payments = engine.ports().table.query(&Range::of(Partition::waiting(), Window::ALWAYS)).await?;
    let orders = engine.ports().orders.query(&Range::of(Partition::waiting(), Window::ALWAYS)).await?;
    Ok(payments.len() + orders.len() > 0)
}

/// Whether the shop has each sale's balance, refunded total and chargeback total, and each order's sum.
fn agree(books: &Books, sales: &[Sale]) -> bool {
    let is_right = |sale: &Sale| {
        books.payments.get(&sale.id).is_some_and(|payment| {
            (payment.balance_minor, payment.refunded_minor, payment.chargeback_minor)
                == (Some(sale.balance()), sale.refunded(), sale.charged_back())
        })
    };
    let has_right_sum = |reference: String| {
        let own = sales.iter().filter(|sale| sale.reference.as_ref() == Some(&reference));
        books.orders.get(&reference).map(|order| order.paid_minor) == Some(own.map(Sale::balance).sum())
    };
    sales.iter().all(is_right) && (0..ORDERS).map(reference_of).all(has_right_sum)
}

/// `asked` is how often the providers have asked a customer to pay.
fn print_sent(tally: &Tally, asked: usize) {
    say!("What the shop asked for");
    say!("  {:>4} requests to start {} payments, each sent twice at once", tally.requests, tally.attempts);
    say!("  {asked:>4} prompts and pages reached a customer\n");
    say!("What the customers did");
    say!("  {:>4} orders paid in two parts, through two providers", tally.paid_in_two_parts);
    say!("  {:>4} order paid twice", tally.paid_twice);
    say!("  {:>4} order paid before the shop registered it\n", tally.registered_late);
    say!("What the providers did");
    say!(
        "  {:>4} posts of {} webhooks, each replayed up to 5 times, some at once",
        tally.posts,
        tally.webhooks
    );
    say!("  {:>4} acknowledged, the slowest in {} ms", tally.acknowledged, tally.slowest.as_millis());
    say!("  {:>4} webhooks never sent", tally.lost);
    say!("  {:>4} payments failed before they succeeded", tally.failed_attempts);
    say!("  {:>4} approval corrected later, with no webhook", tally.corrections);
    say!("  {:>4} payment refunded in part", tally.refunds);
    say!("  {:>4} payment disputed in part, and the dispute lost", tally.disputes);
    say!("  {:>4} forged webhooks, of which {} were refused\n", tally.forgeries, tally.forgeries_refused);
}

/// Whether it is all as it should be.
fn print_received(books: &Books, sales: &[Sale]) -> bool {
    let never = (0..ORDERS).filter(|&number| !books.shipped.contains(&reference_of(number))).count();
    // The shop's own check must not hide a repeat by Sika, so one counts as a second shipment.
    let twice = books.announced_again.len();
    let once = books.shipped.len() - twice;
    say!("What the shop received");
    for (kind, count) in &books.events {
        say!("  {count:>4} {kind}");
    }
    say!("  {once:>4} orders shipped once, {twice} twice, {never} never");

    for order in books.orders.values().filter(|order| order.excess_minor > 0) {
        let excess = Money { minor: order.excess_minor, currency: order.currency };
        say!("       {}: the customer is owed {excess}", order.reference);
    }
    for payment in books.payments.values() {
        let (Some(currency), Some(order)) = (payment.currency, &payment.reference) else { continue };
        let money = |minor: Option<i64>| Money { minor: minor.unwrap_or(0), currency };
        let (paid, left) = (money(payment.amount_minor), money(payment.balance_minor));
        for (minor, how) in [(payment.refunded_minor, "refunded"), (payment.chargeback_minor, "charged back")]
        {
            if minor > 0 {
                say!("       {order}: {paid} paid, {} {how}, {left} left", money(Some(minor)));
            }
        }
    }

    let mut totals = BTreeMap::new();
    for sale in sales {
        let zero = Money { minor: 0, ..sale.money };
        let (ours, theirs) = totals.entry(sale.money.currency.code()).or_insert((zero, zero));
        ours.minor += books.payments.get(&sale.id).and_then(|payment| payment.balance_minor).unwrap_or(0);
        theirs.minor += sale.balance();
    }
    for (ours, theirs) in totals.values() {
        say!("       {ours} in the shop's books, {theirs} at the providers");
    }
    (once, twice, never) == (ORDERS as usize, 0, 0)
        && ["order.overpaid", "order.refunded", "payment.refunded", "payment.disputed"]
            .iter()
            .all(|&kind| books.events.contains_key(kind))
        && agree(books, sales)
        && books.badly_signed == 0
}
