//! The data folder, and the loopback endpoint that stands in for DynamoDB, SQS, EventBridge and SSM.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, anyhow};
use aws_config::SdkConfig;
use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::post,
};
use serde_json::{Value, json};
use sika_aws::settings::{parameter_name, settings_name};
use sika_core::{Secret, json};
use sika_engine::ports::Ports;
use sika_runtime::{DynamoStore, Resources};
use sika_settings::{Saved, Settings};

use super::{
    destination,
    queue::{self, Queues},
    table::{self, Table},
};
use crate::{
    project::{random_token, read_if_there, write_private},
    serve::Port,
    system::{
        access::{Access, STACK},
        deployment::Deployment,
        history::{ANOTHER_FOLDER, Ledger, Past},
        target::{self, WRITING_ORDER},
    },
};

/// What DynamoDB allows. A batch of large webhooks is written to the log in one request.
const MAX_REQUEST_BYTES: usize = 16 * 1024 * 1024;
const SETTINGS_FILE: &str = "settings.json";

/// A data folder that no other `sika dev` is using.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn lock(path: &Path) -> Result<Self> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        if !path.exists() {
            builder.recursive(true).create(path).with_context(|| format!("creating {}", path.display()))?;
            // It holds payers' details. Being ignored also keeps its writes from restarting `cargo lambda watch`.
            fs::write(path.join(".gitignore"), "*\n")?;
        }
        let lock =
            File::create(path.join("lock")).with_context(|| format!("writing in {}", path.display()))?;
        lock.try_lock().map_err(|_| {
            anyhow!("another `sika dev` is using {}; stop it, or give --data", path.display())
        })?;
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// `settings` with their history. Refuses those that do not fit the payments in `store`.
    async fn fit(&self, settings: &Settings, store: DynamoStore) -> Result<Settings> {
        let path = self.path.join(SETTINGS_FILE);
        let saved = read_if_there(&path)?.map(|text| Saved::parse(&text)).transpose();
        let saved = saved.with_context(|| path.display().to_string())?;
        Past::recall(Ledger::InUse(store), saved, settings, ANOTHER_FOLDER).await?.admit(settings)
    }

    /// The same, and it remembers the settings that do fit.
    async fn admit(&self, settings: &Settings, store: DynamoStore) -> Result<Settings> {
        let settings = self.fit(settings, store).await?;
        write_private(&self.path.join(SETTINGS_FILE), &settings.to_saved().encode())?;
        Ok(settings)
    }
}

/// The running stand-ins.
pub struct Backend {
    pub access: Access,
    pub sdk: SdkConfig,
    pub deployment: Deployment,
    /// The settings, with the data folder's history.
    pub settings: Arc<Settings>,
    pub(super) services: Arc<Services>,
    data: DataDir,
}

pub(super) struct Services {
    pub table: Table,
    pub queues: Queues,
    /// Set once the table has been read for the settings' history.
    parameters: OnceLock<BTreeMap<String, String>>,
    key: Secret,
}

impl Backend {
    /// Opens the data folder's table and queues for a system that will answer at `url`.
    pub async fn start(data: DataDir, settings: &Settings, url: String) -> Result<Self> {
        let (access, deployment, services) = Self::serve(&data, url).await?;
        let sdk = access.sdk();
        let settings = Arc::new(data.admit(settings, DynamoStore::new(&sdk, table::NAME)).await?);
        let mut parameters =
            BTreeMap::from([(parameter_name(STACK, "resources"), json::to_string(&deployment))]);
        for role in WRITING_ORDER {
            parameters.insert(settings_name(STACK, role), settings.to_parameter(role)?);
        }
        services.parameters.get_or_init(|| parameters);
        Ok(Self { access, sdk, deployment, settings, services, data })
    }

    /// Ports onto the table and queues of `data`, with no functions behind them.
    pub async fn bare_ports(data: &DataDir) -> Result<Ports> {
        let (access, deployment, _) = Self::serve(data, String::new()).await?;
        target::ports(&deployment, &access.sdk())
    }

    /// Refuses `settings` on which `sika dev` would not start in `data`. It remembers nothing of them.
    pub async fn check_fit(data: &DataDir, settings: &Settings) -> Result<()> {
        let (access, ..) = Self::serve(data, String::new()).await?;
        data.fit(settings, DynamoStore::new(&access.sdk(), table::NAME)).await.map(drop)
    }

