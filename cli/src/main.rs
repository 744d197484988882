//! The `sika` command: runs, deploys and operates Sika.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod terminal;

mod calendar;
mod console;
mod demo;
mod deploy;
mod deployment;
mod dev;
mod env_file;
mod history;
mod init;
mod operate;
mod project;
mod send;
mod serve;
mod sheet;
mod simulate;
mod target;
mod tools;

use std::{
    error::Error,
    io,
    num::ParseIntError,
    path::PathBuf,
    process::{self, ExitCode},
};

use clap::{Parser, Subcommand};
use sika_core::plain;

use project::Project;

/// Receives payment webhooks and gives your shop one signed event for each outcome.
#[derive(Parser)]
#[command(name = "sika", version)]
struct Cli {
    /// The settings file [default: sika.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The secrets file [default: the settings' env_file, else .env beside them]
    #[arg(long, global = true, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Play a shop's bad day against simulated providers, and count what arrives
    Demo,
    /// Write a settings file, and a secrets file with fresh secrets
    Init(init::Args),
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
}

/// A command that ran to its end and has already printed what is wrong.
#[derive(Debug)]
struct Findings;

impl std::fmt::Display for Findings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("see above")
    }
}

impl Error for Findings {}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = parse_arguments();
    let project = Project::new(cli.config, cli.env_file);
    let result = match cli.command {
        Command::Demo => demo::run().await,
        Command::Init(args) => init::run(&project, &args),
        Command::Dev(args) => dev::run(&project, args).await,
        Command::Send(args) => send::run(&project, args).await,
        Command::Simulate => simulate::run(&project).await,
        Command::Deploy(args) => deploy::run(&project, args).await,
        Command::Doctor(args) => operate::doctor::run(&project, args).await,
        Command::List(args) => operate::list::run(&project, args).await,
        Command::Orders(args) => operate::orders::run(&project, args).await,
        Command::Show(args) => operate::show::show(&project, args).await,
        Command::Webhooks(args) => operate::webhooks::run(&project, args).await,
        Command::Refresh(args) => operate::show::refresh(&project, args).await,
        Command::Assign(args) => operate::assign::run(&project, args).await,
        Command::Dismiss(args) => operate::dismiss::run(&project, args).await,
        Command::RecordRefund(args) => operate::record_refund::run(&project, args).await,
        Command::Redeliver(args) => operate::redeliver::run(&project, args).await,
        Command::Redrive(args) => operate::redrive::run(&project, args).await,
        Command::Reconcile(args) => operate::reconcile::run(&project, args).await,
        Command::Export(args) => operate::export::run(&project, args).await,
        Command::Forget(args) => operate::forget::run(&project, args).await,
        Command::Console(args) => console::run(&project, args).await,
    };
    if let Some(error) = terminal::lost_output() {
        aside!("sika: some of the output was not written: {}", plain::with_causes(error));
        return ExitCode::from(2);
    }
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<Findings>() => ExitCode::from(1),
        // The reader, such as `head`, has all it wants.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(terminal::is_closed_pipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            aside!("sika: {}", explain(&error));
            ExitCode::from(2)
        }
    }
}

/// As clap does it, but for its words about a number that is none.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let cause = error.source().filter(|cause| cause.is::<ParseIntError>());
        let Some(cause) = cause.map(ToString::to_string) else { error.exit() };
        aside!("{}", error.to_string().replace(&cause, "write a whole number").trim_end());
        process::exit(2)
    })
}

/// An error as a person should read it.
fn explain(error: &anyhow::Error) -> String {
    plain::with_causes(error.as_ref())
}
