//! The template and the function zips: from a release archive, or built from the source.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use sika_settings::Role;
use tempfile::TempDir;

use crate::{project, tools};

/// Where the template is, in a checkout and in the staged folder alike.
pub const TEMPLATE: &str = "infra/template.yaml";
/// Where the template expects the zips, in the staged folder.
const ZIPS: &str = "target/lambda";
/// That of Lambda's `provided.al2023`. A function that is built for a later one does not start.
const GLIBC: &str = "2.34";

/// Where the template and the functions come from.
#[derive(Clone)]
pub enum Artifacts {
    Release(PathBuf),
    Checkout(PathBuf),
}

impl Artifacts {
    /// The `release` that was named, else the one this program is in, else the source.
    pub fn find(release: Option<&Path>) -> Result<Self> {
        let own_release = env::current_exe()?
            .canonicalize()?
            .parent()
            .map(Path::to_owned)
            .filter(|dir| dir.join("template.yaml").exists());
        Ok(match release.map(Path::to_owned).or(own_release) {
            Some(release) => Self::Release(release),
            None => Self::Checkout(project::checkout()?),
        })
    }

    fn template_path(&self) -> PathBuf {
        match self {
            Self::Release(folder) => folder.join("template.yaml"),
            Self::Checkout(folder) => folder.join(TEMPLATE),
        }
    }

    pub fn template(&self) -> Result<String> {
        let path = self.template_path();
        fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))
    }

    /// A folder with the template, and the zips where its `CodeUri`s expect them.
    pub async fn stage(&self, architecture: &str) -> Result<TempDir> {
        let staged = tempfile::tempdir()?;
        match self {
            Self::Release(release) => {
                for role in Role::FUNCTIONS {
                    copy(&released_zip(release, architecture, role), &staged_zip(staged.path(), role))?;
                }
            }
            Self::Checkout(checkout) => build(checkout, &staged.path().join(ZIPS), architecture).await?,
        }
        copy(&self.template_path(), &staged.path().join(TEMPLATE))?;
        Ok(staged)
    }
}

pub fn staged_zip(staged: &Path, role: Role) -> PathBuf {
    staged.join(ZIPS).join(format!("sika-{}/bootstrap.zip", role.name()))
}

pub fn released_zip(release: &Path, architecture: &str, role: Role) -> PathBuf {
    release.join(format!("functions/{architecture}/sika-{}.zip", role.name()))
}

async fn build(checkout: &Path, zips: &Path, architecture: &str) -> Result<()> {
    tools::need_cargo_lambda().await?;
    let processor = if architecture == "arm64" { "aarch64" } else { "x86_64" };
    let mut cargo = tools::cargo_lambda();
    cargo.current_dir(checkout).args(["build", "--profile=lambda", "--locked", "--output-format", "zip"]);
    cargo.arg(format!("--target={processor}-unknown-linux-gnu.{GLIBC}")).arg("--lambda-dir").arg(zips);
    // By package, so that they do not get the features that only the command needs of a library.
    cargo.args(Role::FUNCTIONS.map(|role| format!("--package=sika-{}", role.name())));
    ensure!(
        cargo.status().await?.success(),
        "`cargo lambda build` failed, for the reason above; nothing was deployed"
    );
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    fs::copy(from, to).map(drop).with_context(|| format!("reading {}", from.display()))
}
