//! One SQS queue.

use std::time::Duration;

use aws_sdk_sqs::{
    Client,
    types::{QueueAttributeName, SendMessageBatchRequestEntry},
};
use sika_core::message::Message;

use crate::Error;

/// A queue, by its URL.
#[derive(Clone, Debug)]
pub struct SqsQueue {
    /// The SDK's client.
    pub client: Client,
    /// The queue's URL.
    pub url: String,
}

fn seconds(duration: Duration) -> i32 {
    i32::try_from(duration.as_secs()).unwrap_or(i32::MAX)
}

impl SqsQueue {
    /// Sends one message.
    pub async fn send(&self, message: &Message, delay: Duration) -> Result<(), Error> {
        self.send_text(message.encode(), delay).await
    }

    /// Sends a body as it is.
    pub async fn send_text(&self, body: String, delay: Duration) -> Result<(), Error> {
        let call = self.client.send_message().queue_url(&self.url).message_body(body);
        call.delay_seconds(seconds(delay))
            .send()
            .await
            .map(drop)
            .map_err(|e| Error::during("sending to SQS", &e))
    }

    /// Sends up to ten small messages in one call.
    pub async fn send_batch(&self, messages: &[(Message, Duration)]) -> Result<(), Error> {
        let mut call = self.client.send_message_batch().queue_url(&self.url);
        for (id, (message, delay)) in messages.iter().enumerate() {
            let entry =
                SendMessageBatchRequestEntry::builder().id(id.to_string()).message_body(message.encode());
            call = call.entries(
                entry.delay_seconds(seconds(*delay)).build().map_err(|e| Error::during("batching", &e))?,
            );
        }
        // The call can succeed while some of its entries fail.
        match call.send().await.map_err(|e| Error::during("sending to SQS", &e))?.failed.first() {
            Some(entry) => Err(Error(format!("sending to SQS: {}", entry.code))),
            None => Ok(()),
        }
    }

    /// About how many messages are ready to be received.
    pub async fn depth(&self) -> Result<usize, Error> {
        let name = QueueAttributeName::ApproximateNumberOfMessages;
        let call = self.client.get_queue_attributes().queue_url(&self.url).attribute_names(name.clone());
        let output = call.send().await.map_err(|e| Error::during("reading a queue's depth", &e))?;
        Ok(output.attributes().and_then(|attributes| attributes.get(&name)?.parse().ok()).unwrap_or(0))
    }

    /// Makes a received message visible again after `wait`.
    pub async fn retry_after(&self, receipt: &str, wait: Duration) -> Result<(), Error> {
        let call = self.client.change_message_visibility().queue_url(&self.url).receipt_handle(receipt);
        call.visibility_timeout(seconds(wait))
            .send()
            .await
            .map(drop)
            .map_err(|e| Error::during("rescheduling", &e))
    }
}
