//! What is still to be done about an attempt, and when.

use std::time::Duration;

use super::record::{AttemptRecord, Phase, Repeat};
use crate::{
    Timestamp,
    attempt::ActionKind,
    ledger::order::Word,
    time::{HOUR, MINUTE, SECOND, days},
};

/// How long the calls for one request may take in all. The shop has its answer within ten seconds.
pub const CALL_ALLOWED: Duration = Duration::from_secs(8);
/// After this long, whoever was sending a request has died.
const LEASE: Duration = Duration::from_secs(10);
/// A prompt is sent again only so soon. Its payer is then still waiting, and it still holds its order.
const PROMPT_WANTED_FOR: Duration = Duration::from_secs(40);
const PAGE_WANTED_FOR: Duration = Duration::from_mins(10);
const MAX_TRIES: u32 = 3;
/// How long a paid attempt may go without its row before a person is told.
const ROW_EXPECTED_WITHIN: Duration = Duration::from_mins(10);
/// For how long after its last news Sika asks about an attempt whose outcome it cannot tell.
const ASKING_FOR: Duration = days(3);
/// A status call does not ask again so soon.
const ANSWER_FRESH_FOR: Duration = Duration::from_secs(3);
pub(super) const SHORTEST_WAIT: Duration = Duration::from_secs(3);

/// What Sika has yet to learn of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Whether the provider has got it.
    FindOut,
    /// What has come of it.
    Ask,
    /// Which row of the provider's list is its money.
    FindRow,
}

impl AttemptRecord {
    /// When the processor next has work for it.
    pub fn follow_up_due(&self) -> Option<Timestamp> {
        self.due.into_iter().chain(self.keeping.look_due()).min()
    }

    /// When the tick finds that work, if its hint was lost. Moving in the index costs two writes, so once the provider
    /// has answered, the work of each minute shares that minute's end.
    pub(super) fn backstop(&self) -> Option<Timestamp> {
        let due = self.follow_up_due()?;
        if self.is_unanswered() {
            return Some(due);
        }
        let whole_minutes = due.since(self.created_at).as_secs() / 60;
        Some(self.created_at + Duration::from_mins(whole_minutes + 1))
    }

    /// Whether its retention has ended, so that it must look for its order.
    pub fn is_past_retention(&self, now: Timestamp) -> bool {
        self.keeping.look_due().is_some_and(|at| at <= now)
    }

    /// Whether somebody may still be waiting for the answer to its request.
    pub fn is_being_sent(&self, now: Timestamp) -> bool {
        self.phase == Phase::Sending && now < self.sent_at + LEASE && !self.sent_at.is_ahead_of(now)
    }

    /// Whether nothing yet shows what the provider has done with its request.
    pub fn is_unanswered(&self) -> bool {
        matches!(self.phase, Phase::Sending | Phase::Unknown)
    }

    /// What Sika has yet to learn of it.
    pub fn step(&self, now: Timestamp) -> Option<Step> {
        match self.phase {
            _ if self.is_being_sent(now) => None,
            Phase::Sending | Phase::Unknown => Some(Step::FindOut),
            Phase::Open if self.is_asked_to_its_end() => None,
            Phase::Open => Some(Step::Ask),
            Phase::Paid => Some(Step::FindRow),
            Phase::WithPayment | Phase::Failed(_) => None,
        }
    }

    /// Whether the provider has told of it since it could last be paid. The outcome of a prompt is waited for.
    fn is_asked_to_its_end(&self) -> bool {
        let is_over = self.asked_at.is_some_and(|at| at >= self.runs_out_at);
        is_over && self.draft.plan.action == ActionKind::Redirect && self.trouble.is_none()
    }

    /// Whether the provider was asked about it a moment ago.
    pub fn is_fresh(&self, now: Timestamp) -> bool {
        self.asked_at.is_some_and(|at| now.since(at) < ANSWER_FRESH_FOR && !at.is_ahead_of(now))
    }

