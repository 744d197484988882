//! One running function: the engine's ports, each with latency, faults, and a chance to die at every wait.

use std::{
    collections::BTreeSet,
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::{AbortHandle, abortable};
use sika_core::{
    Key, SourceName, Timestamp, TransactionId,
    ledger::{Index, PaymentRecord, Pointer, TextHash},
    message::Message,
    metric::Metric,
    time::{SECOND, Window},
};
use sika_engine::{
    Engine,
    delivery::WebShop,
    ports::{
        Clock, Entry, Loaded, MAX_DELAY, Messenger, Metrics, PortError, Ports, Put, Queue, Queues, Range,
        Records, ScanPlace, Scanned, Slot, Stored, Table, Version,
    },
};

use crate::{Moment, Outside, Sabotage, State, alarms::Alarm, lock, table::replace, tables::Simulated};

pub(crate) struct Process {
    ports: Arc<Connections>,
    engine: Engine,
}

pub(crate) struct Connections {
    pub outside: Outside,
    skew_millis: i64,
    invocation: Mutex<Option<Invocation>>,
}

struct Invocation {
    abort: AbortHandle,
    /// How many times every invocation had been killed when it began.
    killings: u32,
}

impl Process {
    pub fn start(outside: &Outside) -> Self {
        let mut state = outside.state();
        let most = state.faults.max_skew.as_millis() as i64;
        let skew_millis = state.random.i64(-most..=most);
        let all =
            Arc::new(Connections { outside: outside.clone(), skew_millis, invocation: Mutex::default() });
        let ports = Ports {
            table: all.clone(),
            orders: all.clone(),
            attempts: all.clone(),
            address: "https://sika.example".into(),
            log: all.clone(),
            queues: all.clone(),
            http: all.clone(),
            shop: Arc::new(WebShop { http: all.clone(), clock: all.clone() }),
            messenger: all.clone(),
            clock: all.clone(),
            metrics: all.clone(),
        };
        Self { engine: Engine::new(ports, state.settings.clone()), ports: all }
    }

    pub fn engine(&self) -> Engine {
        self.engine.with_settings(self.ports.outside.state().settings.clone())
    }

    /// Runs one invocation. Only an invocation can crash; the operator's commands do not.
    pub async fn unless_it_crashes<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let ((work, abort), killings) = (abortable(work), self.ports.outside.state().killings);
        *lock(&self.ports.invocation) = Some(Invocation { abort, killings });
        work.await.ok()
    }
}

impl Connections {
    pub async fn crash_if(&self, should: bool) {
        let killings = self.outside.state().killings;
        let invocation =
            lock(&self.invocation).take_if(|invocation| should || invocation.killings < killings);
        if let Some(invocation) = invocation {
            invocation.abort.abort();
            pending::<()>().await;
        }
    }

    /// One way of a call: it takes up to `most`, and the function may not live to see its end.
    pub async fn travel(&self, most: Duration) {
        let (wait, crashes) = {
            let mut state = self.outside.state();
            (most / 5 + state.up_to(most), state.chance("crash", |faults| faults.crash))
        };
        self.outside.timeline().sleep(wait).await;
        self.crash_if(crashes).await;
    }

    pub async fn call_aws<T: Send>(
        &self,
        name: &'static str,
        effect: impl FnOnce(&mut State) -> T + Send,
    ) -> Result<T, PortError> {
        let stalls = self.outside.state().chance("stall", |faults| faults.stall);
        self.travel(if stalls { SECOND * 7 } else { SECOND / 200 }).await;
        let result = {
            let mut state = self.outside.state();
            state.count(name);
            match state.chance("throttle", |faults| faults.throttle) {
                true => Err(PortError("throttled".into())),
                false => Ok(effect(&mut state)),
            }
        };
        self.travel(SECOND / 200).await;
        result
    }

