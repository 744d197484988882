//! When to ask the provider about a payment.
//!
//! ```text
//!  a question, from any phase       answered              72 hours
//! ───────────────────────────► Asking ──────► Polling ─────────────► Ended
//!                               ▲  │           ▲   │ nothing more to wait for
//!                      answered │  ▼ another   │   ▼
//!                            AskingTwice     Rechecking
//! ```

mod plan;
mod waits;

use std::{fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    ledger::record::{StepBack, is_default},
    time::{DAY, SECOND},
};

/// How long a payment without an outcome is polled.
pub(crate) const POLL_FOR: Duration = Duration::from_secs(72 * 3600);

/// A poll that is later than this was not only slow to come: Sika was stopped, or the clock has jumped.
const FAR_TOO_LATE: Duration = Duration::from_secs(2 * 60);
/// For how long after the last news a customer may still be waiting.
const YOUNG_FOR: Duration = Duration::from_secs(30 * 60);

/// The state of a payment's lookups.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    phase: Phase,
    /// The last news, from which the phase counts.
    since: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    due: Due,
    /// When the tick steps in, if the hint of an early poll is lost. The index holds it in place of `due`.
    #[serde(default, skip_serializing_if = "is_default")]
    backstop: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    interest: Interest,
    #[serde(default, skip_serializing_if = "is_default")]
    ticket: Ticket,
    /// When the latest lookup began.
    #[serde(default, skip_serializing_if = "is_default")]
    tried_at: Option<Timestamp>,
    /// When the latest lookup began that got an answer.
    #[serde(default, skip_serializing_if = "is_default")]
    answered_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    not_before: Option<Timestamp>,
    /// Since when lookups have failed or been put off.
    #[serde(default, skip_serializing_if = "is_default")]
    stalled_since: Option<Timestamp>,
    /// How many times in a row the lookup has been put off.
    #[serde(default, skip_serializing_if = "is_default")]
    delays: u32,
    /// How many lookups in a row have found no record.
    #[serde(default, skip_serializing_if = "is_default")]
    misses: u32,
    /// Whether the latest lookup since the last news waited for seconds, and got no answer.
    #[serde(default, skip_serializing_if = "is_default")]
    has_hung: bool,
    /// When a poll of a young payment came far too late. The clock may have been fast, and the payment still be young.
    #[serde(default, skip_serializing_if = "is_default")]
    resumed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// A question waits for a lookup that began after it.
    Asking,
    /// Another came meanwhile, perhaps too late for that lookup. Any number of them cost one more.
    AskingTwice,
    /// An outcome or a confirmation is awaited.
    #[default]
    Polling,
    /// Nothing is awaited, but money can still go back.
    Rechecking,
    /// Polling ran out.
    Ended,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Due {
    #[default]
    Never,
    At(Timestamp),
    /// As soon as the source has a key.
    WithKey,
}

/// Whether anybody is waiting for a pending payment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Interest {
    /// It was only seen on a list, as an abandoned checkout may be.
    #[default]
    Passing,
    /// It was registered or announced.
    Awaited,
}

/// What a payment's facts call for, when no question is open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub polling: Option<Polling>,
    /// Whether it is an open checkout whose row the sweeps read again. Once it is abandoned, polls are a safeguard.
    pub is_watched_on_list: bool,
    /// The ages at which it is polled while somebody waits for its outcome, if its provider names them.
    pub few_polls: Option<&'static [Duration]>,
    /// No routine poll comes before this.
    pub first_poll_at: Timestamp,
    /// Times after the last news at which to look again. The provider, the money and the concerns each have a list.
    pub rechecks: [&'static [Duration]; 3],
}

/// What polling waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Polling {
    /// The first outcome.
    Outcome,
    /// Confirmation of a claim.
    Confirmation,
    /// Another attempt after a failed one.
    AnotherAttempt,
}

/// What a lookup notes before it begins. Counters order it against other news where clocks could not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// Questions and changes of fact so far.
    news: u32,
    /// Lookups recorded so far.
    lookups: u32,
}

