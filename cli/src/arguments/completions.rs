//! `sika completions`: a script with which a shell completes the commands and their options.

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that you use
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    // The generator panics if a write fails, as it does when the reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "sika", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
