//! Whether the settings in the files fit the payments that the ledger holds. Each check gives why they do not.

use std::path::Path;

use sika_runtime::DynamoStore;
use sika_settings::Settings;

use crate::{
    dev::{Backend, DataDir},
    failure::explain,
    system::{
        history::{ANOTHER_FOLDER, ANOTHER_STACK, Ledger, Past},
        target::{Target, deployed_settings},
    },
};

pub(super) async fn check_running(target: &Target, files: &Settings) -> Option<String> {
    let ledger = Ledger::InUse(DynamoStore::new(&target.sdk, &target.deployment.resources.table));
    let way_out = if target.is_local() { ANOTHER_FOLDER } else { ANOTHER_STACK };
    let admitted = async {
        let ssm = aws_sdk_ssm::Client::new(&target.sdk);
        let saved = deployed_settings(&ssm, &target.deployment.resources.stack).await?;
        Past::recall(ledger, saved, files, way_out).await?.admit(files)
    };
    admitted.await.err().map(|error| explain(&error))
}

/// For a data folder in which `sika dev` has run, and runs no more.
pub(super) async fn check_stopped(data: &Path, files: &Settings) -> Option<String> {
    // If it is locked, a `sika dev` runs there that could not be reached, which is reported already.
    let data = DataDir::lock(data).ok()?;
    Backend::check_fit(&data, files).await.err().map(|error| explain(&error))
}
