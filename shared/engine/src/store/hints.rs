//! Hints: the queue messages that make a record's work happen on time. The tick makes up for any that is lost.

use std::{sync::PoisonError, time::Duration};

use sika_core::{Timestamp, message::Task, time::SECOND};

use super::{
    Store,
    kind::{StoredKind, log_about},
};
use crate::ports::{MAX_DELAY, Queue};

/// Work overdue by this much has probably lost its hint, with the writer that was about to send it.
const HINT_LOST_AFTER: Duration = Duration::from_secs(2);
const HINTS_REMEMBERED: usize = 100;

impl Store {
    /// Only the writer that set a due time sends its hint, so hints do not multiply.
    pub(crate) async fn hint_new_work<T: StoredKind>(&self, before: Option<&T>, after: &T) {
        let now = self.now();
        let earlier = before.map(|record| record.work_due(now)).unwrap_or_default();
        let mut new = Vec::new();
        for (place, (queue, due)) in after.work_due(now).into_iter().enumerate() {
            if earlier.get(place) != Some(&(queue, due)) {
                new.extend(due.map(|due| (queue, due)));
            }
        }
        new.dedup();
        for (queue, due) in new {
            self.hint(queue, after, due).await;
        }
    }

    /// A replay changes nothing, but may be the retry of a message whose first handler died after its write.
    pub(crate) async fn hint_overdue_work<T: StoredKind>(&self, record: &T) {
        let now = self.now();
        for (queue, due) in record.work_due(now) {
            if let Some(due) = due.filter(|&due| due + HINT_LOST_AFTER <= now)
                && self.is_first_to_hint(T::hint(queue, record.key().clone(), due))
            {
                self.hint(queue, record, due).await;
            }
        }
    }

    /// A flood of replays makes work overdue, and must not then add a hint for each.
    fn is_first_to_hint(&self, hint: Task) -> bool {
        let mut hinted = self.hinted.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = !hinted.contains(&hint);
        if is_first {
            hinted.push_front(hint);
            hinted.truncate(HINTS_REMEMBERED);
        }
        is_first
    }

    /// A hint that cannot be sent costs only time: the tick finds the work by its due time.
    pub(crate) async fn hint<T: StoredKind>(&self, queue: Queue, record: &T, due: Timestamp) {
        let key = record.key();
        // A due time counts from the write that set it, and the clock may have gone back since then.
        let at = due - record.active_at().since(self.now());
        let delay = Duration::from_secs((at.since(self.now()) + SECOND / 2).as_secs());
        // Work that is too far off for a queue is left to the tick.
        if delay <= MAX_DELAY
            && let Err(error) =
                self.send_with_batch(queue, T::hint(queue, key.clone(), due).into(), delay).await
        {
            log_about!(warn, T, key, %error, "hint not sent");
        }
    }
}
