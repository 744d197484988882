//! Finding payments.

mod matches;
mod orders;
mod typed;

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use sika_core::{
    SourceName, TransactionId,
    ledger::{Contradiction, Index, Partition, PaymentRecord},
    payment::Status,
    time::Window,
};

use self::matches::entry_of;
use crate::{
    error::Error,
    ports::{Entry, Range, Stored},
    store::Store,
};

pub use matches::Matches;
pub use orders::OrderFilter;

/// A national phone number has a reading in up to a hundred countries. This many are searched at once.
const PARTITIONS_AT_ONCE: usize = 8;

/// What to look for. Every part that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The source.
    pub source: Option<SourceName>,
    /// The status.
    pub status: Option<Status>,
    /// The shop's reference.
    pub reference: Option<String>,
    /// The provider's reference.
    pub provider_reference: Option<String>,
    /// The payer's number is one of these, in E.164.
    pub payer: Option<BTreeSet<String>>,
    /// The range of `created_at`.
    pub window: Window,
}

impl Filter {
    /// The partitions that together hold every match.
    fn partitions(&self) -> Vec<Partition> {
        if let Some(reference) = &self.provider_reference {
            vec![Index::ProviderReference.under(reference)]
        } else if let Some(reference) = &self.reference {
            Partition::with_payments_for(reference).into()
        } else if let Some(numbers) = &self.payer {
            numbers.iter().map(|number| Index::Payer.under(number)).collect()
        } else {
            vec![Index::Created.whole()]
        }
    }

    fn may_match(&self, entry: &Entry) -> bool {
        self.source.as_ref().is_none_or(|source| *source == entry.key.source)
            && self.status.zip(entry.status).is_none_or(|(wanted, status)| wanted == status)
    }

    /// Whether `record` is one of the payments looked for.
    pub fn matches(&self, record: &PaymentRecord) -> bool {
        let payment = record.payment();
        let is_payer =
            |numbers: &BTreeSet<String>| payment.payer.phone.is_some_and(|own| numbers.contains(&own));
        self.may_match(&entry_of(record))
            && self.window.contains(record.created_at)
            && (self.reference.is_none() || self.reference == payment.reference)
            && (self.provider_reference.is_none() || self.provider_reference == payment.provider_reference)
            && self.payer.as_ref().is_none_or(is_payer)
            && record.alias_of().is_none()
    }
}

/// Finds payments and orders.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    store: &'a Store,
}

impl<'a> Search<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Up to `limit` matches that come after the entry `after`.
    pub async fn payments(
        &self,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Matches, Error> {
        self.search_in(filter.partitions(), filter, |_| true, after, limit).await
    }

    /// The same among the payments of `partitions` that pass `is_meant`.
    pub(crate) async fn search_in(
        &self,
        partitions: Vec<Partition>,
        filter: &Filter,
        is_meant: impl Fn(&PaymentRecord) -> bool,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Matches, Error> {
        let may_match = |entry: &Entry| filter.may_match(entry);
        let matches = |record: &PaymentRecord| filter.matches(record) && is_meant(record);
        let search_in = |partition| {
            let range = Range { after: after.clone(), ..Range::of(partition, filter.window) };
            self.sieve(range, limit, may_match, matches)
        };
        let pages = stream::iter(partitions).map(search_in).buffered(PARTITIONS_AT_ONCE);
        Ok(Matches::merge(pages.try_collect().await?, limit))
    }

    /// The one payment with the id that somebody typed, if there is any. A confirmed one goes before one that only a
    /// callback has named.
    pub async fn one(
        &self,
        typed: &str,
        source: Option<&SourceName>,
    ) -> Result<Option<Stored<PaymentRecord>>, Error> {
        let mut found = self.by_id(typed, source).await?;
        if found.iter().any(|stored| stored.value.is_confirmed()) {
            found.retain(|stored| stored.value.is_confirmed());
        }
        if found.len() > 1 {
            let names = found.iter().map(|stored| stored.value.key.source.to_string());
            return Err(Contradiction::SeveralSources(names.collect()).into());
        }
        Ok(found.pop())
    }

    /// The payments with the id that somebody typed, in `source` or in any. An alias finds its payment.
    pub async fn by_id(
        &self,
        typed: &str,
        source: Option<&SourceName>,
    ) -> Result<Vec<Stored<PaymentRecord>>, Error> {
        let Ok(as_typed) = typed.parse::<TransactionId>() else { return Ok(Vec::new()) };
        let mut found = self.store.ports().table.find(&as_typed).await?;
        for source in self.store.settings().sources.values() {
            // A provider's ids may be kept in another form than they are typed in: MTN's UUIDs are in lower case.
            if let Some(as_kept) = source.provider.parse_id(typed).ok().filter(|id| *id != as_typed) {
                found.extend(self.store.read_payment(&source.key(as_kept)).await?);
            }
        }
        found.retain(|stored| source.is_none_or(|source| *source == stored.value.key.source));
        let mut payments: Vec<Stored<PaymentRecord>> = Vec::new();
        for stored in found {
            let payment = self.store.follow_alias(stored).await?;
            payments.extend(
                payment.filter(|payment| payments.iter().all(|other| other.value.key != payment.value.key)),
            );
        }
        Ok(payments)
    }
}
