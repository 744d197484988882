//! The minute tick: due times in the table are the truth, and this finds those whose hints never came.

use std::time::Duration;

use futures::future::{join_all, join3, try_join_all};
use sika_core::{
    SourceName, Timestamp,
    ledger::{
        ALARM_AFTER, Index, Partition, PaymentRecord, Sending, attempt::AttemptRecord, order::OrderRecord,
    },
    metric::Metric,
    time::{MINUTE, Window},
};
use tracing::{error, info};

use super::{reminder::Reminder, review::Review};
use crate::{
    error::Error,
    payments::Sweeps,
    ports::{Entry, MAX_DELAY, Queue, Range},
    store::{Pages, RecordKind, Store, StoredKind, log_about},
};

/// Work that fell due more recently than this probably has its hint on the way.
const GRACE: Duration = Duration::from_secs(5);
/// The most hints that one tick adds to a queue.
const MAX_HINTS: usize = 2000;
/// A queue with fewer ready messages has no backlog.
const SHALLOW: usize = 20;
/// Lookups are spread over the minute at no less than this spacing, so that they do not meet the budget as a wave.
const LOOKUP_SPACING: Duration = Duration::from_millis(250);

/// By then a tick has run.
const SOON: Duration = Duration::from_mins(2);

/// Finds the work that is due, and has it done.
#[derive(Clone, Copy)]
pub struct Tick<'a> {
    store: &'a Store,
    sweeps: Sweeps<'a>,
    review: Review<'a>,
}

impl<'a> Tick<'a> {
    pub(crate) fn new(store: &'a Store, sweeps: Sweeps<'a>, review: Review<'a>) -> Self {
        Self { store, sweeps, review }
    }

    pub(crate) async fn run(&self) -> Result<(), Error> {
        let due = Window::between(None, Some(self.store.now() - GRACE));
        let events_and_orders = async {
            // A failed review must not hold up the rest.
            let reviewed = self.review.go_on().await;
            let delivering_since = reviewed.as_ref().ok().copied().flatten().unwrap_or(Timestamp::MIN);
            self.watch_deliveries::<PaymentRecord>(due, delivering_since).await?;
            self.watch_deliveries::<OrderRecord>(due, delivering_since).await?;
            self.watch_work::<OrderRecord>(due).await?;
            reviewed.map(drop)
        };
        let lookups = async {
            self.watch_work::<AttemptRecord>(due).await?;
            self.watch_work::<PaymentRecord>(due).await?;
            try_join_all(
                self.store.settings().source_names().map(|name| self.top_up_waiting_for_key(name, due)),
            )
            .await
            .map(drop)
        };
        let with_lists = self.store.settings().sources.values().filter(|source| source.can_list());
        let sweeps = with_lists.map(|source| self.sweeps.sweep(source));
        let (events_and_orders, lookups, sweeps) = join3(events_and_orders, lookups, join_all(sweeps)).await;
        [events_and_orders, lookups].into_iter().chain(sweeps).collect::<Result<(), Error>>()?;
        // The tick's own work is done, and is not to be repeated for this.
        if let Err(error) = Reminder::new(self.store).send_if_due().await {
            error!(%error, "daily message not sent; that is tried again");
        }
        self.store.count(Metric::Ticks);
        Ok(())
    }

    /// Hints at the events that are `due`. Events have been sent `since` this time.
    async fn watch_deliveries<T: RecordKind>(&self, due: Window, since: Timestamp) -> Result<(), Error> {
        if !self.store.settings().config.destination.deliver {
            return Ok(());
        }
        let oldest = self.top_up::<T>(Queue::Outbox, Partition::waiting(), due).await?;
        self.alarm_if_overdue(oldest, since, Metric::DeliveriesFailing);
        self.watch_parked::<T>().await
    }

    /// Hints at the processor's work that is `due`.
    async fn watch_work<T: StoredKind>(&self, due: Window) -> Result<(), Error> {
        let oldest = self.top_up::<T>(Queue::Inbox, Index::LookupDue.whole(), due).await?;
        self.alarm_if_overdue(oldest, Timestamp::MIN, Metric::ProviderTrouble);
        Ok(())
    }

    /// A source that lacks no key takes up every lookup that waited for it. Any other only ends those whose time is up.
    async fn top_up_waiting_for_key(&self, name: &SourceName, due: Window) -> Result<(), Error> {
        let window = match self.store.settings().sources.get(name) {
            Some(source) if source.has_api() || source.needs.is_empty() => Window::ALWAYS,
            _ => due,
        };
        self.top_up::<PaymentRecord>(Queue::Inbox, Partition::waiting_for_key(name), window).await.map(drop)
    }

