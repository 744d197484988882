//! What Lambda's event source mappings and the schedule do on AWS: feed the queues to the functions.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use serde_json::json;
use sika_core::message::{Message, Task};
use sika_engine::{Engine, upkeep::retry};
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
const RETRY_DISK_AFTER: Duration = Duration::from_secs(1);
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

/// Starts feeding both queues, and ticking. The dispatcher waits until the leases of the last one are freed.
/// Lookups can be many, so nothing waits for them to be taken up again.
pub async fn start(
    backend: &Backend,
    engine: &Engine,
    pace: Pace,
    function: impl Fn(Role) -> Function,
) -> Result<()> {
    let services = &backend.services;
    tokio::spawn(feed(services.clone(), INBOX, function(Role::Processor), PROCESSOR_MESSAGES_AT_ONCE));
    tokio::spawn(tick(services.clone(), pace.tick()));
    engine.tick().resume_deliveries().await?;
    tokio::spawn(feed(services.clone(), OUTBOX, function(Role::Dispatcher), pace.max_deliveries as usize));
    let engine = engine.clone();
    tokio::spawn(async move {
        if let Err(error) = engine.tick().resume_work().await {
            error!(%error, "unfinished lookups are left to the ticks");
        }
    });
    Ok(())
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
        let found = on_disk(&services, move |s| s.queues.receive(queue, most, VISIBILITY)).await;
        let Some(messages) = found else {
            time::sleep(RETRY_DISK_AFTER).await;
            continue;
        };
        if messages.is_empty() {
            let next_ready_in = on_disk(&services, move |s| s.queues.next_ready_in(queue)).await;
            let wait = next_ready_in.unwrap_or(Some(RETRY_DISK_AFTER)).unwrap_or(VISIBILITY);
            let _ = time::timeout(wait, changed.changed()).await;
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
    for message in &messages {
        let (id, receives) = (message.id, message.receives);
        let has_failed = |response: &SqsBatchResponse| {
            response.batch_item_failures.iter().any(|failure| failure.item_identifier == id.to_string())
        };
        let retry_within = match &outcome {
            // The function has asked for this wait itself, but the disk may have failed that call too.
            Ok(response) if has_failed(response) => Some(retry::wait(receives)),
            Ok(_) => None,
            Err(_) => Some((RETRY_FAILED_BATCH_AFTER * receives).min(VISIBILITY)),
        };
        let settle = move |services: &Services| match retry_within {
            Some(wait) => services.queues.retry_within(id, wait),
            None => services.queues.delete(id),
        };
        // Giving up would leave the message hidden for all of its visibility time-out.
        while on_disk(services, settle).await.is_none() {
            time::sleep(RETRY_DISK_AFTER).await;
        }
    }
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
