//! An SQS batch: its messages run concurrently, and only those that fail are reported.

use std::{panic::AssertUnwindSafe, time::Duration};

use aws_config::SdkConfig;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::{FutureExt, future::join_all};
use sika_aws::sqs::SqsQueue;
use sika_core::message::{Message, Task};
use sika_engine::{Engine, ports::MAX_DELAY};
use sika_settings::Role;
use tracing::error;

use crate::Resources;

/// Handles the batches of one queue.
pub struct Consumer {
    queue: SqsQueue,
    /// Less than the function's time-out, so that one stuck message cannot fail its whole batch.
    allowed: Duration,
}

impl Consumer {
    /// For the dispatcher's queue if `role` is the dispatcher, else for the processor's.
    pub fn new(sdk: &SdkConfig, resources: &Resources, role: Role) -> Self {
        let (url, seconds) =
            if role == Role::Dispatcher { (&resources.outbox, 80) } else { (&resources.inbox, 26) };
        let queue = SqsQueue { client: aws_sdk_sqs::Client::new(sdk), url: url.clone() };
        Self { queue, allowed: Duration::from_secs(seconds) }
    }

    /// Does the work of a batch.
    pub async fn handle(&self, engine: &Engine, event: SqsEvent) -> SqsBatchResponse {
        let results = join_all(event.records.iter().map(|record| self.handle_one(engine, record))).await;
        let mut response = SqsBatchResponse::default();
        for (record, _) in event.records.into_iter().zip(results).filter(|(_, done)| !done) {
            response.add_failure(record.message_id.unwrap_or_default());
        }
        response
    }

    async fn handle_one(&self, engine: &Engine, record: &SqsMessage) -> bool {
        let message = Message::decode(record.body.as_deref().unwrap_or_default());
        let error = match &message {
            Err(error) => error.to_string(),
            Ok(message) => match tokio::time::timeout(
                self.allowed,
                AssertUnwindSafe(engine.handle(message)).catch_unwind(),
            )
            .await
            {
                Ok(Ok(Ok(()))) => return true,
                Ok(Ok(Err(error))) => error.to_string(),
                Ok(Err(_)) => "it made Sika panic".to_owned(),
                Err(_) => format!("not done within {} s", self.allowed.as_secs()),
            },
        };
        let (source, transaction_id) = match message.as_ref().map(|message| &message.task) {
            Ok(Task::Webhook(webhook)) => (Some(webhook.source().as_str()), None),
            Ok(Task::Lookup(hint) | Task::Deliver(hint)) => {
                (Some(hint.key.source.as_str()), Some(hint.key.transaction_id.as_str()))
            }
            _ => (None, None),
        };
        let order = match message.as_ref().map(|message| &message.task) {
            Ok(Task::CountOrder(hint) | Task::DeliverOrder(hint)) => Some(hint.reference.as_str()),
            _ => None,
        };
        error!(
            source,
            transaction_id,
            order,
            message_id = record.message_id,
            error,
            "message failed; SQS will retry it"
        );

        // Left alone it would wait out the visibility time-out, which is minutes. If this fails too, it does.
        let receives: u32 =
            record.attributes.get("ApproximateReceiveCount").and_then(|n| n.parse().ok()).unwrap_or(1);
        let wait = Duration::from_secs(2 << receives.min(10)).min(MAX_DELAY);
        let retry = self.queue.retry_after(record.receipt_handle.as_deref().unwrap_or_default(), wait);
        let _ = tokio::time::timeout(Duration::from_secs(1), retry).await;
        false
    }
}
