//! Erasing a payer from a payment, and keeping them out of it from then on. No money, id or reference changes.

use super::record::PaymentRecord;
use crate::{contact::Contacts, ledger::record::Event, observation::Observation, payment::Payer};

/// Somebody else's details stay: the person may only have made an earlier attempt at this payment.
pub(super) fn erase(record: &mut PaymentRecord, contacts: &Contacts) {
    let details = &mut record.facts.details;
    let contacts = &contacts.with(&details.payer);
    if contacts.are_of(&details.payer) {
        details.payer = Payer::default();
        record.callback_details.0.iter_mut().for_each(|said| said.name = None);
    }
    details.reason.iter_mut().for_each(|reason| contacts.erase_from(reason));
    for said in &mut record.callback_details.0 {
        if let Some(reason) = said.failure.as_mut().and_then(|failure| failure.reason.as_mut()) {
            contacts.erase_from(reason);
        }
        // Whoever has one of a callback's two contacts has the other too.
        if [&said.phone, &said.email].into_iter().flatten().any(|contact| contacts.are_in(contact)) {
            (said.phone, said.email, said.name) = (None, None, None);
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

/// The person is known to be in this payment. So a name in it is taken for theirs, unless it comes with the number
/// or the address of somebody else.
pub(super) fn erase_lone_name(record: &mut PaymentRecord) {
    let payer = &mut record.facts.details.payer;
    if payer.phone.is_none() && payer.email.is_none() {
        payer.name = None;
        record.callback_details.0.iter_mut().for_each(|said| said.name = None);
        record.outbox.events.iter_mut().for_each(Event::erase_name);
    }
}

/// Takes out of `seen` whatever could name an erased payer again. A provider's free text can.
pub(super) fn keep_forgotten(seen: &mut Observation) {
    (seen.phone, seen.email, seen.name, seen.reason) = (None, None, None, None);
    seen.callback_details
        .iter_mut()
        .for_each(|said| (said.phone, said.email, said.name, said.failure) = (None, None, None, None));
}
