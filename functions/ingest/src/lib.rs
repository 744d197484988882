//! Authenticates a webhook's raw bytes, queues them, and answers. A 200 means that SQS has the webhook.

use std::time::Duration;

use aws_config::{SdkConfig, timeout::TimeoutConfig};
use http::{Method, Request, StatusCode};
use percent_encoding::percent_decode_str;
use sika_aws::{sqs::SqsQueue, telemetry::Counters};
use sika_core::{
    message::Task,
    metric::Metric,
    reply::{self, Reply},
    webhook::MAX_BODY_BYTES,
};
use sika_settings::Settings;
use tokio::time::{Instant, timeout_at};
use tracing::{error, info, warn};

/// MTN waits two seconds. The rest of them is for the way back.
const ANSWER_WITHIN: Duration = Duration::from_millis(1750);
/// Short enough that a stalled connection leaves time to try another.
const ATTEMPT_ALLOWED: Duration = Duration::from_millis(1000);

/// The webhook endpoint.
pub struct Ingest {
    inbox: SqsQueue,
    counters: Counters,
}

impl Ingest {
    /// An endpoint that feeds the queue at `inbox_url`.
    pub fn new(sdk: &SdkConfig, inbox_url: String, stack: String) -> Self {
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_ALLOWED).build();
        let config = aws_sdk_sqs::config::Builder::from(sdk).timeout_config(timeouts).build();
        Self {
            inbox: SqsQueue { client: aws_sdk_sqs::Client::from_conf(config), url: inbox_url },
            counters: Counters { stack },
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
            warn!("webhook to an unknown source");
            self.counters.count(Metric::Refused);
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
            warn!(source = %source.name, "webhook over 256 KiB");
            return reply::error(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 256 KiB");
        }
        let webhook = match source.verify(rest, request.headers(), body, sika_aws::now()) {
            Ok(webhook) => webhook,
            Err(rejection) => {
                warn!(source = %source.name, %rejection, "webhook refused");
                self.counters.count(Metric::Refused);
                return reply::error(StatusCode::UNAUTHORIZED, "not_authentic", rejection);
            }
        };
        let sent = timeout_at(
            began + ANSWER_WITHIN,
            self.inbox.send(&Task::Webhook(webhook).into(), Duration::ZERO),
        )
        .await;
        match sent.unwrap_or_else(|_| Err(sika_aws::Error("SQS did not answer in time".into()))) {
            Ok(()) => {
                info!(source = %source.name, "webhook queued");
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
}
