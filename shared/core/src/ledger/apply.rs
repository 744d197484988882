//! The one function that changes a record. It is pure, so a writer that loses a race simply calls it again.

use super::{Attempt, Contradiction, NoteKind, Policy, Purpose, Record, Registration, Ticket};
use crate::{
    Key, Timestamp,
    observation::{Notice, Observation},
};

/// What [`apply`] needs to know besides the record and the input.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The payment.
    pub key: &'a Key,
    /// The settings in force.
    pub policy: &'a Policy,
    /// The time of this write.
    pub now: Timestamp,
    /// A random number, to spread retries.
    pub jitter: u64,
}

/// Something that happened to a payment.
#[derive(Clone, Debug)]
pub enum Input {
    /// A signed webhook arrived at this time.
    Webhook(Box<Observation>, Timestamp),
    /// A webhook that is only a prompt arrived at this time.
    Callback(Notice, Timestamp),
    /// The provider's list holds these facts.
    Listed(Box<Observation>),
    /// The provider's list holds something that only a lookup can tell in full.
    ListedNotice(Notice),
    /// The merchant registered it.
    Register(Registration),
    /// A lookup ended.
    Lookup {
        /// What the record's counters were when it began.
        ticket: Ticket,
        /// When it began.
        began: Timestamp,
        /// What it found.
        answer: Answer,
    },
    /// The call budget had no room for the lookup that was `due`.
    PutOff {
        /// The due time that could not be kept.
        due: Timestamp,
        /// When there may be room.
        until: Timestamp,
    },
    /// A dispatcher asks for the lease.
    Lease {
        /// Its token.
        owner: u64,
        /// When the lease would end.
        until: Timestamp,
        /// The due time in the hint that it acts on.
        hint: Timestamp,
    },
    /// A dispatcher reports how its attempt ended.
    Attempted(Attempt),
    /// The holder of this lease is known not to be sending.
    Release(u64),
    /// The operator asks for the events to be sent again.
    Redeliver {
        /// Also those that the shop has accepted.
        accepted_too: bool,
    },
}

/// What a lookup found.
#[derive(Clone, Debug)]
pub enum Answer {
    /// The provider's word.
    Found(Box<Observation>),
    /// The provider's word, to be recorded even where it disagrees.
    Overruling(Box<Observation>),
    /// The provider has no such payment. That is never a failure.
    NotFound,
    /// The call went wrong in this way. That is never a failure either.
    Failed(String),
    /// There is no way to ask.
    CannotAsk,
}

/// What to do to the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    None,
    /// Store this.
    Write(Box<Record>),
    /// Remove the record: the provider does not know the id that a prompt named.
    Drop,
}

/// The effect of `input` on `current`, the stored record if there is one.
pub fn apply(
    current: Option<&Record>,
    input: &Input,
    context: &Context<'_>,
) -> Result<Change, Contradiction> {
    let Some(before) = current.cloned().or_else(|| Record::begin(input, context)) else {
        return Ok(Change::None);
    };
    let mut record = before.clone();
    let now = context.now;
    let mut moved_at = now;
    match input {
        Input::Webhook(seen, at) => {
            moved_at = seen.taken_back_at.unwrap_or(*at);
            record.record_facts(seen, NoteKind::Webhook, *at, context);
        }
        Input::Listed(seen) => {
            moved_at = seen.taken_back_at.unwrap_or(now);
            record.record_facts(seen, NoteKind::List, now, context);
        }
        Input::Callback(prompt, at) => record.record_notice(prompt, NoteKind::Webhook, *at, context),
        Input::ListedNotice(prompt) => record.record_notice(prompt, NoteKind::List, now, context),
        Input::Register(registration) => record.register(registration, context)?,
        Input::Lookup { ticket, began, answer } => {
            if let Answer::Found(seen) | Answer::Overruling(seen) = answer {
                moved_at = seen.taken_back_at.unwrap_or(now);
            }
            if record.is_unheard_of(*ticket, answer, now) {
                return Ok(Change::Drop);
            }
            record.record_lookup(*ticket, *began, answer, context);
        }
        Input::PutOff { due, until } if record.watch.due == Some(*due) => {
            let purpose = record.watch.purpose(&record.facts);
            record.watch.put_off(purpose, *until, now, context.jitter);
        }
        Input::PutOff { .. } => {}
        Input::Lease { owner, until, hint } => record.outbox.take_lease(*owner, *until, *hint, now),
        Input::Attempted(attempt) => record.record_attempt(attempt, now, context.jitter),
        Input::Release(owner) => drop(record.outbox.lease.take_if(|lease| lease.owner == *owner)),
        Input::Redeliver { accepted_too } => record.redeliver(*accepted_too, now),
    }
    if record == before || (current.is_none() && record.unconfirmed && !record.watch.prompted) {
        return Ok(Change::None);
    }
    record.derive(&before, moved_at, context);
    Ok(Change::Write(Box::new(record)))
}

impl Record {
    /// An empty record, if `input` is of a kind that can begin one.
    fn begin(input: &Input, context: &Context<'_>) -> Option<Self> {
        let created_at = match input {
            Input::Webhook(_, at) | Input::Callback(_, at) => *at,
            Input::Listed(_) | Input::ListedNotice(_) | Input::Register(_) => context.now,
            Input::Lookup { answer: Answer::Found(_) | Answer::Overruling(_), .. } => context.now,
            _ => return None,
        };
        let source = context.policy.source.as_ref()?;
        let mut record = Self {
            key: context.key.clone(),
            provider: source.provider.clone(),
            mode: context.policy.mode,
            created_at,
            updated_at: context.now,
            unconfirmed: true,
            facts: Default::default(),
            registration: None,
            watch: Default::default(),
            outbox: Default::default(),
            movements: Vec::new(),
            history: Default::default(),
            flag: None,
            expires_at: None,
        };
        record.watch.since = context.now;
        Some(record)
    }

    /// Notes what the source allows today. The dispatcher holds no provider keys, so it must never call this.
    pub(super) fn refresh_abilities(&mut self, context: &Context<'_>) {
        let source = context.policy.source.as_ref().filter(|source| source.can_ask);
        self.watch.can_ask = source.is_some();
        self.watch.rechecks = source.is_some_and(|s| s.rechecks || !self.watch.refund_ids.is_empty());
        self.watch.prompted &= self.watch.can_ask;
    }

    pub(super) fn raise(&mut self, disagreement: Option<String>, now: Timestamp) {
        if let Some(text) = disagreement.filter(|text| self.flag.as_ref() != Some(text)) {
            self.history.note(now, NoteKind::Flag, &text);
            self.flag = Some(text);
        }
    }

    /// Brings everything that follows from the facts up to date.
    fn derive(&mut self, before: &Self, moved_at: Timestamp, context: &Context<'_>) {
        let mut payment = self.payment();
        if payment != before.payment() {
            self.updated_at = context.now.max(self.updated_at);
            payment.updated_at = self.updated_at;
        }
        self.book(before.facts.amount, moved_at);
        self.announce(&payment, context);
        self.watch.due = self.watch.next_due(&self.facts);

        let is_polled = self.watch.due.is_some() && self.watch.purpose(&self.facts) != Purpose::Recheck;
        let is_finished = !is_polled && self.outbox.head().is_none();
        self.expires_at = is_finished.then(|| context.now + context.policy.retention);
    }
}
