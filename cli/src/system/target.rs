//! Finding the system that a command works on: the running `sika dev`, or a stack on AWS.
//! Both publish the same SSM parameters and speak the same protocols, so past this point they are alike.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use aws_config::{
    SdkConfig, environment::EnvironmentVariableRegionProvider, meta::region::RegionProviderChain,
    profile::ProfileFileRegionProvider,
};
use futures::future::try_join_all;
use sika_aws::{
    proxy::HttpsProxy,
    settings::{read_parameter, settings_name},
    sqs::SqsQueue,
};
use sika_engine::{Engine, ports::Ports};
use sika_runtime::HttpClient;
use sika_settings::{Role, Saved, Settings};
use sika_views::calendar::Calendar;

use super::{access, deployment::Deployment};
use crate::project::Project;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Work on this AWS stack instead of the running `sika dev`
    #[arg(long, value_name = "NAME", value_parser = stack_name)]
    pub stack: Option<String>,
    /// The data folder of the running `sika dev` [default: .sika beside the settings]
    #[arg(long, value_name = "DIR", conflicts_with = "stack")]
    pub data: Option<PathBuf>,
}

/// A name short and plain enough for every resource that is named after it.
pub fn stack_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_valid = is_plain && name.len() <= 40 && name.starts_with(|c: char| c.is_ascii_alphabetic());
    is_valid
        .then(|| name.to_owned())
        .ok_or("a stack's name is a letter, then up to 39 letters, digits and hyphens")
}

/// A running system.
pub struct Target {
    pub engine: Engine,
    pub calendar: Calendar,
    pub deployment: Deployment,
    pub sdk: SdkConfig,
}

/// The SDK, set up as the AWS command line would be.
pub async fn aws() -> Result<SdkConfig> {
    // Left to itself the SDK would go on to ask the instance metadata address, which on a laptop is only a wait.
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
    let sdk =
        sika_aws::sdk::for_operator()?.region(region.or_else(ProfileFileRegionProvider::new())).load().await;
    sdk.region().context("no AWS region is set; set AWS_REGION, or AWS_PROFILE to a profile that has one")?;
    Ok(sdk)
}

/// A client for the command line's own calls, which honours `HTTPS_PROXY`.
pub fn http_client() -> Result<reqwest::Client> {
    let builder = sika_runtime::client_builder_behind(HttpsProxy::from_environment()?.as_ref())?;
    Ok(builder.timeout(Duration::from_secs(30)).build()?)
}

/// The ports onto `deployment`, from this machine.
pub fn ports(deployment: &Deployment, sdk: &SdkConfig) -> Result<Ports> {
    Ok(deployment.resources.ports_with(sdk, Arc::new(HttpClient::behind(HttpsProxy::from_environment()?))))
}

/// The readers of settings, in the order in which a deploy writes them. Ingest is last, so a source has its default
/// start before it takes a webhook.
pub const WRITING_ORDER: [Role; 6] =
    [Role::Processor, Role::Dispatcher, Role::Checkout, Role::Api, Role::Support, Role::Ingest];

/// The settings that `stack`'s functions hold, if it has any.
pub async fn deployed_settings(ssm: &aws_sdk_ssm::Client, stack: &str) -> Result<Option<Saved>> {
    read_as_one(ssm, &WRITING_ORDER.map(|role| settings_name(stack, role))).await
}

/// The settings in those of the parameters `names` that exist.
pub async fn read_as_one(ssm: &aws_sdk_ssm::Client, names: &[String]) -> Result<Option<Saved>> {
    let texts = try_join_all(names.iter().map(|name| read_parameter(ssm, name))).await?;
    Ok(Saved::merge(&texts.into_iter().flatten().collect::<Vec<_>>())?)
}

/// The settings that hold the secrets of `role`.
async fn settings_for(ssm: &aws_sdk_ssm::Client, stack: &str, role: Role) -> Result<Saved> {
    let read = match role {
        Role::Operator => deployed_settings(ssm, stack).await,
        _ => read_as_one(ssm, &[settings_name(stack, role)]).await,
    };
    match read {
        Err(error) if role != Role::Support && is_not_allowed(&error) => Err(error.context(
            "this needs secrets, which the stack's operator policy can read and its support policy cannot",
        )),
        read => read?.context("the stack has no settings that this Sika can read; run `sika deploy`"),
    }
}

/// Whether IAM has refused the call that failed.
pub fn is_not_allowed(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.to_string().contains(sika_aws::NOT_ALLOWED))
}

