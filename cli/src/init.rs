//! `sika init`: a first `sika.toml` and `.env`.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use sika_core::{providers::ProviderKind, text};

use crate::{
    env_file,
    project::{Project, random_bytes, random_token, read_if_there, write_private},
};

#[derive(clap::Args)]
pub struct Args {
    /// The providers to set up, comma-separated: webrabbit, mtn-momo, wave, paystack, stripe, hubtel, flutterwave, generic
    #[arg(long, value_delimiter = ',', default_value = "webrabbit,wave,generic", value_parser = text::variant::<ProviderKind>)]
    provider: Vec<ProviderKind>,
}

/// The name that a provider's source is given.
fn source_name(provider: ProviderKind) -> String {
    match provider {
        ProviderKind::Webrabbit => "rabbit".into(),
        ProviderKind::MtnMomo => "momo".into(),
        other => other.to_string(),
    }
}

/// A `sika.toml` in test mode.
pub fn config_text(providers: &[ProviderKind], destination: &str) -> String {
    let mut text = format!(
        "mode = \"test\"  # or \"live\"\n\n[destination]\nurl = \"{destination}\"  # where your shop takes events\n"
    );
    for provider in ProviderKind::ALL.into_iter().filter(|provider| providers.contains(provider)) {
        text += &format!("\n[sources.{}]\nprovider = \"{provider}\"\n", source_name(provider));
        text += match provider {
            ProviderKind::MtnMomo => "environment = \"sandbox\"  # \"mtnghana\" when live\n",
            ProviderKind::Hubtel => "account = \"\"  # your POS Sales ID\n",
            _ => "",
        };
    }
    text
}

/// Each variable with its first value and what to know about it.
pub fn fresh_variables(providers: &[ProviderKind]) -> Result<Vec<(String, String, &'static str)>> {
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
    for provider in ProviderKind::ALL.into_iter().filter(|provider| providers.contains(provider)) {
        let name = |suffix: &str| format!("SIKA_{}_{suffix}", source_name(provider).to_uppercase());
        let theirs =
            "Good for `sika send`. For real webhooks, replace it with the provider's signing secret.";
        let ours = "Give this to the provider, as its page in the docs describes.";
        let (optional, needed) =
            ("Optional. With it, Sika finds payments whose webhooks are lost.", "Needed: from the provider.");
        let (secret, credentials): (_, &[_]) = match provider {
            ProviderKind::Generic => (Some((standard()?, theirs)), &[]),
            ProviderKind::Paystack => (None, &[("API_KEY", needed)]),
            ProviderKind::MtnMomo => (
                Some((random_token()?, ours)),
                &[("API_USER", needed), ("API_KEY", needed), ("SUBSCRIPTION_KEY", needed)],
            ),
            ProviderKind::Hubtel => {
                (Some((random_token()?, ours)), &[("API_USER", needed), ("API_KEY", needed)])
            }
            ProviderKind::Flutterwave => (Some((random_token()?, ours)), &[("API_KEY", needed)]),
            _ => (Some((format!("whsec_{}", random_token()?), theirs)), &[("API_KEY", optional)]),
        };
        lines.extend(secret.map(|(value, note)| (name("WEBHOOK_SECRET"), value, note)));
        lines.extend(credentials.iter().map(|&(suffix, note)| (name(suffix), String::new(), note)));
    }
    Ok(lines)
}

/// Gives the `.env` at `path` the variables that it lacks. What it holds is kept.
pub fn complete_env(path: &Path, providers: &[ProviderKind]) -> Result<()> {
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
    fs::create_dir_all(project.beside("."))?;
    complete_env(&env, &args.provider)?;
    let ignored = read_if_there(&ignore)?.unwrap_or_default();
    if !ignored.lines().any(|line| line.trim().trim_start_matches('/') == ".env") {
        append(&ignore, if ignored.is_empty() || ignored.ends_with('\n') { ".env\n" } else { "\n.env\n" })?;
    }
    append(config, &config_text(&args.provider, "http://127.0.0.1:8000/hooks/payments"))?;

    println!("Wrote {} and {}, which git now ignores.", config.display(), env.display());
    match project.settings() {
        Ok(_) => println!(
            "Next: `sika dev`, then `sika send {}` in another terminal.",
            source_name(args.provider[0])
        ),
        Err(error) => println!("Still to fill in: {error:#}"),
    }
    Ok(())
}
