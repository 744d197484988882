//! Sending the webhooks of payments that a shop has started at the simulator.

use std::time::Duration;

use anyhow::{Result, ensure};
use sika_core::address::is_loopback;
use sika_providers::Source;
use sika_settings::Role;
use sika_simulator::Callback;
use url::Url;

use crate::{commands::begin::send, project::Project, system::target};

/// Sends each webhook once, and only to this machine.
pub struct Sender<'a> {
    client: reqwest::Client,
    project: &'a Project,
    /// Sika's address, if the user has given it.
    address: Option<Url>,
    /// How to find the running `sika dev` otherwise.
    dev: target::Args,
}

impl<'a> Sender<'a> {
    pub fn new(project: &'a Project, address: Option<Url>, dev: target::Args) -> Result<Self> {
        // This client follows no redirect and uses no proxy, so a loopback address is where a post ends.
        let client = sika_runtime::client_builder().timeout(Duration::from_secs(30)).build()?;
        Ok(Self { client, project, address, dev })
    }

    /// Sends them in order, without waiting for the answers.
    pub async fn send(&self, source: Source, callbacks: Vec<Callback>) {
        let mut sika = None;
        if callbacks.iter().any(|callback| callback.url.is_none()) {
            let found = self.sika_address().await;
            sika = found.inspect_err(|error| say!("{}: a webhook is lost: {error:#}", source.name)).ok();
        }
        let client = self.client.clone();
        tokio::spawn(async move {
            for callback in callbacks {
                let at_sika = || format!("{}{}", sika.as_ref()?, callback.path(&source)).parse().ok();
                let Some(url) = callback.url.clone().or_else(at_sika) else { continue };
                match post(&client, &url, &source, &callback).await {
                    Ok(status) => say!("{}: sent a webhook, which got {status}", source.name),
                    Err(error) => say!("{}: a webhook is lost: {error:#}", source.name),
                }
            }
        });
    }

    /// `sika dev` may start after the simulator, or start again on another port, so it is looked for each time.
    async fn sika_address(&self) -> Result<String> {
        Ok(match &self.address {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => self.dev.connect_as(self.project, Role::Ingest).await?.deployment.resources.url,
        })
    }
}

async fn post(client: &reqwest::Client, url: &Url, source: &Source, callback: &Callback) -> Result<u16> {
    // The rest of the URL can hold a token.
    let origin = url.origin().ascii_serialization();
    ensure!(is_loopback(url), "the simulator posts only to this machine, and not to {origin}");
    Ok(send::post_to(client, url.as_str(), &origin, source, callback).await?.0)
}
