//! `sika send`: a test webhook, signed as its provider would sign it.

mod sale;

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use sika_aws::now;
use sika_core::{
    Mode, address::is_loopback, ledger::RegistrationNeeds, money::Currency, webhook::Authentication,
};
use sika_providers::Source;
use sika_settings::{Role, Settings};
use sika_simulator::{Account, Callback, Sale, registration};

use self::sale::{Outcome, needs_registering, order, sale};
use crate::{
    commands::{
        begin::simulate::Payers,
        period::{Moment, moment},
    },
    failure::Findings,
    project::Project,
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    /// The source to send to
    source: String,
    /// What happened to the payment
    #[arg(long, visible_alias = "status", value_enum, default_value = "approved")]
    outcome: Outcome,
    /// The transaction id [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// The amount, in major units
    #[arg(long, default_value = "100")]
    amount: String,
    /// The currency [default: the source's own, or its provider's usual one]
    #[arg(long)]
    currency: Option<Currency>,
    /// How much `--outcome refunded` gives back [default: all of it]
    #[arg(long, value_name = "AMOUNT")]
    refund: Option<String>,
    /// How much a new dispute is for [default: all of it]
    #[arg(long, value_name = "AMOUNT")]
    dispute: Option<String>,
    /// The order's reference. Where the provider carries none, the payment is registered with it
    #[arg(long)]
    reference: Option<String>,
    /// The payer's phone number [default: +233240000001]
    #[arg(long)]
    phone: Option<String>,
    /// When the payment was made, such as 2026-10-05T14:30 or yesterday [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Moment>,
    /// Send this file's bytes as the body
    #[arg(long, conflicts_with_all = ["outcome", "amount", "currency", "refund", "dispute", "reference", "phone", "at", "simulated"])]
    file: Option<PathBuf>,
    /// How many copies to send, up to 32 at once; 0 with --simulated loses the webhook
    #[arg(long, value_name = "N", default_value_t = 1)]
    copies: usize,
    /// First record it at the running `sika simulate`, so that lookups confirm it. Without --id, it is also
    /// registered if its provider gives no amount
    #[arg(long)]
    simulated: bool,
    /// Send to this address, with the secrets in the secrets file
    #[arg(long, conflicts_with_all = ["stack", "data"])]
    url: Option<url::Url>,
    #[command(flatten)]
    target: target::Args,
}

const LIVE: &str = "mode is \"live\", where a test webhook would ship a real order; nothing was sent";

pub async fn run(project: &Project, args: Args) -> Result<()> {
    if args.target.stack.is_none() && project.has_config() {
        ensure!(project.config()?.mode == Mode::Test, LIVE);
    }
    let (settings, base): (Settings, String) = match &args.url {
        Some(url) => (project.settings()?, url.as_str().trim_end_matches('/').to_owned()),
        None => args
            .target
            .connect_as(project, Role::Ingest)
            .await
            .map(|target| (target.engine.settings().clone(), target.deployment.resources.url))?,
    };
    ensure!(settings.config.mode == Mode::Test, LIVE);
    let source = settings.source(&args.source)?;
    ensure!(
        args.copies == 0 || !source.webhook_secrets.is_empty(),
        "{} is not set",
        source.variable("WEBHOOK_SECRET")
    );
    ensure!(args.copies > 0 || args.simulated, "--copies 0 does nothing without --simulated");
    let client = target::http_client()?;

    let (subject, callbacks) = match &args.file {
        Some(path) => {
            let has_id_in_url = matches!(source.authentication, Authentication::UrlToken);
            ensure!(args.id.is_none() || has_id_in_url, "--id: with --file, this source's id is in the body");
            let body = fs::read(path).with_context(|| format!("reading {}", path.display()))?;
            (path.display().to_string(), vec![Callback { path_id: args.id.clone(), ..Callback::of(body) }])
        }
        None => {
            let sale = sale(source, &args, &settings.config)?;
            let callbacks = compose(&client, source, &args, sale.clone()).await?;
            if needs_registering(source, &args, &sale) {
                let with_keys = match &args.url {
                    Some(_) => settings.clone(),
                    None => args.target.connect_as(project, Role::Api).await?.engine.settings().clone(),
                };
                register(&client, &base, &with_keys, source, &sale).await?;
            }
            (sale.id, callbacks)
        }
    };
    say!("{} {subject}", source.name);
    let copies = callbacks.iter().flat_map(|callback| std::iter::repeat_n(callback, args.copies));
    let mut answers =
        stream::iter(copies).map(|callback| post(&client, &base, source, callback)).buffered(32);
    let mut all_taken = true;
    while let Some((status, body)) = answers.next().await.transpose()? {
        say!("  {status} {body}");
        all_taken &= status == 200;
    }
    if callbacks.is_empty() {
        say!("{} sends no webhook for that outcome, so Sika finds it by asking.", source.kind.name);
    }
    if !source.is_signed() && !args.simulated {
        say!(
            "{} sends unsigned callbacks, so Sika records only what a lookup confirms. With no account, run `sika simulate` and add --simulated.",
            source.kind.name
        );
    }
    if all_taken { Ok(()) } else { Err(Findings.into()) }
}

