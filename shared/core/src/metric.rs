//! What Sika counts. The template's alarms and dashboard use these names.

/// A counter in the `Sika` namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Metric {
    /// A tick ran to its end.
    Ticks,
    /// A webhook was not authentic.
    Refused,
    /// An authentic webhook was not a payment of this deployment.
    Ignored,
    /// An id from a callback turned out to be unknown to the provider.
    Dropped,
    /// A payment got a concern that points to trouble with its provider.
    Flagged,
    /// An event has gone undelivered for 15 minutes, or is parked.
    DeliveriesFailing,
    /// A webhook has waited 15 minutes to be recorded.
    WebhooksFailing,
    /// A provider refuses the credentials, has given no usable answer for 15 minutes, or contradicts the ledger.
    ProviderTrouble,
}
