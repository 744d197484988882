//! `sika deploy`: check the settings, build, put the settings in SSM, and run `sam deploy`.

mod artifacts;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use aws_config::SdkConfig;
use aws_sdk_ssm::types::{ParameterTier, ParameterType};
use sika_aws::settings::settings_name;
use sika_providers::UrlFit;
use sika_runtime::DynamoStore;
use sika_settings::{Role, Settings, is_loopback};
use tokio::process::Command;

use crate::{
    deployment::Deployment,
    history::{Ledger, Past},
    project::Project,
    target,
    tools::need,
};

/// The most that an SSM parameter holds.
const MAX_PARAMETER_BYTES: usize = 8192;

#[derive(clap::Args)]
pub struct Args {
    /// The stack to create or update
    #[arg(long, value_name = "NAME", default_value = "sika", value_parser = target::stack_name)]
    stack: String,
    /// Who gets the alarms. Needed the first time
    #[arg(long, value_name = "ADDRESS")]
    alarm_email: Option<String>,
    /// The functions' processor [default: as deployed, else x86_64]
    #[arg(long, value_parser = ["x86_64", "arm64"])]
    architecture: Option<String>,
    /// Set one of the template's parameters, such as Dashboard=true. It keeps its value in later deploys
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    parameter: Vec<(String, String)>,
    /// Deploy this unpacked release archive instead of building [default: the one this program is in]
    #[arg(long, value_name = "DIR")]
    release: Option<PathBuf>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some(("Architecture", _)) => Err("use --architecture, so that the functions are built for it"),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err("write NAME=VALUE"),
    }
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let settings = project.settings()?;
    let sdk = target::aws().await?;
    check_reachable(&settings, &sdk)?;
    need("sam", &["--version"], "install the AWS SAM CLI: pip install aws-sam-cli").await?;

    let ssm = aws_sdk_ssm::Client::new(&sdk);
    let deployed = Deployment::read(&ssm, &args.stack).await?;
    check_callback_urls(&settings, &origin(&args, deployed.as_ref(), &sdk))?;
    let architecture = args
        .architecture
        .clone()
        .or(deployed.as_ref().map(|d| d.architecture.clone()))
        .unwrap_or("x86_64".into());
    let table = format!("{}-payments", args.stack);
    let ledger = match &deployed {
        Some(_) => Ledger::InUse(DynamoStore::new(&sdk, &table)),
        None if has_table(&sdk, &table).await? => Ledger::TakenOver(DynamoStore::new(&sdk, &table)),
        None => Ledger::New,
    };
    let overrides = overrides(&args, &architecture, &ledger)?;
    let saved = target::deployed_settings(&ssm, &args.stack).await?;
    let past = Past::recall(ledger, saved, &settings.config, "deploy to another --stack").await?;
    // Settings that will be refused are refused now, not after a long build.
    parameter_values(&past.admit(&settings)?)?;
    // Before SSM is touched, so that a failed build changes nothing.
    let staged = artifacts::stage(args.release.as_deref(), &architecture).await?;

    let settings = past.admit(&settings)?;
    for (role, value) in parameter_values(&settings)? {
        let name = settings_name(&args.stack, role);
        let put =
            ssm.put_parameter().name(&name).value(value).r#type(ParameterType::SecureString).overwrite(true);
        put.tier(ParameterTier::IntelligentTiering)
            .send()
            .await
            .map_err(|e| sika_aws::Error::during(&format!("writing {name}"), &e))?;
    }
    let mut sam = Command::new("sam");
    sam.current_dir(staged.path()).args([
        "deploy",
        "--template-file",
        artifacts::TEMPLATE,
        "--stack-name",
        &args.stack,
    ]);
    sam.args([
        "--region",
        sdk.region().map_or("", AsRef::as_ref),
        "--resolve-s3",
        "--capabilities",
        "CAPABILITY_IAM",
    ]);
    sam.args(["--no-confirm-changeset", "--no-fail-on-empty-changeset", "--parameter-overrides"])
        .args(overrides);
    ensure!(
        sam.status().await?.success(),
        "`sam deploy` failed, for the reason above; the new settings are in SSM already"
    );

    let deployment =
        Deployment::read(&ssm, &args.stack).await?.context("the stack did not publish its resources")?;
    say!(
        "\nThe stack {} is up, in {} mode. New settings take effect within a minute.",
        args.stack,
        settings.config.mode
    );
    deployment.print_urls(&settings);
    if let Some(address) = &args.alarm_email {
        say!("Alarms reach {address} only once the link in AWS's confirmation e-mail has been followed.");
    }
    Ok(())
}

