//! The template and the function zips: from a release archive, or built from the source.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use sika_settings::Role;
use tempfile::TempDir;
use tokio::process::Command;

use crate::project;

/// Where the template is, in a checkout and in the staged folder alike.
pub const TEMPLATE: &str = "infra/template.yaml";

/// A folder with the template, and the zips where its `CodeUri`s expect them.
pub async fn stage(release: Option<&Path>, architecture: &str) -> Result<TempDir> {
    let staged = tempfile::tempdir()?;
    let zips = staged.path().join("target/lambda");
    let own_release = env::current_exe()?
        .canonicalize()?
        .parent()
        .map(Path::to_owned)
        .filter(|dir| dir.join("template.yaml").exists());
    let template = match release.map(Path::to_owned).or(own_release) {
        Some(release) => {
            for name in Role::FUNCTIONS.map(|role| format!("sika-{}", role.name())) {
                copy(
                    &release.join(format!("functions/{architecture}/{name}.zip")),
                    &zips.join(name).join("bootstrap.zip"),
                )?;
            }
            release.join("template.yaml")
        }
        None => build(&zips, architecture).await?.join(TEMPLATE),
    };
    copy(&template, &staged.path().join(TEMPLATE))?;
    Ok(staged)
}

/// Builds the zips into `zips`, and gives the checkout that they were built from.
async fn build(zips: &Path, architecture: &str) -> Result<PathBuf> {
    let checkout = project::checkout()?;
    crate::tools::need_cargo_lambda().await?;
    let mut cargo = Command::new("cargo");
    cargo.current_dir(&checkout).args(["lambda", "build", "--release", "--locked", "--output-format", "zip"]);
    cargo.arg(if architecture == "arm64" { "--arm64" } else { "--x86-64" }).arg("--lambda-dir").arg(zips);
    cargo.args(Role::FUNCTIONS.map(|role| format!("--bin=sika-{}", role.name())));
    ensure!(
        cargo.status().await?.success(),
        "`cargo lambda build` failed, for the reason above; nothing was deployed"
    );
    Ok(checkout)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    fs::copy(from, to).map(drop).with_context(|| format!("reading {}", from.display()))
}
