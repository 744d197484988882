//! What the engine needs from the world.

mod shop;

use std::{ops, sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Key, SourceName, Timestamp, TransactionId,
    contact::Mark,
    ledger::{
        Partition, PaymentRecord, Pointer, Storable, TextHash, attempt::AttemptRecord, order::OrderRecord,
    },
    logged::{LogKey, Logged, Outcome, Place},
    message::Message,
    metric::Metric,
    time::Window,
    wire::{Request, Response},
};
use sika_settings::{Destination, Settings};
use url::Url;

pub use shop::{Outgoing, ShopAnswer};

/// The longest delay that a queue allows.
pub const MAX_DELAY: Duration = Duration::from_secs(900);

/// One of each port.
#[derive(Clone)]
pub struct Ports {
    /// The table's payments.
    pub table: Arc<dyn Table>,
    /// The table's orders.
    pub orders: Arc<dyn Records<OrderRecord>>,
    /// The table's attempts.
    pub attempts: Arc<dyn Records<AttemptRecord>>,
    /// The table's webhook log.
    pub log: Arc<dyn Log>,
    /// The queues.
    pub queues: Arc<dyn Queues>,
    /// Providers.
    pub http: Arc<dyn Http>,
    /// Where events go.
    pub shop: Arc<dyn Shop>,
    /// Whoever gets the alarms.
    pub messenger: Arc<dyn Messenger>,
    /// Time and chance.
    pub clock: Arc<dyn Clock>,
    /// Counters.
    pub metrics: Arc<dyn Metrics>,
    /// Where the stack itself is called. Empty if that is not known.
    pub address: String,
}

/// A call to the table or a queue failed. A write that fails in this way may still have been applied.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PortError(pub String);

/// A random token that each write leaves on its item. Unlike a counter, it also tells a writer its own write.
pub type Version = u64;

/// A value with the version it was stored under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored<T> {
    /// The value.
    pub value: T,
    /// Its version.
    pub version: Version,
}

/// One of several records that were read together.
pub type Loaded<T = PaymentRecord> = Result<Stored<T>, UnreadableItem<T>>;

/// Which record that is, whether or not it could be read.
pub(crate) fn key_of<T: Storable>(loaded: &Loaded<T>) -> &T::Key {
    match loaded {
        Ok(stored) => stored.value.key(),
        Err(unreadable) => &unreadable.key,
    }
}

/// An item that this build cannot read. It does not spoil the others on its page.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {} {key} cannot be read: {reason}", T::NOUN)]
pub struct UnreadableItem<T: Storable = PaymentRecord> {
    /// Which.
    pub key: T::Key,
    /// Why.
    pub reason: String,
}

/// How a conditional put ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Put<T> {
    /// It was written.
    Written,
    /// The item was not as expected, but as this.
    Conflict(Option<Stored<T>>),
}

impl<T> Put<T> {
    /// How the put of `ours` really ended. A conflict with that version is our own write, whose first reply was lost.
    pub(crate) fn allowing_for_lost_reply(self, ours: Version) -> Self {
        match self {
            Self::Conflict(Some(other)) if other.version == ours => Self::Written,
            put => put,
        }
    }
}

/// A piece of a source's own state, kept as JSON beside its payments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// The call budget.
    Budget,
    /// How far its lists have been swept.
    Lists,
    /// The same in format 1, which is only read.
    Sweep,
    /// How far the stored payments have followed the settings. There is one, for all sources.
    Review,
    /// What has ever happened in the ledger. There is one, for all sources.
    Firsts,
    /// When the next daily message may be sent. There is one, for all sources.
    Reminder,
    /// An OAuth token. It is kept under a name made from its credentials, and not under a source's.
    Token,
    /// The prompts that pay pages have sent to one phone lately. It is kept under a keyed hash of the number, and
    /// expires once they no longer count.
    Prompts,
}

/// A place in an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<T: Storable = PaymentRecord> {
    /// The record.
    pub key: T::Key,
    /// The time it is sorted by.
    pub at: Timestamp,
    /// Its status, which only the index of all records carries.
    pub status: Option<T::Status>,
}

