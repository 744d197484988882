//! Settings: the contents of `sika.toml`, joined with the secrets that one function may read.

mod arn;
mod checkout;
mod destination;
mod file;
mod fingerprints;
mod history;
mod login;
mod outline;
mod saved;
mod secrets;
mod signs;

use std::{collections::BTreeMap, time::Duration};

use sika_core::{
    BY_HAND, LedgerKey, Mode, Secret, SourceName, Timestamp, pay_link::LinkKey, signature::Scheme, text,
};
use sika_providers::Source;

use secrets::Reader;

pub use arn::Arn;
pub use checkout::{Checkout, Language, PageSettings};
pub use destination::{Destination, DestinationConfig};
pub use file::{Config, ConfigError, Problems};
pub use fingerprints::{Fingerprints, Renaming};
pub use history::{KnownSource, KnownSources};
pub use login::Login;
pub use outline::Outline;
pub use saved::{FORMAT, Saved};
pub use secrets::{Role, Variables};

/// Checked settings.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What `sika.toml` says.
    pub config: Config,
    /// The sources, with their secrets.
    pub sources: BTreeMap<SourceName, Source>,
    /// The secrets that sign deliveries.
    pub destination_secrets: Vec<Secret>,
    /// The login of a shop behind HTTP basic authentication.
    pub destination_login: Option<Login>,
    /// Status API keys that only read.
    pub read_keys: Vec<Secret>,
    /// Status API keys that also register.
    pub write_keys: Vec<Secret>,
    /// Status API keys that also put things right.
    pub operator_keys: Vec<Secret>,
    /// Every source that was ever set up. Empty until [`Self::with_history`].
    pub history: KnownSources,
    /// The ledger's own secret. Only those who record what providers say have it, and format 2 had none.
    pub ledger_key: Option<LedgerKey>,
    /// The accounts that the sources have had. Only a deploy and `sika dev` work them out.
    pub fingerprints: Fingerprints,
    used: Variables,
    /// Only settings without the ledger's key have it here.
    link_key: Option<LinkKey>,
    /// Empty unless the secrets were left unread.
    outlines: BTreeMap<SourceName, Outline>,
}

impl Settings {
    /// Checks `config` and takes the secrets that `role` needs, and no others, from `variables`.
    /// The error has a line for each problem.
    pub fn new(config: Config, variables: &Variables, role: Role) -> Result<Self, ConfigError> {
        let (settings, Problems(problems)) = Self::inspect(config, variables, role);
        if problems.is_empty() { Ok(settings) } else { Err(ConfigError(problems.join("\n"))) }
    }

    /// The same, for a diagnosis: what is in order, and beside it what is not. Nothing may run on such settings.
    pub fn inspect(config: Config, variables: &Variables, role: Role) -> (Self, Problems) {
        let mut problems = Problems::default();
        let mut sources = config.check(&mut problems);
        let mut reader = Reader::new(variables, &config, &mut problems);
        for source in sources.values_mut() {
            reader.fill(source, &config, role, &mut problems);
        }

        let (mut destination_secrets, mut destination_login) = Default::default();
        if role.covers(Role::Dispatcher) && config.destination.is_posted_to() {
            let secrets = reader.signing_list(secrets::DESTINATION, &Scheme::standard_webhooks());
            destination_secrets = problems.note(secrets).unwrap_or_default();
            destination_login = problems.note(reader.destination_login()).flatten();
        }
        let [read_keys, write_keys, operator_keys] =
            [secrets::READ_KEYS, secrets::WRITE_KEYS, secrets::OPERATOR_KEYS]
                .map(|name| if role.covers(Role::Api) { reader.list(name) } else { Vec::new() });
        let settings = Self {
            used: reader.into_used(),
            history: KnownSources::default(),
            ledger_key: None,
            link_key: None,
            fingerprints: Fingerprints::default(),
            outlines: BTreeMap::new(),
            config,
            sources,
            destination_secrets,
            destination_login,
            read_keys,
            write_keys,
            operator_keys,
        };
        (settings, problems)
    }

