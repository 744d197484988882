//! What a posted form leads to. However often it is posted, and from however many tabs, it makes at most one attempt.

use std::time::Duration;

use sika_core::{
    address::parse_email,
    attempt::{Allowance, Details, IdempotencyKey, Unfit, Wish},
    json,
    ledger::{Contradiction, attempt::CALL_ALLOWED},
};
use sika_providers::Field;
use tracing::warn;

use super::{
    Browser, Checkout,
    bill::{self, Bill, Stage},
    ways::Way,
};
use crate::error::Error;

/// Between two looks at an attempt that another request is starting.
const PAUSE: Duration = Duration::from_millis(250);

/// What a payer has posted. A field that they left blank is `None`.
#[derive(Clone, Debug, Default)]
pub struct Form {
    /// The [`Bill::turn`] of the page that it was on.
    pub turn: Option<String>,
    /// The way that they chose.
    pub source: Option<String>,
    /// Their number.
    pub phone: Option<String>,
    /// Its network.
    pub network: Option<String>,
    /// Their e-mail address.
    pub email: Option<String>,
}

/// What has come of a form.
pub enum Posted {
    /// The payer is to go to this page of a provider.
    GoTo(String),
    /// They are to see how the order stands.
    Wait,
    /// Their attempt has failed at once, as this tells.
    Failed(Box<Bill>),
    /// Nothing was sent.
    Refused(Box<Bill>, Mistake),
}

/// Why a form makes no attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// It names no way that is offered.
    NoWay,
    /// The way needs this.
    Missing(Field),
    /// The way cannot use what is in this.
    Wrong(Field),
    /// The way does not move that amount.
    Amount,
    /// The way does not work as the shop has set it up.
    ShopSetup,
    /// This allowance has no room for this long.
    TooOften(Allowance, Duration),
}

/// Takes one form.
pub(super) struct Till<'a> {
    checkout: &'a Checkout<'a>,
    browser: &'a Browser,
    form: &'a Form,
}

impl<'a> Till<'a> {
    pub fn new(checkout: &'a Checkout<'a>, browser: &'a Browser, form: &'a Form) -> Self {
        Self { checkout, browser, form }
    }

    pub async fn take(&self, bill: Bill) -> Result<Posted, Error> {
        if self.must_stand_back(&bill) {
            return self.outcome(bill).await;
        }
        let (key, wish) = match self.wish(&bill) {
            Ok(asked) => asked,
            Err(mistake) => return Ok(Posted::Refused(bill.into(), mistake)),
        };
        let mistake = match Box::pin(self.checkout.attempts.start(&key, &wish)).await {
            Err(Error::Unfit(unfit)) => mistake_in(&unfit),
            Err(Error::Contradiction(Contradiction::TooOften(allowance, wait))) => {
                Mistake::TooOften(allowance, wait)
            }
            // Any other contradiction means that the order has changed since it was read.
            Ok(_) | Err(Error::Contradiction(_)) => return self.outcome(self.read_again(bill).await?).await,
            Err(error) => return Err(error),
        };
        Ok(Posted::Refused(bill.into(), mistake))
    }

    /// Whether the order takes no attempt, or has one that this form must not replace.
    fn must_stand_back(&self, bill: &Bill) -> bool {
        let has_seen_it = self.form.turn.as_ref() == Some(&bill.turn);
        match &bill.stage {
            _ if bill.ways.is_none() || bill.is_held => true,
            Stage::Starting | Stage::Counting => true,
            Stage::Prompted(_) | Stage::Unanswered(_) | Stage::PromptElsewhere => !has_seen_it,
            Stage::Counted => self.form.turn.is_some() && !has_seen_it,
            // The same page serves again, unless it was for a number, which the payer may be correcting.
            Stage::OnPage(_) if !self.way(bill).is_some_and(|way| way.fields.contains(&Field::Phone)) => {
                self.asks_for_the_latest(bill)
            }
            Stage::OnPage(_) | Stage::PageElsewhere => self.asks_for_the_latest(bill) && !has_seen_it,
            Stage::Idle | Stage::Failed(..) => false,
        }
    }

