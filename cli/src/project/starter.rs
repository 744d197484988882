//! The settings and the secrets that a new project starts with.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE},
};
use sika_providers::{Credential, Kind, WebhookSecret};

use super::{env_file, random_bytes, random_token, read_if_there, write_private};

/// How a secret begins that only stands in for the provider's own. It is valid base64, as Standard Webhooks needs.
pub const MADE_UP: &str = "whsec_MadeUpBySikaInit";

/// Those of the providers that `names` holds, once each and in their usual order.
fn kinds(names: &[&str]) -> impl Iterator<Item = &'static Kind> {
    sika_providers::ALL.iter().copied().filter(|kind| names.contains(&kind.name))
}

/// A `sika.toml` in test mode.
pub fn config_text(providers: &[&str], destination: &str) -> String {
    let mut text = format!(
        "mode = \"test\"  # or \"live\"\n\n[destination]\nurl = \"{destination}\"  # where your shop takes events\n"
    );
    text += &checkout_text(providers);
    for provider in kinds(providers) {
        text += &format!("\n[sources.{}]\nprovider = \"{provider}\"\n", provider.starter_name);
        text += provider.starter_settings;
    }
    text
}

/// The `[checkout]` table, with each line commented out.
fn checkout_text(providers: &[&str]) -> String {
    let can_start = |kind: &&Kind| !kind.credentials.is_empty();
    let sources: Vec<&str> = kinds(providers).filter(can_start).map(|kind| kind.starter_name).collect();
    format!(
        "\n# With a name and sources, each order has a pay page.\n# [checkout]\n# name = \"My shop\"\n# sources = {sources:?}\n\
         # default_email = \"payments@example.com\"  # for a provider that wants the payer's\n\
         # return_url = \"https://shop.example/thanks\"  # where a payer goes after paying\n"
    )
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
        (
            "SIKA_WRITE_KEYS".to_owned(),
            random_token()?,
            "Bearer keys that also register orders, and start or register payments.",
        ),
        (
            "SIKA_OPERATOR_KEYS".to_owned(),
            random_token()?,
            "Bearer keys that also record, void and move money. Keep them out of the shop.",
        ),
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
        let note = |credential| match (credential, provider.webhook_secret) {
            (Credential::MerchantKey, _) => "Optional. With it, Sika can start payments.",
            (Credential::Passkey, _) => {
                "Needed for stk. At c2b it is optional, and lets Sika start payments."
            }
            (_, WebhookSecret::Issued) => {
                "Optional. With it, Sika starts payments, and finds those whose webhooks are lost."
            }
            _ => "Needed: from the provider.",
        };
        lines.extend(secret.map(|(value, note)| (name("WEBHOOK_SECRET"), value, note)));
        lines.extend(
            provider
                .credentials
                .iter()
                .map(|&credential| (name(credential.suffix()), String::new(), note(credential))),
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

pub fn append(path: &Path, text: &str) -> Result<()> {
    let file = fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("writing {}", path.display()))
}
