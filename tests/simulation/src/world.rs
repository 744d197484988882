//! A whole deployment and everything around it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::{
    FutureExt,
    channel::mpsc::UnboundedSender,
    executor::{LocalPool, LocalSpawner},
    task::LocalSpawnExt,
};
use serde_json::{Value, json};
use sika_core::{
    Key, LedgerKey, Reference, SourceName, Timestamp,
    contact::Mark,
    ledger::{PaymentRecord, TextHash, attempt::AttemptRecord, order::OrderRecord},
    logged::{LogKey, Logged},
    message::Message,
    metric::Metric,
    time::{MINUTE, SECOND},
    wire::Response,
};
use sika_engine::ports::{Queue, Slot, Stored};
use sika_providers::Credential;
use sika_settings::{Config, Role, Settings, Variables};
use sika_simulator::{Account, Format};

use crate::{
    Faults, Moment, Mood, Outside, Received, Sabotage, alarms::Alarm, holdings::Holdings, queues::Ready,
    shop::SHOP_SECRET, table::Table, writes::Writes,
};

/// As in the template.
const INSTANCES: usize = 3;
/// 09:00 on 5 October 2026.
pub(crate) const FIRST_MORNING_SECONDS: i64 = 1_791_190_800;

/// Live settings with one source of each provider. `change` can alter the file's JSON and the secrets.
pub fn settings(change: impl FnOnce(&mut Value, &mut BTreeMap<String, String>)) -> Settings {
    let mut file = json!({ "mode": "live", "destination": { "url": "https://shop.test/events" } });
    let mut secrets: BTreeMap<String, String> = [
        ("DESTINATION_SECRET", SHOP_SECRET),
        ("READ_KEYS", "reader"),
        ("WRITE_KEYS", "writer"),
        ("OPERATOR_KEYS", "operator"),
        ("WAVE_API_SIGNING_SECRET", "aks"),
    ]
    .map(|(name, value)| (format!("SIKA_{name}"), value.to_owned()))
    .into();
    for format in Format::all() {
        let (name, mut source) = (format.source_name, (format.source_settings)());
        source["provider"] = format.provider.into();
        source["base_url"] = format!("https://{name}.test").into();
        file["sources"][name] = source;

        let variable = |suffix: &str| format!("SIKA_{}_{suffix}", name.to_uppercase());
        secrets.insert(variable("WEBHOOK_SECRET"), "whsec_aG9vaw".into());
        for credential in sika_providers::named(format.provider).expect("a format has a provider").credentials
        {
            let value = match credential {
                Credential::ApiKey => "key",
                Credential::ApiUser => "user",
                _ => "sub",
            };
            secrets.insert(variable(credential.suffix()), value.into());
        }
    }
    change(&mut file, &mut secrets);
    let checked =
        Config::from_json(file).and_then(|config| Settings::new(config, &Variables(secrets), Role::Operator));
    let mut settings = checked.expect("the simulation's settings are valid");
    settings.ledger_key = Some(LedgerKey::new([7; 32], Timestamp::MIN));
    settings
}

