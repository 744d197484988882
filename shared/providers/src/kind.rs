//! What is known of a provider before any source uses it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::de::DeserializeOwned;
use serde_json::Value;
use sika_core::{Mode, ProviderName, phone::Country, plain};

use crate::{account::Credential, provider::Provider};

/// The settings of a source that only its provider has.
pub type OwnSettings = BTreeMap<String, Value>;
/// A provider set up for one source, or what is wrong with its settings, starting with the setting's name.
pub type Configured = Result<Arc<dyn Provider>, String>;

/// One value of `provider` in `sika.toml`.
#[derive(Debug)]
pub struct Kind {
    /// That value.
    pub name: &'static str,
    /// The names of its own settings.
    pub settings: &'static [&'static str],
    /// Checks those settings, and sets it up for one source.
    pub configure: fn(&OwnSettings, Mode) -> Configured,
    /// What calls to its API can need. Empty if it has no API.
    pub credentials: &'static [Credential],
    /// How its API keys begin in test mode, if that can be told.
    pub test_keys: &'static [&'static str],
    /// How its API keys begin in live mode, if that can be told.
    pub live_keys: &'static [&'static str],
    /// Where the secret of its webhooks comes from.
    pub webhook_secret: WebhookSecret,
    /// The name that `sika init` gives its source.
    pub starter_name: &'static str,
    /// The lines that `sika init` writes after `provider`.
    pub starter_settings: &'static str,
}

/// Where the secret of a provider's webhooks comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebhookSecret {
    /// The provider issues it.
    Issued,
    /// The provider issues it, usually in the form of Standard Webhooks.
    Standard,
    /// The API key signs the webhooks.
    ApiKey,
    /// The shop makes it up, and gives it to the provider.
    Chosen,
    /// The same, and the callback's URL has this after the secret.
    ChosenThen(&'static str),
    /// The same, in a URL that has room for only a short secret.
    ShortThen(&'static str),
}

impl Kind {
    /// Its name, as payments carry it.
    pub fn provider_name(&self) -> ProviderName {
        self.name.parse().expect("each provider's own name is valid")
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kind {}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// A setting that is a number or a string, since people write account numbers both ways.
pub(crate) fn read_number(own: &OwnSettings, setting: &str) -> Result<Option<String>, String> {
    match own.get(setting) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Some(Value::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => Err(format!("{setting}: must be a number, or text in quotes")),
    }
}

/// The `country` that any source can have. It stands among the own settings, since some providers need it too.
pub(crate) fn read_country(own: &OwnSettings) -> Result<Option<Country>, String> {
    let parse = |value: &Value| value.as_str().unwrap_or_default().parse();
    own.get("country").map(parse).transpose().map_err(|error| format!("country: {error}"))
}

/// The words that a provider's `environment` setting takes.
pub(crate) struct Environments {
    /// The provider, as a message names it.
    pub owner: &'static str,
    pub sandbox: &'static str,
    /// One of its live countries.
    pub example: &'static str,
}

impl Environments {
    /// Refuses the sandbox in live mode, and anything but one lower-case word.
    pub fn check(&self, name: &str, mode: Mode) -> Result<(), String> {
        let Self { owner, sandbox, example } = *self;
        if name == sandbox && mode == Mode::Live {
            return Err(format!(
                "environment must name {owner}'s live country, such as \"{example}\", in live mode"
            ));
        }
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Err(format!(
                "environment is one lower-case word, such as \"{example}\" or \"{sandbox}\""
            ));
        }
        Ok(())
    }
}

/// Reads a provider's own settings, naming the setting in any error.
pub fn read_settings<T: DeserializeOwned>(own: &OwnSettings) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(own.clone().into_iter().collect())).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => plain::shape_error(error.inner()),
            path => format!("{path}: {}", plain::shape_error(error.inner())),
        }
    })
}
