//! The port to the shop, for all three kinds of destination. Only the dispatcher and `sika dev` use it, so no other
//! function links the EventBridge client.

mod bus;
mod queue;

use std::{
    collections::BTreeMap,
    error::Error,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use sika_core::{ledger::Verdict, plain};
use sika_engine::ports::{Outgoing, Shop, ShopAnswer};
use sika_settings::{Arn, Destination, Settings};

use self::{bus::Bus, queue::Queue};

/// Sends each event to whichever destination the settings then name.
pub struct AnyShop {
    web: Arc<dyn Shop>,
    sdk: SdkConfig,
    queues: Clients<Queue>,
    buses: Clients<Bus>,
}

impl AnyShop {
    /// It leaves a URL to `web`.
    pub fn new(web: Arc<dyn Shop>, sdk: &SdkConfig) -> Self {
        Self { web, sdk: sdk.clone(), queues: Clients(Mutex::default()), buses: Clients(Mutex::default()) }
    }
}

#[async_trait]
impl Shop for AnyShop {
    async fn offer(&self, to: Destination<'_>, event: Outgoing, settings: &Settings) -> ShopAnswer {
        // The SDK's own tries must end before the delivery's lease does.
        let allowed = settings.delivery_timeout();
        let answer = match to {
            Destination::Url(_) => return self.web.offer(to, event, settings).await,
            Destination::Queue(arn) => {
                tokio::time::timeout(allowed, self.queues.get(arn, &self.sdk, Queue::new).send(event)).await
            }
            Destination::Bus(arn) => {
                tokio::time::timeout(allowed, self.buses.get(arn, &self.sdk, Bus::new).put(event)).await
            }
        };
        answer.unwrap_or_else(|_| Verdict::TimedOut(allowed.as_secs()).into())
    }
}

/// A client for each ARN, built on first use.
struct Clients<T>(Mutex<BTreeMap<Arn, Arc<T>>>);

impl<T> Clients<T> {
    fn get(&self, arn: &Arn, sdk: &SdkConfig, build: fn(&SdkConfig, &Arn) -> T) -> Arc<T> {
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let client = clients.entry(arn.clone()).or_insert_with(|| {
            // A queue or a bus answers only in its own region.
            Arc::new(build(&sdk.to_builder().region(Region::new(arn.region().to_owned())).build(), arn))
        });
        client.clone()
    }
}

fn refused(code: &str, message: Option<&str>) -> ShopAnswer {
    ShopAnswer {
        words: message.unwrap_or_default().to_owned(),
        ..Verdict::RefusedByAws(code.to_owned()).into()
    }
}

fn failed<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> ShopAnswer {
    match error.code() {
        Some(code) => refused(code, error.message()),
        None => Verdict::Unreachable(plain::with_causes(error)).into(),
    }
}
