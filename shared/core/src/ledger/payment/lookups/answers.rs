//! What Sika does with the answer to a lookup.

use std::time::Duration;

use super::schedule::{Meanwhile, Ticket};
use crate::{
    Timestamp,
    ledger::{
        payment::{
            evidence::describe,
            facts::Authority,
            input::{Input, LookupAnswer},
            policy::{Context, LookupAccess},
            record::{PaymentRecord, Standing},
        },
        record::{ConcernKind, NoteKind, Record},
    },
    observation::{Observation, Outcome},
    report::Claim,
    time::days,
};

/// How long an id that only a callback has named may go unknown to the provider.
const DROP_UNCONFIRMED_AFTER: Duration = Duration::from_secs(5 * 60);
/// How long such an id stays in front of a person, if its callback told of money. Polling ends well before that.
const DENIED_KEPT_FOR: Duration = days(7);
/// "No record" is trusted only after this many in a row, so that a stray one at the end of an outage ends nothing.
const MISSES_TRUSTED: u32 = 10;
const MISSES_FOR_CONCERN: u32 = 3;
/// How long a claim about money may go without any answer before a person is told.
const SILENCE_FOR_CONCERN: Duration = Duration::from_secs(5 * 60);

impl PaymentRecord {
    /// Whether the provider itself has said nothing of it, not even something that Sika could not understand.
    fn may_be_made_up(&self) -> bool {
        let is_unclear = self.has_concern(ConcernKind::Unclear);
        self.standing == Standing::Unconfirmed && !self.facts.has_money_going_back() && !is_unclear
    }

    /// Whether `input` is one more of several "no record" answers for an id that only a callback has named.
    pub(crate) fn is_denied_by(&self, input: &Input, now: Timestamp) -> bool {
        let Input::Lookup { ticket, answer: LookupAnswer::NotFound, .. } = input else { return false };
        self.may_be_made_up()
            && self.schedule.meanwhile(*ticket) == Meanwhile::Nothing
            && self.schedule.misses() >= MISSES_FOR_CONCERN
            && now.since(self.schedule.since()) >= DROP_UNCONFIRMED_AFTER
    }

    /// Whether a denied id can go at once: the denial is sure, and there is nothing that a person should see.
    pub(crate) fn can_be_dropped(&self) -> bool {
        let is_worth_showing =
            self.claims.about_money(&self.facts).next().is_some() || self.concerns().next().is_some();
        self.schedule.misses() >= MISSES_TRUSTED && !is_worth_showing
    }

    /// When it expires although it has a concern, if the provider has denied it. Anybody who has seen a callback's
    /// URL could otherwise fill the table for good.
    pub(crate) fn expiry_as_denied(&self) -> Option<Timestamp> {
        (self.is_denied && self.may_be_made_up()).then(|| self.schedule.since() + DENIED_KEPT_FOR)
    }

    pub(crate) fn put_off(&mut self, due: Timestamp, until: Timestamp, context: &Context<'_>) {
        if self.schedule.due() == Some(due) {
            self.schedule.on_put_off(self.lookup_purpose(), until, context.now, context.jitter);
            self.note_silence(context);
        }
    }

    pub(crate) fn end_lookup(
        &mut self,
        ticket: Ticket,
        began: Timestamp,
        answer: &LookupAnswer,
        context: &Context<'_>,
    ) {
        let now = context.now;
        let meanwhile = self.schedule.meanwhile(ticket);
        let seen = answer.facts().map(|seen| self.prepare(seen, context));
        if meanwhile == Meanwhile::Lookup {
            return self.ask_again_if_different(seen.as_ref(), now);
        }
        self.schedule.on_lookup(began, matches!(answer, LookupAnswer::NotFound), now);
        if let Some(seen) = &seen {
            self.record_answer(seen.clone(), answer, meanwhile, began, context);
        }
        match answer {
            LookupAnswer::Found(_) | LookupAnswer::Overruling(_) => {
                self.close_question(began, meanwhile, context)
            }
            LookupAnswer::NotFound => self.record_no_record(began, meanwhile, context),
            LookupAnswer::Partial(_, why) | LookupAnswer::Failed(why) => {
                self.history.note(now, NoteKind::Lookup, why);
                if matches!(answer, LookupAnswer::Partial(..)) && !self.schedule.is_asking() {
                    self.schedule.on_question(now);
                }
                self.schedule.on_failure(now, context.jitter);
                self.note_silence(context);
            }
            LookupAnswer::CannotAsk => {
                // With the key in place, it is this payment that the provider cannot tell of. Asking again is no use.
                if self.lookups(context) == LookupAccess::Possible {
                    self.close_question(began, meanwhile, context);
                }
                self.stop_asking_first(context);
            }
        }
        if meanwhile == Meanwhile::News {
            self.ask_again_if_different(seen.as_ref(), now);
        }
    }

