//! `sika simulate`: the provider simulator, over HTTP.

mod order;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Result, ensure};
use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use sika_aws::now;
use sika_core::{Mode, address::is_loopback, json, wire};
use sika_providers::Source;
use sika_simulator::Account;

pub use self::order::{DisputeEnd, Order, play};
use crate::{
    project::Project,
    serve::{Port, until_stopped},
};

/// Simulated accounts, each answering under its source's `base_url`.
#[derive(Clone)]
pub struct Simulator(Arc<Mutex<Vec<Account>>>);

impl Simulator {
    pub fn new<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        Self(Arc::new(Mutex::new(sources.into_iter().cloned().map(Account::new).collect())))
    }

    pub fn accounts(&self) -> MutexGuard<'_, Vec<Account>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn serve(&self, port: Port) {
        let state = (self.clone(), port.number);
        port.serve(Router::new().fallback(answer).with_state(state));
    }

    /// `None` stands for a provider that hangs.
    fn respond(&self, port: u16, request: &wire::Request) -> Option<Response> {
        let mut accounts = self.accounts();
        let base_length = |account: &Account| {
            let base = account.source.config.base_url.as_ref().filter(|url| url.port() == Some(port))?;
            let prefix = format!("{}/", base.path().trim_end_matches('/'));
            request.url.path().starts_with(&prefix).then_some(prefix.len())
        };
        let candidates = accounts.iter_mut().filter_map(|account| Some((base_length(account)?, account)));
        let Some((length, account)) = candidates.max_by_key(|(length, _)| *length) else {
            return Some((StatusCode::BAD_REQUEST, "no source has this base_url").into_response());
        };
        if &request.url.path()[length..] != "_simulator" {
            let answer = account.answer(request, now())?;
            let retry_after =
                axum::response::AppendHeaders(answer.retry_after.map(|wait| (header::RETRY_AFTER, wait)));
            return Some(
                (StatusCode::from_u16(answer.status).unwrap_or_default(), retry_after, answer.body)
                    .into_response(),
            );
        }
        Some(match serde_json::from_slice(request.body.as_deref().unwrap_or_default()) {
            Ok(order @ Order::Fault(_)) => {
                order.carry_out(account);
                StatusCode::NO_CONTENT.into_response()
            }
            Ok(Order::Play(sale, _) | Order::Decide(sale, ..)) if !account.format.can_move(sale.money) => {
                let why =
                    format!("{} moves only whole units, so not {}", account.format.provider, sale.money);
                (StatusCode::BAD_REQUEST, why).into_response()
            }
            Ok(order) => json::to_string(&order.carry_out(account)).into_response(),
            Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
        })
    }
}

async fn answer(
    State((simulator, port)): State<(Simulator, u16)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    // Only a web page sends an Origin, and none has any business here.
    let Some(url) = format!("http://127.0.0.1:{port}{uri}")
        .parse()
        .ok()
        .filter(|_| !headers.contains_key(header::ORIGIN))
    else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let headers =
        headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().to_owned()));
    let request = wire::Request {
        url,
        headers: headers.collect(),
        body: (method == Method::POST).then(|| body.to_vec()),
    };
    match simulator.respond(port, &request) {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

pub async fn run(project: &Project) -> Result<()> {
    let settings = project.settings()?;
    ensure!(
        settings.config.mode == Mode::Test,
        "mode is \"live\"; a simulated provider would approve real orders"
    );
    let port_of = |source: &Source| source.config.base_url.as_ref().filter(|url| is_loopback(url))?.port();
    let sources: Vec<&Source> =
        settings.sources.values().filter(|source| port_of(source).is_some()).collect();
    ensure!(
        !sources.is_empty(),
        "no source is to be simulated; give one a base_url such as \"http://127.0.0.1:9100/momo\""
    );

    let simulator = Simulator::new(sources.iter().copied());
    for number in sources.iter().filter_map(|source| port_of(source)).collect::<BTreeSet<_>>() {
        simulator.serve(Port::bind(number).await?);
    }
    for source in sources {
        say!("Simulating {}. Try `sika send {} --simulated`.", source.kind.name, source.name);
    }
    until_stopped().await
}
