//! Settings as they are stored: in SSM, and in the data folder of `sika dev`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sika_core::{LedgerKey, SourceName, pay_link::LinkKey};

use crate::{
    file::{Config, ConfigError, drop_nulls},
    fingerprints::Fingerprints,
    history::KnownSources,
    outline::Outline,
    secrets::Variables,
};

/// The version of the stored settings that this build writes.
pub const FORMAT: u64 = 2;

/// Stored settings, not yet checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    /// What `sika.toml` said.
    pub config: Config,
    /// Every source that was ever set up. Format 1 kept none, so there the payments must tell.
    pub history: Option<KnownSources>,
    /// The ledger's own secret, for the functions that need it. Formats 1 and 2 had none.
    #[serde(default)]
    pub ledger_key: Option<LedgerKey>,
    /// The key of the pay page's addresses, for those who show orders and may not have the ledger's.
    #[serde(default)]
    pub link_key: Option<LinkKey>,
    /// The accounts that the sources have had, hashed with that key.
    #[serde(default, skip_serializing_if = "Fingerprints::is_empty")]
    pub fingerprints: Fingerprints,
    /// One function's share of the user's secrets. A data folder keeps none.
    #[serde(default)]
    pub secrets: Variables,
    /// For those who start payments: each source's token for callback URLs, which does not give its secret away.
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub callback_tokens: Variables,
    /// What the settings for support have in the place of secrets.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outlines: BTreeMap<SourceName, Outline>,
}

impl Saved {
    /// Reads settings of any format up to [`FORMAT`]. The error never quotes the text, which holds secrets.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let unreadable = |place| ConfigError(format!("the stored settings are unreadable at {place}"));
        let value = serde_json::from_str(text)
            .map_err(|error: serde_json::Error| unreadable(format!("column {}", error.column())))?;
        serde_path_to_error::deserialize(upgrade(value)?)
            .map_err(|error| unreadable(error.path().to_string()))
    }

    /// Reads several functions' settings as one. `None` if there are none.
    ///
    /// They differ only after a deploy that was cut short. The first then counts, and no
    /// source that any of them knows is forgotten.
    pub fn merge(texts: &[String]) -> Result<Option<Self>, ConfigError> {
        let parts = texts.iter().map(|text| Self::parse(text)).collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().reduce(|mut whole, part| {
            if let (Some(history), Some(more)) = (&mut whole.history, &part.history) {
                history.add(more);
            }
            if whole.ledger_key.is_none() {
                (whole.ledger_key, whole.fingerprints) = (part.ledger_key, part.fingerprints);
            }
            for (name, secret) in part.secrets.0 {
                whole.secrets.0.entry(name).or_insert(secret);
            }
            whole
        }))
    }

    /// The text to store.
    pub fn encode(&self) -> String {
        let mut value = json!(self);
        value["format"] = FORMAT.into();
        drop_nulls(&mut value);
        value.to_string()
    }
}

/// Brings stored settings to the present format.
fn upgrade(mut value: Value) -> Result<Value, ConfigError> {
    drop_nulls(&mut value);
    match value.get("format") {
        // Format 1 had no number. In SSM it had `config` and `secrets`, and in a data folder it was the bare config.
        None if value.get("config").is_some() => Ok(value),
        None => Ok(json!({ "config": value })),
        Some(format) => match format.as_u64() {
            Some(FORMAT) => Ok(value),
            Some(later) if later > FORMAT => Err(ConfigError(format!(
                "the stored settings have format {later}, but this Sika reads format {FORMAT}; upgrade it"
            ))),
            _ => Err(ConfigError("the stored settings are unreadable at format".into())),
        },
    }
}