    /// A write whose reply may be lost. The SDK then tries it again, or gives up with an error.
    pub async fn write<T: Send>(
        &self,
        name: &'static str,
        effect: impl Fn(&mut State) -> T + Send + Sync,
    ) -> Result<T, PortError> {
        let result = self.call_aws(name, &effect).await?;
        let (is_retried, is_lost) = {
            let mut state = self.outside.state();
            let is_planned = name == "put" && state.strikes(Moment::PutReplyLost);
            (
                is_planned || state.random.bool(),
                is_planned || state.chance("lost reply", |faults| faults.lost_reply),
            )
        };
        match (is_lost, is_retried) {
            (false, _) => Ok(result),
            (true, true) => self.call_aws(name, &effect).await,
            (true, false) => Err(PortError("timed out".into())),
        }
    }

    fn change<T: Simulated>(
        &self,
        state: &mut State,
        key: &T::Key,
        item: Option<&Stored<T>>,
        mut expected: Option<Version>,
    ) -> Put<T> {
        if state.sabotage == Some(Sabotage::VersionCheck) {
            expected = T::table(state).items.get(key).map(|stored| stored.version);
        }
        let put = replace(&mut T::table(state).items, key.clone(), item, expected);
        if matches!(put, Put::Written) {
            T::on_written(state, key, self.outside.now());
            if let Some(lag) = state.index_lag() {
                let (outside, key) = (self.outside.clone(), key.clone());
                self.outside.timeline().after(lag, move || T::table(&mut outside.state()).reindex(&key));
            } else {
                T::table(state).reindex(key);
            }
        }
        put
    }
}

#[async_trait]
impl<T: Simulated> Records<T> for Connections {
    async fn get(&self, key: &T::Key) -> Result<Option<Stored<T>>, PortError> {
        self.call_aws("get", |state| T::read(state, key)).await
    }

    async fn get_many(&self, keys: &[T::Key]) -> Result<Vec<Loaded<T>>, PortError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut seen = BTreeSet::new();
        let keys = keys.iter().filter(|&key| seen.insert(key));
        self.call_aws("get", |state| keys.filter_map(|key| T::read_in_batch(state, key)).collect()).await
    }

    async fn put(&self, item: &Stored<T>, expected: Option<Version>) -> Result<Put<T>, PortError> {
        let result =
            self.write("put", |state| self.change(state, item.value.key(), Some(item), expected)).await;
        let dies = self.outside.state().strikes(Moment::CrashAfterPut);
        self.crash_if(dies).await;
        result
    }

    async fn query(&self, range: &Range<T>) -> Result<Vec<Entry<T>>, PortError> {
        self.call_aws("query", |state| {
            let is_blind =
                state.sabotage == Some(Sabotage::BlindIndex) && range.partition.index == Index::Reference;
            if is_blind { Vec::new() } else { T::table(state).query(range) }
        })
        .await
    }
}

#[async_trait]
impl Table for Connections {
    async fn find(&self, id: &TransactionId) -> Result<Vec<Stored<PaymentRecord>>, PortError> {
        self.call_aws("query", |state| {
            let sources = state.accounts.keys().chain([SourceName::by_hand()]);
            let keys = sources.map(|source| Key { source: source.clone(), transaction_id: id.clone() });
            keys.filter_map(|key| state.table.items.get(&key).cloned()).collect()
        })
        .await
    }

    async fn glance(&self, keys: &[Key]) -> Result<Vec<Loaded>, PortError> {
        let mut loaded = Records::<PaymentRecord>::get_many(self, keys).await?;
        // As though its first write were too new to be seen.
        let is_missed = |stored: &Stored<PaymentRecord>| {
            self.now().since(stored.value.created_at) < SECOND
                && self.outside.state().chance("stale index", |faults| faults.stale_index)
        };
        loaded.retain(|loaded| !loaded.as_ref().is_ok_and(is_missed));
        Ok(loaded)
    }

    async fn delete(&self, key: &Key, expected: Version) -> Result<Put<PaymentRecord>, PortError> {
        self.write("delete", |state| self.change(state, key, None, Some(expected))).await
    }

