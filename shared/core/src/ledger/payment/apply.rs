//! The one function that changes a record. It is pure, so a writer that loses a race simply calls it again.

use std::fmt::Debug;

use super::{
    causes::causes,
    facts::Bookkeeper,
    forget::erase_lone_name,
    input::{Input, Via},
    policy::Context,
    record::{PaymentRecord, Standing},
    shop::Clerk,
};
use crate::{
    Timestamp, TransactionId,
    ledger::record::{Contradiction, Record, StepBack, Storable},
    time::HOUR,
};

/// What to do to the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    None,
    /// Store this.
    Write(Box<PaymentRecord>),
    /// Remove the record: the provider does not know the id that a callback named.
    Drop,
    /// Apply the input to this payment instead, of which the record is an alias.
    Redirect(TransactionId),
}

/// The effect of `input` on `current`, the stored record if there is one.
pub fn apply(
    current: Option<&PaymentRecord>,
    input: &Input,
    context: &Context<'_>,
) -> Result<Change, Contradiction> {
    let blank = current.is_none().then(|| PaymentRecord::begin(input, context)).flatten();
    let Some(before) = current.or(blank.as_ref()) else { return Ok(Change::None) };
    if let Some(payment) = before.redirects(input) {
        return Ok(Change::Redirect(payment.clone()));
    }
    if before.alias_of().is_some() && !input.applies_to_alias() {
        return Ok(Change::None);
    }
    let is_denied = before.is_denied_by(input, context.now);
    if is_denied && before.can_be_dropped() {
        return Ok(Change::Drop);
    }

    let mut record = before.clone();
    record.is_denied |= is_denied;
    record.follow_clock(context.now);
    record.take(input, context)?;
    if record != *before {
        record.active_at = context.now;
    } else if current.is_none() || !matches!(input, Input::Review) {
        return Ok(Change::None);
    }
    record.derive(before, input, context);
    record.needs_indexing = false;
    Ok(if record == *before { Change::None } else { Change::Write(Box::new(record)) })
}

impl PaymentRecord {
    /// An empty record, if `input` is of a kind that can begin one.
    fn begin(input: &Input, context: &Context<'_>) -> Option<Self> {
        let created_at = match input {
            Input::Report { via: Via::Webhook(at), .. } => *at,
            Input::Report { .. }
            | Input::Register(_)
            | Input::Started(_)
            | Input::Record(_)
            | Input::AliasOf(_)
            | Input::Inherit(_) => context.now,
            Input::Lookup { answer, .. } if answer.facts().is_some() => context.now,
            _ => return None,
        };
        let provider = context.policy.source.as_ref()?.provider.clone();
        Some(Self {
            created_at,
            ..Self::blank(context.key.clone(), provider, context.policy.mode, context.now)
        })
    }

    fn take(&mut self, input: &Input, context: &Context<'_>) -> Result<(), Contradiction> {
        let (now, act) = (context.now, context.act());
        match input {
            Input::Report { facts, claim, via } => self.receive(facts, claim.as_ref(), *via, context),
            Input::Lookup { ticket, began, answer } => self.end_lookup(*ticket, *began, answer, context),
            Input::PutOff { due, until } => self.put_off(*due, *until, context),
            Input::Review => {}
            Input::AliasOf(payment) => self.become_alias(payment, now),
            Input::Inherit(alias) => self.inherit(alias, context),
            Input::HandedOver => self.end_hand_over(),
            Input::Register(registration) => self.register(registration, context)?,
            Input::Started(started) => self.start(started, context)?,
            Input::Refund(refund) => Clerk { record: self, context }.record_refund(refund)?,
            Input::Record(recording) => Clerk { record: self, context }.record_payment(recording)?,
            Input::Void(voiding) => Clerk { record: self, context }.void(voiding)?,
            Input::Dismiss(note) => self.concerns.dismiss(note.as_deref(), &mut self.history, act),
            Input::Forget(contacts) => {
                self.erase(contacts);
                erase_lone_name(self);
                self.history.note_erasure(&mut self.is_forgotten, act);
            }
            Input::Release => self.release(act),
            Input::Assign(order, mover) => self.assign(order, *mover, act)?,
            Input::Counted { revision, is_kept } => self.end_update(*revision, *is_kept, now),
            Input::Searched { reference, finding } => self.end_search(reference.as_deref(), finding, context),
            Input::MadeUp(order) => self.note_made_up(order),
            Input::Sending(sending) => self.outbox.take(sending, &mut self.history, act, context.jitter),
        }
        Ok(())
    }

    /// Brings everything that follows from the facts up to date.
    fn derive(&mut self, before: &Self, input: &Input, context: &Context<'_>) {
        let is_payment = !matches!(self.standing, Standing::AliasOf(_));
        self.claimed.take_if(|_| self.standing != Standing::Unconfirmed);
        if is_payment && !input.is_about_delivery() {
            self.moves_whole_units |= context.policy.moves_whole_units();
            self.callback_details.fill_gaps_in(&mut self.facts);
            if self.payment() != before.payment() {
                self.updated_at = context.now.max(self.updated_at);
            }
            if self.reference() != before.reference() {
                self.order.on_new_reference();
            }
            Bookkeeper { movements: &mut self.movements, facts: &self.facts, now: self.active_at }
                .book(&before.facts, moved_at(input, context.now));
            self.decide_approval(context);
            self.plan_lookups(context);
            let causes = causes(self, context);
            self.concerns.review(&causes, &before.concerns, &mut self.history, context.now);
        }
        if is_payment {
            self.announce(self.is_newly_assigned(before), context);
        }
        self.set_expiry(input, context);
    }

    fn set_expiry(&mut self, input: &Input, context: &Context<'_>) {
        let is_unfinished = self.schedule.is_busy()
            || self.owed_update().is_some()
            || self.outbox.head().is_some()
            || self.concerns().next().is_some();
        let when_finished = (!is_unfinished).then(|| self.active_at + context.policy.retention);
        let expiry = self.expiry_as_denied().or(when_finished);
        // Retention is in whole days. A review that wrote for less would write every record that it read.
        let is_close =
            expiry.zip(self.expires_at).is_some_and(|(new, old)| new.since(old).max(old.since(new)) < HOUR);
        if !(is_close && matches!(input, Input::Review)) {
            self.expires_at = expiry;
        }
    }

    fn follow_clock(&mut self, now: Timestamp) {
        let Some(step) = StepBack::since(self.active_at, now) else { return };
        step.past(&mut self.active_at);
        self.facts.timing.step_back(step);
        self.schedule.step_back(step);
        self.outbox.step_back(step);
        self.order.step_back(step);
    }
}

/// When money moved that `input` tells of without naming a refund or a dispute.
fn moved_at(input: &Input, now: Timestamp) -> Timestamp {
    let (facts, received_at) = match input {
        Input::Report { facts, via: Via::Webhook(at), .. } => (Some(&**facts), *at),
        Input::Report { facts, .. } => (Some(&**facts), now),
        Input::Lookup { answer, .. } => (answer.facts(), now),
        _ => (None, now),
    };
    let times = facts.into_iter().flat_map(|facts| [facts.taken_back_at, facts.stated_at]);
    times.flatten().find(|at| !at.is_in_future(now)).unwrap_or(received_at)
}
