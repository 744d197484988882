//! A restore from an earlier copy, and what the manual asks of the shop and the operator after it.

use std::time::Duration;

use fastrand::Rng;
use sika_core::{
    Timestamp,
    time::{MINUTE, SECOND},
};

use crate::Outside;

/// When a world's table is copied, and when it goes back to that copy. Most worlds have no such plan.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Restore(Option<(Timestamp, Timestamp)>);

impl Restore {
    /// A plan for a storm that begins at `start`.
    pub fn plan(start: Timestamp, random: &mut Rng) -> Self {
        let copied_at = start + SECOND * random.u32(60..1800);
        Self(Some((copied_at, copied_at + SECOND * random.u32(1..1200))))
    }

    pub fn is_planned(self) -> bool {
        self.0.is_some()
    }

    pub async fn run(self, outside: Outside) {
        let Some((copied_at, restored_at)) = self.0 else { return };
        outside.sleep_until(copied_at).await;
        let backup = outside.back_up();
        outside.sleep_until(restored_at).await;
        outside.restore(backup);
    }

    /// Whether the restore can undo something that began at `began` and had all its effects by `ended`.
    pub fn undoes(self, began: Timestamp, ended: Timestamp) -> bool {
        self.0.is_some_and(|(copied_at, restored_at)| began <= restored_at && ended >= copied_at)
    }

    /// Whether there is a restore, to a copy that is made after `at`.
    pub fn is_copied_after(self, at: Timestamp) -> bool {
        self.0.is_some_and(|(copied_at, _)| at < copied_at)
    }

    /// Waits until the restore is over, and a little more.
    pub async fn wait(self, outside: &Outside) {
        let Some((_, restored_at)) = self.0 else { return };
        let pause: Duration = outside.state().up_to(MINUTE * 5);
        outside.sleep_until(restored_at + SECOND + pause).await;
    }

    /// Does `action`, and once more after the restore if that can have undone it. Gives the result that stands.
    pub async fn repeating<T>(self, outside: &Outside, action: impl AsyncFn() -> T) -> T {
        let began = outside.now();
        let result = action().await;
        if !self.undoes(began, outside.now()) {
            return result;
        }
        self.wait(outside).await;
        action().await
    }
}