    fn ask_again_if_different(&mut self, seen: Option<&Observation>, now: Timestamp) {
        if !self.schedule.is_asking() && seen.is_some_and(|seen| self.facts.differ_from(seen)) {
            self.schedule.on_question(now);
        }
    }

    fn record_answer(
        &mut self,
        mut seen: Observation,
        answer: &LookupAnswer,
        meanwhile: Meanwhile,
        began: Timestamp,
        context: &Context<'_>,
    ) {
        let authority = match (answer, meanwhile) {
            (LookupAnswer::Overruling(_), Meanwhile::Nothing) => Authority::Operator,
            (LookupAnswer::Found(_), Meanwhile::Nothing) => Authority::Current,
            _ => Authority::Forward,
        };
        match authority {
            Authority::Operator => self.history.note_act(context.act(), &describe(&seen, None)),
            _ => self.history.note(context.now, NoteKind::Lookup, &describe(&seen, None)),
        }
        if meanwhile == Meanwhile::News && self.may_have_money_going_back() {
            // This lookup may have begun before a refund was known. The next one decides.
            seen.take_reversal();
        }
        let weighing = self.record_facts(&seen, authority, context.now, context);
        self.note_unpaid(&seen, began, true, context);
        let is_whole = authority != Authority::Forward;
        if is_whole && (seen.outcome.is_some() || seen.unclear.is_some()) {
            self.standing = Standing::Confirmed;
            self.concerns.keep_only(ConcernKind::Disagreement, &weighing.disagreements);
            self.concerns.keep_only(ConcernKind::Unclear, seen.unclear.as_slice());
        }
        self.stop_asking_first(context);
        if is_whole && seen.outcome == Some(Outcome::Pending) && self.claims.has(&Claim::FailedUnlessPaid) {
            self.let_claim_stand(Outcome::Failed, context);
        }
    }

    fn record_no_record(&mut self, began: Timestamp, meanwhile: Meanwhile, context: &Context<'_>) {
        let (now, misses) = (context.now, self.schedule.misses());
        self.history.note(now, NoteKind::Lookup, "the provider has no record of it");
        // A person may have recorded it under a receipt, by which few providers can be asked.
        if self.facts.was_collected() && self.facts.entered.is_none() && misses >= MISSES_FOR_CONCERN {
            let detail = "recorded as collected, but the provider has no record of it";
            self.concerns.raise(ConcernKind::Disagreement, detail, now);
        }
        // Of a payment that the provider has described before, "no record" is at first no answer.
        if self.facts.reported == Outcome::Pending || misses >= MISSES_TRUSTED {
            self.close_question(began, meanwhile, context);
        } else {
            self.schedule.on_failure(now, context.jitter);
        }
        self.stop_asking_first(context);
    }

    fn close_question(&mut self, began: Timestamp, meanwhile: Meanwhile, context: &Context<'_>) {
        self.schedule.on_answer(began, meanwhile, context.now);
        if !self.schedule.is_asking() {
            self.claims.on_answer(&self.facts);
        }
    }

    fn note_silence(&mut self, context: &Context<'_>) {
        if self.schedule.stalled_for(context.now) >= SILENCE_FOR_CONCERN {
            self.claims.on_long_silence();
            self.stop_asking_first(context);
        }
    }

    /// Approves a payment that only waited for a lookup. If its id is an alias after all, the other record will
    /// find this one approved, and join it.
    fn stop_asking_first(&mut self, context: &Context<'_>) {
        if self.claims.has(&Claim::PaidAskFirst) {
            self.let_claim_stand(Outcome::Approved, context);
        }
    }
}
