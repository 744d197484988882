//! What each provider's module implements.

use std::{fmt::Debug, time::Duration};

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    observation::{Observation, Report},
    time::Window,
    webhook::Authentication,
};

use crate::{
    account::Account,
    api::{Api, CallError},
};

/// What a provider's API is like.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// Its address, unless the source has a `base_url`.
    pub base_url: &'static str,
    /// How fast Sika may call it.
    pub pace: Pace,
    /// Whether it can take money back without Sika hearing of it.
    pub rechecks: bool,
    /// How far each sweep of its list reaches back into the one before. None if it has no list.
    pub list_overlap: Option<Duration>,
}

/// A call budget: in any span there are at most `burst` calls, plus one for each `interval` in it.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The steady time between calls.
    pub interval: Duration,
    /// How many may come at once.
    pub burst: u32,
}

impl Pace {
    /// For a provider that publishes no limit: five a second.
    pub(crate) const MODEST: Self = Self::new(200, 10);

    pub(crate) const fn new(interval_millis: u64, burst: u32) -> Self {
        Self { interval: Duration::from_millis(interval_millis), burst }
    }
}

/// Enough for a new payment to show on a list, and for two clocks to differ.
pub(crate) const USUAL_OVERLAP: Option<Duration> = Some(Duration::from_secs(5 * 60));

/// The payment that a lookup asks about.
#[derive(Clone, Debug)]
pub struct Query {
    /// Its id.
    pub id: TransactionId,
    /// Whether the ledger has a reference for it already.
    pub has_reference: bool,
    /// Refunds that callbacks have named.
    pub refund_ids: Vec<String>,
}

impl From<TransactionId> for Query {
    fn from(id: TransactionId) -> Self {
        Self { id, has_reference: false, refund_ids: Vec::new() }
    }
}

/// One page of a provider's list.
#[derive(Debug, Default)]
pub struct Page {
    /// Its items. One that cannot be read does not spoil the others.
    pub items: Vec<Result<Report, Unreadable>>,
    /// The cursor of the next page.
    pub next: Option<String>,
    /// On the last page: a cursor from which a later window can start without reading earlier pages again.
    pub resume: Option<String>,
}

/// One provider's formats.
#[async_trait]
pub trait Provider: Debug + Send + Sync {
    /// What its API is like.
    fn profile(&self, mode: Mode) -> Profile;

    /// How its webhooks are proven.
    fn authentication(&self) -> Authentication;

    /// The id that a merchant typed, as the ledger keeps it. It refuses one that this provider never issues.
    fn parse_id(&self, text: &str) -> Result<TransactionId, InvalidId> {
        text.parse()
    }

    /// Reads an authentic webhook.
    fn read(&self, account: &Account, body: &Object<'_>, path_id: Option<&str>)
    -> Result<Report, Unreadable>;

    /// Whether the API can be asked about `id`.
    fn can_look_up(&self, id: &TransactionId) -> bool {
        self.parse_id(id.as_str()).is_ok()
    }

    /// Asks about one payment. `None` means that the provider has no record of it.
    async fn look_up(&self, _api: &Api<'_>, _query: &Query) -> Result<Option<Observation>, CallError> {
        Err(CallError::Unsupported)
    }

    /// Reads one page of the payments made in `window`.
    async fn list(&self, _api: &Api<'_>, _window: Window, _cursor: Option<&str>) -> Result<Page, CallError> {
        Err(CallError::Unsupported)
    }

    /// Whether `id` may be the provider's reference of a payment that has another id, rather than a payment.
    fn may_be_alias(&self, _id: &TransactionId) -> bool {
        false
    }

    /// The payment whose provider's reference is `alias`, if there is one.
    async fn resolve_alias(
        &self,
        _api: &Api<'_>,
        _alias: &TransactionId,
    ) -> Result<Option<TransactionId>, CallError> {
        Ok(None)
    }

    /// Finds the payment that a request with this idempotency key created.
    async fn find_by_idempotency_key(
        &self,
        _api: &Api<'_>,
        _key: &str,
    ) -> Result<Option<(TransactionId, Observation)>, CallError> {
        Err(CallError::Unsupported)
    }
}
