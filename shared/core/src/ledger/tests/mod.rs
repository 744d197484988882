//! Tables of cases for the rules. Each [`Case`] is one payment, fed one input at a time.

mod actors;
mod aliases;
mod approvals;
mod asking;
mod books;
mod callback_details;
mod claims;
mod clock;
mod concerns;
mod events;
mod facts;
mod finding;
mod forgetting;
mod order_life;
mod order_links;
mod order_rules;
mod order_sums;
mod order_terms;
mod order_upgrade;
mod order_upkeep;
mod outbox;
mod questions;
mod registered_amounts;
mod returns;
mod schedule;
mod till;
mod upgrade;

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::{
    Actor, Key, Mode, Timestamp,
    money::{Currency, Money},
    observation::{
        Adjustment, AdjustmentKind,
        AdjustmentState::{self, Done, Pending, Undone},
        Observation, Outcome, Prospect,
    },
    report::Claim,
    time::{DAY, HOUR, MINUTE, SECOND, days},
};

/// When each case begins.
fn start() -> Timestamp {
    at("10T09:00")
}

/// A time in October 2026, from its day on.
fn at(rest: &str) -> Timestamp {
    format!("2026-10-{rest}").parse().unwrap()
}

fn cedis(minor: i64) -> Money {
    Money { minor, currency: Currency::GHS }
}

fn dollars(minor: i64) -> Money {
    Money { minor, currency: "USD".parse().unwrap() }
}

fn says(outcome: Outcome) -> Observation {
    Observation { outcome: Some(outcome), ..Default::default() }
}

fn paid(minor: i64) -> Observation {
    Observation { amount: Some(cedis(minor)), ..says(Outcome::Approved) }
}

/// A payment of 9000 of which `minor` is refunded in all.
fn total(minor: i64) -> Observation {
    Observation { refund_total: Some(cedis(minor)), ..paid(9000) }
}

fn refund(id: &str, state: AdjustmentState, minor: i64) -> Adjustment {
    Adjustment { amount: Some(cedis(minor)), ..Adjustment::new(AdjustmentKind::Refund, id, state) }
}

fn dispute(id: &str, state: AdjustmentState, minor: i64) -> Adjustment {
    Adjustment { kind: AdjustmentKind::Dispute, ..refund(id, state, minor) }
}

fn only(adjustment: Adjustment) -> Observation {
    Observation { adjustments: vec![adjustment], ..Default::default() }
}

fn with(seen: Observation, adjustments: impl Into<Vec<Adjustment>>) -> Observation {
    Observation { adjustments: adjustments.into(), ..seen }
}

fn named(reference: &str, seen: Observation) -> Observation {
    Observation { reference: Some(reference.into()), ..seen }
}

fn order(reference: &str) -> Registration {
    Registration { reference: Some(reference.into()), ..Default::default() }
}

fn expecting(money: Money) -> Registration {
    Registration { amount_minor: Some(money.minor), currency: Some(money.currency), ..Default::default() }
}

const SUCCESS: Claim = Claim::Outcome(Outcome::Approved);
const NOTHING: [&str; 0] = [];

#[derive(Clone)]
struct Case {
    key: Key,
    policy: Policy,
    now: Timestamp,
    jitter: u64,
    actor: Option<Actor>,
    stored: Option<PaymentRecord>,
    writes: usize,
}

impl Case {
    fn new() -> Self {
        let source = SourcePolicy {
            provider: "acme".parse().unwrap(),
            country: None,
            start_at: None,
            default_start: None,
            lookups: LookupAccess::Possible,
            rechecks: &[],
            rechecks_after_failure: &[],
            first_poll_after: Default::default(),
            few_polls: None,
            is_list_read_again: false,
            registration_needs: Default::default(),
            moves_whole_units: false,
            reports_refunds: false,
            matching: crate::matching::Matching::USUAL,
            key_variable: "SIKA_SHOP_API_KEY".into(),
        };
        Self {
            key: Key { source: "shop".parse().unwrap(), transaction_id: "p1".parse().unwrap() },
            policy: Policy { mode: Mode::Live, deliver: true, retention: days(400), source: Some(source) },
            now: start(),
            jitter: 0,
            actor: None,
            stored: None,
            writes: 0,
        }
    }

    fn with(lookups: LookupAccess) -> Self {
        let mut case = Self::new();
        case.source().lookups = lookups;
        case
    }

    /// A sale of 9000 that a webhook has announced.
    fn sold() -> Self {
        let mut case = Self::new();
        case.webhook(paid(9000));
        case
    }

    fn source(&mut self) -> &mut SourcePolicy {
        self.policy.source.as_mut().unwrap()
    }

    fn record(&self) -> &PaymentRecord {
        self.stored.as_ref().unwrap()
    }

