//! What a process has lately read of an item that seldom changes.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use sika_core::Timestamp;

/// A value, and when it was read.
#[derive(Default)]
pub(super) struct Recent<T>(Mutex<Option<(T, Timestamp)>>);

impl<T: Copy> Recent<T> {
    /// The value, if it was read less than `age` before `now`.
    pub fn younger_than(&self, age: Duration, now: Timestamp) -> Option<T> {
        let (value, read_at) = (*self.0.lock().unwrap_or_else(PoisonError::into_inner))?;
        (read_at..read_at + age).contains(&now).then_some(value)
    }

    /// The read that began at `read_at` gave `value`.
    pub fn keep(&self, value: T, read_at: Timestamp) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((value, read_at));
    }
}