/// Does the shop's part for a sale whose amount or reference the provider does not give.
async fn register(
    client: &reqwest::Client,
    base: &str,
    settings: &Settings,
    source: &Source,
    sale: &Sale,
) -> Result<()> {
    let needed = || {
        format!(
            "{} does not report this amount or reference, so the payment must be registered; set SIKA_WRITE_KEYS",
            source.kind.name
        )
    };
    let key = settings.write_keys.first().with_context(needed)?;
    let mut body = match source.profile.registration_needs {
        RegistrationNeeds::Nothing => serde_json::json!({ "source": source.name, "transaction_id": sale.id }),
        _ => registration(source, &sale.id, sale.money),
    };
    body["reference"] = sale.reference.clone().into();
    let request =
        client.post(format!("{base}/v1/transactions")).bearer_auth(key.expose()).body(body.to_string());
    let response = request.send().await.with_context(|| format!("registering at {base}"))?;
    let status = response.status();
    ensure!(status.is_success(), "registering it gave {}: {}", status.as_u16(), response.text().await?);
    Ok(())
}

/// The webhooks that tell of the sale's outcome.
async fn compose(
    client: &reqwest::Client,
    source: &Source,
    args: &Args,
    sale: Sale,
) -> Result<Vec<Callback>> {
    let order = order(source, args, sale)?;
    if args.simulated {
        let base = source.config.base_url.as_ref().filter(|url| is_loopback(url));
        let base = base.with_context(|| {
            format!("sources.{}.base_url must be on 127.0.0.1 for --simulated", source.name)
        })?;
        let request = client.post(format!("{}/_simulator", base.as_str().trim_end_matches('/')));
        let answer = request.body(serde_json::to_vec(&order)?).send().await;
        let answer = answer
            .and_then(reqwest::Response::error_for_status)
            .map_err(|_| anyhow!("`sika simulate` is not answering at {base}"))?;
        return Ok(serde_json::from_slice(&answer.bytes().await?)?);
    }
    let callbacks =
        order.carry_out(&mut Account::new(source.clone()), &mut Payers::default()).unwrap_or_default();
    if callbacks.is_empty() {
        bail!(
            "{} sends no webhook for that outcome; with --simulated, Sika finds it by asking",
            source.kind.name
        );
    }
    Ok(callbacks)
}

/// Signs and posts one webhook, and gives the answer's status and body.
pub async fn post(
    client: &reqwest::Client,
    base: &str,
    source: &Source,
    callback: &Callback,
) -> Result<(u16, String)> {
    post_to(client, &format!("{base}{}", callback.path(source)), base, source, callback).await
}

/// The same, to a whole `url`. An error names only `base`.
pub async fn post_to(
    client: &reqwest::Client,
    url: &str,
    base: &str,
    source: &Source,
    callback: &Callback,
) -> Result<(u16, String)> {
    let request = client.post(url).body(callback.body.clone());
    let request = callback
        .headers(source, now())
        .into_iter()
        .fold(request, |request, (name, value)| request.header(name, value));
    // The whole URL can hold a token.
    let response = request
        .send()
        .await
        .map_err(reqwest::Error::without_url)
        .with_context(|| format!("sending to {base}"))?;
    Ok((response.status().as_u16(), response.text().await.map_err(reqwest::Error::without_url)?))
}
