//! Erasing a payer from a payment, and keeping them out of it from then on. No money, id or reference changes.

use super::record::PaymentRecord;
use crate::{contact::Contacts, observation::Observation, payment::Payer};

/// Somebody else's details stay: the person may only have made an earlier attempt at this payment.
pub(super) fn erase(record: &mut PaymentRecord, contacts: &Contacts) {
    let details = &mut record.facts.details;
    let contacts = &contacts.with(&details.payer);
    if contacts.are_of(&details.payer) {
        details.payer = Payer::default();
    }
    details.reason.iter_mut().for_each(|reason| contacts.erase_from(reason));
    for said in &mut record.callback_details.0 {
        if let Some(reason) = said.failure.as_mut().and_then(|failure| failure.reason.as_mut()) {
            contacts.erase_from(reason);
        }
        // Whoever has one of a callback's two contacts has the other too.
        if [&said.phone, &said.email].into_iter().flatten().any(|contact| contacts.are_in(contact)) {
            (said.phone, said.email) = (None, None);
        }
    }
    if let Some(metadata) =
        record.registration.as_mut().and_then(|registration| registration.metadata.as_mut())
    {
        metadata.erase(contacts);
    }
    record.outbox.events.iter_mut().for_each(|event| event.erase(contacts));
    record.history.erase(contacts);
}

/// Takes out of `seen` whatever could name an erased payer again. A provider's free text can.
pub(super) fn keep_forgotten(seen: &mut Observation) {
    (seen.phone, seen.email, seen.reason) = (None, None, None);
    seen.callback_details
        .iter_mut()
        .for_each(|said| (said.phone, said.email, said.failure) = (None, None, None));
}
