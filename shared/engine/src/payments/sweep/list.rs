//! One tick's reading of one list: the newest rows, and then the queue of other periods.

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::{ALARM_AFTER, Purpose},
    metric::Metric,
    report::Reading,
    time::{SECOND, Window},
};
use sika_providers::{CallError, List, Source};
use tracing::{error, warn};

use super::{list_progress::ListProgress, period::Period, rows::Recorder};
use crate::{
    error::Error,
    provider::{Next, Providers, Session},
};

/// No page is begun after this long. The next tick goes on from there.
const PAGING_ALLOWED: Duration = Duration::from_secs(10);

pub(super) fn session<'a>(providers: Providers<'a>, source: &'a Source) -> Session<'a> {
    providers.session(source, Purpose::Sweep, PAGING_ALLOWED * 2).waiting(SECOND * 5)
}

pub(super) struct ListSweep<'a> {
    session: Session<'a>,
    list: List,
    progress: &'a mut ListProgress,
    began: Timestamp,
    /// The source's last sign of activity. A window that holds a newer row moves it to that window's end.
    active_at: Timestamp,
    /// Whether the provider has given a page in this sweep.
    has_answered: bool,
    has_failed: bool,
}

/// How a turn at reading a period ended.
#[derive(PartialEq, Eq)]
enum Turn {
    /// The period was read to its end.
    Done,
    /// It cannot be read whole for now, and has gone to the back.
    SetBack,
    /// The time or the call budget ran out. The period keeps its place.
    Paused,
}

impl<'a> ListSweep<'a> {
    pub fn new(
        session: Session<'a>,
        list: List,
        progress: &'a mut ListProgress,
        began: Timestamp,
        active_at: Timestamp,
    ) -> Self {
        Self { session, list, progress, began, active_at, has_answered: false, has_failed: false }
    }

    /// Reads for as long as it may, and gives the source's last sign of activity.
    pub async fn run(mut self) -> Timestamp {
        if self.read_newest().await {
            self.queue_rows_come_of_age();
            self.read_queue().await;
        }
        if self.has_answered && !self.has_failed {
            self.progress.failing_since = None;
        }
        self.active_at
    }

    /// False if no other period need be tried: there is no time or budget left, or the provider is down.
    async fn read_newest(&mut self) -> bool {
        let profile = self.session.source().profile;
        let rest = profile.rest_of(self.list, self.began.since(self.active_at));
        let Some(newest) = self.progress.take_newest(self.began, profile.list_overlap, rest) else {
            return true;
        };
        if self.read(newest).await == Turn::Paused {
            self.note_failure("its latest rows have gone unread", ALARM_AFTER);
            return false;
        }
        self.has_answered || !self.has_failed
    }

    /// A source that rests spends no call on a time in which it is known to have no rows.
    fn queue_rows_come_of_age(&mut self) {
        let profile = self.session.source().profile;
        while let Some(window) =
            self.progress.take_come_of_age(self.began, profile.ages_to_read_again(self.list))
        {
            if !profile.can_rest() || window.from <= self.active_at {
                self.progress.periods.push(window.into());
            }
        }
    }

    /// Goes on until every period that is left has been set back in this sweep.
    async fn read_queue(&mut self) {
        let mut set_back = 0;
        while set_back < self.progress.periods.len()
            && let Some(period) = self.progress.periods.take_next()
        {
            match self.read(period).await {
                Turn::Done => {}
                Turn::SetBack => set_back += 1,
                Turn::Paused => return,
            }
        }
    }

    fn has_time(&self) -> bool {
        self.session.store.now().since(self.began) < PAGING_ALLOWED
    }

