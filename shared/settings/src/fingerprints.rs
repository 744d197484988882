//! Knowing an account again when it comes back under another source's name.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use sika_core::{LedgerKey, SourceName};
use sika_providers::Source;

use crate::{
    Settings,
    signs::{self, Sign, Strength},
};

/// Enough for several rotations of each secret, and few enough for an SSM parameter.
const KEPT_OF_A_SOURCE: usize = 12;
const FINGERPRINT_BYTES: usize = 6;

/// Keyed hashes of the signs that each source has had, the latest last. Removed sources stay.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprints(BTreeMap<SourceName, Vec<String>>);

/// A source that has taken over the account of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Renaming {
    /// The name under which the ledger has known the account.
    pub old_name: SourceName,
    /// The name that it has in the settings.
    pub new_name: SourceName,
    /// The secret or setting that shows it.
    pub sign: String,
}

fn fingerprint(sign: &Sign, key: &LedgerKey) -> String {
    STANDARD.encode(&key.hash("account", &sign.text)[..FINGERPRINT_BYTES])
}

fn has_sign(source: &Source, text: &str) -> bool {
    signs::of(source).iter().any(|sign| sign.text == text)
}

impl Fingerprints {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the account of `name` would be known again.
    pub fn knows(&self, name: &SourceName) -> bool {
        self.0.contains_key(name)
    }

    /// Remembers the signs that the sources have in `settings`. Each then belongs to those sources alone.
    pub fn remember(&mut self, settings: &Settings, key: &LedgerKey) {
        let mut present = Vec::new();
        for (name, source) in &settings.sources {
            present.extend(signs::of(source).iter().map(|sign| (name, fingerprint(sign, key))));
        }
        for kept in self.0.values_mut() {
            kept.retain(|old| present.iter().all(|(_, new)| new != old));
        }
        for (name, fingerprint) in present {
            let kept = self.0.entry(name.clone()).or_default();
            if !kept.contains(&fingerprint) {
                kept.push(fingerprint);
            }
            if kept.len() > KEPT_OF_A_SOURCE {
                kept.remove(0);
            }
        }
    }

    /// Each sign in `settings` that is new to its source, and was another's.
    pub fn renamings(&self, settings: &Settings, key: &LedgerKey) -> Vec<Renaming> {
        let mut renamings = Vec::new();
        for (new_name, source) in &settings.sources {
            for sign in signs::of(source) {
                let fingerprint = fingerprint(&sign, key);
                let holders = self.0.iter().filter(|(_, kept)| kept.contains(&fingerprint));
                let holders: Vec<&SourceName> = holders.map(|(name, _)| name).collect();
                if holders.contains(&new_name) {
                    continue;
                }
                for old_name in holders {
                    let still_has_it =
                        settings.sources.get(old_name).is_some_and(|old| has_sign(old, &sign.text));
                    if sign.strength == Strength::Certain || !still_has_it {
                        let (old_name, new_name) = (old_name.clone(), new_name.clone());
                        renamings.push(Renaming { old_name, new_name, sign: sign.name.clone() });
                    }
                }
            }
        }
        renamings
    }
}
