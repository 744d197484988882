//! The shape of `sika.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sika_core::{Mode, SourceName, address::is_loopback, plain};
use sika_providers::{Kind, Source, SourceConfig};
use url::Url;

use crate::{Checkout, PageSettings, destination::DestinationConfig};

/// What a source of any provider can have.
const COMMON_SETTINGS: &[&str] = &[
    "provider",
    "base_url",
    "start_at",
    "proxy",
    "country",
    "typed_references",
    "reference_prefix",
    "orders",
    "calls_per_second",
];

/// A setting or secret that is wrong. The message names it and never shows a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// Everything that is wrong with the settings, so that one run can name it all.
#[derive(Debug, Default)]
pub struct Problems(pub Vec<String>);

impl Problems {
    /// Paystack's key can be missing for two purposes, and is named once.
    pub(crate) fn add(&mut self, problem: impl Into<String>) {
        let problem = problem.into();
        if !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    pub(crate) fn note<T>(&mut self, result: Result<T, ConfigError>) -> Option<T> {
        result.map_err(|error| self.add(error.0)).ok()
    }
}

/// Everything in `sika.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Live or test.
    pub mode: Mode,
    /// Days that a finished payment is kept after its last change.
    #[serde(default = "default_retention_days")]
    pub retention_days: u32,
    /// Days that the webhook log keeps a body.
    #[serde(default = "default_webhook_log_days")]
    pub webhook_log_days: u32,
    /// The name of the time zone of the commands and the console. Only they know the zones, and check it.
    #[serde(default)]
    pub timezone: Option<String>,
    /// Where providers and payers reach Sika, if not at the stack's own address.
    #[serde(default)]
    pub public_url: Option<Url>,
    /// The pay page, and what attempts use where the shop says nothing.
    #[serde(default)]
    pub checkout: Option<Checkout>,
    /// The shop.
    pub destination: DestinationConfig,
    /// The provider accounts, by the shop's names for them.
    pub sources: BTreeMap<SourceName, SourceConfig>,
}

fn default_retention_days() -> u32 {
    400
}

fn default_webhook_log_days() -> u32 {
    30
}

impl Config {
    /// Reads settings from the JSON form of the file, naming the setting in any error.
    pub fn from_json(mut value: serde_json::Value) -> Result<Self, ConfigError> {
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
            "." => ConfigError(plain::shape_error(error.inner())),
            path => ConfigError(format!("{path}: {}", plain::shape_error(error.inner()))),
        })
    }

    /// Where providers and payers reach a Sika whose own address is `own`, with no slash at its end.
    pub fn origin<'a>(&'a self, own: &'a str) -> &'a str {
        self.public_url.as_ref().map_or(own, |url| url.as_str().trim_end_matches('/'))
    }

    /// The pay page, if there is one.
    pub fn pay_page(&self) -> Option<PageSettings<'_>> {
        self.checkout.as_ref()?.page()
    }

    /// Whether the pay page offers `source`.
    pub fn offers(&self, source: &SourceName) -> bool {
        self.pay_page().is_some_and(|page| page.sources.contains(source))
    }

    /// The address that a provider gets for a payer who gave none.
    pub fn default_email(&self) -> Option<&str> {
        self.checkout.as_ref()?.default_email.as_deref()
    }

    /// Where a payer goes after paying, unless the attempt or its order says.
    pub fn return_url(&self) -> Option<&String> {
        self.checkout.as_ref()?.return_url.as_ref()
    }

    /// Checks every setting, and gives the sources that are in order, which have no secrets yet.
    pub(crate) fn check(&self, problems: &mut Problems) -> BTreeMap<SourceName, Source> {
        if !(30..=36_500).contains(&self.retention_days) {
            problems.add("retention_days must be from 30, which outlasts providers' resends, to 36500");
        }
        if self.webhook_log_days > 36_500 {
            problems.add("webhook_log_days must be from 0, which keeps none, to 36500");
        }
        if let Some(url) = &self.public_url {
            problems.note(check_url("public_url", url, self.mode));
            if url.query().is_some() || url.fragment().is_some() {
                problems.add("public_url must end before any ? or #, since Sika adds /webhooks/ to it");
            }
        }
        self.destination.check(self.mode, problems);
        if self.sources.is_empty() {
            problems.add("sources is empty; add a [sources.NAME] table with a provider");
        }
        let mut sources = BTreeMap::new();
        for (name, config) in &self.sources {
            match new_source(name, config, self.mode) {
                _ if name.is_by_hand() => problems
                    .add(format!("sources.{name} is built in, and has no settings; choose another name")),
                Ok(source) => _ = sources.insert(name.clone(), source),
                Err(error) => problems.add(format!("sources.{name}.{error}")),
            }
        }
        problems.note(check_distinct(&sources));
        self.checkout.iter().for_each(|checkout| checkout.check(self, &sources, problems));
        sources
    }

    /// Refuses to run on a ledger whose payments were recorded in the mode `stored`, if that is the other one.
    pub fn check_mode(&self, stored: Mode) -> Result<(), ConfigError> {
        if self.mode == stored {
            return Ok(());
        }
        Err(ConfigError(format!("mode is {}, but this ledger holds {stored} payments", self.mode)))
    }
}