impl Args {
    /// The system that the user means, with every secret.
    pub async fn connect(&self, project: &Project) -> Result<Target> {
        self.connect_as(project, Role::Operator).await
    }

    /// The system that the user means, with only the secrets of `role`. It is refused if it does not belong to the
    /// settings that they mean.
    pub async fn connect_as(&self, project: &Project, role: Role) -> Result<Target> {
        let target = match &self.stack {
            Some(stack) => Target::read_as(aws().await?, stack, role).await?,
            None => self.connect_locally(project, role).await?,
        };
        // A slip in a file that the user did not name must not keep them from their payments.
        let config = if project.is_named { Some(project.config()?) } else { project.config().ok() };
        if let Some(config) = config.filter(|_| self.is_bound_to(project)) {
            let running = target.engine.settings().config.mode;
            ensure!(
                config.mode == running,
                "{} is in {} mode, but {} is in {running} mode; name the right one with --config, --data or --stack",
                project.config_path.display(),
                config.mode,
                self.stack.as_deref().unwrap_or("the running `sika dev`"),
            );
        }
        Ok(target)
    }

    /// Whether the settings file says which system is meant. `--stack` or `--data` alone can name any.
    fn is_bound_to(&self, project: &Project) -> bool {
        project.is_named || (self.stack.is_none() && self.data.is_none())
    }

    /// How to reach the `sika dev` that last ran on the data folder, if any has.
    pub fn local_access(&self, project: &Project) -> Result<Option<access::Access>> {
        access::Access::read(&project.data_dir(self.data.as_deref()))
    }

    async fn connect_locally(&self, project: &Project, role: Role) -> Result<Target> {
        let not_running = || {
            let data = project.data_dir(self.data.as_deref());
            anyhow!(
                "no `sika dev` is running on {}; go to the folder where one runs, start one, or add --stack NAME for AWS",
                data.display()
            )
        };
        let access = self.local_access(project)?.ok_or_else(not_running)?;
        // Otherwise a bad one would pass for a `sika dev` that is not running.
        HttpsProxy::from_environment()?;
        let target = Target::read_as(access.sdk(), access::STACK, role).await.map_err(|_| not_running())?;
        let meant = project.config_path.canonicalize().ok().filter(|_| self.is_bound_to(project));
        if let Some((meant, running)) = meant.zip(access.config) {
            ensure!(
                meant == running,
                "the running `sika dev` uses {}, not {}; name the right one with --config, --data or --stack",
                running.display(),
                project.config_path.display()
            );
        }
        Ok(target)
    }
}

impl Target {
    /// Whether it is a `sika dev`. Its name cannot tell, since a stack on AWS may have the same.
    pub fn is_local(&self) -> bool {
        self.sdk.region().is_some_and(|region| region.as_ref() == access::REGION)
    }

    /// About how many messages are ready on the queue at `url`.
    pub async fn depth(&self, url: &str) -> Result<usize> {
        Ok(SqsQueue { client: aws_sdk_sqs::Client::new(&self.sdk), url: url.to_owned() }.depth().await?)
    }

    /// About how many dead letters there are.
    pub async fn dead_letters(&self) -> Result<usize> {
        Ok(self.depth(&self.deployment.resources.inbox_dead).await?
            + self.depth(&self.deployment.outbox_dead).await?)
    }

    /// `stack`, with every secret.
    pub async fn read(sdk: SdkConfig, stack: &str) -> Result<Self> {
        Self::read_as(sdk, stack, Role::Operator).await
    }

    async fn read_as(sdk: SdkConfig, stack: &str, role: Role) -> Result<Self> {
        let ssm = aws_sdk_ssm::Client::new(&sdk);
        let deployment = Deployment::read(&ssm, stack).await?.with_context(|| {
            let region = sdk.region().map(ToString::to_string).unwrap_or_default();
            format!("there is no Sika stack named {stack} in {region}; check AWS_REGION and AWS_PROFILE, or run `sika deploy`")
        })?;
        let settings = Settings::from_saved(settings_for(&ssm, stack, role).await?, role)?;
        let ports = match role {
            Role::Support => deployment.resources.ports_with(&sdk, Arc::new(HttpClient::closed())),
            _ => ports(&deployment, &sdk)?,
        };
        let calendar = Calendar::of(&settings.config)?;
        Ok(Self { engine: Engine::new(ports, Arc::new(settings)), calendar, deployment, sdk })
    }
}
