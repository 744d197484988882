//! The one function that changes an attempt's record.

use std::time::Duration;

use super::{
    record::{AttemptRecord, Draft, Phase},
    taken::{Outlook, Taken},
    work::{self, Step},
};
use crate::{
    Timestamp, TransactionId,
    attempt::{ActionKind, Cause, Failure},
    contact::Contacts,
    ledger::{
        order::Word,
        record::{Keeping, StepBack, Storable},
    },
    mask, text,
    time::SECOND,
};

/// A page can be tried any number of times, and the item must stay small.
const MAX_PAYMENTS: usize = 20;
/// Anybody with the link can claim to be back, and each time costs a call to the provider.
const MAX_RETURNS: u32 = 5;

/// Something that happened to an attempt.
#[derive(Clone, Debug)]
pub enum AttemptInput {
    /// The writer is about to send its request again, which has been sent this often.
    Resend(u32),
    /// Sending its request for this time, counted from 1, has ended.
    Sent(u32, Sent),
    /// The provider has told of it, in an answer or in its own callback.
    Found(Box<Taken>),
    /// The provider has no record of it.
    NotFound,
    /// The provider could not be asked.
    CouldNotAsk {
        /// What stood in the way.
        why: String,
        /// When the call budget has room again, if it was that.
        turn: Option<Timestamp>,
    },
    /// There is no way to ask the provider.
    CannotAsk,
    /// This payment has turned out to be its own.
    Named(TransactionId),
    /// Nobody is to pay it any more.
    End(Cause),
    /// Its payer is back from its page. Only the first few times change it.
    PayerBack,
    /// The provider has closed its page.
    Closed,
    /// Its order has been told this.
    Told(Option<Word>),
    /// Its order was looked for, at the end of its retention.
    Kept {
        /// Whether that is still there.
        is_needed: bool,
    },
    /// Its work was due, and has changed nothing.
    PutOff,
    /// An operator erases the payer who has these numbers and addresses.
    Forget(Contacts),
}

/// How sending a request ended.
#[derive(Clone, Debug)]
pub enum Sent {
    /// The provider has taken it, or an earlier one with the same id.
    Taken(Box<Taken>),
    /// This request certainly started nothing.
    Refused(Failure),
    /// It may have, and this went wrong.
    Unanswered(String),
}

impl From<Taken> for Sent {
    fn from(taken: Taken) -> Self {
        Self::Taken(taken.into())
    }
}

/// What is to be stored in place of `before`, if `input` changes anything.
pub fn apply(before: &AttemptRecord, input: &AttemptInput, now: Timestamp) -> Option<AttemptRecord> {
    let mut record = before.clone();
    record.follow_clock(now);
    record.take(input, now);
    if record == *before && !matches!(input, AttemptInput::PutOff) {
        return None;
    }
    if (&record.phase, &record.payments, &record.page, record.ended)
        != (&before.phase, &before.payments, &before.page, before.ended)
    {
        record.updated_at = now.max(record.updated_at);
    }
    if !work::needs_details(&record, now) {
        record.draft.details = None;
    }
    record.active_at = now;
    record.due = work::next_due(&record, now);
    record.due = record.due.map(|due| match input {
        // Only another due time brings another hint.
        AttemptInput::PutOff => due.max(before.due.unwrap_or(now)) + SECOND,
        // A question that was never asked does not lengthen the wait.
        AttemptInput::CouldNotAsk { turn: Some(turn), .. } => due.min((*turn).max(now + work::SHORTEST_WAIT)),
        _ => due,
    });
    Some(record)
}

impl AttemptRecord {
    /// A new attempt, whose request the writer is about to send. It is kept for `retention`, and then as long as its order.
    pub fn begin(draft: Draft, retention: Duration, now: Timestamp) -> Self {
        let mut record = Self {
            id: draft.tag.attempt_id(),
            created_at: now,
            updated_at: now,
            active_at: now,
            phase: Phase::Sending,
            tries: 1,
            sent_at: now,
            news_at: now,
            asked_at: None,
            runs_out_at: now + draft.plan.life(),
            page: None,
            handle: None,
            payments: Vec::new(),
            returns: 0,
            receipt: None,
            trouble: None,
            ended: None,
            told: None,
            due: None,
            keeping: Keeping::Until(now + retention),
            draft,
        };
        record.due = work::next_due(&record, now);
        record
    }

    /// How often its request has been sent.
    pub fn tries(&self) -> u32 {
        self.tries
    }

    fn follow_clock(&mut self, now: Timestamp) {
        let Some(step) = StepBack::since(self.active_at, now) else { return };
        let past = [&mut self.created_at, &mut self.sent_at, &mut self.news_at].into_iter();
        past.chain(&mut self.asked_at)
            .chain(self.ended.as_mut().map(|(_, at)| at))
            .for_each(|at| step.past(at));
        step.planned(&mut self.runs_out_at);
    }