    async fn serve(data: &DataDir, url: String) -> Result<(Access, Deployment, Arc<Services>)> {
        let port = Port::bind(0).await?;
        let access = Access { endpoint: port.url(), key: random_token()?, config: None };
        let queue_url = |name: &str| format!("{}/{name}", access.endpoint);
        let deployment = Deployment {
            resources: Resources {
                stack: STACK.into(),
                table: table::NAME.into(),
                inbox: queue_url(queue::INBOX),
                outbox: queue_url(queue::OUTBOX),
                inbox_dead: queue_url(&queue::dead(queue::INBOX)),
                url,
            },
            outbox_dead: queue_url(&queue::dead(queue::OUTBOX)),
            architecture: std::env::consts::ARCH.into(),
        };
        let services = Arc::new(Services {
            table: Table::open(&data.path.join("payments.db"))?,
            queues: Queues::open(&data.path.join("queues.db"))?,
            parameters: OnceLock::new(),
            key: Secret::new(&access.key).context("an empty key")?,
        });
        let router = Router::new().route("/", post(answer)).layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
        port.serve(router.with_state(services.clone()));
        Ok((access, deployment, services))
    }

    /// Lets other commands find this system through its data folder.
    pub fn publish(&self, config: Option<PathBuf>) -> Result<()> {
        let access = Access { config: config.filter(|path| path.to_str().is_some()), ..self.access.clone() };
        write_private(&self.data.path.join(Access::FILE), &json::to_string(&access))
    }
}

/// An error as AWS's JSON protocols give it.
pub(super) fn aws_error(kind: &str, message: impl ToString) -> String {
    json!({ "__type": kind, "message": message.to_string() }).to_string()
}

async fn answer(State(services): State<Arc<Services>>, headers: HeaderMap, body: Bytes) -> impl IntoResponse {
    let text =
        |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let (authorization, target) = (text("authorization"), text("x-amz-target"));
    let key = authorization
        .split_once("Credential=")
        .and_then(|(_, rest)| rest.split('/').next())
        .unwrap_or_default();
    let result = if services.key.matches(key.as_bytes()) {
        let done = tokio::task::spawn_blocking(move || services.call(&target, &body)).await;
        done.unwrap_or_else(|error| Err(aws_error("InternalError", error)))
    } else {
        Err(aws_error("AccessDeniedException", "this is not the key of the running `sika dev`"))
    };
    let status = if result.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    (status, [(header::CONTENT_TYPE, "application/x-amz-json-1.0")], result.unwrap_or_else(|error| error))
}

impl Services {
    fn call(&self, target: &str, body: &[u8]) -> Result<String, String> {
        let (service, action) = target.split_once('.').unwrap_or_default();
        if service == "DynamoDB_20120810" {
            return self.table.call(action, body);
        }
        let input: Value =
            serde_json::from_slice(body).map_err(|error| aws_error("SerializationException", error))?;
        if let Some(output) = destination::call(target, &input) {
            return Ok(output.to_string());
        }
        match (service, action) {
            ("AmazonSQS", _) => self
                .queues
                .call(action, &input)
                .map(|output| output.to_string())
                .map_err(|e| aws_error("InternalError", e)),
            ("AmazonSSM", "GetParameter") => {
                match input["Name"].as_str().and_then(|name| self.parameters.get()?.get(name)) {
                    Some(value) => Ok(json!({ "Parameter": { "Value": value } }).to_string()),
                    None => Err(aws_error("ParameterNotFound", "no such parameter")),
                }
            }
            _ => Err(aws_error("UnknownOperationException", target)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_dynamodb_adapter_keeps_the_store_contract() {
        let dir = tempfile::tempdir().unwrap();
        let settings = sika_simulation::settings(|_, _| ());
        let backend =
            Backend::start(DataDir::lock(dir.path()).unwrap(), &settings, String::new()).await.unwrap();
        let table = DynamoStore::new(&backend.sdk, table::NAME);
        sika_simulation::contract::check(&table, &table, &table).await.unwrap();
    }
}
