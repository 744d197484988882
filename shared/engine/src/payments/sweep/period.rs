//! The periods of a list that are still to be read.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sika_core::time::{Window, days};

use crate::provider::Pager;

/// The queue is stored in one item, so beyond this many, periods are joined.
const MAX_PERIODS: usize = 16;
/// The most that one call asks for.
const LONGEST_AT_ONCE: Duration = days(30);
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

    /// What is left of it if only `bounds` is read.
    fn within(self, bounds: Window) -> Option<Self> {
        let own = self.window();
        let part = Window { from: own.from.max(bounds.from), to: own.to.min(bounds.to) };
        if part == own { Some(self) } else { (part.from < part.to).then(|| part.into()) }
    }
}

/// The smallest window that holds both. Reading what lies between them twice does no harm.
fn covering(a: Window, b: Window) -> Window {
    Window { from: a.from.min(b.from), to: a.to.max(b.to) }
}

/// The periods in the order of their turns. One leaves only when it has been read whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Periods(VecDeque<Period>);

impl Periods {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the next period. Of a long one, that is its newest part.
    pub fn take_next(&mut self) -> Option<Period> {
        let period = self.0.pop_front()?;
        let (window, cut) = (period.window(), period.window().to - LONGEST_AT_ONCE);
        if window.from >= cut {
            return Some(period);
        }
        self.0.push_front(Window { to: cut, ..window }.into());
        Some(Window { from: cut, ..window }.into())
    }

    /// Gives `period` the next turn.
    pub fn push_front(&mut self, period: Period) {
        self.0.push_front(period);
        if self.len() > MAX_PERIODS
            && let Some(last) = self.0.pop_back()
        {
            self.push(last);
        }
    }

    /// Puts `period` at the back. An outage fails one overlapping window a minute, and those become one period.
    pub fn push(&mut self, period: Period) {
        let window = period.window();
        if window.from >= window.to {
            return;
        }
        let overlaps = |held: &Period| held.window().from < window.to && window.from < held.window().to;
        let neighbour = if self.len() >= MAX_PERIODS {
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
        if length < SHORTEST_TO_SPLIT || self.len() + 2 > MAX_PERIODS / 2 {
            return self.push(window.into());
        }
        let middle = window.from + length / 2;
        self.0.extend([Window { from: middle, ..window }, Window { to: middle, ..window }].map(Period::from));
    }

    pub fn keep_within(&mut self, bounds: Window) {
        self.0 = self.0.drain(..).filter_map(|period| period.within(bounds)).collect();
    }
}
