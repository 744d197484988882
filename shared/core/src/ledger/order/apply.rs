//! The one function that changes an order's record.

use std::{fmt::Debug, time::Duration};

use super::{count::Count, life::Life, record::OrderRecord, terms::Terms};
use crate::{
    Actor, Mode, Reference, Timestamp,
    contact::Contacts,
    ledger::{
        order::FromAttempt,
        record::{Act, Contradiction, History, Keeping, NoteKind, Sending, StepBack, Storable},
    },
    pay_link::PayLinks,
};

/// Something that happened to an order.
#[derive(Clone, Debug)]
pub enum OrderInput {
    /// The shop registered it.
    Register(Terms),
    /// The shop changed its amount. That can cover it, so its payments were read as well.
    ChangeAmount {
        /// What it is to be.
        terms: Terms,
        /// The amount that the shop means to replace.
        previous_minor: i64,
        /// Its payments.
        count: Count,
    },
    /// The shop no longer wants it paid.
    Cancel,
    /// The shop wants it paid after all. It may be covered already, so its payments were read as well.
    Reopen {
        /// When it is to expire this time.
        expires_at: Option<Timestamp>,
        /// Its payments.
        count: Count,
    },
    /// One of its attempts does this.
    Attempt(FromAttempt),
    /// Its payments were read.
    Count(Count),
    /// The settings or the format may have changed.
    Review,
    /// An operator closes its concerns, with this note.
    Dismiss(Option<String>),
    /// An operator erases the payer who has these numbers and addresses.
    Forget(Contacts),
    /// Something happened to the sending of its events.
    Sending(Sending),
}

impl From<Sending> for OrderInput {
    fn from(sending: Sending) -> Self {
        Self::Sending(sending)
    }
}

/// What [`apply`] needs to know besides the record and the input.
#[derive(Clone, Copy, Debug)]
pub struct OrderContext<'a> {
    /// The order.
    pub reference: &'a Reference,
    /// Live or test.
    pub mode: Mode,
    /// How long a finished order is kept.
    pub retention: Duration,
    /// Whether any source has references that the payer types.
    pub has_typed_references: bool,
    /// The addresses of the pay pages, if there are any.
    pub links: Option<&'a PayLinks>,
    /// The time of this write.
    pub now: Timestamp,
    /// A random number, to spread retries.
    pub jitter: u64,
    /// Who brings the input, if a person does and is known.
    pub actor: Option<&'a Actor>,
}

impl OrderContext<'_> {
    pub(super) fn act(&self) -> Act<'_> {
        Act { at: self.now, by: self.actor }
    }
}

/// What is to be stored in place of `current`, if `input` changes anything.
pub fn apply(
    current: Option<&OrderRecord>,
    input: &OrderInput,
    context: &OrderContext<'_>,
) -> Result<Option<OrderRecord>, Contradiction> {
    let Some(before) = current else {
        return Ok(match input {
            OrderInput::Register(terms) => Some(OrderRecord::begin(terms, context)?),
            _ => None,
        });
    };
    let mut record = before.clone();
    record.follow_clock(context.now);
    record.take(input, context)?;
    if record != *before {
        record.active_at = context.now;
        record.derive(before, context);
    }
    if let OrderInput::Review = input {
        record.review_concerns(before, context.now);
    }
    if let OrderInput::Count(count) = input {
        record.plan_after(count, context.now);
    }
    if record.life != before.life {
        record.plan_for_expiry(context.now);
    }
    if before.needs_indexing {
        record.plan_after_upgrade(context.has_typed_references, context.now);
    }
    record.keep_for(context.retention, context.now);
    record.needs_indexing = false;
    let must_be_stored = matches!(input, OrderInput::Count(count) if count.must_be_stored);
    Ok((record != *before || must_be_stored).then_some(record))
}

