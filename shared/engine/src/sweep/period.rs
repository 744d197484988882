//! The periods of a list that are being read, and the queue of those that could not be read at their turn.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, time::Window};

use crate::pager::Pager;

/// The queue is stored in one item, so beyond this many, periods are joined.
const MAX_SET_ASIDE: usize = 16;
const SHORTEST_TO_SPLIT: Duration = Duration::from_secs(60);

/// One window of a list, and how far its rows are recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Period {
    #[serde(flatten)]
    pub pager: Pager,
    /// The provider's references on the present page that it has been asked about. A page can name more unknown sales
    /// than one sweep has time for, and the next sweep goes on with the rest.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub asked: BTreeSet<String>,
    /// A row could not be recorded, so the window has to be read once more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_rows_left: bool,
}

impl From<Pager> for Period {
    fn from(pager: Pager) -> Self {
        Self { pager, asked: BTreeSet::new(), has_rows_left: false }
    }
}

impl From<Window> for Period {
    fn from(window: Window) -> Self {
        Pager::new(window, None).into()
    }
}

impl Period {
    pub fn window(&self) -> Window {
        self.pager.window
    }

    fn is_at_start(&self) -> bool {
        *self == self.window().into()
    }

    /// What is left of it if nothing from `end` on is read.
    pub fn before(self, end: Timestamp) -> Option<Self> {
        match self.window() {
            window if window.to <= end => Some(self),
            window => (window.from < end).then(|| Window { to: end, ..window }.into()),
        }
    }
}

/// The smallest window that holds both. Reading what lies between them twice does no harm.
pub(super) fn covering(a: Window, b: Window) -> Window {
    Window { from: a.from.min(b.from), to: a.to.max(b.to) }
}

/// Periods that take turns, after all other reading. One leaves only when it has been read whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SetAside(VecDeque<Period>);

impl SetAside {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take_next(&mut self) -> Option<Period> {
        self.0.pop_front()
    }

    /// Puts `period` at the back. An outage fails one overlapping window a minute, and those become one period.
    pub fn push(&mut self, period: Period) {
        let window = period.window();
        let overlaps = |held: &Period| held.window().from < window.to && window.from < held.window().to;
        let neighbour = if self.len() >= MAX_SET_ASIDE {
            Some(self.len() - 1)
        } else {
            self.0.iter().position(|held| period.is_at_start() && held.is_at_start() && overlaps(held))
        };
        match neighbour.and_then(|place| self.0.remove(place)) {
            Some(held) => self.0.push_back(covering(held.window(), window).into()),
            None => self.0.push_back(period),
        }
    }

    /// Puts `window` at the back as two halves, so that a page which always fails holds up ever fewer rows.
    pub fn push_halves(&mut self, window: Window) {
        let length = window.to.since(window.from);
        if length < SHORTEST_TO_SPLIT || self.len() + 2 > MAX_SET_ASIDE / 2 {
            return self.push(window.into());
        }
        let middle = window.from + length / 2;
        self.0.extend([Window { from: middle, ..window }, Window { to: middle, ..window }].map(Period::from));
    }

    pub fn keep_before(&mut self, end: Timestamp) {
        self.0 = self.0.drain(..).filter_map(|period| period.before(end)).collect();
    }
}
