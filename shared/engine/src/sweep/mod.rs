//! Sweeping a provider's lists for payments, refunds and disputes that no webhook announced.

mod progress;

use std::{collections::BTreeMap, time::Duration};

use self::progress::{ListProgress, Progress, Progress1, Scope};
use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use sika_core::{
    Key, Timestamp,
    json::{self, Unreadable},
    ledger::{ALARM_AFTER, Purpose, Via},
    metric::Metric,
    report::{Reading, Report},
    time::{MINUTE, SECOND},
};
use sika_providers::{CallError, List, Source};
use tracing::{error, warn};

use crate::{
    Engine, Error,
    call::Session,
    pager::Next,
    ports::{Put, Slot, Stored, Version},
    write::Known,
};

/// No page is begun after this long. The next tick goes on from there.
const PAGING_ALLOWED: Duration = Duration::from_secs(10);

impl Engine {
    pub(crate) async fn sweep(&self, source: &Source) -> Result<(), Error> {
        let line = self.line(&source.name);
        // Two at once would only halve each other's share of the call budget.
        let Some(_sweeping) = line.sweep.try_lock() else { return Ok(()) };
        let began = self.now();
        let lists: Vec<List> =
            source.profile.lists.iter().copied().filter(|list| *list != List::Unrecorded).collect();
        let (saved, mut version) = self.sweep_progress(source, &lists).await?;
        let mut progress = saved.clone().unwrap_or_else(|| Progress::new(self.first_sweep_from(source)));
        if version.is_none() {
            // Saved before any call, or a sweep that dies waiting for the provider would move the start.
            version = self.save_progress(source, &progress, None).await?;
            if version.is_none() {
                return Ok(());
            }
        }
        progress.follow(source.config.start_at, &lists, began);

        let sweeps =
            progress.lists.iter_mut().map(|(list, progress)| self.sweep_list(source, *list, progress, began));
        let results = join_all(sweeps).await;
        let found_any = results.iter().any(|found| matches!(found, Ok(true)));
        if found_any || saved.is_none_or(|saved| progress.is_worth_saving_over(&saved)) {
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            self.save_progress(source, &progress, version).await?;
        }
        results.into_iter().try_for_each(|result| result.map(drop))
    }

    /// Gives the version that it wrote, or `None` if another tick has saved since `expected`.
    async fn save_progress(
        &self,
        source: &Source,
        progress: &Progress,
        expected: Option<Version>,
    ) -> Result<Option<Version>, Error> {
        let item = Stored { value: json::to_string(progress), version: self.ports.clock.random() };
        let put = self.ports.store.put_slot(&source.name, Slot::Lists, &item, expected).await?;
        Ok(matches!(put, Put::Written).then_some(item.version))
    }

    /// Now, or the moment when the source was set up if this is the first tick after that.
    fn first_sweep_from(&self, source: &Source) -> Timestamp {
        let now = self.now();
        let set_up_at =
            self.settings.default_start(&source.name).filter(|&at| at < now && now.since(at) < MINUTE * 30);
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
        if let Some(stored) = self.read_slot::<Progress>(&source.name, Slot::Lists).await? {
            return Ok((Some(stored.value), Some(stored.version)));
        }
        let earlier = self.read_slot::<Progress1>(&source.name, Slot::Sweep).await?;
        Ok((earlier.map(|stored| stored.value.upgrade(lists, self.now())), None))
    }

