//! The HTTP port, on reqwest.

use std::{
    collections::BTreeMap,
    error::Error,
    io,
    iter::successors,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Url, header::RETRY_AFTER, redirect::Policy};
use sika_aws::proxy::HttpsProxy;
use sika_core::{
    plain,
    wire::{Request, Response},
};
use sika_engine::ports::{Body, Http, HttpError, Limits};

/// A client that follows no redirects and ignores proxy variables.
pub fn client_builder() -> ClientBuilder {
    // It fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds and starts faster than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("Sika/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .no_proxy()
        // Shorter than common servers' keep-alive: a frozen function never sees its connections close.
        .pool_idle_timeout(Duration::from_secs(4))
}

/// The same, for a machine that may be behind a proxy.
pub fn client_builder_behind(proxy: Option<&HttpsProxy>) -> reqwest::Result<ClientBuilder> {
    let Some(HttpsProxy { url, exceptions }) = proxy else { return Ok(client_builder()) };
    Ok(client_builder().proxy(Proxy::https(url.clone())?.no_proxy(NoProxy::from_string(exceptions))))
}

/// One client for each proxy, built on first use because reading the root certificates takes milliseconds.
#[derive(Default)]
pub struct HttpClient {
    clients: Mutex<BTreeMap<Option<Url>, Client>>,
    route: Route,
}

/// How calls leave the machine, unless they have a proxy of their own.
#[derive(Default)]
enum Route {
    #[default]
    Direct,
    Through(HttpsProxy),
    /// None leaves, with or without a proxy.
    Closed,
}

impl HttpClient {
    /// For a machine that may be behind a proxy.
    pub fn behind(machine_proxy: Option<HttpsProxy>) -> Self {
        Self { route: machine_proxy.map_or(Route::Direct, Route::Through), ..Self::default() }
    }

    /// For settings that were read without their secrets, which must call nobody with what stands in for those.
    pub fn closed() -> Self {
        Self { route: Route::Closed, ..Self::default() }
    }

    fn through(&self, proxy: Option<Url>) -> reqwest::Result<Client> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&proxy) {
            return Ok(client.clone());
        }
        let client = match (&proxy, &self.route) {
            (Some(url), _) => client_builder().proxy(Proxy::all(url.clone())?).build()?,
            (None, Route::Through(machine_proxy)) => client_builder_behind(Some(machine_proxy))?.build()?,
            (None, _) => client_builder().build()?,
        };
        clients.insert(proxy, client.clone());
        Ok(client)
    }

    async fn begin(&self, request: Request, limits: &Limits) -> reqwest::Result<reqwest::Response> {
        let client = self.through(limits.proxy.clone())?;
        let call = match request.body {
            Some(body) => client.post(request.url).body(body),
            None => client.get(request.url),
        };
        let call = request.headers.into_iter().fold(call, |call, (name, value)| call.header(name, value));
        call.timeout(limits.timeout).send().await
    }
}

#[async_trait]
impl Http for HttpClient {
    async fn send(&self, request: Request, limits: Limits) -> Result<Response, HttpError> {
        if matches!(self.route, Route::Closed) {
            return Err(HttpError::NotConnected(
                "this command has not read the secrets that the call needs".into(),
            ));
        }
        let mut answer = self.begin(request, &limits).await.map_err(|error| {
            if error.is_timeout() {
                HttpError::Timeout(limits.timeout)
            } else if error.is_connect() {
                HttpError::NotConnected(cause(error))
            } else {
                HttpError::Failed(cause(error))
            }
        })?;
        let retry_after =
            answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let mut response = Response { status: answer.status().as_u16(), retry_after, body: Vec::new() };
        let (Body::Whole(most) | Body::Start(most)) = limits.body;
        let error = loop {
            match answer.chunk().await {
                Ok(Some(chunk)) => response.body.extend_from_slice(&chunk),
                Ok(None) => return Ok(response),
                Err(error) if error.is_timeout() => break HttpError::Unfinished(limits.timeout),
                Err(_) => break HttpError::Failed("the answer broke off before its end".into()),
            }
            if response.body.len() > most {
                break HttpError::TooLarge(most);
            }
        };
        match limits.body {
            Body::Whole(_) => Err(error),
            Body::Start(_) => Ok(response),
        }
    }
}

/// Why no answer came, in plain words.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    if error.is_dns() {
        return "the host's name was not found".into();
    }
    let causes: Vec<&(dyn Error + 'static)> =
        successors(Some(&error as _), |&error| cause_of(error)).collect();
    let last = causes.last().map(|cause| plain::without_number(&cause.to_string())).unwrap_or_default();
    let is_refused = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    match causes.iter().find_map(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            format!("the host's certificate is not trusted ({last})")
        }
        Some(rustls::Error::InvalidMessage(_)) => "the host does not speak https on that port".into(),
        _ if causes.iter().any(|cause| cause.downcast_ref().is_some_and(is_refused)) => {
            "Connection refused: nothing is listening at that address".into()
        }
        _ => last,
    }
}

/// An I/O error does not give the error that it wraps as its source.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
