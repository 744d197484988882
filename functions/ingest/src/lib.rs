//! Authenticates a webhook's raw bytes, queues them, and answers. A 200 means that SQS has the webhook.

mod sample;

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use aws_config::{SdkConfig, timeout::TimeoutConfig};
use http::{Method, Request, StatusCode};
use percent_encoding::percent_decode_str;
use sika_aws::{sqs::SqsQueue, telemetry::Counters};
use sika_core::{
    logged::{Refusal, secrets_mark},
    message::Task,
    metric::Metric,
    reply::{self, Reply},
    webhook::MAX_BODY_BYTES,
};
use sika_providers::Source;
use sika_settings::Settings;
use tokio::time::{Instant, timeout_at};
use tracing::{debug, error, warn};

use sample::Sampler;

/// MTN waits two seconds. The rest of them is for the way back.
const ANSWER_WITHIN: Duration = Duration::from_millis(1750);
/// Short enough that a stalled connection leaves time to try another.
const ATTEMPT_ALLOWED: Duration = Duration::from_millis(1000);

/// The webhook endpoint.
pub struct Ingest {
    inbox: SqsQueue,
    counters: Counters,
    sampler: Sampler,
    /// How many webhooks it has let in.
    taken: AtomicU32,
}

impl Ingest {
    /// An endpoint that feeds the queue at `inbox_url`.
    pub fn new(sdk: &SdkConfig, inbox_url: String, stack: String) -> Self {
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_ALLOWED).build();
        let config = aws_sdk_sqs::config::Builder::from(sdk).timeout_config(timeouts).build();
        Self {
            inbox: SqsQueue { client: aws_sdk_sqs::Client::from_conf(config), url: inbox_url },
            counters: Counters { stack },
            sampler: Sampler::default(),
            taken: AtomicU32::new(0),
        }
    }

    /// Answers a request that arrived at `began`.
    pub async fn handle(
        &self,
        settings: &Settings,
        request: &Request<impl AsRef<[u8]>>,
        began: Instant,
    ) -> Reply {
        let path = percent_decode_str(request.uri().path().trim_end_matches('/')).decode_utf8_lossy();
        if path == "/health" {
            return reply::json(StatusCode::OK, &serde_json::json!({ "status": "ok" }));
        }
        let Some(path) = path.strip_prefix("/webhooks/") else { return reply::no_such_path() };
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        let Ok(source) = settings.source(name) else {
            // The name is not logged: in a mistyped URL it may be the token.
            self.refuse(None, "its URL names no source of the settings".into(), began).await;
            return reply::error(
                StatusCode::NOT_FOUND,
                "unknown_source",
                "sika.toml has no source of this name",
            );
        };
        if ![Method::POST, Method::PUT].contains(request.method()) {
            return reply::wrong_method("POST, PUT");
        }
        let body = request.body().as_ref();
        if body.len() > MAX_BODY_BYTES {
            self.refuse(Some(source), "the body is over 256 KiB".into(), began).await;
            return reply::error(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 256 KiB");
        }
        let webhook = match source.verify(rest, request.headers(), body, sika_aws::now()) {
            Ok(webhook) => webhook.numbered(self.taken.fetch_add(1, Ordering::Relaxed)),
            Err(rejection) => {
                self.refuse(Some(source), rejection.to_string(), began).await;
                return reply::error(StatusCode::UNAUTHORIZED, "not_authentic", rejection);
            }
        };
        match self.queue(Task::Webhook(webhook), began).await {
            Ok(()) => {
                debug!(source = %source.name, "webhook queued");
                reply::json(StatusCode::OK, &source.acknowledgement())
            }
            Err(error) => {
                error!(source = %source.name, %error, "webhook not stored");
                reply::error(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "not_stored",
                    "the webhook was not stored; send it again",
                )
            }
        }
    }

    async fn queue(&self, task: Task, began: Instant) -> Result<(), sika_aws::Error> {
        let sent = timeout_at(began + ANSWER_WITHIN, self.inbox.send(&task.into(), Duration::ZERO)).await;
        sent.unwrap_or_else(|_| Err(sika_aws::Error("SQS did not answer in time".into())))
    }

    /// Counts every refusal, and queues a sample of them for the webhook log.
    async fn refuse(&self, source: Option<&Source>, reason: String, began: Instant) {
        let name = source.map(|source| source.name.as_str());
        warn!(source = name, reason, "webhook refused");
        self.counters.count(Metric::Refused);
        let refusal = Refusal {
            source: source.map(|source| source.name.clone()),
            received_at: sika_aws::now(),
            reason,
            secrets_mark: source.map(|source| secrets_mark(&source.webhook_secrets)),
        };
        if self.sampler.takes(&refusal)
            && let Err(error) = self.queue(Task::Refusal(refusal), began).await
        {
            warn!(source = name, %error, "refusal not logged");
        }
    }
}
