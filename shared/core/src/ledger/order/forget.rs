//! Erasing a payer from an order, which can have them only in the shop's own words.

use super::record::OrderRecord;
use crate::{Timestamp, contact::Contacts, ledger::history::NoteKind};

impl OrderRecord {
    /// Whether erasing `contacts` would change it.
    pub fn mentions(&self, contacts: &Contacts) -> bool {
        let mut erased = self.clone();
        erased.erase(contacts);
        erased != *self
    }

    pub(super) fn forget(&mut self, contacts: &Contacts, now: Timestamp) {
        self.erase(contacts);
        if !self.is_forgotten {
            self.is_forgotten = true;
            self.history.note(now, NoteKind::Operator, "a payer's details were erased");
        }
    }

    fn erase(&mut self, contacts: &Contacts) {
        self.terms.metadata.iter_mut().for_each(|metadata| metadata.erase(contacts));
        self.history.erase(contacts);
    }
}
