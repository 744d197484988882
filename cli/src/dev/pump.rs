//! What Lambda's event source mappings and the schedule do on AWS: feed the queues to the functions.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use serde_json::json;
use sika_core::message::{Message, Task};
use sika_engine::Engine;
use sika_runtime::batch::Consumer;
use sika_settings::Role;
use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{self, MissedTickBehavior},
};
use tracing::error;

use super::{
    Backend, Pace,
    backend::Services,
    queue::{INBOX, OUTBOX, Received},
};

const BATCH: usize = 10;
const PROCESSOR_MESSAGES_AT_ONCE: usize = 40;
/// Long enough for a function under `cargo lambda watch` to be compiled first.
const VISIBILITY: Duration = Duration::from_secs(900);
const RETRY_FAILED_BATCH_AFTER: Duration = Duration::from_secs(3);
const TICKS_BETWEEN_EXPIRIES: u64 = 600;

/// A queue-fed function.
pub enum Function {
    InProcess(Box<(Consumer, Engine)>),
    /// At this invocation URL. It is one process, so it takes one batch at a time.
    Watched(reqwest::Client, String),
}

impl Function {
    pub fn in_process(backend: &Backend, engine: Engine, role: Role) -> Self {
        Self::InProcess(Box::new((Consumer::new(&backend.sdk, &backend.deployment.resources, role), engine)))
    }

    async fn invoke(&self, event: SqsEvent) -> Result<SqsBatchResponse> {
        match self {
            Self::InProcess(parts) => Ok(parts.0.handle(&parts.1, event).await),
            Self::Watched(client, url) => {
                let response =
                    client.post(url).body(serde_json::to_vec(&event)?).timeout(VISIBILITY).send().await?;
                Ok(serde_json::from_slice(&response.error_for_status()?.bytes().await?)?)
            }
        }
    }
}

/// Starts feeding both queues, and ticking.
pub fn start(backend: &Backend, pace: Pace, function: impl Fn(Role) -> Function) {
    let services = &backend.services;
    tokio::spawn(feed(services.clone(), INBOX, function(Role::Processor), PROCESSOR_MESSAGES_AT_ONCE));
    tokio::spawn(feed(services.clone(), OUTBOX, function(Role::Dispatcher), pace.max_deliveries as usize));
    tokio::spawn(tick(services.clone(), pace.tick()));
}

/// Runs disk work off the async threads. A failure is logged, and whatever it left undone is tried again later.
async fn on_disk<T: Send + 'static>(
    services: &Arc<Services>,
    work: impl FnOnce(&Services) -> Result<T> + Send + 'static,
) -> Option<T> {
    let services = services.clone();
    spawn_blocking(move || work(&services))
        .await
        .ok()?
        .inspect_err(|error| error!(%error, "the data folder failed"))
        .ok()
}

async fn feed(services: Arc<Services>, queue: &'static str, function: Function, at_once: usize) {
    let is_watched = matches!(function, Function::Watched(..));
    let (function, room) = (Arc::new(function), Arc::new(Semaphore::new(at_once)));
    let mut changed = services.queues.changed.subscribe();
    while let Ok(mut places) = room.clone().acquire_owned().await {
        changed.mark_unchanged();
        let most = BATCH.min(1 + room.available_permits());
        let found = on_disk(&services, move |s| {
            Ok((s.queues.receive(queue, most, VISIBILITY)?, s.queues.next_ready_in(queue)?))
        })
        .await;
        let (messages, next_ready_in) = found.unwrap_or((Vec::new(), Some(RETRY_FAILED_BATCH_AFTER)));
        if messages.is_empty() {
            let _ = time::timeout(next_ready_in.unwrap_or(VISIBILITY), changed.changed()).await;
            continue;
        }
        if let Ok(more) = room.clone().try_acquire_many_owned(messages.len() as u32 - 1) {
            places.merge(more);
        }
        let (services, function) = (services.clone(), function.clone());
        let batch = tokio::spawn(async move {
            handle(&services, &function, messages).await;
            drop(places);
        });
        if is_watched {
            let _ = batch.await;
        }
    }
}

async fn handle(services: &Arc<Services>, function: &Function, messages: Vec<Received>) {
    let records = messages.iter().map(|message| {
        let id = message.id.to_string();
        json!({ "messageId": id, "receiptHandle": id, "body": message.body, "attributes": message.attributes(), "eventSource": "aws:sqs" })
    });
    let event = serde_json::from_value(json!({ "Records": records.collect::<Vec<_>>() }));
    let outcome = async { function.invoke(event?).await }
        .await
        .inspect_err(|error| error!(%error, "a function failed"));
    on_disk(services, move |services| {
        messages.iter().try_for_each(|message| match &outcome {
            Ok(response)
                if response
                    .batch_item_failures
                    .iter()
                    .any(|f| f.item_identifier == message.id.to_string()) =>
            {
                Ok(())
            }
            Ok(_) => services.queues.delete(message.id),
            Err(_) => services.queues.retry_after(message.id, RETRY_FAILED_BATCH_AFTER * message.receives),
        })
    })
    .await;
}

async fn tick(services: Arc<Services>, every: Duration) {
    let mut interval = time::interval(every);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for count in 1.. {
        interval.tick().await;
        on_disk(&services, |s| s.queues.send(INBOX, &Message::from(Task::Tick).encode(), Duration::ZERO))
            .await;
        if count % TICKS_BETWEEN_EXPIRIES == 0 {
            on_disk(&services, |services| services.table.expire()).await;
        }
    }
}
