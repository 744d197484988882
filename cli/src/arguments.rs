//! The commands and their help.

use std::{error::Error, num::ParseIntError, path::PathBuf, process};

use clap::{Parser, Subcommand};

use crate::{completions, console, deploy, dev, example, init, operate, send, target};

/// Receives payment webhooks and gives your shop one signed event for each outcome.
#[derive(Parser)]
#[command(name = "sika", version)]
pub struct Cli {
    /// The settings file [default: sika.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The secrets file [default: the settings' env_file, else .env beside them]
    #[arg(long, global = true, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Play a shop's bad day against simulated providers, and count what arrives
    Demo,
    /// Write a settings file, and a secrets file with fresh secrets
    Init(init::Args),
    /// Write an example shop into the folder shop/
    Example(example::Args),
    /// Run the whole system on 127.0.0.1
    Dev(dev::Args),
    /// Send a correctly signed test webhook
    Send(send::Args),
    /// Stand in for the API of each source whose base_url is on 127.0.0.1
    Simulate,
    /// Create or update the AWS stack, and print its webhook URLs
    Deploy(deploy::Args),
    /// Check that a real payment would reach the shop; it sends the shop a sika.test event
    Doctor(target::Args),
    /// Find payments, newest first
    List(operate::list::Args),
    /// Find orders, newest first, or show one
    Orders(operate::orders::Args),
    /// Tell the story of one payment or order
    Show(operate::show::ShowArgs),
    /// List what providers sent, newest first
    Webhooks(operate::webhooks::Args),
    /// Ask the provider about one payment now
    Refresh(operate::show::RefreshArgs),
    /// Move a payment to a registered order
    Assign(operate::assign::Args),
    /// Close the concerns of a payment or an order
    Dismiss(operate::dismiss::Args),
    /// Record a refund that you made at a provider which does not report refunds
    RecordRefund(operate::record_refund::Args),
    /// Send events to the shop again, with the same ids and in order
    Redeliver(operate::redeliver::Args),
    /// List dead letters with their reasons, and retry them
    Redrive(operate::redrive::Args),
    /// Compare a day, a month or a range with the provider; exits with 1 on a difference
    Reconcile(operate::reconcile::Args),
    /// Write the money movements of a day, a month or a range as CSV
    Export(operate::export::Args),
    /// Erase a payer's phone number, e-mail address and webhooks, and keep the money records
    Forget(operate::forget::Args),
    /// Payments, orders, concerns, sales and webhooks, in a browser
    Console(console::Args),
    /// Print a script with which your shell completes these commands
    Completions(completions::Args),
}

/// As clap does it, but for its words about a number that is none.
pub fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let cause = error.source().filter(|cause| cause.is::<ParseIntError>());
        let Some(cause) = cause.map(ToString::to_string) else { error.exit() };
        aside!("{}", error.to_string().replace(&cause, "write a whole number").trim_end());
        process::exit(2)
    })
}
