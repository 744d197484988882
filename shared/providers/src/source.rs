//! A source: one account, and the provider that speaks its formats.

use std::{ops::Deref, sync::Arc};

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sika_core::{
    Mode, Secret, SourceName, Timestamp, TransactionId,
    attempt::Unfit,
    json::{Object, Unreadable},
    ledger::LookupAccess,
    matching::{Matching, References},
    money::{Currency, Money},
    observation::{Claimed, Observation},
    phone::Country,
    report::{Ignored, Reading},
    text,
    webhook::{Authentication, Rejection, Verified},
};
use url::Url;

use crate::{
    Counter, Pace, Starter,
    account::{Account, Credential},
    kind::{Kind, OwnSettings, read_country},
    profile::Profile,
    provider::Provider,
    start::lacking,
    webhooks::{OtherKind, UrlFit, Webhooks},
};

/// One `[sources.NAME]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceConfig {
    /// Who takes the money.
    pub provider: String,
    /// Replaces the address of the provider's API.
    pub base_url: Option<Url>,
    /// Approvals of payments made before this are recorded but not sent.
    pub start_at: Option<Timestamp>,
    /// An HTTP proxy for calls to the provider.
    pub proxy: Option<Url>,
    /// Whether its references are typed by the payer.
    pub typed_references: Option<bool>,
    /// What a payer may leave out at the start of a typed reference.
    pub reference_prefix: Option<String>,
    /// Whether its payments have orders.
    pub orders: Option<bool>,
    /// The most calls that its account may make in a second, if not the provider's usual limit.
    pub calls_per_second: Option<u32>,
    /// The rest, which is the provider's to read.
    #[serde(flatten)]
    pub own: OwnSettings,
}

impl SourceConfig {
    /// The error starts with the name of the setting that is wrong.
    fn matching(&self, profile: &Profile) -> Result<Matching, String> {
        let has_orders = self.orders.unwrap_or(true);
        let is_typed = self.typed_references.unwrap_or(profile.has_typed_references && has_orders);
        let references = match self.reference_prefix.as_deref().map(text::plain_form) {
            Some(prefix) if prefix.is_empty() => {
                return Err("reference_prefix must hold a letter or a digit, such as \"INV\"".into());
            }
            Some(_) if !is_typed => return Err("reference_prefix needs typed_references = true".into()),
            prefix if is_typed => References::Typed { prefix: prefix.unwrap_or_default() },
            _ => References::Exact,
        };
        Ok(Matching { has_orders, references })
    }
}

/// A source, checked and ready to use. It can be used wherever its [`Account`] can.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name and credentials.
    pub account: Account,
    /// Which provider it has.
    pub kind: &'static Kind,
    /// The code that speaks its formats.
    pub provider: Arc<dyn Provider>,
    /// Its table in `sika.toml`.
    pub config: SourceConfig,
    /// The country by which its national phone numbers are read.
    pub country: Option<Country>,
    /// What its provider's API is like.
    pub profile: Profile,
    /// How its payments find their orders.
    pub matching: Matching,
    /// How its webhooks are proven.
    pub authentication: Authentication,
    /// Signing secrets or tokens; several during rotation.
    pub webhook_secrets: Vec<Secret>,
    /// What the callback URLs of attempts hold in the place of each of those, where a request has such a URL.
    pub callback_tokens: Vec<Secret>,
}

impl Deref for Source {
    type Target = Account;

    fn deref(&self) -> &Account {
        &self.account
    }
}

