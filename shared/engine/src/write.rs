//! The one write path: apply, put on condition, apply again on conflict, then hint at whatever became due.

use std::{sync::PoisonError, time::Duration};

use sika_core::{
    Key, Timestamp,
    ledger::{self, Change, Concern, Context, Input, Record, Via},
    message::{Hint, Message, Task},
    metric::Metric,
    text,
    time::SECOND,
};
use tracing::{info, warn};

use crate::{
    Engine, Error,
    ports::{MAX_DELAY, Put, Queue, Stored},
};

/// Each conflict means that another writer succeeded, so only an extraordinary crowd reaches this.
pub(crate) const MAX_CONFLICTS: u32 = 50;
/// Work overdue by this much has probably lost its hint, with the writer that was about to send it.
const HINT_LOST_AFTER: Duration = Duration::from_secs(2);
const HINTS_REMEMBERED: usize = 100;

/// What a writer knows of the stored record.
#[expect(clippy::large_enum_variant, reason = "it is only ever passed, never stored")]
pub(crate) enum Known {
    /// Nothing. It tries a first write, whose failure returns the record at no further cost.
    Nothing,
    /// What it has just read.
    Read(Option<Stored<Record>>),
}

impl From<Stored<Record>> for Known {
    fn from(stored: Stored<Record>) -> Self {
        Self::Read(Some(stored))
    }
}

/// The result of a write.
pub(crate) struct Written {
    /// The record as it now stands.
    pub stored: Option<Stored<Record>>,
    /// The record as it stood, if this write changed it.
    pub replaced: Option<Option<Record>>,
}

impl Written {
    pub fn record(self) -> Option<Record> {
        self.stored.map(|stored| stored.value)
    }

    /// Whether this write made `holds` true.
    pub fn brought_about(&self, holds: impl Fn(&Record) -> bool) -> bool {
        self.replaced.as_ref().is_some_and(|before| !before.as_ref().is_some_and(holds))
    }
}

