//! Comparing one payment with what its provider says, and recording that if asked to.

use std::collections::BTreeSet;

use sika_core::{
    Key, TransactionId,
    ledger::{PaymentRecord, Purpose, Via, describe},
    observation::{AdjustmentState, Observation, Outcome},
    report::{Claim, Report, Subject},
    text,
    time::Window,
};
use sika_providers::{CallError, Depth, Found};

use super::{Difference, Kind, Observer, Reconciler};
use crate::{
    error::Error,
    payments::{Asked, OnDisagreement},
    ports::Stored,
};

pub(super) struct Comparison<'a> {
    jobs: Reconciler<'a>,
    day: Window,
    apply: bool,
    /// The time for which sweeps have watched the source.
    watched: Window,
    /// The payments that agree so far. Another row can still show a difference.
    agreed: BTreeSet<TransactionId>,
    differing: BTreeSet<TransactionId>,
    /// The problems that have been reported, since a row can be read twice.
    said: BTreeSet<String>,
    observer: &'a mut dyn Observer,
}

impl<'a> Comparison<'a> {
    pub fn new(
        jobs: Reconciler<'a>,
        day: Window,
        apply: bool,
        watched: Window,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let (agreed, differing, said) = Default::default();
        Self { jobs, day, apply, watched, agreed, differing, said, observer }
    }

    /// Counts the payments in which nothing differed.
    pub fn finish(self) {
        self.agreed.difference(&self.differing).for_each(|_| self.observer.compared(None));
    }

    pub async fn compare_listed(
        &mut self,
        key: Key,
        mut stored: Option<Stored<PaymentRecord>>,
        row: Report,
        created_that_day: bool,
    ) -> Result<(), Error> {
        if self.apply
            && let Some(held) = &stored
            && let Some(fees) = fees_lacking(&held.value, &row.facts)
        {
            let key = held.value.key.clone();
            stored = self.jobs.intake.record_report(&key, stored, fees, None, Via::List).await?.stored;
        }
        let record = stored.as_ref().map(|stored| &stored.value);
        let key = record.map_or(key, |record| record.key.clone());
        if agrees_with_row(record, &row) {
            if created_that_day || record.is_some_and(|record| super::has_movement_in(record, self.day)) {
                self.agreed.insert(key.transaction_id);
            }
            return Ok(());
        }
        if !self.apply && self.differing.contains(&key.transaction_id) {
            return Ok(());
        }
        self.compare_by_lookup(key, stored, Some(row), created_that_day).await
    }

    pub async fn compare_unlisted(
        &mut self,
        stored: Stored<PaymentRecord>,
        is_of_day: bool,
    ) -> Result<(), Error> {
        let key = stored.value.key.clone();
        if self.agreed.contains(&key.transaction_id) || self.differing.contains(&key.transaction_id) {
            return Ok(());
        }
        self.compare_by_lookup(key, Some(stored), None, is_of_day).await
    }

    async fn ask(&self, key: &Key, record: Option<&PaymentRecord>) -> Asked {
        match self.jobs.lookups.askable(key) {
            Some(source) => {
                self.jobs
                    .lookups
                    .ask(
                        &self.jobs.providers.operator_session(source, Purpose::Poll),
                        key,
                        record,
                        Depth::Everything,
                    )
                    .await
            }
            None => Asked::given(
                record,
                self.jobs.store.now(),
                Ok(Some(Found { id: key.transaction_id.clone(), facts: Observation::default(), gap: None })),
            ),
        }
    }

