//! Asking the provider about one payment, and recording the answer.

use std::time::Duration;

use sika_core::{
    Key, Timestamp,
    ledger::{
        ALARM_AFTER, Input, LookupAccess, LookupAnswer, PaymentRecord, Purpose, Registration, Storable,
        Ticket, Via,
    },
    message::Hint,
    metric::Metric,
    observation::{AdjustmentKind, Observation},
    payment::Status,
    report::Claim,
    time::{MINUTE, Window},
};
use sika_providers::{CallError, Depth, Found, List, Query, Source};
use tracing::{debug, error, warn};

use super::intake::Intake;
use crate::{
    error::Error,
    payments::Origins,
    ports::Stored,
    provider::{Providers, Session},
    store::Store,
};

/// A status call reuses a lookup that is younger than this.
const REUSE_FOR: Duration = Duration::from_secs(3);
/// How long a status call waits for the provider before it answers from the ledger.
const STATUS_CALL_ALLOWED: Duration = Duration::from_secs(5);
/// One stray 404 is no cause for alarm, but a wrong address will not pass by itself.
const WRONG_ADDRESS_ALARM_AFTER: Duration = Duration::from_secs(10);

/// A lookup that has ended and is not yet recorded.
pub(crate) struct Asked {
    ticket: Ticket,
    began: Timestamp,
    pub result: Result<Option<Found>, CallError>,
}

/// What becomes of an answer that contradicts the ledger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnDisagreement {
    RaiseConcern,
    Overrule,
}

impl Asked {
    /// A result that came another way, about `record` as it was read before `began`.
    pub(crate) fn given(
        record: Option<&PaymentRecord>,
        began: Timestamp,
        result: Result<Option<Found>, CallError>,
    ) -> Self {
        Self { ticket: record.map(|record| record.schedule.ticket()).unwrap_or_default(), began, result }
    }

    /// Why the answer is missing, or is not whole.
    pub(crate) fn error(&self) -> Option<&CallError> {
        self.result.as_ref().map_or_else(Some, |found| found.as_ref()?.gap.as_ref())
    }

    /// What the provider said of the payment itself, in a word or two.
    fn outcome(&self) -> String {
        match &self.result {
            Ok(Some(found)) => found.facts.outcome.map_or("no status".into(), |outcome| outcome.to_string()),
            _ => "no record".into(),
        }
    }

    fn into_input(self, on_disagreement: OnDisagreement) -> Input {
        let answer = match self.result {
            Ok(Some(Found { facts, gap: Some(gap), .. })) => {
                LookupAnswer::Partial(facts.into(), gap.to_string())
            }
            Ok(Some(found)) if on_disagreement == OnDisagreement::Overrule => {
                LookupAnswer::Overruling(found.facts.into())
            }
            Ok(Some(found)) => LookupAnswer::Found(found.facts.into()),
            Ok(None) => LookupAnswer::NotFound,
            Err(CallError::Unsupported | CallError::CannotAsk(_)) => LookupAnswer::CannotAsk,
            Err(error) => LookupAnswer::Failed(error.to_string()),
        };
        Input::Lookup { ticket: self.ticket, began: self.began, answer }
    }
}

/// Asks providers about single payments.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    store: &'a Store,
    providers: Providers<'a>,
    intake: Intake<'a>,
}

impl<'a> Lookups<'a> {
    pub(crate) fn new(providers: Providers<'a>) -> Self {
        let store = providers.store();
        Self { store, providers, intake: Intake::new(store) }
    }

    pub(crate) async fn look_up_when_due(
        &self,
        stored: Stored<PaymentRecord>,
        hint: &Hint,
    ) -> Result<(), Error> {
        let (key, record, now) = (&hint.key, &stored.value, self.store.now());
        if record.alias_of().is_some() {
            return self.intake.hand_over(stored).await;
        }
        let needs_no_key =
            matches!(self.store.policy(key).lookups(), LookupAccess::Possible | LookupAccess::Never);
        if record.schedule.waits_for_key_until().is_some() && needs_no_key {
            return self.store.write_over(key, Some(stored), &Input::Review).await.map(drop);
        }
        let Some(due) = record.lookup_called_for(hint.due, now) else { return Ok(()) };
        let mut asked = match self.askable(key) {
            Some(source) => {
                self.ask(&self.providers.lookup_session(source, record), key, Some(record), Depth::Outcome)
                    .await
            }
            None => Asked::given(Some(record), now, Err(CallError::Unsupported)),
        };
        // A hint may come a little early. The schedule must still move on from the time it was for.
        if !record.active_at().is_ahead_of(now) {
            asked.began = asked.began.max(due);
        }
        if let Some(error) = asked.error().filter(|error| is_alarming(error, record, now)) {
            error!(source = %key.source, transaction_id = %key.transaction_id, %error, "lookups keep failing");
            self.store.count(Metric::ProviderTrouble);
        }
        match asked.result {
            Err(CallError::Busy { until, .. }) => {
                self.store.write_over(key, Some(stored), &Input::PutOff { due, until }).await.map(drop)
            }
            _ => self.record_lookup(key, Some(stored), asked, OnDisagreement::RaiseConcern).await.map(drop),
        }
    }

