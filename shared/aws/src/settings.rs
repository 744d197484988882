//! A function's settings: one SSM SecureString, read at start and checked when it is a minute old.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use aws_config::SdkConfig;
use aws_sdk_ssm::{Client, error::ProvideErrorMetadata, types::Parameter};
use sika_core::Timestamp;
use sika_settings::{Role, Saved, Settings};
use tracing::warn;

use crate::{Error, now};

const FRESH_FOR: Duration = Duration::from_secs(60);
/// After a failed refresh, so that an SSM outage does not slow every call.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Leaves most of a webhook's two seconds for SQS.
const REFRESH_ALLOWED: Duration = Duration::from_millis(500);
/// How long a function that is starting waits for SSM to stop throttling it. Lambda allows a start ten seconds.
const START_ALLOWED: Duration = Duration::from_secs(6);
const START_PAUSE: Duration = Duration::from_millis(200);

/// The name of one of a stack's parameters.
pub fn parameter_name(stack: &str, last_part: &str) -> String {
    format!("/sika/{stack}/{last_part}")
}

/// Where a function's settings are kept. Each format has its own name, because a function that is not yet
/// upgraded cannot start on settings of a later one.
pub fn settings_name(stack: &str, role: Role) -> String {
    parameter_name(stack, &format!("v{}/{}", sika_settings::FORMAT, role.name()))
}

/// Why a parameter was not read.
enum Unread {
    Missing,
    Throttled(Error),
    Failed(Error),
}

impl Unread {
    fn into_error(self, name: &str) -> Error {
        match self {
            Self::Missing => Error(format!("{name} is not in SSM; run `sika deploy`")),
            Self::Throttled(error) | Self::Failed(error) => error,
        }
    }
}

async fn get(client: &Client, name: &str, decrypt: bool) -> Result<Parameter, Unread> {
    let failure = match client.get_parameter().name(name).with_decryption(decrypt).send().await {
        Ok(output) => return output.parameter.ok_or(Unread::Missing),
        Err(failure) => failure,
    };
    let error = Error::during(&format!("reading {name} from SSM"), &failure);
    Err(match failure.code() {
        Some("ParameterNotFound") => Unread::Missing,
        Some("ThrottlingException") => Unread::Throttled(error),
        _ => Unread::Failed(error),
    })
}

/// A parameter's decrypted value, or `None` if there is no such parameter.
pub async fn read_parameter(client: &Client, name: &str) -> Result<Option<String>, Error> {
    match get(client, name, true).await {
        Ok(parameter) => Ok(parameter.value),
        Err(Unread::Missing) => Ok(None),
        Err(unread) => Err(unread.into_error(name)),
    }
}

/// The last good copy of a function's settings.
pub struct LiveSettings {
    origin: Origin,
    held: Mutex<Held>,
}

/// Where a function's settings come from.
struct Origin {
    client: Client,
    name: String,
    role: Role,
}

#[derive(Clone)]
struct Held {
    settings: Arc<Settings>,
    /// The version of the parameter that they were read from.
    version: i64,
    stale_at: Timestamp,
}

impl LiveSettings {
    /// Reads `stack`'s settings for `role`. A function cannot start without them.
    pub async fn load(sdk: &SdkConfig, stack: &str, role: Role) -> Result<Self, Error> {
        let origin = Origin { client: Client::new(sdk), name: settings_name(stack, role), role };
        let began = Instant::now();
        loop {
            match get(&origin.client, &origin.name, true).await {
                Ok(parameter) => return Ok(Self { held: Mutex::new(origin.hold(parameter)?), origin }),
                // Many functions start together when webhooks come in a burst.
                Err(Unread::Throttled(_)) if began.elapsed() < START_ALLOWED => {}
                Err(unread) => return Err(unread.into_error(&origin.name)),
            }
            tokio::time::sleep(START_PAUSE).await;
        }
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

    /// KMS charges for each decryption, so only a new version is decrypted.
    async fn refresh(&self, held: &Held) -> Result<Held, Error> {
        let Origin { client, name, .. } = &self.origin;
        let read = async |decrypt| get(client, name, decrypt).await.map_err(|unread| unread.into_error(name));
        if read(false).await?.version == held.version {
            return Ok(Held { stale_at: now() + FRESH_FOR, ..held.clone() });
        }
        self.origin.hold(read(true).await?)
    }
}

impl Origin {
    fn hold(&self, parameter: Parameter) -> Result<Held, Error> {
        let settings = Saved::parse(parameter.value().unwrap_or_default())
            .and_then(|saved| Settings::from_saved(saved, self.role))
            .map_err(|error| Error(format!("{}: {error}", self.name)))?;
        Ok(Held { settings: Arc::new(settings), version: parameter.version, stale_at: now() + FRESH_FOR })
    }
}

#[cfg(test)]
mod tests {
    use aws_config::Region;
    use aws_sdk_ssm::config::Credentials;
    use axum::{Router, extract::State, http::StatusCode, routing::post};
    use serde_json::{Value, json};

