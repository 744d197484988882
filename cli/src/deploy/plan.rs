//! The parameters that a deploy gives the stack. Making a plan changes nothing.

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use sika_settings::Settings;

use super::{
    Args,
    artifacts::Artifacts,
    survey::{Survey, usual_table},
};
use crate::aws::{
    account::{Executions, Route},
    addresses::{self, Egress},
    parameters::Parameters,
};

pub struct Plan {
    pub artifacts: Artifacts,
    /// Those of the stack as it stands, and the defaults of any that it lacks.
    pub before: Parameters,
    pub after: Parameters,
    /// What SAM is told. It keeps every other value.
    pub overrides: Parameters,
}

impl Plan {
    /// Refuses a stack that could not work.
    pub async fn make(sdk: &SdkConfig, args: &Args, settings: &Settings, survey: &Survey) -> Result<Self> {
        match (&survey.stack, &survey.deployment) {
            (Some(stack), _) => stack.check_ready()?,
            (None, Some(_)) => bail!("CloudFormation did not create {}; add --settings-only", args.stack),
            (None, None) => {}
        }
        if survey.stack.is_some() && survey.deployment.is_none() {
            bail!("the stack {} is not Sika's; choose another name with --stack", args.stack);
        }
        let artifacts = Artifacts::find(args.release.as_deref())?;
        let defaults = Parameters::defaults(&artifacts.template()?);
        let before = survey.stack.as_ref().map_or(defaults.clone(), |stack| defaults.with(&stack.parameters));

        let mut overrides = Parameters::given(&args.parameter, args.alarm_email.as_deref(), &defaults)?;
        overrides.set("Architecture", args.architecture.as_deref().unwrap_or(before.get("Architecture")));
        overrides.set("DestinationArn", destination_arn(settings));
        overrides.set("PayPage", settings.config.pay_page().is_some());
        overrides.set("FirstDeploy", survey.stack.is_none());
        overrides.set("ExistingTable", survey.table_is_outside());
        let table = survey.table.name.as_str();
        overrides.set("ExistingTableName", if table == usual_table(&args.stack) { "" } else { table });
        let wanted = before.with(&overrides);
        wanted.check()?;
        let executions = Executions::read(sdk).await?;
        for &route in Route::of(&wanted) {
            overrides.set(route.cap, executions.rate_cap(route, &wanted)?.unwrap_or(0));
        }

        let after = before.with(&overrides);
        addresses::check_fixed_address(settings, Egress::of(&after))?;
        let keeps_gateway_url = before.get("DomainName").is_empty();
        let url = survey
            .deployment
            .as_ref()
            .filter(|_| keeps_gateway_url)
            .map(|found| found.resources.url.as_str());
        addresses::check_callback_urls(settings, &after, url, sdk)?;
        Ok(Self { artifacts, before, after, overrides })
    }
}

/// The value of `DestinationArn` that `settings` need.
pub fn destination_arn(settings: &Settings) -> String {
    settings.destination_arn().map(ToString::to_string).unwrap_or_default()
}