/// Everything outside the engine. Tests read it and change it freely.
pub struct State {
    /// The settings, which functions pick up at their next invocation.
    pub settings: Arc<Settings>,
    /// The only source of chance.
    pub random: fastrand::Rng,
    /// What goes wrong at random.
    pub faults: Faults,
    /// What is to go wrong once.
    pub planned: Vec<Moment>,
    /// The safeguard taken away.
    pub sabotage: Option<Sabotage>,
    /// The time between ticks.
    pub tick_every: Duration,
    /// How far ahead of the true time every function's clock is. The providers and the shop keep the true time.
    pub clock_error_millis: i64,
    /// The table's payments.
    pub table: Table,
    /// Its orders.
    pub orders: Table<OrderRecord>,
    /// Its attempts.
    pub attempts: Table<AttemptRecord>,
    /// The payments that each term points to, with each pointer's expiry.
    pub pointers: BTreeMap<TextHash, BTreeMap<(Timestamp, Key), Option<Timestamp>>>,
    /// The marks of erased payers, each with its expiry.
    pub marks: BTreeMap<Mark, Timestamp>,
    /// Its webhook log.
    pub log: BTreeMap<LogKey, Logged>,
    /// Each source's own state.
    pub slots: BTreeMap<(SourceName, Slot), Stored<String>>,
    /// Every index shows each write only this much later.
    pub fixed_index_lag: Option<Duration>,
    /// The payments that a batch read finds damaged.
    pub unreadable: Vec<Key>,
    /// The providers.
    pub accounts: BTreeMap<SourceName, Account>,
    /// Answers that replace the providers' own, for URLs that hold the text. The last match wins.
    pub scripts: Vec<(String, Response)>,
    /// How much longer every provider takes to answer.
    pub provider_slowness: Duration,
    /// How much longer than that the providers of these sources take.
    pub slow_sources: BTreeMap<String, Duration>,
    /// A call that names one of these is never answered.
    pub hanging_ids: Vec<String>,
    /// How the shop behaves.
    pub mood: Mood,
    /// An answer that replaces the shop's own, whatever its mood. The shop has acted on the event only if this is a
    /// 2xx whose body is neither a web page nor PHP's error.
    pub shop_answer: Option<Response>,
    /// What the shop has been offered for each payment.
    pub shop: BTreeMap<Key, Vec<Received>>,
    /// The same for each order.
    pub shop_orders: BTreeMap<Reference, Vec<Received>>,
    /// An operator may send accepted events again, so a return to an earlier one is no violation.
    pub allows_redelivery: bool,
    /// The order that an operator has named for a payment. Its reference may then change.
    pub assignments: BTreeMap<Key, Reference>,
    /// The orders that somebody has asked to reopen.
    pub reopenings: BTreeSet<Reference>,
    /// The payments that a person has recorded, so that the provider's books need not have their money.
    pub recorded: BTreeSet<Key>,
    /// Messages that were given up on.
    pub dead_letters: Vec<Message>,
    /// What was sent to whoever gets the alarms, and when.
    pub messages: Vec<(Timestamp, String)>,
    /// How often each metric was counted, and when first.
    pub metrics: BTreeMap<Metric, (u64, Timestamp)>,
    /// How many there have been of each call and each fault.
    pub counts: BTreeMap<&'static str, u64>,
    /// Broken promises.
    pub violations: Vec<String>,
    /// Acknowledged webhooks that are neither recorded nor dead letters.
    pub unhandled_webhooks: i64,
    /// When the functions' clocks last jumped.
    pub(crate) clock_set_at: Option<Timestamp>,
    /// How many times every invocation has been killed.
    pub(crate) killings: u32,
    /// The id of the first event that ships, by its type and its payment or order. A restore does not undo it.
    pub(crate) shipped_on: BTreeMap<(String, String), String>,
    /// Gets the name of a source after each call that may have changed its provider's books.
    pub(crate) changed_accounts: Option<UnboundedSender<SourceName>>,
    pub(crate) alarms: Vec<Alarm>,
    /// When Sika wrote what, for each payment.
    pub(crate) writes: BTreeMap<Key, Writes>,
    pub(crate) holdings: Holdings,
    pub(crate) queues: BTreeMap<Queue, Ready>,
}

impl State {
    pub(crate) fn count(&mut self, name: &'static str) {
        *self.counts.entry(name).or_default() += 1;
    }

    pub(crate) fn chance(&mut self, name: &'static str, rate: impl FnOnce(&Faults) -> u32) -> bool {
        let happens = self.random.u32(..10_000) < rate(&self.faults);
        if happens {
            self.count(name);
        }
        happens
    }

    pub(crate) fn strikes(&mut self, moment: Moment) -> bool {
        self.planned
            .iter()
            .position(|&planned| planned == moment)
            .map(|place| self.planned.remove(place))
            .is_some()
    }

    pub(crate) fn up_to(&mut self, most: Duration) -> Duration {
        Duration::from_millis(self.random.u64(..=most.as_millis() as u64))
    }

    /// How much later the indexes show a write, unless that is at once.
    pub(crate) fn index_lag(&mut self) -> Option<Duration> {
        let is_stale = self.chance("stale index", |faults| faults.stale_index);
        self.fixed_index_lag.or(is_stale.then(|| self.up_to(SECOND * 90)))
    }

    /// How many messages are ready on a queue.
    pub fn depth(&self, queue: Queue) -> usize {
        self.queues.get(&queue).map_or(0, |ready| ready.messages.len())
    }

