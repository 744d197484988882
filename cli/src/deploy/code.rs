//! The code that the functions really run.
//!
//! CloudFormation compares a template only with the last one. So it does not see code that was uploaded by
//! `cargo lambda deploy`, and would leave it in place when the stack's own release is deployed again.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use aws_config::{SdkConfig, timeout::TimeoutConfig};
use aws_sdk_lambda::{
    Client, Config, operation::get_function_configuration::GetFunctionConfigurationOutput, primitives::Blob,
    types::LastUpdateStatus,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use ring::digest::{SHA256, digest};
use sika_aws::Error;
use sika_settings::Role;

use super::artifacts::staged_zip;
use crate::system::deployment::function_name;

/// Some megabytes take minutes on a slow line.
const UPLOAD_ALLOWED: Duration = Duration::from_secs(600);

/// One of a stack's functions.
pub struct Function {
    lambda: Client,
    pub name: String,
}

impl Function {
    pub fn new(sdk: &SdkConfig, stack: &str, role: Role) -> Self {
        Self { lambda: Client::new(sdk), name: function_name(stack, role) }
    }

    /// Whether its code is `zip`.
    pub async fn runs(&self, zip: &[u8]) -> Result<bool> {
        Ok(self.describe().await?.code_sha256 == Some(STANDARD.encode(digest(&SHA256, zip))))
    }

    async fn describe(&self) -> Result<GetFunctionConfigurationOutput> {
        let described = self.lambda.get_function_configuration().function_name(&self.name).send().await;
        Ok(described.map_err(|error| Error::during(&format!("reading {}", self.name), &error))?)
    }

    /// Gives it `zip` as its code, and waits until that is what runs.
    async fn upload(&self, zip: Vec<u8>) -> Result<()> {
        let patience = TimeoutConfig::builder()
            .operation_timeout(UPLOAD_ALLOWED)
            .operation_attempt_timeout(UPLOAD_ALLOWED)
            .read_timeout(UPLOAD_ALLOWED);
        let call = self.lambda.update_function_code().function_name(&self.name).zip_file(Blob::new(zip));
        let sent =
            call.customize().config_override(Config::builder().timeout_config(patience.build())).send();
        sent.await.map_err(|error| Error::during(&format!("replacing the code of {}", self.name), &error))?;
        loop {
            let function = self.describe().await?;
            match function.last_update_status {
                Some(LastUpdateStatus::InProgress) => tokio::time::sleep(Duration::from_secs(1)).await,
                Some(LastUpdateStatus::Failed) => {
                    let reason = function.last_update_status_reason.unwrap_or_default();
                    bail!("the code of {} was not replaced: {reason}", self.name);
                }
                _ => return Ok(()),
            }
        }
    }
}

pub fn read_zip(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("reading {}", path.display()))
}

/// Gives each of `stack`'s functions its `staged` code, if it runs any other.
pub async fn replace_foreign(sdk: &SdkConfig, stack: &str, roles: &[Role], staged: &Path) -> Result<()> {
    for &role in roles {
        let (function, zip) = (Function::new(sdk, stack, role), read_zip(&staged_zip(staged, role))?);
        if !function.runs(&zip).await? {
            say!("Replacing the code of {}, which was changed outside the stack.", function.name);
            function.upload(zip).await?;
        }
    }
    Ok(())
}
