//! Having the SAM CLI change the stack.

use std::path::Path;

use anyhow::{Result, ensure};
use aws_config::SdkConfig;

use super::artifacts::TEMPLATE;
use crate::{aws::parameters::Parameters, tools};

/// Creates or updates the stack `name` from the `staged` folder.
pub async fn deploy(sdk: &SdkConfig, name: &str, staged: &Path, overrides: &Parameters) -> Result<()> {
    let mut sam = tools::command("sam");
    sam.current_dir(staged).args(["deploy", "--template-file", TEMPLATE, "--stack-name", name]);
    sam.args(["--region", sdk.region().map_or("", AsRef::as_ref)]);
    sam.args(["--resolve-s3", "--capabilities", "CAPABILITY_IAM"]);
    sam.args(["--no-confirm-changeset", "--no-fail-on-empty-changeset", "--parameter-overrides"]);
    sam.args(overrides.0.iter().map(|(name, value)| format!("{name}=\"{value}\"")));
    ensure!(
        sam.status().await?.success(),
        "`sam deploy` failed, for the reason above; fix that, and run the same command again"
    );
    Ok(())
}
