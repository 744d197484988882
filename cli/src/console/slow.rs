//! Counts that take too long for a page to wait for on a large ledger.
//!
//! A count runs in the background. A page waits a moment for it, and else shows the last one and says so. On a small
//! ledger, every page therefore has a new count.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use sika_core::Timestamp;
use tokio::sync::watch;

use crate::failure::explain;

const PATIENCE: Duration = Duration::from_millis(500);
/// A slow count stands for this many times as long as it took, so that an open console does not read the table without end.
const RESTS_FOR: u32 = 5;
const MAX_KEPT: usize = 6;

/// A count that has ended.
pub(super) struct Counted<T> {
    pub value: T,
    pub began_at: Timestamp,
    stands_until: Instant,
}

/// The best that a page can have now.
pub(super) enum Latest<T> {
    New(Arc<Counted<T>>),
    Earlier(Arc<Counted<T>>),
    NotYet,
}

impl<T> Latest<T> {
    pub fn counted(&self) -> Option<&Counted<T>> {
        match self {
            Self::New(counted) | Self::Earlier(counted) => Some(counted),
            Self::NotYet => None,
        }
    }

    pub fn value(&self) -> Option<&T> {
        self.counted().map(|counted| &counted.value)
    }
}

/// Its task ends when nobody holds this any more.
type Running<T> = watch::Receiver<Option<Result<Arc<Counted<T>>, String>>>;

struct Slot<K, T> {
    key: K,
    last: Option<Arc<Counted<T>>>,
    running: Option<Running<T>>,
    is_outdated: bool,
}

/// The counts of one kind, by what was asked for.
pub(super) struct Slow<K, T>(Mutex<Vec<Slot<K, T>>>);

impl<K, T> Default for Slow<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq + Clone, T: Send + Sync + 'static> Slow<K, T> {
    /// The count of `key`. `count` is run unless one is under way, or a slow one has just ended.
    pub async fn get(
        &self,
        key: &K,
        count: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Latest<T>> {
        let (running, is_ours) = self.with_slot(key, |slot| {
            slot.collect();
            let stands = !slot.is_outdated
                && slot.last.as_ref().is_some_and(|last| Instant::now() < last.stands_until);
            let is_ours = slot.running.is_none() && !stands;
            if is_ours {
                (slot.running, slot.is_outdated) = (Some(start(count)), false);
            }
            (slot.running.clone(), is_ours)
        });
        if let Some(mut running) = running
            && let Ok(Ok(ended)) = tokio::time::timeout(PATIENCE, running.wait_for(Option::is_some)).await
            && let Some(result) = ended.clone()
        {
            self.with_slot(key, |slot| {
                slot.running.take_if(|held| held.borrow().as_ref().is_some_and(Result::is_err))
            });
            let counted = result.map_err(|error| anyhow!(error))?;
            return Ok(if is_ours { Latest::New(counted) } else { Latest::Earlier(counted) });
        }
        Ok(self.with_slot(key, |slot| slot.last.clone()).map_or(Latest::NotYet, Latest::Earlier))
    }

    /// Something has changed, so the next page begins a new count.
    pub fn outdate(&self) {
        for slot in self.slots().iter_mut() {
            slot.collect();
            (slot.running, slot.is_outdated) = (None, true);
        }
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot<K, T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The slot that was used longest ago makes room for a new one.
    fn with_slot<R>(&self, key: &K, work: impl FnOnce(&mut Slot<K, T>) -> R) -> R {
        let mut slots = self.slots();
        let mut slot = match slots.iter().position(|slot| slot.key == *key) {
            Some(place) => slots.remove(place),
            None => Slot { key: key.clone(), last: None, running: None, is_outdated: false },
        };
        let result = work(&mut slot);
        slots.insert(0, slot);
        slots.truncate(MAX_KEPT);
        result
    }
}

impl<K, T> Slot<K, T> {
    /// Keeps the result of a count that has ended well. One that failed stays until a page has shown why.
    fn collect(&mut self) {
        let ended = self.running.as_ref().and_then(|running| running.borrow().clone()?.ok());
        if ended.is_some() {
            (self.last, self.running) = (ended, None);
        }
    }
}

fn start<T: Send + Sync + 'static>(count: impl Future<Output = Result<T>> + Send + 'static) -> Running<T> {
    let (sender, receiver) = watch::channel(None);
    let (began, began_at) = (Instant::now(), sika_aws::now());
    tokio::spawn(async move {
        let result = tokio::select! { result = count => result, () = sender.closed() => return };
        let rest = Some(began.elapsed()).filter(|&took| took > PATIENCE).unwrap_or_default() * RESTS_FOR;
        let counted = |value| Arc::new(Counted { value, began_at, stands_until: Instant::now() + rest });
        sender.send_replace(Some(result.map(counted).map_err(|error| explain(&error))));
    });
    receiver
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_page_waits_a_moment_then_takes_the_last_count_and_never_starts_a_second_one() {
        let slow = Slow::<(), u8>::default();
        assert!(
            matches!(slow.get(&(), async { Ok(1) }).await.unwrap(), Latest::New(counted) if counted.value == 1)
        );

        slow.outdate();
        let (end, ended) = oneshot::channel();
        let waiting = slow.get(&(), async { Ok(ended.await?) }).await.unwrap();
        assert!(matches!(waiting, Latest::Earlier(counted) if counted.value == 1));
        end.send(2).unwrap();
        assert_eq!(slow.get(&(), async { Ok(3) }).await.unwrap().value(), Some(&2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_is_shown_once_and_a_count_from_before_a_change_is_given_up() {
        let slow = Slow::<(), u8>::default();
        assert!(
            slow.get(&(), async { Err(anyhow!("down")) })
                .await
                .is_err_and(|error| error.to_string() == "down")
        );
        assert!(matches!(slow.get(&(), std::future::pending()).await.unwrap(), Latest::NotYet));
        slow.outdate();
        assert_eq!(slow.get(&(), async { Ok(4) }).await.unwrap().value(), Some(&4));
    }
}
