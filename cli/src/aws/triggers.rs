//! The triggers that feed the two queues to their functions. While they are off, messages wait and none is lost.

use std::time::Duration;

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use aws_sdk_lambda::{Client, types::EventSourceMappingConfiguration};
use sika_aws::Error;
use sika_settings::Role;

use crate::system::deployment::function_name;

const FED_BY_QUEUES: [Role; 2] = [Role::Processor, Role::Dispatcher];
const SECONDS_TO_SETTLE: u32 = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
}

/// `None` while it changes.
fn position(trigger: &EventSourceMappingConfiguration) -> Option<Switch> {
    match trigger.state() {
        Some("Enabled") => Some(Switch::On),
        Some("Disabled") => Some(Switch::Off),
        _ => None,
    }
}

async fn list(client: &Client, function: &str) -> Result<Vec<EventSourceMappingConfiguration>> {
    let listed = client.list_event_source_mappings().function_name(function).send().await;
    let listed =
        listed.map_err(|error| Error::during(&format!("reading the trigger of {function}"), &error))?;
    Ok(listed.event_source_mappings.unwrap_or_default())
}

/// The functions that get nothing from their queue.
pub async fn unfed(sdk: &SdkConfig, stack: &str) -> Result<Vec<String>> {
    let (client, mut unfed) = (Client::new(sdk), Vec::new());
    for function in FED_BY_QUEUES.map(|role| function_name(stack, role)) {
        if list(&client, &function).await?.iter().all(|trigger| position(trigger) == Some(Switch::Off)) {
            unfed.push(function);
        }
    }
    Ok(unfed)
}

/// Turns both on or off, and waits until that has happened.
pub async fn turn(sdk: &SdkConfig, stack: &str, wanted: Switch) -> Result<()> {
    let client = Client::new(sdk);
    let [processor, dispatcher] =
        FED_BY_QUEUES.map(|role| turn_one(&client, function_name(stack, role), wanted));
    let (processor, dispatcher) = tokio::join!(processor, dispatcher);
    processor.and(dispatcher)
}

async fn turn_one(client: &Client, function: String, wanted: Switch) -> Result<()> {
    for _ in 0..SECONDS_TO_SETTLE {
        let triggers = list(client, &function).await?;
        let Some(trigger) = triggers.iter().find(|trigger| position(trigger) != Some(wanted)) else {
            return Ok(());
        };
        // Lambda refuses to change one that is changing.
        if position(trigger).is_some() {
            let call = client.update_event_source_mapping().set_uuid(trigger.uuid.clone());
            let updated = call.enabled(wanted == Switch::On).send().await;
            updated
                .map_err(|error| Error::during(&format!("switching the trigger of {function}"), &error))?;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    bail!("the trigger of {function} was still changing after {SECONDS_TO_SETTLE} s")
}
