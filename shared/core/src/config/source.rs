//! One provider account, with its secrets.

use url::Url;

use super::{
    ConfigError, Role, SourceConfig,
    secrets::{Reader, missing, variable},
};
use crate::{
    Key, Mode, Secret, SourceName, TransactionId,
    providers::{Profile, Provider, ProviderKind},
    webhook::Authentication,
};

/// A secret used in calls to a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    /// The API key.
    ApiKey,
    /// The user that the key belongs to.
    ApiUser,
    /// MTN's product subscription.
    SubscriptionKey,
    /// Wave's secret for signing requests.
    ApiSigningSecret,
    /// `user:password` for the source's proxy.
    ProxyAuth,
}

impl Credential {
    pub(super) const ALL: [Self; 5] =
        [Self::ApiKey, Self::ApiUser, Self::SubscriptionKey, Self::ApiSigningSecret, Self::ProxyAuth];

    /// What follows `SIKA_<SOURCE>_` in its variable's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::ApiKey => "API_KEY",
            Self::ApiUser => "API_USER",
            Self::SubscriptionKey => "SUBSCRIPTION_KEY",
            Self::ApiSigningSecret => "API_SIGNING_SECRET",
            Self::ProxyAuth => "PROXY_AUTH",
        }
    }
}

/// A source, checked and ready to use.
#[derive(Clone, Debug)]
pub struct Source {
    /// The merchant's name for it.
    pub name: SourceName,
    /// The deployment's mode.
    pub mode: Mode,
    /// Its table in `sika.toml`.
    pub config: SourceConfig,
    /// What its provider is like.
    pub profile: Profile,
    /// How its webhooks are proven.
    pub authentication: Authentication,
    /// Signing secrets or tokens; several during rotation.
    pub webhook_secrets: Vec<Secret>,
    credentials: Vec<(Credential, Secret)>,
}

impl Source {
    pub(super) fn new(
        name: &SourceName,
        config: &SourceConfig,
        mode: Mode,
        reader: &mut Reader<'_>,
        role: Role,
    ) -> Result<Self, ConfigError> {
        let provider = config.provider.module();
        let mut source = Self {
            name: name.clone(),
            mode,
            config: config.clone(),
            profile: provider.profile(config, mode),
            authentication: provider.authentication(config),
            webhook_secrets: Vec::new(),
            credentials: Vec::new(),
        };
        if role.covers(Role::Ingest) {
            source.read_webhook_secrets(reader)?;
        }
        if role.covers(Role::Processor) {
            source.read_credentials(reader)?;
        }
        Ok(source)
    }

    fn read_webhook_secrets(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        let name = self.variable("WEBHOOK_SECRET");
        self.webhook_secrets = reader.list(&name);
        if self.webhook_secrets.is_empty() && self.config.provider == ProviderKind::Paystack {
            let key = self.variable(Credential::ApiKey.suffix());
            self.webhook_secrets.push(reader.stand_in(&name, &key).ok_or_else(|| missing(&key))?);
        } else if let Authentication::Signature(scheme) = &self.authentication {
            self.webhook_secrets = reader.signing_list(&name, scheme)?;
        }
        Ok(())
    }

    fn read_credentials(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        for credential in Credential::ALL {
            let name = self.variable(credential.suffix());
            let Some(secret) = reader.optional(&name) else {
                if !self.is_signed() && self.profile.credentials.contains(&credential) {
                    return Err(missing(&name));
                }
                continue;
            };
            let text = secret.expose();
            if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(ConfigError(format!("{name} holds a space or a character that no key has")));
            }
            let other_mode = match self.mode {
                Mode::Live => ["wr_test_", "sk_test_", "rk_test_", "FLWSECK_TEST-"],
                Mode::Test => ["wr_live_", "sk_live_", "rk_live_", "FLWSECK-"],
            };
            if credential == Credential::ApiKey && other_mode.iter().any(|prefix| text.starts_with(prefix)) {
                return Err(ConfigError(format!("{name} is not a {0} key, but mode is \"{0}\"", self.mode)));
            }
            self.credentials.push((credential, secret));
        }
        Ok(())
    }

    /// The name of this source's environment variable that ends in `suffix`.
    pub fn variable(&self, suffix: &str) -> String {
        variable(&self.name, suffix)
    }

    /// The code that speaks this source's formats.
    pub fn provider(&self) -> &'static dyn Provider {
        self.config.provider.module()
    }

    /// Whether its webhooks can be believed without a lookup.
    pub fn is_signed(&self) -> bool {
        matches!(self.authentication, Authentication::Signature(_))
    }

    /// One of its API credentials.
    pub fn credential(&self, wanted: Credential) -> Option<&Secret> {
        self.credentials.iter().find(|(credential, _)| *credential == wanted).map(|(_, secret)| secret)
    }

    /// Whether the provider has an API, and Sika the credentials for it.
    pub fn has_api(&self) -> bool {
        let needed = self.profile.credentials;
        !needed.is_empty() && needed.iter().all(|&credential| self.credential(credential).is_some())
    }

    /// Whether the provider can be asked about this payment.
    pub fn can_look_up(&self, id: &TransactionId) -> bool {
        self.has_api() && self.provider().can_look_up(id)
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

    /// The key of this source's payment `id`.
    pub fn key(&self, id: TransactionId) -> Key {
        Key { source: self.name.clone(), transaction_id: id }
    }
}