    /// A problem for each source that has the API key of another.
    ///
    /// The commands refuse such settings, and the functions do not: format 2 allowed them, and a function that
    /// refused what is already deployed would take no webhook at all.
    pub fn shared_keys(&self) -> Vec<String> {
        signs::shared_keys(&self.sources)
    }

    /// Attaches the ledger's `history`, and adds to it each source that is new, with `now` as its default start.
    /// Refuses a source whose name once belonged to another provider, or to another kind of payment.
    pub fn with_history(mut self, mut history: KnownSources, now: Timestamp) -> Result<Self, ConfigError> {
        for (name, source) in &self.sources {
            history.check(source)?;
            let provider = source.kind.provider_name();
            let fixed_value = source.provider.fixed_setting().map(|(_, value)| value.to_owned());
            history.remember(name.clone(), KnownSource { provider, default_start: now, fixed_value });
        }
        self.history = history;
        Ok(self)
    }

    /// The start of a source that has no `start_at`. Test mode has none.
    pub fn default_start(&self, source: &SourceName) -> Option<Timestamp> {
        match self.config.mode {
            Mode::Live => self.history.get(source).map(|known| known.default_start),
            Mode::Test => None,
        }
    }

    /// The names under which there can be a provider's payments: the sources in the settings, then the removed ones.
    pub fn source_names(&self) -> impl Iterator<Item = &SourceName> {
        let known = self.history.iter().map(|(name, _)| name);
        self.sources.keys().chain(known.filter(|name| !self.sources.contains_key(name)))
    }

    /// The SSM value for one function, or for support: every setting, the history, and only the secrets of `role`.
    pub fn to_parameter(&self, role: Role) -> Result<String, ConfigError> {
        let narrowed = Self::new(self.config.clone(), &self.used, role)?;
        let outlined = self.sources.iter().filter(|_| role == Role::Support);
        let outlines = outlined.map(|(name, source)| (name.clone(), Outline::of(source))).collect();
        let mut saved = Saved { secrets: narrowed.used, outlines, ..self.to_saved() };
        let called =
            Vec::from_iter(self.sources.values().filter(|source| role.calls(&source.name, &self.config)));
        if called.is_empty() {
            saved.ledger_key = None;
            saved.link_key = self.link_key().filter(|_| role != Role::Ingest);
        }
        let first_token = |source: &Source| {
            Some((source.name.to_string(), source.callback_tokens.first()?.expose().to_owned()))
        };
        saved.callback_tokens = Variables(called.into_iter().filter_map(first_token).collect());
        // No function reads them. One copy is enough for the next deploy, and the processor's is written first.
        if role != Role::Processor {
            saved.fingerprints = Fingerprints::default();
        }
        Ok(saved.encode())
    }

    /// All that must be remembered of these settings, without the secrets that the user keeps.
    pub fn to_saved(&self) -> Saved {
        Saved {
            config: self.config.clone(),
            history: Some(self.history.clone()),
            ledger_key: self.ledger_key.clone(),
            link_key: None,
            fingerprints: self.fingerprints.clone(),
            secrets: Variables::default(),
            callback_tokens: Variables::default(),
            outlines: BTreeMap::new(),
        }
    }

    /// Checks stored settings, and takes the secrets that `role` needs.
    pub fn from_saved(saved: Saved, role: Role) -> Result<Self, ConfigError> {
        let mut settings = Self::new(saved.config, &saved.secrets, role)?;
        (settings.ledger_key, settings.fingerprints) = (saved.ledger_key, saved.fingerprints);
        settings.link_key = saved.link_key;
        settings.history = saved.history.unwrap_or_default();
        for source in settings.sources.values_mut().filter(|source| source.callback_tokens.is_empty()) {
            source.callback_tokens.extend(
                saved.callback_tokens.0.get(source.name.as_str()).and_then(|token| Secret::new(token)),
            );
        }
        if role == Role::Support {
            for (name, outline) in &saved.outlines {
                if let Some(source) = settings.sources.get_mut(name) {
                    outline.apply_to(source);
                }
            }
            settings.outlines = saved.outlines;
        }
        Ok(settings)
    }