    /// `oldest` is late only from `since`, before which it was not meant to be done.
    fn alarm_if_overdue<T: StoredKind>(&self, oldest: Option<Entry<T>>, since: Timestamp, alarm: Metric) {
        if let Some(Entry { key, .. }) =
            oldest.filter(|entry| self.store.now().since(entry.at.max(since)) >= ALARM_AFTER)
        {
            log_about!(error, T, &key, ?alarm, "work is 15 minutes overdue");
            self.store.count(alarm);
        }
    }

    /// Hints at the work of `partition` that falls in `window`, and gives the oldest of it.
    async fn top_up<T: StoredKind>(
        &self,
        queue: Queue,
        partition: Partition,
        window: Window,
    ) -> Result<Option<Entry<T>>, Error> {
        let overdue = T::records(self.store.ports())
            .query(&Range { limit: MAX_HINTS, ..Range::of(partition, window) })
            .await?;
        let Some(oldest) = overdue.first().cloned() else { return Ok(None) };
        // A backlog near the size of the overdue work is that work's own hints. Some are in hand, and not counted.
        if self.store.ports().queues.depth(queue).await? >= (overdue.len() / 2).max(SHALLOW) {
            return Ok(Some(oldest));
        }
        info!(?queue, count = overdue.len(), "due work queued");
        let spacing = match queue {
            Queue::Inbox => LOOKUP_SPACING.min((MINUTE - GRACE) / overdue.len() as u32),
            _ => Duration::ZERO,
        };
        let hints = overdue.into_iter().zip(0..).map(|(entry, place)| {
            (T::hint(queue, entry.key, entry.at).into(), Duration::from_secs((spacing * place).as_secs()))
        });
        self.store.ports().queues.send(queue, hints.collect()).await?;
        Ok(Some(oldest))
    }

    /// Nothing else happens to a parked event, so the tick keeps its alarm raised.
    async fn watch_parked<T: RecordKind>(&self) -> Result<(), Error> {
        let range = Range { limit: 1, ..Range::of(Partition::parked(), Window::ALWAYS) };
        if let Some(entry) = T::records(self.store.ports()).query(&range).await?.first() {
            log_about!(error, T, &entry.key, "an event is parked");
            self.store.count(Metric::DeliveriesFailing);
        }
        Ok(())
    }

    /// Frees every lease and hints at every delivery that is due before the next tick.
    /// Only for a caller who knows that no dispatcher is running, as `sika dev` does when it starts.
    pub async fn resume_deliveries(&self) -> Result<(), Error> {
        self.resume_sending::<PaymentRecord>().await?;
        self.resume_sending::<OrderRecord>().await
    }

    /// Hints at every lookup and attempt that is due before the next tick, and at every count of an order that a
    /// queue can wait for, since an expiry must be on time.
    pub async fn resume_work(&self) -> Result<(), Error> {
        self.resume::<OrderRecord>(MAX_DELAY).await?;
        self.resume::<AttemptRecord>(SOON).await?;
        self.resume::<PaymentRecord>(SOON).await
    }

    async fn resume<T: StoredKind>(&self, within: Duration) -> Result<(), Error> {
        let mut pages = self.due_within::<T>(Index::LookupDue.whole(), within);
        while let Some(page) = pages.next_records().await? {
            for record in page {
                if let Some((_, due)) = record.position(Index::LookupDue) {
                    self.store.hint(Queue::Inbox, &record, due).await;
                }
            }
        }
        Ok(())
    }

    async fn resume_sending<T: RecordKind>(&self) -> Result<(), Error> {
        let mut pages = self.due_within::<T>(Partition::waiting(), SOON);
        while let Some(page) = pages.next_stored().await? {
            for stored in page {
                let (key, lease) = (stored.value.key().clone(), stored.value.outbox().lease);
                if let Some(lease) = lease.filter(|lease| lease.until > self.store.now()) {
                    T::write_over(self.store, &key, Some(stored), &Sending::EndLease(lease.owner).into())
                        .await?;
                } else if let Some((_, due)) = stored.value.position(Index::DeliveryDue) {
                    self.store.hint(Queue::Outbox, &stored.value, due).await;
                }
            }
        }
        Ok(())
    }

    fn due_within<T: StoredKind>(&self, partition: Partition, within: Duration) -> Pages<'a, T> {
        self.store.pages(Range::of(partition, Window::between(None, Some(self.store.now() + within))))
    }
}
