//! Comparing a day of the ledger with the provider's own account of it. This part chooses what to compare.

mod compare;
mod unconfirmed;

use std::time::Duration;

use serde::Serialize;
use sika_core::{
    Timestamp, TransactionId,
    ledger::{Index, PaymentRecord, Purpose},
    observation::{AdjustmentKind, AdjustmentState, Observation, Outcome},
    payment::Payment,
    report::{Claim, Reading, Report, Subject},
    time::{HOUR, Window, days},
};
use sika_providers::{List, Source};

use self::compare::Comparison;
use crate::{
    error::Error,
    payments::{Intake, Lookups, Sweeps},
    ports::Range,
    provider::{Next, Pager, Providers},
    store::Store,
};

/// How long after it began a refund or a dispute is still looked for on the day when it took money.
const RETURNS_END_WITHIN: Duration = days(45);

/// How the ledger and the provider differ on one payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// The provider collected it and the ledger does not have it.
    Missing,
    /// Both have it, with another status or sum.
    Different,
    /// The ledger holds money for it and the provider does not know it.
    Extra,
    /// What the provider says of it could not be had, or not be placed.
    Unchecked,
}

/// One difference.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// What sort.
    pub kind: Kind,
    /// Which payment; unknown for a list item that cannot be read.
    pub transaction_id: Option<TransactionId>,
    /// What the ledger said.
    pub ledger: Option<Payment>,
    /// What the provider says.
    pub provider: String,
    /// It was made before Sika watched this source, so an earlier system may have handled it.
    pub predates_sika: bool,
    /// The ledger now agrees with the provider.
    pub applied: bool,
}

/// Is told how a comparison goes.
pub trait Observer: Send {
    /// One more payment has been compared, and this is how it differs.
    fn compared(&mut self, difference: Option<Difference>);
}

/// Compares the ledger with a provider's own account.
#[derive(Clone, Copy)]
pub struct Reconciler<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    intake: Intake<'a>,
    lookups: Lookups<'a>,
    sweeps: Sweeps<'a>,
}

impl<'a> Reconciler<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        let store = providers.store();
        Self {
            store,
            providers,
            intake: Intake::new(store),
            lookups: Lookups::new(providers),
            sweeps: Sweeps::new(providers),
        }
    }

    /// Compares `source`'s money of `day`, which can be any stretch of time, through its lists where it has them and by lookups for the rest.
    /// With `apply`, what the provider says is recorded, and the shop gets the events that follow from it.
    pub async fn compare(
        &self,
        source: &Source,
        day: Window,
        apply: bool,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let watched = Window::between(self.sweeps.swept_since(source).await?, None);
        let mut comparison = Comparison::new(*self, day, apply, watched, observer);
        for &list in source.profile.lists.iter().filter(|_| source.can_list()) {
            for window in windows(list, day, source, self.store.now()) {
                self.compare_list(&mut comparison, source, list, window, day).await?;
            }
        }
        if source.advice_on_empty_list().is_some() {
            for stored in self.claimed_paid(source).await? {
                let times = stored.value.claimed_times();
                if day.contains(times.first().copied().unwrap_or(stored.value.created_at)) {
                    comparison.report_unconfirmed(&stored.value);
                }
            }
        }
        let revised = Range::of(Index::Revised.whole(), Window::between(Some(day.from), None));
        for range in
            [Range::of(Index::Collected.whole(), day), Range::of(Index::Created.whole(), day), revised]
        {
            let (index, mut pages) = (range.partition.index, self.store.pages::<PaymentRecord>(range));
            while let Some(page) = pages.next_stored().await? {
                for stored in page.into_iter().filter(|stored| stored.value.key.source == source.name) {
                    let record = &stored.value;
                    // A payment that cannot be looked up is only ever on the list of the day on which it was collected.
                    let can_tell =
                        source.can_look_up(&record.key.transaction_id) || index == Index::Collected;
                    if can_tell && (index != Index::Revised || has_movement_in(record, day)) {
                        comparison.compare_unlisted(stored, true).await?;
                    }
                }
            }
        }
        if !source.can_list() {
            self.compare_left_open(&mut comparison, source, day).await?;
        }
        comparison.finish();
        Ok(())
    }

    /// With no list, only a lookup can show that a payment of an earlier day was paid on this one.
    async fn compare_left_open(
        &self,
        comparison: &mut Comparison<'_>,
        source: &Source,
        day: Window,
    ) -> Result<(), Error> {
        let earlier = Window { from: day.from - source.profile.settles_within, to: day.from };
        let mut pages = self.store.pages::<PaymentRecord>(Range::of(Index::Created.whole(), earlier));
        while let Some(page) = pages.next_stored().await? {
            for stored in page.into_iter().filter(|stored| stored.value.key.source == source.name) {
                if stored.value.facts.may_yet_be_paid() {
                    comparison.compare_unlisted(stored, false).await?;
                }
            }
        }
        Ok(())
    }

    async fn compare_list(
        &self,
        comparison: &mut Comparison<'_>,
        source: &Source,
        list: List,
        window: Window,
        day: Window,
    ) -> Result<(), Error> {
        let mut pager = Pager::new(window, None);
        let error = loop {
            let session = self.providers.operator_session(source, Purpose::Sweep);
            let mut page = match pager.read(&session, list).await {
                Ok(page) => page,
                Err(error) => break error,
            };
            for row in std::mem::take(&mut page.rows) {
                match row {
                    Ok(Reading::Report(report)) if list == List::Unrecorded => {
                        comparison.report_unrecorded(&report)
                    }
                    Ok(Reading::Report(report)) => {
                        self.compare_row(comparison, source, *report, window, day).await?
                    }
                    Err(reason) if window == day => comparison.report_unchecked(reason.to_string()),
                    Ok(Reading::Ignored(_)) | Err(_) => {}
                }
            }
            match pager.advance(page) {
                Next::Page => {}
                Next::End(_) => return Ok(()),
                Next::Unsure(doubt) => {
                    comparison.report_unchecked(doubt.to_owned());
                    return Ok(());
                }
                Next::Stuck(error) => break error,
            }
        };
        // Without the day's payments nothing more can be said. The other lists only add to them.
        if list == List::Payments && window == day {
            return Err(error.into());
        }
        comparison.report_unchecked(format!("its list of {} was not read: {error}", list.name()));
        Ok(())
    }

    /// Compares a row that was created in `window`, if it has to do with `day`.
    async fn compare_row(
        &self,
        comparison: &mut Comparison<'_>,
        source: &Source,
        report: Report,
        window: Window,
        day: Window,
    ) -> Result<(), Error> {
        let created_that_day = window == day;
        let facts = report.facts.clone().without_future_times(self.store.now());
        let is_of_day = (created_that_day && facts.stated_at.is_none_or(|at| day.contains(at)))
            || may_have_moved_money_in(&facts, day);
        let is_of_returns =
            facts.has_money_going_back() || matches!(report.claim, Some(Claim::Adjustment { .. }));
        if !is_of_day && !is_of_returns {
            return Ok(());
        }
        let session = self.providers.operator_session(source, Purpose::Poll);
        let named = match self.intake.payments_named(&session, &report.subject).await {
            Ok(mut named) => {
                named.keys.pop().ok_or("it names a payment that the provider does not know".to_owned())
            }
            Err(Error::Provider(error)) => Err(error.to_string()),
            Err(error) => return Err(error),
        };
        match named {
            Ok(key) => {
                let stored = self.store.get_payment(&key).await?;
                let is_record_of_day = |record: &PaymentRecord| {
                    has_movement_in(record, day)
                        || (window.from < day.to && has_ended_unseen(&report, record))
                };
                if is_of_day || stored.as_ref().is_some_and(|stored| is_record_of_day(&stored.value)) {
                    comparison
                        .compare_listed(key, stored, Report { facts, ..report }, created_that_day)
                        .await?;
                }
            }
            Err(reason) if is_of_day => {
                let reference =
                    if let Subject::ProviderReference(reference) = &report.subject { reference } else { "" };
                comparison.report_unchecked(format!("a row for {reference} could not be placed: {reason}"));
            }
            Err(_) => {}
        }
        Ok(())
    }
}

