//! Whether the secrets are there, and hard to guess.

use sika_core::{Mode, Secret};
use sika_providers::{Credential, Source, WebhookSecret};
use sika_settings::Settings;

use super::{Finding, ok, warn};

const SHORTEST_GOOD_SECRET: usize = 20;
/// For a callback URL that has no room for more.
const SHORTEST_GOOD_TOKEN: usize = 16;
const MAKE_ONE: &str = "use a long random one, such as from `openssl rand -hex 32`";

pub(super) fn check(settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    if [&settings.read_keys, &settings.write_keys, &settings.operator_keys].iter().all(|keys| keys.is_empty())
    {
        let fix = "set SIKA_WRITE_KEYS to register payments and have their amounts checked";
        findings.push(warn("the status API refuses every call", fix));
    }
    for (name, secrets) in [
        ("SIKA_DESTINATION_SECRET", &settings.destination_secrets),
        ("SIKA_READ_KEYS", &settings.read_keys),
        ("SIKA_WRITE_KEYS", &settings.write_keys),
        ("SIKA_OPERATOR_KEYS", &settings.operator_keys),
    ] {
        if any_is_shorter(secrets, SHORTEST_GOOD_SECRET) {
            findings.push(warn(format!("{name} is short enough to guess"), MAKE_ONE));
        }
    }
    findings.extend(settings.sources.values().filter_map(check_length));
    findings.extend(check_sharing(settings));
    if settings.config.mode == Mode::Test {
        findings.push(ok("mode is test: live payments are ignored"));
    }
    findings
}

/// Two gateways may have been given one secret, so such sources are allowed. But each takes the other's webhooks.
fn check_sharing(settings: &Settings) -> Vec<Finding> {
    let signed: Vec<&Source> = settings.sources.values().filter(|source| source.is_signed()).collect();
    let mut findings = Vec::new();
    for (index, source) in signed.iter().enumerate() {
        let is_own =
            |secret: &Secret| source.webhook_secrets.iter().any(|own| own.expose() == secret.expose());
        let twin = signed[..index]
            .iter()
            .find(|other| other.kind == source.kind && other.webhook_secrets.iter().any(is_own));
        if let Some(other) = twin {
            findings.push(warn(
                format!(
                    "{} and {} have the same signing secret, so a webhook that reaches both counts twice",
                    other.name, source.name
                ),
                "keep one source for each account, and give each a secret of its own",
            ));
        }
    }
    findings
}

fn any_is_shorter(secrets: &[Secret], length: usize) -> bool {
    secrets.iter().any(|secret| secret.expose().len() < length)
}

/// Only a secret that the shop chose can be replaced with a longer one.
fn check_length(source: &Source) -> Option<Finding> {
    let (shortest, fix) = match source.kind.webhook_secret {
        WebhookSecret::Issued | WebhookSecret::Standard | WebhookSecret::ApiKey => (
            SHORTEST_GOOD_SECRET,
            format!("copy all of it from {}; one of your own would refuse every webhook", source.kind.name),
        ),
        WebhookSecret::Chosen | WebhookSecret::ChosenThen(_) => {
            (SHORTEST_GOOD_SECRET, format!("{MAKE_ONE}, and give it to the provider"))
        }
        WebhookSecret::ShortThen(_) => {
            (SHORTEST_GOOD_TOKEN, format!("use {SHORTEST_GOOD_TOKEN} random characters"))
        }
    };
    any_is_shorter(&source.webhook_secrets, shortest)
        .then(|| warn(format!("{} is short enough to guess", variable_of(source)), fix))
}

/// The variable that a source's webhook secret comes from.
pub(super) fn variable_of(source: &Source) -> String {
    let is_the_key =
        |key: &Secret| matches!(&source.webhook_secrets[..], [only] if only.expose() == key.expose());
    match source.credential(Credential::ApiKey) {
        Some(key) if source.kind.webhook_secret == WebhookSecret::ApiKey && is_the_key(key) => {
            source.variable(Credential::ApiKey.suffix())
        }
        _ => source.variable("WEBHOOK_SECRET"),
    }
}
