//! The counts of one order take turns within a process.
//!
//! Only one of several counts that run together can be stored, and each of them reads every payment. In turns, the
//! first reads them all, and the others find that their work is done. Nothing relies on this for safety: counts in
//! different processes still race, and the conditional write decides.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use futures::lock::{Mutex as Turn, OwnedMutexGuard};
use sika_core::Reference;

/// The orders that this process is counting.
#[derive(Default)]
pub(crate) struct Turns(Mutex<BTreeMap<Reference, Weak<Turn<()>>>>);

impl Turns {
    /// Waits until nobody else has the turn for `order`. The turn lasts as long as the result.
    pub async fn take(&self, order: &Reference) -> OwnedMutexGuard<()> {
        self.turn_for(order).lock_owned().await
    }

    fn turn_for(&self, order: &Reference) -> Arc<Turn<()>> {
        let mut turns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(order).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(order.clone(), Arc::downgrade(&turn));
        turn
    }
}
