//! `sika simulate`: the provider simulator, over HTTP.

mod order;
mod page;
mod payers;
mod webhooks;

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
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
use sika_simulator::{Account, Callback, PAGE_FOLDER};

use crate::{
    project::Project,
    serve::{Port, until_stopped},
    system::target,
};

pub use self::{
    order::{DisputeEnd, Order, play},
    payers::Payers,
    webhooks::Sender,
};

/// How often the payers look for something to answer.
const TICK: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    /// Send webhooks to this address [default: the setting public_url, or the running `sika dev`]
    #[arg(long, conflicts_with = "data")]
    url: Option<url::Url>,
    /// The data folder of the running `sika dev` [default: .sika beside the settings]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

/// Simulated accounts, each answering under its source's `base_url`.
#[derive(Clone)]
pub struct Simulator {
    accounts: Arc<Mutex<Vec<Account>>>,
    /// Each account's, in the same order. It is locked after the accounts.
    payers: Arc<Mutex<Vec<Payers>>>,
}

impl Simulator {
    pub fn new<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let accounts: Vec<Account> = sources.into_iter().cloned().map(Account::new).collect();
        let payers = accounts.iter().map(|_| Payers::default()).collect();
        Self { accounts: Arc::new(Mutex::new(accounts)), payers: Arc::new(Mutex::new(payers)) }
    }

    pub fn accounts(&self) -> MutexGuard<'_, Vec<Account>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn payers(&self) -> MutexGuard<'_, Vec<Payers>> {
        self.payers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn serve(&self, port: Port) {
        let state = (self.clone(), port.number);
        port.serve(Router::new().fallback(answer).with_state(state));
    }

    /// Has the payers answer, and sends the webhooks, for as long as it is awaited.
    pub async fn keep_answering(&self, sender: &Sender<'_>) {
        loop {
            tokio::time::sleep(TICK).await;
            for (source, callbacks) in self.let_payers_act() {
                sender.send(source, callbacks).await;
            }
        }
    }

    /// The webhooks that are then due, for each source that has any.
    fn let_payers_act(&self) -> Vec<(Source, Vec<Callback>)> {
        let (mut accounts, mut payers) = (self.accounts(), self.payers());
        let act = |(account, payers): (&mut Account, &mut Payers)| {
            let callbacks = payers.act(account, now());
            (!callbacks.is_empty()).then(|| (account.source.clone(), callbacks))
        };
        accounts.iter_mut().zip(payers.iter_mut()).filter_map(act).collect()
    }

    /// `None` stands for a provider that hangs.
    fn respond(&self, port: u16, request: &wire::Request) -> Option<Response> {
        let (mut accounts, mut payers) = (self.accounts(), self.payers());
        let path_under = |account: &Account| {
            let base = account.source.config.base_url.as_ref().filter(|url| url.port() == Some(port))?;
            request.url.path().strip_prefix(base.path().trim_end_matches('/'))?.strip_prefix('/')
        };
        let candidates =
            accounts.iter().enumerate().filter_map(|(place, account)| Some((path_under(account)?, place)));
        let Some((path, place)) = candidates.min_by_key(|(path, _)| path.len()) else {
            return Some((StatusCode::BAD_REQUEST, "no source has this base_url").into_response());
        };
        let (account, payers) = (&mut accounts[place], &mut payers[place]);
        let origin =
            request.headers.iter().find(|(name, _)| name == "origin").map(|(_, value)| value.as_str());
        Some(match path.split('/').collect::<Vec<_>>()[..] {
            [PAGE_FOLDER, _] => page::respond(account, payers, request, origin),
            // Only a web page sends an Origin, and none has any business with the rest.
            _ if origin.is_some() => StatusCode::BAD_REQUEST.into_response(),
            ["_simulator"] => obey(account, payers, request.body.as_deref().unwrap_or_default()),
            ["_simulator", "starts"] => {
                account.close_expired(now());
                ([(header::CONTENT_TYPE, "application/json")], json::to_string(&account.starts()))
                    .into_response()
            }
            _ => {
                let answer = account.answer(request, now())?;
                let retry_after =
                    axum::response::AppendHeaders(answer.retry_after.map(|wait| (header::RETRY_AFTER, wait)));
                (StatusCode::from_u16(answer.status).unwrap_or_default(), retry_after, answer.body)
                    .into_response()
            }
        })
    }
}

fn obey(account: &mut Account, payers: &mut Payers, body: &[u8]) -> Response {
    let order: Order = match serde_json::from_slice(body) {
        Ok(order) => order,
        Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    };
    if let Some(sale) = order.sale().filter(|sale| !account.format.can_move(sale.money)) {
        let why = format!("{} moves only whole units, so not {}", account.format.provider, sale.money);
        return (StatusCode::BAD_REQUEST, why).into_response();
    }
    match order.carry_out(account, payers) {
        Some(callbacks) => json::to_string(&callbacks).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    }
}

async fn answer(
    State((simulator, port)): State<(Simulator, u16)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Ok(url) = format!("http://127.0.0.1:{port}{uri}").parse() else {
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

pub async fn run(project: &Project, args: Args) -> Result<()> {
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

    let address = args.url.or_else(|| settings.config.public_url.clone());
    let sender = Sender::new(project, address, target::Args { stack: None, data: args.data })?;
    let simulator = Simulator::new(sources.iter().copied());
    for number in sources.iter().filter_map(|source| port_of(source)).collect::<BTreeSet<_>>() {
        simulator.serve(Port::bind(number).await?);
    }
    for source in sources {
        say!("Simulating {}. Try `sika send {} --simulated`.", source.kind.name, source.name);
    }
    tokio::select! {
        stopped = until_stopped() => stopped,
        () = simulator.keep_answering(&sender) => Ok(()),
    }
}
