//! The HTTP port, on reqwest.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use reqwest::{Client, ClientBuilder, Proxy, Url, header::RETRY_AFTER, redirect::Policy};
use sika_core::wire::{Request, Response};
use sika_engine::ports::{Http, HttpError, Limits};

/// A client that follows no redirects and ignores proxy variables: only a source's own `proxy` is used.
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

/// One client for each proxy, built on first use because reading the root certificates takes milliseconds.
#[derive(Default)]
pub struct HttpClient(Mutex<BTreeMap<Option<Url>, Client>>);

impl HttpClient {
    fn through(&self, proxy: Option<Url>) -> reqwest::Result<Client> {
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&proxy) {
            return Ok(client.clone());
        }
        let client = match &proxy {
            Some(url) => client_builder().proxy(Proxy::all(url.clone())?).build()?,
            None => client_builder().build()?,
        };
        clients.insert(proxy, client.clone());
        Ok(client)
    }

    async fn exchange(&self, request: Request, limits: Limits) -> reqwest::Result<Response> {
        let client = self.through(limits.proxy)?;
        let call = match request.body {
            Some(body) => client.post(request.url).body(body),
            None => client.get(request.url),
        };
        let call = request.headers.into_iter().fold(call, |call, (name, value)| call.header(name, value));
        let mut answer = call.timeout(limits.timeout).send().await?;
        let mut response = Response {
            status: answer.status().as_u16(),
            retry_after: answer
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned),
            body: Vec::new(),
        };
        // The status stands even if the body breaks off: a shop that said 200 has accepted.
        while response.body.len() < limits.max_body_bytes
            && let Ok(Some(chunk)) = answer.chunk().await
        {
            response.body.extend_from_slice(&chunk);
        }
        Ok(response)
    }
}

#[async_trait]
impl Http for HttpClient {
    async fn send(&self, request: Request, limits: Limits) -> Result<Response, HttpError> {
        let timeout = limits.timeout;
        self.exchange(request, limits).await.map_err(|error| {
            if error.is_timeout() {
                return HttpError::Timeout(timeout);
            }
            let error = error.without_url();
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            HttpError::Failed(causes.last().map(ToString::to_string).unwrap_or_default())
        })
    }
}
