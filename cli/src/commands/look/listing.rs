//! Printing a list of payments or of orders, a page at a time.

use std::io;

use anyhow::Result;
use sika_engine::{
    Error,
    operator::{attention::Attention, search::Matches},
    ports::Entry,
    store::RecordKind,
};

/// How many records a search is asked for at a time.
pub const PAGE: usize = 99;

/// Where the records come from, and how much of that is left.
pub enum Listing<'a, T: RecordKind, S> {
    /// The results of a search after this one, or from the first.
    Search(S, Option<Entry<T>>),
    /// Those that need attention. They have indexes of their own, so no other record is read.
    Needy(Attention<'a, T>),
    Ended,
}

impl<T: RecordKind, S: AsyncFn(Option<Entry<T>>) -> Result<Matches<T>, Error>> Listing<'_, T, S> {
    /// Writes up to `limit` records that are wanted, each with its place in the list. False if there was none.
    pub async fn print(
        mut self,
        limit: usize,
        is_wanted: impl Fn(&T) -> bool,
        write: impl Fn(usize, &T) -> io::Result<()>,
    ) -> Result<bool> {
        let mut count = 0;
        while let Some(records) = self.next().await? {
            for record in records.into_iter().filter(&is_wanted) {
                if count == limit {
                    aside!("There are more than these {limit}; narrow the search, or raise --limit.");
                    return Ok(true);
                }
                write(count, &record)?;
                count += 1;
            }
        }
        Ok(count > 0)
    }

    /// The next records, of which there may be none for now; `None` at the end.
    async fn next(&mut self) -> Result<Option<Vec<T>>, Error> {
        match self {
            Self::Search(search, after) => {
                let found = search(after.take()).await?;
                match found.next {
                    Some(next) => *after = Some(next),
                    None => *self = Self::Ended,
                }
                Ok(Some(found.records))
            }
            Self::Needy(attention) => attention.next().await,
            Self::Ended => Ok(None),
        }
    }
}