/// A range of an index to read. Indexes lag behind the table, so what they return is only a nomination.
#[derive(Clone, Debug)]
pub struct Range<T: Storable = PaymentRecord> {
    /// Which run of which index.
    pub partition: Partition,
    /// Which times.
    pub window: Window,
    /// Which way.
    pub newest_first: bool,
    /// Start after this entry.
    pub after: Option<Entry<T>>,
    /// The most entries to return.
    pub limit: usize,
}

impl<T: Storable> Range<T> {
    /// A partition's entries within `window`, oldest first, a hundred at a time.
    pub fn of(partition: Partition, window: Window) -> Self {
        Self { partition, window, newest_first: false, after: None, limit: 100 }
    }
}

/// The records of one kind in the table. Reads by key are strongly consistent.
#[async_trait]
pub trait Records<T: Storable>: Send + Sync {
    /// One of them.
    async fn get(&self, key: &T::Key) -> Result<Option<Stored<T>>, PortError>;

    /// Those of `keys` that exist, each once, in the order given.
    async fn get_many(&self, keys: &[T::Key]) -> Result<Vec<Loaded<T>>, PortError>;

    /// Writes `item` if the stored version is `expected`, where `None` expects no item.
    async fn put(&self, item: &Stored<T>, expected: Option<Version>) -> Result<Put<T>, PortError>;

    /// The entries of `range`. Fewer than its limit means that there are no more.
    async fn query(&self, range: &Range<T>) -> Result<Vec<Entry<T>>, PortError>;
}

/// The table's payments, and the sources' own state.
#[async_trait]
pub trait Table: Records<PaymentRecord> {
    /// Every source's payment with this id.
    async fn find(&self, id: &TransactionId) -> Result<Vec<Stored<PaymentRecord>>, PortError>;

    /// Like [`Records::get_many`] at half the price, but it can miss a write of the last second.
    async fn glance(&self, keys: &[Key]) -> Result<Vec<Loaded>, PortError>;

    /// Removes a payment if its version is `expected`.
    async fn delete(&self, key: &Key, expected: Version) -> Result<Put<PaymentRecord>, PortError>;

    /// Writes a payment's pointer, in the place of any that it has under the same hash.
    async fn put_pointer(&self, pointer: &Pointer) -> Result<(), PortError>;

    /// The payments of `window` that `hash` points to, newest first, from after the entry `after`.
    /// A payment may have lost that text since.
    async fn query_pointers(
        &self,
        hash: &TextHash,
        window: Window,
        after: Option<&Entry>,
        limit: usize,
    ) -> Result<Vec<Entry>, PortError>;

    /// Removes every pointer of `hash`.
    async fn delete_pointers(&self, hash: &TextHash) -> Result<(), PortError>;

    /// One page of one of the table's [`SCAN_PARTS`], whatever index its items are in.
    async fn scan(&self, part: u8, after: Option<ScanPlace>) -> Result<Scanned, PortError>;

    /// A piece of a source's state.
    async fn get_slot(&self, source: &SourceName, slot: Slot) -> Result<Option<Stored<String>>, PortError>;

    /// Writes a piece of a source's state, on the same condition as [`Self::put`].
    async fn put_slot(
        &self,
        source: &SourceName,
        slot: Slot,
        item: &Stored<String>,
        expected: Option<Version>,
    ) -> Result<Put<String>, PortError>;
}

/// How many parts of the table can be scanned at once.
pub const SCAN_PARTS: u8 = 8;

/// The key of the last item that a scan has read.
#[derive(Clone, Debug)]
pub struct ScanPlace(pub String, pub String);

/// What one page of a scan holds.
#[derive(Debug, Default)]
pub struct Scanned {
    /// Its payments, aliases and unconfirmed ones included.
    pub payments: Vec<Loaded>,
    /// Its orders.
    pub orders: Vec<Loaded<OrderRecord>>,
    /// Its attempts.
    pub attempts: Vec<Loaded<AttemptRecord>>,
    /// Its entries of the log.
    pub logged: Vec<Logged>,
    /// Where to go on from, if there may be more.
    pub next: Option<ScanPlace>,
}

/// The webhook log.
#[async_trait]
pub trait Log: Send + Sync {
    /// Writes entries, each in the place of any with its key. After an error, some may have been written.
    async fn put_logged(&self, entries: &[Logged]) -> Result<(), PortError>;

