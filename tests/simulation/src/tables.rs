//! What happens as each kind of record is read and written: the planted faults, and the checks.

use sika_core::{
    AttemptId, Key, Reference, Timestamp,
    ledger::{PaymentRecord, Storable, attempt::AttemptRecord, order::OrderRecord},
};
use sika_engine::ports::{Loaded, Stored, UnreadableItem};

use crate::{Sabotage, State, table::Table};

/// A kind of record that the simulated table holds.
pub(crate) trait Simulated: Storable {
    fn table(state: &mut State) -> &mut Table<Self>;

    fn read(state: &mut State, key: &Self::Key) -> Option<Stored<Self>>;

    fn read_in_batch(state: &mut State, key: &Self::Key) -> Option<Loaded<Self>>;

    fn on_written(state: &mut State, key: &Self::Key, now: Timestamp);
}

impl Simulated for PaymentRecord {
    fn table(state: &mut State) -> &mut Table {
        &mut state.table
    }

    fn read(state: &mut State, key: &Key) -> Option<Stored<Self>> {
        let mut stored = state.table.items.get(key).cloned()?;
        stored.value.outbox.lease.take_if(|_| state.sabotage == Some(Sabotage::Lease));
        Some(stored)
    }

    fn read_in_batch(state: &mut State, key: &Key) -> Option<Loaded> {
        state.count("payment in a batch read");
        if state.unreadable.contains(key) {
            return Some(Err(UnreadableItem { key: key.clone(), reason: "it is damaged".into() }));
        }
        state.table.items.get(key).cloned().map(Ok)
    }

    fn on_written(state: &mut State, key: &Key, now: Timestamp) {
        if let Some((sabotage, stored)) = state.sabotage.zip(state.table.items.get_mut(key)) {
            sabotage.damage(&mut stored.value);
        }
        state.check_written(key, now);
        state.note_holding(key, now);
    }
}

impl Simulated for OrderRecord {
    fn table(state: &mut State) -> &mut Table<Self> {
        &mut state.orders
    }

    fn read(state: &mut State, reference: &Reference) -> Option<Stored<Self>> {
        let mut stored = state.orders.items.get(reference).cloned()?;
        if let Some(sabotage) = state.sabotage {
            sabotage.distort_order(&mut stored.value);
        }
        Some(stored)
    }

    fn read_in_batch(state: &mut State, reference: &Reference) -> Option<Loaded<Self>> {
        match (state.orders.items.get(reference), state.sabotage) {
            (_, Some(Sabotage::HiddenOrders)) => None,
            (None, Some(Sabotage::PhantomOrders)) => {
                Some(Err(UnreadableItem { key: reference.clone(), reason: "it is a phantom".into() }))
            }
            (stored, _) => stored.cloned().map(Ok),
        }
    }

    fn on_written(state: &mut State, reference: &Reference, now: Timestamp) {
        state.check_order_written(reference, now);
    }
}

impl Simulated for AttemptRecord {
    fn table(state: &mut State) -> &mut Table<Self> {
        &mut state.attempts
    }

    fn read(state: &mut State, id: &AttemptId) -> Option<Stored<Self>> {
        state.attempts.items.get(id).cloned()
    }

    fn read_in_batch(state: &mut State, id: &AttemptId) -> Option<Loaded<Self>> {
        let mut stored = Self::read(state, id)?;
        if let Some(sabotage) = state.sabotage {
            sabotage.distort_attempt(&mut stored.value);
        }
        Some(Ok(stored))
    }

    fn on_written(_: &mut State, _: &AttemptId, _: Timestamp) {}
}
