//! A payment's side of its order: the update that it owes, and its move to another order.
//!
//! A change of a payment's [share](super::Share) is a debt to its order. Most shops have no order under most
//! references, so the writer first reads whether there is one. If not, the debt ends in the write that made it, and
//! an order that is registered later finds the payment by itself.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{NoteKind, OrderWord, Record, Share, clock::StepBack, is_default};
use crate::{Reference, Timestamp, money::Money, time::MINUTE};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct OrderLink {
    /// The orders that would be owed an update if they were registered.
    #[serde(skip_serializing_if = "is_default")]
    unchecked: BTreeSet<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    debt: Option<Debt>,
    /// How many times a debt has fallen due.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: u32,
    /// The order that an operator has named, until the present one has given the payment up or refused to.
    #[serde(skip_serializing_if = "is_default")]
    pub moving_to: Option<Reference>,
    /// Whether an operator has named the present order.
    #[serde(skip_serializing_if = "is_default")]
    pub is_assigned: bool,
    /// The lower amounts of callbacks, in spite of which an operator has assigned it.
    #[serde(skip_serializing_if = "is_default")]
    pub overruled: Vec<Money>,
    #[serde(skip_serializing_if = "is_default")]
    pub word: Option<OrderWord>,
}

/// The updates that a payment owes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Debt {
    /// To which orders: its own, and any that it has left.
    pub orders: BTreeSet<Reference>,
    /// Since when. Each new change gives a later time, and so gets a hint of its own.
    pub due: Timestamp,
}

impl OrderLink {
    pub fn step_back(&mut self, step: StepBack) {
        self.debt.iter_mut().for_each(|debt| step.past(&mut debt.due));
    }

    /// The revision that it has once its unchecked orders are found to be registered. An order that counts the
    /// payment before that check has then seen the very update which the check makes a debt of.
    pub fn revision_once_checked(&self) -> u32 {
        self.revision + u32::from(!self.unchecked.is_empty())
    }

    fn owe(&mut self, orders: impl IntoIterator<Item = Reference>, now: Timestamp) {
        let debt = self.debt.get_or_insert(Debt { orders: BTreeSet::new(), due: Timestamp::MIN });
        debt.orders.extend(orders);
        debt.due = now.max(debt.due + Duration::from_millis(1));
        self.revision += 1;
    }
}

impl Record {
    /// The updates that it owes to orders.
    pub fn debt(&self) -> Option<&Debt> {
        self.order.debt.as_ref()
    }

    /// How many times it has come to owe one.
    pub fn revision(&self) -> u32 {
        self.order.revision
    }

    /// The references for which its writer must find out whether an order is registered.
    pub fn unchecked_orders(&self) -> Vec<Reference> {
        self.order.unchecked.iter().cloned().collect()
    }

    /// Whether a delivery or a lookup is about to write it again. That write can then do the check.
    pub fn is_written_again_soon(&self, now: Timestamp) -> bool {
        [self.outbox.due(), self.lookup_due()].into_iter().flatten().any(|due| due <= now + MINUTE)
    }

    /// Of the [unchecked orders](Self::unchecked_orders), these are `registered`.
    pub fn note_orders(&mut self, registered: Vec<Reference>, now: Timestamp) {
        self.order.unchecked.clear();
        if !registered.is_empty() {
            self.order.owe(registered, now);
            self.expires_at = None;
        }
    }

    /// Notes which orders would care about the change since `before`.
    pub(super) fn link_to_order(&mut self, before: &Self, now: Timestamp) {
        let (was, is) = (before.order_reference(), self.order_reference());
        // The walk after an upgrade marks every payment of a provider, and must not make all their orders count.
        let earlier = Share { moves_whole_units: self.moves_whole_units, ..before.share() };
        if was == is && earlier == self.share() && before.order.moving_to == self.order.moving_to {
            return;
        }
        // An order may have counted the earlier change under the revision that its check would have given.
        self.order.revision = self.order.revision_once_checked();
        let orders = was.into_iter().chain(is);
        if self.order.moving_to.is_some() {
            // A check before this write could miss an order that is registered, and paid, just after it.
            self.order.owe(orders, now);
        } else {
            self.order.unchecked.extend(orders);
        }
    }

    /// An operator names `order` as the payment's own, and so accepts its recorded amount.
    pub(super) fn assign(&mut self, order: &Reference, now: Timestamp) {
        for said in self.amounts_in_question().collect::<Vec<_>>() {
            self.order.overruled.push(said);
            let note = format!("accepted as recorded, although a callback gives the amount as {said}");
            self.history.note(now, NoteKind::Operator, &note);
        }
        if self.order_reference().as_ref() != Some(order) {
            self.order.moving_to = Some(order.clone());
            return;
        }
        self.order.moving_to = None;
        if !self.order.is_assigned {
            self.arrive_at(order, now);
        }
    }

    /// Its orders have counted it at `revision`. A change since then is still owed.
    pub(super) fn end_debt(&mut self, revision: u32, is_listed: bool, now: Timestamp) {
        if revision != self.order.revision {
            return;
        }
        self.order.debt = None;
        let Some(order) = self.order.moving_to.take() else { return };
        if is_listed {
            let note = format!("not assigned to {order}: its order was paid, and needs it");
            self.history.note(now, NoteKind::Operator, &note);
        } else {
            self.arrive_at(&order, now);
        }
    }

    fn arrive_at(&mut self, order: &Reference, now: Timestamp) {
        let from = self.reference().filter(|&old| old != order.as_str());
        let from = from.map(|old| format!(", from {old}")).unwrap_or_default();
        self.history.note(now, NoteKind::Operator, &format!("assigned to the order {order}{from}"));
        self.fixed_reference = Some(order.to_string());
        self.order.is_assigned = true;
    }

    /// Whether an operator has named its order since `before`.
    pub(super) fn is_newly_assigned(&self, before: &Self) -> bool {
        self.order.is_assigned && (!before.order.is_assigned || self.reference() != before.reference())
    }

    pub(super) fn take_word(&mut self, order: &Reference, word: Option<OrderWord>) {
        if self.order_reference().as_ref() == Some(order) {
            self.order.word = word;
        }
    }
}