    fn take(&mut self, input: &AttemptInput, now: Timestamp) {
        match input {
            AttemptInput::Resend(tries) if *tries == self.tries && self.may_be_sent_again(now) => {
                (self.phase, self.tries, self.sent_at) = (Phase::Sending, tries + 1, now);
            }
            AttemptInput::Resend(_) | AttemptInput::PutOff => {}
            AttemptInput::Sent(_, Sent::Taken(taken)) => self.take_word(taken, now),
            // A later try is under way, or has ended.
            AttemptInput::Sent(tries, _) if *tries != self.tries || !self.is_unanswered() => {}
            AttemptInput::Sent(1, Sent::Refused(failure)) => {
                let detail = failure.detail.as_deref().map(|detail| self.fit_to_show(detail));
                self.phase = Phase::Failed(Failure { cause: failure.cause, detail });
            }
            // The refusal of a repeat says nothing of the request before it.
            AttemptInput::Sent(_, Sent::Refused(failure)) => {
                self.stay_unknown(failure.detail.as_deref().unwrap_or_default(), now)
            }
            AttemptInput::Sent(_, Sent::Unanswered(why)) => self.stay_unknown(why, now),
            AttemptInput::Found(taken) => {
                (self.asked_at, self.trouble) = (Some(now), None);
                self.take_word(taken, now);
            }
            AttemptInput::NotFound | AttemptInput::CannotAsk | AttemptInput::CouldNotAsk { .. } => {
                self.take_silence(input, now)
            }
            AttemptInput::Named(id) => self.take_payment(id, now),
            AttemptInput::End(cause) => _ = self.ended.get_or_insert((*cause, now)),
            AttemptInput::PayerBack if self.page.is_some() && self.returns < MAX_RETURNS => self.returns += 1,
            AttemptInput::PayerBack => {}
            AttemptInput::Closed => self.runs_out_at = self.runs_out_at.min(now),
            AttemptInput::Told(word) => self.told.clone_from(word),
            AttemptInput::Kept { is_needed } => self.keeping = Keeping::after_look(*is_needed, now),
            AttemptInput::Forget(contacts) => self.erase(contacts),
        }
    }

    /// A provider's words can repeat the callback URL.
    fn fit_to_show(&self, words: &str) -> String {
        let masked = mask::secrets(&words.replace(&self.draft.secret, mask::MASK), &self.draft.source);
        text::tidy(&masked, Failure::MAX_DETAIL_BYTES)
    }

    fn stay_unknown(&mut self, why: &str, now: Timestamp) {
        (self.phase, self.news_at) = (Phase::Unknown, now);
        self.trouble = Some(self.fit_to_show(why));
    }

    fn take_word(&mut self, taken: &Taken, now: Timestamp) {
        taken.payments.iter().for_each(|named| self.list(&named.id));
        if self.handle.is_none() {
            self.handle.clone_from(&taken.handle);
        }
        if self.page.is_none() && taken.page.is_some() {
            self.page.clone_from(&taken.page);
            self.draft.plan.action = ActionKind::Redirect;
            self.runs_out_at = taken.runs_out_at.unwrap_or(self.runs_out_at);
        }
        if self.receipt.is_none() && taken.receipt.is_some() {
            (self.receipt, self.news_at) = (taken.receipt.clone(), now);
        }
        let phase = match (&taken.outlook, &self.phase) {
            // An answer can be older than what is known.
            (_, Phase::WithPayment) | (Outlook::Open | Outlook::Failed(_), Phase::Paid) => return,
            (Outlook::Open, Phase::Failed(_)) => return,
            (Outlook::Open, _) => Phase::Open,
            (Outlook::Paid, _) if self.payments.is_empty() => Phase::Paid,
            (Outlook::Paid | Outlook::WithPayment, _) => Phase::WithPayment,
            (Outlook::Failed(failure), _) => Phase::Failed(failure.clone()),
        };
        self.move_to(phase, now);
    }

    /// A page that was lost stays lost, but the payment shows that the provider has taken the attempt.
    fn take_payment(&mut self, id: &TransactionId, now: Timestamp) {
        self.list(id);
        let awaits_page = self.is_unanswered() && self.draft.plan.action == ActionKind::Redirect;
        let may_have_more = self.phase == Phase::Open && !self.draft.plan.awaits_row;
        if !awaits_page && !may_have_more {
            self.move_to(Phase::WithPayment, now);
        }
    }

    fn list(&mut self, id: &TransactionId) {
        if !self.payments.contains(id) {
            self.payments.push(id.clone());
        }
        if self.payments.len() > MAX_PAYMENTS {
            self.payments.remove(0);
        }
    }

    /// The provider has told nothing of it.
    fn take_silence(&mut self, input: &AttemptInput, now: Timestamp) {
        self.asked_at = Some(now);
        if let AttemptInput::CouldNotAsk { why, .. } = input {
            self.trouble = Some(self.fit_to_show(why));
        }
        if self.step(now) != Some(Step::FindOut) {
            return;
        }
        let is_answer = !matches!(input, AttemptInput::CouldNotAsk { .. });
        self.phase = match self.draft.plan.action {
            // Nobody can pay a page whose address was never handed out.
            ActionKind::Redirect
                if !self.may_be_sent_again(now) && (is_answer || !work::is_wanted(self, now)) =>
            {
                Phase::Failed(Failure { cause: Cause::PageLost, detail: self.trouble.take() })
            }
            ActionKind::Prompt if matches!(input, AttemptInput::NotFound) && now >= self.runs_out_at => {
                Phase::Failed(Cause::Unavailable.saying("the request never reached the provider"))
            }
            _ => Phase::Unknown,
        };
    }

    fn move_to(&mut self, phase: Phase, now: Timestamp) {
        if self.phase != phase {
            (self.phase, self.news_at, self.trouble) = (phase, now, None);
        }
    }
}
