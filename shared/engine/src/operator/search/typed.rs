//! Searching for whatever a person typed: an id, a reference, a provider's reference, a phone number or an e-mail address.

use std::collections::BTreeSet;

use futures::{FutureExt, future::try_join_all};
use sika_core::{
    Reference,
    ledger::{Index, Partition, PaymentRecord, TextHash, order::OrderRecord},
    payment::Payment,
    phone, text,
    time::Window,
};
use sika_settings::Settings;

use super::{Filter, Search, matches::Matches};
use crate::{
    error::Error,
    ports::{Entry, Range},
};

/// What a person typed, in each of the ways in which it may be stored.
struct Typed {
    /// People add or leave out the `#` of an order's number, and a cell of an export can start with an apostrophe.
    spellings: BTreeSet<String>,
    /// The plain forms that it has with a source's `reference_prefix` before it.
    with_prefix: BTreeSet<String>,
    /// The spellings, also in lower and in upper case.
    in_each_case: BTreeSet<String>,
    /// The phone numbers that it can mean.
    numbers: BTreeSet<String>,
}

impl Typed {
    fn read(typed: &str, settings: &Settings) -> Self {
        let meant = text::as_meant(typed);
        let bare = meant.trim_start_matches(['#', '\'']).trim_start().to_owned();
        let as_typed = text::tidy(typed.trim(), text::MAX_REFERENCE_BYTES);
        let mut spellings = BTreeSet::from([as_typed, meant, format!("#{bare}"), bare]);
        spellings.retain(|text| !matches!(text.as_str(), "" | "#"));
        let cases =
            spellings.iter().flat_map(|text| [text.clone(), text.to_lowercase(), text.to_uppercase()]);
        let in_each_case = cases.filter(|text| text.len() <= text::MAX_REFERENCE_BYTES).collect();
        let numbers = spellings.iter().find_map(|text| phone::readings(text)).unwrap_or_default();
        let of_source = settings.sources.values().map(|source| source.matching.orders_meant_by(typed));
        let with_prefix = of_source.flat_map(|forms| forms.into_iter().skip(1)).collect();
        Self { spellings, with_prefix, in_each_case, numbers }
    }

    /// The partitions that hold the payments which it can mean.
    fn partitions(&self) -> BTreeSet<Partition> {
        let mut partitions =
            BTreeSet::from_iter(self.numbers.iter().map(|number| Index::Payer.under(number)));
        partitions.extend(self.with_prefix.iter().map(|form| Partition::of_plain_form(form)));
        for text in &self.in_each_case {
            partitions.extend(Partition::with_payments_for(text));
            partitions.extend((!text.starts_with('#')).then(|| Index::ProviderReference.under(text)));
        }
        partitions
    }

    fn references(&self) -> impl Iterator<Item = &String> {
        self.spellings.iter().chain(&self.with_prefix)
    }

    fn is_reference(&self, reference: &str) -> bool {
        self.references().any(|text| Partition::of_reference(text) == Partition::of_reference(reference))
    }

    fn means(&self, record: &PaymentRecord) -> bool {
        let Payment { reference, provider_reference, payer, .. } = record.payment();
        let is_address =
            |own: String| self.spellings.iter().any(|text| TextHash::of(text) == TextHash::of(&own));
        reference.is_some_and(|own| self.is_reference(&own))
            || provider_reference.is_some_and(|own| self.in_each_case.contains(&own))
            || payer.phone.is_some_and(|own| self.numbers.contains(&own))
            || payer.email.is_some_and(is_address)
    }
}

impl Search<'_> {
    /// Up to `limit` payments that `typed` can mean and that pass `filter`, newest first, from after the entry `after`.
    /// If nothing was typed, the filter alone decides.
    pub async fn typed(
        &self,
        typed: &str,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Matches, Error> {
        if typed.trim().is_empty() {
            return self.payments(filter, after, limit).await;
        }
        let typed = Typed::read(typed, self.store.settings());
        let is_meant = |record: &PaymentRecord| typed.means(record);
        let partitions = Vec::from_iter(typed.partitions());
        let mut searches = vec![self.search_in(partitions, filter, is_meant, after.clone(), limit).boxed()];
        for text in &typed.spellings {
            // Format 2 also had pointers for references in mixed case.
            searches.push(
                self.search_pointers(TextHash::of(text), filter, is_meant, after.clone(), limit).boxed(),
            );
            searches.push(self.search_id(text, filter, after.clone(), limit).boxed());
        }
        Ok(Matches::merge(try_join_all(searches).await?, limit))
    }

    async fn search_id(
        &self,
        id: &str,
        filter: &Filter,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Matches, Error> {
        let found = self.by_id(id, None).await?.into_iter().map(|stored| stored.value);
        Ok(Matches::among(found.filter(|record| filter.matches(record)), after, limit))
    }

    pub(crate) async fn search_pointers(
        &self,
        hash: TextHash,
        filter: &Filter,
        is_meant: impl Fn(&PaymentRecord) -> bool,
        after: Option<Entry>,
        limit: usize,
    ) -> Result<Matches, Error> {
        let mut entries =
            self.store.ports().table.query_pointers(&hash, filter.window, after.as_ref(), limit + 1).await?;
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        let keys: BTreeSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let stored = self.store.load::<PaymentRecord>(&Vec::from_iter(keys)).await?;
        let loaded = stored.into_iter().map(|stored| stored.value);
        let matches = loaded.filter(|record| is_meant(record) && filter.matches(record));
        Ok(Matches { next: entries.pop().filter(|_| has_more), ..Matches::among(matches, None, limit) })
    }

    /// The orders whose reference `typed` can mean, and those that `payments` belong to.
    pub async fn orders_for(
        &self,
        typed: &str,
        payments: &[PaymentRecord],
    ) -> Result<Vec<OrderRecord>, Error> {
        let typed = Typed::read(typed, self.store.settings());
        let mut references: BTreeSet<Reference> =
            payments.iter().filter_map(PaymentRecord::order_reference).collect();
        // Format 2 left an order out of the index if its reference was in one letter case.
        references.extend(typed.in_each_case.iter().filter_map(|text| text.parse().ok()));
        let partitions = typed
            .references()
            .flat_map(|text| [Partition::orders_in_format_2(text), Partition::of_reference(text)]);
        for partition in BTreeSet::from_iter(partitions) {
            let entries = self.store.ports().orders.query(&Range::of(partition, Window::ALWAYS)).await?;
            references.extend(entries.into_iter().map(|entry| entry.key));
        }
        let orders =
            self.store.load(&Vec::from_iter(references)).await?.into_iter().map(|stored| stored.value);
        Ok(Matches::among(orders, None, usize::MAX).records)
    }
}
