//! What becomes of a queue message whose work has failed.

use std::time::Duration;

use sika_core::message::Task;

use crate::error::Error;

/// The queues' `maxReceiveCount`, which is the most that SQS allows.
pub const MAX_RECEIVES: u32 = 1000;
/// A thousand of these take a week. The inbox keeps a message for ten days, and would then delete it in silence.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Enough to outlast a moment's throttling. The tick would be a minute later.
const HINT_TRIES: u32 = 3;
/// These take half an hour, in which new settings or new code reach every function.
const FLAWED_TRIES: u32 = 10;

/// What is lost if a message is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worth {
    /// Nothing: the next tick does the same.
    Tick,
    /// A minute, after which the tick finds the work by its due time. Or one sample of the refused webhooks.
    Hint,
    /// A webhook, which exists nowhere else.
    Webhook,
}

impl Worth {
    /// That of `task`.
    pub fn of(task: &Task) -> Self {
        match task {
            Task::Tick => Self::Tick,
            Task::Webhook(_) => Self::Webhook,
            Task::Refusal(_)
            | Task::Lookup(_)
            | Task::Deliver(_)
            | Task::CountOrder(_)
            | Task::DeliverOrder(_)
            | Task::FollowAttempt(_) => Self::Hint,
        }
    }
}

/// Why a message failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Something around Sika is down or busy, and the same message will work when that is over.
    Outage,
    /// The message does not fit this code or these settings, so a person has to look at it.
    Flaw,
}

impl From<&Error> for Cause {
    fn from(error: &Error) -> Self {
        match error {
            Error::UnknownSource(_) | Error::Contradiction(_) => Self::Flaw,
            _ => Self::Outage,
        }
    }
}

/// What to do with a message that has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Try it again after the [`wait`].
    Retry,
    /// Delete it.
    LeaveToTheTick,
    /// Move it to the dead letters.
    DeadLetter,
}

/// What follows the failure of a message's `receives`-th try.
pub fn after_failure(worth: Worth, cause: Cause, receives: u32) -> Next {
    match (worth, cause) {
        (Worth::Hint, _) if receives < HINT_TRIES => Next::Retry,
        (Worth::Tick | Worth::Hint, _) => Next::LeaveToTheTick,
        (Worth::Webhook, Cause::Flaw) if receives >= FLAWED_TRIES => Next::DeadLetter,
        (Worth::Webhook, _) => Next::Retry,
    }
}

/// How long a message stays hidden after the failure of its `receives`-th try.
pub fn wait(receives: u32) -> Duration {
    Duration::from_secs(2 << receives.min(10)).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use sika_core::time::{DAY, MINUTE};

    use super::*;

    #[test]
    fn through_an_outage_a_webhook_is_retried_for_a_week() {
        let next = |receives| after_failure(Worth::Webhook, Cause::Outage, receives);
        assert!((1..=MAX_RECEIVES).all(|receives| next(receives) == Next::Retry));

        // Even if each try takes the processor's whole time-out, SQS moves it before its ten days are up.
        let waiting: Duration = (1..=MAX_RECEIVES).map(wait).sum();
        assert!(waiting > DAY * 6 && waiting + MINUTE / 2 * MAX_RECEIVES < DAY * 8);
    }

    #[test]
    fn only_a_webhook_ever_becomes_a_dead_letter() {
        let last = |worth| {
            let mut tries = (1..).map(|receives| (receives, after_failure(worth, Cause::Flaw, receives)));
            tries.find(|(_, next)| *next != Next::Retry).unwrap()
        };
        assert_eq!(last(Worth::Tick), (1, Next::LeaveToTheTick));
        assert_eq!(last(Worth::Hint), (3, Next::LeaveToTheTick));
        assert_eq!(last(Worth::Webhook), (10, Next::DeadLetter));
    }
}
