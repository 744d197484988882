//! A copy of the table, and going back to it.

use std::collections::BTreeMap;

use sika_core::{
    AttemptId, Key, Reference, SourceName,
    ledger::{PaymentRecord, attempt::AttemptRecord, order::OrderRecord},
};
use sika_engine::ports::{Slot, Stored};

use crate::{Outside, Received, holdings::Holdings, table::Table, writes::Writes};

/// The table at one moment, with what the checks had noted of it by then.
pub struct Backup {
    payments: BTreeMap<Key, Stored<PaymentRecord>>,
    orders: BTreeMap<Reference, Stored<OrderRecord>>,
    attempts: BTreeMap<AttemptId, Stored<AttemptRecord>>,
    slots: BTreeMap<(SourceName, Slot), Stored<String>>,
    shop: BTreeMap<Key, Vec<Received>>,
    shop_orders: BTreeMap<Reference, Vec<Received>>,
    writes: BTreeMap<Key, Writes>,
    holdings: Holdings,
}

impl Outside {
    /// Copies the table.
    pub fn back_up(&self) -> Backup {
        let state = self.state();
        Backup {
            payments: state.table.items.clone(),
            orders: state.orders.items.clone(),
            attempts: state.attempts.items.clone(),
            slots: state.slots.clone(),
            shop: state.shop.clone(),
            shop_orders: state.shop_orders.clone(),
            writes: state.writes.clone(),
            holdings: state.holdings.clone(),
        }
    }

    /// Switches the functions to `backup`. The queues keep their messages.
    ///
    /// Sika rightly sends again what it sent since the copy, so the checks of order and repeats go back with it. What
    /// the shop has shipped on does not: an event that ships must come with the id that it had before.
    pub fn restore(&self, backup: Backup) {
        self.kill_invocations();
        let state = &mut *self.state();
        state.count("restore");
        (state.table, state.orders) = (Table::of(backup.payments), Table::of(backup.orders));
        (state.attempts, state.slots) = (Table::of(backup.attempts), backup.slots);
        (state.shop, state.shop_orders) = (backup.shop, backup.shop_orders);
        (state.writes, state.holdings) = (backup.writes, backup.holdings);
    }
}
