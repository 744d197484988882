//! Searching for whatever a person typed: an id, a reference, a provider's reference, a phone number or an e-mail address.

use std::collections::BTreeSet;

use futures::{FutureExt, future::try_join_all};
use sika_core::{
    Reference,
    ledger::{Partition, Record, Term, order::OrderRecord},
    phone, text,
    time::Window,
};

use crate::{
    Engine, Error,
    pages::Found,
    ports::{Entry, Range},
    search::Filter,
};

/// The ways in which what was typed may be stored. People add or leave out the `#` of an order's number, and a cell of
/// an export can start with an apostrophe.
fn spellings(typed: &str) -> BTreeSet<String> {
    let meant = text::as_meant(typed);
    let bare = meant.trim_start_matches(['#', '\'']).trim_start().to_owned();
    let as_typed = text::tidy(typed.trim(), text::MAX_REFERENCE_BYTES);
    [as_typed, meant, format!("#{bare}"), bare]
        .into_iter()
        .filter(|text| !matches!(text.as_str(), "" | "#"))
        .collect()
}

fn in_each_case(spellings: &BTreeSet<String>) -> BTreeSet<String> {
    let cases = spellings.iter().flat_map(|text| [text.clone(), text.to_lowercase(), text.to_uppercase()]);
    cases.filter(|text| text.len() <= text::MAX_REFERENCE_BYTES).collect()
}

impl Engine {
    /// Up to `limit` payments that `typed` can mean and that pass `filter`, newest first, from after the entry `after`.
    /// If nothing was typed, the filter alone decides.
    pub async fn search_for(
        &self,
        typed: &str,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Found, Error> {
        if typed.trim().is_empty() {
            return self.search(filter, after, limit).await;
        }
        let spellings = spellings(typed);
        let mut readings = Vec::new();
        for text in in_each_case(&spellings) {
            if filter.provider_reference.is_none() && !text.starts_with('#') {
                readings.push(Filter { provider_reference: Some(text.clone()), ..filter.clone() });
            }
            if filter.reference.is_none() {
                readings.push(Filter { reference: Some(text), ..filter.clone() });
            }
        }
        let numbers =
            spellings.iter().find_map(|text| phone::readings(text)).filter(|_| filter.payer.is_none());
        readings.extend(numbers.map(|numbers| Filter { payer: Some(numbers), ..filter.clone() }));

        let mut searches = Vec::new();
        searches.extend(readings.iter().map(|reading| self.search(reading, after.clone(), limit).boxed()));
        for text in &spellings {
            searches.push(self.search_term(Term::of(text), filter, after.clone(), limit).boxed());
            searches.push(self.search_id(text, filter, after.clone(), limit).boxed());
        }
        Ok(Found::merge(try_join_all(searches).await?, limit))
    }

    async fn search_id(
        &self,
        id: &str,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Found, Error> {
        let found = self.find(id, None).await?.into_iter().map(|stored| stored.value);
        Ok(Found::among(found.filter(|record| filter.matches(record)), after, limit))
    }

    pub(crate) async fn search_term(
        &self,
        term: Term,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Found, Error> {
        let mut entries =
            self.ports.store.query_term(&term, filter.window, after.as_ref(), limit + 1).await?;
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        let keys: BTreeSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let loaded = self.load::<Record>(&Vec::from_iter(keys)).await?.into_iter().map(|stored| stored.value);
        let matches = loaded.filter(|record| record.terms().contains(&term) && filter.matches(record));
        Ok(Found { next: entries.pop().filter(|_| has_more), ..Found::among(matches, None, limit) })
    }

    /// The orders whose reference `typed` can mean, and those that `payments` belong to.
    pub async fn orders_for(&self, typed: &str, payments: &[Record]) -> Result<Vec<OrderRecord>, Error> {
        let spellings = spellings(typed);
        let named = in_each_case(&spellings).into_iter().filter_map(|text| Reference::try_from(text).ok());
        let ranges: Vec<_> =
            spellings.iter().map(|text| Range::of(Partition::orders_named(text), Window::ALWAYS)).collect();
        let entries = try_join_all(ranges.iter().map(|range| self.ports.orders.query(range))).await?;
        let in_mixed_case = entries.into_iter().flatten().map(|entry| entry.key);
        let references: BTreeSet<Reference> =
            named.chain(in_mixed_case).chain(payments.iter().filter_map(Record::order_reference)).collect();
        let orders = self.load(&Vec::from_iter(references)).await?.into_iter().map(|stored| stored.value);
        Ok(Found::among(orders, None, usize::MAX).records)
    }
}
