//! The record of one order, and its public form.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{
    announce::Told,
    apply::OrderInput,
    life::{Life, State},
    rules::Rules,
    taken::Taken,
    terms::Terms,
};
use crate::{
    Mode, Reference, Timestamp,
    contact::Contacts,
    ledger::{
        order::attempts::Attempts,
        payment::Share,
        record::{
            Concern, Concerns, Event, FORMAT, History, Index, InvalidRecord, Keeping, Outbox, Partition,
            Record, Storable, is_default,
        },
    },
    order::{Order, OrderPayment, OrderStatus},
    pay_link::PayLinks,
};

/// Everything known about one order. State and outbox are one value, so they change in one write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderRecord {
    /// Which order.
    pub reference: Reference,
    pub(super) mode: Mode,
    pub(super) created_at: Timestamp,
    pub(super) updated_at: Timestamp,
    /// When anything last happened to it. Its retention counts from here.
    pub(super) active_at: Timestamp,
    /// What the shop has said.
    pub terms: Terms,
    /// What its amount was before the latest change, by which a repeat of that change is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) previous_amount_minor: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) rules: Rules,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) life: Life,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) attempts: Attempts,
    /// Its payments as they were last counted, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shares: Vec<Share>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) taken: Vec<Taken>,
    /// When it was first covered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paid_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) told: Told,
    /// Its events and their deliveries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outbox: Outbox,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) concerns: Concerns,
    pub(super) history: History,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) recount_at: Option<Timestamp>,
    pub(super) keeping: Keeping,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_forgotten: bool,
    /// It was read in an earlier format, whose index of references is another. So a review must write it.
    #[serde(skip)]
    pub(super) needs_indexing: bool,
}

impl OrderRecord {
    /// Whether it is cancelled or expired.
    pub fn is_closed(&self) -> bool {
        !self.life.is_open()
    }

    /// The public form, but for its `pay_url`. [`Record::public`] adds that.
    pub fn order(&self) -> Order {
        let amount = self.terms.amount;
        let payments = self.shares.iter().map(|share| OrderPayment {
            source: share.key.source.clone(),
            transaction_id: share.key.transaction_id.clone(),
            status: share.status,
            currency: share.currency,
            balance_minor: share.balance_minor,
            left_out: self.left_out(share).map(|why| <&str>::from(why).to_owned()),
        });
        Order {
            reference: self.reference.clone(),
            mode: self.mode,
            status: self.status(),
            currency: amount.currency,
            amount: amount.currency.format(amount.minor),
            amount_minor: amount.minor,
            paid_minor: self.paid_minor(),
            refunded_minor: self.refunded_minor(),
            due_minor: self.due_minor(),
            excess_minor: self.excess_minor(),
            description: self.terms.description.clone(),
            return_url: self.terms.return_url.clone(),
            pay_url: None,
            instalments: self.terms.instalments.unwrap_or(false),
            payments_since: self.terms.payments_since,
            metadata: self.terms.metadata.clone(),
            payments: payments.collect(),
            created_at: self.created_at,
            updated_at: self.updated_at,
            expires_at: self.life.expires_at,
            paid_at: self.paid_at,
        }
    }
}

impl Storable for OrderRecord {
    type Key = Reference;
    type Status = OrderStatus;

    const NOUN: &'static str = "order";

    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord> {
        match format {
            ..=2 => Ok(Self { rules: Rules::Format2, needs_indexing: true, ..serde_json::from_str(text)? }),
            FORMAT => Ok(serde_json::from_str(text)?),
            later => Err(InvalidRecord::Newer(later)),
        }
    }

    fn key(&self) -> &Reference {
        &self.reference
    }

    fn status(&self) -> OrderStatus {
        match (self.life.state, self.paid_at) {
            (State::Cancelled, _) => OrderStatus::Cancelled,
            (State::Expired, _) => OrderStatus::Expired,
            (State::Open, Some(_)) if self.is_covered() => OrderStatus::Paid,
            (State::Open, Some(_)) => OrderStatus::Refunded,
            (State::Open, None) if self.paid_minor() > 0 => OrderStatus::Underpaid,
            (State::Open, None) => OrderStatus::Unpaid,
        }
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn active_at(&self) -> Timestamp {
        self.active_at
    }

    fn expires_at(&self) -> Option<Timestamp> {
        let is_finished = self.outbox.head().is_none() && self.concerns().next().is_none();
        is_finished.then(|| self.keeping.expires_at())
    }

    fn position(&self, index: Index) -> Option<(Partition, Timestamp)> {
        let at = match index {
            Index::Created => self.created_at,
            Index::LookupDue => self.count_due()?,
            Index::DeliveryDue => return self.outbox.position(),
            Index::Attention => self.concerns.latest()?,
            Index::Reference => {
                return Some((Partition::of_reference(self.reference.as_str()), self.created_at));
            }
            Index::ProviderReference | Index::Payer | Index::Collected | Index::Revised => return None,
        };
        Some((index.whole(), at))
    }

    /// An order can name a payer only in the shop's own words.
    fn erase(&mut self, contacts: &Contacts) {
        self.terms.erase(contacts);
        self.outbox.events.iter_mut().for_each(|event| event.erase(contacts));
        self.history.erase(contacts);
    }
}

impl Record for OrderRecord {
    type Input = OrderInput;

    fn public(&self, links: Option<&PayLinks>) -> impl Serialize {
        Order { pay_url: links.map(|links| links.url(self)), ..self.order() }
    }

    fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    fn event_body(&self, event: &Event) -> String {
        event.body(self.terms.metadata.as_ref())
    }

    fn concerns(&self) -> impl Iterator<Item = &Concern> {
        self.concerns.open()
    }

    fn history(&self) -> &History {
        &self.history
    }

    fn is_forgotten(&self) -> bool {
        self.is_forgotten
    }
}
