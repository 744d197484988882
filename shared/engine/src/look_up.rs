//! Asking the provider about one payment, and recording the answer.

use std::time::Duration;

use sika_core::{
    Key, Timestamp,
    ledger::{ALARM_AFTER, Answer, Input, Purpose, Record, Ticket},
    message::Hint,
    metric::Metric,
    observation::Observation,
    payment::Status,
};
use sika_providers::{CallError, Query, Source};
use tracing::{error, warn};

use crate::{Engine, Error, call::Session, ports::Stored, write::Known};

/// Leaves the processor time to record the answer before its own time-out.
const LOOKUP_ALLOWED: Duration = Duration::from_secs(20);
/// A status call reuses a lookup that is younger than this.
const REUSE_FOR: Duration = Duration::from_secs(3);
/// How long a status call waits for the provider before it answers from the ledger.
const STATUS_CALL_ALLOWED: Duration = Duration::from_secs(5);

/// A lookup that has ended and is not yet recorded.
pub(crate) struct Asked {
    ticket: Ticket,
    began: Timestamp,
    pub result: Result<Option<Observation>, CallError>,
}

impl Asked {
    pub(crate) fn into_input(self, overrule: bool) -> Input {
        let answer = match self.result {
            Ok(Some(seen)) if overrule => Answer::Overruling(seen.into()),
            Ok(Some(seen)) => Answer::Found(seen.into()),
            Ok(None) => Answer::NotFound,
            Err(CallError::Unsupported) => Answer::CannotAsk,
            Err(error) => Answer::Failed(error.to_string()),
        };
        Input::Lookup { ticket: self.ticket, began: self.began, answer }
    }

    /// An answer that came another way, about `record` as it was read before `began`.
    pub(crate) fn given(
        record: Option<&Record>,
        began: Timestamp,
        result: Result<Option<Observation>, CallError>,
    ) -> Self {
        Self { ticket: record.map(|record| record.watch.ticket()).unwrap_or_default(), began, result }
    }
}

impl Engine {
    pub(crate) async fn look_up_when_due(&self, hint: &Hint) -> Result<(), Error> {
        let Some(stored) = self.ports.store.get(&hint.key).await? else { return Ok(()) };
        let (record, now) = (&stored.value, self.now());
        let Some(due) = record.watch.due.filter(|&due| due == hint.due || due <= now) else { return Ok(()) };
        let purpose = record.watch.purpose(&record.facts);
        let mut asked = match self.askable(&hint.key) {
            Some(source) => {
                self.ask(&self.session(source, purpose, LOOKUP_ALLOWED), &hint.key, Some(record)).await
            }
            None => Asked::given(Some(record), now, Err(CallError::Unsupported)),
        };
        // A hint may come a little early. The schedule must still move on from the time it was for.
        asked.began = asked.began.max(due);

        let is_stalled = record.watch.stalled_since.is_some_and(|since| now.since(since) >= ALARM_AFTER);
        let is_alarming = match asked.result {
            Err(CallError::Busy(_)) => purpose != Purpose::Recheck,
            Err(CallError::Unavailable(_) | CallError::Unreadable(_)) => true,
            _ => false,
        };
        if is_stalled && is_alarming {
            error!(source = %hint.key.source, transaction_id = %hint.key.transaction_id, "no lookup for 15 minutes");
            self.ports.metrics.count(Metric::ProviderTrouble);
        }
        let input = match asked.result {
            Err(CallError::Busy(until)) => Input::PutOff { due, until },
            _ => asked.into_input(false),
        };
        self.write(&hint.key, stored.into(), &input).await.map(drop)
    }

    /// A payment as it stands after a lookup, if it is pending, a lookup is possible and none is recent.
    pub async fn freshen(&self, stored: Stored<Record>) -> Result<Option<Record>, Error> {
        let key = stored.value.key.clone();
        let is_pending = stored.value.status() == Status::Pending;
        let is_recent = stored.value.watch.tried_at.is_some_and(|at| self.now().since(at) < REUSE_FOR);
        let Some(source) = self.askable(&key).filter(|_| is_pending && !is_recent) else {
            return Ok(Some(stored.value));
        };
        let asked = self
            .ask(&self.session(source, Purpose::Poll, STATUS_CALL_ALLOWED), &key, Some(&stored.value))
            .await;
        if matches!(asked.result, Err(CallError::Busy(_))) {
            return Ok(Some(stored.value));
        }
        Ok(self.write(&key, stored.into(), &asked.into_input(false)).await?.stored.map(|stored| stored.value))
    }

    /// Looks a payment up now for an operator, and records it even if the ledger has never heard of it.
    pub async fn refresh(&self, key: &Key) -> Result<Option<Record>, Error> {
        let source = self.askable(key).ok_or(CallError::Unsupported)?;
        let stored = self.ports.store.get(key).await?;
        let record = stored.as_ref().map(|stored| &stored.value);
        let asked = self.ask(&self.operator_session(source, Purpose::Urgent), key, record).await;
        asked.result.as_ref().map_err(Clone::clone)?;
        Ok(self
            .write(key, Known::Read(stored), &asked.into_input(false))
            .await?
            .stored
            .map(|stored| stored.value))
    }

    /// Proves a source's credentials by asking about `key`, which need not exist. Nothing is recorded.
    pub async fn try_credentials(&self, key: &Key) -> Result<(), CallError> {
        let source = self.askable(key).ok_or(CallError::Unsupported)?;
        self.ask(&self.operator_session(source, Purpose::Urgent), key, None).await.result.map(drop)
    }

    /// The payment's source, if it can be asked about it.
    pub fn askable(&self, key: &Key) -> Option<&Source> {
        self.settings.sources.get(&key.source).filter(|source| source.can_look_up(&key.transaction_id))
    }

    pub(crate) async fn ask(&self, session: &Session<'_>, key: &Key, record: Option<&Record>) -> Asked {
        let (api, began) = (session.api(), self.now());
        let query = Query {
            id: key.transaction_id.clone(),
            has_reference: record.is_some_and(|record| record.reference().is_some()),
            refund_ids: record.iter().flat_map(|record| record.watch.refund_ids.iter().cloned()).collect(),
        };
        let result = session.source().provider.look_up(&api, &query).await;
        match &result {
            Err(error @ CallError::Refused(_)) => {
                error!(source = %key.source, transaction_id = %key.transaction_id, %error, "lookup refused");
                self.ports.metrics.count(Metric::ProviderTrouble);
            }
            Err(error @ (CallError::Unavailable(_) | CallError::Unreadable(_))) => {
                warn!(source = %key.source, transaction_id = %key.transaction_id, %error, "lookup failed");
            }
            _ => {}
        }
        Asked::given(record, began, result)
    }
}
