//! A function's settings: one SSM SecureString, read at start and again when it is a minute old.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use aws_config::SdkConfig;
use aws_sdk_ssm::Client;
use sika_core::{
    Timestamp,
    config::{Role, Settings},
};
use tracing::warn;

use crate::{Error, now, variable};

const FRESH_FOR: Duration = Duration::from_secs(60);
/// After a failed refresh, so that an SSM outage does not slow every call.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Leaves most of a webhook's two seconds for SQS.
const REFRESH_ALLOWED: Duration = Duration::from_millis(500);

/// The name of one of a stack's parameters.
pub fn parameter_name(stack: &str, last_part: &str) -> String {
    format!("/sika/{stack}/{last_part}")
}

/// A parameter's decrypted value, or `None` if there is no such parameter.
pub async fn read_parameter(client: &Client, name: &str) -> Result<Option<String>, Error> {
    match client.get_parameter().name(name).with_decryption(true).send().await {
        Ok(output) => Ok(output.parameter.and_then(|parameter| parameter.value)),
        Err(error) if error.as_service_error().is_some_and(|error| error.is_parameter_not_found()) => {
            Ok(None)
        }
        Err(error) => Err(Error::during(&format!("reading {name} from SSM"), &error)),
    }
}

/// The last good copy of a function's settings.
pub struct LiveSettings {
    client: Client,
    name: String,
    role: Role,
    held: Mutex<(Arc<Settings>, Timestamp)>,
}

impl LiveSettings {
    /// Reads the settings of the stack that `SIKA_STACK` names. A function cannot start without them.
    pub async fn load(sdk: &SdkConfig, role: Role) -> Result<Self, Error> {
        let (client, name) = (Client::new(sdk), parameter_name(&variable("SIKA_STACK")?, role.name()));
        let settings = fetch(&client, &name, role).await?;
        Ok(Self { client, name, role, held: Mutex::new((settings, now() + FRESH_FOR)) })
    }

    fn held(&self) -> MutexGuard<'_, (Arc<Settings>, Timestamp)> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The settings, refreshed first if they are old and SSM answers quickly.
    pub async fn current(&self) -> Arc<Settings> {
        let (settings, stale_at) = self.held().clone();
        if now() < stale_at {
            return settings;
        }
        let refreshed =
            tokio::time::timeout(REFRESH_ALLOWED, fetch(&self.client, &self.name, self.role)).await;
        let held = match refreshed.unwrap_or_else(|_| Err(Error("SSM did not answer in time".into()))) {
            Ok(settings) => (settings, now() + FRESH_FOR),
            Err(error) => {
                warn!(%error, "settings not refreshed; keeping the last good copy");
                (settings, now() + RETRY_AFTER)
            }
        };
        self.held().clone_from(&held);
        held.0
    }
}

async fn fetch(client: &Client, name: &str, role: Role) -> Result<Arc<Settings>, Error> {
    let text = read_parameter(client, name)
        .await?
        .ok_or_else(|| Error(format!("{name} is not in SSM; run `sika deploy`")))?;
    Settings::from_parameters(&[text], role).map(Arc::new).map_err(|error| Error(format!("{name}: {error}")))
}