impl OrderRecord {
    fn begin(terms: &Terms, context: &OrderContext<'_>) -> Result<Self, Contradiction> {
        let (now, mut history, mut life) = (context.now, History::default(), Life::default());
        if let Some(expires_at) = terms.expires_at {
            life.limit(expires_at, now)?;
        }
        match context.actor {
            Some(_) => history.note_act(context.act(), &format!("registered it, expecting {}", terms.amount)),
            None => history.note(now, NoteKind::Registration, &format!("expecting {}", terms.amount)),
        }
        let mut record = Self {
            reference: context.reference.clone(),
            mode: context.mode,
            created_at: now,
            updated_at: now,
            active_at: now,
            terms: terms.clone(),
            previous_amount_minor: None,
            rules: Default::default(),
            life,
            attempts: Default::default(),
            shares: Vec::new(),
            taken: Vec::new(),
            paid_at: None,
            told: Default::default(),
            outbox: Default::default(),
            concerns: Default::default(),
            history,
            recount_at: None,
            is_forgotten: false,
            needs_indexing: false,
            keeping: Keeping::Until(now + context.retention),
        };
        record.recount_at = record.recount_after(now);
        record.keep_for(context.retention, now);
        Ok(record)
    }

    fn follow_clock(&mut self, now: Timestamp) {
        let Some(step) = StepBack::since(self.active_at, now) else { return };
        step.past(&mut self.active_at);
        self.recount_at.iter_mut().for_each(|at| step.planned(at));
        self.outbox.step_back(step);
    }

    fn take(&mut self, input: &OrderInput, context: &OrderContext<'_>) -> Result<(), Contradiction> {
        let (now, act) = (context.now, context.act());
        match input {
            OrderInput::Register(terms) => self.register_again(terms, now)?,
            OrderInput::ChangeAmount { terms, previous_minor, count } => {
                self.change_amount(terms, *previous_minor, now)?;
                self.take_count(count, now);
            }
            OrderInput::Cancel => {
                self.check_was_never_paid()?;
                self.life.cancel(&mut self.history, act);
            }
            OrderInput::Reopen { expires_at, .. }
                if self.life.is_reopened(*expires_at, self.terms.expires_at) => {}
            OrderInput::Reopen { expires_at, count } => {
                self.check_was_never_paid()?;
                self.life.reopen(*expires_at, &mut self.history, act)?;
                self.take_count(count, now);
            }
            OrderInput::Count(count) => {
                self.take_count(count, now);
                // Every payment from before its time was stored before this count began, so none is missed.
                if !self.is_covered() && self.ends_at().is_some_and(|at| at <= count.began) {
                    self.life.expire(&mut self.history, now);
                }
            }
            OrderInput::Attempt(input) => {
                self.attempts.take(input, self.life.expires_at.is_some(), &mut self.history, now);
            }
            OrderInput::Review => {}
            OrderInput::Forget(contacts) => {
                self.erase(contacts);
                self.history.note_erasure(&mut self.is_forgotten, act);
            }
            OrderInput::Dismiss(note) => self.concerns.dismiss(note.as_deref(), &mut self.history, act),
            OrderInput::Sending(sending) => self.outbox.take(sending, &mut self.history, act, context.jitter),
        }
        Ok(())
    }

    fn check_was_never_paid(&self) -> Result<(), Contradiction> {
        self.paid_at.map_or(Ok(()), |_| Err(Contradiction::PaidOrderStaysOpen))
    }

    /// Brings everything that follows from the terms and the payments up to date.
    fn derive(&mut self, before: &Self, context: &OrderContext<'_>) {
        let now = context.now;
        if self.is_covered() && self.life.is_open() {
            self.paid_at.get_or_insert(now);
        }
        if self.order() != before.order() {
            self.updated_at = now.max(self.updated_at);
        }
        self.announce(context);
        self.review_concerns(before, now);
    }

    fn review_concerns(&mut self, before: &Self, now: Timestamp) {
        let causes = self.causes();
        self.concerns.review(&causes, &before.concerns, &mut self.history, now);
    }
}
