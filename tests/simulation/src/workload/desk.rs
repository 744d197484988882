//! What the operator's commands show. The operator acts on this alone, and the judge knows no more of the ledger.

use std::collections::BTreeMap;

use sika_core::{
    AttemptId, Key, Reference, Timestamp,
    attempt::Attempt,
    ledger::{ConcernKind, PaymentRecord, Record, Storable, order::OrderRecord},
    order::Order,
    payment::Payment,
    time::Window,
};
use sika_engine::{
    Engine, Error,
    operator::{
        attention::Attention,
        books::Movements,
        search::{Filter, OrderFilter},
    },
};

const PAGE: usize = 1000;

/// A payment, as `sika show` and `sika export` print it.
pub(super) struct ShownPayment {
    pub payment: Payment,
    /// The kinds that `sika list --attention` gives for it.
    pub concerns: Vec<ConcernKind>,
    /// Whether its approval, or its latest event, was not sent.
    pub is_withheld: bool,
    /// Its rows in an export of all time. The sale's is first.
    pub rows: Vec<Row>,
    /// Its item's TTL.
    pub expires_at: Option<Timestamp>,
}

/// One row of an export.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub at: Timestamp,
    pub minor: i64,
    pub net: Option<i64>,
}

/// An order, as `sika orders` prints it.
pub(super) struct ShownOrder {
    pub order: Order,
    /// The kinds that `sika orders --attention` gives for it.
    pub concerns: Vec<ConcernKind>,
    /// Its item's TTL.
    pub expires_at: Option<Timestamp>,
}

/// Everything that the lists hold.
#[derive(Default)]
pub(super) struct Desk {
    pub payments: BTreeMap<Key, ShownPayment>,
    pub orders: BTreeMap<Reference, ShownOrder>,
    /// Empty until [`Desk::list_attempts`].
    pub attempts: BTreeMap<AttemptId, Attempt>,
}

impl Desk {
    /// Runs `sika list` and `sika orders`, each also with `--attention`, and `sika export`.
    pub async fn read(engine: Engine) -> Result<Self, Error> {
        let mut desk = Self::default();
        desk.list_payments(&engine).await?;
        desk.list_orders(&engine).await?;
        for record in Attention::<PaymentRecord>::new(engine.store()).all().await? {
            desk.payment(&record).concerns = record.concerns().map(|concern| concern.kind).collect();
        }
        for record in Attention::<OrderRecord>::new(engine.store()).all().await? {
            desk.order(&record).concerns = record.concerns().map(|concern| concern.kind).collect();
        }
        let mut export = Movements::new(engine.store(), Window::ALWAYS);
        while export
            .next(|line| {
                let row = Row { at: line.movement.at, minor: line.movement.money.minor, net: line.net() };
                desk.payment(line.record).rows.push(row);
            })
            .await?
        {}
        Ok(desk)
    }

    /// Adds the attempts of every order, as `GET /v1/attempts` lists them.
    pub async fn list_attempts(mut self, engine: Engine) -> Result<Self, Error> {
        for reference in self.orders.keys() {
            let attempts = engine.attempts().of_order(reference).await?;
            self.attempts.extend(attempts.into_iter().map(|attempt| (attempt.id.clone(), attempt)));
        }
        Ok(self)
    }

    async fn list_payments(&mut self, engine: &Engine) -> Result<(), Error> {
        let mut after = None;
        loop {
            let found = engine.search().payments(&Filter::default(), after, PAGE).await?;
            found.records.iter().for_each(|record| _ = self.payment(record));
            after = found.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn list_orders(&mut self, engine: &Engine) -> Result<(), Error> {
        let (all, mut after) = (OrderFilter { reference: None, status: None, window: Window::ALWAYS }, None);
        loop {
            let found = engine.search().orders(&all, after, PAGE).await?;
            found.records.iter().for_each(|record| _ = self.order(record));
            after = found.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn payment(&mut self, record: &PaymentRecord) -> &mut ShownPayment {
        self.payments.entry(record.key.clone()).or_insert_with(|| ShownPayment {
            payment: record.payment(),
            concerns: Vec::new(),
            is_withheld: record.withheld().is_some(),
            rows: Vec::new(),
            expires_at: record.expires_at,
        })
    }

    fn order(&mut self, record: &OrderRecord) -> &mut ShownOrder {
        self.orders.entry(record.reference.clone()).or_insert_with(|| ShownOrder {
            order: record.order(),
            concerns: Vec::new(),
            expires_at: record.expires_at(),
        })
    }

    /// The order that has the payment's reference.
    pub fn order_of(&self, shown: &ShownPayment) -> Option<&ShownOrder> {
        self.orders.get(&shown.payment.reference.as_ref()?.parse::<Reference>().ok()?)
    }

    /// The withheld payments that a concern asks the operator about: their own, or their order's.
    pub fn withheld_with_a_concern(&self) -> impl Iterator<Item = &Key> {
        let is_asked_about = |shown: &ShownPayment| {
            let of_order = self.order_of(shown).into_iter().flat_map(|order| &order.concerns);
            let mut concerns = shown.concerns.iter().chain(of_order);
            concerns.any(|kind| *kind == ConcernKind::Withheld)
        };
        self.payments
            .iter()
            .filter(move |(_, shown)| shown.is_withheld && is_asked_about(shown))
            .map(|(key, _)| key)
    }
}
