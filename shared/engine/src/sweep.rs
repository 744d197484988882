//! Sweeping a provider's list for payments that no webhook announced.

use std::{collections::BTreeSet, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sika_core::{
    Key, Timestamp,
    json::{self, Unreadable},
    ledger::{ALARM_AFTER, Input, Purpose},
    metric::Metric,
    observation::Report,
    time::{DAY, SECOND, Window},
};
use sika_providers::{CallError, Source};
use tracing::{error, warn};

use crate::{
    Engine, Error,
    ports::{PortError, Put, Slot, Stored},
    write::Known,
};

/// No page is begun after this long. The next tick goes on from there.
const PAGING_ALLOWED: Duration = Duration::from_secs(10);
/// Sweeps that find nothing write their progress only this often.
const QUIET_SAVE_EVERY: Duration = Duration::from_secs(10 * 60);

/// How far a source's list has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Progress {
    /// When the source was first able to sweep.
    switched_on_at: Timestamp,
    /// Nothing older is adopted: `start_at`, else `switched_on_at`.
    floor: Timestamp,
    /// Everything made before this has been read.
    read_until: Timestamp,
    /// The window being read, if it has pages left.
    window: Option<Window>,
    /// Where the next call starts.
    cursor: Option<String>,
    failing_since: Option<Timestamp>,
}

impl Progress {
    fn begin(switched_on_at: Timestamp, source: &Source) -> Self {
        let floor = source.config.start_at.unwrap_or(switched_on_at);
        Self { switched_on_at, floor, read_until: floor, window: None, cursor: None, failing_since: None }
    }
}

impl Engine {
    pub(crate) async fn sweep(&self, source: &Source) -> Result<(), Error> {
        let began = self.now();
        let (saved, version) = self.sweep_progress(source).await?;
        // Some lists give times in whole seconds.
        let fresh = Progress::begin(
            saved.as_ref().map_or(Timestamp::from_seconds(began.seconds()), |p| p.switched_on_at),
            source,
        );
        let mut progress = saved.clone().filter(|saved| saved.floor == fresh.floor).unwrap_or(fresh);

        let mut found_any = false;
        let session = self.session(source, Purpose::Sweep, PAGING_ALLOWED * 2).waiting(SECOND * 5);
        while self.now().since(began) < PAGING_ALLOWED && progress.read_until < began {
            let from =
                (progress.read_until - source.profile.list_overlap.unwrap_or_default()).max(progress.floor);
            let window =
                *progress.window.get_or_insert(Window { from, to: began.min(progress.read_until + DAY) });
            let page = match source.provider.list(&session.api(), window, progress.cursor.as_deref()).await {
                Ok(page) => page,
                Err(error) => {
                    self.note_sweep_failure(source, &mut progress, &error);
                    break;
                }
            };
            found_any |= !page.items.is_empty();
            self.adopt(source, page.items, progress.floor).await?;
            progress.failing_since = None;
            if page.next.is_none() {
                (progress.read_until, progress.window) = (window.to, None);
            }
            progress.cursor = page.next.or(page.resume);
        }

        let only_time_passed = saved.is_some_and(|saved| {
            let is_recent = progress.read_until.since(saved.read_until) < QUIET_SAVE_EVERY;
            is_recent && progress == Progress { read_until: progress.read_until, ..saved }
        });
        if found_any || !only_time_passed {
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            let item = Stored { value: json::to_string(&progress), version: self.ports.clock.random() };
            let _: Put<String> = self.ports.store.put_slot(&source.name, Slot::Sweep, &item, version).await?;
        }
        Ok(())
    }

    /// Since when sweeps have watched `source`, if they have begun.
    pub(crate) async fn swept_since(&self, source: &Source) -> Result<Option<Timestamp>, Error> {
        Ok(self.sweep_progress(source).await?.0.map(|progress| progress.floor))
    }

    async fn sweep_progress(&self, source: &Source) -> Result<(Option<Progress>, Option<u64>), Error> {
        let Some(stored) = self.ports.store.get_slot(&source.name, Slot::Sweep).await? else {
            return Ok((None, None));
        };
        let progress = serde_json::from_str(&stored.value).map_err(|error| {
            PortError(format!("the sweep state of {} is unreadable: {error}", source.name))
        })?;
        Ok((Some(progress), Some(stored.version)))
    }

    fn note_sweep_failure(&self, source: &Source, progress: &mut Progress, error: &CallError) {
        let now = self.now();
        let is_stalled = now.since(*progress.failing_since.get_or_insert(now)) >= ALARM_AFTER;
        if is_stalled || matches!(error, CallError::Refused(_)) {
            error!(source = %source.name, %error, "sweeps keep failing");
            self.ports.metrics.count(Metric::ProviderTrouble);
            // The cursor may have expired. Reading the window again is always safe.
            progress.cursor = None;
        } else {
            warn!(source = %source.name, %error, "sweep failed");
        }
    }

    /// Records a page. Known payments are read in one batch first, so that seeing them again writes nothing.
    async fn adopt(
        &self,
        source: &Source,
        items: Vec<Result<Report, Unreadable>>,
        floor: Timestamp,
    ) -> Result<(), Error> {
        let mut listed = Vec::new();
        for item in items {
            match item {
                Ok(Report::Facts(id, seen)) => {
                    let may_begin = seen.outcome.is_some() && seen.made_at().is_none_or(|at| at >= floor);
                    listed.push((source.key(id), may_begin, Input::Listed(seen)));
                }
                Ok(Report::Notice(id, prompt)) => {
                    listed.push((
                        source.key(id),
                        prompt.made_at.is_none_or(|at| at >= floor),
                        Input::ListedNotice(prompt),
                    ));
                }
                Ok(_) => {}
                Err(reason) => {
                    error!(source = %source.name, %reason, "list item unreadable");
                    self.ports.metrics.count(Metric::ProviderTrouble);
                }
            }
        }
        // A sale goes before its refund, whichever way the list runs.
        listed.sort_by_key(|(_, may_begin, _)| !may_begin);
        let keys: Vec<Key> =
            listed.iter().map(|(key, ..)| key.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        let known = self.load(&keys).await?;
        let (listed, known) = (&listed, &known);
        let each = stream::iter(keys).map(|key| async move {
            let mut stored = known.iter().find(|stored| stored.value.key == key).cloned();
            for (_, may_begin, input) in listed.iter().filter(|(other, ..)| *other == key) {
                if stored.is_some() || *may_begin {
                    stored = self.write(&key, Known::Read(stored), input).await?.stored;
                }
            }
            Ok(())
        });
        each.buffered(10).try_collect().await
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn format_1_is_read_whole() {
        let text = include_str!("../../../tests/fixtures/stored/v1/sweep.json").trim();
        assert_eq!(sika_core::json::to_string(&serde_json::from_str::<super::Progress>(text).unwrap()), text);
    }
}
