//! What a demo runs on: the real system and simulated providers, in a folder that goes when it ends.

use anyhow::Result;
use axum::Router;
use sika_engine::Engine;
use sika_settings::{Checkout, Role, Settings, Variables};
use tempfile::TempDir;

use crate::{
    commands::begin::simulate::Simulator,
    dev::{self, Backend, DataDir, Pace},
    project::{self, starter},
    serve::Port,
    system::{access, target::Target},
};

pub struct Stage {
    pub engine: Engine,
    pub simulator: Simulator,
    /// Where Sika answers.
    pub url: String,
    _backend: Backend,
    _data: TempDir,
}

impl Stage {
    /// Starts it with a source for each of `providers`, and sends its events to what `shop` makes of its settings.
    pub async fn start<S>(
        providers: &[&str],
        checkout: Option<Checkout>,
        shop: impl FnOnce(&Settings) -> (S, Router),
    ) -> Result<(Self, S)> {
        let (front, simulated, shop_port) =
            (Port::bind(0).await?, Port::bind(0).await?, Port::bind(0).await?);
        let settings = settings(providers, checkout, &simulated.url(), &shop_port.url())?;
        let ((shop, router), simulator) = (shop(&settings), Simulator::new(settings.sources.values()));
        shop_port.serve(router);
        simulator.serve(simulated);
        let (data, url) = (tempfile::tempdir()?, front.url());
        let backend = Backend::start(DataDir::lock(data.path())?, &settings, url.clone()).await?;
        let engine = Target::read(backend.sdk.clone(), access::STACK).await?.engine;
        dev::run_in_process(&backend, engine.clone(), front, Pace { tick_seconds: 2, max_deliveries: 100 })
            .await?;
        Ok((Self { engine, simulator, url, _backend: backend, _data: data }, shop))
    }
}

fn settings(
    providers: &[&str],
    checkout: Option<Checkout>,
    providers_url: &str,
    shop_url: &str,
) -> Result<Settings> {
    let mut config = project::parse_config(&starter::config_text(providers, shop_url))?;
    config.checkout = checkout;
    for (name, source) in &mut config.sources {
        source.base_url = Some(format!("{providers_url}/{name}").parse()?);
    }
    let filled = |value: String| if value.is_empty() { "simulated".to_owned() } else { value };
    let variables =
        starter::fresh_variables(providers)?.into_iter().map(|(name, value, _)| (name, filled(value)));
    Ok(Settings::new(config, &Variables(variables.collect()), Role::Operator)?)
}
