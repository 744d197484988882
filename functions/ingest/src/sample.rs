//! Choosing which refusals are logged, so that a flood of forged webhooks cannot fill the queue or the table.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use sika_core::{SourceName, Timestamp, logged::Refusal};

const ONE_EVERY: Duration = Duration::from_secs(60);

/// A source, and a reason without its numbers. A sender cannot make up more of either.
type Sort = (Option<SourceName>, String);

/// When a refusal of each sort was last taken.
#[derive(Default)]
pub(crate) struct Sampler(Mutex<BTreeMap<Sort, Timestamp>>);

impl Sampler {
    /// Whether `refusal` is the first of its sort for a minute.
    pub fn takes(&self, refusal: &Refusal) -> bool {
        let reason = refusal.reason.replace(|c: char| c.is_ascii_digit() || c == '-', "");
        let mut taken = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = taken.entry((refusal.source.clone(), reason)).or_default();
        let is_due = refusal.received_at.since(*last) >= ONE_EVERY;
        if is_due {
            *last = refusal.received_at;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use sika_core::webhook::Rejection;

    use super::*;

    fn refusal(source: &str, second: i64, why: Rejection) -> Refusal {
        let received_at = Timestamp::from_seconds(1_791_190_800 + second);
        Refusal { source: source.parse().ok(), received_at, reason: why.to_string(), secrets_mark: None }
    }

    #[test]
    fn a_flood_gives_one_sample_a_minute_and_hides_no_other_refusal() {
        let sampler = Sampler::default();
        let flood = (0..180)
            .map(|second| refusal("wave", second, Rejection::OutsideWindow { skew_seconds: 90 - second }));
        assert_eq!(flood.filter(|refusal| sampler.takes(refusal)).count(), 3);
        assert!(sampler.takes(&refusal("wave", 179, Rejection::BadSignature)));
        assert!(sampler.takes(&refusal("stripe", 179, Rejection::BadSignature)));
    }
}
