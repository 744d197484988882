//! The minute tick: due times in the table are the truth, and this finds those whose hints never came.

use std::time::Duration;

use futures::future::{join, join_all, try_join3};
use sika_core::{
    ledger::{ALARM_AFTER, Index, Input, Partition},
    metric::Metric,
    time::{MINUTE, Window},
};
use tracing::{error, info};

use crate::{
    Engine, Error,
    ports::{Queue, Range},
    write::hint_for,
};

/// Work that fell due more recently than this probably has its hint on the way.
const GRACE: Duration = Duration::from_secs(5);
/// The most hints that one tick adds to a queue.
const MAX_HINTS: usize = 2000;
/// A queue with fewer ready messages has no backlog.
const SHALLOW: usize = 20;
/// Lookups are spread over the minute at no less than this spacing, so that they do not meet the budget as a wave.
const LOOKUP_SPACING: Duration = Duration::from_millis(250);

impl Engine {
    pub(crate) async fn tick(&self) -> Result<(), Error> {
        let top_ups = try_join3(
            self.top_up(Queue::Outbox, Partition::waiting(), Metric::DeliveriesFailing),
            self.top_up(Queue::Inbox, Index::LookupDue.whole(), Metric::ProviderTrouble),
            self.watch_parked(),
        );
        let sweeps = self
            .settings
            .sources
            .values()
            .filter(|source| source.can_list())
            .map(|source| self.sweep(source));
        let (top_ups, sweeps) = join(top_ups, join_all(sweeps)).await;
        top_ups?;
        sweeps.into_iter().collect::<Result<(), Error>>()?;
        self.ports.metrics.count(Metric::Ticks);
        Ok(())
    }

    async fn top_up(&self, queue: Queue, partition: Partition, alarm: Metric) -> Result<(), Error> {
        let now = self.now();
        let range =
            Range { limit: MAX_HINTS, ..Range::of(partition, Window::between(None, Some(now - GRACE))) };
        let overdue = self.ports.store.query(&range).await?;
        let Some(oldest) = overdue.first() else { return Ok(()) };
        if now.since(oldest.at) >= ALARM_AFTER {
            let key = &oldest.key;
            error!(source = %key.source, transaction_id = %key.transaction_id, ?queue, "work is 15 minutes overdue");
            self.ports.metrics.count(alarm);
        }
        // A backlog as deep as the overdue work is that work's own hints, still waiting their turn.
        if self.ports.queues.depth(queue).await? >= overdue.len().max(SHALLOW) {
            return Ok(());
        }
        info!(?queue, count = overdue.len(), "due work queued");
        let spacing = match queue {
            Queue::Inbox => LOOKUP_SPACING.min((MINUTE - GRACE) / overdue.len() as u32),
            _ => Duration::ZERO,
        };
        let hints = overdue.into_iter().zip(0..).map(|(entry, place)| {
            (hint_for(queue, entry.key, entry.at), Duration::from_secs((spacing * place).as_secs()))
        });
        Ok(self.ports.queues.send(queue, hints.collect()).await?)
    }

    /// Nothing else happens to a parked event, so the tick keeps its alarm raised.
    async fn watch_parked(&self) -> Result<(), Error> {
        let range = Range { limit: 1, ..Range::of(Partition::parked(), Window::ALWAYS) };
        if let Some(entry) = self.ports.store.query(&range).await?.first() {
            error!(source = %entry.key.source, transaction_id = %entry.key.transaction_id, "an event is parked");
            self.ports.metrics.count(Metric::DeliveriesFailing);
        }
        Ok(())
    }

    /// Frees every lease and hints at all work due before the next tick.
    /// Only for a caller who knows that no dispatcher is running, as `sika dev` does when it starts.
    pub async fn resume(&self) -> Result<(), Error> {
        let soon = Window::between(None, Some(self.now() + MINUTE * 2));
        for (queue, partition) in
            [(Queue::Outbox, Partition::waiting()), (Queue::Inbox, Index::LookupDue.whole())]
        {
            let mut pages = self.pages(Range::of(partition, soon));
            while let Some(page) = pages.next_stored().await? {
                for stored in page {
                    let (key, outbox) = (stored.value.key.clone(), &stored.value.outbox);
                    let due = if queue == Queue::Outbox { outbox.due() } else { stored.value.watch.due };
                    if let Some(lease) =
                        outbox.lease.filter(|lease| queue == Queue::Outbox && lease.until > self.now())
                    {
                        self.write(&key, stored.into(), &Input::Release(lease.owner)).await?;
                    } else if let Some(due) = due {
                        self.hint(queue, &key, due).await;
                    }
                }
            }
        }
        Ok(())
    }
}
