//! Reading an index, a page at a time and in constant memory.

use sika_core::ledger::PaymentRecord;

use super::{Store, kind::StoredKind};
use crate::{
    error::Error,
    ports::{Entry, Range, Stored},
};

/// Reads a range of an index to its end.
pub struct Pages<'a, T: StoredKind = PaymentRecord> {
    store: &'a Store,
    /// What is left to read.
    range: Option<Range<T>>,
}

impl<T: StoredKind> Pages<'_, T> {
    pub(crate) async fn next_entries(&mut self) -> Result<Option<Vec<Entry<T>>>, Error> {
        let Some(range) = self.range.take().filter(|range| range.window.from < range.window.to) else {
            return Ok(None);
        };
        let entries = T::records(&self.store.ports).query(&range).await?;
        if entries.len() >= range.limit {
            self.range = Some(Range { after: entries.last().cloned(), ..range });
        }
        Ok(Some(entries))
    }

    /// Makes the pages that are left this long.
    pub(crate) fn resize(&mut self, limit: usize) {
        if let Some(range) = &mut self.range {
            range.limit = limit;
        }
    }

    /// Where to go on from, if there may be more.
    pub(crate) fn into_place(self) -> Option<Entry<T>> {
        self.range?.after
    }

    pub(crate) async fn next_stored(&mut self) -> Result<Option<Vec<Stored<T>>>, Error> {
        let Some(entries) = self.next_entries().await? else { return Ok(None) };
        let keys: Vec<T::Key> = entries.into_iter().map(|entry| entry.key).collect();
        Ok(Some(self.store.load(&keys).await?))
    }

    /// The next records, as the table now has them.
    pub async fn next_records(&mut self) -> Result<Option<Vec<T>>, Error> {
        Ok(self.next_stored().await?.map(|page| page.into_iter().map(|stored| stored.value).collect()))
    }
}

impl Store {
    /// The pages of `range`.
    pub fn pages<T: StoredKind>(&self, range: Range<T>) -> Pages<'_, T> {
        Pages { store: self, range: Some(range) }
    }
}