    async fn put_pointer(&self, pointer: &Pointer) -> Result<(), PortError> {
        let put = |state: &mut State| {
            let place = (pointer.created_at, pointer.key.clone());
            state.pointers.entry(pointer.hash.clone()).or_default().insert(place, pointer.expires_at);
        };
        self.write("put pointers", put).await
    }

    async fn query_pointers(
        &self,
        hash: &TextHash,
        window: Window,
        after: Option<&Entry>,
        limit: usize,
    ) -> Result<Vec<Entry>, PortError> {
        let is_left = |(at, key): &&(Timestamp, Key)| {
            window.contains(*at) && after.is_none_or(|after| (*at, key) < (after.at, &after.key))
        };
        self.call_aws("query", |state| {
            let places =
                state.pointers.get(hash).into_iter().flat_map(|places| places.keys().rev()).filter(is_left);
            places.take(limit).map(|(at, key)| Entry { key: key.clone(), at: *at, status: None }).collect()
        })
        .await
    }

    async fn delete_pointers(&self, hash: &TextHash) -> Result<(), PortError> {
        self.write("delete pointers", |state| drop(state.pointers.remove(hash))).await
    }

    /// The first part has everything, on one page.
    async fn scan(&self, part: u8, _: Option<ScanPlace>) -> Result<Scanned, PortError> {
        let everything = |state: &State| Scanned {
            payments: state.table.items.values().cloned().map(Ok).collect(),
            orders: state.orders.items.values().cloned().map(Ok).collect(),
            attempts: state.attempts.items.values().cloned().map(Ok).collect(),
            logged: state.log.values().cloned().collect(),
            next: None,
        };
        self.call_aws("scan", |state| if part == 0 { everything(state) } else { Scanned::default() }).await
    }

    async fn get_slot(&self, source: &SourceName, slot: Slot) -> Result<Option<Stored<String>>, PortError> {
        self.call_aws("get slot", |state| state.slots.get(&(source.clone(), slot)).cloned()).await
    }

    async fn put_slot(
        &self,
        source: &SourceName,
        slot: Slot,
        item: &Stored<String>,
        expected: Option<Version>,
    ) -> Result<Put<String>, PortError> {
        self.write("put slot", |state| {
            replace(&mut state.slots, (source.clone(), slot), Some(item), expected)
        })
        .await
    }
}

#[async_trait]
impl Queues for Connections {
    async fn send(&self, queue: Queue, messages: Vec<(Message, Duration)>) -> Result<(), PortError> {
        self.call_aws("send", |_| ()).await?;
        for (message, delay) in messages {
            assert!(delay <= MAX_DELAY && delay.subsec_nanos() == 0, "SQS refuses a delay of {delay:?}");
            self.outside.enqueue(queue, message, delay);
        }
        Ok(())
    }

    async fn depth(&self, queue: Queue) -> Result<usize, PortError> {
        self.call_aws("depth", |state| state.depth(queue)).await
    }
}

#[async_trait]
impl Clock for Connections {
    fn now(&self) -> Timestamp {
        let error_millis = self.skew_millis + self.outside.state().clock_error_millis;
        Timestamp::from_millis(self.outside.now().millis() + error_millis)
    }

    async fn sleep(&self, duration: Duration) {
        self.outside.timeline().sleep(duration).await;
        self.travel(Duration::ZERO).await;
    }

    fn random(&self) -> u64 {
        self.outside.state().random.u64(..)
    }
}

#[async_trait]
impl Messenger for Connections {
    async fn tell(&self, _: &str, text: &str) -> Result<(), PortError> {
        self.call_aws("publish", |state| state.messages.push((self.outside.now(), text.to_owned()))).await
    }
}

impl Metrics for Connections {
    fn count(&self, metric: Metric) {
        let mut state = self.outside.state();
        state.metrics.entry(metric).or_insert((0, self.outside.now())).0 += 1;
        if state.sabotage != Some(Sabotage::Silence) {
            state.alarms.extend(Alarm::raised_by(metric, self.outside.now()));
        }
    }
}
