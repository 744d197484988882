//! Ending the state in which a stack was created.
//!
//! A stack is created with `FirstDeploy=true`, so that a failure can remove its table. The command then turns the
//! table's deletion protection and the tick's alarm on itself, but CloudFormation still remembers both as off. A
//! later update that failed would be rolled back to what it remembers.

use std::fs;

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::{Client, types::TemplateStage};
use sika_aws::Error;

use super::{artifacts::TEMPLATE, sam};
use crate::aws::{alarms, parameters::Parameters, table::Table};

/// Updates the stack `name` with its own template and `FirstDeploy=false`, and changes nothing else.
pub async fn end(sdk: &SdkConfig, name: &str, table: &Table) -> Result<()> {
    say!("First making the protection of {name} part of the stack, so that no rollback can undo it.");
    let call = Client::new(sdk).get_template().stack_name(name).template_stage(TemplateStage::Original);
    let found = call
        .send()
        .await
        .map_err(|error| Error::during(&format!("reading the template of {name}"), &error))?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(TEMPLATE);
    fs::create_dir_all(path.with_file_name(""))?;
    fs::write(&path, found.template_body.context("the stack has no template")?)?;

    let mut overrides = Parameters::default();
    overrides.set("FirstDeploy", false);
    let updated = sam::deploy(sdk, name, folder.path(), &overrides).await;
    if updated.is_err() {
        // This update can be rolled back too.
        table.complete().await?;
        alarms::enable(sdk, name).await?;
    }
    updated
}