/// What has happened since a lookup began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meanwhile {
    Nothing,
    News,
    /// Another lookup ended, and which of the two is newer cannot be told.
    Lookup,
}

/// Why a provider is called, in the order in which calls get the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A webhook or an operator asked for it.
    Urgent,
    /// A routine poll of a payment without an outcome.
    Poll,
    /// A callback asked for it, about an id that neither the shop nor the provider has named. It may be made up.
    Unregistered,
    /// A page of the provider's list.
    Sweep,
    /// A settled payment is checked again, or an id that the provider has not confirmed so far.
    Recheck,
}

impl Schedule {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self { since: now, ..Default::default() }
    }

    /// When the next lookup is due.
    pub fn due(&self) -> Option<Timestamp> {
        match self.due {
            Due::At(at) => Some(at),
            Due::Never | Due::WithKey => None,
        }
    }

    /// When the tick finds the next lookup, should its hint be lost.
    pub(crate) fn due_by(&self) -> Option<Timestamp> {
        self.backstop.or(self.due())
    }

    /// For a lookup that waits for a key: when to go on without one. For the phases that wait for ever, this is
    /// only a place in the queue, so that a new key is used for open questions before it is used for rechecks.
    pub fn waits_for_key_until(&self) -> Option<Timestamp> {
        (self.due == Due::WithKey).then(|| match self.phase {
            Phase::Polling => self.since + POLL_FOR,
            Phase::Asking | Phase::AskingTwice => Timestamp::MAX - DAY * 2,
            Phase::Rechecking | Phase::Ended => Timestamp::MAX - DAY,
        })
    }

    /// The ticket for a lookup that begins now.
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// When the latest lookup began.
    pub fn tried_at(&self) -> Option<Timestamp> {
        self.tried_at
    }

    /// For how long lookups have failed or been put off.
    pub fn stalled_for(&self, now: Timestamp) -> Duration {
        self.stalled_since.map_or(Duration::ZERO, |since| now.since(since))
    }

    /// For how long the lookup that is due has been put off.
    pub fn waited(&self, now: Timestamp) -> Duration {
        let last_turn = self.tried_at.unwrap_or_default().max(self.since);
        self.stalled_for(now).min(now.since(last_turn))
    }

    /// Whether the latest lookup since the last news waited for seconds, and got no answer.
    pub fn has_hung(&self) -> bool {
        self.has_hung
    }

    /// When the latest lookup began, if any has since the last news.
    pub(crate) fn tried_since_news(&self) -> Option<Timestamp> {
        self.tried_at.filter(|&tried| tried >= self.since)
    }

    /// Why the next lookup is made, if the payment is known to exist.
    pub(crate) fn purpose(&self) -> Purpose {
        match self.phase {
            Phase::Asking | Phase::AskingTwice => Purpose::Urgent,
            Phase::Polling => Purpose::Poll,
            Phase::Rechecking | Phase::Ended => Purpose::Recheck,
        }
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.purpose() == Purpose::Urgent
    }

    /// Whether work remains that must not expire. A recheck may, and so may a question that waits for a key for ever.
    pub(crate) fn is_busy(&self) -> bool {
        match self.due {
            Due::Never => false,
            Due::At(_) => self.purpose() != Purpose::Recheck,
            Due::WithKey => self.phase == Phase::Polling,
        }
    }

    /// Whether polling ran out while somebody was waiting.
    pub(crate) fn has_kept_somebody_waiting(&self) -> bool {
        self.phase == Phase::Ended && self.is_awaited()
    }

    pub(crate) fn is_awaited(&self) -> bool {
        self.interest == Interest::Awaited
    }

    /// Whether lookups have been tried, and none has had an answer.
    pub(crate) fn has_only_failed(&self) -> bool {
        self.tried_at.is_some() && self.answered_at.is_none()
    }

    /// How many lookups in a row have found no record.
    pub fn misses(&self) -> u32 {
        self.misses
    }

    pub(crate) fn since(&self) -> Timestamp {
        self.since
    }

    pub(crate) fn meanwhile(&self, ticket: Ticket) -> Meanwhile {
        if ticket.lookups != self.ticket.lookups {
            Meanwhile::Lookup
        } else if ticket.news != self.ticket.news {
            Meanwhile::News
        } else {
            Meanwhile::Nothing
        }
    }

    pub(crate) fn on_awaited(&mut self) {
        self.interest = Interest::Awaited;
    }

    /// The facts changed, so the times count afresh.
    pub(crate) fn on_news(&mut self, at: Timestamp) {
        self.ticket.news = self.ticket.news.wrapping_add(1);
        self.since = at;
        self.not_before = None;
        self.delays = 0;
        self.has_hung = false;
        self.resumed_at = None;
        if self.phase == Phase::Ended {
            self.phase = Phase::Polling;
        }
    }

    /// The shop has replaced what the provider is asked about. A lookup that is under way asked about something
    /// else, so it is treated as overtaken by another lookup: its answer is not recorded.
    pub(crate) fn on_other_terms(&mut self) {
        self.ticket.lookups = self.ticket.lookups.wrapping_add(1);
    }

    /// Something calls for a lookup at once.
    pub(crate) fn on_question(&mut self, now: Timestamp) {
        if self.is_asking() {
            self.phase = Phase::AskingTwice;
            self.not_before = self.not_before.min(Some(now + SECOND));
        } else {
            self.on_news(now);
            self.phase = Phase::Asking;
        }
    }

    /// A lookup has ended, however it went.
    pub(crate) fn on_lookup(&mut self, began: Timestamp, found_no_record: bool, now: Timestamp) {
        self.ticket.lookups = self.ticket.lookups.wrapping_add(1);
        self.tried_at = Some(began);
        self.has_hung = false;
        self.misses = if found_no_record { self.misses.saturating_add(1) } else { 0 };
        // The next due time must differ from this one, or nobody would send its hint.
        let was_due = self.due().filter(|&due| due <= began);
        self.not_before = Some(was_due.map_or(now, |due| due.max(now)) + Duration::from_millis(1));
        if was_due.is_some_and(|due| began.since(due) >= FAR_TOO_LATE && due.since(self.since) < YOUNG_FOR) {
            self.resumed_at = Some(began);
        }
        if self.phase == Phase::Polling && began >= self.since + POLL_FOR {
            self.phase = Phase::Ended;
        }
    }

    /// That lookup got an answer. Only one that began after the latest news closes a question.
    pub(crate) fn on_answer(&mut self, began: Timestamp, meanwhile: Meanwhile, now: Timestamp) {
        self.answered_at = Some(began);
        self.stalled_since = None;
        self.delays = 0;
        match (self.phase, meanwhile) {
            (Phase::Asking, Meanwhile::Nothing) => self.phase = Phase::Polling,
            (Phase::AskingTwice, _) => {
                self.phase = Phase::Asking;
                self.not_before = Some(now + SECOND);
            }
            _ => {}
        }
    }

    pub(crate) fn step_back(&mut self, step: StepBack) {
        let past = [&mut self.tried_at, &mut self.answered_at, &mut self.stalled_since];
        past.into_iter().flatten().chain([&mut self.since]).for_each(|at| step.past(at));
        [&mut self.not_before, &mut self.backstop].into_iter().flatten().for_each(|at| step.planned(at));
        if let Due::At(at) = &mut self.due {
            step.planned(at);
        }
        self.resumed_at = None;
    }

    /// The record has become an alias. It is due at once if it has anything to hand over, and otherwise never.
    pub(crate) fn on_alias(&mut self, hand_over_at: Option<Timestamp>) {
        self.phase = Phase::Asking;
        self.due = hand_over_at.map_or(Due::Never, Due::At);
        self.backstop = None;
    }
}
