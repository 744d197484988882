//! `sika pay`.

use anyhow::Result;
use sika_core::{
    Reference,
    address::{parse_email, parse_return_url},
    attempt::{AttemptStatus, Details, IdempotencyKey, Wish},
    json,
};
use sika_settings::Role;
use sika_views::story;

use crate::{
    failure::Findings,
    project::{Project, random_token},
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    /// The order's reference
    reference: Reference,
    /// Where the payer is to pay
    #[arg(long, value_name = "NAME")]
    source: String,
    /// The payer's number, for a prompt on their phone
    #[arg(long, value_name = "NUMBER")]
    phone: Option<String>,
    /// Their wallet's network, such as mtn or telecel [default: told from the number]
    #[arg(long, value_name = "NAME")]
    network: Option<String>,
    /// Their e-mail address [default: checkout.default_email]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_email)]
    email: Option<String>,
    /// Where they go after paying on a page [default: the order's, else checkout.return_url]
    #[arg(long, value_name = "URL", value_parser = parse_return_url)]
    return_url: Option<String>,
    /// How much to ask for, such as 20.00 [default: all that is due]
    #[arg(long)]
    amount: Option<String>,
    /// The attempt's idempotency key. The same command with the same key charges nobody again [default: a new one]
    #[arg(long)]
    key: Option<IdempotencyKey>,
    /// Print the attempt as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Args { reference, source, phone, network, email, return_url, amount, key, json, target } = args;
    let engine = target.connect_as(project, Role::Processor).await?.engine;
    let key = key.map_or_else(|| anyhow::Ok(random_token()?.parse()?), Ok)?;
    let details = Details { phone, network, email, return_url, description: None };
    let wish = Wish { reference, source, details, amount, amount_minor: None, browser: None };
    let (attempt, _) = engine.attempts().start(&key, &wish).await?;
    if json {
        say!("{}", json::to_string(&attempt));
    } else {
        say!("The attempt {}: {}", attempt.id, story::attempt_standing(&attempt));
        if let Some(url) = attempt.action.url.filter(|_| attempt.status == AttemptStatus::Waiting) {
            say!("{url}");
        }
    }
    if matches!(attempt.status, AttemptStatus::Failed | AttemptStatus::Expired) {
        Err(Findings.into())
    } else {
        Ok(())
    }
}
