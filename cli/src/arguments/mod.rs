//! The commands and their help.

pub mod completions;

use std::{error::Error, num::ParseIntError, path::PathBuf, process};

use clap::{Parser, Subcommand};

use crate::{
    commands::{begin, look, mend},
    console, deploy, dev,
    system::target,
};

/// Receives payment webhooks, and tells your shop once when an order is paid.
#[derive(Parser)]
#[command(name = "sika", version, after_help = examples(&["sika demo", "sika help send"]))]
pub struct Cli {
    /// The settings file [default: sika.toml]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Settings")]
    pub config: Option<PathBuf>,
    /// The secrets file [default: the settings' env_file, else .env beside them]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Settings")]
    pub env_file: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a simulated day of lost, repeated and forged webhooks, and check that each order ships once
    #[command(after_help = examples(&["sika demo", "sika demo --open", "sika demo --events events.jsonl"]))]
    Demo(begin::demo::Args),
    /// Write a settings file, and a secrets file with new secrets
    #[command(after_help = examples(&["sika init --provider paystack,mtn-momo"]))]
    Init(begin::init::Args),
    /// Write an example shop into the folder shop/
    #[command(after_help = examples(&["sika example python"]))]
    Example(begin::example::Args),
    /// Run all of Sika on this computer, with no AWS account
    #[command(after_help = examples(&["sika dev", "sika dev --port 9090 --tick-seconds 5"]))]
    Dev(dev::Args),
    /// Send a test webhook, signed as the provider would sign it
    #[command(after_help = examples(&[
        "sika send paystack --reference order-1 --amount 80 --copies 5",
        "sika send momo --simulated --reference order-2",
    ]))]
    Send(begin::send::Args),
    /// Ask a payer for an order's money, and exit with 1 if the provider refuses
    #[command(after_help = examples(&[
        "sika pay order-77 --source momo --phone 0240000001",
        "sika pay order-77 --source paystack --email ama@example.com",
    ]))]
    Pay(begin::pay::Args),
    /// Register an order, and print the link on which it is paid
    #[command(after_help = examples(&[
        "sika link --amount 80 --currency GHS --description Candles",
        "sika link --amount 2500 --currency XOF --reference order-77 --expires-at 2026-10-05T18:00",
    ]))]
    Link(begin::link::Args),
    /// Simulate the provider of each source whose base_url is on 127.0.0.1
    #[command(after_help = examples(&["sika simulate"]))]
    Simulate(begin::simulate::Args),
    /// Create or update the AWS stack, and print its webhook URLs
    #[command(after_help = examples(&[
        "sika deploy --alarm-email you@example.com",
        "sika deploy --config sika.live.toml --stack sika-live --dry-run",
    ]))]
    Deploy(deploy::Args),
    /// Check that a real payment would reach the shop, and send the shop a sika.test event
    #[command(after_help = examples(&["sika doctor --stack sika"]))]
    Doctor(target::Args),
    /// Find payments, newest first
    #[command(after_help = examples(&["sika list 024 000 0001", "sika list --attention --stack sika"]))]
    List(look::list::Args),
    /// Find orders, newest first, or show one
    #[command(after_help = examples(&[
        "sika orders order-77",
        "sika orders --status underpaid --date today",
    ]))]
    Orders(look::orders::Args),
    /// Show one payment or order, and everything that happened to it
    #[command(after_help = examples(&["sika show 019077000311", "sika show --order order-77"]))]
    Show(look::show::ShowArgs),
    /// List the webhooks that providers sent, newest first
    #[command(after_help = examples(&["sika webhooks --source paystack --outcome refused"]))]
    Webhooks(look::webhooks::Args),
    /// Look one payment up at its provider now
    #[command(after_help = examples(&["sika refresh 019077000311 --source rabbit"]))]
    Refresh(look::show::RefreshArgs),
    /// Close an order that was never paid, so that a late payment does not ship it
    #[command(after_help = examples(&["sika cancel order-77"]))]
    Cancel(mend::close::CancelArgs),
    /// Open a cancelled or expired order again. If its payments cover it, the shop ships
    #[command(after_help = examples(&["sika reopen order-77", "sika reopen order-77 --expires-at 2026-10-05T18:00"]))]
    Reopen(mend::close::ReopenArgs),
    /// Move a payment to a registered order
    #[command(after_help = examples(&["sika assign 019077000311 --order order-78"]))]
    Assign(mend::assign::Args),
    /// Close a payment's or an order's concerns, once you have dealt with them
    #[command(after_help = examples(&["sika dismiss --order order-77 --note refunded"]))]
    Dismiss(mend::dismiss::Args),
    /// Record cash, a transfer, or a payment that Sika missed or could not confirm
    #[command(after_help = examples(&[
        "sika record-payment cash-41 --source by-hand --amount 20.00 --currency GHS --order order-77",
    ]))]
    RecordPayment(mend::record_payment::Args),
    /// Record a refund that you made, if the provider does not report refunds
    #[command(after_help = examples(&[
        "sika record-refund 5e1ca000-0000-4000-a000-000000000001 --refund-id return-12 --amount 20.00",
    ]))]
    RecordRefund(mend::record_refund::Args),
    /// Undo a payment or a refund that was recorded in error
    #[command(after_help = examples(&["sika void cash-41 --note mistyped", "sika void cash-41 --refund-id return-12"]))]
    Void(mend::void::Args),
    /// Send events to the shop again, with the same ids and in order
    #[command(after_help = examples(&["sika redeliver --all", "sika redeliver --order order-77 --dry-run"]))]
    Redeliver(mend::redeliver::Args),
    /// List the webhooks that Sika could not record (dead letters), and try them again
    #[command(after_help = examples(&["sika redrive --dry-run", "sika redrive"]))]
    Redrive(mend::redrive::Args),
    /// Compare Sika's payments with the provider's, and exit with 1 if they differ
    #[command(after_help = examples(&[
        "sika reconcile --month 2026-12",
        "sika reconcile --date yesterday --apply",
    ]))]
    Reconcile(mend::reconcile::Args),
    /// Write the payments and refunds of a day, a month or a range as CSV
    #[command(after_help = examples(&[
        "sika export --month 2026-12 --summary",
        "sika export --from 2026-12-01 --to 2026-12-08",
    ]))]
    Export(look::export::Args),
    /// Erase a payer's phone number, e-mail address and webhooks, and keep the money records
    #[command(after_help = examples(&["sika forget +233240000001"]))]
    Forget(mend::forget::Args),
    /// Show payments, orders, concerns, sales and webhooks in a browser
    #[command(after_help = examples(&["sika console --stack sika"]))]
    Console(console::Args),
    /// Print a script with which your shell completes these commands
    #[command(after_help = examples(&[
        "sika completions bash > ~/.local/share/bash-completion/completions/sika",
        "sika completions fish > ~/.config/fish/completions/sika.fish",
    ]))]
    Completions(completions::Args),
}

/// The end of a command's help.
fn examples(commands: &[&str]) -> String {
    format!("Examples:\n  {}", commands.join("\n  "))
}

/// Parses as clap does, with a plainer message for a value that is not a number.
pub fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let cause = error.source().filter(|cause| cause.is::<ParseIntError>());
        let Some(cause) = cause.map(ToString::to_string) else { error.exit() };
        aside!("{}", error.to_string().replace(&cause, "write a whole number").trim_end());
        process::exit(2)
    })
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::Cli;

    #[test]
    fn each_command_s_help_has_examples_of_it_that_parse() {
        for command in Cli::command().get_subcommands() {
            let name = command.get_name();
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<&str> = help.lines().skip(1).collect();
            assert!(!examples.is_empty(), "{name} has no example");
            for example in examples {
                let words: Vec<&str> = example.split_whitespace().take_while(|&word| word != ">").collect();
                assert_eq!(words[..2], ["sika", name]);
                assert_eq!(Cli::try_parse_from(words).err().map(|error| error.to_string()), None);
            }
        }
    }
}
