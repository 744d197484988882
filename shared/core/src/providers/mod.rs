//! The providers. Each module turns one provider's formats into [`Heard`] and [`Observation`].

mod api;
mod flutterwave;
pub mod generic;
mod hubtel;
mod mtn_momo;
mod paystack;
mod stripe;
mod wave;
mod webrabbit;

use std::{fmt, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    InvalidId, Mode, TransactionId,
    config::{Credential, Source, SourceConfig},
    json::{Object, Unreadable},
    observation::{Heard, Observation},
    text,
    time::Window,
    webhook::{Authentication, Verified},
};

pub use api::{Api, CallError, Caller};
pub use stripe::unit as stripe_unit;

/// The value of `provider` in `sika.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    /// Web Rabbit Media.
    Webrabbit,
    /// MTN MoMo Collections.
    MtnMomo,
    /// Wave Business.
    Wave,
    /// Paystack.
    Paystack,
    /// Stripe.
    Stripe,
    /// Hubtel.
    Hubtel,
    /// Flutterwave v3.
    Flutterwave,
    /// Any gateway that signs JSON, described in `sika.toml`.
    Generic,
}

impl ProviderKind {
    /// Every provider.
    pub const ALL: [Self; 8] = [
        Self::Webrabbit,
        Self::MtnMomo,
        Self::Wave,
        Self::Paystack,
        Self::Stripe,
        Self::Hubtel,
        Self::Flutterwave,
        Self::Generic,
    ];

    /// The code that speaks its formats.
    pub fn module(self) -> &'static dyn Provider {
        match self {
            Self::Webrabbit => &webrabbit::WebRabbit,
            Self::MtnMomo => &mtn_momo::MtnMomo,
            Self::Wave => &wave::Wave,
            Self::Paystack => &paystack::Paystack,
            Self::Stripe => &stripe::Stripe,
            Self::Hubtel => &hubtel::Hubtel,
            Self::Flutterwave => &flutterwave::Flutterwave,
            Self::Generic => &generic::Generic,
        }
    }
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::word(self))
    }
}

/// What a provider's API is like.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// Its address, unless the source has a `base_url`.
    pub base_url: &'static str,
    /// What calls to it need. Empty if it has no API.
    pub credentials: &'static [Credential],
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
    const MODEST: Self = Self::new(200, 10);

    const fn new(interval_millis: u64, burst: u32) -> Self {
        Self { interval: Duration::from_millis(interval_millis), burst }
    }
}

/// Enough for a new payment to show on a list, and for two clocks to differ.
const USUAL_OVERLAP: Option<Duration> = Some(Duration::from_secs(5 * 60));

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
    pub items: Vec<Result<Heard, Unreadable>>,
    /// The cursor of the next page.
    pub next: Option<String>,
    /// On the last page: a cursor from which a later window can start without reading earlier pages again.
    pub resume: Option<String>,
}

/// One provider's formats.
#[async_trait]
pub trait Provider: Sync {
    /// What its API is like.
    fn profile(&self, config: &SourceConfig, mode: Mode) -> Profile;

    /// How its webhooks are proven.
    fn authentication(&self, config: &SourceConfig) -> Authentication;

    /// Checks the settings that only this provider has. The error starts with the setting's name.
    fn check(&self, _config: &SourceConfig, _mode: Mode) -> Result<(), String> {
        Ok(())
    }

    /// The id that a merchant typed, as the ledger keeps it. It refuses one that this provider never issues.
    fn parse_id(&self, text: &str) -> Result<TransactionId, InvalidId> {
        text.parse()
    }

    /// Reads an authentic webhook.
    fn read(&self, source: &Source, body: &Object<'_>, path_id: Option<&str>) -> Result<Heard, Unreadable>;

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

impl Source {
    /// Reads a webhook that was sent to this source.
    pub fn read(&self, webhook: &Verified) -> Result<Heard, Unreadable> {
        let body = Object::parse(webhook.body());
        // A callback whose URL names the payment is prompt enough, whatever its body.
        let names_payment = self.config.provider == ProviderKind::MtnMomo && webhook.path_id().is_some();
        let body = if names_payment { body.unwrap_or_default() } else { body? };
        self.provider().read(self, &body, webhook.path_id())
    }
}
