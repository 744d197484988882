//! How long a record is kept that must outlive others, whose own expiry moves without its being told.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Timestamp, time::days};

/// How much longer it is kept each time that it finds one of the others still in the table.
const EXTENSION: Duration = days(30);

/// It looks for the others before it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Keeping {
    /// It looks at this time.
    Until(Timestamp),
    /// At this time its retention was over, and the others were gone.
    Over(Timestamp),
}

impl Keeping {
    pub fn expires_at(self) -> Timestamp {
        match self {
            Self::Until(at) => at + EXTENSION,
            Self::Over(at) => at,
        }
    }

    /// When it looks, if it is still to.
    pub fn look_due(self) -> Option<Timestamp> {
        match self {
            Self::Until(at) => Some(at),
            Self::Over(_) => None,
        }
    }

    /// What follows from a look at `now`.
    pub fn after_look(is_needed: bool, now: Timestamp) -> Self {
        if is_needed { Self::Until(now + EXTENSION) } else { Self::Over(now) }
    }

    /// Its own retention ends at `end`, under the present settings.
    pub fn follow(&mut self, end: Timestamp, now: Timestamp) {
        match *self {
            _ if end > now => *self = Self::Until(end),
            Self::Until(at) => *self = Self::Until(at.min(now + EXTENSION)),
            Self::Over(_) => {}
        }
    }
}
