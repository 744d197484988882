//! One tick's reading of one list: the newest rows, then older gaps, then the periods that were set aside.

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::{ALARM_AFTER, Purpose},
    metric::Metric,
    report::Reading,
    time::SECOND,
};
use sika_providers::{CallError, List, Source};
use tracing::{error, warn};

use super::{list_progress::ListProgress, period::Period, rows::Recorder};
use crate::{Engine, Error, call::Session, pager::Next};

/// No page is begun after this long. The next tick goes on from there.
const PAGING_ALLOWED: Duration = Duration::from_secs(10);

pub(super) fn session<'a>(engine: &'a Engine, source: &'a Source) -> Session<'a> {
    engine.session(source, Purpose::Sweep, PAGING_ALLOWED * 2).waiting(SECOND * 5)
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
enum Turn {
    /// The period was read to its end, or has gone to the back. Another can follow.
    Over,
    /// It cannot go on for now, and waits at the back or in the backlog. The next period would likely fare the same.
    Failed,
    /// The time or the call budget ran out.
    Paused(Period),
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
        self.read_recent().await;
        let is_down = self.has_failed && !self.has_answered;
        if !is_down && self.progress.recent.is_none() {
            self.read_older().await;
            if self.progress.older.is_none() {
                self.read_set_aside().await;
            }
        }
        if self.has_answered && !self.has_failed && self.progress.set_aside.is_empty() {
            self.progress.failing_since = None;
        }
        self.active_at
    }

    async fn read_recent(&mut self) {
        let (began, profile) = (self.began, self.session.source().profile);
        if let Some(late) = self.progress.recent.take_if(|held| began.since(held.window().to) >= ALARM_AFTER)
        {
            self.raise_alarm("its latest rows have gone unread for 15 minutes");
            self.progress.set_aside.push(late);
        }
        let rest = profile.rest_of(self.list, began.since(self.active_at));
        while self.has_time()
            && let Some(period) = self.progress.take_recent(began, profile.list_overlap, rest)
        {
            if let Turn::Paused(period) = self.read(period).await {
                self.progress.recent = Some(period);
                return;
            }
        }
    }

    async fn read_older(&mut self) {
        while self.has_time()
            && let Some(period) = self.progress.take_older().or_else(|| self.take_come_of_age())
        {
            match self.read(period).await {
                Turn::Over => {}
                Turn::Failed => return,
                Turn::Paused(period) => {
                    self.progress.older = Some(period);
                    return;
                }
            }
        }
    }

    /// A source that rests spends no call on a time in which it is known to have no rows.
    fn take_come_of_age(&mut self) -> Option<Period> {
        let profile = self.session.source().profile;
        let ages = profile.ages_to_read_again(self.list);
        std::iter::from_fn(|| self.progress.take_come_of_age(self.began, ages))
            .find(|window| !profile.can_rest() || window.from <= self.active_at)
            .map(Period::from)
    }

    async fn read_set_aside(&mut self) {
        for _ in 0..self.progress.set_aside.len() {
            if !self.has_time() {
                return;
            }
            let Some(period) = self.progress.set_aside.take_next() else { return };
            match self.read(period).await {
                Turn::Over => {}
                Turn::Failed => return,
                Turn::Paused(period) => return self.progress.set_aside.push(period),
            }
        }
    }

    fn has_time(&self) -> bool {
        self.session.engine.now().since(self.began) < PAGING_ALLOWED
    }

    async fn read(&mut self, mut period: Period) -> Turn {
        while self.has_time() {
            let next = match self.read_page(&mut period).await {
                Ok(Some(next)) => next,
                Ok(None) => {
                    // Its unknown sales can take many ticks, for which newer rows must not wait.
                    self.progress.set_aside.push(period);
                    return Turn::Failed;
                }
                // A long backlog uses up the budget on every tick, and is getting on for all that.
                Err(Error::Provider(CallError::Busy(_))) => break,
                Err(error) => return self.set_aside_after(&error, period),
            };
            match next {
                Next::Page => {}
                Next::End(_) if period.has_rows_left => {
                    self.progress.set_aside.push(period.window().into());
                    return Turn::Over;
                }
                Next::End(resume) => {
                    if period.window().to == self.progress.read_until {
                        self.progress.resume = resume;
                    }
                    return Turn::Over;
                }
                Next::Unsure(_) => {
                    // In the backlog it joins its neighbours, until together they hold a row.
                    self.progress.add_to_backlog(period.window());
                    return Turn::Failed;
                }
                Next::Stuck(error) => {
                    self.has_failed = true;
                    self.raise_alarm(&error.to_string());
                    self.progress.set_aside.push(period.window().into());
                    return Turn::Failed;
                }
            }
        }
        Turn::Paused(period)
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
            self.note_failure(error);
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

    fn set_aside_after(&mut self, error: &Error, period: Period) -> Turn {
        self.note_failure(error);
        let failing_for = self.failing_for();
        // Other pages come, so the fault may lie with one row of this period.
        let is_at_fault = self.has_answered && !failing_for.is_zero() && matches!(error, Error::Provider(_));
        if is_at_fault {
            self.progress.set_aside.push_halves(period.window());
        } else if failing_for >= ALARM_AFTER {
            // Its cursor may have expired.
            self.progress.set_aside.push(period.window().into());
        } else {
            self.progress.set_aside.push(period);
        }
        Turn::Failed
    }

    fn failing_for(&self) -> Duration {
        self.progress.failing_since.map_or(Duration::ZERO, |since| self.began.since(since))
    }

    fn note_failure(&mut self, error: &Error) {
        self.has_failed = true;
        self.progress.failing_since.get_or_insert(self.began);
        let is_alarming = match error {
            Error::Provider(CallError::Refused(_)) => true,
            Error::Provider(CallError::WrongAddress(_)) => !self.failing_for().is_zero(),
            _ => self.failing_for() >= ALARM_AFTER,
        };
        if is_alarming {
            self.raise_alarm(&error.to_string());
        } else {
            warn!(source = %self.session.source().name, list = self.list.name(), %error, "sweep failed");
        }
    }

    fn raise_alarm(&self, error: &str) {
        error!(source = %self.session.source().name, list = self.list.name(), error, "sweeps keep failing");
        self.session.engine.ports.metrics.count(Metric::ProviderTrouble);
    }
}
