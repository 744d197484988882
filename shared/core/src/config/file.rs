//! The shape of `sika.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::ConfigError;
use crate::{
    Mode, SourceName, Timestamp,
    money::{Currency, Unit},
    providers::{ProviderKind, generic},
    signature::Scheme,
};

/// Everything in `sika.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Live or test.
    pub mode: Mode,
    /// Days that a finished payment is kept after its last change.
    #[serde(default = "default_retention_days")]
    pub retention_days: u32,
    /// The shop.
    pub destination: DestinationConfig,
    /// The provider accounts, by the merchant's names for them.
    pub sources: BTreeMap<SourceName, SourceConfig>,
}

fn default_retention_days() -> u32 {
    400
}

/// The `[destination]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DestinationConfig {
    /// Where events are posted.
    pub url: Option<Url>,
    /// How long the shop has to answer.
    pub timeout_seconds: u64,
    /// False records payments and never sends their events.
    pub deliver: bool,
}

impl Default for DestinationConfig {
    fn default() -> Self {
        Self { url: None, timeout_seconds: 15, deliver: true }
    }
}

/// One `[sources.NAME]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceConfig {
    /// Who takes the money.
    pub provider: ProviderKind,
    /// Replaces the address of the provider's API.
    pub base_url: Option<Url>,
    /// Approvals of payments made before this are recorded but not sent.
    pub start_at: Option<Timestamp>,
    /// An HTTP proxy for calls to the provider.
    pub proxy: Option<Url>,
    /// MTN's target environment.
    pub environment: Option<String>,
    /// Hubtel's POS Sales ID.
    #[serde(default, deserialize_with = "text_or_number")]
    pub account: Option<String>,
    /// The currencies that Flutterwave's list is swept for.
    pub currencies: Option<Vec<Currency>>,
    /// Generic: how webhooks are signed.
    pub signature: Option<Scheme>,
    /// Generic: where the fields are.
    pub fields: Option<BTreeMap<generic::Field, generic::Words>>,
    /// Generic: what the status words mean.
    pub statuses: Option<BTreeMap<generic::Meaning, generic::Words>>,
    /// Generic: the values that mark an event as a payment, by JSON pointer.
    pub only: Option<BTreeMap<String, generic::Words>>,
    /// Generic: the unit of amounts.
    pub amount_unit: Option<Unit>,
    /// Generic: the currency of a body that names none.
    pub currency: Option<Currency>,
}

fn text_or_number<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::String(text) => Ok(Some(text.trim().to_owned())),
        serde_json::Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(serde::de::Error::custom("expected a string")),
    }
}

impl Config {
    /// Reads settings from the JSON form of the file, naming the setting in any error.
    pub fn from_json(value: serde_json::Value) -> Result<Self, ConfigError> {
        serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
            "." => ConfigError(error.inner().to_string()),
            path => ConfigError(format!("{path}: {}", error.inner())),
        })
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let fail = |message: &str| Err(ConfigError(message.to_owned()));
        if !(30..=36_500).contains(&self.retention_days) {
            return fail("retention_days must be from 30, which outlasts providers' resends, to 36500");
        }
        if !(1..=60).contains(&self.destination.timeout_seconds) {
            return fail("destination.timeout_seconds must be from 1 to 60");
        }
        match &self.destination.url {
            Some(url) => check_url("destination.url", url, self.mode)?,
            None if self.destination.deliver => return fail("destination.url is missing"),
            None => {}
        }
        if self.sources.is_empty() {
            return fail("sources is empty; add a [sources.NAME] table with a provider");
        }
        self.sources.iter().try_for_each(|(name, source)| {
            source.check(self.mode).map_err(|error| ConfigError(format!("sources.{name}.{error}")))
        })
    }

    /// Refuses a change that would make the payments recorded under `earlier` mean something else.
    pub fn check_follows(&self, earlier: &Self) -> Result<(), ConfigError> {
        if self.mode != earlier.mode {
            return Err(ConfigError(format!(
                "mode is {}, but this ledger holds {} payments",
                self.mode, earlier.mode
            )));
        }
        for (name, source) in &self.sources {
            if let Some(was) = earlier.sources.get(name).filter(|was| was.provider != source.provider) {
                return Err(ConfigError(format!(
                    "sources.{name}.provider is {}, but this ledger holds {} payments under that name",
                    source.provider, was.provider
                )));
            }
        }
        Ok(())
    }
}

impl SourceConfig {
    fn check(&self, mode: Mode) -> Result<(), ConfigError> {
        let special = [
            ("environment", self.environment.is_some(), ProviderKind::MtnMomo),
            ("account", self.account.is_some(), ProviderKind::Hubtel),
            ("currencies", self.currencies.is_some(), ProviderKind::Flutterwave),
            ("signature", self.signature.is_some(), ProviderKind::Generic),
            ("fields", self.fields.is_some(), ProviderKind::Generic),
            ("statuses", self.statuses.is_some(), ProviderKind::Generic),
            ("only", self.only.is_some(), ProviderKind::Generic),
            ("amount_unit", self.amount_unit.is_some(), ProviderKind::Generic),
            ("currency", self.currency.is_some(), ProviderKind::Generic),
        ];
        if let Some((setting, _, owner)) =
            special.iter().find(|(_, set, owner)| *set && *owner != self.provider)
        {
            return Err(ConfigError(format!("{setting} is a setting of the {owner} provider only")));
        }
        if let Some(url) = &self.base_url {
            check_url("base_url", url, mode)?;
        }
        if let Some(url) = &self.proxy {
            // A plain-http proxy is safe in live mode: it only tunnels the provider's TLS.
            check_url("proxy", url, Mode::Test)?;
        }
        self.provider.module().check(self, mode).map_err(ConfigError)
    }
}

fn check_url(setting: &str, url: &Url, mode: Mode) -> Result<(), ConfigError> {
    let problem = match url.scheme() {
        "http" | "https" if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user name or password: sika.toml holds no secrets"
        }
        "http" if mode == Mode::Live && !is_loopback(url) => "must be https in live mode",
        "http" | "https" => return Ok(()),
        _ => "must start with https:// or http://",
    };
    Err(ConfigError(format!("{setting} {problem}")))
}

/// Whether `url` points at this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