/// The windows of creation time in which the rows that have to do with `day` may be.
fn windows(list: List, day: Window, source: &Source, now: Timestamp) -> impl Iterator<Item = Window> {
    let (earlier, later) = match list {
        List::Payments => (source.profile.settles_within, day.to),
        List::Refunds | List::Disputes => (RETURNS_END_WITHIN, now),
        List::Unrecorded => (Duration::ZERO, day.to),
    };
    let around = [Window { from: day.from - earlier, to: day.from }, Window { from: day.to, to: later }];
    std::iter::once(day).chain(around).filter(|window| window.from < window.to)
}

/// Whether the times in a row put money in `day`, or leave open that they do.
fn may_have_moved_money_in(facts: &Observation, day: Window) -> bool {
    let went_back = facts
        .adjustments
        .iter()
        .filter_map(|adjustment| adjustment.at)
        .chain(facts.stated_at)
        .any(|at| day.contains(at));
    let is_unpaid = facts.outcome.is_some_and(|outcome| outcome < Outcome::Approved);
    let was_paid = match (facts.settled_at, facts.attempted_at) {
        (Some(at), _) => day.contains(at),
        // An attempt takes moments, which can cross midnight.
        (None, Some(began)) => Window { from: day.from - HOUR, ..day }.contains(began),
        (None, None) => facts.created_at.is_some_and(|at| at < day.to),
    };
    went_back || (was_paid && !is_unpaid)
}

/// Whether a row shows the end of a refund or a dispute that the ledger has not seen end. Few rows say when that
/// was, so it may have been on any day since the row was created.
fn has_ended_unseen(row: &Report, record: &PaymentRecord) -> bool {
    let claimed = match &row.claim {
        Some(Claim::Adjustment { kind, id: Some(id), state }) => Some((*kind, id, *state)),
        _ => None,
    };
    let mut shown =
        row.facts.adjustments.iter().map(|shown| (shown.kind, &shown.id, shown.state)).chain(claimed);
    shown.any(|(kind, id, state)| {
        let holds =
            |state| Claim::Adjustment { kind, id: Some(id.clone()), state }.is_known_to(&record.facts);
        let is_followed = kind == AdjustmentKind::Dispute
            || state == AdjustmentState::Undone
            || holds(AdjustmentState::Pending);
        state != AdjustmentState::Pending && is_followed && !holds(state)
    })
}

fn has_movement_in(record: &PaymentRecord, day: Window) -> bool {
    record.movements.iter().any(|movement| day.contains(movement.at))
}