    /// The sources that the pay page offers, in its order.
    pub fn offered_sources(&self) -> impl Iterator<Item = &Source> {
        let names = self.config.pay_page().into_iter().flat_map(|page| page.sources);
        names.filter_map(|name| self.sources.get(name))
    }

    /// The functions of a stack that has these settings.
    pub fn functions(&self) -> &'static [Role] {
        if self.config.pay_page().is_some() { &Role::FUNCTIONS } else { &Role::IN_EVERY_STACK }
    }

    /// The key of the pay page's addresses, if there is a page.
    pub fn link_key(&self) -> Option<LinkKey> {
        self.config.pay_page()?;
        self.ledger_key.as_ref().map(LinkKey::of).or_else(|| self.link_key.clone())
    }

    /// The mark of a source's webhook secrets, even if they were not read. `None` if there is no such source.
    pub fn secrets_mark(&self, name: &SourceName) -> Option<u16> {
        let outline = self.outlines.get(name).copied().or_else(|| self.sources.get(name).map(Outline::of));
        outline.map(|outline| outline.mark)
    }

    /// The secrets in use, by the names of their variables.
    pub fn variables(&self) -> &Variables {
        &self.used
    }

    /// The source called `name`, in any letter case. The error lists those there are.
    pub fn source(&self, name: &str) -> Result<&Source, ConfigError> {
        let name = self.source_name(name)?;
        self.sources.get(name).ok_or_else(|| {
            ConfigError(match name.is_by_hand() {
                true => format!("{name} has no provider; a person records its payments"),
                false => format!(
                    "the source {name} was removed from the settings, so its payments can only be read"
                ),
            })
        })
    }

    /// The name of a source at which money can be recorded: one in the settings, or the built-in one.
    pub fn source_in_use(&self, name: &str) -> Result<&SourceName, ConfigError> {
        match self.source_name(name).map_err(|error| ConfigError(format!("{error}, and {BY_HAND}")))? {
            name if name.is_by_hand() => Ok(name),
            name => self.source(name.as_str()).map(|source| &source.name),
        }
    }

    /// The name of a source whose payments can be read, even a removed one. `name` may be in any letter case.
    pub fn source_name(&self, name: &str) -> Result<&SourceName, ConfigError> {
        let mut names = self.source_names().chain([SourceName::by_hand()]);
        names.find(|known| known.as_str().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<&str> = self.sources.keys().map(SourceName::as_str).collect();
            ConfigError(format!(
                "no source is named {}; the sources are {}",
                text::quoted(name),
                names.join(", ")
            ))
        })
    }

    /// Where events go, unless delivery is off.
    pub fn destination(&self) -> Option<Destination<'_>> {
        let table = &self.config.destination;
        table.named().map(|(_, destination)| destination).next().filter(|_| table.deliver)
    }

    /// The queue or bus that the dispatcher's role must reach, even while delivery is off.
    pub fn destination_arn(&self) -> Option<&Arn> {
        self.config.destination.sqs_queue.as_ref().or(self.config.destination.event_bus.as_ref())
    }

    /// Refuses a destination that is one of `stack`'s own queues, where events would count as delivered and reach nobody.
    pub fn check_stack(&self, stack: &str) -> Result<(), ConfigError> {
        if self.config.destination.sqs_queue.as_ref().is_some_and(|arn| arn.is_queue_of(stack)) {
            return Err(ConfigError(format!(
                "destination.sqs_queue has the name of a queue that the stack {stack} uses itself; create another for your shop"
            )));
        }
        Ok(())
    }

    /// How long the shop has to answer.
    pub fn delivery_timeout(&self) -> Duration {
        Duration::from_secs(self.config.destination.timeout_seconds)
    }
}
