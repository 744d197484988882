//! What the pay page shows and does: finding a token's order here, what a visitor may see of it in `bill`, the ways to
//! pay in `ways`, and what a form leads to in `till`.
//!
//! Looking reads the stored order and its latest attempt. It writes nothing, and asks no provider.

mod bill;
mod till;
mod ways;

use sika_core::{
    LedgerKey,
    ledger::{Storable, order::OrderRecord},
    pay_link::PayLinks,
};
use sika_settings::PageSettings;

use crate::{attempts::Attempts, error::Error, store::Store};

pub use bill::{Bill, Stage};
pub use till::{Form, Mistake, Posted};
pub use ways::Way;

/// What a visitor's browser is known by: a random text, which it keeps in a cookie.
#[derive(Clone, Debug)]
pub enum Browser {
    /// It has sent this one.
    Known(String),
    /// It has sent none, and is about to be given this one.
    New(String),
}

/// The pay page of every order.
pub struct Checkout<'a> {
    store: &'a Store,
    attempts: Attempts<'a>,
    settings: PageSettings<'a>,
    links: PayLinks,
    key: &'a LedgerKey,
}

impl<'a> Checkout<'a> {
    /// `None` unless the settings have a page.
    pub(crate) fn new(store: &'a Store, attempts: Attempts<'a>) -> Option<Self> {
        let (settings, key) = (store.settings().config.pay_page()?, store.settings().ledger_key.as_ref()?);
        Some(Self { store, attempts, settings, links: store.pay_links()?, key })
    }

    /// What the settings say of the page.
    pub fn settings(&self) -> PageSettings<'a> {
        self.settings
    }

    /// The order that `token` names, as `browser` may see it.
    pub async fn look(&self, token: &str, browser: &Browser) -> Result<Option<Bill>, Error> {
        let Some(order) = self.order_of(token).await? else { return Ok(None) };
        bill::read(self, order, browser).await.map(Some)
    }

    /// Makes the attempt that `form` asks for at the order of `bill`, unless one is under way.
    pub async fn post(&self, bill: Bill, browser: &Browser, form: &Form) -> Result<Posted, Error> {
        till::Till::new(self, browser, form).take(bill).await
    }

    /// A provider has sent a payer back to `token`, and so is asked how their attempt stands. Gives the order's own token.
    pub async fn welcome_back(&self, token: &str) -> Result<Option<String>, Error> {
        let order = match self.links.attempt_in(token) {
            Some(id) => {
                let Some(attempt) = self.store.read_attempt(&id).await? else { return Ok(None) };
                let order = self.store.read_order(&attempt.value.draft.reference).await?;
                order
                    .map(|stored| stored.value)
                    .filter(|order| !order.created_at().is_ahead_of(attempt.value.created_at()))
            }
            None => self.order_of(token).await?,
        };
        let Some(order) = order else { return Ok(None) };
        if let Some(holder) = order.holder().filter(|_| order.due().minor > 0)
            && let Some(attempt) = self.store.read_attempt(&holder.id).await?
            // It has the credentials of no other source.
            && self.store.settings().config.offers(&attempt.value.draft.source)
        {
            self.attempts.ask_on_return(attempt).await?;
        }
        Ok(Some(self.links.token(&order)))
    }

    /// Whether `token` is only a way back, which leads to no page of its own.
    pub fn is_way_back(&self, token: &str) -> bool {
        self.links.attempt_in(token).is_some()
    }

    async fn order_of(&self, token: &str) -> Result<Option<OrderRecord>, Error> {
        let Some(linked) = self.links.order_in(token) else { return Ok(None) };
        let stored = self.store.read_order(&linked.reference).await?;
        Ok(stored.map(|stored| stored.value).filter(|order| linked.is(order)))
    }

    /// What an attempt at `order` keeps of `browser`. It is another at each order, so the ledger cannot follow a visitor.
    fn mark_of(&self, browser: &Browser, order: &OrderRecord) -> String {
        let (Browser::Known(cookie) | Browser::New(cookie)) = browser;
        self.key.mark("browser", &format!("{}\n{cookie}", order.reference))
    }
}
