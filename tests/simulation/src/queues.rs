//! The queues, and the functions that Lambda runs on them.

use std::{
    collections::VecDeque,
    future::poll_fn,
    task::{Poll, Waker},
    time::Duration,
};

use futures::future::join_all;
use sika_core::{
    message::{Message, Task},
    time::{MINUTE, SECOND},
};
use sika_engine::ports::{MAX_DELAY, Queue};

use crate::{Outside, Sabotage, process::Process};

const MAX_RECEIVES: u32 = 10;

/// A message on a queue.
#[derive(Clone)]
pub(crate) struct Envelope {
    pub message: Message,
    receives: u32,
}

/// One queue's ready messages.
#[derive(Default)]
pub(crate) struct Ready {
    pub messages: VecDeque<Envelope>,
    idle: Vec<Waker>,
}

impl Outside {
    /// Puts a message on a queue, where faults may delay, repeat or (if it is only a hint) lose it.
    pub fn enqueue(&self, queue: Queue, message: Message, delay: Duration) {
        let mut state = self.state();
        if queue == Queue::InboxDead {
            if state.sabotage != Some(Sabotage::Silence) {
                state.dead_letters.push(message);
            }
            return;
        }
        let is_webhook = matches!(message.task, Task::Webhook(_));
        if !is_webhook && state.chance("lost hint", |faults| faults.lost_hint) {
            return;
        }
        for _ in 0..=u8::from(state.chance("repeated message", |faults| faults.repeated_message)) {
            let is_late = state.chance("late message", |faults| faults.late_message);
            let lateness = state.up_to(if is_late { MINUTE * 2 } else { SECOND / 25 });
            state.unhandled_webhooks += i64::from(is_webhook);
            if is_webhook && state.sabotage == Some(Sabotage::LostWebhooks) {
                continue;
            }
            self.make_ready(queue, Envelope { message: message.clone(), receives: 0 }, delay + lateness);
        }
    }

    fn make_ready(&self, queue: Queue, envelope: Envelope, after: Duration) {
        let outside = self.clone();
        self.timeline().after(after, move || {
            let mut state = outside.state();
            let ready = state.queues.entry(queue).or_default();
            ready.messages.push_back(envelope);
            ready.idle.drain(..).for_each(Waker::wake);
        });
    }

    /// One of a function's concurrent instances: it takes batches for ever, and starts afresh after a crash.
    pub(crate) async fn consume(self, queue: Queue) {
        let visibility = SECOND * if queue == Queue::Outbox { 540 } else { 180 };
        let mut process = Process::start(&self);
        loop {
            let batch: Vec<Envelope> = poll_fn(|context| {
                let mut state = self.state();
                let ready = state.queues.entry(queue).or_default();
                if ready.messages.is_empty() {
                    ready.idle.push(context.waker().clone());
                    return Poll::Pending;
                }
                Poll::Ready(ready.messages.drain(..ready.messages.len().min(10)).collect())
            })
            .await;
            let engine = process.engine();
            let results = process
                .unless_it_crashes(join_all(batch.iter().map(|envelope| engine.handle(&envelope.message))))
                .await;
            if results.is_none() {
                process = Process::start(&self);
            }
            for (place, mut envelope) in batch.into_iter().enumerate() {
                envelope.receives += 1;
                let retry_after = match results.as_ref().map(|results| &results[place]) {
                    Some(Ok(())) => None,
                    Some(Err(_)) => Some((SECOND * (2 << envelope.receives)).min(MAX_DELAY)),
                    None => Some(visibility),
                };
                match retry_after {
                    Some(wait) if envelope.receives < MAX_RECEIVES => self.make_ready(queue, envelope, wait),
                    gave_up => {
                        let mut state = self.state();
                        state.unhandled_webhooks -=
                            i64::from(matches!(envelope.message.task, Task::Webhook(_)));
                        state.dead_letters.extend(gave_up.map(|_| envelope.message));
                    }
                }
            }
        }
    }
}