    /// The latest `limit` entries of one source and outcome among `places`, newest first, by an index that can lag.
    async fn query_log(
        &self,
        source: Option<&SourceName>,
        outcome: Outcome,
        places: ops::Range<Place>,
        limit: usize,
    ) -> Result<Vec<LogKey>, PortError>;

    /// Those of `keys` that exist, each once, in any order.
    async fn get_logged(&self, keys: &[LogKey]) -> Result<Vec<Logged>, PortError>;

    /// Keeps the marks of an erased payer until `expires_at`.
    async fn put_marks(&self, marks: &[Mark], expires_at: Timestamp) -> Result<(), PortError>;

    /// Those of `marks` that are kept, each with its expiry to the second, in any order.
    async fn get_marks(&self, marks: &[Mark]) -> Result<Vec<(Mark, Timestamp)>, PortError>;

    /// The latest `limit` entries of one payment among `places`, newest first.
    async fn logged_for(
        &self,
        payment: &Key,
        places: ops::Range<Place>,
        limit: usize,
    ) -> Result<Vec<Logged>, PortError>;
}

/// One of the stack's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    /// Feeds the processor.
    Inbox,
    /// Feeds the dispatcher.
    Outbox,
    /// The inbox's dead letters.
    InboxDead,
}

/// The queues.
#[async_trait]
pub trait Queues: Send + Sync {
    /// Sends messages, each after its own delay of whole seconds up to [`MAX_DELAY`].
    async fn send(&self, queue: Queue, messages: Vec<(Message, Duration)>) -> Result<(), PortError>;

    /// About how many messages are ready to be received.
    async fn depth(&self, queue: Queue) -> Result<usize, PortError>;
}

/// Why a request got no answer. It never holds the URL, which may hold a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    /// The time ran out.
    #[error("no answer within {} s", .0.as_secs())]
    Timeout(Duration),
    /// The answer began, and the time ran out.
    #[error("the answer began, but came too slowly to end within {} s", .0.as_secs())]
    Unfinished(Duration),
    /// The body is over this many bytes.
    #[error("the answer is too large: it is over {} KiB", .0 / 1024)]
    TooLarge(usize),
    /// No connection was made, for this reason. So nothing was sent.
    #[error("{0}")]
    NotConnected(String),
    /// The connection failed in this way.
    #[error("{0}")]
    Failed(String),
}

/// The limits of one request.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For the whole exchange.
    pub timeout: Duration,
    /// How much of the body is wanted.
    pub body: Body,
    /// The proxy to go through.
    pub proxy: Option<Url>,
}

/// How much of an answer's body is wanted.
#[derive(Clone, Copy, Debug)]
pub enum Body {
    /// All of it, which may be this many bytes. One that is longer or breaks off is an error.
    Whole(usize),
    /// As much as comes of this many bytes. The status stands without the rest: a shop that said 200 has accepted.
    Start(usize),
}

/// HTTP, without following redirects.
#[async_trait]
pub trait Http: Send + Sync {
    /// Makes one request.
    async fn send(&self, request: Request, limits: Limits) -> Result<Response, HttpError>;
}

/// The shop's URL, queue or bus.
#[async_trait]
pub trait Shop: Send + Sync {
    /// Sends one event, and answers within the settings' delivery time-out. Unless the verdict is an acceptance, the
    /// event may or may not have arrived.
    async fn offer(&self, to: Destination<'_>, event: Outgoing, settings: &Settings) -> ShopAnswer;
}

/// The way to whoever gets the alarms.
#[async_trait]
pub trait Messenger: Send + Sync {
    /// Sends them `text`. `subject` is one short line.
    async fn tell(&self, subject: &str, text: &str) -> Result<(), PortError>;
}

/// Time and chance.
#[async_trait]
pub trait Clock: Send + Sync {
    /// The time.
    fn now(&self) -> Timestamp;

    /// Waits.
    async fn sleep(&self, duration: Duration);

    /// A random number.
    fn random(&self) -> u64;

    /// 32 random hex digits, which nobody can guess.
    fn secret(&self) -> String {
        format!("{:016x}{:016x}", self.random(), self.random())
    }
}

/// Counters.
pub trait Metrics: Send + Sync {
    /// Adds one.
    fn count(&self, metric: Metric);
}
