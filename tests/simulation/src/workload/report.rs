//! What runs did and found.

use std::collections::BTreeMap;

use super::Excuse;
use crate::Check;

/// One unlucky world can be far from the average, so a shorter run may have as many excuses as one of this length.
const CEILINGS_FROM_PAYMENTS: u64 = 40_000;

/// What one run, or several together, did and found.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How many there were of each thing. Of the payments, `agreed` have the provider's balance.
    pub counts: BTreeMap<&'static str, u64>,
    /// How many payments have another balance, by their excuse.
    pub excused: BTreeMap<Excuse, u64>,
    /// What was wrong. Each starts with the name of its [`Check`].
    pub violations: Vec<String>,
    /// The last random number drawn. It depends on every step of the run, so equal runs have equal ones.
    pub fingerprint: u64,
}

impl Report {
    /// How many there were of `name`.
    pub fn count(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    pub(super) fn tally(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name).or_default() += count as u64;
    }

    /// Adds the run of the world with this number.
    pub fn add(&mut self, world: u64, other: Self) {
        for (name, count) in other.counts {
            *self.counts.entry(name).or_default() += count;
        }
        for (excuse, count) in other.excused {
            *self.excused.entry(excuse).or_default() += count;
        }
        self.violations
            .extend(other.violations.into_iter().map(|how| format!("{how}\n    in world {world}")));
        self.fingerprint ^= other.fingerprint;
    }

    /// Adds a violation for each excuse that covers more payments than it may.
    pub fn check_ceilings(&mut self) {
        let payments = self.count("payment").max(CEILINGS_FROM_PAYMENTS);
        for (excuse, &count) in &self.excused {
            let most = payments * excuse.ceiling() / 10_000;
            if count > most {
                let check = Check::Ceiling;
                self.violations
                    .push(format!("{check}: {count} payments, and not {most} or fewer, have {excuse}"));
            }
        }
    }
}