impl Source {
    /// A source with no secrets yet. The error starts with the name of the setting that is wrong.
    pub fn new(
        name: &SourceName,
        kind: &'static Kind,
        config: &SourceConfig,
        mode: Mode,
    ) -> Result<Self, String> {
        let provider = (kind.configure)(&config.own, mode)?;
        let mut profile = provider.profile(mode);
        if mode == Mode::Test && config.base_url.is_none() {
            profile.pace = profile.sandbox_pace.unwrap_or(profile.pace);
        }
        match config.calls_per_second {
            Some(calls @ 1..=10_000) => profile.pace = Pace::within(calls),
            Some(_) => return Err("calls_per_second must be from 1 to 10000".into()),
            None => {}
        }
        let authentication = match provider.webhooks() {
            Webhooks::Signed(reader) => Authentication::Signature(reader.scheme().into()),
            Webhooks::Unsigned(reader) => reader.authentication(),
        };
        let base_url = config.base_url.clone().or_else(|| profile.base_url.parse().ok());
        Ok(Self {
            account: Account {
                name: name.clone(),
                mode,
                base_url,
                needs: provider.credentials().unwrap_or(kind.credentials),
                credentials: Vec::new(),
            },
            kind,
            config: config.clone(),
            country: read_country(&config.own)?,
            matching: config.matching(&profile)?,
            profile,
            authentication,
            provider,
            webhook_secrets: Vec::new(),
            callback_tokens: Vec::new(),
        })
    }

    /// Whether its webhooks can be trusted without a lookup.
    pub fn is_signed(&self) -> bool {
        matches!(self.authentication, Authentication::Signature(_))
    }

    /// Whether `secret` has a form that its provider gives to a live endpoint, as far as that can be told.
    pub fn could_have_been_issued(&self, secret: &Secret) -> bool {
        match self.provider.webhooks() {
            Webhooks::Signed(reader) => reader.could_have_issued(secret.expose()),
            Webhooks::Unsigned(_) => true,
        }
    }

    /// Whether `secret` begins as its provider's API keys do in the other mode.
    pub fn is_key_of_other_mode(&self, secret: &Secret) -> bool {
        let prefixes = match self.mode {
            Mode::Live => self.kind.test_keys,
            Mode::Test => self.kind.live_keys,
        };
        prefixes.iter().any(|prefix| secret.expose().starts_with(prefix))
    }

    /// Authenticates a webhook. `path` is what follows the source's name in the URL, percent-decoded.
    pub fn verify(
        &self,
        path: &str,
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Verified, Rejection> {
        let secrets = [&self.webhook_secrets[..], &self.callback_tokens].concat();
        self.authentication.verify(&self.name, &secrets, path, headers, body, now)
    }

    /// The body of the answer to a webhook that is stored.
    pub fn acknowledgement(&self) -> Value {
        let own = match self.provider.webhooks() {
            Webhooks::Signed(_) => None,
            Webhooks::Unsigned(reader) => reader.acknowledgement(),
        };
        own.unwrap_or_else(|| json!({ "received": true }))
    }

    /// Whether the provider will take this source's callback URL at `origin`. The first secret is the one in use.
    pub fn check_callback_url(&self, origin: &str) -> UrlFit {
        match (self.provider.webhooks(), self.webhook_secrets.first()) {
            (Webhooks::Unsigned(reader), Some(token)) => {
                reader.check_url(&format!("{origin}/webhooks/{}/{}", self.name, token.expose()))
            }
            _ => UrlFit::Good,
        }
    }

    /// The addresses that its settings give, each with its setting's name.
    pub fn addresses(&self) -> impl Iterator<Item = (&'static str, &Url)> {
        self.config.base_url.iter().map(|url| ("base_url", url)).chain(self.provider.address_setting())
    }

    /// Reads a webhook that was sent to this source.
    pub fn read(&self, webhook: &Verified) -> Result<Reading, Unreadable> {
        let body = String::from_utf8_lossy(webhook.body());
        match self.provider.webhooks() {
            Webhooks::Signed(reader) => reader.read(self, &Object::parse(body.as_bytes())?),
            Webhooks::Unsigned(reader) => Ok(match reader.read(&body, webhook.path_id())? {
                Some((subject, claim)) => {
                    let body = Object::parse(body.as_bytes()).ok();
                    let callback_details = body.as_ref().and_then(|body| reader.callback_details(body));
                    let claimed =
                        body.map(|body| reader.claimed(&body)).filter(|said| *said != Claimed::default());
                    Reading::of(
                        subject,
                        Observation { callback_details, claimed, ..Default::default() },
                        Some(claim.into()),
                    )
                }
                None => Reading::Ignored(Ignored::NotAPayment),
            }),
        }
    }

    /// The payment that an ignored callback tells of, if it is of a kind that this source does not record.
    pub fn other_kind(&self, body: &[u8]) -> Option<OtherKind> {
        let Webhooks::Unsigned(reader) = self.provider.webhooks() else { return None };
        reader.other_kind(&Object::parse(String::from_utf8_lossy(body).as_bytes()).ok()?)
    }

    /// What to do about an empty list, if that may be a list that is not switched on, and nothing else confirms a payment.
    pub fn advice_on_empty_list(&self) -> Option<&'static str> {
        let Webhooks::Unsigned(reader) = self.provider.webhooks() else { return None };
        reader.advice_on_empty_list()
    }