    /// A list can be stale, so a lookup has the last word wherever there is one.
    async fn compare_by_lookup(
        &mut self,
        mut key: Key,
        mut stored: Option<Stored<PaymentRecord>>,
        row: Option<Report>,
        is_of_day: bool,
    ) -> Result<(), Error> {
        let mut asked = self.ask(&key, stored.as_ref().map(|stored| &stored.value)).await;
        if let Ok(Some(found)) = &asked.result
            && found.id != key.transaction_id
            && stored.as_ref().is_none_or(|stored| !stored.value.facts.was_collected())
        {
            if self.apply {
                self.jobs.intake.make_alias(&key, &found.id).await?;
            }
            key.transaction_id = found.id.clone();
            stored = self.jobs.store.get_payment(&key).await?;
            asked = self.ask(&key, stored.as_ref().map(|stored| &stored.value)).await;
        }
        let record =
            stored.as_ref().map(|stored| &stored.value).filter(|record| record.is_confirmed()).cloned();
        let (id, record) = (key.transaction_id.clone(), record.as_ref());
        let holds_money = record.is_some_and(|record| record.facts.balance() != Some(0));

        let found = match &mut asked.result {
            Ok(Some(found)) => found,
            Ok(None) => return self.compare_without_lookup(&key, stored, row, holds_money).await,
            Err(error @ CallError::Refused(_)) => return Err(error.clone().into()),
            Err(error) => {
                self.report(Kind::Unchecked, &id, record, error.to_string());
                return Ok(());
            }
        };
        let is_silent = found.facts == Observation::default();
        let is_money_back = row.as_ref().is_some_and(|row| {
            row.facts.has_money_going_back() || matches!(row.claim, Some(Claim::Adjustment { .. }))
        });
        let unconfirmed = row.and_then(|row| add_row(&mut found.facts, row, is_silent));
        let (seen, gap) = (found.facts.clone(), found.gap.as_ref().map(ToString::to_string));
        let is_undated_sale = seen.outcome == Some(Outcome::Approved) && seen.made_at().is_none();
        if !is_of_day
            && !is_money_back
            && !is_undated_sale
            && !super::may_have_moved_money_in(&seen, self.day)
        {
            return Ok(());
        }

        if differs(record, &seen) {
            let after = match self.apply {
                true => Some(
                    self.jobs.lookups.record_lookup(&key, stored, asked, OnDisagreement::Overrule).await?,
                ),
                false => None,
            };
            self.report_difference(&id, record, &seen, after);
        } else if let Some(problem) = gap.or(seen.unclear).or(unconfirmed) {
            self.report(Kind::Unchecked, &id, record, problem);
        } else if is_silent && !is_money_back && seen.outcome.is_none() && holds_money {
            self.report(Kind::Extra, &id, record, "not on its list".into());
        } else {
            self.agreed.insert(id);
        }
        Ok(())
    }

    /// The lookup knows no such payment. That can be a stray answer, so a row may add money but never take any.
    async fn compare_without_lookup(
        &mut self,
        key: &Key,
        stored: Option<Stored<PaymentRecord>>,
        row: Option<Report>,
        holds_money: bool,
    ) -> Result<(), Error> {
        let record =
            stored.as_ref().map(|stored| &stored.value).filter(|record| record.is_confirmed()).cloned();
        let (id, record) = (&key.transaction_id, record.as_ref());
        let Some(row) = row else {
            if holds_money {
                self.report(Kind::Extra, id, record, "no such payment".into());
            } else {
                self.agreed.insert(id.clone());
            }
            return Ok(());
        };
        let seen = trusted_facts(row);
        if seen.outcome != Some(Outcome::Approved)
            || record.is_some_and(|record| record.facts.outcome() >= Outcome::Approved)
        {
            self.report(Kind::Unchecked, id, record, "on its list, but unknown to its lookup".into());
            return Ok(());
        }
        let after = match self.apply {
            true => Some(
                self.jobs.intake.record_report(key, stored, seen.clone(), None, Via::List).await?.record(),
            ),
            false => None,
        };
        self.report_difference(id, record, &seen, after);
        Ok(())
    }

    /// A payment that a callback calls paid, unless the list has shown it. An empty answer may be from a list that is not
    /// switched on, so it does not show that the callback was false.
    pub fn report_unconfirmed(&mut self, record: &PaymentRecord) {
        let id = &record.key.transaction_id;
        if !self.agreed.contains(id) && !self.differing.contains(id) {
            let problem = "a callback says that it is paid, but the list does not show it; run `sika doctor`";
            self.report(
                Kind::Unchecked,
                id,
                Some(record).filter(|record| record.is_confirmed()),
                problem.into(),
            );
        }
    }

    /// A row that Sika has no kind of payment for.
    pub fn report_unrecorded(&mut self, row: &Report) {
        if let Subject::Id(id) = &row.subject {
            self.report(Kind::Unchecked, id, None, describe(&row.facts, None));
        }
    }

    /// Something that could not be read, and names no payment.
    pub fn report_unchecked(&mut self, problem: String) {
        if self.said.insert(problem.clone()) {
            self.observer.compared(Some(difference(Kind::Unchecked, None, None, &problem)));
        }
    }

    fn report(&mut self, kind: Kind, id: &TransactionId, record: Option<&PaymentRecord>, provider: String) {
        self.differing.insert(id.clone());
        if self.said.insert(format!("{id} {provider}")) {
            self.observer.compared(Some(difference(kind, Some(id), record, &provider)));
        }
    }

