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
use sika_engine::{
    Error,
    ports::Queue,
    upkeep::retry::{self, MAX_RECEIVES, Next, Worth},
};

use crate::{Outside, Sabotage, process::Process};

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
            let engine = process.engine().for_batch(batch.len());
            let handle = async |envelope: &Envelope| match envelope.message.task {
                Task::Tick if envelope.receives > 0 => Ok(()),
                _ => engine.handle(&envelope.message).await,
            };
            let results = process.unless_it_crashes(join_all(batch.iter().map(handle))).await;
            if results.is_none() {
                process = Process::start(&self);
            }
            for (place, mut envelope) in batch.into_iter().enumerate() {
                envelope.receives += 1;
                match &results {
                    Some(results) => self.settle(queue, envelope, &results[place]),
                    None => self.retry(queue, envelope, visibility),
                }
            }
        }
    }

    /// What the function does with a message that it has handled.
    fn settle(&self, queue: Queue, envelope: Envelope, result: &Result<(), Error>) {
        let (worth, receives) = (Worth::of(&envelope.message.task), envelope.receives);
        match result.as_ref().err().map(|error| retry::after_failure(worth, error.into(), receives)) {
            None | Some(Next::LeaveToTheTick) => self.delete(&envelope),
            Some(Next::Retry) => self.retry(queue, envelope, retry::wait(receives)),
            Some(Next::DeadLetter) => self.give_up(envelope),
        }
    }

    fn retry(&self, queue: Queue, envelope: Envelope, wait: Duration) {
        if envelope.receives < MAX_RECEIVES {
            self.make_ready(queue, envelope, wait);
        } else {
            self.give_up(envelope);
        }
    }

    fn give_up(&self, envelope: Envelope) {
        self.delete(&envelope);
        self.state().dead_letters.push(envelope.message);
    }

    fn delete(&self, envelope: &Envelope) {
        self.state().unhandled_webhooks -= i64::from(matches!(envelope.message.task, Task::Webhook(_)));
    }
}
