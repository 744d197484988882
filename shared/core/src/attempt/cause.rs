//! Why an attempt was not paid, and what its payer can do about that.

use serde::{Deserialize, Serialize};

use crate::{ledger::is_default, payment::ReasonCode, text};

/// Why an attempt was not paid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The number has no wallet there.
    UnknownPayer,
    /// The phone has another prompt open.
    PayerBusy,
    /// The provider does not move that amount.
    Amount,
    /// The provider or the network is down, or was not reached.
    Unavailable,
    /// The provider refuses the shop's credentials or its settings.
    ShopSetup,
    /// The provider's page may exist, but nobody has its address.
    PageLost,
    /// The payer has too little money.
    NoMoney,
    /// The payer, the bank or the network said no.
    Declined,
    /// The payer called it off.
    Cancelled,
    /// The payer did not answer in time.
    RanOut,
    /// A later attempt has taken its place.
    Replaced,
    /// Its order was cancelled, or has expired.
    OrderClosed,
    /// Its page has been paid once already.
    AlreadyPaid,
    /// No better reason is known.
    Other,
}

impl Cause {
    /// That of a payment which has failed with `code`.
    pub fn of(code: ReasonCode) -> Self {
        match code {
            ReasonCode::InsufficientFunds => Self::NoMoney,
            ReasonCode::Declined => Self::Declined,
            ReasonCode::Cancelled => Self::Cancelled,
            ReasonCode::PromptExpired => Self::RanOut,
            ReasonCode::UpstreamError => Self::Unavailable,
            _ => Self::Other,
        }
    }

    /// It in the vocabulary that payments have too.
    pub fn code(self) -> ReasonCode {
        match self {
            Self::UnknownPayer | Self::PayerBusy | Self::Amount | Self::Declined => ReasonCode::Declined,
            Self::Unavailable | Self::ShopSetup | Self::PageLost => ReasonCode::UpstreamError,
            Self::NoMoney => ReasonCode::InsufficientFunds,
            Self::Cancelled | Self::Replaced | Self::OrderClosed | Self::AlreadyPaid => ReasonCode::Cancelled,
            Self::RanOut => ReasonCode::PromptExpired,
            Self::Other => ReasonCode::Failed,
        }
    }

    /// It in words for the payer.
    pub fn advice(self) -> &'static str {
        match self {
            Self::UnknownPayer => {
                "That number has no wallet on this network. Check the number, or pay another way."
            }
            Self::PayerBusy => "Another request is open on that phone. Wait a minute, then try again.",
            Self::Amount => "That amount cannot be paid this way. Pay another way.",
            Self::Unavailable => "The payment service is not available. Try again soon, or pay another way.",
            Self::ShopSetup => "The shop cannot take this kind of payment at present. Pay another way.",
            Self::PageLost => "The payment page could not be opened. Try again.",
            Self::NoMoney => "There is not enough money in the account. Top it up, or pay another way.",
            Self::Declined => "The payment was declined. Try again, or pay another way.",
            Self::Cancelled => "The payment was cancelled. Try again when you are ready.",
            Self::RanOut => "The request ran out before it was approved. Try again.",
            Self::Replaced => "A newer request has replaced this one. Use that one.",
            Self::OrderClosed => "The order is closed, so there is nothing to pay.",
            Self::AlreadyPaid => "This page has been paid already.",
            Self::Other => {
                "The payment did not go through. Check your details and try again, or pay another way."
            }
        }
    }

    /// It, with what the provider said.
    pub fn saying(self, detail: &str) -> Failure {
        let detail = Some(text::tidy(detail, Failure::MAX_DETAIL_BYTES)).filter(|detail| !detail.is_empty());
        Failure { cause: self, detail }
    }
}

/// How an attempt failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Why.
    pub cause: Cause,
    /// What the provider said, or what went wrong with the call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Option<String>,
}

impl Failure {
    pub(crate) const MAX_DETAIL_BYTES: usize = 300;
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self { cause, detail: None }
    }
}
