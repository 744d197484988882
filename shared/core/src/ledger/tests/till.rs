//! One order with its payments, for the tables of the rules for orders.

use super::*;
use crate::{
    Reference,
    ledger::order::{self, Count, OrderContext, OrderInput, OrderRecord, Terms},
    observation::CallbackDetails,
};

pub const REFERENCE: &str = "order-1";

pub fn reference(text: &str) -> Reference {
    text.parse().unwrap()
}

pub fn terms(minor: i64) -> Terms {
    Terms::owing(cedis(minor))
}

#[derive(Clone)]
pub struct Till {
    pub stored: Option<OrderRecord>,
    pub payments: Vec<Case>,
    pub now: Timestamp,
    pub retention: Duration,
    pub actor: Option<Actor>,
}

/// A payment of `minor`, of which `fee_minor` is a fee that the payer bore.
pub fn paid_with_payer_fee(minor: i64, fee_minor: i64) -> Observation {
    Observation { fee_minor: Some(fee_minor), payer_fee_minor: Some(fee_minor), ..paid(minor) }
}

/// An unsigned callback that gives the amount as `minor`.
pub fn callback_of(minor: i64) -> Input {
    let said = CallbackDetails { amount: Some(cedis(minor)), ..Default::default() };
    let facts = Observation { callback_details: Some(said), ..Default::default() };
    Input::Report { facts: facts.into(), claim: Some(SUCCESS), via: Via::Webhook(start()) }
}

impl Till {
    /// An order for `minor`, with no payment.
    pub fn owed(minor: i64) -> Self {
        Self::of(terms(minor))
    }

    pub fn of(terms: Terms) -> Self {
        let mut till =
            Self { stored: None, payments: Vec::new(), now: start(), retention: days(400), actor: None };
        till.input(OrderInput::Register(terms));
        till
    }

    pub fn record(&self) -> &OrderRecord {
        self.stored.as_ref().unwrap()
    }

    /// Applies `input`, and says whether that was a write.
    pub fn try_input(&mut self, input: OrderInput) -> Result<bool, Contradiction> {
        let reference = &reference(REFERENCE);
        let context = OrderContext {
            links: None,
            reference,
            mode: Mode::Live,
            retention: self.retention,
            has_typed_references: false,
            now: self.now,
            jitter: 0,
            actor: self.actor.as_ref(),
        };
        let Some(record) = order::apply(self.stored.as_ref(), &input, &context)? else { return Ok(false) };
        self.stored = Some(record);
        Ok(true)
    }

    pub fn input(&mut self, input: OrderInput) -> &mut Self {
        self.try_input(input).unwrap();
        self
    }

    pub fn read_payments(&self) -> Count {
        Count::new(&reference(REFERENCE), self.payments.iter().map(Case::record), self.now)
    }

    /// Counts, and checks that the record survives storage and that counting again changes nothing.
    pub fn count(&mut self) -> &mut Self {
        self.input(OrderInput::Count(self.read_payments()));
        let text = crate::json::to_string(self.record());
        assert_eq!(OrderRecord::decode(FORMAT, &text).unwrap(), *self.record());
        assert_eq!(self.try_input(OrderInput::Count(self.read_payments())), Ok(false));
        self
    }

    /// A payment with the order's reference that is yet to be counted.
    pub fn open(&mut self, seen: Observation, prepare: impl FnOnce(&mut Case)) -> &mut Self {
        let mut case = Case { now: self.now, ..Case::new() };
        case.key.transaction_id = format!("p{:03}", self.payments.len()).parse().unwrap();
        prepare(&mut case);
        case.webhook(named(REFERENCE, seen));
        self.payments.push(case);
        self
    }

    pub fn add(&mut self, seen: Observation) -> &mut Self {
        self.open(seen, |_| ()).count()
    }

    pub fn pay(&mut self, minor: i64) -> &mut Self {
        self.add(paid(minor))
    }

    pub fn tell(&mut self, place: usize, input: Input) -> &mut Self {
        self.payments[place].input(input);
        self.count()
    }

    pub fn adjust(&mut self, place: usize, adjustment: Adjustment) -> &mut Self {
        self.payments[place].webhook(only(adjustment));
        self.count()
    }

    /// The shop accepts every event that it is owed.
    pub fn deliver(&mut self) -> &mut Self {
        for _ in 0..50 {
            let Some(event) = self.record().outbox.head() else { return self };
            let attempt = DeliveryAttempt {
                owner: 7,
                sequence: event.sequence,
                verdict: Verdict::Accepted(200),
                retry_after: None,
                words: String::new(),
            };
            self.input(Sending::Lease { owner: 7, until: self.now + MINUTE, hint: self.now }.into());
            self.input(Sending::Attempted(attempt).into());
        }
        panic!("its events never end")
    }

    /// Its status, and what is paid, due and in excess.
    pub fn state(&self) -> String {
        let order = self.record().order();
        format!("{} {} {} {}", order.status, order.paid_minor, order.due_minor, order.excess_minor)
    }

    pub fn bodies(&self) -> Vec<Value> {
        let bodies = self.record().outbox.events.iter().map(|event| self.record().event_body(event));
        bodies.map(|body| serde_json::from_str(&body).unwrap()).collect()
    }

    /// Each event's type and `paid_minor`.
    pub fn events(&self) -> Vec<String> {
        let words = |body: Value| {
            format!("{} {}", &body["type"].as_str().unwrap()["order.".len()..], body["data"]["paid_minor"])
        };
        self.bodies().into_iter().map(words).collect()
    }

    pub fn concerns(&self) -> Vec<String> {
        self.record().concerns().map(|concern| concern.kind.to_string()).collect()
    }
}
