//! Whether an order is open, and until when.

use std::{fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    ledger::record::{Act, Contradiction, History, NoteKind, is_default},
};

/// How long past its time an order waits for a payment that is still pending.
const WAIT_FOR_PENDING: Duration = Duration::from_mins(5);

/// Only an order that was never paid is ever closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Life {
    #[serde(skip_serializing_if = "is_default")]
    pub state: State,
    /// The time that was registered, until a reopening replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    #[default]
    Open,
    Cancelled,
    Expired,
}

impl Life {
    pub fn is_open(self) -> bool {
        self.state == State::Open
    }

    /// The shop has registered `expires_at`, which it had not before.
    pub fn limit(&mut self, expires_at: Timestamp, now: Timestamp) -> Result<(), Contradiction> {
        check_is_ahead(expires_at, now)?;
        if self.is_open() {
            self.expires_at = Some(expires_at);
        }
        Ok(())
    }

    /// When it expires, unless it is paid by then.
    pub fn ends_at(self, has_pending_payment: bool) -> Option<Timestamp> {
        let wait = if has_pending_payment { WAIT_FOR_PENDING } else { Duration::ZERO };
        self.expires_at.filter(|_| self.is_open()).map(|at| at + wait)
    }

    pub fn expire(&mut self, history: &mut History, now: Timestamp) {
        self.state = State::Expired;
        history.note(now, NoteKind::Expiry, "it was not paid in time, and is closed");
    }

    pub fn cancel(&mut self, history: &mut History, act: Act<'_>) {
        if self.is_open() {
            self.state = State::Cancelled;
            history.note_act(act, "cancelled");
        }
    }

    /// Whether a reopening until `expires_at` would only repeat what has been done, even if that time has passed
    /// since. `registered` is the time that no reopening gave it.
    pub fn is_reopened(self, expires_at: Option<Timestamp>, registered: Option<Timestamp>) -> bool {
        match self.state {
            State::Open => expires_at.is_none() || expires_at == self.expires_at,
            State::Expired => expires_at == self.expires_at && expires_at != registered,
            State::Cancelled => false,
        }
    }

    /// An order that is open already only takes the new time.
    pub fn reopen(
        &mut self,
        expires_at: Option<Timestamp>,
        history: &mut History,
        act: Act<'_>,
    ) -> Result<(), Contradiction> {
        expires_at.map_or(Ok(()), |at| check_is_ahead(at, act.at))?;
        let what = if self.is_open() { "kept open" } else { "reopened" };
        let until = expires_at.map(|at| format!(" until {}", at.to_the_second())).unwrap_or_default();
        history.note_act(act, &format!("{what}{until}"));
        *self = Self { state: State::Open, expires_at };
        Ok(())
    }
}

fn check_is_ahead(expires_at: Timestamp, now: Timestamp) -> Result<(), Contradiction> {
    if expires_at > now { Ok(()) } else { Err(Contradiction::TimeHasPassed("expires_at")) }
}
