//! When anybody was last erased. Most ledgers have no erasure at all, and most news is later than the last one.

use std::time::Duration;

use sika_core::{Timestamp, contact::Mark};

use super::erased_at;
use crate::{
    ports::{Log, PortError},
    store::recent::Recent,
};

/// An erasure waits longer than this before it reads the table. So it finds whatever was stored by a writer that
/// had not yet heard of it.
pub(super) const UNNOTICED_FOR: Duration = Duration::from_secs(2);

/// What this process last read of the latest erasure.
#[derive(Default)]
pub(crate) struct LatestErasure(Recent<Option<Timestamp>>);

impl LatestErasure {
    /// Its time, leaving aside an erasure that is younger than [`UNNOTICED_FOR`].
    pub(super) async fn time(&self, log: &dyn Log, now: Timestamp) -> Result<Option<Timestamp>, PortError> {
        if let Some(erased_at) = self.0.younger_than(UNNOTICED_FOR, now) {
            return Ok(erased_at);
        }
        let marks = log.get_marks(&[Mark::of_latest_erasure()]).await?;
        let erased_at = marks.first().map(|(_, expiry)| erased_at(*expiry));
        self.0.keep(erased_at, now);
        Ok(erased_at)
    }
}
