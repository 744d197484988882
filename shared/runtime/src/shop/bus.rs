//! An EventBridge bus as the destination.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_eventbridge::{Client, error::ProvideErrorMetadata, types::PutEventsRequestEntry};
use sika_core::{Timestamp, ledger::Verdict};
use sika_engine::ports::{Outgoing, ShopAnswer};
use sika_settings::Arn;
use tokio::sync::Mutex;

use super::{failed, refused};

/// The `source` of every event.
const SOURCE: &str = "sika";
/// How long a bus that was there is taken to be there still.
const SEEN_FOR: Duration = Duration::from_secs(10);

pub(super) struct Bus {
    client: Client,
    arn: Arn,
    seen_until: Mutex<Timestamp>,
}

impl Bus {
    pub fn new(sdk: &SdkConfig, arn: &Arn) -> Self {
        Self { client: Client::new(sdk), arn: arn.clone(), seen_until: Mutex::new(Timestamp::MIN) }
    }

    pub async fn put(&self, event: Outgoing) -> ShopAnswer {
        if let Err(answer) = self.check_it_exists().await {
            return answer;
        }
        let entry = PutEventsRequestEntry::builder().event_bus_name(self.arn.to_string()).source(SOURCE);
        let entry = entry.detail(event.body_for_aws()).detail_type(event.kind).build();
        let output = match self.client.put_events().entries(entry).send().await {
            Ok(output) => output,
            Err(error) => return failed(&error),
        };
        // The call succeeds even when its entry fails.
        let result = output.entries().first();
        match result.and_then(|result| result.error_code()) {
            Some(code) => refused(code, result.and_then(|result| result.error_message())),
            None if output.failed_entry_count == 0
                && result.is_some_and(|result| result.event_id.is_some()) =>
            {
                Verdict::TakenByAws.into()
            }
            None => refused("FailedEntry", None),
        }
    }

    /// EventBridge reports success for an event to a bus that does not exist, and drops it.
    async fn check_it_exists(&self) -> Result<(), ShopAnswer> {
        let mut seen_until = self.seen_until.lock().await;
        if sika_aws::now() < *seen_until {
            return Ok(());
        }
        let describe = |name: String| self.client.describe_event_bus().name(name).send();
        let mut described = describe(self.arn.to_string()).await;
        if described.as_ref().is_err_and(|error| error.code() == Some("ResourceNotFoundException")) {
            // An emulator may know it only by its name.
            described = describe(self.arn.name().to_owned()).await;
        }
        match described {
            Ok(_) => {}
            // Another account may allow only PutEvents. That is the bus's own policy, which goes when the bus does.
            Err(error) if error.code().is_some_and(|code| code.starts_with("AccessDenied")) => {}
            Err(error) => return Err(failed(&error)),
        }
        *seen_until = sika_aws::now() + SEEN_FOR;
        Ok(())
    }
}