fn parameter_values(settings: &Settings) -> Result<Vec<(Role, String)>> {
    let value_of = |role: Role| {
        let value = settings.to_parameter(role)?;
        ensure!(
            value.len() <= MAX_PARAMETER_BYTES,
            "the {} function's settings take {} bytes, over SSM's 8 KB; split the sources over two stacks",
            role.name(),
            value.len()
        );
        Ok((role, value))
    };
    target::WRITING_ORDER.into_iter().map(value_of).collect()
}

/// A function on AWS cannot reach the deployer's laptop, though one in a local emulator can.
pub fn check_reachable(settings: &Settings, sdk: &SdkConfig) -> Result<()> {
    if sdk.endpoint_url().and_then(|url| url.parse().ok()).is_some_and(|url| is_loopback(&url)) {
        return Ok(());
    }
    let shop = &settings.config.destination;
    let destination = shop.url.iter().filter(|_| shop.deliver).map(|url| ("destination.url".into(), url));
    let apis = settings.sources.values().flat_map(|source| {
        source.addresses().map(|(setting, url)| (format!("sources.{}.{setting}", source.name), url))
    });
    match destination.chain(apis).find(|(_, url)| is_loopback(url)) {
        Some((setting, _)) => {
            bail!("{setting} is on this machine, which AWS cannot reach; give a public address")
        }
        None => Ok(()),
    }
}

/// Where the stack will take webhooks. For one with no domain yet, this has the form of API Gateway's address.
fn origin(args: &Args, deployed: Option<&Deployment>, sdk: &SdkConfig) -> String {
    let domain =
        args.parameter.iter().rfind(|(name, _)| name == "DomainName").map(|(_, domain)| domain.as_str());
    match (domain, deployed) {
        (Some(domain), _) if !domain.is_empty() => format!("https://{domain}"),
        (None, Some(deployed)) => deployed.url.clone(),
        _ => {
            format!("https://0123456789.execute-api.{}.amazonaws.com", sdk.region().map_or("", AsRef::as_ref))
        }
    }
}

fn check_callback_urls(settings: &Settings, origin: &str) -> Result<()> {
    for source in settings.sources.values() {
        match source.check_callback_url(origin) {
            UrlFit::Good => {}
            UrlFit::Tight(why) => say!("{}: {why}.", source.name),
            UrlFit::Refused(why) => bail!("sources.{}: {why}", source.name),
        }
    }
    Ok(())
}

fn overrides(args: &Args, architecture: &str, ledger: &Ledger) -> Result<Vec<String>> {
    let mut values = vec![("Architecture".to_owned(), architecture.to_owned())];
    match &args.alarm_email {
        Some(address) => {
            ensure!(address.contains('@'), "--alarm-email: {address} is not an e-mail address");
            values.push(("AlarmEmail".into(), address.clone()));
        }
        None => ensure!(
            matches!(ledger, Ledger::InUse(_)),
            "a new stack needs --alarm-email ADDRESS, or nobody would hear that payments are stuck"
        ),
    }
    if matches!(ledger, Ledger::TakenOver(_)) {
        say!("Taking over the ledger that an earlier stack named {} left behind.", args.stack);
        values.push(("ExistingTable".into(), "true".into()));
    }
    values.extend(args.parameter.iter().cloned());
    let quoted = values.into_iter().map(|(name, value)| {
        // SAM would read these as the start of another parameter.
        ensure!(
            !format!("{name}{value}").contains(|c: char| c.is_whitespace() || "\"'\\=".contains(c)),
            "{name}: no spaces, quotes or ="
        );
        Ok(format!("{name}=\"{value}\""))
    });
    quoted.collect()
}

async fn has_table(sdk: &SdkConfig, name: &str) -> Result<bool> {
    match aws_sdk_dynamodb::Client::new(sdk).describe_table().table_name(name).send().await {
        Ok(_) => Ok(true),
        Err(error)
            if error.as_service_error().is_some_and(|error| error.is_resource_not_found_exception()) =>
        {
            Ok(false)
        }
        Err(error) => Err(sika_aws::Error::during(&format!("looking for the table {name}"), &error).into()),
    }
}