    /// Applies `input`, and checks what must hold after every write.
    fn try_input(&mut self, input: Input) -> Result<Change, Contradiction> {
        let context = Context {
            key: &self.key,
            policy: &self.policy,
            now: self.now,
            jitter: self.jitter,
            actor: self.actor.as_ref(),
        };
        let change = apply(self.stored.as_ref(), &input, &context)?;
        match &change {
            Change::Write(record) => {
                assert_eq!(PaymentRecord::decode(FORMAT, &crate::json::to_string(record)).unwrap(), **record);
                let booked =
                    record.movements.iter().filter(|m| Some(m.money.currency) == record.payment().currency);
                assert_eq!(booked.map(|m| m.money.minor).sum::<i64>(), record.facts.balance().unwrap_or(0));
                self.stored = Some((**record).clone());
                self.writes += 1;
            }
            Change::Drop => self.stored = None,
            Change::None | Change::Redirect(_) => {}
        }
        Ok(change)
    }

    fn input(&mut self, input: Input) -> &mut Self {
        self.try_input(input).unwrap();
        self
    }

    fn wait(&mut self, duration: Duration) -> &mut Self {
        self.now = self.now + duration;
        self
    }

    fn report(&mut self, facts: Observation, claim: Option<Claim>, via: Via) -> &mut Self {
        self.input(Input::Report { facts: facts.into(), claim, via })
    }

    fn webhook(&mut self, facts: Observation) -> &mut Self {
        self.report(facts, None, Via::Webhook(self.now))
    }

    fn row(&mut self, facts: Observation) -> &mut Self {
        self.report(facts, None, Via::List)
    }

    fn callback(&mut self, claim: Claim) -> &mut Self {
        self.report(Observation::default(), Some(claim), Via::Webhook(self.now))
    }

    fn register(&mut self, registration: Registration) -> &mut Self {
        self.input(Input::Register(registration))
    }

    fn ticket(&self) -> Ticket {
        self.stored.as_ref().map(|record| record.schedule.ticket()).unwrap_or_default()
    }

    fn answer(&mut self, answer: LookupAnswer) -> &mut Self {
        self.input(Input::Lookup { ticket: self.ticket(), began: self.now, answer })
    }

    fn look_up(&mut self, facts: Observation) -> &mut Self {
        self.answer(LookupAnswer::Found(facts.into()))
    }

    fn overrule(&mut self, facts: Observation) -> &mut Self {
        self.answer(LookupAnswer::Overruling(facts.into()))
    }

    /// Waits for the next lookup, which ends with `answer`.
    fn when_due(&mut self, answer: LookupAnswer) -> &mut Self {
        self.now = self.record().lookup_due().unwrap();
        self.answer(answer)
    }

    /// The shop accepts every event that it is owed.
    fn deliver(&mut self) -> &mut Self {
        for _ in 0..self.record().outbox.events.iter().filter(|event| event.delivery.is_owed()).count() {
            self.attempt(true, None);
        }
        assert_eq!(self.record().outbox.head(), None);
        self
    }

    fn attempt(&mut self, accepted: bool, retry_after: Option<Duration>) -> &mut Self {
        let (outbox, owner) = (&self.record().outbox, 7);
        let (sequence, hint) = (outbox.head().unwrap().sequence, outbox.due().unwrap());
        self.input(Sending::Lease { owner, until: self.now + MINUTE, hint }.into());
        let writes = self.writes;
        let verdict = if accepted { Verdict::Accepted(200) } else { Verdict::Refused(500) };
        self.input(
            Sending::Attempted(DeliveryAttempt { owner, sequence, verdict, retry_after, words: "no".into() })
                .into(),
        );
        assert_eq!(self.writes, writes + 1);
        self
    }

    fn payment(&self) -> Value {
        json!(self.record().payment())
    }

    /// Its status and balance.
    fn state(&self) -> String {
        format!("{} {}", self.record().status(), self.payment()["balance_minor"])
    }

    /// Each event's type and balance, in brackets if it is withheld.
    fn events(&self) -> Vec<String> {
        let events = self.stored.iter().flat_map(|record| &record.outbox.events);
        let words = |event: &Event| {
            let words = format!(
                "{} {}",
                <&str>::from(event.kind),
                json!(event.read::<Value>().unwrap()["balance_minor"])
            );
            if event.delivery == Delivery::Withheld { format!("[{words}]") } else { words }
        };
        events.map(words).collect()
    }

    fn concerns(&self) -> Vec<String> {
        self.record().concerns().map(|concern| concern.kind.to_string()).collect()
    }

    fn concern_details(&self) -> Vec<String> {
        self.record().concerns().map(|concern| concern.detail.clone()).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.record().history.notes.iter().map(Note::to_string).collect()
    }

    fn is_asking(&self) -> bool {
        self.record().schedule.purpose() == Purpose::Urgent
    }

    /// How long until the next lookup.
    fn due_in(&self) -> Option<Duration> {
        self.record().lookup_due().map(|due| due.since(self.now))
    }
}

/// Every order of `items`.
fn orders<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |place: usize| {
        let mut rest = items.to_vec();
        let first = rest.remove(place);
        orders(&rest).into_iter().map(move |order| [vec![first.clone()], order].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}
