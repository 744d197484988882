//! Which accounts at providers a ledger has had, and under which names.
//!
//! Payments are stored under their source's name. So an account that came back under another name would have its
//! payments recorded a second time, by a sweep, a resent webhook or `sika reconcile`.

use anyhow::Result;
use sika_aws::now;
use sika_core::{LedgerKey, SourceName};
use sika_settings::{Config, Fingerprints, KnownSources, Renaming, Role, Saved, Settings};

use crate::project::random_bytes;

pub struct Accounts {
    key: LedgerKey,
    fingerprints: Fingerprints,
}

/// A reason to refuse new settings, which holds if `old_name` has payments.
pub struct Objection {
    pub old_name: SourceName,
    pub words: String,
}

impl Accounts {
    /// From the `saved` settings. A ledger that has no key yet gets one now.
    pub fn recall(saved: Option<&Saved>) -> Result<Self> {
        if let Some(Saved { ledger_key: Some(key), fingerprints, .. }) = saved {
            return Ok(Self { key: key.clone(), fingerprints: fingerprints.clone() });
        }
        let (key, mut fingerprints) = (LedgerKey::new(random_bytes()?, now()), Fingerprints::default());
        if let Some(saved) = saved {
            // Format 2 kept no fingerprints. But SSM still has the secrets, from which they can be made.
            let (earlier, _) = Settings::inspect(saved.config.clone(), &saved.secrets, Role::Operator);
            fingerprints.remember(&earlier, &key);
        }
        Ok(Self { key, fingerprints })
    }

    /// `settings` with the ledger's key, and with their own accounts remembered too.
    pub fn attach_to(&self, mut settings: Settings) -> Settings {
        let mut fingerprints = self.fingerprints.clone();
        fingerprints.remember(&settings, &self.key);
        (settings.ledger_key, settings.fingerprints) = (Some(self.key.clone()), fingerprints);
        settings
    }

    /// The sources in `settings` that are, or may be, others under a new name. The ledger last ran under `earlier`.
    pub fn objections(
        &self,
        settings: &Settings,
        history: &KnownSources,
        earlier: Option<&Config>,
    ) -> Vec<Objection> {
        let renamings = self.fingerprints.renamings(settings, &self.key).into_iter();
        let certain = renamings.map(|Renaming { old_name, new_name, sign }| Objection {
            words: format!(
                "sources.{new_name} has the {sign} that {old_name} had, and this ledger holds that account's payments \
                 under the name {old_name}, so they would count twice; call the source {old_name} again"
            ),
            old_name,
        });
        certain.chain(self.doubts(settings, history, earlier)).collect()
    }

    /// A source with no fingerprint goes, and a new one of its provider comes in the same step. Nothing tells whether
    /// the two are one account.
    fn doubts(
        &self,
        settings: &Settings,
        history: &KnownSources,
        earlier: Option<&Config>,
    ) -> Vec<Objection> {
        let mut doubts = Vec::new();
        for (old_name, known) in history.iter() {
            let was_in_use = earlier.is_none_or(|earlier| earlier.sources.contains_key(old_name));
            if !was_in_use || settings.sources.contains_key(old_name) || self.fingerprints.knows(old_name) {
                continue;
            }
            let mut newcomers =
                settings.sources.values().filter(|source| history.get(&source.name).is_none());
            if let Some(source) = newcomers.find(|source| source.kind.name == known.provider.as_str()) {
                let new_name = &source.name;
                let words = format!(
                    "sources.{new_name} may be {old_name} under a new name, and then its payments would count twice; \
                     if it is, call it {old_name} again; if not, keep {old_name} and its secrets for one more start, \
                     so that Sika can tell the two apart"
                );
                doubts.push(Objection { old_name: old_name.clone(), words });
            }
        }
        doubts
    }
}