    /// Reads one list for as long as it may. True if it held any report.
    async fn sweep_list(
        &self,
        source: &Source,
        list: List,
        progress: &mut ListProgress,
        began: Timestamp,
    ) -> Result<bool, Error> {
        let session = self.session(source, Purpose::Sweep, PAGING_ALLOWED * 2).waiting(SECOND * 5);
        let (scope, mut found_any) = (progress.scope(), false);
        let ages = if list == List::Payments { source.profile.read_again_at } else { &[] };
        if progress.lag(began) >= ALARM_AFTER {
            self.note_stuck_list(source, list, progress, "its latest rows have gone unread for 15 minutes");
        }
        while self.now().since(began) < PAGING_ALLOWED
            && let Some(pager) = progress.next(began, source.profile.list_overlap, ages)
        {
            let read = async {
                let mut page = pager.read(&session, list).await?;
                found_any |= self.adopt(&session, list, std::mem::take(&mut page.rows), scope).await?;
                Ok(pager.advance(page))
            };
            match read.await {
                Ok(Next::Page) => {}
                Ok(Next::End(resume)) => progress.on_end(resume),
                Ok(Next::Unsure(_)) if progress.is_reading_recent() => progress.put_back(),
                Ok(Next::Unsure(_)) => {
                    progress.put_back();
                    break;
                }
                Ok(Next::Stuck(error)) => {
                    self.note_stuck_list(source, list, progress, &error.to_string());
                    return Ok(found_any);
                }
                Err(Error::Provider(error)) => {
                    self.note_sweep_failure(source, list, progress, &error);
                    return Ok(found_any);
                }
                Err(error) => return Err(error),
            }
        }
        progress.failing_since = None;
        Ok(found_any)
    }

    fn note_sweep_failure(
        &self,
        source: &Source,
        list: List,
        progress: &mut ListProgress,
        error: &CallError,
    ) {
        let now = self.now();
        let failing_for = now.since(*progress.failing_since.get_or_insert(now));
        let is_alarming = match error {
            CallError::Refused(_) => true,
            CallError::WrongAddress(_) => !failing_for.is_zero(),
            // A long backlog uses up the budget on every tick, and is getting on for all that.
            CallError::Busy(_) => false,
            _ => failing_for >= ALARM_AFTER,
        };
        if is_alarming {
            self.note_stuck_list(source, list, progress, &error.to_string());
        } else {
            warn!(source = %source.name, list = list.name(), %error, "sweep failed");
        }
    }

    fn note_stuck_list(&self, source: &Source, list: List, progress: &mut ListProgress, error: &str) {
        error!(source = %source.name, list = list.name(), error, "sweeps keep failing");
        self.ports.metrics.count(Metric::ProviderTrouble);
        progress.on_stuck();
    }

    /// Records a page. Known payments are read in one batch first, so that seeing them again writes nothing.
    async fn adopt(
        &self,
        session: &Session<'_>,
        list: List,
        rows: Vec<Result<Reading, Unreadable>>,
        scope: Scope,
    ) -> Result<bool, Error> {
        let mut by_payment: BTreeMap<Key, Vec<Report>> = BTreeMap::new();
        for row in rows {
            let reason = match row {
                Ok(Reading::Report(report)) => {
                    match self.payments_named(session, &report.subject).await?.keys.pop() {
                        Some(key) => {
                            by_payment.entry(key).or_default().push(*report);
                            continue;
                        }
                        None => "it names a payment that the provider does not know".to_owned(),
                    }
                }
                Ok(Reading::Ignored(_)) => continue,
                Err(reason) => reason.to_string(),
            };
            error!(source = %session.source().name, list = list.name(), reason, "row not recorded; `sika reconcile` lists it");
            self.ports.metrics.count(Metric::ProviderTrouble);
        }
        let keys: Vec<Key> = by_payment.keys().cloned().collect();
        // An old copy can only make a row look like news, and the conditional write then finds the new one.
        let known = &self.ports.store.glance(&keys).await?;
        self.note_unreadable(known);
        // Writing to one of these would fail, and with it the page, on every tick.
        for unreadable in known.iter().filter_map(|loaded| loaded.as_ref().err()) {
            by_payment.remove(&unreadable.key);
        }
        let each = stream::iter(by_payment).map(|(key, reports)| async move {
            let mut stored = known.iter().flatten().find(|stored| stored.value.key == key).cloned();
            for Report { facts, claim, .. } in reports {
                let created_at = if list == List::Payments { facts.made_at() } else { facts.stated_at };
                if scope.takes(created_at, stored.as_ref().map(|stored| &stored.value)) {
                    let key = stored.as_ref().map_or(&key, |stored| &stored.value.key).clone();
                    stored =
                        self.record_report(&key, Known::Read(stored), facts, claim, Via::List).await?.stored;
                }
            }
            Ok::<(), Error>(())
        });
        each.buffered(10).try_collect::<()>().await?;
        Ok(!keys.is_empty())
    }
}
