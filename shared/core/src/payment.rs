//! The payment as shops see it, in events, the status API and `--json`.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    AttemptId, Mode, ProviderName, SourceName, Timestamp, TransactionId,
    contact::{self, Contacts},
    money::Currency,
};

/// A payment. Every field is always written; what is unknown is null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payment {
    /// The provider's stable id.
    pub transaction_id: TransactionId,
    /// Where it was paid.
    pub source: SourceName,
    /// Which provider that is.
    pub provider: ProviderName,
    /// Live or test.
    pub mode: Mode,
    /// The shop's reference; a registered one wins.
    pub reference: Option<String>,
    /// What the payer typed, if Sika has matched that to an order.
    pub typed_reference: Option<String>,
    /// The attempt that started it, if Sika did.
    pub attempt_id: Option<AttemptId>,
    /// The provider's or the network's own reference.
    pub provider_reference: Option<String>,
    /// Where it stands.
    pub status: Status,
    /// Always the same as `status`.
    pub resolved_status: Status,
    /// Why, as a word to switch on.
    pub reason_code: ReasonCode,
    /// Why, for display.
    pub reason: Option<String>,
    /// The provider's numeric code.
    pub code: Option<String>,
    /// The currency of every amount but the expected one.
    pub currency: Option<Currency>,
    /// The amount before fees, in major units.
    pub amount: Option<String>,
    /// The amount before fees.
    pub amount_minor: Option<i64>,
    /// The provider's fee.
    pub fee_minor: Option<i64>,
    /// The total refunded.
    pub refunded_minor: i64,
    /// The total lost in disputes.
    pub chargeback_minor: i64,
    /// How its disputes stand, if it has any.
    pub dispute: Option<Dispute>,
    /// What the shop holds now, before fees. Unknown only while a collected amount is.
    pub balance_minor: Option<i64>,
    /// What was registered.
    pub expected: Option<Expected>,
    /// Who paid.
    pub payer: Payer,
    /// What the shop attached when registering.
    pub metadata: Option<Metadata>,
    /// When Sika first learned of it.
    pub created_at: Timestamp,
    /// When any other field last changed.
    pub updated_at: Timestamp,
    /// When the money was collected.
    pub settled_at: Option<Timestamp>,
    /// When it was reversed.
    pub reversed_at: Option<Timestamp>,
    /// Set while the payment stands corrected.
    pub correction: Option<Correction>,
}

/// Where a payment stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Not decided.
    Pending,
    /// Not collected. It can still become approved.
    Failed,
    /// Collected.
    Approved,
    /// Collected, but less than was registered or in another currency.
    Mismatched,
    /// Collected, then taken back.
    Reversed,
}

impl Status {
    /// Whether the shop has the money, refunds aside.
    pub fn is_collected(self) -> bool {
        matches!(self, Self::Approved | Self::Mismatched)
    }
}

/// How a payment's disputes stand. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Dispute {
    /// The shop keeps the money.
    Won,
    /// The payer got it back.
    Lost,
    /// Not decided.
    Open,
}

/// One vocabulary of reasons for all providers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReasonCode {
    /// Collected.
    Approved,
    /// Not decided.
    Pending,
    /// The payer has been asked.
    PromptSent,
    /// The payer did not answer in time.
    PromptExpired,
    /// The payer has too little money.
    InsufficientFunds,
    /// The payer, the bank or the network said no.
    Declined,
    /// Called off.
    Cancelled,
    /// Taken back.
    Reversed,
    /// Not collected, with no better reason.
    Failed,
    /// A system behind the provider broke.
    UpstreamError,
    /// Approved by mistake.
    SettledInError,
    /// Not the amount or currency that was registered.
    AmountMismatch,
}

impl ReasonCode {
    /// The reason for a failure, from a provider that gives it only as lower-case free text.
    pub fn from_words(words: &str) -> Option<Self> {
        [
            ("insufficient", Self::InsufficientFunds),
            ("declined", Self::Declined),
            ("processing_error", Self::UpstreamError),
            ("attempt_expired", Self::PromptExpired),
        ]
        .into_iter()
        .find_map(|(word, code)| words.contains(word).then_some(code))
    }
}

/// What the shop expects to be paid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expected {
    /// In major units.
    pub amount: Option<String>,
    /// In minor units.
    pub amount_minor: Option<i64>,
    /// The currency.
    pub currency: Currency,
}

/// Who paid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payer {
    /// In E.164.
    pub phone: Option<String>,
    /// As the provider gave it.
    pub email: Option<String>,
    /// As the provider gave it.
    pub name: Option<String>,
}

/// The provider's admission that an approval was wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Correction {
    /// Always approved.
    pub previously_reported_status: Status,
    /// The provider's time, else when Sika learned of it.
    pub corrected_at: Timestamp,
}

/// The shop's own JSON, kept as text so that its numbers come back as they were sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metadata(Box<RawValue>);

impl Metadata {
    /// `raw` without the spaces between its tokens.
    pub fn new(raw: &RawValue) -> Self {
        let (mut in_string, mut escaped) = (false, false);
        let mut compact = raw.get().to_owned();
        compact.retain(|c| {
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            in_string || !c.is_ascii_whitespace()
        });
        Self(RawValue::from_string(compact).unwrap_or_else(|_| raw.to_owned()))
    }

    /// Takes `contacts` out of it.
    pub(crate) fn erase(&mut self, contacts: &Contacts) {
        self.0 = contact::erased_from_json(&self.0, contacts);
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Metadata {
    /// The order of an object's keys does not matter.
    fn eq(&self, other: &Self) -> bool {
        let value = |metadata: &Self| serde_json::from_str::<serde_json::Value>(metadata.as_str()).ok();
        self.as_str() == other.as_str() || value(self).is_some_and(|mine| Some(mine) == value(other))
    }
}

impl Eq for Metadata {}
