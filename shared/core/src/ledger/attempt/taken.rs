//! What a provider says of an attempt that it has taken.

use crate::{Timestamp, TransactionId, attempt::Failure, observation::Observation};

/// What a provider says of an attempt that it has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Taken {
    /// The payments that it has led to.
    pub payments: Vec<Named>,
    /// What is to come of it.
    pub outlook: Outlook,
    /// The page that the payer must visit.
    pub page: Option<String>,
    /// When that runs out, if the provider says.
    pub runs_out_at: Option<Timestamp>,
    /// What the provider wants in order to tell of it or to close it, such as a session's id.
    pub handle: Option<String>,
    /// The payment that a callback names. That is no proof, so it is the attempt's only if its amount agrees.
    pub receipt: Option<TransactionId>,
}

impl Taken {
    /// An attempt that has become the payment `id`.
    pub fn payment(id: TransactionId) -> Self {
        Self { payments: vec![id.into()], ..Default::default() }
    }

    /// An attempt that has no payment yet.
    pub fn open(handle: Option<String>) -> Self {
        Self { outlook: Outlook::Open, handle, ..Default::default() }
    }

    /// The same, which is paid on `page`.
    pub fn on_page(self, page: String) -> Self {
        Self { page: Some(page), ..self }
    }
}

/// A payment that a provider has named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// Its id.
    pub id: TransactionId,
    /// What the provider wants beside that before it answers about it.
    pub lookup_token: Option<String>,
    /// How it stands, if the provider has said that too.
    pub facts: Option<Box<Observation>>,
    /// Whether an earlier attempt with the same key asked for it, which a restore has lost.
    pub is_earlier: bool,
}

impl Named {
    /// The payment `id`, which was there before its attempt was made again.
    pub fn earlier(id: TransactionId) -> Self {
        Self { is_earlier: true, ..id.into() }
    }
}

impl From<TransactionId> for Named {
    fn from(id: TransactionId) -> Self {
        Self { id, lookup_token: None, facts: None, is_earlier: false }
    }
}

/// What is to come of an attempt that a provider has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outlook {
    /// Its payment tells the rest.
    #[default]
    WithPayment,
    /// More may come of it, so the provider must be asked again.
    Open,
    /// It is paid, but only a row of the provider's list is money.
    Paid,
    /// It has ended without a payment.
    Failed(Failure),
}
