//! The HTTP port: calls to the simulated providers and to the shop.

use std::time::Duration;

use async_trait::async_trait;
use sika_core::{
    Timestamp,
    time::{MINUTE, SECOND},
    wire::{Request, Response},
};
use sika_engine::ports::{Http, HttpError, Limits};
use sika_simulator::Fault;

use crate::{Moment, Sabotage, State, process::Connections};

#[async_trait]
impl Http for Connections {
    async fn send(&self, request: Request, limits: Limits) -> Result<Response, HttpError> {
        match request.url.host_str() {
            Some("shop.test") => self.call_shop(request, limits).await,
            _ => self.call_provider(request, limits).await,
        }
    }
}

impl Connections {
    async fn call_provider(&self, request: Request, limits: Limits) -> Result<Response, HttpError> {
        let began = self.outside.now();
        self.travel(SECOND / 10).await;
        let answer = {
            let state = &mut *self.outside.state();
            let fault = state
                .chance("provider fault", |faults| faults.provider)
                .then(|| any_fault(&mut state.random));
            let scripted = state
                .scripts
                .iter()
                .rev()
                .find(|(part, _)| request.url.as_str().contains(part))
                .map(|(_, answer)| answer.clone());
            state.count("provider call");
            state.account(source_of(&request)).next_faults.extend(fault);
            let mut answer = scripted.or_else(|| state.provider_answers(&request, self.outside.now()));
            if let Some((sabotage, answer)) = state.sabotage.zip(answer.as_mut()) {
                sabotage.distort_answer(&request, answer, self.outside.now());
            }
            answer
        };
        let slowness = self.outside.state().slowness_of(&request);
        match answer.filter(|_| slowness < limits.timeout) {
            Some(response) => {
                self.outside.timeline().sleep(slowness).await;
                self.travel(SECOND / 10).await;
                Ok(response)
            }
            None => {
                self.outside.timeline().sleep((began + limits.timeout).since(self.outside.now())).await;
                Err(HttpError::Timeout(limits.timeout))
            }
        }
    }

    async fn call_shop(&self, request: Request, limits: Limits) -> Result<Response, HttpError> {
        let dies = self.outside.state().strikes(Moment::CrashBeforeShop);
        self.crash_if(dies).await;
        self.travel(SECOND / 50).await;
        let (takes, answer) =
            self.outside.state().shop_receives(&request, limits.timeout, self.outside.now());
        if self.outside.state().sabotage == Some(Sabotage::Echo) {
            let outside = self.outside.clone();
            self.outside
                .timeline()
                .after(MINUTE, move || _ = outside.state().shop_receives(&request, SECOND, outside.now()));
        }
        self.outside.timeline().sleep(takes).await;
        let dies = self.outside.state().strikes(Moment::CrashAfterShop);
        self.crash_if(dies).await;
        self.travel(SECOND / 50).await;
        answer.ok_or(HttpError::Timeout(limits.timeout))
    }
}

/// A long wait holds up a whole source, so it is the rarest.
fn any_fault(random: &mut fastrand::Rng) -> Fault {
    match random.u8(..200) {
        0 => Fault::LongWait,
        1..20 => Fault::Status(404),
        20..40 => Fault::Status(429),
        40..60 => Fault::Status(500),
        60..80 => Fault::Html,
        80..100 => Fault::HtmlNotFound,
        100..120 => Fault::Hang,
        120..140 => Fault::RepeatedPage,
        _ => Fault::Stale,
    }
}

impl State {
    /// Has the provider carry out `request`, and gives its answer unless that is lost.
    fn provider_answers(&mut self, request: &Request, now: Timestamp) -> Option<Response> {
        let is_doubled = self.sabotage == Some(Sabotage::DoubledRequests);
        let account = self.account(source_of(request));
        let starts = account.starts().len();
        let answer = account.answer(request, now);
        let (has_started, source) = (account.starts().len() > starts, account.source.name.clone());
        if has_started && is_doubled {
            account.answer(request, now);
        }
        if let Some(changed) = self.changed_accounts.as_ref().filter(|_| request.body.is_some()) {
            _ = changed.unbounded_send(source);
        }
        if !(has_started && self.chance("lost answer", |faults| faults.lost_answer)) {
            return answer;
        }
        let status =
            self.random.choice([None, None, Some(500), Some(502), Some(503), Some(504)]).flatten()?;
        Some(Response { status, retry_after: None, body: br#"{"message":"simulated fault"}"#.to_vec() })
    }

    /// How much longer than usual the provider takes over `request`.
    fn slowness_of(&self, request: &Request) -> Duration {
        let body = String::from_utf8_lossy(request.body.as_deref().unwrap_or_default());
        let is_named = |id: &String| {
            request.url.path_segments().into_iter().flatten().any(|part| part == id)
                || request.url.query_pairs().any(|(_, value)| value == **id)
                || body.contains(&format!("\"{id}\""))
        };
        if self.hanging_ids.iter().any(is_named) {
            return Duration::MAX;
        }
        self.provider_slowness + self.slow_sources.get(source_of(request)).copied().unwrap_or_default()
    }
}

/// The name of the source whose provider is called.
fn source_of(request: &Request) -> &str {
    request.url.host_str().and_then(|host| host.split('.').next()).unwrap_or_default()
}