impl Engine {
    /// Applies `input` to the payment `key`, or to the payment that it is an alias of.
    pub(crate) async fn write(&self, key: &Key, known: Known, input: &Input) -> Result<Written, Error> {
        let (store, mut key) = (&self.ports.store, key.clone());
        let (mut current, mut is_guess) = match known {
            Known::Nothing => (None, true),
            Known::Read(stored) => (stored, false),
        };
        for _ in 0..MAX_CONFLICTS {
            let policy = self.policy(&key);
            let context =
                Context { key: &key, policy: &policy, now: self.now(), jitter: self.ports.clock.random() };
            let before = current.as_ref().map(|stored| &stored.value);
            let expected = current.as_ref().map(|stored| stored.version);
            current = match (ledger::apply(before, input, &context)?, expected) {
                (Change::Write(record), _) => {
                    let stored = Stored { value: *record, version: self.ports.clock.random() };
                    match store.put(&stored, expected).await? {
                        // A conflict with our own version is our own write, whose first reply was lost.
                        Put::Conflict(other)
                            if other.as_ref().is_none_or(|o| o.version != stored.version) =>
                        {
                            other
                        }
                        _ => {
                            self.report(before, &stored.value);
                            self.hint_new_work(before, &stored.value).await;
                            return Ok(Written {
                                stored: Some(stored),
                                replaced: Some(current.map(|old| old.value)),
                            });
                        }
                    }
                }
                (Change::Drop, Some(version)) => match store.delete(&key, version).await? {
                    Put::Conflict(Some(other)) => Some(other),
                    _ => {
                        warn!(source = %key.source, transaction_id = %key.transaction_id, "dropped: the provider does not know it");
                        self.ports.metrics.count(Metric::Dropped);
                        return Ok(Written { stored: None, replaced: None });
                    }
                },
                (Change::Redirect(payment), _) => {
                    key.transaction_id = payment;
                    store.get(&key).await?
                }
                _ if is_guess => store.get(&key).await?,
                _ => {
                    let is_replay = matches!(
                        input,
                        Input::Report { via: Via::Webhook(_), .. }
                            | Input::Register(_)
                            | Input::Refund { .. }
                    );
                    if let Some(record) = before.filter(|_| is_replay) {
                        self.hint_overdue_work(record).await;
                    }
                    return Ok(Written { stored: current, replaced: None });
                }
            };
            is_guess = false;
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    fn report(&self, before: Option<&Record>, after: &Record) {
        let Key { source, transaction_id } = &after.key;
        let last_sequence =
            before.and_then(|record| record.outbox.events.last()).map_or(0, |event| event.sequence);
        for event in after.outbox.events.iter().filter(|event| event.sequence > last_sequence) {
            info!(%source, %transaction_id, event = %event.kind, event_id = event.id, "event recorded");
        }
        let is_new =
            |concern: &&Concern| before.is_none_or(|before| before.concerns().all(|old| old != *concern));
        for concern in after.concerns().filter(is_new) {
            warn!(%source, %transaction_id, concern = text::word(&concern.kind), detail = concern.detail, "concern raised");
            if concern.kind.is_alarming() {
                self.ports.metrics.count(Metric::Flagged);
                self.ports.metrics.count(Metric::ProviderTrouble);
            }
        }
    }

    /// Only the writer that set a due time sends its hint, so hints do not multiply.
    async fn hint_new_work(&self, before: Option<&Record>, after: &Record) {
        let now = self.now();
        let earlier = before.map(|record| due_times(record, now));
        for (place, (queue, due)) in due_times(after, now).into_iter().enumerate() {
            if let Some(due) = due.filter(|_| earlier.is_none_or(|earlier| earlier[place].1 != due)) {
                self.hint(queue, &after.key, due).await;
            }
        }
    }

    /// A replay changes nothing, but may be the retry of a message whose first handler died after its write.
    async fn hint_overdue_work(&self, record: &Record) {
        let now = self.now();
        for (queue, due) in due_times(record, now) {
            if let Some(due) =
                due.filter(|&due| due + HINT_LOST_AFTER <= now && self.is_first_to_hint(&record.key, due))
            {
                self.hint(queue, &record.key, due).await;
            }
        }
    }

    /// A flood of replays makes work overdue, and must not then add a hint for each.
    fn is_first_to_hint(&self, key: &Key, due: Timestamp) -> bool {
        let hint = Hint { key: key.clone(), due };
        let mut hinted = self.hinted.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = !hinted.contains(&hint);
        if is_first {
            hinted.push_front(hint);
            hinted.truncate(HINTS_REMEMBERED);
        }
        is_first
    }

    /// A hint that cannot be sent costs only time: the tick finds the work by its due time.
    pub(crate) async fn hint(&self, queue: Queue, key: &Key, due: Timestamp) {
        let delay = Duration::from_secs((due.since(self.now()) + SECOND / 2).as_secs());
        if delay <= MAX_DELAY
            && let Err(error) =
                self.ports.queues.send(queue, vec![(hint_for(queue, key.clone(), due), delay)]).await
        {
            warn!(source = %key.source, transaction_id = %key.transaction_id, %error, "hint not sent");
        }
    }
}

/// The hint that the reader of `queue` acts on.
pub(crate) fn hint_for(queue: Queue, key: Key, due: Timestamp) -> Message {
    let hint = Hint { key, due };
    if queue == Queue::Outbox { Task::Deliver(hint) } else { Task::Lookup(hint) }.into()
}

/// A delivery under way needs no hint: its dispatcher sends the next one, and the tick covers that one's death.
fn due_times(record: &Record, now: Timestamp) -> [(Queue, Option<Timestamp>); 2] {
    [
        (Queue::Outbox, record.outbox.due().filter(|_| !record.outbox.is_leased(now))),
        (Queue::Inbox, record.lookup_due()),
    ]
}
