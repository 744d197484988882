//! The sale that the options of `sika send` describe, and what happens to it.

use anyhow::{Context, Result, ensure};
use sika_aws::now;
use sika_core::{
    money::{Currency, Money, Unit},
    phone::{self, Country},
};
use sika_providers::Source;
use sika_simulator::{Feature, Format, Sale, Step, default_currency, sample_id};

use super::Args;
use crate::simulate::{Order, Verdict};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Outcome {
    Pending,
    Approved,
    Failed,
    Refunded,
    Reversed,
    Corrected,
    Disputed,
    DisputeWon,
    DisputeLost,
}

/// The sale that the options describe.
pub fn sale(source: &Source, args: &Args) -> Result<Sale> {
    let currency = args.currency.unwrap_or_else(|| default_currency(source));
    if let Some(only) = source.profile.only_currency {
        ensure!(currency == only, "--currency: {} is paid only in {only}", source.name);
    }
    let money = Money::parse(&args.amount, currency, Unit::Major).context("--amount")?;
    let id = args.id.clone().unwrap_or_else(|| sample_id(source, fastrand::u64(..)));
    let id = source.provider.parse_id(&id).context("--id")?.to_string();
    let mut sale = Sale::new(id, args.reference.clone(), money, now());
    if let Some(typed) = &args.phone {
        let home = source.country.or(Country::of(currency)).or(Country::of(Currency::GHS));
        let number = phone::e164(typed, home)
            .context("--phone: write it with its country's code, like +233240000001")?;
        sale.phone = number[1..].to_owned();
    }
    Ok(sale)
}

/// What the simulated provider must do to `sale` for the outcome.
pub fn order(source: &Source, args: &Args, sale: Sale) -> Result<Order> {
    let whole = sale.money;
    let part = |amount: &Option<String>, flag: &'static str| match amount {
        Some(amount) => {
            Money::parse(amount, whole.currency, Unit::Major).map(|part| part.minor).context(flag)
        }
        None => Ok(whole.minor),
    };
    let claim = || {
        ensure!(Format::of(source).has(Feature::Disputes), "{} has no disputes", source.kind.name);
        part(&args.dispute, "--dispute")
    };
    let sale = Box::new(sale);
    Ok(match args.outcome {
        Outcome::Pending => Order::Play(sale, Step::Prompt),
        Outcome::Approved => Order::Play(sale, Step::Approve),
        Outcome::Failed => Order::Play(sale, Step::Fail),
        Outcome::Refunded => Order::Play(sale, Step::Refund(part(&args.refund, "--refund")?)),
        Outcome::Reversed => Order::Play(sale, Step::Reverse),
        Outcome::Corrected => Order::Play(sale, Step::Correct),
        Outcome::Disputed => Order::Play(sale, Step::OpenDispute(claim()?)),
        Outcome::DisputeWon => Order::Decide(sale, claim()?, Verdict::Won),
        Outcome::DisputeLost => Order::Decide(sale, claim()?, Verdict::Lost),
    })
}
