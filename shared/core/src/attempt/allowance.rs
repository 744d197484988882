//! How often the pay page may be used, so that a stranger can neither pester a phone nor use up a provider's calls.

use std::time::Duration;

use crate::{Timestamp, time::HOUR};

/// The most uses in any hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// Attempts at one order.
    OfOrder,
    /// Prompts to one phone, from all pages.
    OfPhone,
}

impl Allowance {
    /// How long a use counts.
    pub const SPAN: Duration = HOUR;

    fn most(self) -> usize {
        match self {
            Self::OfOrder => 5,
            Self::OfPhone => 10,
        }
    }

    /// Whether a use at the time `at` still counts. One by a clock that has since been set back does not.
    pub fn counts(at: Timestamp, now: Timestamp) -> bool {
        now.since(at) < Self::SPAN && !at.is_ahead_of(now)
    }

    /// How long until there is room for another, if `uses` leave none.
    pub fn wait(self, uses: impl IntoIterator<Item = Timestamp>, now: Timestamp) -> Option<Duration> {
        let counted: Vec<Timestamp> = uses.into_iter().filter(|&at| Self::counts(at, now)).collect();
        let oldest = counted.iter().min().filter(|_| counted.len() >= self.most())?;
        Some((*oldest + Self::SPAN).since(now))
    }
}
