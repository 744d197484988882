//! A function's settings: one SSM SecureString, read at start and checked when it is a minute old.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use aws_config::SdkConfig;
use aws_sdk_ssm::{Client, types::Parameter};
use sika_core::Timestamp;
use sika_settings::{Role, Settings};
use tracing::warn;

use crate::{Error, now};

const FRESH_FOR: Duration = Duration::from_secs(60);
/// After a failed refresh, so that an SSM outage does not slow every call.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Leaves most of a webhook's two seconds for SQS.
const REFRESH_ALLOWED: Duration = Duration::from_millis(500);

/// The name of one of a stack's parameters.
pub fn parameter_name(stack: &str, last_part: &str) -> String {
    format!("/sika/{stack}/{last_part}")
}

async fn get(client: &Client, name: &str, decrypt: bool) -> Result<Option<Parameter>, Error> {
    match client.get_parameter().name(name).with_decryption(decrypt).send().await {
        Ok(output) => Ok(output.parameter),
        Err(error) if error.as_service_error().is_some_and(|error| error.is_parameter_not_found()) => {
            Ok(None)
        }
        Err(error) => Err(Error::during(&format!("reading {name} from SSM"), &error)),
    }
}

/// A parameter's decrypted value, or `None` if there is no such parameter.
pub async fn read_parameter(client: &Client, name: &str) -> Result<Option<String>, Error> {
    Ok(get(client, name, true).await?.and_then(|parameter| parameter.value))
}

/// The last good copy of a function's settings.
pub struct LiveSettings {
    client: Client,
    name: String,
    role: Role,
    held: Mutex<Held>,
}

#[derive(Clone)]
struct Held {
    settings: Arc<Settings>,
    version: i64,
    stale_at: Timestamp,
}

impl LiveSettings {
    /// Reads `stack`'s settings for `role`. A function cannot start without them.
    pub async fn load(sdk: &SdkConfig, stack: &str, role: Role) -> Result<Self, Error> {
        let (client, name) = (Client::new(sdk), parameter_name(stack, role.name()));
        Ok(Self { held: Mutex::new(fetch(&client, &name, role).await?), client, name, role })
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The settings, refreshed first if they are old and SSM answers quickly.
    pub async fn current(&self) -> Arc<Settings> {
        let mut held = self.held().clone();
        if now() >= held.stale_at {
            let refreshed = tokio::time::timeout(REFRESH_ALLOWED, self.refresh(&held)).await;
            match refreshed.unwrap_or_else(|_| Err(Error("SSM did not answer in time".into()))) {
                Ok(fresh) => held = fresh,
                Err(error) => {
                    warn!(%error, "settings not refreshed; keeping the last good copy");
                    held.stale_at = now() + RETRY_AFTER;
                }
            }
            self.held().clone_from(&held);
        }
        held.settings
    }

    /// KMS charges for each decryption, so the version is looked at first.
    async fn refresh(&self, held: &Held) -> Result<Held, Error> {
        match get(&self.client, &self.name, false).await? {
            Some(parameter) if parameter.version == held.version => {
                Ok(Held { stale_at: now() + FRESH_FOR, ..held.clone() })
            }
            _ => fetch(&self.client, &self.name, self.role).await,
        }
    }
}

async fn fetch(client: &Client, name: &str, role: Role) -> Result<Held, Error> {
    let missing = || Error(format!("{name} is not in SSM; run `sika deploy`"));
    let parameter = get(client, name, true).await?.ok_or_else(missing)?;
    let settings = Settings::from_parameters(parameter.value.as_slice(), role);
    let settings = Arc::new(settings.map_err(|error| Error(format!("{name}: {error}")))?);
    Ok(Held { settings, version: parameter.version, stale_at: now() + FRESH_FOR })
}

#[cfg(test)]
mod tests {
    use aws_config::Region;
    use aws_sdk_ssm::config::Credentials;
    use axum::{Router, extract::State, routing::post};
    use serde_json::json;

    use super::*;

    /// The parameter's version and retention, and whether each call asked for decryption. Version 0 hangs.
    type Ssm = Arc<Mutex<(i64, u32, Vec<bool>)>>;

    async fn answer(State(ssm): State<Ssm>, call: String) -> String {
        ssm.lock().unwrap().2.push(call.contains(r#""WithDecryption":true"#));
        let (version, days, _) = ssm.lock().unwrap().clone();
        if version == 0 {
            std::future::pending::<()>().await;
        }
        let sources = json!({ "g": { "provider": "generic" } });
        let config = json!({ "mode": "test", "retention_days": days, "destination": { "deliver": false }, "sources": sources });
        json!({ "Parameter": { "Version": version, "Value": json!({ "config": config, "secrets": {} }).to_string() } }).to_string()
    }

    #[tokio::test]
    async fn a_refresh_takes_new_settings_and_outlives_bad_ones_and_a_hanging_ssm() {
        let ssm: Ssm = Arc::new(Mutex::new((1, 100, Vec::new())));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, Router::new().route("/", post(answer)).with_state(ssm.clone()))
                .into_future(),
        );
        let sdk = crate::sdk::for_endpoint(
            &endpoint,
            Region::new("local"),
            Credentials::new("a", "b", None, None, "test"),
        )
        .await;
        let live = LiveSettings::load(&sdk, "sika", Role::Processor).await.unwrap();
        assert_eq!(live.current().await.config.retention_days, 100);

        for (version, days, in_force, decryptions) in [
            (1, 100, 100, vec![false]),
            (2, 200, 200, vec![false, true]),
            (3, 1, 200, vec![false, true]),
            (0, 300, 200, vec![false]),
        ] {
            *ssm.lock().unwrap() = (version, days, Vec::new());
            live.held().stale_at = Timestamp::MIN;
            for _ in 0..2 {
                assert_eq!(live.current().await.config.retention_days, in_force);
            }
            assert_eq!(ssm.lock().unwrap().2, decryptions);
        }
    }
}
