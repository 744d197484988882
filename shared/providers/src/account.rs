//! One account at a provider: what a provider's module may know of its source.

use sika_core::{Key, Mode, Secret, SourceName, TransactionId};
use url::Url;

/// A secret used in calls to a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    /// The API key.
    ApiKey,
    /// The user that the key belongs to.
    ApiUser,
    /// The key of a product's subscription.
    SubscriptionKey,
    /// The passkey of an M-Pesa shortcode.
    Passkey,
    /// The key that names the wallet which an Orange payment goes to.
    MerchantKey,
    /// The secret for signing requests.
    ApiSigningSecret,
    /// `user:password` for the source's proxy.
    ProxyAuth,
}

impl Credential {
    /// Every credential.
    pub const ALL: [Self; 7] = [
        Self::ApiKey,
        Self::ApiUser,
        Self::SubscriptionKey,
        Self::Passkey,
        Self::MerchantKey,
        Self::ApiSigningSecret,
        Self::ProxyAuth,
    ];

    /// What follows `SIKA_<SOURCE>_` in its variable's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::ApiKey => "API_KEY",
            Self::ApiUser => "API_USER",
            Self::SubscriptionKey => "SUBSCRIPTION_KEY",
            Self::Passkey => "PASSKEY",
            Self::MerchantKey => "MERCHANT_KEY",
            Self::ApiSigningSecret => "API_SIGNING_SECRET",
            Self::ProxyAuth => "PROXY_AUTH",
        }
    }
}

/// An account at a provider.
#[derive(Clone, Debug)]
pub struct Account {
    /// The shop's name for it.
    pub name: SourceName,
    /// The deployment's mode.
    pub mode: Mode,
    /// The address of its API, if there is one.
    pub base_url: Option<Url>,
    /// What calls to that API need.
    pub needs: &'static [Credential],
    /// The credentials that are set.
    pub credentials: Vec<(Credential, Secret)>,
}

impl Account {
    /// The name of this account's environment variable that ends in `suffix`.
    pub fn variable(&self, suffix: &str) -> String {
        variable(&self.name, suffix)
    }

    /// One of its API credentials.
    pub fn credential(&self, wanted: Credential) -> Option<&Secret> {
        self.credentials.iter().find(|(credential, _)| *credential == wanted).map(|(_, secret)| secret)
    }

    /// Its credentials, but for the user's name, which a provider's own messages may rightly hold.
    pub fn secret_credentials(&self) -> Vec<&Secret> {
        self.credentials
            .iter()
            .filter(|(kind, _)| *kind != Credential::ApiUser)
            .map(|(_, secret)| secret)
            .collect()
    }

    /// Whether the provider has an API, and Sika the credentials for it.
    pub fn has_api(&self) -> bool {
        !self.needs.is_empty() && self.needs.iter().all(|&credential| self.credential(credential).is_some())
    }

    /// The key of this account's payment `id`.
    pub fn key(&self, id: TransactionId) -> Key {
        Key { source: self.name.clone(), transaction_id: id }
    }
}

/// The name of `source`'s environment variable that ends in `suffix`.
pub fn variable(source: &SourceName, suffix: &str) -> String {
    format!("SIKA_{}_{suffix}", source.as_str().to_ascii_uppercase())
}
