//! An SQS batch: its messages run concurrently, and only those that are to be tried again are reported.

use std::{panic::AssertUnwindSafe, time::Duration};

use aws_config::SdkConfig;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::{FutureExt, future::join_all};
use sika_aws::sqs::SqsQueue;
use sika_core::{
    Timestamp,
    ledger::ALARM_AFTER,
    message::{Message, Task},
    metric::Metric,
};
use sika_engine::{
    Engine,
    upkeep::retry::{self, Cause, Next, Worth},
};
use sika_settings::Role;
use tokio::time::timeout;
use tracing::error;

use crate::Resources;

/// For each call to SQS about a message that has failed.
const SETTLING_ALLOWED: Duration = Duration::from_secs(1);

/// Handles the batches of one queue.
pub struct Consumer {
    queue: SqsQueue,
    /// Where a webhook goes that cannot be recorded. The dispatcher's queue holds only hints, and needs none.
    dead_letters: Option<SqsQueue>,
    /// Less than the function's time-out, so that one stuck message cannot fail its whole batch.
    allowed: Duration,
}

/// Why a message's work was not done.
struct Failure {
    cause: Cause,
    words: String,
}

/// Whether SQS is to hand a message out again.
#[derive(PartialEq, Eq)]
enum Fate {
    Deleted,
    Record,
}

impl Consumer {
    /// For the dispatcher's queue if `role` is the dispatcher, else for the processor's.
    pub fn new(sdk: &SdkConfig, resources: &Resources, role: Role) -> Self {
        let client = aws_sdk_sqs::Client::new(sdk);
        let queue = |url: &String| SqsQueue { client: client.clone(), url: url.clone() };
        if role == Role::Dispatcher {
            return Self {
                queue: queue(&resources.outbox),
                dead_letters: None,
                allowed: Duration::from_secs(80),
            };
        }
        let dead_letters = Some(queue(&resources.inbox_dead));
        Self { queue: queue(&resources.inbox), dead_letters, allowed: Duration::from_secs(26) }
    }

    /// Does the work of a batch.
    pub async fn handle(&self, engine: &Engine, event: SqsEvent) -> SqsBatchResponse {
        let engine = &engine.for_batch(event.records.len());
        let fates = join_all(event.records.iter().map(|record| self.handle_one(engine, record))).await;
        let mut response = SqsBatchResponse::default();
        for (record, _) in event.records.into_iter().zip(fates).filter(|(_, fate)| *fate == Fate::Record) {
            response.add_failure(record.message_id.unwrap_or_default());
        }
        response
    }

    async fn handle_one(&self, engine: &Engine, record: &SqsMessage) -> Fate {
        let message = match Message::decode(record.body.as_deref().unwrap_or_default()) {
            Ok(message) => message,
            Err(error) => {
                return self
                    .settle(record, None, Failure { cause: Cause::Flaw, words: error.to_string() })
                    .await;
            }
        };
        match &message.task {
            // After an outage there is one for each of its minutes, and only the next new one is needed.
            Task::Tick if receives(record) > 1 => return Fate::Deleted,
            Task::Webhook(webhook) if is_late(record, engine.now()) => {
                error!(source = %webhook.source(), message_id = record.message_id, "webhook is 15 minutes late");
                engine.ports().metrics.count(Metric::WebhooksFailing);
            }
            _ => {}
        }
        let (cause, words) =
            match timeout(self.allowed, AssertUnwindSafe(engine.handle(&message)).catch_unwind()).await {
                Ok(Ok(Ok(()))) => return Fate::Deleted,
                Ok(Ok(Err(error))) => (Cause::from(&error), error.to_string()),
                Ok(Err(_)) => (Cause::Flaw, "it made Sika panic".to_owned()),
                Err(_) => (Cause::Outage, format!("not done within {} s", self.allowed.as_secs())),
            };
        self.settle(record, Some(message), Failure { cause, words }).await
    }

    /// Decides what becomes of a message that has failed. `message` is `None` if it could not be read.
    async fn settle(&self, record: &SqsMessage, message: Option<Message>, failure: Failure) -> Fate {
        let task = message.as_ref().map(|message| &message.task);
        let unread = if self.dead_letters.is_some() { Worth::Webhook } else { Worth::Hint };
        let next = retry::after_failure(task.map_or(unread, Worth::of), failure.cause, receives(record));
        log_failure(record, task, &failure, next);
        match (next, &self.dead_letters) {
            (Next::LeaveToTheTick, _) => return Fate::Deleted,
            (Next::DeadLetter, Some(dead_letters)) => {
                let body =
                    message.map(|message| message.dead(failure.words).encode()).or(record.body.clone());
                let sending = dead_letters.send_text(body.unwrap_or_default(), Duration::ZERO);
                let sent = timeout(SETTLING_ALLOWED, sending).await;
                if matches!(sent, Ok(Ok(()))) {
                    return Fate::Deleted;
                }
            }
            _ => {}
        }
        // Left alone it would wait out the visibility time-out, which is minutes. If this fails too, it does.
        let receipt = record.receipt_handle.as_deref().unwrap_or_default();
        let _ =
            timeout(SETTLING_ALLOWED, self.queue.retry_after(receipt, retry::wait(receives(record)))).await;
        Fate::Record
    }
}

fn receives(record: &SqsMessage) -> u32 {
    record.attributes.get("ApproximateReceiveCount").and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// By the queue's clock and not the webhook's own, since a dead letter that is retried starts afresh.
fn is_late(record: &SqsMessage, now: Timestamp) -> bool {
    let sent_at = record.attributes.get("SentTimestamp").and_then(|millis| millis.parse().ok());
    sent_at.is_some_and(|millis| now.since(Timestamp::from_millis(millis)) >= ALARM_AFTER)
}

fn log_failure(record: &SqsMessage, task: Option<&Task>, failure: &Failure, next: Next) {
    let (source, transaction_id, order) = match task {
        Some(Task::Webhook(webhook)) => (Some(webhook.source().as_str()), None, None),
        Some(Task::Lookup(hint) | Task::Deliver(hint)) => {
            (Some(hint.key.source.as_str()), Some(hint.key.transaction_id.as_str()), None)
        }
        Some(Task::CountOrder(hint) | Task::DeliverOrder(hint)) => {
            (None, None, Some(hint.reference.as_str()))
        }
        _ => (None, None, None),
    };
    let outcome = match next {
        Next::Retry => "SQS will retry it",
        Next::LeaveToTheTick => "the next tick takes up its work",
        Next::DeadLetter => "it becomes a dead letter",
    };
    let message_id = record.message_id.as_deref();
    error!(source, transaction_id, order, message_id, error = failure.words, "message failed; {outcome}");
}
