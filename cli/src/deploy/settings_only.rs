//! `sika deploy --settings-only`, for a stack that another tool creates from the template.

use anyhow::{Result, bail, ensure};
use aws_config::SdkConfig;
use sika_settings::Settings;

use super::{
    Args,
    plan::destination_arn,
    preview, stored,
    survey::{Origin, Survey},
};
use crate::aws::{
    addresses::{self, Egress},
    stack::Stack,
};

pub async fn run(sdk: &SdkConfig, args: &Args, settings: &Settings, survey: &Survey) -> Result<()> {
    ensure!(
        survey.has_seen_payments(),
        "the table {} lacks the index created; restore it with all of its indexes",
        survey.table.name
    );
    // Before the stack exists, nothing tells whether it will be in a VPC, or have a domain.
    let egress = survey.stack.as_ref().map_or(Egress::Fixed, |stack| Egress::of(&stack.parameters));
    addresses::check_fixed_address(settings, egress)?;
    if let Some(stack) = &survey.stack {
        check_fit(stack, settings)?;
        let url = survey.deployment.as_ref().map(|deployment| deployment.resources.url.as_str());
        addresses::check_callback_urls(settings, &stack.parameters, url, sdk)?;
    }
    if args.dry_run {
        preview::settings(survey.saved.as_ref(), settings);
        say!("\nThis was a dry run, so nothing has changed.");
        return Ok(());
    }

    let (ssm, settings) = (aws_sdk_ssm::Client::new(sdk), survey.admit(settings)?);
    stored::write_settings(&ssm, &args.stack, &settings).await?;
    if args.table.is_some() {
        stored::remember_table(&ssm, &args.stack, &survey.table.name).await?;
    }
    say!("The settings of {} are written, in {} mode.", args.stack, settings.config.mode);
    match &survey.deployment {
        Some(_) if survey.is_upgrade() => {
            say!("The stack's functions are older, and do not read them. Update the stack now, with:");
        }
        Some(deployment) if survey.origin == Origin::InUse => {
            say!("They take effect within a minute.");
            deployment.print_urls(&settings);
            return Ok(());
        }
        Some(_) => say!("Update the stack now, with:"),
        None => say!("Create a stack of that name now, with:\n  FirstDeploy=true"),
    }
    say!("  DestinationArn={}", destination_arn(&settings));
    if settings.config.pay_page().is_some() {
        say!("  PayPage=true");
    }
    if survey.origin == Origin::TakenOver {
        say!("  ExistingTable=true\n  ExistingTableName={}", survey.table.name);
    }
    say!("Then run `sika doctor --stack {}`.", args.stack);
    Ok(())
}

/// Refuses settings that the running functions could not start on, or not obey.
fn check_fit(stack: &Stack, settings: &Settings) -> Result<()> {
    // The first release has no version, and reads its settings from other names.
    let Some(version) = &stack.version else { return Ok(()) };
    if !stack.has_this_version() {
        bail!(
            "the stack runs Sika {version}, which may not start on the settings of this one; \
             update the stack first, or use that version's command"
        );
    }
    let wanted = destination_arn(settings);
    ensure!(
        wanted.is_empty() || wanted == stack.parameters.get("DestinationArn"),
        "the dispatcher may not send to {wanted}; update the stack first, with that as DestinationArn"
    );
    ensure!(
        settings.config.pay_page().is_none() || stack.parameters.has_pay_page(),
        "the stack has no pay page, so every pay_url would lead nowhere; update the stack first, with PayPage=true"
    );
    Ok(())
}
