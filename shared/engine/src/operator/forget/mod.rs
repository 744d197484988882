//! Erasing a payer, and keeping the money records.
//!
//! A number can stand where no index shows it: in a callback, an earlier attempt, the shop's metadata or a webhook
//! that was ignored. So the whole table is read.

mod payer;

use std::collections::BTreeSet;

use futures::future::try_join_all;
use sika_core::{
    Key, LedgerKey, Reference,
    contact::Contacts,
    ledger::{
        Input, PaymentRecord, Storable,
        attempt::{AttemptInput, AttemptRecord},
        order::OrderInput,
    },
    logged::{Logged, Place},
    time::Window,
};

use super::search::Search;
use crate::{
    error::Error,
    ports::{SCAN_PARTS, Scanned, Stored},
    store::{Marks, Store, WAIT_AFTER_MARKING},
};

pub use payer::{Contact, Person, Unclear};

const PAGE: usize = 100;

/// What an erasure did, and what it could not do.
#[derive(Debug, Default)]
pub struct Erasure {
    /// The payments that the payer was erased from.
    pub payments: BTreeSet<Key>,
    /// The same for orders.
    pub orders: BTreeSet<Reference>,
    /// How many attempts it was erased from.
    pub attempts: usize,
    /// How many webhooks lost their bodies.
    pub webhooks: usize,
    /// The payments and orders whose id or reference holds the number or the address. Those cannot change.
    pub still_named: BTreeSet<String>,
    /// The records that could not be read, each with why.
    pub unreadable: Vec<String>,
}

/// What a scan has found of one payer.
#[derive(Default)]
struct Traces {
    erasure: Erasure,
    /// The payments that have the payer's own number or address.
    own: BTreeSet<Key>,
    attempts: Vec<Stored<AttemptRecord>>,
    logged: Vec<Logged>,
}

impl Traces {
    fn take(&mut self, page: Scanned, contacts: &Contacts) {
        for loaded in page.payments {
            match loaded {
                Ok(stored) => self.take_payment(&stored.value, contacts),
                Err(item) => self.erasure.unreadable.push(item.to_string()),
            }
        }
        for loaded in page.orders {
            match loaded.map(|stored| stored.value) {
                Ok(order) => {
                    if contacts.are_part_of(order.reference.as_str()) {
                        self.erasure.still_named.insert(format!("the order {}", order.reference));
                    }
                    self.erasure.orders.extend(order.mentions(contacts).then_some(order.reference));
                }
                Err(item) => self.erasure.unreadable.push(item.to_string()),
            }
        }
        for loaded in page.attempts {
            match loaded {
                Ok(stored) => self.attempts.extend(stored.value.mentions(contacts).then_some(stored)),
                Err(item) => self.erasure.unreadable.push(item.to_string()),
            }
        }
        for entry in page.logged.into_iter().filter(|entry| entry.mentions(contacts)) {
            self.erasure.payments.extend(entry.key.payment());
            self.logged.push(entry);
        }
    }

    fn take_payment(&mut self, record: &PaymentRecord, contacts: &Contacts) {
        let payment = record.payment();
        let names = [
            Some(payment.transaction_id.as_str()),
            record.reference(),
            payment.provider_reference.as_deref(),
        ];
        if names.into_iter().flatten().any(|name| contacts.are_part_of(name)) {
            self.erasure.still_named.insert(format!("the payment {}", record.key));
        }
        if record.mentions(contacts) {
            self.erasure.payments.insert(record.key.clone());
        }
        if contacts.are_of(&payment.payer) {
            self.own.insert(record.key.clone());
        }
    }
}

/// Works out who a payer is, and erases them.
#[derive(Clone, Copy)]
pub struct Eraser<'a> {
    store: &'a Store,
    search: Search<'a>,
}

impl<'a> Eraser<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store, search: Search::new(store) }
    }

    /// Erases `person`, and marks them with the ledger's `key`. `progress` is told how many more items have been
    /// read. If it is cut short, doing it again ends it.
    pub async fn forget(
        &self,
        person: &Person,
        key: &LedgerKey,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Erasure, Error> {
        let contacts = &person.contacts;
        let marks = Marks::of(self.store);
        marks.put_contacts(contacts, key).await?;
        self.store.ports().clock.sleep(WAIT_AFTER_MARKING).await;
        let Traces { mut erasure, own, attempts, logged } = self.trace(contacts, progress).await?;
        erasure.attempts = attempts.len();
        for attempt in attempts {
            self.store.write_attempt(attempt, &AttemptInput::Forget(contacts.clone())).await?;
        }

        for reference in &erasure.orders {
            self.store.write_order(reference, &OrderInput::Forget(contacts.clone())).await?;
        }
        // Each step goes before the one that would leave a second run no way to find it.
        for payment in erasure.payments.difference(&own).chain(&own) {
            erasure.webhooks += self.forget_in_payment(payment, contacts).await?;
        }
        for entry in logged.into_iter().filter(|entry| entry.key.payment().is_none()) {
            if let Some(body) = &entry.body {
                marks.put_body(body, key).await?;
            }
            self.store.ports().log.put_logged(&[entry.erased()]).await?;
            erasure.webhooks += 1;
        }
        for hash in &person.address_hashes {
            self.store.ports().table.delete_pointers(hash).await?;
        }
        Ok(erasure)
    }

    async fn trace(&self, contacts: &Contacts, progress: &(dyn Fn(usize) + Sync)) -> Result<Traces, Error> {
        let mut traces = Traces::default();
        let mut parts: Vec<_> = (0..SCAN_PARTS).map(|part| (part, None)).collect();
        while !parts.is_empty() {
            let scans =
                parts.iter().map(|(part, after)| self.store.ports().table.scan(*part, Option::clone(after)));
            let pages = try_join_all(scans).await?;
            for ((part, _), mut page) in std::mem::take(&mut parts).into_iter().zip(pages) {
                progress(page.payments.len() + page.orders.len() + page.attempts.len() + page.logged.len());
                parts.extend(page.next.take().map(|next| (part, Some(next))));
                traces.take(page, contacts);
            }
        }
        Ok(traces)
    }

    /// Gives how many of its webhooks lost their bodies. What comes for an alias goes to its payment, so that is erased too.
    async fn forget_in_payment(&self, key: &Key, contacts: &Contacts) -> Result<usize, Error> {
        let stored = self.store.get_payment(key).await?;
        let payment = stored.map(|stored| stored.value.key).filter(|payment| payment != key);
        let mut count = 0;
        for key in payment.iter().chain([key]) {
            // First nothing new may come in. The details go last, since a second run finds the payment by them.
            self.store.write(key, &Input::Forget(Contacts::default())).await?;
            count += self.erase_webhooks_of(key).await?;
            self.store.write(key, &Input::Forget(contacts.clone())).await?;
        }
        Ok(count)
    }

    async fn erase_webhooks_of(&self, key: &Key) -> Result<usize, Error> {
        let (mut places, mut count) = (Place::within(Window::ALWAYS), 0);
        loop {
            let entries = self.store.ports().log.logged_for(key, places.clone(), PAGE).await?;
            let Some(oldest) = entries.last() else { return Ok(count) };
            places.end = oldest.key.place;
            for entry in entries.into_iter().filter(|entry| entry.body.is_some()) {
                self.store.ports().log.put_logged(&[entry.erased()]).await?;
                count += 1;
            }
        }
    }
}
