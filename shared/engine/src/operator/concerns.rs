//! The open concerns of payments and orders, as one list.

use std::{cmp::Reverse, time::Duration};

use futures::future::try_join;
use sika_core::{
    Key, Timestamp,
    ledger::{Concern, ConcernKind, Index, PaymentRecord, order::OrderRecord},
    time::Window,
};

use crate::{
    error::Error,
    ports::Range,
    store::{RecordKind, Store},
};

/// The most records of a kind that one page reads. A rare kind can leave a page short, with a place to go on from.
const MAX_READ: usize = 5000;

/// One open concern.
#[derive(Debug)]
pub struct OpenConcern {
    /// What it is.
    pub concern: Concern,
    /// Its order's reference, or its payment's.
    pub reference: Option<String>,
    /// Its payment, unless it is an order's.
    pub payment: Option<Key>,
    place: Place,
}

/// A place in the list. A record's concerns stand together, at the time of its latest one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// That time.
    pub at: Reverse<Timestamp>,
    /// What tells the record from others with that time.
    pub record: String,
    /// Which of its concerns.
    pub number: usize,
}

/// One page of the list.
#[derive(Debug)]
pub struct ConcernPage {
    /// The concerns, newest first.
    pub items: Vec<OpenConcern>,
    /// Where to go on after, if there may be more.
    pub next: Option<Place>,
}

/// Reads the list.
#[derive(Clone, Copy)]
pub struct OpenConcerns<'a> {
    store: &'a Store,
    kind: Option<ConcernKind>,
}

/// The reference and the payment by which a record's concerns are shown.
type Naming<T> = fn(&T) -> (Option<String>, Option<Key>);

impl<'a> OpenConcerns<'a> {
    /// Those of one `kind`, or all.
    pub fn new(store: &'a Store, kind: Option<ConcernKind>) -> Self {
        Self { store, kind }
    }

    /// Up to `limit` of them that come `after` a place.
    pub async fn page(self, after: Option<&Place>, limit: usize) -> Result<ConcernPage, Error> {
        let of_payment: Naming<PaymentRecord> =
            |payment| (payment.reference().map(str::to_owned), Some(payment.key.clone()));
        let of_order: Naming<OrderRecord> = |order| (Some(order.reference.to_string()), None);
        let (payments, orders) =
            try_join(self.read(of_payment, after, limit), self.read(of_order, after, limit)).await?;
        let mut next = payments.next.into_iter().chain(orders.next).min();
        let mut items: Vec<OpenConcern> = payments.items.into_iter().chain(orders.items).collect();
        items.retain(|item| next.as_ref().is_none_or(|end| item.place < *end));
        items.sort_by(|one, other| one.place.cmp(&other.place));
        if items.len() > limit {
            items.truncate(limit);
            next = items.last().map(|item| item.place.clone());
        }
        Ok(ConcernPage { items, next })
    }

    /// All those of one kind of record that are between `after` and the page's `next`, in any order.
    async fn read<T: RecordKind>(
        self,
        naming: Naming<T>,
        after: Option<&Place>,
        limit: usize,
    ) -> Result<ConcernPage, Error> {
        let window = Window::between(None, after.map(|place| place.at.0 + Duration::from_millis(1)));
        let range = Range {
            newest_first: true,
            limit: (limit + 2).min(100),
            ..Range::of(Index::Attention.whole(), window)
        };
        let (mut pages, mut items, mut read) = (self.store.pages::<T>(range), Vec::new(), 0);
        while let Some(entries) = pages.next_entries().await? {
            let keys: Vec<T::Key> = entries.iter().map(|entry| entry.key.clone()).collect();
            for stored in self.store.load::<T>(&keys).await? {
                let Some(entry) = entries.iter().find(|entry| entry.key == *stored.value.key()) else {
                    continue;
                };
                items.extend(
                    self.of_record(&stored.value, entry.at, naming).filter(|item| Some(&item.place) > after),
                );
            }
            read += entries.len();
            // More records can have the time of the last one, so only what is newer than that is whole.
            let Some(last) = entries.last() else { break };
            let end = Place { at: Reverse(last.at), record: String::new(), number: 0 };
            if read >= MAX_READ || items.iter().filter(|item| item.place < end).count() > limit {
                return Ok(ConcernPage { items, next: Some(end) });
            }
            pages.resize(100);
        }
        Ok(ConcernPage { items, next: None })
    }

    fn of_record<T: RecordKind>(
        self,
        record: &T,
        at: Timestamp,
        naming: Naming<T>,
    ) -> impl Iterator<Item = OpenConcern> {
        let mut concerns: Vec<&Concern> = record.concerns().collect();
        concerns.sort_by_key(|concern| Reverse(concern.since));
        let wanted =
            concerns.into_iter().filter(move |concern| self.kind.is_none_or(|kind| kind == concern.kind));
        wanted.enumerate().map(move |(number, concern)| {
            let (reference, payment) = naming(record);
            let place = Place { at: Reverse(at), record: format!("{} {}", T::NOUN, record.key()), number };
            OpenConcern { concern: concern.clone(), reference, payment, place }
        })
    }
}
