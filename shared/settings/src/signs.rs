//! What shows that two sources stand for one account at a provider, whose money each would record under its own name.

use std::collections::BTreeMap;

use sika_core::{Secret, SourceName};
use sika_providers::{Credential, Source, WebhookSecret};

/// How much it means that two sources have the same sign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strength {
    /// Both can read the same payments from the provider, as with an API key.
    Certain,
    /// They may run side by side, as two gateways can that were given one signing secret. But a source that takes
    /// the sign over from another is that source under a new name.
    Likely,
}

/// One secret or setting by which an account is known.
pub(crate) struct Sign {
    /// What a message calls it.
    pub name: String,
    pub strength: Strength,
    /// Its value, with the provider and the settings that keep payments apart. It can hold a secret.
    pub text: String,
}

/// The signs of `source`'s account, as far as its secrets have been read.
pub(crate) fn of(source: &Source) -> Vec<Sign> {
    let provider = &source.provider;
    let mut scope = vec![source.kind.name.to_owned()];
    scope.extend(provider.separating_settings());
    let other_settings = [provider.unique_setting(), provider.fixed_setting()];
    scope.extend(other_settings.into_iter().flatten().map(|(_, value)| value.to_owned()));
    let scope = scope.join("\n");

    let mut signs = Vec::new();
    let mut add = |name: String, strength, value: &str| {
        signs.push(Sign { name, strength, text: format!("{scope}\n{value}") });
    };
    if let Some((setting, _)) = provider.unique_setting() {
        add(setting.to_owned(), Strength::Likely, "");
    }
    // The user stays when its key is rotated.
    for (credential, strength) in
        [(Credential::ApiKey, Strength::Certain), (Credential::ApiUser, Strength::Likely)]
    {
        if let Some(secret) = source.credential(credential) {
            add(source.variable(credential.suffix()), strength, secret.expose());
        }
    }
    // The token of an unsigned provider is the shop's own choice, and proves no payment.
    if source.is_signed() {
        let is_api_key = source.kind.webhook_secret == WebhookSecret::ApiKey;
        let strength = if is_api_key { Strength::Certain } else { Strength::Likely };
        for secret in source.webhook_secrets.iter().map(Secret::expose) {
            add(source.variable("WEBHOOK_SECRET"), strength, secret);
        }
    }
    signs
}

/// A problem for each of `sources` that has the API key of another.
pub(crate) fn shared_keys(sources: &BTreeMap<SourceName, Source>) -> Vec<String> {
    let (mut owners, mut problems) = (BTreeMap::new(), BTreeMap::new());
    for (name, source) in sources {
        for sign in of(source).into_iter().filter(|sign| sign.strength == Strength::Certain) {
            let owner = *owners.entry(sign.text).or_insert(name);
            if owner != name {
                problems.entry((name, owner)).or_insert(format!(
                    "sources.{owner} and sources.{name} have the same API key ({}), so one payment would count twice; \
                     keep one of them",
                    sign.name
                ));
            }
        }
    }
    problems.into_values().collect()
}
