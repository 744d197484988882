//! The `sika` command: runs, deploys and operates Sika.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod terminal;

mod arguments;
mod aws;
mod commands;
mod console;
mod deploy;
mod dev;
mod failure;
mod project;
mod serve;
mod system;
mod tools;

use std::{io, process::ExitCode};

use commands::{begin, doctor, look, mend};
use failure::{Findings, explain};
use sika_core::plain;

use arguments::{Command, completions};
use project::Project;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = arguments::parse();
    let project = Project::new(cli.config, cli.env_file);
    let result = match cli.command {
        Command::Demo(args) => begin::demo::run(&project, args).await,
        Command::Init(args) => begin::init::run(&project, &args),
        Command::Example(args) => begin::example::run(&args),
        Command::Dev(args) => dev::run(&project, args).await,
        Command::Send(args) => begin::send::run(&project, args).await,
        Command::Pay(args) => begin::pay::run(&project, args).await,
        Command::Link(args) => begin::link::run(&project, args).await,
        Command::Simulate(args) => begin::simulate::run(&project, args).await,
        Command::Deploy(args) => deploy::run(&project, args).await,
        Command::Doctor(args) => doctor::run(&project, args).await,
        Command::List(args) => look::list::run(&project, args).await,
        Command::Orders(args) => look::orders::run(&project, args).await,
        Command::Show(args) => look::show::show(&project, args).await,
        Command::Webhooks(args) => look::webhooks::run(&project, args).await,
        Command::Refresh(args) => look::show::refresh(&project, args).await,
        Command::Cancel(args) => mend::close::cancel(&project, args).await,
        Command::Reopen(args) => mend::close::reopen(&project, args).await,
        Command::Assign(args) => mend::assign::run(&project, args).await,
        Command::Dismiss(args) => mend::dismiss::run(&project, args).await,
        Command::RecordPayment(args) => mend::record_payment::run(&project, args).await,
        Command::Void(args) => mend::void::run(&project, args).await,
        Command::RecordRefund(args) => mend::record_refund::run(&project, args).await,
        Command::Redeliver(args) => mend::redeliver::run(&project, args).await,
        Command::Redrive(args) => mend::redrive::run(&project, args).await,
        Command::Reconcile(args) => mend::reconcile::run(&project, args).await,
        Command::Export(args) => look::export::run(&project, args).await,
        Command::Forget(args) => mend::forget::run(&project, args).await,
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
