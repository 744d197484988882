//! The messages of one batch read their payments in one call, send their hints in another, and write their entries
//! of the log in a third. Each call costs the same time and money, however little it carries.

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
use sika_core::{Key, ledger::PaymentRecord, logged::Logged, message::Message};

use super::Store;
use crate::ports::{Clock, Loaded, PortError, Queue, Stored, key_of};

/// How long the last to come waits for another. Nothing waits for a message that is busy with a slow provider.
const LINGER: Duration = Duration::from_millis(20);
/// The same for the read that a message begins with. The messages begin together.
const READ_LINGER: Duration = Duration::from_millis(1);

type Outcome<R = ()> = Result<R, PortError>;

/// What the messages of one batch have gathered so far.
pub(crate) struct Batch {
    payments: Gathering<Key, Arc<[Loaded]>>,
    inbox: Gathering<(Message, Duration)>,
    outbox: Gathering<(Message, Duration)>,
    log: Gathering<Logged>,
}

/// Items that wait to go in one call, whose result is an `R`.
struct Gathering<T, R = ()> {
    /// So many need not wait for more.
    full: usize,
    linger: Duration,
    waiting: Mutex<Waiting<T, R>>,
}

struct Waiting<T, R> {
    items: Vec<(T, oneshot::Sender<Outcome<R>>)>,
    /// How many have ever come.
    arrivals: usize,
}

impl<T, R: Clone> Gathering<T, R> {
    fn new(full: usize, linger: Duration) -> Self {
        Self { full, linger, waiting: Mutex::new(Waiting { items: Vec::new(), arrivals: 0 }) }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting<T, R>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends when `item` has gone, as that call did. The last to come makes the `call` for all.
    async fn join<F>(&self, item: T, clock: &dyn Clock, call: impl FnOnce(Vec<T>) -> F) -> Outcome<R>
    where
        F: Future<Output = Outcome<R>>,
    {
        let (sender, mut receiver) = oneshot::channel();
        let (place, is_full) = {
            let mut waiting = self.waiting();
            waiting.items.push((item, sender));
            waiting.arrivals += 1;
            (waiting.arrivals, waiting.items.len() >= self.full)
        };
        if !is_full
            && let Either::Left((outcome, _)) = select(&mut receiver, pin!(clock.sleep(self.linger))).await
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

fn given_up<R>(_: oneshot::Canceled) -> Outcome<R> {
    Err(PortError("another message of the batch was stopped while it made the call".into()))
}

impl Store {
    pub(crate) fn for_batch(&self, size: usize) -> Self {
        let batch = (size > 1).then(|| Batch {
            payments: Gathering::new(size, READ_LINGER),
            inbox: Gathering::new(size, LINGER),
            outbox: Gathering::new(size, LINGER),
            log: Gathering::new(size, LINGER),
        });
        Self { batch: batch.map(Arc::new), ..self.clone() }
    }

    pub(crate) async fn read_with_batch(&self, key: &Key) -> Outcome<Option<Stored<PaymentRecord>>> {
        let Some(batch) = &self.batch else { return self.ports.table.get(key).await };
        let read = |keys: Vec<Key>| async move { Ok(self.ports.table.get_many(&keys).await?.into()) };
        let all = batch.payments.join(key.clone(), &*self.ports.clock, read).await?;
        let own = all.iter().find(|loaded| key_of(loaded) == key).cloned();
        own.transpose().map_err(|unreadable| PortError(unreadable.to_string()))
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
