//! What Sika does with the answer to a lookup.

use std::time::Duration;

use super::{
    Answer, Context, NoteKind, Purpose, Record, Ticket,
    facts::{Authority, Verdict},
    history::describe,
    schedule::POLL_FOR,
};
use crate::{
    Timestamp,
    observation::{Observation, Outcome},
};

/// How long an id that only a prompt has named may go unknown to the provider.
const DROP_UNCONFIRMED_AFTER: Duration = Duration::from_secs(5 * 60);
/// So that one stray 404 at the end of an outage drops nothing.
const DROP_UNCONFIRMED_AFTER_MISSES: u32 = 10;

impl Record {
    pub(super) fn is_unheard_of(&self, ticket: Ticket, answer: &Answer, now: Timestamp) -> bool {
        self.unconfirmed
            && matches!(answer, Answer::NotFound)
            && ticket == self.watch.ticket
            && self.watch.misses >= DROP_UNCONFIRMED_AFTER_MISSES
            && now.since(self.watch.since) >= DROP_UNCONFIRMED_AFTER
    }

    /// The end of a lookup.
    pub(super) fn record_lookup(
        &mut self,
        ticket: Ticket,
        began: Timestamp,
        answer: &Answer,
        context: &Context<'_>,
    ) {
        let now = context.now;
        self.refresh_abilities(context);
        if ticket.lookups != self.watch.ticket.lookups {
            // Another lookup ended meanwhile, and which of the two is newer cannot be told. If they differ, ask again.
            if let Answer::Found(seen) | Answer::Overruling(seen) = answer
                && self.facts.differ_from(seen)
            {
                self.watch.prompt(now);
            }
            return;
        }
        let is_current = ticket == self.watch.ticket;
        let (purpose, was_due) = (self.watch.purpose(&self.facts), self.watch.due);
        self.watch.ticket.lookups = ticket.lookups.wrapping_add(1);
        self.watch.tried_at = Some(began);
        self.watch.misses =
            if matches!(answer, Answer::NotFound) { self.watch.misses.saturating_add(1) } else { 0 };
        // The next due time must differ from this one, or nobody would send its hint.
        self.watch.not_before =
            Some(now.max(was_due.filter(|&due| due <= began).unwrap_or(now)) + Duration::from_millis(1));

        match answer {
            Answer::Found(seen) | Answer::Overruling(seen) if is_current => {
                let by_operator = matches!(answer, Answer::Overruling(_));
                self.record_answer(
                    seen,
                    if by_operator { Authority::Operator } else { Authority::Current },
                    began,
                    now,
                );
            }
            Answer::Found(seen) | Answer::Overruling(seen) => {
                if !self.watch.lookups_only {
                    self.record_answer(seen, Authority::Forward, began, now);
                }
                if self.facts.differ_from(seen) {
                    self.watch.prompt(now);
                }
            }
            Answer::NotFound => {
                self.history.note(now, NoteKind::Lookup, "the provider has no record of it");
                if self.facts.was_collected() && self.watch.misses >= 3 {
                    self.raise(
                        Some("recorded as collected, but the provider has no record of it".into()),
                        now,
                    );
                }
            }
            Answer::Failed(why) => self.history.note(now, NoteKind::Lookup, why),
            Answer::CannotAsk => {}
        }
        let is_answered = match answer {
            Answer::Found(_) | Answer::Overruling(_) => true,
            // The provider has described this payment before, so its "no record" is no answer: ask again.
            Answer::NotFound => self.facts.outcome == Outcome::Pending,
            Answer::Failed(_) | Answer::CannotAsk => false,
        };
        if !is_answered && purpose != Purpose::Poll {
            self.watch.put_off(purpose, now, now, context.jitter);
        } else if !is_answered {
            // A customer may be waiting, so a poll that fails keeps to the schedule.
            self.watch.stalled_since.get_or_insert(now);
            self.watch.delays = 0;
        } else {
            (self.watch.answered_at, self.watch.stalled_since, self.watch.delays) = (Some(began), None, 0);
            if is_current {
                self.watch.prompted = false;
                self.let_claimed_failure_stand(now);
            }
        }
        if began >= self.watch.since + POLL_FOR {
            self.end_polling(now);
        }
    }

    fn record_answer(&mut self, seen: &Observation, authority: Authority, began: Timestamp, now: Timestamp) {
        let was = (self.facts.outcome, self.facts.refunded());
        let Verdict { gave_back, disagreement, .. } = self.facts.merge(seen, authority, now);
        let via = if authority == Authority::Operator { NoteKind::Operator } else { NoteKind::Lookup };
        self.history.note(now, via, &describe(seen));
        self.unconfirmed = false;
        self.watch.lookups_only |= gave_back;
        if was != (self.facts.outcome, self.facts.refunded()) {
            self.watch.restart(began);
        }
        if authority > Authority::Forward && disagreement.is_none() {
            self.flag = None;
        }
        self.raise(disagreement, now);
    }

    fn let_claimed_failure_stand(&mut self, now: Timestamp) {
        if !self.unconfirmed && std::mem::take(&mut self.watch.failure_claimed) {
            let failure =
                Observation { outcome: Some(Outcome::Failed), may_succeed: true, ..Default::default() };
            self.facts.merge(&failure, Authority::Forward, now);
        }
    }

    fn end_polling(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.watch.prompted) {
            self.raise(
                Some("the provider reported a change, but could not be asked for 72 hours".into()),
                now,
            );
        }
        // An id that could be neither confirmed nor dropped is shown, as unresolved.
        (self.watch.ended, self.unconfirmed) = (true, false);
    }
}
