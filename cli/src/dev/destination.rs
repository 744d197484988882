//! Stands in for the queue or the bus that the settings name, and prints each event that is sent to it.

use serde_json::{Value, json};

/// The answer to a call of `target`, if that is one for a destination.
pub fn call(target: &str, input: &Value) -> Option<Value> {
    let print = |event: &Value| say!("{}", event.as_str().unwrap_or_default());
    // The local queues' own addresses are plain http.
    let is_on_aws = input["QueueUrl"].as_str().is_some_and(|url| url.starts_with("https://"));
    match target {
        "AmazonSQS.SendMessage" if is_on_aws => {
            print(&input["MessageBody"]);
            Some(json!({ "MessageId": "printed" }))
        }
        "AWSEvents.PutEvents" => {
            print(&input["Entries"][0]["Detail"]);
            Some(json!({ "FailedEntryCount": 0, "Entries": [{ "EventId": "printed" }] }))
        }
        "AWSEvents.DescribeEventBus" => Some(json!({ "Arn": input["Name"] })),
        _ => None,
    }
}