    async fn read(&mut self, mut period: Period) -> Turn {
        while self.has_time() {
            let unread = match self.read_page(&mut period).await {
                Ok(Some(Next::Page)) => continue,
                Ok(Some(Next::End(_))) if period.has_rows_left => period.window().into(),
                Ok(Some(Next::End(resume))) => {
                    if period.window().to == self.progress.read_until {
                        self.progress.resume = resume;
                    }
                    return Turn::Done;
                }
                // It takes in the time since, until it holds a row.
                Ok(Some(Next::Unsure(_))) => {
                    Window { to: self.progress.read_until, ..period.window() }.into()
                }
                Ok(Some(Next::Stuck(error))) => {
                    self.note_failure(&error.to_string(), Duration::ZERO);
                    period.window().into()
                }
                // Its unknown sales can take many ticks, for which other rows must not wait.
                Ok(None) => period,
                // A long backlog uses up the budget on every tick, and is getting on for all that.
                Err(Error::Provider(CallError::Busy { .. })) => break,
                Err(error) => {
                    self.set_back_after(&error, period);
                    return Turn::SetBack;
                }
            };
            self.progress.periods.push(unread);
            return Turn::SetBack;
        }
        self.progress.periods.push_front(period);
        Turn::Paused
    }

    /// Reads and records the page at which `period` is. Gives what follows it, unless some of its rows must wait.
    async fn read_page(&mut self, period: &mut Period) -> Result<Option<Next>, Error> {
        let mut page = period.pager.read(&self.session, self.list).await?;
        self.has_answered = true;
        let rows = std::mem::take(&mut page.rows);
        if rows.iter().flatten().any(|row| self.is_sign_of_activity(row)) {
            self.active_at = self.active_at.max(period.window().to);
        }
        let recorder = Recorder { session: &self.session, list: self.list, scope: self.progress.scope() };
        let recorded = recorder.record(rows, &mut period.asked, self.began + PAGING_ALLOWED).await?;
        if let Some(error) = &recorded.failure {
            period.has_rows_left = true;
            self.note_error(error);
        }
        if recorded.is_cut_short {
            return Ok(None);
        }
        period.asked.clear();
        Ok(Some(period.pager.advance(page)))
    }

    /// A row that is only read again is no such sign.
    fn is_sign_of_activity(&self, row: &Reading) -> bool {
        let Reading::Report(report) = row else { return false };
        let newest_time = report.facts.made_at().max(report.facts.stated_at);
        // Some lists give times in whole seconds.
        newest_time.is_none_or(|at| at + SECOND > self.active_at)
    }

    fn set_back_after(&mut self, error: &Error, period: Period) {
        self.note_error(error);
        let failing_for = self.failing_for();
        // Other pages come, so the fault may lie with one row of this period.
        let is_at_fault = self.has_answered && !failing_for.is_zero() && matches!(error, Error::Provider(_));
        if is_at_fault {
            self.progress.periods.push_halves(period.window());
        } else if failing_for >= ALARM_AFTER {
            // Its cursor may have expired.
            self.progress.periods.push(period.window().into());
        } else {
            self.progress.periods.push(period);
        }
    }

    fn failing_for(&self) -> Duration {
        self.progress.failing_since.map_or(Duration::ZERO, |since| self.began.since(since))
    }

    fn note_error(&mut self, error: &Error) {
        let alarm_after = match error {
            Error::Provider(CallError::Refused(_)) => Duration::ZERO,
            // One stray 404 is no cause for alarm, but a second on the next tick is.
            Error::Provider(CallError::WrongAddress(_)) => SECOND,
            _ => ALARM_AFTER,
        };
        self.note_failure(&error.to_string(), alarm_after);
    }

    /// Raises the alarm if the list's sweeps have been failing for `alarm_after`.
    fn note_failure(&mut self, error: &str, alarm_after: Duration) {
        self.has_failed = true;
        self.progress.failing_since.get_or_insert(self.began);
        let (source, list) = (&self.session.source().name, self.list.name());
        if self.failing_for() >= alarm_after {
            error!(%source, list, error, "sweeps keep failing");
            self.session.store.count(Metric::ProviderTrouble);
        } else {
            warn!(%source, list, error, "sweep failed");
        }
    }
}
