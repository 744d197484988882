//! The `[checkout]` table: the pay page, and what an attempt uses where the shop's request says nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sika_core::{
    SourceName,
    address::{parse_email, parse_return_url},
};
use sika_providers::Source;

use crate::file::{Config, Problems};

const MAX_NAME_CHARS: usize = 80;

/// The `[checkout]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkout {
    /// The shop's name, as payers know it.
    pub name: Option<String>,
    /// The sources that the page offers, in that order.
    pub sources: Option<Vec<SourceName>>,
    /// The page's language, for a browser that asks for none that it has.
    pub language: Option<Language>,
    /// The address that a provider gets for a payer who gave none.
    pub default_email: Option<String>,
    /// Where a payer goes after paying, unless the attempt or its order says.
    pub return_url: Option<String>,
}

/// A language of the pay page.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
pub enum Language {
    /// `en`.
    #[default]
    #[serde(rename = "en")]
    #[strum(serialize = "en")]
    English,
    /// `fr`.
    #[serde(rename = "fr")]
    #[strum(serialize = "fr")]
    French,
}

/// The settings of a pay page that is switched on.
#[derive(Clone, Copy, Debug)]
pub struct PageSettings<'a> {
    /// The shop's name.
    pub name: &'a str,
    /// The sources that it offers.
    pub sources: &'a [SourceName],
    /// Its language, unless the browser chooses.
    pub language: Language,
}

impl Checkout {
    pub(crate) fn page(&self) -> Option<PageSettings<'_>> {
        Some(PageSettings {
            name: self.name.as_deref()?.trim(),
            sources: self.sources.as_deref()?,
            language: self.language.unwrap_or_default(),
        })
    }

    /// `sources` are those of `config` that are in order.
    pub(crate) fn check(
        &self,
        config: &Config,
        sources: &BTreeMap<SourceName, Source>,
        problems: &mut Problems,
    ) {
        if let Some(Err(problem)) = self.default_email.as_deref().map(parse_email) {
            problems.add(format!("checkout.default_email: {problem}"));
        }
        if let Some(Err(problem)) = self.return_url.as_deref().map(parse_return_url) {
            problems.add(format!("checkout.return_url: {problem}"));
        }
        match self.page() {
            Some(page) => page.check(config, sources, problems),
            None if self.name.is_some() => {
                problems.add("checkout.sources is missing; list those that the pay page is to offer")
            }
            None if self.sources.is_some() => {
                problems.add("checkout.name is missing; the pay page shows it as the shop's name")
            }
            None => {}
        }
    }
}

impl PageSettings<'_> {
    fn check(self, config: &Config, sources: &BTreeMap<SourceName, Source>, problems: &mut Problems) {
        if !(1..=MAX_NAME_CHARS).contains(&self.name.chars().count()) || self.name.contains(char::is_control)
        {
            problems.add(format!("checkout.name must be 1 to {MAX_NAME_CHARS} characters, on one line"));
        }
        if self.sources.is_empty() {
            problems.add("checkout.sources is empty; list those that the pay page is to offer");
        }
        for (place, name) in self.sources.iter().enumerate() {
            if !config.sources.contains_key(name) {
                let known = Vec::from_iter(config.sources.keys().map(SourceName::as_str)).join(", ");
                problems.add(format!("checkout.sources: no source is named {name}; the sources are {known}"));
            } else if self.sources[..place].contains(name) {
                problems.add(format!("checkout.sources has {name} twice"));
            } else if let Some(source) =
                sources.get(name).filter(|source| source.provider.starter().is_none())
            {
                problems.add(format!("checkout.sources: Sika cannot start a payment at {name}, whose provider is {}; leave it out", source.kind));
            }
        }
    }
}