    use super::*;

    /// What SSM does when it is asked for a parameter.
    #[derive(Clone, Copy)]
    enum Answer {
        /// Gives this version, with this retention.
        Gives(i64, u32),
        Refuses(&'static str),
        Hangs,
    }
    use Answer::{Gives, Hangs, Refuses};

    const MISSING: Answer = Refuses("ParameterNotFound");
    const DENIED: Answer = Refuses("AccessDeniedException");

    struct Ssm {
        answer: Answer,
        /// Whether each call asked for decryption.
        decryptions: Vec<bool>,
    }

    async fn serve(State(ssm): State<Arc<Mutex<Ssm>>>, call: String) -> (StatusCode, String) {
        let call: Value = serde_json::from_str(&call).unwrap();
        let answer = {
            let mut ssm = ssm.lock().unwrap();
            ssm.decryptions.push(call["WithDecryption"] == true);
            match call["Name"].as_str().unwrap() {
                "/sika/shop/v2/processor" => ssm.answer,
                _ => MISSING,
            }
        };
        match answer {
            Gives(version, days) => {
                let sources = json!({ "g": { "provider": "generic" } });
                let config = json!({ "mode": "test", "retention_days": days, "destination": { "deliver": false }, "sources": sources });
                let value = json!({ "config": config, "secrets": {} }).to_string();
                (StatusCode::OK, json!({ "Parameter": { "Version": version, "Value": value } }).to_string())
            }
            Refuses(code) => (StatusCode::BAD_REQUEST, json!({ "__type": code }).to_string()),
            Hangs => std::future::pending().await,
        }
    }

    async fn start(answer: Answer) -> (Arc<Mutex<Ssm>>, Result<LiveSettings, Error>) {
        let ssm = Arc::new(Mutex::new(Ssm { answer, decryptions: Vec::new() }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().route("/", post(serve)).with_state(ssm.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        let credentials = Credentials::new("a", "b", None, None, "test");
        let sdk = crate::sdk::for_endpoint(&endpoint, Region::new("local"), credentials);
        (ssm, LiveSettings::load(&sdk, "shop", Role::Processor).await)
    }

    /// The retention after a refresh that has all the time it needs, which a busy machine cannot spoil.
    async fn refreshed(live: &LiveSettings) -> Option<u32> {
        let held = live.held().clone();
        *live.held() = live.refresh(&held).await.ok()?;
        Some(live.current().await.config.retention_days)
    }

    #[tokio::test]
    async fn a_refresh_decrypts_only_a_new_version() {
        let (ssm, live) = start(Gives(1, 100)).await;
        let live = live.unwrap();
        for (answer, days, decryptions) in
            [(Gives(1, 100), 100, vec![false]), (Gives(2, 200), 200, vec![false, true])]
        {
            *ssm.lock().unwrap() = Ssm { answer, decryptions: Vec::new() };
            assert_eq!(refreshed(&live).await, Some(days));
            assert_eq!(ssm.lock().unwrap().decryptions, decryptions);
        }
    }

    #[tokio::test]
    async fn the_last_good_copy_outlives_bad_settings_and_a_hanging_ssm() {
        let (ssm, live) = start(Gives(1, 100)).await;
        let live = live.unwrap();
        for answer in [Gives(2, 1), Hangs] {
            ssm.lock().unwrap().answer = answer;
            live.held().stale_at = Timestamp::MIN;
            let began = now();
            assert_eq!(live.current().await.config.retention_days, 100);
            assert!(live.held().stale_at >= began + RETRY_AFTER);
        }
    }

    #[tokio::test]
    async fn a_function_that_cannot_start_names_the_parameter_and_the_cause() {
        for (answer, cause) in [
            (MISSING, "is not in SSM"),
            (DENIED, "AccessDenied"),
            (Refuses("InternalServerError"), "InternalServerError"),
        ] {
            let error = start(answer).await.1.err().unwrap().0;
            assert!(error.contains("/sika/shop/v2/processor") && error.contains(cause), "{error}");
        }
    }
}
