//! The daily message: while any concern is open, whoever gets the alarms hears how many there are.

use std::{collections::BTreeMap, time::Duration};

use futures::future::try_join;
use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::{ConcernKind, Index, PaymentRecord, order::OrderRecord},
    time::{DAY, Window},
};

use crate::{
    error::Error,
    operator::concerns::OpenConcerns,
    ports::{Range, Slot},
    store::{RecordKind, Store, all_sources},
};

/// A message that could not be sent, or whose sender died, is tried again after this long.
const RETRY_AFTER: Duration = Duration::from_mins(15);
const MAX_COUNTED: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Plan {
    next_at: Timestamp,
}

/// Sends that message when it is due.
#[derive(Clone, Copy)]
pub(crate) struct Reminder<'a> {
    store: &'a Store,
}

impl<'a> Reminder<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    pub async fn send_if_due(self) -> Result<(), Error> {
        let (payments, orders) =
            try_join(self.has_any::<PaymentRecord>(), self.has_any::<OrderRecord>()).await?;
        if !payments && !orders {
            return Ok(());
        }
        let (owner, now) = (all_sources(), self.store.now());
        let stored = self.store.read_slot::<Plan>(&owner, Slot::Reminder).await?;
        // A plan that was made by a fast clock must not silence it for longer than a day.
        if stored
            .as_ref()
            .is_some_and(|plan| plan.value.next_at > now && !(plan.value.next_at - DAY).is_ahead_of(now))
        {
            return Ok(());
        }
        let Some(text) = self.text().await? else { return Ok(()) };
        let (retry, version) = (Plan { next_at: now + RETRY_AFTER }, stored.map(|plan| plan.version));
        // Of two ticks that overlap, only one gets past this.
        let Some(version) = self.store.write_slot(&owner, Slot::Reminder, &retry, version).await? else {
            return Ok(());
        };
        self.store.ports().messenger.tell("payments or orders need attention", &text).await?;
        self.store
            .write_slot(&owner, Slot::Reminder, &Plan { next_at: now + DAY }, Some(version))
            .await
            .map(drop)
    }

    async fn has_any<T: RecordKind>(self) -> Result<bool, Error> {
        let first = Range { limit: 1, ..Range::of(Index::Attention.whole(), Window::ALWAYS) };
        Ok(!T::records(self.store.ports()).query(&first).await?.is_empty())
    }

    /// It has only kinds and counts. A detail or a reference can name a payer.
    async fn text(self) -> Result<Option<String>, Error> {
        let page = OpenConcerns::new(self.store, None).page(None, MAX_COUNTED).await?;
        let mut counts = BTreeMap::<ConcernKind, usize>::new();
        for item in &page.items {
            *counts.entry(item.concern.kind).or_default() += 1;
        }
        let lines: String = counts.iter().map(|(kind, count)| format!("  {kind}: {count}\n")).collect();
        let total = match page.next {
            Some(_) => format!("over {}. The newest are", page.items.len()),
            None => page.items.len().to_string(),
        };
        let advice = "`sika console` shows each one, and what to do about it. This message comes once a day while any is open.";
        Ok((!counts.is_empty()).then(|| format!("Open concerns: {total}\n\n{lines}\n{advice}")))
    }
}
