//! Which events a change earns: the difference between the order now and as the shop was told it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{apply::OrderContext, life::State, record::OrderRecord};
use crate::ledger::record::{Delivery, Event, EventKind, Record, event_id, is_default};

/// An order's events list its payments, so they are bounded by size as well as by number.
const ROOM_BYTES: usize = 48 * 1024;

/// The order as the shop's events have left them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Told {
    paid_minor: i64,
    excess_minor: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    state: State,
}

impl OrderRecord {
    /// Appends the events that are due. If the outbox is full, all but `order.paid` wait and are merged.
    pub(super) fn announce(&mut self, context: &OrderContext<'_>) {
        let (paid_minor, excess_minor) = (self.paid_minor(), self.excess_minor());
        self.told.excess_minor = self.told.excess_minor.min(excess_minor);
        if self.paid_at.is_some() && !self.outbox.announced.contains(&EventKind::OrderPaid) {
            self.push_event(EventKind::OrderPaid, context);
            self.told = Told { paid_minor, state: State::Open, ..self.told };
        }
        if let Some(kind) = self.new_event().filter(|_| self.has_room()) {
            self.push_event(kind, context);
            self.told = Told { paid_minor, excess_minor, state: self.life.state };
        }
    }

    fn new_event(&self) -> Option<EventKind> {
        let change = self.paid_minor() - self.told.paid_minor;
        let was_ever_covered = self.paid_at.is_some();
        if self.life.state != self.told.state {
            Some(match self.life.state {
                State::Open => EventKind::OrderUpdated,
                State::Cancelled => EventKind::OrderCancelled,
                State::Expired => EventKind::OrderExpired,
            })
        } else if change > 0 && self.is_closed() {
            Some(EventKind::OrderPaidLate)
        } else if self.excess_minor() > self.told.excess_minor {
            Some(EventKind::OrderOverpaid)
        } else if change > 0 && !was_ever_covered {
            Some(EventKind::OrderUnderpaid)
        } else if change < 0 && was_ever_covered && !self.is_covered() {
            Some(EventKind::OrderRefunded)
        } else {
            (change != 0).then_some(EventKind::OrderUpdated)
        }
    }

    fn has_room(&self) -> bool {
        let owed = self.outbox.events.iter().filter(|event| event.delivery.is_owed());
        self.outbox.has_room_for(1) && owed.map(Event::bytes).sum::<usize>() < ROOM_BYTES
    }

    /// Only money that the shop may be told of counts, so no event of an order is withheld. It waits while delivery is off.
    fn push_event(&mut self, kind: EventKind, context: &OrderContext<'_>) {
        let (sequence, now) = (self.outbox.next_sequence(), context.now);
        while self.outbox.events.iter().map(Event::bytes).sum::<usize>() >= ROOM_BYTES
            && self.outbox.cut_one().is_some()
        {}
        let (id, metadata) = (self.event_id(kind, sequence), self.terms.metadata.as_ref());
        let event =
            Event::new(id, kind, sequence, now, Delivery::fresh(now), &self.public(context.links), metadata);
        self.outbox.push(event);
    }

    /// The id of `order.paid` survives the loss of the record, whichever payments cover the order afterwards. So the
    /// shop's own check of ids still catches a repeat.
    fn event_id(&self, kind: EventKind, sequence: u32) -> String {
        let mut name = format!("{}\n{kind}\n{}", self.mode, self.reference);
        if kind != EventKind::OrderPaid {
            name += &format!("\n{}\n{sequence}", self.created_at.millis());
        }
        event_id(&name)
    }
}
