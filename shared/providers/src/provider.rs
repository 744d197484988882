//! What each provider's module implements.

use std::{fmt::Debug, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    ledger::RegistrationNeeds,
    money::{Currency, Money},
    observation::{Hearsay, Observation},
    report::{Claim, Reading, Subject},
    signature::Scheme,
    time::{HOUR, MINUTE, Window, days},
    webhook::Authentication,
};
use url::Url;

use crate::{
    account::{Account, Credential},
    api::{Api, CallError},
};

/// What a provider's API is like.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// Its address, unless the source has a `base_url`.
    pub base_url: &'static str,
    /// How fast Sika may call it.
    pub pace: Pace,
    /// A slower pace for its own sandbox, which a `base_url` leaves behind.
    pub sandbox_pace: Option<Pace>,
    /// When a collected payment is checked again for money going back, counted from the last news of it.
    pub rechecks: &'static [Duration],
    /// The same for a failed one, where a failure may not be its last word.
    pub rechecks_after_failure: &'static [Duration],
    /// How long it wants a new payment left alone before it is polled.
    pub first_poll_after: Duration,
    /// What only the merchant can say of its payments.
    pub registration_needs: RegistrationNeeds,
    /// The one currency of this account, if it has only one.
    pub only_currency: Option<Currency>,
    /// The lists that it has.
    pub lists: &'static [List],
    /// How far each sweep reaches back into the one before.
    pub list_overlap: Duration,
    /// How long after the time by which it is listed a payment can still be collected.
    pub settles_within: Duration,
}

impl Profile {
    /// For a provider that does not say whether a failure is final.
    pub(crate) const IN_CASE_OF_LATE_SUCCESS: &[Duration] = &[MINUTE.saturating_mul(10), HOUR, days(1)];

    /// A provider with no list and no published limit, which takes no money back unseen.
    pub(crate) const PLAIN: Self = Self {
        base_url: "",
        pace: Pace::new(200, 10),
        sandbox_pace: None,
        rechecks: &[],
        rechecks_after_failure: &[],
        first_poll_after: Duration::ZERO,
        registration_needs: RegistrationNeeds::Nothing,
        only_currency: None,
        lists: &[],
        // Enough for a new payment to show on a list, and for two clocks to differ.
        list_overlap: MINUTE.saturating_mul(5),
        settles_within: days(3),
    };
}

/// One of a provider's lists. Each goes by the time at which its rows were created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    /// Payments.
    Payments,
    /// Refunds, of payments of any age.
    Refunds,
    /// Disputes, of payments of any age.
    Disputes,
    /// Money of a kind that Sika does not record. Only a reconciliation reads it, and reports each row.
    Unrecorded,
}

impl List {
    /// What its rows are, in a person's words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Payments => "payments",
            Self::Refunds => "refunds",
            Self::Disputes => "disputes",
            Self::Unrecorded => "other charges",
        }
    }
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
    pub(crate) const fn new(interval_millis: u64, burst: u32) -> Self {
        Self { interval: Duration::from_millis(interval_millis), burst }
    }
}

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
    /// When its callbacks say that it was.
    pub claimed_times: Vec<Timestamp>,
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

    /// Reads an authentic webhook.
    fn read(&self, account: &Account, body: &Object<'_>) -> Result<Reading, Unreadable>;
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

/// The reader of a provider whose callbacks are not believed. It has no way to return a fact.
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
    fn read(&self, body: &str, path_id: Option<&str>) -> Result<Option<(Subject, Claim)>, Unreadable>;

    /// What else a callback says, if a lookup leaves that out. A value that cannot be read is passed over.
    fn hearsay(&self, _body: &Object<'_>) -> Option<Hearsay> {
        None
    }
}

/// One provider's formats.
#[async_trait]
pub trait Provider: Debug + Send + Sync {
    /// What its API is like.
    fn profile(&self, mode: Mode) -> Profile;

    /// How its webhooks are proven and read.
    fn webhooks(&self) -> Webhooks<'_>;

    /// The credentials that this source needs, if not all of its [`Kind`](crate::Kind)'s.
    fn credentials(&self) -> Option<&'static [Credential]> {
        None
    }

    /// A setting with its value, if two sources that had the same would record the same money twice.
    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// A setting with its value, if another value would give the same money other ids.
    fn fixed_setting(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// A setting with its value, if that is an address which is called besides `base_url`.
    fn address_setting(&self) -> Option<(&'static str, &Url)> {
        None
    }

    /// The id that a merchant typed, as the ledger keeps it. It refuses one that this provider never issues.
    fn parse_id(&self, text: &str) -> Result<TransactionId, InvalidId> {
        text.parse()
    }

    /// Whether Sika can see its refunds. If not, the merchant may record them.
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
