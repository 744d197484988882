//! Finding things by a name without keeping a second copy of it.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

/// Places in a list, by the hash of a name that several may share.
#[derive(Debug, Default)]
pub(crate) struct Index(BTreeSet<(u64, usize)>);

impl Index {
    pub fn add(&mut self, name: &str, place: usize) {
        self.0.insert((hash(name), place));
    }

    /// The places that may have this name, the latest first. The caller must compare the names.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        let hash = hash(name);
        self.0.range((hash, 0)..=(hash, usize::MAX)).rev().map(|&(_, place)| place)
    }
}

/// The same in every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
