//! How `sika doctor` has the deployed dispatcher send a test event, so that its role and its network are what is tested.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use serde::{Deserialize, Serialize};
use sika_engine::Engine;

use crate::batch::Consumer;

/// The payload that asks for a test event.
pub const REQUEST: &str = r#"{"test_event":true}"#;

/// What the dispatcher is invoked with: a batch from its queue, or [`REQUEST`].
#[derive(Deserialize)]
pub struct Invocation {
    #[serde(default, rename = "Records")]
    records: Vec<SqsMessage>,
    #[serde(default)]
    test_event: bool,
}

/// What it answers.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    /// To a batch.
    Batch(SqsBatchResponse),
    /// To [`REQUEST`]. `None` while delivery is off.
    Test(Option<Tested>),
}

/// How a test event fared.
#[derive(Serialize, Deserialize)]
pub struct Tested {
    /// Where it was sent, by settings that can be a minute old.
    pub destination: String,
    /// Why it was not accepted, if it was not.
    pub failure: Option<String>,
}

impl Invocation {
    /// Does what it asks for.
    pub async fn handle(self, engine: &Engine, consumer: &Consumer) -> Outcome {
        if self.test_event {
            return Outcome::Test(test(engine).await);
        }
        let mut event = SqsEvent::default();
        event.records = self.records;
        Outcome::Batch(consumer.handle(engine, event).await)
    }
}

async fn test(engine: &Engine) -> Option<Tested> {
    let destination = engine.settings().destination()?;
    let answer = engine.deliveries().send_test_event(destination).await;
    let failure = (!answer.verdict.is_acceptance()).then(|| answer.to_string());
    Some(Tested { destination: destination.to_string(), failure })
}
