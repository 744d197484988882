//! The one way in for what a provider says, whether by webhook, list or lookup.

use super::claims::describe;
use crate::{
    Timestamp,
    ledger::{
        payment::{
            facts::{Authority, Weighing},
            forget::keep_forgotten,
            input::Via,
            policy::{Context, LookupAccess},
            record::{PaymentRecord, Standing},
        },
        record::{ConcernKind, NoteKind},
    },
    observation::{AdjustmentKind, AdjustmentState, Claimed, Observation, Outcome, Prospect},
    phone,
    report::Claim,
    text::{self, MAX_REFERENCE_BYTES},
};

impl PaymentRecord {
    /// `seen` as the rules take it: with no time that is yet to come, its phone number read by the source's country,
    /// and nothing of an erased payer.
    pub(crate) fn prepare(&self, seen: &Observation, context: &Context<'_>) -> Observation {
        let mut seen = seen.clone().without_future_times(context.now);
        if let Some(country) = context.policy.source.as_ref().and_then(|source| source.country) {
            seen.phone = seen.phone.and_then(|number| phone::e164(&number, Some(country)));
        }
        if self.is_forgotten {
            keep_forgotten(&mut seen);
        }
        seen
    }

    /// A webhook or a row of a list: it moves the payment forward or not at all, and may raise a question.
    pub(crate) fn receive(
        &mut self,
        seen: &Observation,
        claim: Option<&Claim>,
        via: Via,
        context: &Context<'_>,
    ) {
        let seen = &self.prepare(seen, context);
        let (at, note_kind) = match via {
            Via::Webhook(at) => (at, NoteKind::Webhook),
            Via::List => (context.now, NoteKind::List),
        };
        let before = self.clone();
        let says_success = seen.outcome == Some(Outcome::Approved) && !seen.has_money_going_back();
        if via != Via::List && (says_success || claim.is_some_and(Claim::is_of_success)) {
            self.facts.timing.note_success_webhook(seen.stated_at.unwrap_or(at));
        }
        let weighing = self.record_facts(seen, Authority::Forward, at, context);
        self.note_unpaid(seen, at, self.facts != before.facts, context);

        if let Some(said) = &seen.callback_details {
            self.callback_details.keep(said, self.facts.amount, &self.order.overruled);
        }
        if let Some(said) = seen.claimed.as_ref().filter(|_| !self.is_confirmed() && self.claimed.is_none()) {
            let reference = said.reference.as_ref().map(|text| text::tidy(text, MAX_REFERENCE_BYTES));
            self.claimed = Some(Claimed { amount: said.amount, reference });
        }
        let question = self.question_raised_by(seen, via, &weighing, &before);
        for claim in claim.map(Claim::tidy).into_iter().chain(question) {
            self.record_claim(claim, context);
        }
        // A list also holds abandoned checkouts, and a refund says nothing of a customer who is waiting.
        let says_pending = claim == Some(&Claim::Outcome(Outcome::Pending));
        if says_pending
            || (via != Via::List && before.facts.reported == Outcome::Pending && !seen.has_money_going_back())
        {
            self.schedule.on_awaited();
        }
        if *self != before {
            self.history.note(at, note_kind, &describe(seen, claim));
        }
    }

    /// Weighs `seen` against the facts, and notes what a person should know of it.
    pub(crate) fn record_facts(
        &mut self,
        seen: &Observation,
        authority: Authority,
        at: Timestamp,
        context: &Context<'_>,
    ) -> Weighing {
        let (outcome, returns, concerns) =
            (self.facts.reported, self.facts.returns.clone(), self.concerns.clone());
        let was_only_entered = self.facts.is_only_entered();
        self.check_reference(seen, context);
        let weighing = self.facts.merge(seen, authority, at);
        if was_only_entered && self.facts.was_reported_paid() {
            self.concerns.keep_only(ConcernKind::Disagreement, &[]);
        }

        if seen.outcome.is_some() || self.facts.was_collected() {
            self.standing = Standing::Confirmed;
        }
        self.claims.drop_known(&self.facts);
        for disagreement in &weighing.disagreements {
            self.concerns.raise(ConcernKind::Disagreement, disagreement, context.now);
        }
        if let Some(unclear) = &seen.unclear {
            self.concerns.raise(ConcernKind::Unclear, unclear, context.now);
        }
        if self.facts.reported != outcome || self.facts.returns != returns || self.concerns != concerns {
            self.schedule.on_news(context.now);
        }
        weighing
    }

