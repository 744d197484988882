//! Whether the deployed functions start and answer. No call here changes a payment.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use aws_config::SdkConfig;
use aws_sdk_lambda::{Client, primitives::Blob};
use futures::future::join_all;
use serde_json::{Value, json};
use sika_aws::Error;
use sika_core::address::is_loopback;
use sika_settings::{Role, Settings};
use url::Url;

use super::{Finding, fail, ok};
use crate::{
    failure::explain,
    system::{
        deployment::{Deployment, function_name},
        target,
    },
};

/// A new gateway can take a moment to answer.
const GATEWAY_TRIES: u32 = 4;

pub(super) async fn check(sdk: &SdkConfig, stack: &str, settings: &Settings) -> Vec<Finding> {
    let client = &Client::new(sdk);
    let check_one = |role| async move {
        let function = function_name(stack, role);
        match call(client, &function, role, settings).await {
            Ok(()) => ok(format!("the function {function} answers")),
            Err(error) => fail(
                format!("the function {function} does not answer as it should: {}", explain(&error)),
                format!(
                    "read its log, /aws/lambda/{function}; if it cannot read its settings, run `sika deploy`"
                ),
            ),
        }
    };
    join_all(settings.functions().iter().copied().map(check_one)).await
}

async fn call(client: &Client, function: &str, role: Role, settings: &Settings) -> Result<()> {
    let (event, good_statuses) = match role {
        Role::Ingest => (get("/health", json!({})), &[200][..]),
        // With a key it reads the table. For a minute after a deploy, it may not know the key yet.
        Role::Api => {
            let key =
                settings.read_keys.first().or(settings.write_keys.first()).map_or("", |key| key.expose());
            (get("/v1/transactions", json!({ "authorization": format!("Bearer {key}") })), &[200, 401][..])
        }
        Role::Checkout => (get("/pay/doctor", json!({})), &[404][..]),
        _ => (json!({ "Records": [] }), &[][..]),
    };
    let output = client.invoke().function_name(function).payload(Blob::new(event.to_string())).send().await;
    let output = output.map_err(|error| Error::during("calling it", &error))?;
    let answer: Value =
        output.payload().and_then(|bytes| serde_json::from_slice(bytes.as_ref()).ok()).unwrap_or_default();
    if let Some(kind) = output.function_error() {
        bail!("{}", answer["errorMessage"].as_str().unwrap_or(kind));
    }
    match answer["statusCode"].as_u64() {
        Some(status) => ensure!(good_statuses.contains(&status), "its answer has the status {status}"),
        None => ensure!(
            good_statuses.is_empty() && answer["batchItemFailures"] == json!([]),
            "its answer is not that of Sika's {} function",
            role.name()
        ),
    }
    Ok(())
}

/// A GET, as the gateway hands it to a function.
fn get(path: &str, headers: Value) -> Value {
    json!({
        "version": "2.0", "routeKey": "$default", "rawPath": path, "rawQueryString": "", "headers": headers,
        "isBase64Encoded": false,
        "requestContext": { "stage": "$default", "timeEpoch": 0, "http": { "method": "GET", "path": path } },
    })
}

/// Whether the stack's URL leads to ingest.
pub(super) async fn check_gateway(sdk: &SdkConfig, deployment: &Deployment) -> Finding {
    let url = &deployment.resources.url;
    // An emulator makes up a host that looks like one on AWS, and that belongs to somebody else or to nobody.
    if sdk.endpoint_url().is_some() && !Url::parse(url).is_ok_and(|url| is_loopback(&url)) {
        return ok("the stack is in an emulator, so its URL is not called");
    }
    let mut answer = ask_health(url).await;
    for _ in 1..GATEWAY_TRIES {
        if answer.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            answer = ask_health(url).await;
        }
    }
    match answer {
        Ok(()) => ok(format!("{url} leads to ingest")),
        Err(error) => fail(
            format!("{url} does not lead to ingest: {}", explain(&error)),
            "check your connection; for a domain of your own, point a CNAME at the stack's DomainTarget output",
        ),
    }
}

async fn ask_health(url: &str) -> Result<()> {
    let answer =
        target::http_client()?.get(format!("{url}/health")).timeout(Duration::from_secs(10)).send().await?;
    let status = answer.status().as_u16();
    ensure!(status == 200, "it answered {status}");
    let body: Value = serde_json::from_slice(&answer.bytes().await?).unwrap_or_default();
    ensure!(body["status"] == "ok", "something else answered");
    Ok(())
}
