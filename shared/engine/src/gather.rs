//! The messages of one batch send their hints in one call, and write their entries of the log in another.
//! Each call costs the same time and money, however little it carries.

use std::{
    mem::take,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::{
    channel::oneshot,
    future::{Either, select},
};
use sika_core::{logged::Logged, message::Message};

use crate::{
    Engine,
    ports::{Clock, PortError, Queue},
};

/// How long the last to come waits for another. Nothing waits for a message that is busy with a slow provider.
const LINGER: Duration = Duration::from_millis(20);

type Outcome = Result<(), PortError>;

/// What the messages of one batch have gathered so far.
pub(crate) struct Batch {
    inbox: Gathering<(Message, Duration)>,
    outbox: Gathering<(Message, Duration)>,
    log: Gathering<Logged>,
}

/// Items that wait to go in one call.
struct Gathering<T> {
    /// So many need not wait for more.
    full: usize,
    waiting: Mutex<Waiting<T>>,
}

struct Waiting<T> {
    items: Vec<(T, oneshot::Sender<Outcome>)>,
    /// How many have ever come.
    arrivals: usize,
}

impl<T> Gathering<T> {
    fn new(full: usize) -> Self {
        Self { full, waiting: Mutex::new(Waiting { items: Vec::new(), arrivals: 0 }) }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting<T>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends when `item` has gone, as that call did. The last to come makes the `call` for all.
    async fn join<F>(&self, item: T, clock: &dyn Clock, call: impl FnOnce(Vec<T>) -> F) -> Outcome
    where
        F: Future<Output = Outcome>,
    {
        let (sender, mut receiver) = oneshot::channel();
        let (place, is_full) = {
            let mut waiting = self.waiting();
            waiting.items.push((item, sender));
            waiting.arrivals += 1;
            (waiting.arrivals, waiting.items.len() >= self.full)
        };
        if !is_full && let Either::Left((outcome, _)) = select(&mut receiver, pin!(clock.sleep(LINGER))).await
        {
            return outcome.unwrap_or_else(given_up);
        }
        let gathered = {
            let mut waiting = self.waiting();
            if waiting.arrivals == place { take(&mut waiting.items) } else { Vec::new() }
        };
        if !gathered.is_empty() {
            let (items, senders): (Vec<T>, Vec<_>) = gathered.into_iter().unzip();
            let outcome = call(items).await;
            senders.into_iter().for_each(|sender| _ = sender.send(outcome.clone()));
        }
        receiver.await.unwrap_or_else(given_up)
    }
}

fn given_up(_: oneshot::Canceled) -> Outcome {
    Err(PortError("another message of the batch was stopped while it made the call".into()))
}

impl Engine {
    /// The same engine, for `size` messages that are handled at once.
    pub fn for_batch(&self, size: usize) -> Self {
        let batch = (size > 1).then(|| Batch {
            inbox: Gathering::new(size),
            outbox: Gathering::new(size),
            log: Gathering::new(size),
        });
        Self { batch: batch.map(Arc::new), ..self.clone() }
    }

    pub(crate) async fn send_with_batch(&self, queue: Queue, hint: Message, delay: Duration) -> Outcome {
        let send = |hints| self.ports.queues.send(queue, hints);
        match (&self.batch, queue) {
            (Some(batch), Queue::Inbox) => batch.inbox.join((hint, delay), &*self.ports.clock, send).await,
            (Some(batch), Queue::Outbox) => batch.outbox.join((hint, delay), &*self.ports.clock, send).await,
            _ => send(vec![(hint, delay)]).await,
        }
    }

    pub(crate) async fn log_with_batch(&self, entry: Logged) -> Outcome {
        let put = |entries: Vec<Logged>| async move { self.ports.log.put_logged(&entries).await };
        match &self.batch {
            Some(batch) => batch.log.join(entry, &*self.ports.clock, put).await,
            None => put(vec![entry]).await,
        }
    }
}
