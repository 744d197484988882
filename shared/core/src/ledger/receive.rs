//! What Sika does on being told something: by a webhook, a list or the merchant.

use super::{
    Context, Contradiction, NoteKind, Record, Registration,
    facts::{Authority, MAX_REFUNDS},
    history::describe,
};
use crate::{
    Timestamp,
    observation::{News, Notice, Observation, Outcome},
    text,
};

impl Record {
    /// A signed webhook or a list item: it moves the payment forward or not at all.
    pub(super) fn record_facts(
        &mut self,
        seen: &Observation,
        via: NoteKind,
        at: Timestamp,
        context: &Context<'_>,
    ) {
        self.refresh_abilities(context);
        let mut facts = self.facts.clone();
        let verdict = facts.merge(seen, Authority::Forward, at);
        let moves_money = (facts.outcome, facts.refunded()) != (self.facts.outcome, self.facts.refunded());
        let is_news = self.unconfirmed || facts != self.facts;
        // A list is not checked upstream, so "pending" there is only old.
        let behind = verdict.behind && !(via == NoteKind::List && seen.outcome == Some(Outcome::Pending));
        let only_prompts = self.watch.lookups_only && moves_money;
        let disputes = verdict.disagreement.is_some() && verdict.disagreement != self.flag;
        // A list shows a corrected payment as simply failed, and a final failure is never asked about again.
        let may_be_corrected =
            via == NoteKind::List && moves_money && facts.outcome == Outcome::Failed && !facts.may_succeed;
        let prompts = self.watch.can_ask
            && (verdict.took_back || behind || only_prompts || disputes || may_be_corrected);

        self.watch.awaited |= via == NoteKind::Webhook && self.facts.outcome == Outcome::Pending;
        if is_news || prompts || disputes {
            self.history.note(at, via, &describe(seen));
        }
        if is_news && !only_prompts {
            (self.facts, self.unconfirmed) = (facts, false);
            if moves_money {
                self.watch.restart(context.now);
            }
        }
        if prompts {
            self.watch.prompt(context.now);
        }
        self.raise(verdict.disagreement, context.now);
    }

    /// A prompt: it records nothing but the need to ask.
    pub(super) fn record_notice(
        &mut self,
        prompt: &Notice,
        via: NoteKind,
        at: Timestamp,
        context: &Context<'_>,
    ) {
        if let Some(id) = prompt.refund_id.as_ref().filter(|_| self.watch.refund_ids.len() < MAX_REFUNDS) {
            self.watch.refund_ids.insert(text::tidy(id, text::MAX_TEXT_BYTES));
        }
        self.refresh_abilities(context);
        if self.facts.outcome != Outcome::Pending && prompt.claims == Some(self.facts.outcome) {
            return;
        }
        if self.watch.can_ask {
            let claim = prompt.claims.map_or("something changed".into(), |outcome| text::word(&outcome));
            self.history.note(at, via, &format!("says {claim}; asking the provider"));
            self.watch.awaited = true;
            self.watch.failure_claimed |= prompt.failure_stands;
            return self.watch.prompt(context.now);
        }
        let is_short = self.facts.balance() < self.facts.amount.map(|amount| amount.minor);
        let movement = match prompt.news {
            Some(News::TakenBack) => "taken back",
            Some(News::GivenBack) if is_short => "given back",
            _ => return,
        };
        let key = context.policy.source.as_ref().map_or("", |source| &source.key_variable);
        self.raise(
            Some(format!("the provider says money was {movement}; set {key} and refresh")),
            context.now,
        );
    }

    pub(super) fn register(
        &mut self,
        registration: &Registration,
        context: &Context<'_>,
    ) -> Result<(), Contradiction> {
        let earlier = self.registration.clone();
        self.registration.get_or_insert_default().merge(registration)?;
        if self.registration == earlier {
            return Ok(());
        }
        self.refresh_abilities(context);
        self.unconfirmed = false;
        if self.facts.outcome == Outcome::Pending {
            self.watch.awaited = true;
            self.watch.restart(context.now);
        }
        let expected = registration.amount_minor.zip(registration.currency);
        let detail =
            expected.map_or("no amount".into(), |(minor, c)| format!("expecting {c} {}", c.format(minor)));
        self.history.note(context.now, NoteKind::Registration, &detail);
        Ok(())
    }
}
