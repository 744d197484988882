//! Telling the shop of a payment: each event goes into the outbox, or is withheld there.

use super::{
    approval::{Approval, Withheld},
    news::News,
};
use crate::{
    Timestamp,
    ledger::{
        payment::{policy::Context, record::PaymentRecord},
        record::{Act, Delivery, Event, EventKind, event_id},
    },
    payment::{Payment, Status},
};

impl PaymentRecord {
    /// Appends the events that are due. If the outbox is full they wait, and are announced as it drains.
    pub(crate) fn announce(&mut self, is_newly_assigned: bool, context: &Context<'_>) {
        let payment = self.payment();
        let is_unresolved = self.is_confirmed() && self.schedule.has_kept_somebody_waiting();
        let mut kinds =
            News { payment: &payment, facts: &self.facts, outbox: &self.outbox, is_unresolved }.events();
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
    fn announce_present_state(&mut self, now: Timestamp) {
        let payment = self.payment();
        let kind = match payment.status {
            Status::Approved => self.outbox.if_first(EventKind::Approved).unwrap_or(EventKind::Updated),
            Status::Mismatched => self.outbox.if_first(EventKind::Mismatched).unwrap_or(EventKind::Updated),
            Status::Reversed => EventKind::Reversed,
            Status::Failed if payment.correction.is_some() => EventKind::Corrected,
            Status::Failed => EventKind::Failed,
            Status::Pending => EventKind::Unresolved,
        };
        self.push_event(kind, &payment, Delivery::fresh(now), now);
    }

    fn first_delivery(&mut self, kind: EventKind, payment: &Payment, context: &Context<'_>) -> Delivery {
        let reads_as_money = kind.is_approval() || payment.balance_minor != Some(0);
        if reads_as_money && matches!(self.approval, Approval::Withheld(_)) {
            return Delivery::Withheld;
        }
        // Behind an event that waits for delivery to be switched on, this one waits too, or that one would mislead.
        if context.policy.deliver || self.outbox.head().is_some() {
            return Delivery::fresh(context.now);
        }
        let was_announced = self.outbox.announced.iter().any(|kind| kind.is_approval());
        if kind.is_approval() && !was_announced {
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

    /// Why its approval is withheld, or else its latest event, if either is. A release then sends one event.
    pub fn withheld(&self) -> Option<Withheld> {
        match self.approval {
            Approval::Withheld(why) => Some(why),
            _ => self.is_last_event_withheld().then_some(Withheld::DeliveryOff),
        }
    }

    fn is_last_event_withheld(&self) -> bool {
        self.outbox.events.last().is_some_and(|event| event.delivery == Delivery::Withheld)
    }

    pub(crate) fn decide_approval(&mut self, context: &Context<'_>) {
        let decided = self.approval.decide(&self.facts, self.registration.is_some(), context.policy);
        if matches!((self.approval, decided), (Approval::Withheld(_), Approval::Allowed)) {
            self.allow();
            if self.status().is_collected() || self.is_last_event_withheld() {
                self.announce_present_state(context.now);
            }
        }
        self.approval = decided;
    }

    fn allow(&mut self) {
        if let Approval::Withheld(_) = self.approval {
            self.approval = Approval::Allowed;
            self.outbox.announced.retain(|kind| !kind.is_approval());
        }
    }

    /// The operator releases it.
    pub(crate) fn release(&mut self, act: Act<'_>) {
        if self.withheld().is_some() {
            self.allow();
            self.history.note_act(act, "released");
            self.announce_present_state(act.at);
        }
    }
}
