//! The other programs that some commands run.

use std::process::Stdio;

use anyhow::{Result, ensure};
use tokio::process::Command;

pub async fn need(program: &str, arguments: &[&str], remedy: &str) -> Result<()> {
    let status =
        Command::new(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status().await;
    ensure!(
        status.is_ok_and(|status| status.success()),
        "`{program} {}` does not run; {remedy}",
        arguments.join(" ")
    );
    Ok(())
}

pub async fn need_cargo_lambda() -> Result<()> {
    need("cargo", &["lambda", "--version"], "install Cargo Lambda: pip install cargo-lambda").await
}
