//! Calls to providers. Each goes through a session, which keeps to the budget and shares the token.

mod budget;
mod pager;
mod session;
mod token;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, atomic::AtomicBool},
    time::Duration,
};

use sika_core::{
    SourceName, Timestamp,
    ledger::{PaymentRecord, Purpose},
    time::MINUTE,
};
use sika_providers::Source;

use self::{
    budget::{Call, LaneName, OwnShare, Place},
    token::Token,
};
use crate::{ports::Stored, store::Store};

pub(crate) use pager::{Next, Pager};
pub(crate) use session::Session;

/// Leaves the processor time to record the answer before its own time-out.
const LOOKUP_ALLOWED: Duration = Duration::from_secs(20);
/// How long a question waits for room in the budget. Putting it off would cost a write, and a second at least.
const QUESTION_PATIENCE: Duration = Duration::from_millis(600);

/// What this process remembers of each source between calls.
#[derive(Default)]
pub(crate) struct SourceStates(Mutex<BTreeMap<SourceName, Arc<SourceState>>>);

/// The locks also make concurrent lookups in one process take turns, instead of racing each other in the table.
#[derive(Default)]
pub(crate) struct SourceState {
    budget: futures::lock::Mutex<Option<(Option<Stored<String>>, Timestamp)>>,
    share: OwnShare,
    token: futures::lock::Mutex<Option<Token>>,
    /// Held while the source's lists are swept.
    pub sweep: futures::lock::Mutex<()>,
}

/// Starts runs of calls to the sources.
#[derive(Clone, Copy)]
pub(crate) struct Providers<'a> {
    store: &'a Store,
    states: &'a SourceStates,
}

impl<'a> Providers<'a> {
    pub(crate) fn new(store: &'a Store, states: &'a SourceStates) -> Self {
        Self { store, states }
    }

    pub(crate) fn store(&self) -> &'a Store {
        self.store
    }

    pub(crate) fn state(&self, source: &SourceName) -> Arc<SourceState> {
        let mut states = self.states.0.lock().unwrap_or_else(PoisonError::into_inner);
        states.entry(source.clone()).or_default().clone()
    }

    /// Starts a run of calls that ends within `allowed`.
    pub(crate) fn session(&self, source: &'a Source, purpose: Purpose, allowed: Duration) -> Session<'a> {
        // A sweep waits inside the tick, which occupies one processor however many lists it reads.
        let lane = (purpose != Purpose::Sweep).then_some(LaneName::Usual);
        Session {
            store: self.store,
            source,
            state: self.state(&source.name),
            first_call: Call { purpose, lane, place: Place::Anywhere, has_own_share: false },
            deadline: self.store.now() + allowed,
            patience: Duration::ZERO,
            under_way: AtomicBool::new(false),
        }
    }

    /// A session for a person at a terminal, who would rather wait than be told to try again.
    pub(crate) fn operator_session(&self, source: &'a Source, purpose: Purpose) -> Session<'a> {
        let mut session = self.session(source, purpose, MINUTE * 2).waiting(MINUTE);
        session.first_call.lane = None;
        session
    }

    /// A session for a request that a customer is waiting for. It goes before polls and sweeps.
    pub(crate) fn customer_session(&self, source: &'a Source, allowed: Duration) -> Session<'a> {
        let mut session = self.session(source, Purpose::Urgent, allowed).waiting(allowed / 2);
        session.first_call.lane = None;
        session
    }

    /// A session for the lookup that `record` has due.
    pub(crate) fn lookup_session(&self, source: &'a Source, record: &PaymentRecord) -> Session<'a> {
        let (purpose, waited) = (record.lookup_purpose(), record.schedule.waited(self.store.now()));
        let mut session = self.session(source, purpose, LOOKUP_ALLOWED);
        session.first_call.has_own_share = session.state.share.take(source.profile.pace, self.store.now());
        if record.schedule.has_hung() {
            session.first_call.lane = Some(LaneName::Stragglers);
        } else if purpose == Purpose::Poll {
            session.first_call.place = Place::InQueue(waited);
        } else if purpose == Purpose::Urgent {
            session.patience = QUESTION_PATIENCE;
        } else if purpose == Purpose::Unregistered && waited.is_zero() {
            // A flood of these must not keep the processors waiting.
            session.patience = QUESTION_PATIENCE / 3;
        }
        session
    }
}
