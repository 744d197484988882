//! Recording the rows of one page. Each stands alone, so a row that fails or is slow spoils no other.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use sika_core::{
    Key, Timestamp,
    json::Unreadable,
    ledger::{PaymentRecord, Via},
    metric::Metric,
    report::{Reading, Report, Subject},
    text,
};
use sika_providers::{CallError, List};
use tracing::error;

use super::list_progress::Scope;
use crate::{error::Error, payments::intake::Intake, ports::Stored, provider::Session};

/// What became of a page's rows.
#[derive(Default)]
pub(super) struct Recorded {
    /// Why a row that may be recorded on another try was not.
    pub failure: Option<Error>,
    /// The time or the call budget ran out before the provider was asked about every unknown sale.
    pub is_cut_short: bool,
}

pub(super) struct Recorder<'a> {
    pub session: &'a Session<'a>,
    pub list: List,
    pub scope: Scope,
}

impl Recorder<'_> {
    /// Records `rows`. Those that name a sale which only the provider can identify go last, since each takes a call.
    /// The references in `asked` are left out, and each that is asked about joins them. After one call, none begins
    /// later than `until`.
    pub async fn record(
        &self,
        rows: Vec<Result<Reading, Unreadable>>,
        asked: &mut BTreeSet<String>,
        until: Timestamp,
    ) -> Result<Recorded, Error> {
        let (store, source) = (self.session.store, self.session.source());
        let mut by_payment: BTreeMap<Key, Vec<Report>> = BTreeMap::new();
        let mut unknown: BTreeMap<String, Vec<Report>> = BTreeMap::new();
        for row in rows {
            let report = match row {
                Ok(Reading::Report(report)) => *report,
                Ok(Reading::Ignored(_)) => continue,
                Err(reason) => {
                    self.give_up_on_row(&reason.to_string());
                    continue;
                }
            };
            match (
                Intake::new(store).payments_in_ledger(source, &report.subject).await?.keys.pop(),
                &report.subject,
            ) {
                (Some(key), _) => by_payment.entry(key).or_default().push(report),
                (None, Subject::ProviderReference(reference)) => {
                    unknown.entry(text::tidy(reference, text::MAX_TEXT_BYTES)).or_default().push(report);
                }
                (None, _) => self.give_up_on_row("it names no payment that Sika knows"),
            }
        }
        let mut recorded = Recorded { failure: self.record_payments(by_payment).await?, is_cut_short: false };

        unknown.retain(|reference, _| !asked.contains(reference));
        for (calls_made, (reference, reports)) in unknown.into_iter().enumerate() {
            if calls_made > 0 && store.now() >= until {
                return Ok(Recorded { is_cut_short: true, ..recorded });
            }
            let failure = match self.session.find_by_provider_reference(&reference).await {
                Ok(Some(key)) => self.record_payments([(key, reports)].into()).await?,
                Ok(None) => {
                    self.give_up_on_row("it names a payment that the provider does not know");
                    None
                }
                Err(CallError::Busy { .. }) => return Ok(Recorded { is_cut_short: true, ..recorded }),
                Err(error) => Some(error.into()),
            };
            recorded.failure = recorded.failure.or(failure);
            asked.insert(reference);
        }
        Ok(recorded)
    }

    /// Reading the row again would give the same, so a person is told.
    fn give_up_on_row(&self, reason: &str) {
        let (source, list) = (&self.session.source().name, self.list.name());
        error!(%source, list, reason, "row not recorded; `sika reconcile` lists it");
        self.session.store.count(Metric::ProviderTrouble);
    }

    /// Gives the first failure to write one. They are read in one batch first, so that seeing them again writes nothing.
    async fn record_payments(
        &self,
        mut by_payment: BTreeMap<Key, Vec<Report>>,
    ) -> Result<Option<Error>, Error> {
        let store = self.session.store;
        let keys: Vec<Key> = by_payment.keys().cloned().collect();
        // An old copy can only make a row look like news, and the conditional write then finds the new one.
        let known = &store.ports().table.glance(&keys).await?;
        store.note_unreadable(known);
        // These have raised the alarm, and writing to one would fail on every try.
        for unreadable in known.iter().filter_map(|loaded| loaded.as_ref().err()) {
            by_payment.remove(&unreadable.key);
        }
        let each = stream::iter(by_payment).map(|(key, reports)| {
            let stored = known.iter().flatten().find(|stored| stored.value.key == key).cloned();
            self.record_payment(key, stored, reports)
        });
        let results: Vec<Result<(), Error>> = each.buffered(10).collect().await;
        Ok(results.into_iter().find_map(Result::err))
    }

    async fn record_payment(
        &self,
        key: Key,
        mut stored: Option<Stored<PaymentRecord>>,
        reports: Vec<Report>,
    ) -> Result<(), Error> {
        let store = self.session.store;
        for Report { facts, claim, .. } in reports {
            let created_at = if self.list == List::Payments { facts.made_at() } else { facts.stated_at };
            if self.scope.takes(created_at, stored.as_ref().map(|stored| &stored.value)) {
                let key = stored.as_ref().map_or(&key, |stored| &stored.value.key).clone();
                stored =
                    Intake::new(store).record_report(&key, stored, facts, claim, Via::List).await?.stored;
            }
        }
        Ok(())
    }
}
