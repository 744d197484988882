//! What every function needs from AWS: SDK settings, the gateway's requests, SQS, settings from SSM, logs and metrics.
//! DynamoDB and the HTTP client live in `sika-runtime`, so that ingest does not link them.

pub mod gateway;
mod log_mask;
pub mod proxy;
pub mod sdk;
pub mod settings;
pub mod sqs;
pub mod telemetry;

use std::time::SystemTime;

use sika_core::Timestamp;

/// What an [`Error`] says when IAM has refused the call.
pub const NOT_ALLOWED: &str = "these AWS credentials are not allowed to do that";

/// A call to AWS, or a step of start-up, failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    /// `error` with all of its causes, since the SDK's outermost message is only "service error".
    pub fn during(action: &str, error: &dyn std::error::Error) -> Self {
        let causes = sika_core::plain::with_causes(error);
        if causes.contains("AccessDenied") {
            return Self(format!("{action}: {NOT_ALLOWED}: {causes}"));
        }
        Self(format!("{action}: {causes}"))
    }
}

/// The wall clock.
pub fn now() -> Timestamp {
    Timestamp::MIN + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// An environment variable that the template sets on the function.
pub fn variable(name: &str) -> Result<String, Error> {
    std::env::var(name).map_err(|_| {
        Error(format!("{name} is not set; `sika deploy` sets it on AWS, and `sika dev --watch` on a laptop"))
    })
}
