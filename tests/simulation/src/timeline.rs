//! Virtual time: it jumps to the next timer whenever nothing can run.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::Mutex,
    task::{Poll, Waker},
    time::Duration,
};

use sika_core::Timestamp;

use crate::lock;

pub(crate) enum Action {
    Wake(Waker),
    Run(Box<dyn FnOnce() + Send>),
}

pub(crate) struct Timeline(Mutex<Timers>);

struct Timers {
    now: Timestamp,
    /// Timers of the same instant fire in the order they were set.
    serial: u64,
    due: BTreeMap<(Timestamp, u64), Action>,
}

impl Timeline {
    pub fn new(now: Timestamp) -> Self {
        Self(Mutex::new(Timers { now, serial: 0, due: BTreeMap::new() }))
    }

    pub fn now(&self) -> Timestamp {
        lock(&self.0).now
    }

    fn at(&self, at: Timestamp, action: Action) {
        let timers = &mut *lock(&self.0);
        timers.serial += 1;
        timers.due.insert((at, timers.serial), action);
    }

    pub fn after(&self, wait: Duration, action: impl FnOnce() + Send + 'static) {
        self.at(self.now() + wait, Action::Run(Box::new(action)));
    }

    pub async fn sleep(&self, wait: Duration) {
        let (until, mut is_set) = (self.now() + wait, false);
        poll_fn(|context| {
            if is_set {
                return if self.now() >= until { Poll::Ready(()) } else { Poll::Pending };
            }
            is_set = true;
            self.at(until, Action::Wake(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    /// Moves to the next timer and fires it. False if there is none.
    pub fn advance(&self) -> bool {
        let mut timers = lock(&self.0);
        let Some(((at, _), action)) = timers.due.pop_first() else { return false };
        timers.now = at;
        drop(timers);
        match action {
            Action::Wake(waker) => waker.wake(),
            Action::Run(run) => run(),
        }
        true
    }

    /// Timers hold the world that holds them, so they must go first.
    pub fn clear(&self) {
        let timers = std::mem::take(&mut lock(&self.0).due);
        drop(timers);
    }
}
