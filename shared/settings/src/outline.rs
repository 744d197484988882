//! What can be said of a source's secrets to somebody who may not read them.

use serde::{Deserialize, Serialize};
use sika_core::{Secret, logged::secrets_mark};
use sika_providers::Source;

/// Stands for a credential that is set, in settings that were read without it.
const UNREAD: &str = "(not read)";

/// All that the ledger's rules and pages need to know of one source's secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// Whether the credentials for its provider's API are set.
    pub has_api: bool,
    /// The [`secrets_mark`] of its webhook secrets, which the log's refusals carry too.
    pub mark: u16,
}

impl Outline {
    pub(crate) fn of(source: &Source) -> Self {
        Self { has_api: source.has_api(), mark: secrets_mark(&source.webhook_secrets) }
    }

    /// Makes `source` count as one that can be asked, if it is. A payment that is written under these settings is
    /// then scheduled just as the processor would schedule it.
    pub(crate) fn apply_to(self, source: &mut Source) {
        if let Some(unread) = Secret::new(UNREAD).filter(|_| self.has_api) {
            source.account.credentials = source.needs.iter().map(|&need| (need, unread.clone())).collect();
        }
    }
}
