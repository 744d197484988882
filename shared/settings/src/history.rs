//! What is remembered of every source that was ever set up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sika_core::{ProviderName, SourceName, Timestamp};

use crate::file::{Config, ConfigError};

/// Every source that a ledger has had, removed ones included. An entry never changes once it is made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct History(BTreeMap<SourceName, KnownSource>);

/// What is remembered of one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownSource {
    /// Whose payments are kept under its name.
    pub provider: ProviderName,
    /// In live mode and with no `start_at`, the approvals of payments made before this are withheld.
    pub default_start: Timestamp,
}

impl History {
    /// What is remembered of `name`.
    pub fn get(&self, name: &SourceName) -> Option<&KnownSource> {
        self.0.get(name)
    }

    /// Remembers a source, unless it is known already.
    pub fn remember(&mut self, name: SourceName, source: KnownSource) {
        self.0.entry(name).or_insert(source);
    }

    /// Remembers each of `other`'s sources that is not known already.
    pub fn add(&mut self, other: &Self) {
        for (name, source) in other.iter() {
            self.remember(name.clone(), source.clone());
        }
    }

    /// The sources, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&SourceName, &KnownSource)> {
        self.0.iter()
    }

    /// Refuses settings that give a known name to another provider, whose payments would merge with the old ones.
    pub(crate) fn check(&self, config: &Config) -> Result<(), ConfigError> {
        for (name, source) in &config.sources {
            if let Some(known) = self.get(name).filter(|known| known.provider.as_str() != source.provider) {
                return Err(ConfigError(format!(
                    "sources.{name}.provider is {}, but this ledger holds {} payments under that name",
                    source.provider, known.provider
                )));
            }
        }
        Ok(())
    }
}
