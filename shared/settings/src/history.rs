//! What is remembered of every source that was ever set up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sika_core::{ProviderName, SourceName, Timestamp};
use sika_providers::Source;

use crate::file::ConfigError;

/// Every source that a ledger has had, removed ones included. What an entry says never changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct KnownSources(BTreeMap<SourceName, KnownSource>);

/// What is remembered of one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownSource {
    /// Whose payments are kept under its name.
    pub provider: ProviderName,
    /// In live mode and with no `start_at`, the approvals of payments made before this are withheld.
    pub default_start: Timestamp,
    /// The value of the one setting that decides its payments' ids, if its provider has such a setting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_value: Option<String>,
}

impl KnownSources {
    /// What is remembered of `name`.
    pub fn get(&self, name: &SourceName) -> Option<&KnownSource> {
        self.0.get(name)
    }

    /// Remembers a source, unless it is known already.
    pub fn remember(&mut self, name: SourceName, source: KnownSource) {
        // The payments alone cannot tell a fixed value, so the first settings that give one decide.
        let known = self.0.entry(name).or_insert(source.clone());
        known.fixed_value = known.fixed_value.take().or(source.fixed_value);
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

    /// Refuses a known name with another provider, whose payments would merge with the old ones, or with another
    /// fixed value, under which its old payments would count again.
    pub(crate) fn check(&self, source: &Source) -> Result<(), ConfigError> {
        let name = &source.name;
        let Some(known) = self.get(name) else { return Ok(()) };
        let unchanged = |setting: &str, is: &str, was: &str| {
            if is == was {
                return Ok(());
            }
            Err(ConfigError(format!(
                "sources.{name}.{setting} is {is}, but this ledger holds {was} payments under that name"
            )))
        };
        unchanged("provider", source.kind.name, known.provider.as_str())?;
        match (source.provider.fixed_setting(), &known.fixed_value) {
            (Some((setting, is)), Some(was)) => unchanged(setting, is, was),
            _ => Ok(()),
        }
    }
}
