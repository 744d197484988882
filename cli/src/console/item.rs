//! A payment or an order, for the pages and actions that treat both alike.

use anyhow::Result;
use maud::{Markup, html};
use sika_core::{
    Key, Reference,
    ledger::{Concern, History, Outbox, PaymentRecord, Record, Storable, order::OrderRecord},
};
use sika_engine::Engine;
use sika_views::story::{self, Story};

use super::visit::{Answer, Params, Problem};

/// What names one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Order(Reference),
    Payment(Key),
}

impl Subject {
    pub fn read(params: &Params) -> Answer<Self> {
        let key = || {
            Some(Key {
                source: params.text("source").parse().ok()?,
                transaction_id: params.text("transaction_id").parse().ok()?,
            })
        };
        let subject =
            params.text("reference").parse().map(Self::Order).ok().or_else(|| key().map(Self::Payment));
        subject
            .ok_or_else(|| Problem::not_found("This address names no payment or order. Try the search box."))
    }

    pub fn params(&self) -> Params {
        match self {
            Self::Order(reference) => Params::default().with("reference", reference),
            Self::Payment(key) => {
                Params::default().with("source", &key.source).with("transaction_id", &key.transaction_id)
            }
        }
    }

    pub fn path(&self) -> &'static str {
        match self {
            Self::Order(_) => "/order",
            Self::Payment(_) => "/payment",
        }
    }

    pub fn address(&self) -> String {
        self.params().at(self.path())
    }

    pub fn title(&self) -> String {
        match self {
            Self::Order(reference) => format!("Order {reference}"),
            Self::Payment(key) => format!("Payment {}", key.transaction_id),
        }
    }

    /// A link whose words are its id or its reference.
    pub fn link(&self) -> Markup {
        let name = match self {
            Self::Order(reference) => reference.as_str(),
            Self::Payment(key) => key.transaction_id.as_str(),
        };
        html! { a href=(self.address()) { (name) } }
    }

    pub async fn load(&self, engine: &Engine) -> Answer<Item> {
        let item = match self {
            Self::Order(reference) => engine.orders().get(reference).await?.map(Item::from),
            Self::Payment(key) => engine.store().get_payment(key).await?.map(|stored| stored.value.into()),
        };
        item.ok_or_else(|| Problem::not_found("Sika has no such payment or order. Try the search box."))
    }

    pub async fn redeliver(&self, engine: &Engine, accepted_too: bool) -> Result<()> {
        let deliveries = engine.deliveries();
        match self {
            Self::Order(reference) => {
                _ = deliveries.redeliver::<OrderRecord>(reference, accepted_too).await?
            }
            Self::Payment(key) => _ = deliveries.redeliver::<PaymentRecord>(key, accepted_too).await?,
        }
        Ok(())
    }
}

/// The record of one.
pub(super) enum Item {
    Order(Box<OrderRecord>),
    Payment(Box<PaymentRecord>),
}

impl From<OrderRecord> for Item {
    fn from(order: OrderRecord) -> Self {
        Self::Order(order.into())
    }
}

impl From<PaymentRecord> for Item {
    fn from(payment: PaymentRecord) -> Self {
        Self::Payment(payment.into())
    }
}

impl Item {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Order(order) => Subject::Order(order.reference.clone()),
            Self::Payment(payment) => Subject::Payment(payment.key.clone()),
        }
    }

    pub fn outbox(&self) -> &Outbox {
        match self {
            Self::Order(order) => &order.outbox,
            Self::Payment(payment) => &payment.outbox,
        }
    }

    pub fn history(&self) -> &History {
        match self {
            Self::Order(order) => order.history(),
            Self::Payment(payment) => &payment.history,
        }
    }

    /// Each open concern, with its words.
    pub fn concerns(&self) -> Vec<(&Concern, String)> {
        match self {
            Self::Order(order) => order.concerns().map(|concern| (concern, order.explain(concern))).collect(),
            Self::Payment(payment) => {
                payment.concerns().map(|concern| (concern, payment.explain(concern))).collect()
            }
        }
    }

    pub fn needs_attention(&self) -> bool {
        match self {
            Self::Order(order) => order.needs_attention(),
            Self::Payment(payment) => payment.needs_attention(),
        }
    }

    /// How it stands, and how much it is for.
    pub fn summary(&self) -> (String, String) {
        match self {
            Self::Order(order) => (order.status().to_string(), order.terms.amount.to_string()),
            Self::Payment(payment) => (story::standing(payment), story::amount(payment)),
        }
    }
}
