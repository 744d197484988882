//! Checking what the shop asks for, against its order and its provider's rules, before anything is written.

use sika_core::{
    attempt::{Details, IdempotencyKey, Tag, Unfit, Wish},
    ledger::{
        Storable,
        attempt::{AttemptRecord, Draft},
        order::OrderRecord,
    },
    phone,
    phone::Country,
};
use sika_providers::{Charge, Counter, Source};

use crate::{error::Error, store::Store};

/// Makes drafts of the shop's requests.
#[derive(Clone, Copy)]
pub(super) struct Drafter<'a> {
    store: &'a Store,
}

impl<'a> Drafter<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    pub fn draft(self, key: &IdempotencyKey, wish: &Wish, order: &OrderRecord) -> Result<Draft, Error> {
        let settings = self.store.settings();
        let source = settings.source(&wish.source).map_err(|error| Unfit::new("source", error))?;
        let stated = wish.money(order.terms.amount.currency)?;
        let Counter { starter, amount, home } =
            source.counter(order.payable(stated, self.store.now())?, self.store.origin())?;
        let details = self.complete(&wish.details, order, home);
        let tag = Tag::of(settings.config.mode, &source.name, &order.reference, key);
        let secret = self.store.ports().clock.secret();
        let plan = starter.plan(&Charge {
            source,
            tag: &tag,
            reference: &order.reference,
            amount,
            details: &details,
            default_email: self.store.settings().config.default_email(),
            secret: &secret,
            origin: self.store.origin(),
            made_at: self.store.now(),
            action: None,
        })?;
        Ok(Draft {
            tag,
            reference: order.reference.clone(),
            source: source.name.clone(),
            mode: settings.config.mode,
            amount,
            is_amount_stated: stated.is_some(),
            fingerprint: key.fingerprint(wish),
            details: Some(details),
            secret,
            browser: wish.browser.clone(),
            plan,
        })
    }

    /// A number that cannot be read stays as it is, for the providers that need one to refuse.
    fn complete(self, given: &Details, order: &OrderRecord, home: Option<Country>) -> Details {
        let return_url = given.return_url.as_ref().or(order.terms.return_url.as_ref());
        Details {
            phone: given.phone.as_ref().map(|said| phone::e164(said, home).unwrap_or_else(|| said.clone())),
            network: given.network.clone(),
            email: given.email.clone(),
            return_url: return_url.or(self.store.settings().config.return_url()).cloned(),
            description: order.terms.description.clone(),
        }
    }

    /// What a provider's module needs to know of `record`.
    pub fn charge<'r>(self, source: &'r Source, record: &'r AttemptRecord) -> Charge<'r>
    where
        'a: 'r,
    {
        static NO_DETAILS: Details =
            Details { phone: None, network: None, email: None, return_url: None, description: None };
        let draft = &record.draft;
        Charge {
            source,
            tag: &draft.tag,
            reference: &draft.reference,
            amount: draft.amount,
            details: draft.details.as_ref().unwrap_or(&NO_DETAILS),
            default_email: self.store.settings().config.default_email(),
            secret: &draft.secret,
            origin: self.store.origin(),
            made_at: record.created_at(),
            action: Some(draft.plan.action),
        }
    }
}
