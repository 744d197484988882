//! A run of calls to one source: within the budget, and with a deadline.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use sika_core::{
    Secret, Timestamp, json,
    time::SECOND,
    wire::{Request, Response},
};
use sika_providers::{Api, CallError, Caller, Source};

use super::{
    SourceState,
    budget::{Budget, Call, Ending, Grant, Place},
};
use crate::{
    error::Error,
    ports::{Body, HttpError, Limits, Put, Slot, Stored},
    store::{MAX_CONFLICTS, Store},
};

const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;
/// How long a copy of the budget may refuse calls before it is read again.
const BUDGET_TRUSTED_FOR: Duration = Duration::from_millis(500);
/// How long a copy may be written over. A write that another function has overtaken costs ten times a read.
const BUDGET_FRESH_FOR: Duration = Duration::from_millis(100);
/// How long to leave a provider that asks for fewer calls, and does not say for how long.
const USUAL_WAIT: Duration = Duration::from_secs(10);

/// A run of calls to one source for one purpose.
pub(crate) struct Session<'a> {
    pub store: &'a Store,
    pub(super) source: &'a Source,
    pub(super) state: Arc<SourceState>,
    /// What its first call is to the budget.
    pub(super) first_call: Call,
    pub(super) deadline: Timestamp,
    /// How long the first call may wait for the budget.
    pub(super) patience: Duration,
    pub(super) under_way: AtomicBool,
}

impl Session<'_> {
    /// Lets calls wait up to `patience` for the budget.
    pub(crate) fn waiting(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub(crate) fn source(&self) -> &Source {
        self.source
    }

    pub(crate) fn api(&self) -> Api<'_> {
        Api { account: self.source, caller: self }
    }

    /// Changes the shared budget with a conditional put, unless `change` leaves it as it is.
    async fn change_budget<T>(
        &self,
        change: impl Fn(&mut Budget, Timestamp) -> T + Send,
    ) -> Result<T, Error> {
        let (ports, name) = (self.store.ports(), &self.source.name);
        let mut cache = self.state.budget.lock().await;
        for _ in 0..MAX_CONFLICTS {
            let (stored, read_at) = match cache.take() {
                Some(copy) => copy,
                None => (ports.table.get_slot(name, Slot::Budget).await?, self.now()),
            };
            let now = self.now();
            let before: Budget =
                stored.as_ref().and_then(|s| serde_json::from_str(&s.value).ok()).unwrap_or_default();
            let mut budget = before.clone().at(now);
            let result = change(&mut budget, now);
            let is_changed = budget != before;
            let age_allowed = if is_changed { BUDGET_FRESH_FOR } else { BUDGET_TRUSTED_FOR };
            if now.since(read_at) > age_allowed || read_at.is_ahead_of(now) {
                continue;
            }
            if !is_changed {
                *cache = Some((stored, read_at));
                return Ok(result);
            }
            let value = json::to_string(&budget.written_at(now));
            let next = Stored { value, version: ports.clock.random() };
            let put = ports.table.put_slot(name, Slot::Budget, &next, stored.map(|s| s.version)).await?;
            match put.allowing_for_lost_reply(next.version) {
                Put::Conflict(other) => *cache = Some((other, self.now())),
                Put::Written => {
                    *cache = Some((Some(next), self.now()));
                    return Ok(result);
                }
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// The answer in hand matters more than the note, so a failure to store it is only logged.
    async fn note_in_budget(&self, note: impl Fn(&mut Budget, Timestamp) + Send + Sync) {
        if let Err(error) = self.change_budget(note).await {
            tracing::warn!(source = %self.source.name, %error, "call budget not updated");
        }
    }

    /// Waits, as long as it may, for a place in the budget.
    async fn take_turn(&self) -> Result<Grant, CallError> {
        let (mut call, mut patience) = (self.first_call, self.patience);
        if self.under_way.swap(true, Ordering::Relaxed) {
            call = Call { place: Place::Following, has_own_share: false, ..call };
            patience = patience.max(SECOND * 2);
        }
        let give_up_at = (self.now() + patience).min(self.deadline - SECOND);
        loop {
            let take = |budget: &mut Budget, now| budget.take(self.source.profile.pace, call, now);
            match self.change_budget(take).await {
                Ok(Ok(grant)) => return Ok(grant),
                Ok(Err(free_at)) if free_at > give_up_at => return Err(CallError::busy(free_at)),
                Ok(Err(free_at)) => self.store.ports().clock.sleep(free_at.since(self.now())).await,
                Err(error) => {
                    return Err(CallError::NotSent(format!(
                        "the call budget cannot be read or written: {error}"
                    )));
                }
            }
        }
    }
}

#[async_trait]
impl Caller for Session<'_> {
    fn now(&self) -> Timestamp {
        self.store.now()
    }

    async fn send(&self, request: Request) -> Result<Response, CallError> {
        if self.deadline.since(self.now()) < SECOND {
            return Err(CallError::NotSent("the provider's answers took too long in all".into()));
        }
        let grant = self.take_turn().await?;
        let began = self.now();
        let timeout = grant.timeout.min(self.deadline.since(began));
        let limits = Limits { timeout, body: Body::Whole(MAX_ANSWER_BYTES), proxy: self.source.proxy() };
        let result = self.store.ports().http.send(request, limits).await;

        let now = self.now();
        let has_timed_out = matches!(result, Err(HttpError::Timeout(_) | HttpError::Unfinished(_)));
        let ending = Ending::after(now.since(began), has_timed_out);
        let refused_until = match &result {
            Ok(response) if response.status == 429 => Some(response.wait(now).unwrap_or(USUAL_WAIT)),
            Ok(response) => response.wait(now),
            Err(_) => None,
        }
        .map(|wait| now + wait);
        let lane = self.first_call.lane.filter(|_| grant.was_slow || ending != Ending::Quick);
        if lane.is_some() || refused_until.is_some() {
            let note = |budget: &mut Budget, now| {
                lane.into_iter().for_each(|lane| budget.note_ending(lane, ending, now));
                budget.note_refusal(refused_until.unwrap_or_default());
            };
            self.note_in_budget(note).await;
        }
        match refused_until {
            Some(until) => Err(CallError::Busy {
                until,
                may_have_acted: result.is_ok_and(|answer| answer.status != 429),
            }),
            None => result
                .map(|response| Response {
                    body: String::from_utf8_lossy(&response.body).into_owned().into_bytes(),
                    ..response
                })
                .map_err(|error| match error {
                    HttpError::TooLarge(most) => CallError::TooLarge(most),
                    HttpError::NotConnected(_) => {
                        CallError::NotSent(format!("the call to the provider failed: {error}"))
                    }
                    _ => CallError::Unavailable(format!("the call to the provider failed: {error}")),
                }),
        }
    }

    async fn token(&self, request: Request, rejected: Option<&Secret>) -> Result<Secret, CallError> {
        self.shared_token(request, rejected).await.map_err(CallError::before_sending)
    }

    async fn hold_off(&self) -> Timestamp {
        let until = self.now() + USUAL_WAIT;
        self.note_in_budget(|budget, _| budget.note_refusal(until)).await;
        until
    }
}
