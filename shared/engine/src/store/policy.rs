//! The settings, as the payment rules see them.

use sika_core::{
    Key,
    ledger::{Policy, SourcePolicy},
    time::DAY,
};
use sika_providers::Credential;

use super::Store;

impl Store {
    /// What the payment rules need to know when they change the payment `key`.
    pub(crate) fn policy(&self, key: &Key) -> Policy {
        let source = self.settings.sources.get(&key.source).map(|source| SourcePolicy {
            provider: source.kind.provider_name(),
            country: source.country,
            start_at: source.config.start_at,
            default_start: self.settings.default_start(&source.name),
            registration_needs: source.profile.registration_needs,
            moves_whole_units: source.profile.moves_whole_units,
            lookups: source.lookups(&key.transaction_id),
            rechecks: source.profile.rechecks,
            rechecks_after_failure: source.profile.rechecks_after_failure,
            first_poll_after: source.profile.first_poll_after,
            few_polls: source.profile.few_polls,
            is_list_read_again: !source.profile.read_again_at.is_empty(),
            reports_refunds: source.provider.reports_refunds(),
            matching: source.matching.clone(),
            key_variable: source.variable(Credential::ApiKey.suffix()),
        });
        Policy {
            mode: self.settings.config.mode,
            deliver: self.settings.config.destination.deliver,
            retention: DAY * self.settings.config.retention_days,
            source: source.or_else(|| key.source.is_by_hand().then(SourcePolicy::by_hand)),
        }
    }
}
