//! What travels on the queues.

use serde::{Deserialize, Serialize};

use crate::{AttemptId, Key, Reference, Timestamp, json, logged::Refusal, webhook::Verified};

/// The latest format of messages.
pub const FORMAT: u32 = 3;

/// One piece of work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    /// Record a webhook. The only task that exists nowhere but on the queue.
    Webhook(Verified),
    /// Log a webhook that was refused. Only a sample of those is sent.
    Refusal(Refusal),
    /// Give a payment's order the update that it is owed, and ask the provider about the payment.
    Lookup(Hint),
    /// Send a payment's next event to the shop.
    Deliver(Hint),
    /// Count an order's payments.
    CountOrder(OrderHint),
    /// Send an order's next event to the shop.
    DeliverOrder(OrderHint),
    /// Find out what has become of an attempt.
    FollowAttempt(AttemptHint),
    /// Re-queue overdue work and sweep the providers' lists.
    Tick,
}

/// A reminder of work whose due time the table holds. It may be lost, late or repeated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    /// The payment.
    #[serde(flatten)]
    pub key: Key,
    /// The due time it was sent for. While the table agrees, the work is due whatever the reader's clock says.
    pub due: Timestamp,
}

/// The same as a [`Hint`], for an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderHint {
    /// The order.
    pub reference: Reference,
    /// The due time it was sent for.
    pub due: Timestamp,
}

/// The same as a [`Hint`], for an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptHint {
    /// The attempt.
    pub attempt: AttemptId,
    /// The due time it was sent for.
    pub due: Timestamp,
}

/// A task as it is written on a queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    format: u32,
    /// The work.
    #[serde(flatten)]
    pub task: Task,
    /// Why it is a dead letter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Why a queue message cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum InvalidMessage {
    /// It is not one of Sika's.
    #[error("not a Sika queue message (unreadable at column {0})")]
    Malformed(usize),
    /// A later Sika wrote it.
    #[error("a queue message of format {0}, but this Sika reads format {FORMAT}; upgrade it")]
    Newer(u64),
}

impl Message {
    /// Reads a queue message's body.
    pub fn decode(text: &str) -> Result<Self, InvalidMessage> {
        match serde_json::from_str::<Self>(text) {
            Ok(message) if message.format <= FORMAT => Ok(message),
            Ok(message) => Err(InvalidMessage::Newer(message.format.into())),
            Err(error) => match json::Object::parse(text.as_bytes()).ok().and_then(|o| o.count("format")) {
                Some(format) if format > FORMAT.into() => Err(InvalidMessage::Newer(format)),
                _ => Err(InvalidMessage::Malformed(error.column())),
            },
        }
    }

    /// The body to queue. SQS refuses two characters that JSON need not escape.
    pub fn encode(&self) -> String {
        json::to_string(self).replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
    }

    /// The same task, marked with why it cannot be done.
    pub fn dead(self, reason: String) -> Self {
        Self { reason: Some(reason), ..self }
    }
}

impl From<Task> for Message {
    fn from(task: Task) -> Self {
        // Each has the format in which it last changed, so a function that is not yet upgraded can still do it.
        let format = if matches!(task, Task::FollowAttempt(_)) { FORMAT } else { 2 };
        Self { format, task, reason: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_own_reason_beside_that_of_a_dead_letter() {
        let refusal = Refusal {
            source: None,
            received_at: Timestamp::MIN,
            reason: "forged".into(),
            secrets_mark: Some(7),
        };
        let message = Message::from(Task::Refusal(refusal));
        for message in [message.clone(), message.dead("throttled".into())] {
            assert_eq!(Message::decode(&message.encode()).unwrap(), message);
        }
    }

    #[test]
    fn an_id_with_characters_that_sqs_refuses_travels_escaped() {
        let key =
            Key { source: "shop".parse().unwrap(), transaction_id: "a\u{fffe}b\u{ffff}".parse().unwrap() };
        let message = Message::from(Task::Lookup(Hint { key, due: Timestamp::MIN }));
        assert!(message.encode().is_ascii());
        assert_eq!(Message::decode(&message.encode()).unwrap(), message);
    }
}
