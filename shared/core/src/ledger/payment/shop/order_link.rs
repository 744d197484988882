//! A payment's side of its order: the update that it owes, and its move to another order.
//!
//! A payment owes its order an update whenever its [share](crate::ledger::Share) changes. Most shops have no order under most
//! references, so the writer first reads whether there is one. If not, nothing is owed, and an order that is
//! registered later finds the payment by itself.

use std::{collections::BTreeSet, fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    search::{Finding, MAX_FITTING, Search, Seeker, Typed},
    share::Share,
};
use crate::{
    Actor, Reference, Timestamp,
    ledger::{
        payment::{policy::Context, record::PaymentRecord},
        record::{Act, Contradiction, NoteKind, StepBack, is_default},
    },
    money::Money,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OrderLink {
    #[serde(rename = "debt", skip_serializing_if = "is_default")]
    owed: Option<OwedUpdate>,
    /// How many times it has come to owe one.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: u32,
    /// The order that it is to go to, until the present one has given the payment up or refused to.
    #[serde(skip_serializing_if = "is_default")]
    pub moving_to: Option<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    mover: Mover,
    /// Who named it. The processor may be the one that ends the move.
    #[serde(skip_serializing_if = "is_default")]
    moved_by: Option<Actor>,
    /// Whether an operator has named the present order.
    #[serde(skip_serializing_if = "is_default")]
    pub is_assigned: bool,
    /// The lower amounts of callbacks, in spite of which an operator has assigned it.
    #[serde(skip_serializing_if = "is_default")]
    pub overruled: Vec<Money>,
    /// Whether the present order is paid although this payment was short, which is then no concern.
    #[serde(skip_serializing_if = "is_default")]
    pub is_made_up: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub search: Search,
    #[serde(skip_serializing_if = "is_default")]
    pub typed: Option<Typed>,
    /// It was stored by a version that promised never to change a reference by itself.
    #[serde(skip_serializing_if = "is_default")]
    pub is_from_before_matching: bool,
}

/// What moves a payment, and so when its present order gives it up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mover {
    /// An operator. An order that has shipped keeps a payment that it needs.
    #[default]
    Operator,
    /// An operator who takes it even from such an order.
    Force,
    /// Sika, because the reference that was typed fits one order. It stays if any order has exactly that reference.
    Match,
}

/// The updates that a payment owes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwedUpdate {
    /// To which orders: its own, and any that it has left.
    pub orders: BTreeSet<Reference>,
    /// Since when. Each new change gives a later time, and so gets a hint of its own.
    pub due: Timestamp,
}

impl OrderLink {
    /// What the payment knew of its order does not hold for another reference.
    pub fn on_new_reference(&mut self) {
        self.is_made_up = false;
        self.search = Search::NotBegun;
    }

    /// A person has named the order of money that no order has counted, so there is none to ask.
    pub fn assign_at_once(&mut self) {
        (self.moving_to, self.mover, self.moved_by) = Default::default();
        self.is_assigned = true;
    }

    pub fn step_back(&mut self, step: StepBack) {
        self.owed.iter_mut().for_each(|owed| step.past(&mut owed.due));
    }
}

impl PaymentRecord {
    /// The updates that it owes to orders.
    pub fn owed_update(&self) -> Option<&OwedUpdate> {
        self.order.owed.as_ref()
    }

    /// How many times it has come to owe one.
    pub fn revision(&self) -> u32 {
        self.order.revision
    }

    /// The orders that would care about the change since `before`, should they be registered.
    pub fn orders_affected(&self, before: Option<&Self>) -> BTreeSet<Reference> {
        let Some(before) = before else { return self.order_reference().into_iter().collect() };
        let (was, is) = (before.order_reference(), self.order_reference());
        let is_same_order = was == is && before.order.moving_to == self.order.moving_to;
        // The order that it is moving to counts too, so that a payment with no reference owes an update as well.
        let orders: BTreeSet<Reference> =
            [was, is, self.order.moving_to.clone()].into_iter().flatten().collect();
        if orders.is_empty() || !is_same_order {
            return orders;
        }
        // The walk after an upgrade marks every payment of a provider, and must not make all their orders count.
        let earlier = Share { moves_whole_units: self.moves_whole_units, ..Share::of(before) };
        if earlier == Share::of(self) { BTreeSet::new() } else { orders }
    }

    /// Makes it owe an update to these [affected orders](Self::orders_affected), if there are any.
    pub fn owe_update(&mut self, orders: BTreeSet<Reference>, now: Timestamp) {
        if !orders.is_empty() {
            self.owe(orders, now);
        }
    }

    /// Makes it owe a search for its order.
    pub fn owe_search(&mut self, now: Timestamp) {
        self.order.search = Search::Due;
        self.owe(BTreeSet::new(), now);
    }

    /// Whether the update that it owes includes a search for its order.
    pub fn owes_search(&self) -> bool {
        self.order.search == Search::Due
    }

