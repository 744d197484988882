//! `sika init`: a first `sika.toml` and `.env`.

use std::{fs, io::Write, path::Path};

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
    let standard = || Ok::<_, anyhow::Error>(format!("whsec_{}", STANDARD.encode(random_bytes()?)));
    let mut lines = vec![
        (
            "SIKA_DESTINATION_SECRET".to_owned(),
            standard()?,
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
            WebhookSecret::Issued => Some((format!("whsec_{}", random_token()?), theirs)),
            WebhookSecret::Standard => Some((standard()?, theirs)),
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

pub fn run(project: &Project, args: &Args) -> Result<()> {
    let (config, env, ignore) = (&project.config_path, project.beside(".env"), project.beside(".gitignore"));
    ensure!(!config.exists(), "{} exists already, and was left as it is", config.display());
    let folder = config.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).with_context(|| format!("creating {}", folder.display()))?;
    let providers: Vec<&str> = args.provider.iter().map(|kind| kind.name).collect();
    complete_env(&env, &providers)?;
    let ignored = read_if_there(&ignore)?.unwrap_or_default();
    if !ignored.lines().any(|line| line.trim().trim_start_matches('/') == ".env") {
        append(&ignore, if ignored.is_empty() || ignored.ends_with('\n') { ".env\n" } else { "\n.env\n" })?;
    }
    append(config, &config_text(&providers, "http://127.0.0.1:8000/hooks/payments"))?;

    say!("Wrote {} and {}, which git now ignores.", config.display(), env.display());
    match project.settings() {
        Ok(_) => {
            say!("Next: `sika dev`, then `sika send {}` in another terminal.", args.provider[0].starter_name)
        }
        Err(error) => say!("Still to fill in: {}", explain(&error)),
    }
    Ok(())
}
