//! The ways in which an order can be paid on its page.

use sika_core::{SourceName, money::Money, phone::Country};
use sika_providers::{Field, Network, Offer, Source};

use super::Checkout;

/// One source, as a payer is offered it.
#[derive(Clone, Debug)]
pub struct Way {
    /// The shop's name for it, which only a form may hold.
    pub source: SourceName,
    /// What it is to a payer.
    pub offer: Offer,
    /// What they would be asked for.
    pub amount: Money,
    /// What they have to fill in.
    pub fields: Vec<Field>,
    /// The networks that they can choose from.
    pub networks: Vec<Network>,
    /// The country by which their number is read. With none, they must write its calling code.
    pub home: Option<Country>,
}

/// Those of the page's sources that can take `due`.
pub(super) fn to_pay(checkout: &Checkout<'_>, due: Money) -> Vec<Way> {
    let settings = checkout.store.settings();
    let way_at = |source: &Source| {
        let counter = source.counter(due, checkout.store.origin()).ok()?;
        let calling_code = counter.home.and_then(Country::calling_code);
        let networks = calling_code.map(|code| counter.starter.networks(code)).unwrap_or_default();
        let is_asked = |field: &Field| match field {
            Field::Phone => true,
            Field::Network => !networks.is_empty(),
            Field::Email => settings.config.default_email().is_none(),
        };
        let offer = counter.starter.offer();
        let fields = offer.fields.iter().copied().filter(is_asked).collect();
        Some(Way {
            source: source.name.clone(),
            offer,
            amount: counter.amount,
            fields,
            networks,
            home: counter.home,
        })
    };
    settings.offered_sources().filter_map(way_at).collect()
}
