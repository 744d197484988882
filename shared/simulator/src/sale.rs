//! A payment as its provider knows it.

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, money::Money};

/// The provider's truth about one payment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sale {
    /// The id that Sika knows it by.
    pub id: String,
    /// The merchant's reference.
    pub reference: Option<String>,
    /// What the payer is asked for.
    pub money: Money,
    /// The payer's number, with its country code and no plus sign.
    pub phone: String,
    /// When it began.
    pub created_at: Timestamp,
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
    /// Its refunds.
    #[serde(default)]
    pub refunds: Vec<Refund>,
    /// Whether it was ever disputed.
    #[serde(default)]
    pub disputed: bool,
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
    /// Taken back, or lost in a dispute.
    Reversed,
    /// Approved in error.
    Corrected,
}

/// Money sent back to the payer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Refund {
    /// Unique in its account.
    pub number: u64,
    /// How much.
    pub minor: i64,
    /// When.
    pub at: Timestamp,
    /// It did not arrive, and the merchant has the money again.
    pub failed: bool,
}

/// Something that happens to a sale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The payer is asked.
    Prompt,
    /// An attempt fails.
    Fail,
    /// The money is collected.
    Approve,
    /// So many minor units are refunded.
    Refund(i64),
    /// The latest refund fails.
    FailRefund,
    /// It is taken back, or a dispute is lost.
    Reverse,
    /// The provider finds that it approved in error.
    Correct,
    /// A dispute is won after all, or a correction withdrawn.
    Restore,
}

impl Sale {
    /// A pending sale.
    pub fn new(id: String, reference: Option<String>, money: Money, created_at: Timestamp) -> Self {
        Self {
            id,
            reference,
            money,
            phone: "233240000001".into(),
            created_at,
            number: 0,
            state: State::Pending,
            settled_at: None,
            changed_at: None,
            refunds: Vec::new(),
            disputed: false,
        }
    }

    /// The total refunded.
    pub fn refunded(&self) -> i64 {
        self.refunds.iter().filter(|refund| !refund.failed).map(|refund| refund.minor).sum()
    }

    /// What the merchant holds.
    pub fn balance(&self) -> i64 {
        if self.state == State::Approved { self.money.minor - self.refunded() } else { 0 }
    }

    pub(crate) fn take(&mut self, step: Step, now: Timestamp) {
        match step {
            Step::Prompt => {}
            Step::Fail => self.state = State::Failed,
            Step::Approve => (self.state, self.settled_at) = (State::Approved, Some(now)),
            Step::Refund(minor) => {
                let number = self.number * 1000 + self.refunds.len() as u64;
                self.refunds.push(Refund { number, minor, at: now, failed: false });
            }
            Step::FailRefund => self.refunds.last_mut().into_iter().for_each(|refund| refund.failed = true),
            Step::Reverse => (self.state, self.disputed) = (State::Reversed, true),
            Step::Correct => self.state = State::Corrected,
            Step::Restore => self.state = State::Approved,
        }
        self.changed_at = Some(now);
    }
}
