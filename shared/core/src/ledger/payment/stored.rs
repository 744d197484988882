//! A payment as one of the records that the table keeps.

use serde::Serialize;

use super::{forget::erase, input::Input, record::PaymentRecord, upgrade::upgrade};
use crate::{
    Key, Timestamp,
    contact::Contacts,
    ledger::record::{Concern, Event, History, Index, InvalidRecord, Outbox, Partition, Record, Storable},
    pay_link::PayLinks,
    payment::Status,
    text::plain_form,
};

impl Storable for PaymentRecord {
    type Key = Key;
    type Status = Status;

    const NOUN: &'static str = "payment";

    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord> {
        upgrade(format, text)
    }

    fn key(&self) -> &Key {
        &self.key
    }

    fn status(&self) -> Status {
        self.status()
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn active_at(&self) -> Timestamp {
        self.active_at
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }

    fn position(&self, index: Index) -> Option<(Partition, Timestamp)> {
        let whole = |at: Option<Timestamp>| Some((index.whole(), at?));
        let by_value = |value: Option<&str>| Some((index.under(value?), self.created_at));
        let update_due = self.owed_update().map(|owed| owed.due);
        if self.alias_of().is_some() && !matches!(index, Index::LookupDue | Index::DeliveryDue) {
            return None;
        }
        match index {
            Index::Created => whole(self.is_confirmed().then_some(self.created_at)),
            Index::Reference => {
                // Most are confirmed by their first lookup, and so cost no write for their claim.
                let claimed = self.claimed.as_ref().filter(|_| self.schedule.tried_at().is_some());
                let claiming = || Some(Partition::claiming(&plain_form(claimed?.reference.as_ref()?)));
                Some((self.reference().map(Partition::of_reference).or_else(claiming)?, self.created_at))
            }
            Index::ProviderReference => by_value(self.facts.details.provider_reference.as_deref()),
            Index::Payer => by_value(self.facts.details.payer.phone.as_deref()),
            Index::LookupDue => match self.schedule.waits_for_key_until() {
                Some(until) if update_due.is_none() => {
                    Some((Partition::waiting_for_key(&self.key.source), until))
                }
                _ => whole(self.schedule.due_by().into_iter().chain(update_due).min()),
            },
            Index::DeliveryDue => self.outbox.position(),
            Index::Collected => whole(self.movements.first().map(|movement| movement.at)),
            Index::Revised => whole(self.movements.iter().skip(1).map(|movement| movement.at).max()),
            Index::Attention => whole(self.concerns.latest()),
        }
    }

    fn erase(&mut self, contacts: &Contacts) {
        erase(self, contacts);
    }
}

impl Record for PaymentRecord {
    type Input = Input;

    fn public(&self, _: Option<&PayLinks>) -> impl Serialize {
        self.payment()
    }

    fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    fn event_body(&self, event: &Event) -> String {
        event.body(self.registration.as_ref().and_then(|registration| registration.metadata.as_ref()))
    }

    fn concerns(&self) -> impl Iterator<Item = &Concern> {
        self.concerns.open()
    }

    fn history(&self) -> &History {
        &self.history
    }

    fn is_forgotten(&self) -> bool {
        self.is_forgotten
    }
}
