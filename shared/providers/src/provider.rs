//! What each provider's module implements.

use std::fmt::Debug;

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId, json::Unreadable, money::Money, observation::Observation,
    report::Reading, time::Window,
};
use url::Url;

use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError},
    profile::{List, Profile},
    webhooks::Webhooks,
};

/// The payment that a lookup asks about.
#[derive(Clone, Debug)]
pub struct Query {
    /// Its id.
    pub id: TransactionId,
    /// Whether the ledger has a reference for it already.
    pub has_reference: bool,
    /// The amount that was registered.
    pub expected: Option<Money>,
    /// The lookup token that was registered.
    pub lookup_token: Option<String>,
    /// How much to ask.
    pub depth: Depth,
    /// The ids of its refunds that are known or claimed.
    pub refund_ids: Vec<String>,
    /// The same for its disputes.
    pub dispute_ids: Vec<String>,
    /// What the ledger counts as refunded.
    pub refunded_minor: i64,
    /// When the ledger has it as collected.
    pub settled_at: Option<Timestamp>,
    /// Whether a callback says that it was collected, and no lookup has confirmed that.
    pub is_claimed_paid: bool,
    /// When its callbacks say that it was.
    pub claimed_times: Vec<Timestamp>,
    /// When the ledger first learned of it.
    pub heard_at: Option<Timestamp>,
    /// How many lookups in a row have found no record of it.
    pub misses: u32,
}

impl Query {
    /// The first question about the payment `id`, of which nothing is known.
    pub fn about(id: TransactionId) -> Self {
        Self {
            id,
            has_reference: false,
            expected: None,
            lookup_token: None,
            depth: Depth::Outcome,
            refund_ids: Vec::new(),
            dispute_ids: Vec::new(),
            refunded_minor: 0,
            settled_at: None,
            is_claimed_paid: false,
            claimed_times: Vec::new(),
            heard_at: None,
            misses: 0,
        }
    }
}

/// How much a lookup asks. Refunds and disputes take calls of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The payment awaits its outcome, and has had no time to be refunded or disputed.
    Outcome,
    /// Refunds and disputes too.
    Everything,
    /// Refunds and disputes too, of which there is known to be at least one.
    KnownReturns,
}

/// What a lookup found.
#[derive(Clone, Debug)]
pub struct Found {
    /// The provider's own id for the payment. If that is not the one asked about, that one is an alias.
    pub id: TransactionId,
    /// What it reports.
    pub facts: Observation,
    /// Why part of that could not be had.
    pub gap: Option<CallError>,
}

impl Found {
    pub(crate) fn new(id: TransactionId, facts: Observation) -> Self {
        Self { id, facts, gap: None }
    }

    /// The value of a further call, whose failure leaves the question open but does not spoil what is known.
    pub(crate) fn or_gap<T>(&mut self, result: Result<T, CallError>) -> Option<T> {
        result.map_err(|error| self.gap = Some(error)).ok()
    }
}

/// One page of a provider's list.
#[derive(Debug, Default)]
pub struct Page {
    /// Its rows. One that cannot be read does not spoil the others.
    pub rows: Vec<Result<Reading, Unreadable>>,
    /// The cursor of the next page.
    pub next: Option<String>,
    /// On the last page: a cursor from which a later window can start without reading earlier pages again.
    pub resume: Option<String>,
    /// Why this answer, which has no rows, may not mean that there are none. Its window is then read again.
    pub doubt: Option<&'static str>,
}

/// One provider's formats.
#[async_trait]
pub trait Provider: Debug + Send + Sync {
    /// What its API is like.
    fn profile(&self, mode: Mode) -> Profile;

    /// How its webhooks are proven and read.
    fn webhooks(&self) -> Webhooks<'_>;

    /// How it starts a payment, if Sika can have it do that.
    fn starter(&self) -> Option<&dyn Starter> {
        None
    }

    /// The credentials that this source cannot do without, if not all of its [`Kind`](crate::Kind)'s.
    fn credentials(&self) -> Option<&'static [Credential]> {
        None
    }

    /// A setting with its value, if two sources that had the same would record the same money twice.
    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// The values of the settings that keep apart the payments of two sources with the same API key.
    fn separating_settings(&self) -> Vec<String> {
        Vec::new()
    }

    /// A setting with its value, if another value would give the same money other ids.
    fn fixed_setting(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// A setting with its value, if that is an address which is called besides `base_url`.
    fn address_setting(&self) -> Option<(&'static str, &Url)> {
        None
    }

    /// A host that this account is reported to need, in place of the one in its [`Profile`].
    fn reported_host(&self, _mode: Mode) -> Option<String> {
        None
    }

    /// The id that a shop typed, as the ledger keeps it. It refuses one that this provider never issues.
    fn parse_id(&self, text: &str) -> Result<TransactionId, InvalidId> {
        text.parse()
    }

    /// Whether Sika can see its refunds. If not, the shop may record them.
    fn reports_refunds(&self) -> bool {
        true
    }

    /// Whether the API can be asked about `id`.
    fn can_look_up(&self, id: &TransactionId) -> bool {
        self.parse_id(id.as_str()).is_ok()
    }

    /// Whether `id` may be an alias, which a lookup can tell even if it can tell nothing else of it.
    fn may_be_alias(&self, _id: &TransactionId) -> bool {
        false
    }

    /// Asks about one payment. `None` means that the provider, in its own words, has no record of it.
    async fn look_up(&self, _api: &Api<'_>, _query: &Query) -> Result<Option<Found>, CallError> {
        Err(CallError::Unsupported)
    }

    /// Makes a call that proves the credentials. `query` names a payment that need not exist.
    async fn try_credentials(&self, api: &Api<'_>, query: &Query) -> Result<(), CallError> {
        self.look_up(api, query).await.map(drop)
    }

    /// Reads one page of the rows of `list` that were created in `window`.
    async fn list(
        &self,
        _api: &Api<'_>,
        _list: List,
        _window: Window,
        _cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        Err(CallError::Unsupported)
    }

    /// Finds the payment that has this as its provider's reference.
    async fn find_by_provider_reference(
        &self,
        _api: &Api<'_>,
        _reference: &str,
    ) -> Result<Option<TransactionId>, CallError> {
        Ok(None)
    }

    /// Finds the payment that a request with this idempotency key created.
    async fn find_by_idempotency_key(
        &self,
        _api: &Api<'_>,
        _key: &str,
    ) -> Result<Option<Reading>, CallError> {
        Err(CallError::Unsupported)
    }
}
