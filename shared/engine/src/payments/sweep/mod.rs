//! Sweeping a provider's lists for payments, refunds and disputes that no webhook announced.

mod clock;
mod list;
mod list_progress;
mod period;
mod progress;
mod rows;

use std::time::Duration;

use futures::future::join_all;
use sika_core::{
    SourceName, Timestamp,
    report::Reading,
    time::{DAY, MINUTE, Window},
};
use sika_providers::{List, Source};
use tracing::warn;

use self::{
    clock::USUAL_SKEW,
    list::ListSweep,
    list_progress::ListProgress,
    progress::{Progress, Progress1},
};
use crate::{
    error::Error,
    ports::{Slot, Version},
    provider::{Next, Pager, Providers},
    store::{MAX_CONFLICTS, Store},
};

/// A source that was active this lately is still swept on every tick, so further activity is not written.
const STILL_AWAKE_FOR: Duration = Duration::from_mins(2);
/// The most pages that are searched for a row that is ahead of the clock.
const MAX_PAGES_AHEAD: usize = 30;

/// Reads what is new in providers' lists.
#[derive(Clone, Copy)]
pub(crate) struct Sweeps<'a> {
    store: &'a Store,
    providers: Providers<'a>,
}

impl<'a> Sweeps<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        Self { store: providers.store(), providers }
    }

    pub(crate) async fn sweep(&self, source: &Source) -> Result<(), Error> {
        let state = self.providers.state(&source.name);
        // Two at once would only halve each other's share of the call budget.
        let Some(_sweeping) = state.sweep.try_lock() else { return Ok(()) };
        let began = self.store.now();
        let lists: Vec<List> =
            source.profile.lists.iter().copied().filter(|list| *list != List::Unrecorded).collect();
        let (saved, mut version) = self.sweep_progress(source, &lists).await?;
        let saved = saved.unwrap_or_else(|| Progress::new(self.first_sweep_from(source)));
        if version.is_none() {
            // Saved before any call, or a sweep that dies waiting for the provider would move the start.
            version = self.store.write_slot(&source.name, Slot::Lists, &saved, None).await?;
            if version.is_none() {
                return Ok(());
            }
        }
        let mut progress = saved.clone();
        if progress.has_clock_gone_back(began) && progress.switched_on_at > began {
            progress.switched_on_at = self.true_start(source, progress.switched_on_at).await;
        }
        progress.follow_clock(&source.profile, began);
        progress.follow_settings(source.config.start_at, &lists, began);

        let active_at = progress.active_at.unwrap_or(began);
        let sweeps = progress.lists.iter_mut().map(|(list, progress)| {
            ListSweep::new(list::session(self.providers, source), *list, progress, began, active_at).run()
        });
        progress.active_at = join_all(sweeps).await.into_iter().max();
        if progress.is_worth_saving_over(&saved) {
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            self.store.write_slot(&source.name, Slot::Lists, &progress, version).await?;
        }
        Ok(())
    }

    /// Notes activity at a source whose sweeps rest while it is quiet. A failure only leaves them resting.
    pub(crate) async fn wake(&self, name: &SourceName) {
        let can_rest = |source: &&Source| source.can_list() && source.profile.can_rest();
        if let Some(source) = self.store.settings().sources.get(name).filter(can_rest)
            && let Err(error) = self.note_activity(source).await
        {
            warn!(source = %name, %error, "sweeps not woken");
        }
    }

    async fn note_activity(&self, source: &Source) -> Result<(), Error> {
        for _ in 0..MAX_CONFLICTS {
            let (Some(mut progress), Some(version)) = self.sweep_progress(source, &[]).await? else {
                return Ok(());
            };
            if progress.active_at.is_none_or(|at| self.store.now().since(at) < STILL_AWAKE_FOR) {
                return Ok(());
            }
            progress.active_at = Some(self.store.now());
            if self.store.write_slot(&source.name, Slot::Lists, &progress, Some(version)).await?.is_some() {
                return Ok(());
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// When sweeps start, given that the `stored` start is in the future. Either the clock was fast then, or it is slow
    /// now. In the second case the start must stay, since an earlier system may have shipped what was paid before it.
    async fn true_start(&self, source: &Source, stored: Timestamp) -> Timestamp {
        let now = self.store.now();
        if self.lists_payment_in(source, Window { from: now + USUAL_SKEW, to: stored + DAY }).await {
            return stored;
        }
        let set_up_at = self.store.settings().history.get(&source.name).map(|known| known.default_start);
        // The tick that stored the start came a minute or more before this one.
        let start = set_up_at.filter(|&at| at < now && now.since(at) < DAY).unwrap_or(now - MINUTE * 2);
        Timestamp::from_seconds(start.seconds())
    }

    /// Whether the provider is seen to list a payment that was made in `window`.
    async fn lists_payment_in(&self, source: &Source, window: Window) -> bool {
        let (session, mut pager) = (list::session(self.providers, source), Pager::new(window, None));
        let is_inside = |row: &Reading| match row {
            Reading::Report(report) => report.facts.made_at().is_some_and(|at| window.contains(at)),
            Reading::Ignored(_) => false,
        };
        for _ in 0..MAX_PAGES_AHEAD {
            let Ok(page) = pager.read(&session, List::Payments).await else { break };
            if page.rows.iter().flatten().any(is_inside) {
                return true;
            }
            let Next::Page = pager.advance(page) else { break };
        }
        false
    }

    /// Now, or the moment when the source was set up if this is the first tick after that.
    fn first_sweep_from(&self, source: &Source) -> Timestamp {
        let now = self.store.now();
        let default_start = self.store.settings().default_start(&source.name);
        let set_up_at = default_start.filter(|&at| at < now && now.since(at) < MINUTE * 30);
        // Some lists give times in whole seconds.
        Timestamp::from_seconds(set_up_at.unwrap_or(now).seconds())
    }

    /// Since when sweeps have watched `source`, if they have begun.
    pub(crate) async fn swept_since(&self, source: &Source) -> Result<Option<Timestamp>, Error> {
        Ok(self.sweep_progress(source, &[]).await?.0.map(|progress| progress.floor))
    }

    async fn sweep_progress(
        &self,
        source: &Source,
        lists: &[List],
    ) -> Result<(Option<Progress>, Option<Version>), Error> {
        if let Some(mut stored) = self.store.read_slot::<Progress>(&source.name, Slot::Lists).await? {
            stored.value.lists.values_mut().for_each(ListProgress::upgrade);
            return Ok((Some(stored.value), Some(stored.version)));
        }
        let earlier = self.store.read_slot::<Progress1>(&source.name, Slot::Sweep).await?;
        Ok((earlier.map(|stored| stored.value.upgrade(lists, self.store.now())), None))
    }
}
