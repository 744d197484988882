//! `sika deploy`: check everything, build, change the stack and its settings, and call the functions.
//!
//! Every step can be repeated, so the remedy for a deploy that failed or was cut short is to run it again.

mod artifacts;
mod code;
mod first_deploy;
mod plan;
mod preview;
mod sam;
mod settings_only;
mod stored;
mod survey;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use aws_config::SdkConfig;
use sika_settings::Settings;

use self::{
    plan::Plan,
    stored::Turn,
    survey::{Origin, Survey},
};
use crate::{
    aws::{
        account::Route,
        addresses, alarms,
        stack::Stack,
        triggers::{self, Switch},
    },
    commands::doctor,
    project::Project,
    system::{deployment::Deployment, target},
    tools::need,
};

#[derive(clap::Args)]
pub struct Args {
    /// The stack to create or update
    #[arg(long, value_name = "NAME", default_value = "sika", value_parser = target::stack_name)]
    stack: String,
    /// Who gets the alarms. Needed the first time, unless you set AlarmTopicArn
    #[arg(long, value_name = "ADDRESS")]
    alarm_email: Option<String>,
    /// The functions' CPU type [default: as deployed, else x86_64]
    #[arg(long, value_parser = ["x86_64", "arm64"])]
    architecture: Option<String>,
    /// Set one of the template's parameters, such as Dashboard=true. It keeps its value in later deploys
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    parameter: Vec<(String, String)>,
    /// Deploy this unpacked release archive instead of building [default: the one this program is in]
    #[arg(long, value_name = "DIR")]
    release: Option<PathBuf>,
    /// Take over this table, such as one restored from a backup. Later deploys keep to it
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Write only the settings, for a stack that Terraform, CDK or a pipeline creates from the template
    #[arg(long, conflicts_with_all = ["alarm_email", "architecture", "parameter", "release"])]
    settings_only: bool,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let settings = project.settings()?;
    settings.check_stack(&args.stack)?;
    let sdk = target::aws().await?;
    addresses::check_reachable(&settings, &sdk)?;
    if !args.settings_only && !args.dry_run {
        need("sam", &["--version"], "install the AWS SAM CLI: pipx install aws-sam-cli").await?;
    }
    let survey = Survey::take(&sdk, &args, &settings).await?;
    if args.settings_only {
        return settings_only::run(&sdk, &args, &settings, &survey).await;
    }
    let plan = Plan::make(&sdk, &args, &settings, &survey).await?;
    if args.dry_run {
        return preview::everything(&sdk, &args.stack, &settings, &survey, &plan).await;
    }
    // Before anything is touched, so that a failed build changes nothing.
    let staged = plan.artifacts.stage(plan.after.get("Architecture")).await?;

    let deploy = Deploy { sdk, args, settings };
    let (survey, plan) = deploy.prepare(survey, plan).await?;
    let settings = deploy.replace(&survey, &plan, staged.path()).await?;
    deploy.finish(&survey, &plan, &settings).await
}

/// A deploy that has passed its checks.
struct Deploy {
    sdk: SdkConfig,
    args: Args,
    settings: Settings,
}

impl Deploy {
    /// Clears the way for the stack. Where that changes what there is to see, it looks again.
    async fn prepare(&self, mut survey: Survey, mut plan: Plan) -> Result<(Survey, Plan)> {
        if let Some(wreck) = &survey.wreck {
            say!("Deleting what the failed first deploy of {} left.", self.args.stack);
            wreck.delete(&self.sdk).await?;
            (survey, plan) = self.look_again().await?;
        }
        if survey.origin == Origin::TakenOver {
            say!("Taking over the ledger in the table {}.", survey.table.name);
        }
        if survey.table_is_outside() || !survey.has_seen_payments() {
            survey.table.complete().await?;
        }
        if survey.has_seen_payments() { Ok((survey, plan)) } else { self.look_again().await }
    }

