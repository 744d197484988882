//! The diary of the shop and the operator. The judge takes what it expects from here, and never from Sika.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use sika_core::{
    Key, Reference, SourceName, Timestamp,
    money::Money,
    time::{MINUTE, SECOND, Window},
};

use super::{operator::Choices, restore::Restore};

/// How long a function can go on under settings that have been replaced.
const LINGERS: Duration = Duration::from_secs(90);

/// What the shop and the operator have done, with what Sika answered.
#[derive(Default)]
pub(super) struct Diary {
    /// Each set of choices, from when it took effect. The first is from when Sika was set up.
    pub settings: Vec<(Timestamp, Choices)>,
    pub orders: BTreeMap<Reference, Placed>,
    /// The payments that `sika assign` has moved, and where to.
    pub moved: BTreeMap<Key, Reference>,
    /// Those of them that were moved by force.
    pub forced: BTreeSet<Key>,
    /// The providers' payments that the operator has recorded.
    pub recorded: BTreeSet<Key>,
    /// The cash that the operator has recorded for each order.
    pub cash: BTreeMap<Reference, Vec<Cash>>,
    /// The orders that Sika has agreed to cancel.
    pub cancelled: BTreeSet<Reference>,
    /// Those that it has reopened since, or after they expired.
    pub reopened: BTreeSet<Reference>,
    /// When each payment was first released.
    pub released: BTreeMap<Key, Timestamp>,
    pub wrong_clock: Option<WrongClock>,
    pub restore: Restore,
}

/// A time in which the functions' clocks were wrong.
#[derive(Clone, Copy, Debug)]
pub(super) struct WrongClock {
    pub during: Window,
    /// By how much, in either direction.
    pub error: Duration,
}

/// An order in the shop's own records.
#[derive(Debug)]
pub(super) struct Placed {
    /// The latest that Sika accepted.
    pub amount: Money,
    /// From when the shop first tried to register it, until Sika accepted it.
    pub registered: Window,
    pub expires_at: Option<Timestamp>,
}

/// Cash for an order, in minor units of its currency.
pub(super) struct Cash {
    pub key: Key,
    /// What was recorded at first.
    pub typed: i64,
    /// What was recorded in the end.
    pub meant: i64,
}

impl Diary {
    /// When Sika was set up, which is every source's default start.
    pub fn set_up_at(&self) -> Timestamp {
        self.settings[0].0
    }

    pub fn latest(&self) -> &Choices {
        &self.settings[self.settings.len() - 1].1
    }

    pub fn all(&self) -> impl Iterator<Item = &Choices> {
        self.settings.iter().map(|(_, choices)| choices)
    }

    pub fn had_delivery_off(&self) -> bool {
        self.all().any(|choices| !choices.deliver)
    }

    /// Every set of choices under which a write at this time can have been made.
    pub fn around(&self, at: Timestamp) -> impl Iterator<Item = &Choices> {
        let first = self.settings.partition_point(|(from, _)| *from < at - LINGERS).saturating_sub(1);
        self.settings[first..].iter().take_while(move |(from, _)| *from <= at).map(|(_, choices)| choices)
    }

    /// From when the provider's lists are sure to have been read, under the present settings.
    pub fn listed_since(&self, source: &SourceName) -> Timestamp {
        if let Some(&start) = self.latest().start_at.get(source) {
            return start;
        }
        // A key counts once a tick has run with it. The first tick meets no faults, but later ones can.
        let had_key = self.settings.iter().rposition(|(_, choices)| choices.keyless.contains(source));
        match self.settings[0].1.keyless.contains(source) {
            true => had_key
                .and_then(|last| self.settings.get(last + 1))
                .map_or(Timestamp::MAX, |(from, _)| *from + MINUTE * 5),
            false => self.set_up_at() + SECOND * 5,
        }
    }
}
