//! The payments or orders that somebody should look at.

use std::collections::BTreeSet;

use sika_core::{
    ledger::{Index, Partition, PaymentRecord},
    time::Window,
};

use crate::{
    error::Error,
    ports::Range,
    store::{Pages, RecordKind, Store},
};

/// Reads every record that has a failing delivery or a concern, each once, a page at a time.
pub struct Attention<'a, T: RecordKind = PaymentRecord> {
    /// What is left to read, last first.
    runs: Vec<Pages<'a, T>>,
    seen: BTreeSet<T::Key>,
}

impl<'a, T: RecordKind> Attention<'a, T> {
    /// Parked events come first, then other failing ones, then the latest concerns.
    pub fn new(store: &'a Store) -> Self {
        let pages =
            |partition| store.pages(Range { newest_first: true, ..Range::of(partition, Window::ALWAYS) });
        Self {
            runs: [Index::Attention.whole(), Partition::waiting(), Partition::parked()].map(pages).into(),
            seen: BTreeSet::new(),
        }
    }

    /// The next records, of which there may be none for now; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<T>>, Error> {
        while let Some(run) = self.runs.last_mut() {
            let Some(mut records) = run.next_records().await? else {
                self.runs.pop();
                continue;
            };
            records.retain(|record| record.needs_attention() && self.seen.insert(record.key().clone()));
            return Ok(Some(records));
        }
        Ok(None)
    }

    /// All of them.
    pub async fn all(mut self) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        while let Some(records) = self.next().await? {
            all.extend(records);
        }
        Ok(all)
    }
}