    async fn look_again(&self) -> Result<(Survey, Plan)> {
        let survey = Survey::take(&self.sdk, &self.args, &self.settings).await?;
        let plan = Plan::make(&self.sdk, &self.args, &self.settings, &survey).await?;
        Ok((survey, plan))
    }

    /// Replaces the stack and the settings, and gives the settings as they were written.
    ///
    /// AWS replaces the functions one by one, and an old one cannot read all that a new one writes. So during an
    /// upgrade the queues keep their messages, while ingest goes on taking webhooks.
    async fn replace(&self, survey: &Survey, plan: &Plan, staged: &Path) -> Result<Settings> {
        let (sdk, name) = (&self.sdk, self.args.stack.as_str());
        let change = async {
            if plan.before.get("FirstDeploy") == "true" {
                first_deploy::end(sdk, name, &survey.table).await?;
            }
            let early = match Turn::given(survey.saved.as_ref()) {
                Turn::BeforeTheCode => Some(self.write_settings(survey).await?),
                Turn::AfterTheCode => None,
            };
            sam::deploy(sdk, name, staged, &plan.overrides).await?;
            code::replace_foreign(sdk, name, self.settings.functions(), staged).await?;
            match early {
                Some(settings) => Ok(settings),
                None => self.write_settings(survey).await,
            }
        };
        if !survey.is_upgrade() {
            return change.await;
        }
        say!("Upgrading {name}. Webhooks are taken throughout, and wait in the queue until it is done.");
        let changed = tokio::select! {
            biased;
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted; AWS may go on, so run the same command again")),
            changed = async {
                triggers::turn(sdk, name, Switch::Off).await?;
                change.await
            } => changed,
        };
        let resumed = triggers::turn(sdk, name, Switch::On).await;
        resumed.context("no payment is recorded until `sika deploy` is run again")?;
        changed
    }

    async fn write_settings(&self, survey: &Survey) -> Result<Settings> {
        let settings = survey.admit(&self.settings)?;
        stored::write_settings(&aws_sdk_ssm::Client::new(&self.sdk), &self.args.stack, &settings).await?;
        Ok(settings)
    }

    /// Does what CloudFormation cannot, and checks the result.
    async fn finish(&self, survey: &Survey, plan: &Plan, settings: &Settings) -> Result<()> {
        let (sdk, name, ssm) = (&self.sdk, self.args.stack.as_str(), aws_sdk_ssm::Client::new(&self.sdk));
        let deployment =
            Deployment::read(&ssm, name).await?.context("the stack did not publish its resources")?;
        // An earlier upgrade may have been killed while they were off.
        triggers::turn(sdk, name, Switch::On).await?;
        if self.args.table.is_some() {
            stored::remember_table(&ssm, name, &survey.table.name).await?;
        }
        survey.table.complete().await?;
        alarms::enable(sdk, name).await?;

        say!("");
        doctor::check_after_deploy(sdk, &deployment, settings).await?;
        say!(
            "\nThe stack {name} is up, in {} mode. New settings take effect within a minute.",
            settings.config.mode
        );
        deployment.print_urls(settings);
        for route in Route::of(&plan.after) {
            if let cap @ 1.. = plan.after.number(route.cap) {
                say!(
                    "This account allows few concurrent executions, so {} takes only {cap} calls a second. \
                     Ask AWS to raise Lambda's limit, then deploy again.",
                    route.name
                );
            }
        }
        let topic = Stack::read(sdk, name).await?.and_then(|stack| stack.alarm_topic);
        match (plan.after.get("AlarmEmail"), topic.as_deref()) {
            ("", _) | (_, None) => {}
            (address, Some(topic)) if address == plan.before.get("AlarmEmail") => {
                alarms::invite(sdk, topic, address).await?;
            }
            // CloudFormation has just mailed it.
            (address, _) => {
                say!(
                    "Alarms reach {address} only once the link in AWS's e-mail has been followed, within 48 hours."
                );
            }
        }
        Ok(())
    }
}
