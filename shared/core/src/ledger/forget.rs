//! Erasing a payer from a payment, and keeping them out of it from then on. No money, id or reference changes.

use super::{history::NoteKind, record::PaymentRecord};
use crate::{Timestamp, contact::Contacts, observation::Observation, payment::Payer};

impl PaymentRecord {
    /// Whether erasing `contacts` would change it.
    pub fn mentions(&self, contacts: &Contacts) -> bool {
        let mut erased = self.clone();
        erased.erase(contacts);
        erased != *self
    }

    /// What its provider has said that can name a payer, a line for each.
    pub fn text_about_payer(&self) -> String {
        let details = &self.facts.details;
        let claimed = self.callback_details.0.iter().flat_map(|said| [&said.phone, &said.email]);
        let texts = [&details.payer.phone, &details.payer.email, &details.reason].into_iter().chain(claimed);
        texts.flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn forget(&mut self, contacts: &Contacts, now: Timestamp) {
        self.erase(contacts);
        if !self.is_forgotten {
            self.is_forgotten = true;
            self.history.note(now, NoteKind::Operator, "a payer's details were erased");
        }
    }

    /// Somebody else's details stay: the person may only have made an earlier attempt at this payment.
    fn erase(&mut self, contacts: &Contacts) {
        let details = &mut self.facts.details;
        let contacts = &contacts.with(&details.payer);
        if contacts.are_of(&details.payer) {
            details.payer = Payer::default();
        }
        details.reason.iter_mut().for_each(|reason| contacts.erase_from(reason));
        for said in &mut self.callback_details.0 {
            if let Some(reason) = said.failure.as_mut().and_then(|failure| failure.reason.as_mut()) {
                contacts.erase_from(reason);
            }
            // Whoever has one of a callback's two contacts has the other too.
            if [&said.phone, &said.email].into_iter().flatten().any(|contact| contacts.are_in(contact)) {
                (said.phone, said.email) = (None, None);
            }
        }
        if let Some(metadata) =
            self.registration.as_mut().and_then(|registration| registration.metadata.as_mut())
        {
            metadata.erase(contacts);
        }
        self.outbox.events.iter_mut().for_each(|event| event.erase(contacts));
        self.history.erase(contacts);
    }

    /// Takes out of `seen` whatever could name an erased payer again. A provider's free text can.
    pub(super) fn keep_forgotten(&self, seen: &mut Observation) {
        if self.is_forgotten {
            (seen.phone, seen.email, seen.reason) = (None, None, None);
            seen.callback_details
                .iter_mut()
                .for_each(|said| (said.phone, said.email, said.failure) = (None, None, None));
        }
    }
}
