//! How a provider's webhooks are proven and read.

use serde_json::Value;
use sika_core::{
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{AdjustmentKind, AdjustmentState, CallbackDetails, Claimed, Outcome},
    report::{Claim, Reading, Subject},
    signature::Scheme,
    webhook::Authentication,
};

use crate::account::Account;

/// How a provider's webhooks are proven and read.
pub enum Webhooks<'a> {
    /// It signs them, so they can hold facts.
    Signed(&'a dyn SignedWebhooks),
    /// They only carry a secret, which can leak.
    Unsigned(&'a dyn Callbacks),
}

/// The reader of a provider that signs its webhooks.
pub trait SignedWebhooks {
    /// How it signs.
    fn scheme(&self) -> Scheme;

    /// Whether `secret` has a form that the provider gives to a live endpoint, as far as that can be told.
    fn could_have_issued(&self, _secret: &str) -> bool {
        true
    }

    /// Reads an authentic webhook.
    fn read(&self, account: &Account, body: &Object<'_>) -> Result<Reading, Unreadable>;
}

/// Whether `secret` is `whsec_` and 64 hex digits, as a test tool or a secret generator makes them.
pub(crate) fn is_long_hex(secret: &str) -> bool {
    secret
        .strip_prefix("whsec_")
        .is_some_and(|rest| rest.len() == 64 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether a provider will take a callback URL. The words never hold the URL, which holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UrlFit {
    /// It will.
    Good,
    /// For some payments it will not, for this reason.
    Tight(String),
    /// It will not, for this reason.
    Refused(String),
}

/// A payment that a callback tells of, of a kind that its source does not record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherKind {
    /// What the callback is, for the log.
    pub reason: &'static str,
    /// What to do if the ledger does not have the same payment under another id.
    pub advice: &'static str,
    /// The provider's reference, which such a payment in the ledger would have.
    pub provider_reference: String,
    /// How much was paid.
    pub amount: Option<Money>,
}

/// What an unsigned callback can say. Sika asks the provider about each, and none approves a payment by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallbackClaim {
    /// Something changed.
    Changed,
    /// The balance changed.
    MoneyMoved,
    /// The payment has this outcome.
    Outcome(Outcome),
    /// It failed, at a provider whose lookup can only call it unpaid.
    FailedUnlessPaid,
    /// One of its refunds or disputes has this state.
    Adjustment {
        /// Which of the two.
        kind: AdjustmentKind,
        /// Its id, if that is given.
        id: Option<String>,
        /// The state.
        state: AdjustmentState,
    },
}

impl From<CallbackClaim> for Claim {
    fn from(claim: CallbackClaim) -> Self {
        match claim {
            CallbackClaim::Changed => Self::Changed,
            CallbackClaim::MoneyMoved => Self::MoneyMoved,
            CallbackClaim::Outcome(outcome) => Self::Outcome(outcome),
            CallbackClaim::FailedUnlessPaid => Self::FailedUnlessPaid,
            CallbackClaim::Adjustment { kind, id, state } => Self::Adjustment { kind, id, state },
        }
    }
}

/// The reader of a provider whose callbacks are not trusted. It has no way to return a fact.
pub trait Callbacks {
    /// How a callback shows that it has the secret.
    fn authentication(&self) -> Authentication {
        Authentication::UrlToken
    }

    /// The body that the provider wants back, if it cares.
    fn acknowledgement(&self) -> Option<Value> {
        None
    }

    /// Whether the provider will take `url`, which ends with the secret.
    fn check_url(&self, _url: &str) -> UrlFit {
        UrlFit::Good
    }

    /// Reads a callback: which payment to ask about, and why. `None` if it is about no payment.
    /// `path_id` is what followed the secret in the URL.
    fn read(&self, body: &str, path_id: Option<&str>)
    -> Result<Option<(Subject, CallbackClaim)>, Unreadable>;

    /// The payment that a callback tells of, if [`Self::read`] passes over it only because of its kind.
    fn other_kind(&self, _body: &Object<'_>) -> Option<OtherKind> {
        None
    }

    /// What to do about an empty list, where only the list confirms a callback, and looks empty until it is switched on.
    fn advice_on_empty_list(&self) -> Option<&'static str> {
        None
    }

    /// What else a callback says, if a lookup leaves that out. A value that cannot be read is passed over.
    fn callback_details(&self, _body: &Object<'_>) -> Option<CallbackDetails> {
        None
    }

    /// The amount and the reference that a callback gives. A value that cannot be read is passed over.
    fn claimed(&self, body: &Object<'_>) -> Claimed {
        Claimed { amount: self.callback_details(body).and_then(|said| said.amount), reference: None }
    }
}

/// What `body` has in the fields `amount`, in major units, and `reference`.
pub(crate) fn claimed_in(
    body: &Object<'_>,
    amount: &str,
    currency: Option<Currency>,
    reference: &str,
) -> Claimed {
    Claimed {
        amount: body.amount(amount, currency, Unit::Major).unwrap_or_default(),
        reference: body.text(reference),
    }
}
