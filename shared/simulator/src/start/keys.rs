//! Idempotency keys, by which a provider gives a repeated request its first answer.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use sika_core::{Timestamp, time::DAY};

use crate::formats::{Reply, bytes};

/// The keys that an account has seen.
#[derive(Debug, Default)]
pub(crate) struct Keys {
    uses: BTreeMap<Box<str>, FirstUse>,
    /// The keys whose answers are still held, oldest first.
    recent: VecDeque<(Timestamp, Box<str>)>,
}

#[derive(Debug)]
struct FirstUse {
    /// A hash of the request's fields.
    request: u64,
    /// The id of what it made.
    made: Option<Box<str>>,
    /// It is dropped after a day.
    answer: Option<(u16, Box<str>)>,
}

/// How a request stands to the earlier ones with its key.
pub(crate) enum Use {
    First,
    /// The same fields, within a day.
    Repeat(Reply),
    /// Other fields, within a day.
    Changed,
    Expired,
}

impl Keys {
    pub fn check(&mut self, key: &str, request: u64, now: Timestamp) -> Use {
        while let Some((_, old)) = self.recent.pop_front_if(|(at, _)| now.since(*at) >= DAY) {
            self.uses.entry(old).and_modify(|first| first.answer = None);
        }
        match self.uses.get(key) {
            None => Use::First,
            Some(FirstUse { answer: None, .. }) => Use::Expired,
            Some(first) if first.request != request => Use::Changed,
            Some(FirstUse { answer: Some((status, body)), .. }) => {
                Use::Repeat((*status, Value::from(&**body)))
            }
        }
    }

    pub fn keep(&mut self, key: &str, request: u64, made: Option<&str>, reply: &Reply, now: Timestamp) {
        let answer = Some((reply.0, String::from_utf8_lossy(&bytes(&reply.1)).into()));
        self.uses.insert(key.into(), FirstUse { request, made: made.map(Box::from), answer });
        self.recent.push_back((now, key.into()));
    }

    /// The id of what the request with this key made.
    pub fn made_by(&self, key: &str) -> Option<&str> {
        self.uses.get(key)?.made.as_deref()
    }
}
