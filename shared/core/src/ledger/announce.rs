//! Which events a change earns: the difference between the payment now and as the shop was last told.

use sha2::{Digest, Sha256};

use super::{Context, Delivery, Event, EventKind, Record};
use crate::payment::{Payment, Status};

impl Record {
    /// Appends the events that are due. If the outbox is full they wait, and are announced as it drains.
    pub(super) fn announce(&mut self, payment: &Payment, context: &Context<'_>) {
        let kinds = self.news(payment);
        if !self.outbox.has_room_for(kinds.len()) {
            return;
        }
        for kind in kinds {
            let sequence = self.outbox.events.last().map_or(1, |last| last.sequence + 1);
            self.outbox.push(Event {
                id: self.event_id(kind, sequence),
                kind,
                sequence,
                at: context.now,
                delivery: if self.withholds(kind, context) {
                    Delivery::Withheld
                } else {
                    Delivery::fresh(context.now)
                },
                has_metadata: payment.metadata.is_some(),
                payment: Payment { metadata: None, ..payment.clone() },
            });
        }
    }

    fn news(&self, now: &Payment) -> Vec<EventKind> {
        let told = self.outbox.events.last().map(|event| &event.payment);
        let first = |kind| (!self.outbox.announced.contains(&kind)).then_some(kind);
        let headline = match now.status {
            Status::Approved => first(EventKind::Approved),
            Status::Mismatched => first(EventKind::Mismatched),
            Status::Reversed => {
                told.is_none_or(|told| told.status != now.status).then_some(EventKind::Reversed)
            }
            Status::Failed if now.correction.is_some() => {
                told.is_none_or(|told| told.correction.is_none()).then_some(EventKind::Corrected)
            }
            Status::Failed => first(EventKind::Failed),
            Status::Pending => first(EventKind::Unresolved).filter(|_| self.is_unresolved()),
        };
        let refunded =
            now.status.is_collected() && now.refunded_minor > told.map_or(0, |told| told.refunded_minor);
        let changed = told.is_some_and(|told| {
            (told.status, told.balance_minor, &told.reference)
                != (now.status, now.balance_minor, &now.reference)
        });

        let mut kinds: Vec<EventKind> =
            headline.into_iter().chain(refunded.then_some(EventKind::Refunded)).collect();
        if kinds.is_empty() && changed {
            kinds.push(EventKind::Updated);
        }
        kinds
    }

    /// Another system handled an old payment's approval, so nothing that reads as that approval may be sent.
    fn withholds(&self, kind: EventKind, context: &Context<'_>) -> bool {
        let start_at = context.policy.source.as_ref().and_then(|source| source.start_at);
        let is_old = start_at.zip(self.facts.made_at).is_some_and(|(start_at, made_at)| made_at < start_at);
        let last = self.outbox.events.last();
        let follows_withheld =
            last.is_some_and(|e| e.delivery == Delivery::Withheld && e.payment.status.is_collected());
        match kind {
            _ if !context.policy.deliver => true,
            EventKind::Approved | EventKind::Mismatched => is_old || follows_withheld,
            EventKind::Updated => follows_withheld,
            _ => false,
        }
    }

    /// An approval's id survives even the loss of the record, so the shop's own check still catches a repeat.
    fn event_id(&self, kind: EventKind, sequence: u32) -> String {
        let mut name = format!("{}\n{}\n{}\n{kind}", self.mode, self.key.source, self.key.transaction_id);
        if kind != EventKind::Approved {
            name += &format!("\n{}\n{sequence}", self.created_at.millis());
        }
        format!("evt_{}", hex::encode(&Sha256::digest(name)[..16]))
    }
}
