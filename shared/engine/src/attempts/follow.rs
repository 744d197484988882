//! Finding out what has come of an attempt. This is the one procedure for a lost answer, at every provider:
//!
//! 1. Look in the ledger, where a webhook or a list may have put its payment.
//! 2. Ask the provider, if it can be asked.
//! 3. If that shows nothing, send the request again, where the attempt's plan says that a repeat is harmless.
//! 4. Otherwise ask again later. A prompt that stays in doubt becomes a concern of its order.

use std::time::Duration;

use sika_core::{
    attempt::Cause,
    ledger::{
        Partition, PaymentRecord, Purpose, Storable,
        attempt::{AttemptInput, AttemptRecord, CALL_ALLOWED, Step},
        order::{FromAttempt, OrderInput},
    },
    time::SECOND,
};
use sika_providers::CallError;

use super::calls::Calls;
use crate::{error::Error, payments::Origins, ports::Stored, provider::Providers, store::Store};

/// For one question. With a repeat of the request after it, a processor still ends in time.
const ASKING_ALLOWED: Duration = Duration::from_secs(5);
/// The most payments that are read under one reference.
const MAX_READ: usize = 25;

/// Why an attempt is followed up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Due,
    StatusCall,
}

/// Follows attempts up.
#[derive(Clone, Copy)]
pub(super) struct Follower<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    calls: Calls<'a>,
}

type Followed = Result<Stored<AttemptRecord>, Error>;

impl<'a> Follower<'a> {
    pub fn new(providers: Providers<'a>) -> Self {
        Self { store: providers.store(), providers, calls: Calls::new(providers) }
    }

    pub async fn for_status_call(self, stored: Stored<AttemptRecord>) -> Followed {
        if stored.value.is_fresh(self.store.now()) { Ok(stored) } else { self.at_once(stored).await }
    }

    /// For somebody who is waiting, even if the provider was just asked.
    pub async fn at_once(self, stored: Stored<AttemptRecord>) -> Followed {
        self.find_out(stored, Occasion::StatusCall).await
    }

    pub async fn when_due(self, mut stored: Stored<AttemptRecord>) -> Followed {
        let due = stored.value.follow_up_due();
        if stored.value.must_be_closed(self.store.now()) {
            let open =
                |source| self.providers.session(source, Purpose::Urgent, ASKING_ALLOWED).waiting(SECOND);
            let closed = self.calls.close(&stored.value, open).await;
            let input = closed.map_or_else(could_not_ask, |()| AttemptInput::Closed);
            stored = self.write(stored, input).await?;
        }
        stored = self.find_out(stored, Occasion::Due).await?;
        stored = self.tell_order(stored).await?;
        if stored.value.is_past_retention(self.store.now()) {
            let is_needed = self.store.read_order(&stored.value.draft.reference).await?.is_some();
            stored = self.write(stored, AttemptInput::Kept { is_needed }).await?;
        }
        if stored.value.follow_up_due() == due {
            self.write(stored, AttemptInput::PutOff).await
        } else {
            Ok(stored)
        }
    }

    async fn find_out(self, mut stored: Stored<AttemptRecord>, occasion: Occasion) -> Followed {
        if matches!(stored.value.step(self.store.now()), Some(Step::FindOut | Step::FindRow)) {
            stored = Box::pin(self.look_in_ledger(stored)).await?;
        }
        match stored.value.step(self.store.now()) {
            None | Some(Step::FindRow) => Ok(stored),
            Some(_) if occasion == Occasion::Due && self.is_too_new(&stored.value) => Ok(stored),
            Some(step) => Box::pin(self.ask(stored, step, occasion)).await,
        }
    }

    /// Whether its provider wants it left alone for now.
    fn is_too_new(self, record: &AttemptRecord) -> bool {
        let source = self.store.source(&record.draft.source);
        source
            .is_ok_and(|source| self.store.now().since(record.created_at()) < source.profile.first_poll_after)
    }