    /// Records the end of a lookup of `key`, and gives the payment as it then stands.
    pub(crate) async fn record_lookup(
        &self,
        key: &Key,
        stored: Option<Stored<PaymentRecord>>,
        mut asked: Asked,
        on_disagreement: OnDisagreement,
    ) -> Result<Option<PaymentRecord>, Error> {
        if let Ok(Some(found)) = &mut asked.result {
            let record = stored.as_ref().map(|stored| &stored.value);
            Origins::new(self.store).join_by_facts(key, record, &found.facts).await?;
            let is_other_id = found.id != key.transaction_id;
            // A payment that a person has recorded keeps its id, so the provider's must become the alias.
            let keeps_its_id = record.is_some_and(|record| record.facts.rests_on_recording());
            let is_alias = if is_other_id && !keeps_its_id {
                self.intake.make_alias(key, &found.id).await?
            } else {
                found.facts.alias = is_other_id.then(|| found.id.clone()).or(found.facts.alias.take());
                self.intake.secure_alias(key, record, &mut found.facts).await?
            };
            if is_alias {
                return self.record_alias_s_answer(key, found.facts.clone()).await;
            }
        }
        Ok(self.store.write_over(key, stored, &asked.into_input(on_disagreement)).await?.record())
    }

    /// The ticket was the alias's, so the answer has only a list's authority at the payment.
    async fn record_alias_s_answer(
        &self,
        alias: &Key,
        mut facts: Observation,
    ) -> Result<Option<PaymentRecord>, Error> {
        // This lookup knew nothing of the payment's refunds.
        let question = facts.take_reversal().then_some(Claim::Changed);
        let stored = self.store.read_payment(alias).await?;
        Ok(self.intake.record_report(alias, stored, facts, question, Via::List).await?.record())
    }

    /// A payment as it stands after a lookup, if it is pending, a lookup is possible and none is recent.
    pub async fn freshen(&self, stored: Stored<PaymentRecord>) -> Result<Option<PaymentRecord>, Error> {
        let now = self.store.now();
        let is_recent = stored
            .value
            .schedule
            .tried_at()
            .is_some_and(|at| now.since(at) < REUSE_FOR && !at.is_ahead_of(now));
        if is_recent { Ok(Some(stored.value)) } else { self.ask_if_pending(stored).await }
    }

    /// The same, even if a lookup is recent.
    pub(crate) async fn ask_if_pending(
        &self,
        stored: Stored<PaymentRecord>,
    ) -> Result<Option<PaymentRecord>, Error> {
        let key = stored.value.key.clone();
        let Some(source) = self.askable(&key).filter(|_| stored.value.status() == Status::Pending) else {
            return Ok(Some(stored.value));
        };
        let session = self.providers.session(source, Purpose::Poll, STATUS_CALL_ALLOWED);
        let asked = self.ask(&session, &key, Some(&stored.value), Depth::Outcome).await;
        if matches!(asked.result, Err(CallError::Busy { .. })) {
            return Ok(Some(stored.value));
        }
        self.record_lookup(&key, Some(stored), asked, OnDisagreement::RaiseConcern).await
    }

    /// Looks a payment up now for an operator, and records it even if the ledger does not have it.
    pub async fn refresh(&self, key: &Key) -> Result<Option<PaymentRecord>, Error> {
        let stored = self.store.get_payment(key).await?;
        let record = stored.as_ref().map(|stored| &stored.value);
        let key = &record.map_or(key, |record| &record.key).clone();
        let source = self.askable(key).ok_or(CallError::Unsupported)?;
        let session = self.providers.operator_session(source, Purpose::Urgent);
        let asked = self.ask(&session, key, record, Depth::Everything).await;
        asked.result.as_ref().map_err(Clone::clone)?;
        self.record_lookup(key, stored, asked, OnDisagreement::RaiseConcern).await
    }

