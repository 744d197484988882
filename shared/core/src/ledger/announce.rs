//! Which events a change earns: the difference between the payment now and as its last event has it.

use super::{
    approval::{Approval, Withheld},
    event::{Delivery, Event, EventKind, Told, event_id},
    policy::Context,
    record::PaymentRecord,
};
use crate::{
    Timestamp,
    payment::{Dispute, Payment, Status},
};

impl PaymentRecord {
    /// Appends the events that are due. If the outbox is full they wait, and are announced as it drains.
    pub(super) fn announce(&mut self, is_newly_assigned: bool, context: &Context<'_>) {
        let payment = self.payment();
        let mut kinds = self.new_events(&payment);
        if kinds.is_empty() && is_newly_assigned {
            kinds.push(EventKind::Updated);
        }
        if !self.outbox.has_room_for(kinds.len()) {
            return;
        }
        for kind in kinds {
            let delivery = self.first_delivery(kind, &payment, context);
            self.push_event(kind, &payment, delivery, context.now);
        }
    }

    /// Sends one event that brings up to date a shop from which earlier ones were withheld.
    pub(super) fn announce_present_state(&mut self, now: Timestamp) {
        let payment = self.payment();
        let kind = match payment.status {
            Status::Approved => self.first(EventKind::Approved).unwrap_or(EventKind::Updated),
            Status::Mismatched => self.first(EventKind::Mismatched).unwrap_or(EventKind::Updated),
            Status::Reversed => EventKind::Reversed,
            Status::Failed if payment.correction.is_some() => EventKind::Corrected,
            Status::Failed => EventKind::Failed,
            Status::Pending => EventKind::Unresolved,
        };
        self.push_event(kind, &payment, Delivery::fresh(now), now);
    }

    /// `kind`, unless the payment has had such an event.
    fn first(&self, kind: EventKind) -> Option<EventKind> {
        (!self.outbox.announced.contains(&kind)).then_some(kind)
    }

    fn new_events(&self, now: &Payment) -> Vec<EventKind> {
        let told = self.outbox.events.last().and_then(Event::told);
        let mut kinds: Vec<EventKind> = self.headline(now, told.as_ref()).into_iter().collect();
        if now.status.is_collected() {
            if now.refunded_minor > told.as_ref().map_or(0, |told| told.refunded_minor) {
                kinds.push(EventKind::Refunded);
            }
            if self.has_dispute_news(now, told.as_ref()) {
                kinds.push(EventKind::Disputed);
            }
        }
        let has_changed = told.is_some_and(|told| {
            let is_decided = told.dispute == Some(Dispute::Open) && now.dispute != told.dispute;
            is_decided
                || (told.status, told.balance_minor, &told.reference)
                    != (now.status, now.balance_minor, &now.reference)
        });
        if kinds.is_empty() && has_changed {
            kinds.push(EventKind::Updated);
        }
        kinds
    }

    /// The event that names the payment's status, if that is news.
    fn headline(&self, now: &Payment, told: Option<&Told>) -> Option<EventKind> {
        match now.status {
            Status::Approved => self.first(EventKind::Approved),
            Status::Mismatched => self.first(EventKind::Mismatched),
            Status::Reversed => {
                told.is_none_or(|told| told.status != now.status).then_some(EventKind::Reversed)
            }
            Status::Failed if now.correction.is_some() => {
                told.is_none_or(|told| told.correction.is_none()).then_some(EventKind::Corrected)
            }
            Status::Failed => self.first(EventKind::Failed),
            Status::Pending => {
                let is_unresolved = self.is_confirmed() && self.schedule.has_kept_somebody_waiting();
                self.first(EventKind::Unresolved).filter(|_| is_unresolved)
            }
        }
    }

    /// Whether a dispute has opened, or one has been lost for money that the shop thinks it holds.
    fn has_dispute_news(&self, now: &Payment, told: Option<&Told>) -> bool {
        let has_opened =
            self.facts.returns.open_disputes().any(|open| !self.outbox.open_disputes.contains(&open.id));
        let (chargeback, balance) = match told {
            Some(told) if !matches!(told.status, Status::Pending | Status::Failed) => {
                (told.chargeback_minor, told.balance_minor)
            }
            _ => (0, None),
        };
        has_opened
            || (now.chargeback_minor > chargeback
                && balance.is_none_or(|held| now.balance_minor < Some(held)))
    }

    fn first_delivery(&mut self, kind: EventKind, payment: &Payment, context: &Context<'_>) -> Delivery {
        let is_approval = matches!(kind, EventKind::Approved | EventKind::Mismatched);
        let reads_as_money = is_approval || payment.balance_minor != Some(0);
        if reads_as_money && matches!(self.approval, Approval::Withheld(_)) {
            return Delivery::Withheld;
        }
        // Behind an event that waits for delivery to be switched on, this one waits too, or that one would mislead.
        if context.policy.deliver || self.outbox.head().is_some() {
            return Delivery::fresh(context.now);
        }
        if is_approval && self.first(EventKind::Approved).and(self.first(EventKind::Mismatched)).is_some() {
            self.approval = Approval::Withheld(Withheld::DeliveryOff);
        }
        Delivery::Withheld
    }

    fn push_event(&mut self, kind: EventKind, payment: &Payment, delivery: Delivery, now: Timestamp) {
        let sequence = self.outbox.next_sequence();
        let id = self.event_id(kind, sequence);
        self.outbox.push(Event::new(id, kind, sequence, now, delivery, payment, payment.metadata.as_ref()));
        self.outbox.open_disputes = match payment.status.is_collected() {
            true => self.facts.returns.open_disputes().map(|open| open.id.clone()).collect(),
            false => Vec::new(),
        };
        if delivery == Delivery::Withheld {
            return;
        }
        if payment.balance_minor != Some(0) {
            self.fixed_reference.clone_from(&payment.reference);
        }
        if let Some(settled_at) = payment.settled_at {
            self.facts.timing.note_told(settled_at);
        }
        if self.approval == Approval::Allowed {
            self.facts.timing.close();
        }
    }

    /// An approval's id survives even the loss of the record, so the shop's own check still catches a repeat.
    fn event_id(&self, kind: EventKind, sequence: u32) -> String {
        let mut name = format!("{}\n{}\n{}\n{kind}", self.mode, self.key.source, self.key.transaction_id);
        if kind != EventKind::Approved {
            name += &format!("\n{}\n{sequence}", self.created_at.millis());
        }
        event_id(&name)
    }
}