    async fn ask(self, stored: Stored<AttemptRecord>, step: Step, occasion: Occasion) -> Followed {
        let purpose = if step == Step::FindOut { Purpose::Urgent } else { Purpose::Poll };
        let open = |source| self.providers.session(source, purpose, ASKING_ALLOWED);
        let input = match self.calls.find(&stored.value, open).await? {
            Ok(Some(taken)) => {
                let stored = self.write(stored, AttemptInput::Found(taken.into())).await?;
                return self.after_answer(stored).await;
            }
            Err(CallError::Busy { .. }) if occasion == Occasion::StatusCall => return Ok(stored),
            Err(error @ CallError::Busy { .. }) => return self.write(stored, could_not_ask(error)).await,
            Ok(None) => AttemptInput::NotFound,
            Err(CallError::Unsupported) => AttemptInput::CannotAsk,
            Err(error) => could_not_ask(error),
        };
        if !stored.value.may_be_sent_again(self.store.now()) {
            return self.write(stored, input).await;
        }
        // A restore can lose the answer, although its page was handed out and paid.
        if self.store.progress_of(stored.value.clone()).await?.is_paid() {
            return self.write(stored, AttemptInput::End(Cause::AlreadyPaid)).await;
        }
        let (resend, deadline) =
            (AttemptInput::Resend(stored.value.tries()), self.store.now() + CALL_ALLOWED);
        let written = self.store.write_attempt(stored, &resend).await?;
        if written.is_changed {
            Ok(self.calls.send(written.stored, deadline).await?.0)
        } else {
            Ok(written.stored)
        }
    }

    async fn after_answer(self, stored: Stored<AttemptRecord>) -> Followed {
        match stored.value.step(self.store.now()) {
            Some(Step::FindRow) => self.look_in_ledger(stored).await,
            // Nothing promises that a page which stays open after it is paid cannot be paid again.
            Some(Step::Ask) if self.store.progress_of(stored.value.clone()).await?.is_paid() => {
                self.write(stored, AttemptInput::End(Cause::AlreadyPaid)).await
            }
            _ => Ok(stored),
        }
    }

    /// Joins the payments that are its own: those that were registered as that, those that have its name for a
    /// reference, and the one that its callback names, if that is for its amount and nobody has a claim to it.
    async fn look_in_ledger(self, mut stored: Stored<AttemptRecord>) -> Followed {
        let record = stored.value.clone();
        let (label, claimed) = (record.label(), record.claimed_payment());
        let partitions = [record.draft.reference.as_str(), &label].map(Partition::of_reference);
        let mut keys = self.store.nominated::<PaymentRecord>(partitions, MAX_READ).await?;
        keys.extend(claimed.clone());
        keys.retain(|key| key.source == record.draft.source);
        for Stored { value: payment, .. } in self.store.load::<PaymentRecord>(&Vec::from_iter(keys)).await? {
            let has_label =
                payment.reference().is_some_and(|reference| reference.eq_ignore_ascii_case(&label));
            let is_claimed =
                claimed.as_ref() == Some(&payment.key) && payment.facts.amount == Some(record.draft.amount);
            let is_its_own =
                payment.attempt().map_or(has_label || is_claimed, |attempt| *attempt == record.id);
            if is_its_own && payment.is_confirmed() {
                stored = Origins::new(self.store).join(stored, &payment.key.transaction_id).await?;
            }
        }
        Ok(stored)
    }

    async fn tell_order(self, stored: Stored<AttemptRecord>) -> Followed {
        let Some(word) = stored.value.news_for_order(self.store.now()) else { return Ok(stored) };
        let says = OrderInput::Attempt(FromAttempt::Says(stored.value.id.clone(), word.clone()));
        self.store.write_order(&stored.value.draft.reference, &says).await?;
        self.write(stored, AttemptInput::Told(word)).await
    }

    async fn write(self, stored: Stored<AttemptRecord>, input: AttemptInput) -> Followed {
        Ok(self.store.write_attempt(stored, &input).await?.stored)
    }
}

fn could_not_ask(error: CallError) -> AttemptInput {
    let turn = if let CallError::Busy { until, .. } = error { Some(until) } else { None };
    AttemptInput::CouldNotAsk { why: error.to_string(), turn }
}