    /// The provider account behind a source.
    pub fn account(&mut self, source: &str) -> &mut Account {
        self.accounts
            .values_mut()
            .find(|account| account.source.name.as_str() == source)
            .expect("a source of the simulation")
    }

    /// The stored record of a payment.
    pub fn record(&self, key: &Key) -> Option<&PaymentRecord> {
        self.table.items.get(key).map(|stored| &stored.value)
    }
}

/// Runs a simulated deployment. It can be used wherever an [`Outside`] can.
pub struct World {
    outside: Outside,
    pool: LocalPool,
}

impl World {
    /// A deployment that has just had its first tick, at 09:00 on 5 October 2026.
    pub fn new(seed: u64, settings: Settings, faults: Faults) -> Self {
        let mut world =
            Self::starting_at(Timestamp::from_seconds(FIRST_MORNING_SECONDS), seed, settings, faults);
        world.run_for(SECOND * 5);
        world
    }

    /// A deployment in which nothing has run yet.
    pub(crate) fn starting_at(start: Timestamp, seed: u64, settings: Settings, faults: Faults) -> Self {
        let state = State {
            accounts: settings
                .sources
                .iter()
                .map(|(name, source)| (name.clone(), Account::new(source.clone())))
                .collect(),
            settings: Arc::new(settings),
            random: fastrand::Rng::with_seed(seed),
            faults,
            planned: Vec::new(),
            sabotage: None,
            tick_every: MINUTE,
            clock_error_millis: 0,
            table: Table::default(),
            orders: Table::default(),
            attempts: Table::default(),
            pointers: BTreeMap::new(),
            marks: BTreeMap::new(),
            log: BTreeMap::new(),
            slots: BTreeMap::new(),
            fixed_index_lag: None,
            unreadable: Vec::new(),
            scripts: Vec::new(),
            provider_slowness: Duration::ZERO,
            slow_sources: BTreeMap::new(),
            hanging_ids: Vec::new(),
            mood: Mood::Well,
            shop_answer: None,
            shop: BTreeMap::new(),
            shop_orders: BTreeMap::new(),
            allows_redelivery: false,
            assignments: BTreeMap::new(),
            reopenings: BTreeSet::new(),
            recorded: BTreeSet::new(),
            dead_letters: Vec::new(),
            messages: Vec::new(),
            metrics: BTreeMap::new(),
            counts: BTreeMap::new(),
            violations: Vec::new(),
            unhandled_webhooks: 0,
            clock_set_at: None,
            killings: 0,
            shipped_on: BTreeMap::new(),
            changed_accounts: None,
            alarms: Vec::new(),
            writes: BTreeMap::new(),
            holdings: Holdings::default(),
            queues: BTreeMap::new(),
        };
        let outside = Outside::new(start, state);
        let world = Self { outside, pool: LocalPool::new() };
        for queue in [Queue::Inbox, Queue::Outbox].repeat(INSTANCES) {
            world.spawn(world.outside.clone().consume(queue));
        }
        world.spawn(world.outside.clone().tick());
        world
    }

    /// Starts something that goes on as time passes.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.spawner().spawn_local(task).expect("the pool lives as long as the world");
    }

    /// The same, for a task that starts others.
    pub(crate) fn spawner(&self) -> LocalSpawner {
        self.pool.spawner()
    }

    /// Lets time pass until `task` is done.
    pub fn run<T: 'static>(&mut self, task: impl Future<Output = T> + 'static) -> T {
        let (sender, mut receiver) = futures::channel::oneshot::channel();
        self.spawn(task.map(|output| drop(sender.send(output))));
        loop {
            self.pool.run_until_stalled();
            if let Ok(Some(output)) = receiver.try_recv() {
                return output;
            }
            assert!(self.timeline().advance(), "the task waits for something that will never happen");
        }
    }

    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        let outside = self.outside.clone();
        self.run(async move { outside.sleep(duration).await });
    }
}

impl std::ops::Deref for World {
    type Target = Outside;

    fn deref(&self) -> &Outside {
        &self.outside
    }
}

impl Drop for World {
    /// A test fails on any broken promise that it has not taken out of the state itself.
    fn drop(&mut self) {
        self.timeline().clear();
        let violations = std::mem::take(&mut self.state().violations);
        assert!(violations.is_empty() || std::thread::panicking(), "broken promises: {violations:#?}");
    }
}