    /// Proves a source's credentials by asking about `key`, which need not exist. Nothing is recorded.
    pub async fn try_credentials(&self, key: &Key) -> Result<(), CallError> {
        let source = self.askable(key).ok_or(CallError::Unsupported)?;
        let session = self.providers.operator_session(source, Purpose::Urgent);
        source.provider.try_credentials(&session.api(), &query(key, None, Depth::Outcome)).await
    }

    /// Proves that a source's `list` can be read, by asking for its last minute. Nothing is recorded.
    pub async fn try_list(&self, source: &Source, list: List) -> Result<(), CallError> {
        let window = Window { from: self.store.now() - MINUTE, to: self.store.now() };
        source
            .provider
            .list(&self.providers.operator_session(source, Purpose::Urgent).api(), list, window, None)
            .await
            .map(drop)
    }

    /// The payment's source, if it can be asked about it.
    pub fn askable(&self, key: &Key) -> Option<&Source> {
        self.store
            .settings()
            .sources
            .get(&key.source)
            .filter(|source| source.lookups(&key.transaction_id) == LookupAccess::Possible)
    }

    /// Asks about `key`, and logs what goes wrong.
    pub(crate) async fn ask(
        &self,
        session: &Session<'_>,
        key: &Key,
        record: Option<&PaymentRecord>,
        depth: Depth,
    ) -> Asked {
        let began = self.store.now();
        let query = query(key, record, depth);
        let asked =
            Asked::given(record, began, session.source().provider.look_up(&session.api(), &query).await);
        match asked.error() {
            Some(error @ CallError::Refused(_)) => {
                error!(source = %key.source, transaction_id = %key.transaction_id, %error, "lookup refused");
                self.store.count(Metric::ProviderTrouble);
            }
            Some(
                error @ (CallError::NotSent(_)
                | CallError::Unavailable(_)
                | CallError::TooLarge(_)
                | CallError::Unreadable(_)
                | CallError::WrongAddress(_)),
            ) => {
                warn!(source = %key.source, transaction_id = %key.transaction_id, %error, "lookup failed");
            }
            Some(CallError::Busy { .. } | CallError::CannotAsk(_) | CallError::Unsupported) => {}
            None => {
                debug!(source = %key.source, transaction_id = %key.transaction_id, answer = asked.outcome(), "lookup answered")
            }
        }
        asked
    }
}

/// Whether the lookups of `record` have met such an `error` for so long that a person must be told.
fn is_alarming(error: &CallError, record: &PaymentRecord, now: Timestamp) -> bool {
    let stalled_for = record.schedule.stalled_for(now);
    match error {
        CallError::WrongAddress(_) => stalled_for >= WRONG_ADDRESS_ALARM_AFTER,
        CallError::Busy { .. } if record.lookup_purpose() == Purpose::Recheck => false,
        CallError::Refused(_) | CallError::CannotAsk(_) | CallError::Unsupported => false,
        _ => stalled_for >= ALARM_AFTER,
    }
}

/// What to ask about `key`: at least as deeply as `depth`, and more deeply if its record calls for that.
fn query(key: &Key, record: Option<&PaymentRecord>, depth: Depth) -> Query {
    let Some(record) = record else { return Query { depth, ..Query::about(key.transaction_id.clone()) } };
    let depth = if record.may_have_money_going_back() {
        Depth::KnownReturns
    } else if record.facts.was_collected() || record.has_claim_of_money_moved() {
        Depth::Everything
    } else {
        depth
    };
    Query {
        id: key.transaction_id.clone(),
        has_reference: record.reference().is_some(),
        expected: record.registration.as_ref().and_then(Registration::money),
        lookup_token: record.lookup_token().map(str::to_owned),
        depth,
        refund_ids: record.ids_of(AdjustmentKind::Refund),
        dispute_ids: record.ids_of(AdjustmentKind::Dispute),
        refunded_minor: record.facts.refunded(),
        settled_at: record.payment().settled_at,
        is_claimed_paid: record.has_claim_of_success(),
        claimed_times: record.claimed_times(),
        heard_at: Some(record.created_at),
        misses: record.schedule.misses(),
    }
}
