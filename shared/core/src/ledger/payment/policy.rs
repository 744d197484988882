//! What the rules need to know of the settings. A record keeps none of it, so a change applies to every payment.

use std::{fmt::Debug, time::Duration};

use super::shop::RegistrationNeeds;
use crate::{
    Actor, BY_HAND, Key, Mode, ProviderName, Timestamp, ledger::record::Act, matching::Matching,
    phone::Country,
};

/// What [`apply`](crate::ledger::apply) needs to know besides the record and the input.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The payment.
    pub key: &'a Key,
    /// The settings in force.
    pub policy: &'a Policy,
    /// The time of this write.
    pub now: Timestamp,
    /// A random number, to spread retries.
    pub jitter: u64,
    /// Who brings the input, if a person does and is known.
    pub actor: Option<&'a Actor>,
}

impl Context<'_> {
    pub(super) fn act(&self) -> Act<'_> {
        Act { at: self.now, by: self.actor }
    }
}

/// The settings in force for one payment.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Live or test.
    pub mode: Mode,
    /// Whether events are sent.
    pub deliver: bool,
    /// How long a finished payment is kept.
    pub retention: Duration,
    /// The payment's source, unless it has been removed from the settings.
    pub source: Option<SourcePolicy>,
}

/// The settings of a payment's source.
#[derive(Clone, Debug)]
pub struct SourcePolicy {
    /// Its provider.
    pub provider: ProviderName,
    /// The country by which its national phone numbers are read.
    pub country: Option<Country>,
    /// The start that the settings give.
    pub start_at: Option<Timestamp>,
    /// The start that counts if they give none.
    pub default_start: Option<Timestamp>,
    /// What only the shop can say of its payments.
    pub registration_needs: RegistrationNeeds,
    /// Whether its provider moves only whole units, such as shillings with no cents.
    pub moves_whole_units: bool,
    /// Whether the provider can be asked about this payment.
    pub lookups: LookupAccess,
    /// When a collected payment is checked again, counted from the last news of it.
    pub rechecks: &'static [Duration],
    /// The same for a failed one, where a failure may not be the provider's last word.
    pub rechecks_after_failure: &'static [Duration],
    /// How long a new payment is left alone, unless something calls for a lookup.
    pub first_poll_after: Duration,
    /// When a payment that somebody waits for is polled, if its provider needs fewer polls than a PIN prompt does.
    pub few_polls: Option<&'static [Duration]>,
    /// Whether sweeps come back to the older rows of its list, and so see a checkout that is paid late.
    pub is_list_read_again: bool,
    /// Whether Sika can see its refunds. If not, the shop may record them.
    pub reports_refunds: bool,
    /// How its payments find their orders.
    pub matching: Matching,
    /// The variable that holds its API key.
    pub key_variable: String,
}

impl SourcePolicy {
    /// That of the built-in source for cash and transfers, which has no provider to ask.
    pub fn by_hand() -> Self {
        Self {
            provider: BY_HAND.parse().expect("a valid name"),
            country: None,
            start_at: None,
            default_start: None,
            registration_needs: RegistrationNeeds::Nothing,
            moves_whole_units: false,
            lookups: LookupAccess::Never,
            rechecks: &[],
            rechecks_after_failure: &[],
            first_poll_after: Duration::ZERO,
            few_polls: None,
            is_list_read_again: false,
            reports_refunds: false,
            matching: Matching { has_orders: false, ..Matching::USUAL },
            key_variable: String::new(),
        }
    }
}

/// Whether a provider can be asked about a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupAccess {
    /// Yes.
    Possible,
    /// Not until the source has its key.
    NoKey,
    /// Not until the source is back in the settings.
    NoSource,
    /// Not until the payment is registered with its lookup token.
    NoToken,
    /// The provider has no lookup for it.
    Never,
}

impl Policy {
    /// What only the shop can say of the payment.
    pub(super) fn registration_needs(&self) -> RegistrationNeeds {
        self.source.as_ref().map(|source| source.registration_needs).unwrap_or_default()
    }

    /// Whether the payment's provider is known to move only whole units.
    pub(super) fn moves_whole_units(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.moves_whole_units)
    }

    /// Whether the payment's refunds may have come from its provider.
    pub fn reports_refunds(&self) -> bool {
        self.source.as_ref().is_none_or(|source| source.reports_refunds)
    }

    /// How the payment finds its order.
    pub fn matching(&self) -> &Matching {
        static OF_REMOVED_SOURCE: Matching = Matching::USUAL;
        self.source.as_ref().map_or(&OF_REMOVED_SOURCE, |source| &source.matching)
    }

    /// The start of the payment's source, whether it is given or the default.
    pub(super) fn start(&self) -> Option<Timestamp> {
        self.source.as_ref().and_then(|source| source.start_at.or(source.default_start))
    }

    /// Whether the provider can be asked about the payment.
    pub fn lookups(&self) -> LookupAccess {
        self.source.as_ref().map_or(LookupAccess::NoSource, |source| source.lookups)
    }
}
