//! The `sika` command: runs, deploys and operates Sika.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod terminal;

mod accounts;
mod arguments;
mod completions;
mod console;
mod demo;
mod deploy;
mod deployment;
mod dev;
mod env_file;
mod example;
mod history;
mod init;
mod operate;
mod project;
mod send;
mod serve;
mod simulate;
mod target;
mod tools;

use std::{error::Error, io, process::ExitCode};

use sika_core::plain;

use arguments::Command;
use project::Project;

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
    let cli = arguments::parse();
    let project = Project::new(cli.config, cli.env_file);
    let result = match cli.command {
        Command::Demo => demo::run().await,
        Command::Init(args) => init::run(&project, &args),
        Command::Example(args) => example::run(&args),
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
        Command::Completions(args) => completions::run(&args),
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

/// An error as a person should read it.
fn explain(error: &anyhow::Error) -> String {
    plain::with_causes(error.as_ref())
}
