//! What a payment needs from lookups, and what Sika does with each answer.

use std::time::Duration;

use super::{
    concerns::ConcernKind,
    facts::Authority,
    history::{NoteKind, describe},
    input::{Input, LookupAnswer},
    policy::{Context, LookupAccess},
    record::{PaymentRecord, Standing},
    registration::RegistrationNeeds,
    schedule::{Meanwhile, Need, Polling, Purpose, Ticket},
};
use crate::{
    Timestamp,
    observation::{AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
    report::Claim,
    time::{HOUR, MINUTE, SECOND, days},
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

/// While a refund is under way or a dispute is open. Lists go by when these began, and so miss how they end.
const WHILE_UNDECIDED: &[Duration] = &[
    SECOND.saturating_mul(30),
    MINUTE.saturating_mul(5),
    HOUR,
    HOUR.saturating_mul(6),
    days(1),
    days(2),
    days(3),
    days(5),
    days(7),
    days(10),
    days(14),
    days(18),
    days(22),
    days(30),
    days(45),
    days(60),
    days(75),
    days(90),
    days(120),
    days(180),
];
/// After money has gone back: a refund can fail, and a lost dispute be won, weeks later.
const AFTER_MONEY_WENT_BACK: &[Duration] = &[HOUR, days(1), days(7), days(30)];
/// Until a fee is known that the provider works out after the sale, which can take an hour. A sweep usually has it first.
const UNTIL_FEE_IS_KNOWN: &[Duration] = &[MINUTE.saturating_mul(5), MINUTE.saturating_mul(70), days(1)];
/// After an answer that is unclear or contradicts the ledger, since it may only have been stale.
const WHILE_IN_DOUBT: &[Duration] = &[MINUTE, HOUR, days(1)];
/// While a bank transfer is under way, once polling has ended.
const DURING_SLOW_TRANSFER: &[Duration] =
    &[days(4), days(5), days(6), days(7), days(8), days(10), days(12), days(15), days(20), days(30)];

impl PaymentRecord {
    /// The ids of the refunds or the disputes that are known or claimed, for a provider that must be asked about each.
    pub fn ids_of(&self, wanted: AdjustmentKind) -> Vec<String> {
        let known = self.facts.returns.adjustments.iter().filter(|held| held.kind == wanted);
        let claimed = self.claims.iter().filter_map(|claim| match claim {
            Claim::Adjustment { kind, id, .. } if *kind == wanted => id.as_ref(),
            _ => None,
        });
        let mut ids: Vec<String> = known.map(|held| &held.id).chain(claimed).cloned().collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// Whether a refund or a dispute is known or claimed.
    pub fn may_have_money_going_back(&self) -> bool {
        self.facts.has_money_going_back()
            || self
                .claims
                .iter()
                .any(|claim| matches!(claim, Claim::Adjustment { .. } | Claim::RefundMade { .. }))
    }

    /// Whether something has said that its balance changed, without saying how.
    pub fn has_claim_of_money_moved(&self) -> bool {
        self.claims.has(&Claim::MoneyMoved)
    }

    /// Why its next lookup is made. Anybody who has seen a callback's URL can name any number of ids. So an id that
    /// only a callback has named comes after the payments that are known, and after its first lookup it comes last.
    pub fn lookup_purpose(&self) -> Purpose {
        if self.is_confirmed() {
            self.schedule.purpose()
        } else if self.schedule.is_asking() && self.schedule.tried_since_news().is_none() {
            Purpose::Unregistered
        } else {
            Purpose::Recheck
        }
    }

    /// Whether the provider can be asked about it.
    pub(super) fn lookups(&self, context: &Context<'_>) -> LookupAccess {
        let needs_token = context.policy.registration_needs() == RegistrationNeeds::AmountAndToken;
        match context.policy.lookups() {
            LookupAccess::Possible if needs_token && self.lookup_token().is_none() => LookupAccess::NoToken,
            lookups => lookups,
        }
    }

    /// The token that was registered for its lookups.
    pub fn lookup_token(&self) -> Option<&str> {
        self.registration.as_ref()?.lookup_token.as_deref()
    }

    pub(super) fn plan_lookups(&mut self, context: &Context<'_>) {
        let (facts, has_claim) = (&self.facts, self.claims.iter().next().is_some());
        let polling = if facts.reported == Outcome::Pending {
            Some(Polling::Outcome)
        } else if has_claim {
            Some(Polling::Confirmation)
        } else {
            facts.may_yet_be_paid().then_some(Polling::AnotherAttempt)
        };
        let source = context.policy.source.as_ref();
        let is_watched_on_list = facts.prospect == Prospect::MoreAttempts
            && !has_claim
            && source.is_some_and(|source| source.is_list_read_again);
        let of_provider = source.map(|source| match facts.reported {
            Outcome::Pending => &[],
            Outcome::Failed if self.is_past(source.rechecks_after_failure, context.now) => &[],
            Outcome::Failed => source.rechecks_after_failure,
            Outcome::Approved | Outcome::Reversed | Outcome::Corrected => source.rechecks,
        });
        let first_poll_at = match source {
            Some(source) if !has_claim => {
                self.created_at.min(self.schedule.since()) + source.first_poll_after
            }
            _ => Timestamp::MIN,
        };
        let own = if facts.prospect == Prospect::SlowTransfer {
            DURING_SLOW_TRANSFER
        } else if facts.returns.adjustments.iter().any(|held| held.state == AdjustmentState::Pending) {
            WHILE_UNDECIDED
        } else if facts.returns.takes_money() {
            AFTER_MONEY_WENT_BACK
        } else if facts.details.is_fee_to_come {
            UNTIL_FEE_IS_KNOWN
        } else {
            &[]
        };
        let is_in_doubt =
            self.has_concern(ConcernKind::Disagreement) || self.has_concern(ConcernKind::Unclear);
        let for_doubt = if is_in_doubt { WHILE_IN_DOUBT } else { &[] };
        let need = Need {
            polling,
            is_watched_on_list,
            few_polls: source.and_then(|source| source.few_polls),
            first_poll_at,
            rechecks: [of_provider.unwrap_or_default(), own, for_doubt],
        };
        self.schedule.plan(need, self.lookups(context), context.now);
    }

    /// Whether its lookups had ended, and the time for all these `rechecks` is over. A provider can gain rechecks in
    /// an upgrade, which must not make Sika ask about every failure that it has ever stored.
    fn is_past(&self, rechecks: &[Duration], now: Timestamp) -> bool {
        let has_ended = self.schedule.due().is_none() && self.schedule.waits_for_key_until().is_none();
        has_ended && rechecks.iter().all(|&after| self.schedule.since() + after < now)
    }

    /// Whether the provider itself has said nothing of it, not even something that Sika could not understand.
    fn may_be_made_up(&self) -> bool {
        let is_unclear = self.has_concern(ConcernKind::Unclear);
        self.standing == Standing::Unconfirmed && !self.facts.has_money_going_back() && !is_unclear
    }

    /// Whether `input` is one more of several "no record" answers for an id that only a callback has named.
    pub(super) fn is_denied_by(&self, input: &Input, now: Timestamp) -> bool {
        let Input::Lookup { ticket, answer: LookupAnswer::NotFound, .. } = input else { return false };
        self.may_be_made_up()
            && self.schedule.meanwhile(*ticket) == Meanwhile::Nothing
            && self.schedule.misses() >= MISSES_FOR_CONCERN
            && now.since(self.schedule.since()) >= DROP_UNCONFIRMED_AFTER
    }

    /// Whether a denied id can go at once: the denial is sure, and there is nothing that a person should see.
    pub(super) fn can_be_dropped(&self) -> bool {
        let is_worth_showing =
            self.claims.about_money(&self.facts).next().is_some() || self.concerns().next().is_some();
        self.schedule.misses() >= MISSES_TRUSTED && !is_worth_showing
    }

    /// When it expires although it has a concern, if the provider has denied it. Anybody who has seen a callback's
    /// URL could otherwise fill the table for good.
    pub(super) fn expiry_as_denied(&self) -> Option<Timestamp> {
        (self.is_denied && self.may_be_made_up()).then(|| self.schedule.since() + DENIED_KEPT_FOR)
    }

    pub(super) fn put_off(&mut self, due: Timestamp, until: Timestamp, context: &Context<'_>) {
        if self.schedule.due() == Some(due) {
            self.schedule.on_put_off(self.lookup_purpose(), until, context.now, context.jitter);
            self.note_silence(context);
        }
    }

    pub(super) fn end_lookup(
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
        let (authority, note_kind) = match (answer, meanwhile) {
            (LookupAnswer::Overruling(_), Meanwhile::Nothing) => (Authority::Operator, NoteKind::Operator),
            (LookupAnswer::Found(_), Meanwhile::Nothing) => (Authority::Current, NoteKind::Lookup),
            _ => (Authority::Forward, NoteKind::Lookup),
        };
        self.history.note(context.now, note_kind, &describe(&seen, None));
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
        if self.facts.was_collected() && misses >= MISSES_FOR_CONCERN {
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

    /// When its callbacks say that it was paid, latest first.
    pub fn claimed_times(&self) -> Vec<Timestamp> {
        self.callback_details.0.iter().rev().filter_map(|said| said.paid_at).collect()
    }

    /// Whether something has said that it is paid, and the provider has not confirmed that.
    pub fn has_claim_of_success(&self) -> bool {
        self.claims.iter().any(Claim::is_of_success)
    }

    /// Whether it has a claim about money that the provider has had every chance to confirm.
    pub fn has_claim_in_doubt(&self) -> bool {
        self.claims.in_doubt(&self.facts).next().is_some()
    }
}
