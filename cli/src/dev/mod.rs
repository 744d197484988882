//! `sika dev`: the same handlers and AWS adapters, on a laptop.

mod backend;
mod destination;
mod front;
mod log;
mod pump;
mod queue;
mod table;
mod watch;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use axum::{Router, routing::post};
use sika_engine::Engine;
use sika_settings::{Destination, Role, Settings};
use sika_views::calendar::Calendar;
use tracing::Level;

use self::log::Log;
use crate::{
    project::{self, Project, starter},
    serve::{Port, until_stopped},
    system::target,
};

pub use backend::{Backend, DataDir};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 9000)]
    port: u16,
    /// Where payments and queues are kept [default: .sika beside the settings]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run the real function binaries under `cargo lambda watch`, rebuilt as their source changes
    #[arg(long)]
    watch: bool,
    /// Log as the functions do on AWS: JSON lines, with CloudWatch's metric lines among them
    #[arg(long)]
    json_logs: bool,
    #[command(flatten)]
    pace: Pace,
}

/// How hard the local system works.
#[derive(Clone, Copy, clap::Args)]
pub struct Pace {
    /// Seconds between ticks, from 1 to 60. Each tick sweeps the providers' lists, and takes up overdue work
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=60))]
    pub tick_seconds: u64,
    /// The most events being sent to the shop at once
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub max_deliveries: u32,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let configured = project.has_config().then(|| project.settings()).transpose()?;
    let path = project.data_dir(args.data.as_deref());
    let data = DataDir::lock(&path)?;
    let port = Port::bind(args.port).await?;
    let settings = match configured {
        Some(settings) => settings,
        None => trial_settings(project, &path).await?,
    };
    let log = if args.json_logs { Log::Json } else { Log::Readable(Calendar::of(&settings.config)?) };
    let sink = log.clone();
    sika_aws::telemetry::start_with(Level::DEBUG, move |line| sink.print(&String::from_utf8_lossy(line)));
    let backend = Backend::start(data, &settings, port.url()).await?;
    let settings = backend.settings.clone();
    let ports = target::ports(&backend.deployment, &backend.sdk)?;
    let engine = Engine::new(sika_runtime::with_every_destination(ports, &backend.sdk), settings.clone());

    let watcher = if args.watch { Some(watch::Watcher::start(&backend, log).await?) } else { None };
    backend.publish(project.config_path.canonicalize().ok())?;

    let events = match settings.destination() {
        None => "Events go to nowhere: deliver = false".into(),
        Some(Destination::Url(url)) => format!("Events go to {}", url.origin().ascii_serialization()),
        Some(on_aws) => format!("Events are printed here, and not sent to {on_aws}"),
    };
    say!(
        "Sika is listening on {} in {} mode. {events}.",
        backend.deployment.resources.url,
        settings.config.mode
    );
    backend.deployment.print_urls(&settings);
    if !project.has_config() {
        say!(
            "There is no sika.toml, so these are test sources, with secrets in {}.",
            project.env_file.clone().unwrap_or(path.join(".env")).display()
        );
        say!("Events are printed here. Try `sika send rabbit` in another terminal.");
    }
    let Some(mut watcher) = watcher else {
        run_in_process(&backend, engine, port, args.pace).await?;
        return until_stopped().await;
    };
    port.serve(watcher.router());
    pump::start(&backend, &engine, args.pace, |role| watcher.function(role)).await?;
    tokio::select! { result = until_stopped() => result, error = watcher.exit() => Err(error) }
}

/// Runs all the functions inside this process. Webhooks are taken at once, and it returns when events are being sent too.
pub async fn run_in_process(backend: &Backend, engine: Engine, port: Port, pace: Pace) -> Result<()> {
    port.serve(front::router(backend, engine.clone()));
    pump::start(backend, &engine, pace, |role| pump::Function::in_process(backend, engine.clone(), role))
        .await
}

/// Test sources, and a shop that prints what it gets.
async fn trial_settings(project: &Project, data: &Path) -> Result<Settings> {
    let providers = ["webrabbit", "wave", "stripe", "generic"];
    let shop = Port::bind(0).await?;
    let config = project::parse_config(&starter::config_text(&providers, &shop.url()))?;
    shop.serve(Router::new().route("/", post(async |event: String| say!("{event}"))));
    starter::complete_env(&data.join(".env"), &providers)?;
    let variables = project::variables(project.env_file.clone(), data.join(".env"))?;
    Ok(Settings::new(config, &variables, Role::Operator)?)
}

impl Pace {
    fn tick(self) -> Duration {
        Duration::from_secs(self.tick_seconds)
    }
}
