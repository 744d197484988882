//! Why work could not be done.

use sika_core::{attempt::Unfit, ledger::Contradiction};
use sika_providers::CallError;

use crate::ports::PortError;

/// Why work could not be done. A queue message that meets one is tried again later.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The table or a queue failed.
    #[error(transparent)]
    Port(#[from] PortError),
    /// A provider gave no answer to a call that somebody is waiting on.
    #[error(transparent)]
    Provider(#[from] CallError),
    /// What the shop sent contradicts what is recorded.
    #[error(transparent)]
    Contradiction(#[from] Contradiction),
    /// No attempt can be made of what the shop sent.
    #[error(transparent)]
    Unfit(#[from] Unfit),
    /// Other writers kept winning.
    #[error("gave up after {0} conflicting writes")]
    Contended(u32),
    /// The settings have no such source, perhaps only until they are refreshed.
    #[error("the settings have no source named {0}")]
    UnknownSource(String),
}
