//! The CloudFormation stack: how it stands.

use std::time::Duration;

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::{Client, error::ProvideErrorMetadata, types::StackStatus};
use sika_aws::Error;

use super::parameters::Parameters;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A stack that CloudFormation knows.
pub struct Stack {
    name: String,
    status: StackStatus,
    pub parameters: Parameters,
    /// That of its template. The first release's had none.
    pub version: Option<String>,
    pub alarm_topic: Option<String>,
}

impl Stack {
    pub async fn read(sdk: &SdkConfig, name: &str) -> Result<Option<Self>> {
        let stacks = match Client::new(sdk).describe_stacks().stack_name(name).send().await {
            Ok(output) => output.stacks.unwrap_or_default(),
            // CloudFormation has no error code of its own for this.
            Err(error) if error.message().is_some_and(|text| text.contains("does not exist")) => Vec::new(),
            Err(error) => return Err(Error::during(&format!("reading the stack {name}"), &error).into()),
        };
        Ok(stacks.into_iter().find_map(|stack| {
            // A change set that was never run leaves a stack in review, with nothing in it.
            let is_empty = |status: &StackStatus| {
                matches!(status, StackStatus::ReviewInProgress | StackStatus::DeleteComplete)
            };
            let status = stack.stack_status.clone().filter(|status| !is_empty(status))?;
            let parameters = stack.parameters().iter().filter_map(|parameter| {
                Some((
                    parameter.parameter_key.clone()?,
                    parameter.parameter_value.clone().unwrap_or_default(),
                ))
            });
            let output = |key| {
                stack.outputs().iter().find(|output| output.output_key() == Some(key))?.output_value.clone()
            };
            Some(Self {
                name: name.to_owned(),
                status,
                parameters: Parameters(parameters.collect()),
                version: output("Version"),
                alarm_topic: output("AlarmTopicArn"),
            })
        }))
    }

    /// Whether it is what a failed first deploy left. Such a stack can only be deleted.
    pub fn was_never_up(&self) -> bool {
        matches!(self.status, StackStatus::RollbackComplete | StackStatus::RollbackFailed)
    }

    pub fn has_this_version(&self) -> bool {
        self.version.as_deref() == Some(VERSION)
    }

    /// Refuses a stack that no deploy can change as it stands.
    pub fn check_ready(&self) -> Result<()> {
        let remedy = match &self.status {
            status if status.as_str().ends_with("_IN_PROGRESS") => "wait until that has ended",
            StackStatus::CreateFailed | StackStatus::DeleteFailed => "delete it with `sam delete`",
            StackStatus::UpdateFailed => "run `aws cloudformation rollback-stack`",
            StackStatus::UpdateRollbackFailed => "run `aws cloudformation continue-update-rollback`",
            _ => return Ok(()),
        };
        bail!("the stack {} is in the state {}; {remedy}, then deploy again", self.name, self.status.as_str())
    }

    /// Deletes it, and waits until it is gone.
    pub async fn delete(&self, sdk: &SdkConfig) -> Result<()> {
        let deleting = Client::new(sdk).delete_stack().stack_name(&self.name).send().await;
        deleting
            .map_err(|error| Error::during(&format!("deleting the failed stack {}", self.name), &error))?;
        while let Some(stack) = Self::read(sdk, &self.name).await? {
            if stack.status == StackStatus::DeleteFailed {
                return stack.check_ready();
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(())
    }
}
