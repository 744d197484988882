//! When an order counts its payments without being asked to, and how long it is kept.

use std::{fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use super::{count::Count, record::OrderRecord};
use crate::{
    Timestamp,
    time::{DAY, MINUTE, days},
};

/// A payment that was written before its order, or in the same moment, owes it nothing. The order finds it through
/// an index that can lag, and so looks again this long after it was registered. Once it is paid, one look is enough.
const RECOUNTS: [Duration; 2] = [Duration::from_mins(10), DAY];
/// How much longer an order is kept each time that it finds one of its payments still in the table.
const EXTENSION: Duration = days(30);

/// A payment's expiry moves without its order being told, so an order looks before it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Keeping {
    /// It looks at this time.
    Until(Timestamp),
    /// At this time its retention was over, and its payments were gone.
    Over(Timestamp),
}

impl Keeping {
    pub fn expires_at(self) -> Timestamp {
        match self {
            Self::Until(at) => at + EXTENSION,
            Self::Over(at) => at,
        }
    }

    /// The order's own retention ends at `end`, under the present settings.
    pub fn follow(&mut self, end: Timestamp, now: Timestamp) {
        match *self {
            _ if end > now => *self = Self::Until(end),
            Self::Until(at) => *self = Self::Until(at.min(now + EXTENSION)),
            Self::Over(_) => {}
        }
    }
}

impl OrderRecord {
    /// When it next counts its payments.
    pub fn count_due(&self) -> Option<Timestamp> {
        let last_look = match self.keeping {
            Keeping::Until(at) => Some(at),
            Keeping::Over(_) => None,
        };
        self.recount_at.into_iter().chain(last_look).min()
    }

    pub(super) fn recount_after(&self, time: Timestamp) -> Option<Timestamp> {
        RECOUNTS.into_iter().map(|wait| self.created_at + wait).find(|&at| at > time)
    }

    pub(super) fn plan_after(&mut self, count: &Count, now: Timestamp) {
        if self.recount_at.is_some_and(|at| at <= count.began) {
            self.recount_at = self.recount_after(count.began).filter(|_| self.paid_at.is_none());
        }
        if !self.made_up(count).is_empty() {
            // This count's writer tells the payments next, but may not live to.
            self.recount_at = self.recount_at.into_iter().chain([now + MINUTE]).min();
        }
        if matches!(self.keeping, Keeping::Until(at) if at <= count.began) {
            let has_payments = count.shares().next().is_some();
            self.keeping = if has_payments { Keeping::Until(now + EXTENSION) } else { Keeping::Over(now) };
        }
    }
}