    /// Whether the provider can be asked how this payment stands.
    pub fn can_look_up(&self, id: &TransactionId) -> bool {
        self.has_api() && self.provider.can_look_up(id)
    }

    /// Whether the provider can be asked anything about `id`, if only whether it is an alias.
    pub fn lookups(&self, id: &TransactionId) -> LookupAccess {
        if self.needs.is_empty() || !(self.provider.can_look_up(id) || self.provider.may_be_alias(id)) {
            LookupAccess::Never
        } else if self.has_api() {
            LookupAccess::Possible
        } else {
            LookupAccess::NoKey
        }
    }

    /// Whether the requests that start its payments say where their callbacks are to go.
    pub fn sends_callback_url(&self) -> bool {
        self.provider.starter().is_some_and(Starter::sends_callback_url)
    }

    /// The codes of the currencies in which it starts payments. Empty if only the provider can tell.
    pub fn currencies(&self) -> Vec<&'static str> {
        match self.profile.only_currency {
            Some(only) => vec![only.code()],
            None => self.provider.starter().map(Starter::currencies).unwrap_or_default(),
        }
    }

    /// Whether it may start a payment in `currency`.
    pub fn takes(&self, currency: Currency) -> bool {
        let taken = self.currencies();
        taken.is_empty() || taken.contains(&currency.code())
    }

    /// How it takes `wanted` for a Sika that is reached at `origin`, or why it cannot.
    pub fn counter(&self, wanted: Money, origin: &str) -> Result<Counter<'_>, Unfit> {
        let (starter, currency) = (self.ready_starter(origin)?, wanted.currency);
        if !self.takes(currency) {
            let problem = format!(
                "{} takes only {}, and the order is in {currency}",
                self.name,
                self.currencies().join(", ")
            );
            return Err(Unfit::new("source", problem));
        }
        let is_whole = self.profile.moves_whole_units || starter.moves_only_whole(currency);
        Ok(Counter {
            starter,
            amount: if is_whole { wanted.rounded_up() } else { wanted },
            home: self.country.or(starter.country()).or(Country::of(currency)),
        })
    }

    /// How it starts a payment, or what it lacks in order to start any for a Sika that is reached at `origin`.
    pub fn ready_starter(&self, origin: &str) -> Result<&dyn Starter, Unfit> {
        let starter = self.starter()?;
        starter.check_setup(self, origin).map(|()| starter)
    }

    /// How it starts a payment, or why it cannot.
    pub fn starter(&self) -> Result<&dyn Starter, Unfit> {
        let Some(starter) = self.provider.starter() else {
            let problem = format!(
                "Sika cannot start a payment at the {} provider; start it yourself, and register it",
                self.kind
            );
            return Err(Unfit::new("source", problem));
        };
        match self.needs.iter().find(|&&needed| self.credential(needed).is_none()) {
            Some(missing) => Err(lacking(self, missing.suffix())),
            None => Ok(starter),
        }
    }

    /// Whether the provider's lists can be read.
    pub fn can_list(&self) -> bool {
        self.has_api() && !self.profile.lists.is_empty()
    }

    /// The proxy for this source's calls, with its credentials.
    pub fn proxy(&self) -> Option<Url> {
        let mut url = self.config.proxy.clone()?;
        if let Some(auth) = self.credential(Credential::ProxyAuth) {
            let auth = auth.expose().replace('%', "%25");
            let (user, password) = auth.split_once(':').unwrap_or((&auth, ""));
            // These fail only on a URL without a host, which start-up has refused.
            let _ = (url.set_username(user), url.set_password(Some(password)));
        }
        Some(url)
    }
}
