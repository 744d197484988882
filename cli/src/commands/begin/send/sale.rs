//! The sale that the options of `sika send` describe, and what happens to it.

use anyhow::{Context, Result, ensure};
use sika_aws::now;
use sika_core::{
    Timestamp,
    money::{Currency, Money, Unit},
    phone::{self, Country},
};
use sika_providers::Source;
use sika_settings::Config;
use sika_simulator::{Feature, Format, Sale, Step, default_currency, sample_id};
use sika_views::calendar::Calendar;

use super::Args;
use crate::commands::begin::simulate::{DisputeEnd, Order};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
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
pub fn sale(source: &Source, args: &Args, config: &Config) -> Result<Sale> {
    let currency = args.currency.unwrap_or_else(|| default_currency(source));
    if let Some(only) = source.profile.only_currency {
        ensure!(currency == only, "--currency: {} is paid only in {only}", source.name);
    }
    let money = Money::parse(&args.amount, currency, Unit::Major).context("--amount")?;
    let format = Format::of(source);
    ensure!(format.can_move(money), "--amount: {} moves only whole units, so not {money}", source.kind.name);
    let reference_is_id = format.has(Feature::IdIsReference) && !format.has(Feature::NoAmounts);
    let id = match (&args.id, args.reference.as_ref().filter(|_| reference_is_id)) {
        (Some(id), _) => source.provider.parse_id(id).context("--id")?,
        (None, Some(reference)) => {
            source.provider.parse_id(reference).context("--reference, which is the id here")?
        }
        (None, None) => source.provider.parse_id(&sample_id(source, fastrand::u64(..)))?,
    };
    let mut sale = Sale::new(id.to_string(), args.reference.clone(), money, made_at(source, args, config)?);
    if let Some(typed) = &args.phone {
        ensure!(
            (format.gives_phone)(source),
            "--phone: the source {} gives Sika no number for this kind of payment",
            source.name
        );
        let home = source.country.or(Country::of(currency)).or(Country::of(Currency::GHS));
        let number = phone::e164(typed, home)
            .context("--phone: write it with its country's code, like +233240000001")?;
        sale.phone = number[1..].to_owned();
    }
    Ok(sale)
}

fn made_at(source: &Source, args: &Args, config: &Config) -> Result<Timestamp> {
    let Some(moment) = args.at else { return Ok(now()) };
    ensure!(
        !Format::of(source).has(Feature::NoTimes),
        "--at: the source {} gives Sika no time for a payment",
        source.name
    );
    let at = moment.at(&Calendar::of(config)?);
    ensure!(at <= now(), "--at: {} is in the future", at.to_the_second());
    Ok(at)
}

/// Whether the sale reaches Sika as the options describe it only if it is registered, as a shop would.
pub fn needs_registering(source: &Source, args: &Args, sale: &Sale) -> bool {
    let format = Format::of(source);
    let loses = |reference: &String| {
        format.has(Feature::NoReference) || (format.has(Feature::IdIsReference) && *reference != sale.id)
    };
    sale.reference.as_ref().is_some_and(loses)
        || (format.has(Feature::NoAmounts) && args.simulated && args.id.is_none())
}

/// Refuses an outcome that the provider does not have, and an amount that belongs to another outcome.
fn check_outcome(source: &Source, args: &Args) -> Result<()> {
    let (name, has) = (source.kind.name, |feature| Format::of(source).has(feature));
    let is_dispute = matches!(args.outcome, Outcome::Disputed | Outcome::DisputeWon | Outcome::DisputeLost);
    ensure!(args.refund.is_none() || args.outcome == Outcome::Refunded, "--refund needs --outcome refunded");
    ensure!(
        args.dispute.is_none() || is_dispute,
        "--dispute needs --outcome disputed, dispute-won or dispute-lost"
    );
    match args.outcome {
        Outcome::Approved => {}
        Outcome::Pending | Outcome::Failed => {
            ensure!(!has(Feature::OnlyPaid), "{name} reports these payments only once they are paid")
        }
        Outcome::Refunded => {
            ensure!(
                source.provider.reports_refunds(),
                "Sika cannot see this source's refunds; `sika record-refund` records one"
            );
            ensure!(
                has(Feature::Refunds),
                "{name} has no refunds; it takes a payment back with --outcome reversed"
            );
            ensure!(
                args.refund.is_none() || has(Feature::PartialRefunds),
                "--refund: {name} refunds only a whole payment"
            );
        }
        Outcome::Reversed => {
            ensure!(has(Feature::Reversals) || has(Feature::Disputes), "{name} has no reversals")
        }
        Outcome::Corrected => ensure!(has(Feature::Corrections), "{name} has no corrections"),
        Outcome::Disputed | Outcome::DisputeWon | Outcome::DisputeLost => {
            ensure!(has(Feature::Disputes), "{name} has no disputes")
        }
    }
    Ok(())
}

/// What the simulated provider must do to `sale` for the outcome.
pub fn order(source: &Source, args: &Args, sale: Sale) -> Result<Order> {
    check_outcome(source, args)?;
    let whole = sale.money;
    let part = |amount: &Option<String>, flag: &'static str| match amount {
        Some(amount) => {
            Money::parse(amount, whole.currency, Unit::Major).map(|part| part.minor).context(flag)
        }
        None => Ok(whole.minor),
    };
    let claim = || part(&args.dispute, "--dispute");
    let sale = Box::new(sale);
    let order = match args.outcome {
        Outcome::Pending => Order::Play(sale, Step::Prompt),
        Outcome::Approved => Order::Play(sale, Step::Approve),
        Outcome::Failed => Order::Play(sale, Step::Fail),
        Outcome::Refunded => Order::Play(sale, Step::Refund(part(&args.refund, "--refund")?)),
        Outcome::Reversed => Order::Play(sale, Step::Reverse),
        Outcome::Corrected => Order::Play(sale, Step::Correct),
        Outcome::Disputed => Order::Play(sale, Step::OpenDispute(claim()?)),
        Outcome::DisputeWon => Order::Decide(sale, claim()?, DisputeEnd::Won),
        Outcome::DisputeLost => Order::Decide(sale, claim()?, DisputeEnd::Lost),
    };
    Ok(if args.at.is_some() { Order::Backdate(Box::new(order)) } else { order })
}
