//! `sika init`: a first settings file, and its secrets file.

use std::{
    fs,
    io::Write,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE},
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sika_providers::{Kind, WebhookSecret};

use crate::{
    env_file, explain,
    project::{Project, random_bytes, random_token, read_if_there, write_private},
};

/// How a secret begins that only stands in for the provider's own. It is valid base64, as Standard Webhooks needs.
pub const MADE_UP: &str = "whsec_MadeUpBySikaInit";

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

/// Those of the providers that `names` holds, once each and in their usual order.
fn kinds(names: &[&str]) -> impl Iterator<Item = &'static Kind> {
    sika_providers::ALL.iter().copied().filter(|kind| names.contains(&kind.name))
}

/// A `sika.toml` in test mode.
pub fn config_text(providers: &[&str], destination: &str) -> String {
    let mut text = format!(
        "mode = \"test\"  # or \"live\"\n\n[destination]\nurl = \"{destination}\"  # where your shop takes events\n"
    );
    for provider in kinds(providers) {
        text += &format!("\n[sources.{}]\nprovider = \"{provider}\"\n", provider.starter_name);
        text += provider.starter_settings;
    }
    text
}

/// Each variable with its first value and what to know about it.
pub fn fresh_variables(providers: &[&str]) -> Result<Vec<(String, String, &'static str)>> {
    let mut lines = vec![
        (
            "SIKA_DESTINATION_SECRET".to_owned(),
            format!("whsec_{}", STANDARD.encode(random_bytes()?)),
            "Signs the events sent to your shop, which needs it too.",
        ),
        ("SIKA_READ_KEYS".to_owned(), random_token()?, "Bearer keys that read the status API."),
        ("SIKA_WRITE_KEYS".to_owned(), random_token()?, "Bearer keys that also register payments."),
    ];
    for provider in kinds(providers) {
        let name = |suffix: &str| format!("SIKA_{}_{suffix}", provider.starter_name.to_uppercase());
        let theirs =
            "Good for `sika send`. For real webhooks, replace it with the provider's signing secret.";
        let ours = "Give this to the provider, as its page in the docs describes.";
        let secret = match provider.webhook_secret {
            WebhookSecret::Issued | WebhookSecret::Standard => {
                Some((format!("{MADE_UP}{}", STANDARD.encode(random_bytes()?)), theirs))
            }
            WebhookSecret::ApiKey => None,
            WebhookSecret::Chosen | WebhookSecret::ChosenThen(_) => Some((random_token()?, ours)),
            WebhookSecret::ShortThen(_) => Some((short_token()?, ours)),
        };
        let note = match provider.webhook_secret {
            WebhookSecret::Issued => "Optional. With it, Sika finds payments whose webhooks are lost.",
            _ => "Needed: from the provider.",
        };
        lines.extend(secret.map(|(value, note)| (name("WEBHOOK_SECRET"), value, note)));
        lines.extend(
            provider.credentials.iter().map(|credential| (name(credential.suffix()), String::new(), note)),
        );
    }
    Ok(lines)
}

/// 96 random bits in 16 characters that are safe in a URL.
fn short_token() -> Result<String> {
    Ok(URL_SAFE.encode(&random_bytes()?[..12]))
}

/// Gives the `.env` at `path` the variables that it lacks. What it holds is kept.
pub fn complete_env(path: &Path, providers: &[&str]) -> Result<()> {
    let existing = read_if_there(path)?;
    let known = env_file::parse(existing.as_deref().unwrap_or_default())
        .with_context(|| path.display().to_string())?;
    let lacking = fresh_variables(providers)?.into_iter().filter(|(name, ..)| !known.contains_key(name));
    let text: String = lacking.map(|(name, value, note)| format!("\n# {note}\n{name}={value}\n")).collect();
    if existing.is_some() { append(path, &text) } else { write_private(path, text.trim_start()) }
}

fn append(path: &Path, text: &str) -> Result<()> {
    let file = fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("writing {}", path.display()))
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
