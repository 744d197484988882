//! How whoever gets the alarms is told something: through the stack's topic, or where there is none in the log.

use async_trait::async_trait;
use aws_config::SdkConfig;
use sika_aws::Error;
use sika_engine::ports::{Messenger, PortError};
use tracing::warn;

/// SNS refuses a longer subject.
const MAX_SUBJECT_CHARS: usize = 99;

pub(crate) struct Topic {
    pub sdk: SdkConfig,
    pub arn: String,
    pub stack: String,
}

#[async_trait]
impl Messenger for Topic {
    async fn tell(&self, subject: &str, text: &str) -> Result<(), PortError> {
        let subject: String =
            format!("Sika {}: {subject}", self.stack).chars().take(MAX_SUBJECT_CHARS).collect();
        // The client is made here, once a day, so that no cold start pays for it.
        let call = aws_sdk_sns::Client::new(&self.sdk).publish().topic_arn(&self.arn).subject(subject);
        let sent = call.message(text).send().await;
        sent.map(drop).map_err(|error| PortError(Error::during("publishing to the alarm topic", &error).0))
    }
}

pub(crate) struct InLog;

#[async_trait]
impl Messenger for InLog {
    async fn tell(&self, _: &str, text: &str) -> Result<(), PortError> {
        warn!(text = text.split_whitespace().collect::<Vec<_>>().join(" "), "daily message");
        Ok(())
    }
}
