//! A payment as its provider knows it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sika_core::{Timestamp, money::Money};

use crate::{Entry, Oddity, Style, Terms};

/// The provider's truth about one payment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sale {
    /// The provider's own id for it.
    pub id: String,
    /// The shop's reference.
    pub reference: Option<String>,
    /// What the payer is asked for.
    pub money: Money,
    /// The payer's number, with its country code and no plus sign.
    pub phone: String,
    /// When it began.
    pub created_at: Timestamp,
    /// How it is taken.
    #[serde(default)]
    pub style: Style,
    /// What is strange about it at present.
    pub oddity: Option<Oddity>,
    /// The provider's own serial number, from which its other ids are made.
    #[serde(default)]
    pub number: u64,
    /// Where it stands.
    #[serde(default)]
    pub state: State,
    /// When it was collected.
    pub settled_at: Option<Timestamp>,
    /// When it last changed.
    pub changed_at: Option<Timestamp>,
    /// How much was collected. It can be less than was asked for.
    #[serde(default)]
    pub collected: i64,
    /// Its failed attempts.
    #[serde(default)]
    pub failures: Vec<Attempt>,
    /// Its refunds.
    #[serde(default)]
    pub refunds: Vec<Refund>,
    /// Its disputes.
    #[serde(default)]
    pub disputes: Vec<Dispute>,
    /// Each change of what the shop holds.
    #[serde(default)]
    pub entries: Vec<Entry>,
    /// What the request said, if the shop started it through the API.
    #[serde(skip)]
    pub terms: Option<Arc<Terms>>,
}

/// Where a sale stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Waiting for the payer.
    #[default]
    Pending,
    /// The last attempt failed.
    Failed,
    /// Collected.
    Approved,
    /// Taken back, or a lost dispute left nothing.
    Reversed,
    /// Approved in error.
    Corrected,
}

/// An attempt to pay.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// Who made it.
    pub payer: Payer,
    /// When.
    pub at: Timestamp,
    /// Why it failed. With none, each provider gives its usual reason.
    #[serde(default)]
    pub reason: Option<Reason>,
}

/// Why an attempt failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The payer refused.
    Declined,
    /// Their wallet held too little.
    NoMoney,
    /// They did not answer in time.
    NoAnswer,
    /// The number has no wallet.
    UnknownPayer,
    /// The provider could not reach the network.
    Unavailable,
}

/// Who tries to pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    /// The one whose number is on the sale.
    Customer,
    /// Somebody else, whose attempts always fail.
    Stranger,
}

impl Payer {
    /// The stranger's number, with its country code and no plus sign.
    pub const STRANGER_PHONE: &str = "233209999999";

    /// Their e-mail address.
    pub fn email(self) -> &'static str {
        match self {
            Self::Customer => "payer@example.com",
            Self::Stranger => "stranger@example.com",
        }
    }
}

/// Money sent back to the payer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Refund {
    /// Unique in its account.
    pub number: u64,
    /// How much.
    pub minor: i64,
    /// When it began.
    pub at: Timestamp,
    /// Where it stands.
    pub state: RefundState,
    /// When it reached the payer.
    pub done_at: Option<Timestamp>,
    /// The number of the dispute that it pays. The dispute has already taken that money.
    pub dispute: Option<u64>,
}

/// Where a refund stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefundState {
    /// Under way.
    Pending,
    /// The payer has the money.
    Done,
    /// It did not arrive, and the shop has the money.
    Failed,
}

/// A payer's claim against a sale.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dispute {
    /// Unique in its account.
    pub number: u64,
    /// How much is claimed, or was conceded.
    pub minor: i64,
    /// When it opened.
    pub at: Timestamp,
    /// Where it stands.
    pub state: DisputeState,
    /// When it was last decided.
    pub closed_at: Option<Timestamp>,
}

/// Where a dispute stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisputeState {
    /// Not decided. The shop still has the money.
    Open,
    /// The shop keeps the money.
    Won,
    /// The payer gets the money.
    Lost,
    /// The shop agreed that the payer gets the money.
    Conceded,
}

impl Sale {
    /// A pending sale, taken in the provider's usual way.
    pub fn new(id: String, reference: Option<String>, money: Money, created_at: Timestamp) -> Self {
        Self {
            id,
            reference,
            money,
            phone: "233240000001".into(),
            created_at,
            style: Style::Plain,
            oddity: None,
            number: 0,
            state: State::Pending,
            settled_at: None,
            changed_at: None,
            collected: 0,
            failures: Vec::new(),
            refunds: Vec::new(),
            disputes: Vec::new(),
            entries: Vec::new(),
            terms: None,
        }
    }

    /// The number of `payer`.
    pub fn phone_of(&self, payer: Payer) -> &str {
        match payer {
            Payer::Customer => &self.phone,
            Payer::Stranger => Payer::STRANGER_PHONE,
        }
    }

    /// Why its latest failed attempt failed, if that was given.
    pub fn reason(&self) -> Option<Reason> {
        self.failures.last()?.reason
    }

    /// Sets what its provider shows again of the request that started it, as members of `object`.
    pub(crate) fn with_echo(&self, mut object: Value) -> Value {
        if let Some(terms) = &self.terms {
            terms.echo_into(&mut object);
        }
        object
    }

    /// Who made the latest attempt.
    pub fn latest_payer(&self) -> Payer {
        let failure = self.failures.last().filter(|_| self.state == State::Failed);
        failure.map_or(Payer::Customer, |attempt| attempt.payer)
    }
}
