//! Which secrets exist, and which function may read each.

use std::collections::BTreeMap;

use sika_core::{Secret, SourceName, signature::Scheme, webhook::Authentication};
use sika_providers::{Credential, Source, UrlFit, WebhookSecret, variable};

use crate::{
    file::{Config, ConfigError, Problems},
    login::Login,
};

pub(crate) const DESTINATION: &str = "SIKA_DESTINATION_SECRET";
const DESTINATION_AUTH: &str = "SIKA_DESTINATION_AUTH";
pub(crate) const READ_KEYS: &str = "SIKA_READ_KEYS";
pub(crate) const WRITE_KEYS: &str = "SIKA_WRITE_KEYS";
pub(crate) const OPERATOR_KEYS: &str = "SIKA_OPERATOR_KEYS";

/// Environment variables by name. `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

/// Who is reading the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Webhook secrets.
    Ingest,
    /// Provider API credentials.
    Processor,
    /// The destination's secret and login.
    Dispatcher,
    /// Provider API credentials and the status API's keys.
    Api,
    /// The API credentials of the sources that the pay page offers.
    Checkout,
    /// The command line: everything.
    Operator,
    /// The commands that call no provider and sign nothing: no secret at all.
    Support,
}

impl Role {
    /// The functions that every stack has.
    pub const IN_EVERY_STACK: [Self; 4] = [Self::Ingest, Self::Processor, Self::Dispatcher, Self::Api];
    /// Every function that is built.
    pub const FUNCTIONS: [Self; 5] =
        [Self::Ingest, Self::Processor, Self::Dispatcher, Self::Api, Self::Checkout];

    /// The last part of the function's name, and of its SSM parameter's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingest => "ingest",
            Self::Processor => "processor",
            Self::Dispatcher => "dispatcher",
            Self::Api => "api",
            Self::Checkout => "checkout",
            Self::Operator => "operator",
            Self::Support => "support",
        }
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        self == other || self == Self::Operator || (self, other) == (Self::Api, Self::Processor)
    }

    /// Whether it calls the provider of `source`.
    pub(crate) fn calls(self, source: &SourceName, config: &Config) -> bool {
        match self {
            Self::Checkout => config.offers(source),
            _ => self.covers(Self::Processor),
        }
    }
}

/// Hands out secrets and remembers which were asked for.
pub(crate) struct Reader<'a> {
    variables: &'a Variables,
    used: Variables,
}

impl<'a> Reader<'a> {
    /// Refuses a near miss of a known name: a misspelt optional secret would silently switch lookups off.
    pub(crate) fn new(variables: &'a Variables, config: &Config, problems: &mut Problems) -> Self {
        let suffixes = || std::iter::once("WEBHOOK_SECRET").chain(Credential::ALL.map(Credential::suffix));
        let mut known =
            [DESTINATION, DESTINATION_AUTH, READ_KEYS, WRITE_KEYS, OPERATOR_KEYS].map(str::to_owned).to_vec();
        known.extend(config.sources.keys().flat_map(|name| suffixes().map(|suffix| variable(name, suffix))));
        for name in variables.0.keys().filter(|name| !known.contains(name)) {
            let family = |name: &str| name.split('_').nth(1).map(str::to_ascii_uppercase);
            let siblings: Vec<&str> =
                known.iter().filter(|k| family(k) == family(name)).map(String::as_str).collect();
            if name.starts_with("SIKA_") && !siblings.is_empty() {
                problems.add(format!("{name} is not known; did you mean {}?", siblings.join(" or ")));
            }
        }
        Self { variables, used: Variables::default() }
    }

    fn optional(&mut self, name: &str) -> Option<Secret> {
        let secret = Secret::new(self.variables.0.get(name)?)?;
        self.used.0.insert(name.to_owned(), secret.expose().to_owned());
        Some(secret)
    }

    pub(crate) fn list(&mut self, name: &str) -> Vec<Secret> {
        self.optional(name).map(|list| Secret::list(list.expose())).unwrap_or_default()
    }

    /// One or more secrets, each of which gives `scheme` a key.
    pub(crate) fn signing_list(&mut self, name: &str, scheme: &Scheme) -> Result<Vec<Secret>, ConfigError> {
        let secrets = self.list(name);
        if secrets.is_empty() {
            return Err(missing(name));
        }
        if secrets.iter().any(|secret| scheme.key_of(secret).is_none()) {
            return Err(ConfigError(format!("{name} must be whsec_ followed by a key in base64")));
        }
        Ok(secrets)
    }

    pub(crate) fn destination_login(&mut self) -> Result<Option<Login>, ConfigError> {
        let malformed = || ConfigError(format!("{DESTINATION_AUTH} must be user:password, on one line"));
        self.optional(DESTINATION_AUTH).map(|secret| Login::new(secret).ok_or_else(malformed)).transpose()
    }

    /// Reads `fallback` as though it were `name`, if that is unset.
    fn stand_in(&mut self, name: &str, fallback: &str) -> Option<Secret> {
        let secret = Secret::new(self.variables.0.get(fallback)?)?;
        self.used.0.insert(name.to_owned(), secret.expose().to_owned());
        Some(secret)
    }

    /// Gives `source` the secrets that `role` needs.
    pub(crate) fn fill(&mut self, source: &mut Source, config: &Config, role: Role, problems: &mut Problems) {
        if role.covers(Role::Ingest) {
            problems.note(self.read_webhook_secrets(source));
        }
        if role.calls(&source.name, config) {
            for credential in Credential::ALL {
                problems.note(self.read_credential(source, credential));
            }
        }
    }

    fn read_webhook_secrets(&mut self, source: &mut Source) -> Result<(), ConfigError> {
        let name = source.variable("WEBHOOK_SECRET");
        source.webhook_secrets = self.list(&name);
        if source.webhook_secrets.is_empty() && source.kind.webhook_secret == WebhookSecret::ApiKey {
            let key = source.variable(Credential::ApiKey.suffix());
            source.webhook_secrets.push(self.stand_in(&name, &key).ok_or_else(|| missing(&key))?);
        } else if let Authentication::Signature(scheme) = &source.authentication {
            source.webhook_secrets = self.signing_list(&name, scheme)?;
        }
        if source.sends_callback_url() {
            source.callback_tokens =
                source.webhook_secrets.iter().map(|secret| secret.derived("callback token")).collect();
        }
        // The host is not known yet, but a name or a token can already rule a URL out.
        match source.check_callback_url("") {
            UrlFit::Refused(why) => Err(ConfigError(format!("sources.{}: {why}", source.name))),
            UrlFit::Good | UrlFit::Tight(_) => Ok(()),
        }
    }

    fn read_credential(&mut self, source: &mut Source, credential: Credential) -> Result<(), ConfigError> {
        let name = source.variable(credential.suffix());
        let Some(secret) = self.optional(&name) else {
            let is_needed = !source.is_signed() && source.needs.contains(&credential);
            return if is_needed { Err(missing(&name)) } else { Ok(()) };
        };
        if !secret.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ConfigError(format!("{name} holds a space or a character that no key has")));
        }
        if credential == Credential::ApiKey && source.is_key_of_other_mode(&secret) {
            return Err(ConfigError(format!("{name} is not a {0} key, but mode is \"{0}\"", source.mode)));
        }
        source.account.credentials.push((credential, secret));
        Ok(())
    }

    pub(crate) fn into_used(self) -> Variables {
        self.used
    }
}

fn missing(name: &str) -> ConfigError {
    ConfigError(format!("{name} is missing or empty; set it in the environment, or in the secrets file"))
}