    fn way<'b>(&self, bill: &'b Bill) -> Option<&'b Way> {
        bill.way_at(self.form.source.as_deref()?)
    }

    fn asks_for_the_latest(&self, bill: &Bill) -> bool {
        self.form.source.as_deref().is_some_and(|source| bill.repeats_latest(source))
    }

    /// Of a double tap, the browser shows the second answer. So that waits for what the first is waiting for.
    async fn outcome(&self, mut bill: Bill) -> Result<Posted, Error> {
        let store = self.checkout.store;
        let deadline = store.now() + CALL_ALLOWED;
        while bill.stage == Stage::Starting && store.now() < deadline {
            store.ports().clock.sleep(PAUSE).await;
            bill = self.read_again(bill).await?;
        }
        Ok(match &bill.stage {
            Stage::OnPage(url) if self.asks_for_the_latest(&bill) => Posted::GoTo(url.clone()),
            Stage::Failed(..) => Posted::Failed(bill.into()),
            _ => Posted::Wait,
        })
    }

    async fn read_again(&self, bill: Bill) -> Result<Bill, Error> {
        let stored = self.checkout.store.read_order(&bill.order.reference).await?;
        bill::read(self.checkout, stored.map_or(bill.order, |stored| stored.value), self.browser).await
    }

    fn wish(&self, bill: &Bill) -> Result<(IdempotencyKey, Wish), Mistake> {
        let way = self.way(bill).ok_or(Mistake::NoWay)?;
        let mut details = self.details_for(way)?;
        let key = self.key(bill, way, &details);
        let attempt = key.attempt_id(self.checkout.store.settings().config.mode);
        details.return_url = Some(self.checkout.links.return_url(&bill.order, &attempt));
        let wish = Wish {
            reference: bill.order.reference.clone(),
            source: way.source.to_string(),
            details,
            amount: None,
            amount_minor: None,
            browser: Some(self.checkout.mark_of(self.browser, &bill.order)),
        };
        Ok((key, wish))
    }

    /// One form has the fields of every way, so a provider is told only what it needs.
    fn details_for(&self, way: &Way) -> Result<Details, Mistake> {
        let typed = |field, text: &Option<String>| match text {
            None if field != Field::Network && way.fields.contains(&field) => Err(Mistake::Missing(field)),
            text => Ok(text.clone().filter(|_| way.offer.fields.contains(&field))),
        };
        let phone = typed(Field::Phone, &self.form.phone)?;
        let email = typed(Field::Email, &self.form.email)?.as_deref().map(parse_email).transpose();
        let email = email.map_err(|_| Mistake::Wrong(Field::Email))?;
        Ok(Details {
            phone,
            network: typed(Field::Network, &self.form.network)?,
            email,
            ..Details::default()
        })
    }

    /// The same form from the same browser has the same key. Where the browser is not known, what was typed is no part
    /// of it: a stranger could otherwise try numbers until one was taken for a repeat.
    fn key(&self, bill: &Bill, way: &Way, details: &Details) -> IdempotencyKey {
        let turn = self.form.turn.as_ref().unwrap_or(&bill.turn);
        let asker = match self.browser {
            Browser::Known(cookie) => Some((cookie, details)),
            Browser::New(_) => None,
        };
        let request = json::to_string(&(&bill.order.reference, turn, &way.source, asker));
        self.checkout.key.mark("page attempt", &request).parse().expect("a mark is a key")
    }
}

fn mistake_in(unfit: &Unfit) -> Mistake {
    match sika_core::text::variant(unfit.field) {
        Ok(field) => Mistake::Wrong(field),
        Err(_) if unfit.field == "amount" => Mistake::Amount,
        Err(_) => {
            warn!(problem = %unfit, "the pay page offers a source that cannot take this order");
            Mistake::ShopSetup
        }
    }
}
