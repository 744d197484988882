//! `sika link`.

use anyhow::{Context, Result, bail, ensure};
use sika_core::{
    Reference,
    ledger::{
        Contradiction,
        order::{OrderRecord, Terms},
    },
    money::Currency,
    pay_link::PayLinks,
    text,
};
use sika_engine::{Engine, Error};
use sika_settings::Role;

use crate::{
    commands::{
        period::{Moment, moment},
        positive_amount, public_json,
    },
    project::{Project, random_token},
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// What is owed, such as 80.00
    #[arg(long)]
    amount: String,
    /// Such as GHS
    #[arg(long, value_name = "CODE")]
    currency: Currency,
    /// What it is for, in words for the payer
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The order's reference. The same command with the same one gives the same link [default: a new one, link-…]
    #[arg(long)]
    reference: Option<Reference>,
    /// When it expires if it is not paid, such as 2026-10-05T18:00 [default: never]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    expires_at: Option<Moment>,
    /// Print the order as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } =
        args.target.connect_as(project, Role::Support).await?.signed().await;
    let terms = Terms {
        description: description("--description", args.description.as_deref().unwrap_or_default())?,
        expires_at: args.expires_at.map(|moment| moment.at(&calendar)),
        ..Terms::owing(positive_amount("--amount", &args.amount, args.currency)?)
    };
    let reference = args.reference.unwrap_or(reference_for(&random_token()?));
    let order = register(&engine, &reference, terms).await?;
    if args.json {
        say!("{}", public_json(&engine, &order));
    } else {
        aside!("The order {} is for {}.", order.reference, order.terms.amount);
        say!("{}", links(&engine)?.url(&order));
    }
    Ok(())
}

/// The reference that follows from a random `draw`.
pub fn reference_for(draw: &str) -> Reference {
    let digest = ring::digest::digest(&ring::digest::SHA256, draw.as_bytes());
    format!("link-{}", hex::encode(&digest.as_ref()[..6])).parse().expect("that is a reference")
}

/// An order's description as a person typed it, unless that is blank. `name` is what an error calls it.
pub fn description(name: &str, typed: &str) -> Result<Option<String>> {
    let typed = Some(text::as_meant(typed)).filter(|typed| !typed.is_empty());
    let parsed = typed.map(|typed| sika_api::parse_description(&typed)).transpose();
    parsed.map_err(|rule| anyhow::anyhow!("{name} must be {rule}"))
}

/// The addresses of the pay pages, or what to do about there being none.
pub fn links(engine: &Engine) -> Result<PayLinks> {
    engine.store().pay_links().context(
        "there is no pay page; give [checkout] a name and sources in the settings, then restart `sika dev` or run `sika deploy`",
    )
}

/// Registers an order, unless its page could not take its money.
pub async fn register(engine: &Engine, reference: &Reference, terms: Terms) -> Result<OrderRecord> {
    links(engine)?;
    let currency = terms.amount.currency;
    ensure!(
        engine.settings().offered_sources().any(|source| source.takes(currency)),
        "none of the pay page's sources takes {currency}, so nobody could pay that link"
    );
    match engine.orders().register(reference, terms).await {
        Err(Error::Contradiction(Contradiction::OrderAmount(amount))) => {
            bail!("the order {reference} is for {amount}; give another reference for another amount")
        }
        registered => Ok(registered?.0),
    }
}
