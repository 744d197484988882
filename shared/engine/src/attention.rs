//! The payments that somebody should look at.

use std::collections::BTreeSet;

use sika_core::{
    Key,
    ledger::{Delivery, Index, Partition, Record},
    time::Window,
};

use crate::{Engine, Error, ports::Range, search::Pages};

/// Reads every payment that has a failing delivery or a concern, each once, a page at a time.
pub struct Attention<'a> {
    /// What is left to read, last first.
    runs: Vec<Pages<'a>>,
    seen: BTreeSet<Key>,
}

impl<'a> Attention<'a> {
    /// Parked events come first, then other failing ones, then the latest concerns.
    pub fn new(engine: &'a Engine) -> Self {
        let pages =
            |partition| engine.pages(Range { newest_first: true, ..Range::of(partition, Window::ALWAYS) });
        Self {
            runs: [Index::Attention.whole(), Partition::waiting(), Partition::parked()].map(pages).into(),
            seen: BTreeSet::new(),
        }
    }

    /// The next payments, of which there may be none for now; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Record>>, Error> {
        while let Some(run) = self.runs.last_mut() {
            let Some(mut records) = run.next_records().await? else {
                self.runs.pop();
                continue;
            };
            records.retain(|record| {
                (has_failing_delivery(record) || record.concerns().next().is_some())
                    && self.seen.insert(record.key.clone())
            });
            return Ok(Some(records));
        }
        Ok(None)
    }

    /// All of them.
    pub async fn all(mut self) -> Result<Vec<Record>, Error> {
        let mut all = Vec::new();
        while let Some(records) = self.next().await? {
            all.extend(records);
        }
        Ok(all)
    }
}

/// Whether the shop has failed to accept the payment's next event.
pub fn has_failing_delivery(record: &Record) -> bool {
    let delivery = record.outbox.head().map(|event| event.delivery);
    matches!(delivery, Some(Delivery::Parked(_) | Delivery::Waiting { failing_since: Some(_), .. }))
}
