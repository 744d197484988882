//! A source: one account, and the provider that speaks its formats.

use std::{ops::Deref, sync::Arc};

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use sika_core::{
    Mode, Secret, SourceName, Timestamp, TransactionId,
    json::{Object, Unreadable},
    observation::Report,
    webhook::{Authentication, Rejection, Verified},
};
use url::Url;

use crate::{
    account::{Account, Credential},
    kind::{Kind, OwnSettings},
    provider::{Profile, Provider},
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
    /// The rest, which is the provider's to read.
    #[serde(flatten)]
    pub own: OwnSettings,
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
    /// What its provider's API is like.
    pub profile: Profile,
    /// How its webhooks are proven.
    pub authentication: Authentication,
    /// Signing secrets or tokens; several during rotation.
    pub webhook_secrets: Vec<Secret>,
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
        let profile = provider.profile(mode);
        let base_url = config.base_url.clone().or_else(|| profile.base_url.parse().ok());
        Ok(Self {
            account: Account {
                name: name.clone(),
                mode,
                base_url,
                needs: kind.credentials,
                credentials: Vec::new(),
            },
            kind,
            config: config.clone(),
            profile,
            authentication: provider.authentication(),
            provider,
            webhook_secrets: Vec::new(),
        })
    }

    /// Whether its webhooks can be believed without a lookup.
    pub fn is_signed(&self) -> bool {
        matches!(self.authentication, Authentication::Signature(_))
    }

    /// Authenticates a webhook. `path` is what follows the source's name in the URL, percent-decoded.
    pub fn verify(
        &self,
        path: &str,
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Verified, Rejection> {
        self.authentication.verify(&self.name, &self.webhook_secrets, path, headers, body, now)
    }

    /// Reads a webhook that was sent to this source.
    pub fn read(&self, webhook: &Verified) -> Result<Report, Unreadable> {
        let text = String::from_utf8_lossy(webhook.body());
        let body = Object::parse(text.as_bytes());
        // A callback whose URL names the payment is prompt enough, whatever its body.
        let names_payment = matches!(self.kind.webhook_secret, crate::kind::WebhookSecret::ChosenThen(_))
            && webhook.path_id().is_some();
        let body = if names_payment { body.unwrap_or_default() } else { body? };
        self.provider.read(self, &body, webhook.path_id())
    }

    /// Whether the provider can be asked about this payment.
    pub fn can_look_up(&self, id: &TransactionId) -> bool {
        self.has_api() && self.provider.can_look_up(id)
    }

    /// Whether the provider's list can be read.
    pub fn can_list(&self) -> bool {
        self.has_api() && self.profile.list_overlap.is_some()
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