    fn owe(&mut self, orders: BTreeSet<Reference>, now: Timestamp) {
        let owed = self.order.owed.get_or_insert(OwedUpdate { orders: BTreeSet::new(), due: Timestamp::MIN });
        owed.orders.extend(orders);
        owed.due = now.max(owed.due + Duration::from_millis(1));
        self.order.revision += 1;
        self.expires_at = None;
    }

    /// Whether it is on its way to another order. It then owes every change to its order, registered or not: a check
    /// before its write could miss an order that is registered, and paid, just after it.
    pub fn is_moving(&self) -> bool {
        self.order.moving_to.is_some()
    }

    /// What is moving it, if it is on its way to another order.
    pub fn mover(&self) -> Option<Mover> {
        self.order.moving_to.as_ref().map(|_| self.order.mover)
    }

    /// The orders were searched for `reference`.
    pub(crate) fn end_search(&mut self, reference: Option<&str>, finding: &Finding, context: &Context<'_>) {
        if reference != self.reference() || self.order.search == Search::Ended {
            return;
        }
        self.order.search = match (Seeker::of(self, context.policy.matching()), finding) {
            (None, _) => Search::NotBegun,
            (Some(_), Finding::OwnOrder) => Search::Ended,
            (Some(seeker), Finding::NoOrder { fitting, .. })
                if fitting.len() == 1 && seeker.can_be_matched() =>
            {
                (self.order.moving_to, self.order.mover) = (fitting.first().cloned(), Mover::Match);
                Search::Ended
            }
            (Some(seeker), Finding::NoOrder { fitting, first_order_at }) => Search::Open {
                fitting: fitting.iter().take(MAX_FITTING).cloned().collect(),
                is_early: seeker.is_early(*first_order_at),
            },
        };
        self.order.owed.take_if(|owed| owed.orders.is_empty());
    }

    /// An operator names `order` as the payment's own, and so accepts its recorded amount.
    pub(crate) fn assign(
        &mut self,
        order: &Reference,
        mover: Mover,
        act: Act<'_>,
    ) -> Result<(), Contradiction> {
        if !self.is_confirmed() {
            return Err(Contradiction::NotConfirmed);
        }
        for said in self.callback_details.in_question(self.facts.amount, &self.order.overruled) {
            self.order.overruled.push(said);
            let note = format!("accepted as recorded, although a callback gives the amount as {said}");
            self.history.note_act(act, &note);
        }
        if self.order_reference().as_ref() != Some(order) {
            self.order.moving_to = Some(order.clone());
            self.order.mover = mover;
            self.order.moved_by = act.by.cloned();
            return Ok(());
        }
        self.order.moving_to = None;
        if !self.order.is_assigned {
            self.arrive_at(order, act);
        }
        Ok(())
    }

    /// Its orders have counted it at `revision`. A change since then is still owed.
    pub(crate) fn end_update(&mut self, revision: u32, is_kept: bool, now: Timestamp) {
        if revision != self.order.revision || self.owes_search() {
            return;
        }
        self.order.owed = None;
        let Some(order) = self.order.moving_to.take() else { return };
        let actor = self.order.moved_by.take();
        let act = Act { at: now, by: actor.as_ref() };
        match std::mem::take(&mut self.order.mover) {
            Mover::Match if is_kept || self.registration.is_some() => {}
            Mover::Match => self.match_to(&order, now),
            Mover::Operator | Mover::Force if is_kept => {
                let note = format!("not assigned to {order}: its order was paid, and needs it");
                self.history.note_act(act, &note);
            }
            Mover::Operator | Mover::Force => self.arrive_at(&order, act),
        }
    }

    fn match_to(&mut self, order: &Reference, now: Timestamp) {
        let text = self.reference().unwrap_or_default().to_owned();
        self.history.note(now, NoteKind::Match, &format!("{text} fits the order {order}, and no other"));
        self.order.typed = Some(Typed { text, matched_at: now });
        self.fixed_reference = Some(order.to_string());
    }

    fn arrive_at(&mut self, order: &Reference, act: Act<'_>) {
        let from = self.reference().filter(|&old| old != order.as_str());
        let from = from.map(|old| format!(", from {old}")).unwrap_or_default();
        self.history.note_act(act, &format!("assigned to the order {order}{from}"));
        self.fixed_reference = Some(order.to_string());
        self.order.is_assigned = true;
    }

    /// Whether an operator has named its order since `before`.
    pub(crate) fn is_newly_assigned(&self, before: &Self) -> bool {
        self.order.is_assigned && (!before.order.is_assigned || self.reference() != before.reference())
    }

    pub(crate) fn note_made_up(&mut self, order: &Reference) {
        self.order.is_made_up |= self.order_reference().as_ref() == Some(order);
    }

    /// The order that it belongs to, should that be registered.
    pub fn order_reference(&self) -> Option<Reference> {
        self.reference().filter(|_| self.is_confirmed())?.to_owned().try_into().ok()
    }
}
