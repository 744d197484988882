//! What the rules need to know of the settings.

use std::time::Duration;

use crate::{Mode, ProviderName, Timestamp};

/// The settings in force for one payment.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Live or test.
    pub mode: Mode,
    /// Whether events are sent.
    pub deliver: bool,
    /// How long a finished payment is kept.
    pub retention: Duration,
    /// The payment's source, unless it has been removed from the settings.
    pub source: Option<SourcePolicy>,
}

/// The settings of a payment's source.
#[derive(Clone, Debug)]
pub struct SourcePolicy {
    /// Its provider.
    pub provider: ProviderName,
    /// Approvals of payments made before this are not sent.
    pub start_at: Option<Timestamp>,
    /// Whether the provider can be asked about this payment.
    pub can_ask: bool,
    /// Whether settled payments are checked again.
    pub rechecks: bool,
    /// The variable that holds its API key.
    pub key_variable: String,
}
