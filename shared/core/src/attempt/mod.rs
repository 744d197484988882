//! An attempt as shops see it, in the API and `--json`, and what they ask for to make one.

mod allowance;
mod cause;
mod tag;
mod wish;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Mode, Reference, SourceName, Timestamp, TransactionId, money::Currency, payment::ReasonCode,
};

pub use allowance::Allowance;
pub use cause::{Cause, Failure};
pub use tag::{AccountNumber, Tag};
pub use wish::{Details, IdempotencyKey, Unfit, Wish};

/// One try at collecting an order's money. Every field is always written; what is unknown is null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// Sika's name for it.
    pub id: AttemptId,
    /// Its order.
    pub reference: Reference,
    /// Where the payer is asked.
    pub source: SourceName,
    /// Live or test.
    pub mode: Mode,
    /// Where it stands.
    pub status: AttemptStatus,
    /// The currency of its amount.
    pub currency: Currency,
    /// What the payer is asked for, in major units.
    pub amount: String,
    /// What the payer is asked for.
    pub amount_minor: i64,
    /// What the payer has to do.
    pub action: Action,
    /// Its payment, once the provider has named that.
    pub transaction_id: Option<TransactionId>,
    /// Why it failed or expired, as a word to switch on.
    pub reason_code: Option<ReasonCode>,
    /// The same in words for the payer.
    pub reason: Option<String>,
    /// What the provider said, or what went wrong with the call. It is for the shop's developer.
    pub detail: Option<String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it or its payment last changed.
    pub updated_at: Timestamp,
}

/// Where an attempt stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AttemptStatus {
    /// The provider took it, and the payer must act.
    Waiting,
    /// Sika cannot yet tell whether the provider got it.
    Unknown,
    /// Its payment is collected.
    Paid,
    /// It was refused, or not paid. It can still become paid.
    Failed,
    /// Its prompt or its page ran out, or was replaced. It can still become paid.
    Expired,
}

/// What a payer has to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// What sort of thing.
    #[serde(rename = "type")]
    pub kind: ActionKind,
    /// The page of a redirect, until that has expired.
    pub url: Option<String>,
}

/// How a payer is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ActionKind {
    /// By a request for their PIN, on their phone.
    Prompt,
    /// On a page of the provider's.
    Redirect,
}
