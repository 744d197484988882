//! A record that was last written by a clock that ran fast.
//!
//! Its work is then due at times that lie in the future, and would wait until they really come. So the next write
//! moves them back. What the shop has been told, and the times in the books, stay as they are.

use std::{fmt::Debug, time::Duration};

use crate::Timestamp;

/// How far the clock has gone back since a record was written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepBack {
    now: Timestamp,
    length: Duration,
}

impl StepBack {
    /// The step since a write at `written_at`, if the clock has made one.
    pub fn since(written_at: Timestamp, now: Timestamp) -> Option<Self> {
        written_at.is_ahead_of(now).then(|| Self { now, length: written_at.since(now) })
    }

    /// Corrects the time of something that has happened.
    pub fn past(self, at: &mut Timestamp) {
        *at = self.now.min(*at);
    }

    /// Corrects the time of something that is planned. It keeps its distance from the last write.
    pub fn planned(self, at: &mut Timestamp) {
        *at = (*at - self.length).max(self.now).min(*at);
    }
}
