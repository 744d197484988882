//! The engine's ports on DynamoDB, SQS and reqwest, and the loop that the queue-fed functions share.

pub mod batch;
mod bulk;
mod client;
pub mod item;
mod log;
mod messenger;
mod pointers;
pub mod probe;
mod queues;
mod shop;
mod store;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_config::SdkConfig;
use serde::{Deserialize, Serialize};
use sika_aws::{Error, settings::LiveSettings, sqs::SqsQueue, telemetry::Counters, variable};
use sika_core::{Timestamp, metric::Metric};
use sika_engine::{
    Engine,
    delivery::WebShop,
    ports::{Clock, Http, Metrics, Ports},
};
use sika_settings::Role;

use shop::AnyShop;

pub use client::{HttpClient, client_builder, client_builder_behind};
pub use store::DynamoStore;

/// The names of what a stack is made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resources {
    /// The stack's own name.
    pub stack: String,
    /// The DynamoDB table.
    pub table: String,
    /// The URL of the processor's queue.
    pub inbox: String,
    /// The URL of the dispatcher's queue.
    pub outbox: String,
    /// The URL of the inbox's dead-letter queue.
    pub inbox_dead: String,
    /// Where webhooks and status calls go. It is empty in a function whose stack is older than its code.
    pub url: String,
}

impl Resources {
    /// The environment through which a function learns them.
    pub fn variables(&self) -> [(&'static str, &str); 6] {
        [
            ("SIKA_STACK", &self.stack),
            ("SIKA_TABLE", &self.table),
            ("SIKA_INBOX", &self.inbox),
            ("SIKA_OUTBOX", &self.outbox),
            ("SIKA_INBOX_DEAD", &self.inbox_dead),
            ("SIKA_URL", &self.url),
        ]
    }

    fn from_variables() -> Result<Self, Error> {
        Ok(Self {
            stack: variable("SIKA_STACK")?,
            table: variable("SIKA_TABLE")?,
            inbox: variable("SIKA_INBOX")?,
            outbox: variable("SIKA_OUTBOX")?,
            inbox_dead: variable("SIKA_INBOX_DEAD")?,
            url: variable("SIKA_URL").unwrap_or_default(),
        })
    }

    /// The real ports onto these resources. Of the destinations they reach only a URL.
    pub fn ports(&self, sdk: &SdkConfig) -> Ports {
        self.ports_with(sdk, Arc::new(HttpClient::default()))
    }

    /// The same, with `http` for the calls to providers and to the shop.
    pub fn ports_with(&self, sdk: &SdkConfig, http: Arc<dyn Http>) -> Ports {
        let client = aws_sdk_sqs::Client::new(sdk);
        let queue = |url: &String| SqsQueue { client: client.clone(), url: url.clone() };
        let table = Arc::new(DynamoStore::new(sdk, &self.table));
        Ports {
            table: table.clone(),
            orders: table.clone(),
            attempts: table.clone(),
            address: self.url.clone(),
            log: table,
            queues: Arc::new(queues::SqsQueues {
                inbox: queue(&self.inbox),
                outbox: queue(&self.outbox),
                inbox_dead: queue(&self.inbox_dead),
            }),
            shop: Arc::new(WebShop { http: http.clone(), clock: Arc::new(SystemClock) }),
            http,
            messenger: Arc::new(messenger::InLog),
            clock: Arc::new(SystemClock),
            metrics: Arc::new(LoggedMetrics(Counters { stack: self.stack.clone() })),
        }
    }
}

/// `ports`, but able to send events to a queue or a bus as well.
pub fn with_every_destination(ports: Ports, sdk: &SdkConfig) -> Ports {
    Ports { shop: Arc::new(AnyShop::new(ports.shop, sdk)), ..ports }
}

/// A Lambda function's engine, kept up to date with its settings.
pub struct Function {
    role: Role,
    sdk: SdkConfig,
    resources: Resources,
    settings: LiveSettings,
    engine: Engine,
}

impl Function {
    /// Starts logging and reads the settings.
    pub async fn start(role: Role) -> Result<Self, Error> {
        sika_aws::telemetry::start();
        let (resources, sdk) = (Resources::from_variables()?, sika_aws::sdk::for_function()?);
        let settings = LiveSettings::load(&sdk, &resources.stack, role).await?;
        let engine = Engine::new(resources.ports(&sdk), settings.current().await);
        Ok(Self { role, sdk, resources, settings, engine })
    }

    /// The same function, able to send events to a queue or a bus as well as to a URL.
    pub fn with_every_destination(self) -> Self {
        let ports = with_every_destination(self.engine.ports().clone(), &self.sdk);
        self.with_ports(ports)
    }

    /// The same function, which sends the daily message to the stack's alarm topic. `sika dev` has none.
    pub fn with_alarm_topic(self) -> Self {
        let Ok(arn) = variable("SIKA_ALARM_TOPIC") else { return self };
        let topic = messenger::Topic { sdk: self.sdk.clone(), arn, stack: self.resources.stack.clone() };
        let ports = Ports { messenger: Arc::new(topic), ..self.engine.ports().clone() };
        self.with_ports(ports)
    }

    fn with_ports(self, ports: Ports) -> Self {
        Self { engine: Engine::new(ports, Arc::new(self.engine.settings().clone())), ..self }
    }

    /// The engine for one invocation.
    pub async fn engine(&self) -> Engine {
        self.engine.with_settings(self.settings.current().await)
    }

    /// The consumer of the queue that feeds this function.
    pub fn consumer(&self) -> batch::Consumer {
        batch::Consumer::new(&self.sdk, &self.resources, self.role)
    }
}

struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        sika_aws::now()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    /// From the operating system: a generator seeded by the time could give two functions the same versions.
    fn random(&self) -> u64 {
        getrandom::u64().expect("the operating system has a source of random numbers")
    }
}

struct LoggedMetrics(Counters);

impl Metrics for LoggedMetrics {
    fn count(&self, metric: Metric) {
        self.0.count(metric);
    }
}