    /// Notes when the provider last called the payment unpaid. A list shows the same row for minutes, so a report
    /// with no other news counts only if it is the first since the source's start.
    pub(crate) fn note_unpaid(
        &mut self,
        seen: &Observation,
        at: Timestamp,
        is_news: bool,
        context: &Context<'_>,
    ) {
        let at = seen.stated_at.unwrap_or(at);
        let start = context.policy.start();
        let is_first_since_start =
            start.is_some_and(|start| at >= start && !self.facts.timing.was_unpaid_since(start));
        // A final failure says nothing: it is also how a list shows a payment that was collected and then corrected.
        let says_unpaid = match seen.outcome {
            Some(Outcome::Failed) => seen.prospect != Prospect::OneAttempt,
            other => other == Some(Outcome::Pending),
        };
        if says_unpaid && !self.facts.was_reported_paid() && (is_news || is_first_since_start) {
            self.facts.timing.note_unpaid(at);
        }
    }

    /// Once the reference is fixed, a provider that names another order may mean that the wrong one has shipped.
    fn check_reference(&mut self, seen: &Observation, context: &Context<'_>) {
        let Some(fixed) = &self.fixed_reference else { return };
        let details = &self.facts.details;
        let fallback = seen.fallback_reference.as_ref().filter(|_| details.reference.is_none());
        let Some(named) = seen.reference.as_ref().or(fallback) else { return };
        let named = text::tidy(named, MAX_REFERENCE_BYTES);
        let is_known = [Some(fixed), details.reference.as_ref(), details.fallback_reference.as_ref()]
            .into_iter()
            .flatten()
            // A reference that an earlier version stored can have a space in place of a control character at its end.
            .any(|known| known.trim().eq_ignore_ascii_case(named.trim()));
        // The provider's first value is often its own, beside the one that the shop registered.
        let is_first_beside_registered =
            details.reference().is_none() && self.registered_reference().is_some();
        let matching = context.policy.matching();
        let is_typed_for_it = matching.is_typed() && matching.fits(&named, fixed);
        if !is_known && !is_first_beside_registered && !is_typed_for_it {
            let detail = format!("the provider now gives the reference {named}; the shop was told {fixed}");
            self.concerns.raise(ConcernKind::ReferenceChanged, &detail, context.now);
        }
    }

    /// What a report leaves for a lookup to settle, besides its own claim.
    fn question_raised_by(
        &self,
        seen: &Observation,
        via: Via,
        weighing: &Weighing,
        before: &Self,
    ) -> Option<Claim> {
        let (facts, was) = (&self.facts, &before.facts);
        let failed =
            |record: &Self| record.facts.returns.all(AdjustmentKind::Refund, AdjustmentState::Undone).count();
        if weighing.is_held_back
            || (failed(self) > failed(before) && facts.returns.awaits_total(facts.amount))
        {
            return Some(Claim::MoneyMoved);
        }
        let outcome_moved_to = |outcome| facts.reported == outcome && was.reported != outcome;
        let went_back = facts.returns != was.returns
            || outcome_moved_to(Outcome::Reversed)
            || outcome_moved_to(Outcome::Corrected);
        // A list is not checked upstream, so "pending" there is only old.
        let is_behind = weighing.is_behind && !(via == Via::List && seen.outcome == Some(Outcome::Pending));
        // A list shows a corrected payment as simply failed, and a final failure is never asked about again.
        let may_be_corrected =
            via == Via::List && outcome_moved_to(Outcome::Failed) && facts.prospect == Prospect::OneAttempt;
        (went_back || is_behind || may_be_corrected || self.concerns != before.concerns)
            .then_some(Claim::Changed)
    }

    /// A claim records nothing but the need to ask.
    pub(crate) fn record_claim(&mut self, claim: Claim, context: &Context<'_>) {
        let lookups = self.lookups(context);
        if claim.is_known_to(&self.facts) {
            return;
        }
        if claim == Claim::PaidAskFirst && lookups != LookupAccess::Possible {
            // The question stays open: a key that comes later can still show whose alias this id is.
            self.let_claim_stand(Outcome::Approved, context);
        } else {
            self.claims.add(claim);
        }
        if lookups != LookupAccess::Never {
            self.schedule.on_question(context.now);
        }
    }

    /// Records a claimed outcome that no lookup can confirm.
    pub(crate) fn let_claim_stand(&mut self, outcome: Outcome, context: &Context<'_>) {
        let seen = Observation {
            outcome: Some(outcome),
            prospect: Prospect::MoreAttempts,
            amount: self.facts.stated_amount(),
            fee_minor: self.facts.details.fee_minor,
            ..Default::default()
        };
        self.record_facts(&seen, Authority::Forward, context.now, context);
    }
}