    /// `after` is the record once `seen` has been applied, if it has.
    fn report_difference(
        &mut self,
        id: &TransactionId,
        record: Option<&PaymentRecord>,
        seen: &Observation,
        after: Option<Option<PaymentRecord>>,
    ) {
        let kind = if record.is_some() { Kind::Different } else { Kind::Missing };
        self.differing.insert(id.clone());
        self.observer.compared(Some(Difference {
            predates_sika: kind == Kind::Missing
                && seen.made_at().is_some_and(|at| !self.watched.contains(at)),
            applied: after
                .is_some_and(|after| !differs(after.as_ref().filter(|after| after.is_confirmed()), seen)),
            ..difference(kind, Some(id), record, &describe(seen, None))
        }));
    }
}

fn difference(
    kind: Kind,
    id: Option<&TransactionId>,
    record: Option<&PaymentRecord>,
    provider: &str,
) -> Difference {
    Difference {
        kind,
        transaction_id: id.cloned(),
        ledger: record.map(PaymentRecord::payment),
        provider: text::tidy(provider, text::MAX_TEXT_BYTES),
        predates_sika: false,
        applied: false,
    }
}

/// An attempt that never collected anything is no hole in the books.
fn differs(record: Option<&PaymentRecord>, seen: &Observation) -> bool {
    match record {
        Some(record) => record.facts.differ_from(seen),
        None => {
            let took_money =
                seen.adjustments.iter().any(|adjustment| adjustment.state == AdjustmentState::Done);
            took_money || matches!(seen.outcome, Some(Outcome::Approved | Outcome::Reversed))
        }
    }
}

/// Whether a row needs no lookup, because it says nothing that the ledger does not.
fn agrees_with_row(record: Option<&PaymentRecord>, row: &Report) -> bool {
    let record = record.filter(|record| record.is_confirmed());
    let is_claim_known = |claim: &Claim| {
        let Some(record) = record else { return false };
        claim.is_known_to(&record.facts)
            && (!claim.is_of_success() || row.facts.amount == record.facts.amount)
    };
    // A refund's failure changes no sum until a lookup gives the new total.
    let has_ended_unseen = record.is_some_and(|record| super::has_ended_unseen(row, record));
    !has_ended_unseen
        && row.facts.unclear.is_none()
        && row.claim.as_ref().is_none_or(is_claim_known)
        && !differs(record, &row.facts)
}

/// What a row says of fees that a collected payment lacks, with the payer. That is no difference, but it is worth storing.
fn fees_lacking(record: &PaymentRecord, row: &Observation) -> Option<Observation> {
    if !record.facts.was_collected() || record.facts.differ_from(row) {
        return None;
    }
    let mut fees = Observation::default();
    if record.fee().is_none()
        && row.fee_minor.is_some()
        && row.outcome.is_none_or(|said| said == Outcome::Approved)
    {
        (fees.fee_minor, fees.phone) = (row.fee_minor, row.phone.clone());
    }
    fees.adjustments
        .extend(row.adjustments.iter().filter(|refund| refund.fee_returned_minor.is_some()).cloned());
    (fees != Observation::default()).then_some(fees)
}

/// What a row says, if no lookup can say more.
fn trusted_facts(row: Report) -> Observation {
    let is_paid = row.claim == Some(Claim::PaidAskFirst);
    Observation { outcome: row.facts.outcome.or(is_paid.then_some(Outcome::Approved)), ..row.facts }
}

/// Adds to a lookup's answer what only the row has. It gives words for a claim that neither confirms.
fn add_row(seen: &mut Observation, row: Report, is_lookup_silent: bool) -> Option<String> {
    let claim = row.claim.clone();
    if is_lookup_silent {
        *seen = trusted_facts(row);
    } else {
        seen.amount = seen.amount.or(row.facts.amount);
        seen.tag = seen.tag.take().or_else(|| row.facts.tag.clone());
        if row.facts.describes_collection() && seen.outcome == Some(Outcome::Approved) {
            seen.fee_minor = seen.fee_minor.or(row.facts.fee_minor);
            seen.phone = seen.phone.take().or(row.facts.phone);
        }
        for adjustment in row.facts.adjustments {
            if !seen.adjustments.iter().any(|held| {
                (held.kind, &held.id) == (adjustment.kind, &adjustment.id) && held.state >= adjustment.state
            }) {
                seen.adjustments.push(adjustment);
            }
        }
        seen.unclear = seen.unclear.take().or(row.facts.unclear);
    }
    let is_confirmed = match claim.as_ref()? {
        Claim::Adjustment { kind, id: Some(id), state } => {
            seen.adjustments.iter().any(|held| held.kind == *kind && held.id == *id && held.state >= *state)
        }
        claim => !claim.is_of_success() || seen.outcome >= Some(Outcome::Approved),
    };
    claim
        .filter(|_| !is_confirmed)
        .map(|claim| format!("its list says that {}, but its lookup does not", claim.describe()))
}