    /// Whether its request may be sent again now.
    pub fn may_be_sent_again(&self, now: Timestamp) -> bool {
        let is_harmless = self.draft.plan.repeat == Repeat::Harmless;
        let can_be_made = self.draft.details.is_some() && self.tries < MAX_TRIES;
        self.step(now) == Some(Step::FindOut) && is_harmless && can_be_made && is_wanted(self, now)
    }

    /// Whether its page is still open at the provider, although nobody is to pay it.
    pub fn must_be_closed(&self, now: Timestamp) -> bool {
        let is_open = self.handle.is_some() && now < self.runs_out_at;
        self.ended.is_some() && self.draft.plan.can_be_closed && is_open
    }

    /// What its order must be told, if it has not been.
    pub fn news_for_order(&self, now: Timestamp) -> Option<Option<Word>> {
        let word = self.word(now);
        (word != self.told).then_some(word)
    }

    pub(super) fn is_prompt_with_no_payment(&self) -> bool {
        self.draft.plan.action == ActionKind::Prompt && self.payments.is_empty()
    }

    /// An order knows of a prompt by its payment. So this is for a prompt that has none.
    fn word(&self, now: Timestamp) -> Option<Word> {
        let (amount, source) = (self.draft.amount, &self.draft.source);
        match self.phase {
            _ if !self.is_prompt_with_no_payment() => None,
            Phase::WithPayment | Phase::Failed(_) => None,
            _ if self.is_being_sent(now) => self.told.clone(),
            _ if now < self.doubted_from() => Some(Word::Awaited),
            Phase::Paid => Some(Word::InDoubt(format!(
                "{source} says that a prompt for {amount} was paid, but its list has no payment for the account {}; \
                 check the statement, and record the payment if it came",
                self.label()
            ))),
            Phase::Sending | Phase::Unknown | Phase::Open => Some(Word::InDoubt(format!(
                "Sika cannot tell whether the prompt {} for {amount} at {source} was paid; \
                 check the statement, and record the payment if it came",
                self.id
            ))),
        }
    }

    fn doubted_from(&self) -> Timestamp {
        match self.phase {
            Phase::Paid => self.news_at + ROW_EXPECTED_WITHIN,
            _ => self.runs_out_at,
        }
    }
}

/// Whether its payer can still be taken to be waiting for it.
pub(super) fn is_wanted(record: &AttemptRecord, now: Timestamp) -> bool {
    let wanted_for = match record.draft.plan.action {
        ActionKind::Prompt => PROMPT_WANTED_FOR,
        ActionKind::Redirect => PAGE_WANTED_FOR,
    };
    record.ended.is_none() && now.since(record.created_at) < wanted_for
}

/// Whether its request may yet be sent again, or its payment may yet be told who was asked.
pub(super) fn needs_details(record: &AttemptRecord, now: Timestamp) -> bool {
    record.is_unanswered() && now < record.runs_out_at
}

/// When `record`, which is being written, is next followed up.
pub(super) fn next_due(record: &AttemptRecord, now: Timestamp) -> Option<Timestamp> {
    if record.is_being_sent(now) {
        return Some(record.sent_at + LEASE);
    }
    let is_in_time = now.since(record.news_at) < ASKING_FOR;
    let asking = record.step(now).filter(|_| is_in_time).map(|_| next_question(record, now));
    let closing = record.ended.filter(|_| record.must_be_closed(now)).map(|(_, at)| match now.since(at) {
        Duration::ZERO => now,
        tried_for => now + tried_for.clamp(SHORTEST_WAIT, HOUR),
    });
    let telling = record.news_for_order(now).map(|_| now + SECOND);
    [asking, closing, telling].into_iter().flatten().min()
}

/// A prompt is asked about ever less often. A page is asked about seldom, since a list and a webhook tell of it too.
fn next_question(record: &AttemptRecord, now: Timestamp) -> Timestamp {
    let quiet_for = now.since(record.news_at);
    let wait = match record.draft.plan.action {
        ActionKind::Prompt if quiet_for < MINUTE * 20 => quiet_for / 4,
        _ => quiet_for * 2,
    };
    let next = now + wait.clamp(SHORTEST_WAIT, HOUR * 12);
    let turning_point = record.doubted_from() + SECOND;
    if turning_point > now { next.min(turning_point) } else { next }
}
