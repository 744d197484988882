//! `sika init`: a first settings file, and its secrets file.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sika_providers::Kind;

use crate::{
    failure::explain,
    project::{
        Project, read_if_there,
        starter::{append, complete_env, config_text},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The providers to set up, comma-separated
    #[arg(long, value_delimiter = ',', default_value = "webrabbit,wave,generic", value_parser = provider_parser())]
    provider: Vec<&'static Kind>,
}

fn provider_parser() -> impl TypedValueParser<Value = &'static Kind> {
    PossibleValuesParser::new(sika_providers::ALL.iter().map(|kind| kind.name))
        .try_map(|name| sika_providers::named(&name))
}

/// Where the secrets of a new settings file go. Two settings files in one folder must not share theirs.
fn secrets_path(project: &Project) -> PathBuf {
    match &project.env_file {
        Some(path) => path.clone(),
        None if project.config_path.ends_with("sika.toml") => project.beside(".env"),
        None => project.config_path.with_extension("env"),
    }
}

/// The line by which the settings file names `secrets`, unless that is the usual one.
fn env_file_line(project: &Project, secrets: &Path) -> Result<String> {
    let (secrets, folder) =
        (path::absolute(secrets)?, path::absolute(&project.config_path)?.with_file_name(""));
    let name = secrets.strip_prefix(folder).unwrap_or(&secrets).to_string_lossy();
    Ok(if name == ".env" { String::new() } else { format!("env_file = {}\n", toml::Value::from(&*name)) })
}

fn keep_out_of_git(path: &Path) -> Result<()> {
    let (list, name) =
        (path.with_file_name(".gitignore"), path.file_name().unwrap_or_default().to_string_lossy());
    let is_special = |c: char| "*?[]!#\\ ".contains(c);
    let pattern: String =
        name.chars().map(|c| if is_special(c) { format!("\\{c}") } else { c.into() }).collect();
    let ignored = read_if_there(&list)?.unwrap_or_default();
    if ignored.lines().any(|line| line.trim().trim_start_matches('/') == pattern) {
        return Ok(());
    }
    let line_break = if ignored.is_empty() || ignored.ends_with('\n') { "" } else { "\n" };
    append(&list, &format!("{line_break}{pattern}\n"))
}

pub fn run(project: &Project, args: &Args) -> Result<()> {
    let (config, env) = (&project.config_path, secrets_path(project));
    ensure!(!config.exists(), "{} exists already, and was left as it is", config.display());
    ensure!(*config != env, "the settings and the secrets need two files; end the settings' name in .toml");
    for folder in [config, &env].into_iter().filter_map(|path| path.parent()) {
        fs::create_dir_all(folder).with_context(|| format!("creating {}", folder.display()))?;
    }
    let providers: Vec<&str> = args.provider.iter().map(|kind| kind.name).collect();
    complete_env(&env, &providers)?;
    keep_out_of_git(&env)?;
    let settings = config_text(&providers, "http://127.0.0.1:8000/hooks/payments");
    append(config, &(env_file_line(project, &env)? + &settings))?;

    say!("Wrote {}, and the secrets file {}, which git now ignores.", config.display(), env.display());
    let sika = if project.is_named { format!("sika --config {}", config.display()) } else { "sika".into() };
    match project.settings() {
        Ok(_) => {
            say!(
                "Next: `{sika} dev`, then `{sika} send {}` in another terminal.",
                args.provider[0].starter_name
            )
        }
        Err(error) => say!("Still to fill in: {}", explain(&error)),
    }
    Ok(())
}