/// A source with no secrets yet. The error starts with the name of the setting that is wrong.
fn new_source(name: &SourceName, config: &SourceConfig, mode: Mode) -> Result<Source, ConfigError> {
    let kind =
        sika_providers::named(&config.provider).map_err(|error| ConfigError(format!("provider: {error}")))?;
    let is_known = |setting: &str| COMMON_SETTINGS.contains(&setting) || kind.settings.contains(&setting);
    if let Some(setting) = config.own.keys().find(|setting| !is_known(setting)) {
        return Err(foreign_setting(setting, kind));
    }
    if let Some(url) = &config.proxy {
        // A plain-http proxy is safe in live mode: it only tunnels the provider's TLS.
        check_url("proxy", url, Mode::Test)?;
    }
    let source = Source::new(name, kind, config, mode).map_err(ConfigError)?;
    source.addresses().try_for_each(|(setting, url)| check_url(setting, url, mode))?;
    Ok(source)
}

/// Refuses two sources that stand for one account, where each would record its money under another id.
fn check_distinct(sources: &BTreeMap<SourceName, Source>) -> Result<(), ConfigError> {
    let mut owners = BTreeMap::new();
    for (name, source) in sources {
        let Some((setting, value)) = source.provider.unique_setting() else { continue };
        if let Some(other) = owners.insert((source.kind.name, value), name) {
            return Err(ConfigError(format!(
                "sources.{name}.{setting} is also that of {other}, so one payment could count twice; keep one of them"
            )));
        }
    }
    Ok(())
}

fn foreign_setting(setting: &str, kind: &Kind) -> ConfigError {
    let owners = sika_providers::ALL.iter().filter(|other| other.settings.contains(&setting));
    let owners: Vec<&str> = owners.map(|owner| owner.name).collect();
    if owners.is_empty() {
        let known = [COMMON_SETTINGS, kind.settings].concat();
        return ConfigError(format!("{setting}: there is no such setting; use {}", known.join(", ")));
    }
    ConfigError(format!("{setting} is a setting of the {} provider only", owners.join(" or ")))
}

pub(crate) fn check_url(setting: &str, url: &Url, mode: Mode) -> Result<(), ConfigError> {
    let problem = match url.scheme() {
        "http" | "https" if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user name or password: sika.toml holds no secrets, so set SIKA_DESTINATION_AUTH or SIKA_<SOURCE>_PROXY_AUTH"
        }
        "http" if mode == Mode::Live && !is_loopback(url) => "must be https in live mode",
        "http" | "https" => return Ok(()),
        _ => "must start with https:// or http://",
    };
    Err(ConfigError(format!("{setting} {problem}")))
}

/// A null stands for a setting that is not set.
pub(crate) fn drop_nulls(value: &mut serde_json::Value) {
    if let Some(object) = value.as_object_mut() {
        object.retain(|_, field| !field.is_null());
        object.values_mut().for_each(drop_nulls);
    }
}
