//! The real function binaries, under `cargo lambda watch`.

use std::{env, process::Stdio, time::Duration};

use anyhow::{Context, Error, Result, anyhow, ensure};
use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{StatusCode, request::Parts},
};
use sika_core::{
    pay_link,
    reply::{self, Reply},
};
use sika_settings::Role;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, Command},
};

use super::{Backend, log::Log, pump::Function};
use crate::{project, serve::Port, tools::need_cargo_lambda};

/// Stops the watcher when this program's end of the pipe closes, which happens even after SIGKILL.
/// A dispatcher that outlived `sika dev` could otherwise go on delivering beside the next one.
const SUPERVISOR: &str = r#"exec 3<&0; ( cat <&3 >/dev/null; kill -INT 0; sleep 2; kill -KILL 0 ) >/dev/null 2>&1 & exec "$@" </dev/null"#;

pub struct Watcher {
    child: Child,
    _lifeline: Option<ChildStdin>,
    client: reqwest::Client,
    url: String,
}

impl Watcher {
    /// Builds the functions, starts the watcher on a port of its own, and waits until ingest answers there.
    pub async fn start(backend: &Backend, log: Log) -> Result<Self> {
        need_cargo_lambda().await?;
        let checkout = project::checkout()?;
        // The watcher builds each function on its first request, which a webhook's sender would not wait for.
        let mut build = Command::new("cargo");
        build.arg("build").args(Role::FUNCTIONS.map(|role| format!("--bin=sika-{}", role.name())));
        ensure!(build.current_dir(&checkout).status().await?.success(), "the functions did not build");

        let port = Port::bind(0).await?;
        let (url, number) = (port.url(), port.number.to_string());
        drop(port);
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR, "sh", "cargo", "lambda", "watch", "-A", "127.0.0.1", "-P", &number]);
        for (name, _) in env::vars_os()
            .filter(|(name, _)| ["AWS_", "SIKA_"].iter().any(|p| name.to_string_lossy().starts_with(p)))
        {
            command.env_remove(name);
        }
        command.envs(backend.access.variables()).envs(backend.deployment.resources.variables());
        command.env(sika_aws::gateway::ENCODED_PATHS, "1").env(sika_aws::telemetry::LEVEL_VARIABLE, "DEBUG");
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command
            .current_dir(checkout)
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("--watch needs a Unix shell")?;
        tokio::spawn(relay(child.stderr.take().context("the watcher has no log")?, log));

        let client = sika_runtime::client_builder().build()?;
        let health = client.get(format!("{url}/health")).build()?;
        let mut watcher = Self { _lifeline: child.stdin.take(), child, client: client.clone(), url };
        let is_up = async {
            while let Some(request) = health.try_clone()
                && !client.execute(request).await.is_ok_and(|response| response.status().is_success())
            {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        tokio::select! {
            () = is_up => Ok(watcher),
            error = watcher.exit() => Err(error),
        }
    }

    pub fn function(&self, role: Role) -> Function {
        Function::Watched(
            self.client.clone(),
            format!("{}/2015-03-31/functions/sika-{}/invocations", self.url, role.name()),
        )
    }

    /// The public paths. The watcher's own port also invokes the processor for anyone who asks, with no
    /// signature, so it must never be the one that a tunnel exposes.
    pub fn router(&self) -> Router {
        Router::new().fallback(forward).with_state((self.client.clone(), self.url.clone()))
    }

    /// Waits for the watcher to end, which it never should.
    pub async fn exit(&mut self) -> Error {
        self.child
            .wait()
            .await
            .map_or_else(Error::from, |status| anyhow!("`cargo lambda watch` ended with {status}"))
    }
}

/// Prints the functions' log as `sika dev` prints its own.
async fn relay(stream: ChildStderr, log: Log) {
    let mut lines = BufReader::new(stream).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        log.print(&String::from_utf8_lossy(&line));
    }
}

async fn forward(
    State((client, base)): State<(reqwest::Client, String)>,
    request: Parts,
    body: Bytes,
) -> Reply {
    // Parsing resolves any `..` first.
    let path = request.uri.path_and_query().map_or("/", |path| path.as_str());
    let is_public = |url: &url::Url| {
        ["/health", "/webhooks/", "/v1/", pay_link::FOLDER].iter().any(|start| url.path().starts_with(start))
    };
    let Some(mut url) = format!("{base}{path}").parse().ok().filter(is_public) else {
        return reply::no_such_path();
    };
    // To the status API a slash at the end can mean a blank id, so there it stays.
    if !url.path().starts_with("/v1/") {
        let trimmed = url.path().trim_end_matches('/').to_owned();
        url.set_path(&trimmed);
    }
    let exchange = async {
        let answer = client.request(request.method, url).headers(request.headers).body(body).send().await?;
        let (mut parts, ()) = http::Response::new(()).into_parts();
        (parts.status, parts.headers) = (answer.status(), answer.headers().clone());
        Ok(Reply::from_parts(parts, answer.text().await?))
    };
    exchange.await.unwrap_or_else(|_: reqwest::Error| {
        reply::error(
            StatusCode::SERVICE_UNAVAILABLE,
            "not_stored",
            "the function did not answer; send it again",
        )
    })
}
