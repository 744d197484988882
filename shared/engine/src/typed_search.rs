//! Searching for whatever a person typed.

use std::collections::BTreeSet;

use sika_core::{ledger::Record, phone, text};

use crate::{Engine, Error, ports::Entry, search::Filter};

const PAGE: usize = 100;

/// A search for something typed, which may be an id or any of the indexed values.
pub struct Search<'a> {
    engine: &'a Engine,
    by_id: Vec<Record>,
    /// The readings still to try, last first, each with where it has got to.
    readings: Vec<(Filter, Option<Entry>)>,
    /// Kept only when there are several readings, which may find the same payment.
    seen: Option<BTreeSet<sika_core::Key>>,
}

impl<'a> Search<'a> {
    /// A search for `typed` among the payments that pass `filter`.
    pub async fn new(engine: &'a Engine, typed: &str, filter: Filter) -> Result<Self, Error> {
        let typed = text::tidy(typed.trim(), text::MAX_REFERENCE_BYTES);
        if typed.is_empty() {
            return Ok(Self { engine, by_id: Vec::new(), readings: vec![(filter, None)], seen: None });
        }
        let found = engine.find(&typed, None).await?.into_iter().map(|stored| stored.value);
        let mut readings = Vec::new();
        readings.extend(
            phone::readings(&typed)
                .filter(|_| filter.payer.is_none())
                .map(|n| Filter { payer: Some(n), ..filter.clone() }),
        );
        if filter.provider_reference.is_none() {
            readings.push(Filter { provider_reference: Some(typed.clone()), ..filter.clone() });
        }
        if filter.reference.is_none() {
            readings.push(Filter { reference: Some(typed), ..filter.clone() });
        }
        Ok(Self {
            engine,
            by_id: found.filter(|record| filter.matches(record)).collect(),
            readings: readings.into_iter().map(|filter| (filter, None)).collect(),
            seen: Some(BTreeSet::new()),
        })
    }

    /// The next matches, of which there may be none for now; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Record>>, Error> {
        let mut records = std::mem::take(&mut self.by_id);
        if records.is_empty() {
            let Some((filter, after)) = self.readings.pop() else { return Ok(None) };
            let found = self.engine.search(&filter, after, PAGE - 1).await?;
            self.readings.extend(found.next.map(|next| (filter, Some(next))));
            records = found.records;
        }
        records.retain(|record| self.seen.as_mut().is_none_or(|seen| seen.insert(record.key.clone())));
        Ok(Some(records))
    }
}
