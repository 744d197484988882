//! A small durable stand-in for the SQS calls that Sika makes.

use std::{
    path::Path,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::{Value, json};
use sika_aws::now;
use sika_core::{
    Timestamp,
    message::{Message, Task},
};
use sika_engine::upkeep::retry::MAX_RECEIVES;
use tokio::sync::watch;

pub const INBOX: &str = "inbox";
pub const OUTBOX: &str = "outbox";

/// The name of `queue`'s dead-letter queue.
pub fn dead(queue: &str) -> String {
    format!("{queue}-dead")
}

/// Whether a message to `queue` only points at work that the table holds, so that one copy does as well as many.
fn is_reminder(queue: &str, body: &str) -> bool {
    [INBOX, OUTBOX].contains(&queue)
        && Message::decode(body).is_ok_and(|message| !matches!(message.task, Task::Webhook(_)))
}

/// Whether a write waits for the disk.
#[derive(Clone, Copy)]
enum Keep {
    /// It does, because nothing else holds the message.
    Surely,
    /// It does not. Losing it to a power cut only repeats a message, or loses a reminder that the next start sends again.
    Probably,
}

/// A message that has been received.
pub struct Received {
    pub id: i64,
    pub body: String,
    pub receives: u32,
    pub sent_at_millis: i64,
}

impl Received {
    pub fn attributes(&self) -> Value {
        json!({ "ApproximateReceiveCount": self.receives.to_string(), "SentTimestamp": self.sent_at_millis.to_string() })
    }
}

pub struct Queues {
    connection: Mutex<Connection>,
    /// The time of the latest call.
    used_at_millis: AtomicI64,
    /// Changes whenever a message may have become ready sooner than was known.
    pub changed: watch::Sender<()>,
}

impl Queues {
    /// Messages that were in flight become ready at once: whoever held them is gone.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).with_context(|| format!("opening {}", path.display()))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             CREATE TABLE IF NOT EXISTS messages (
                 id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, sent_at INTEGER NOT NULL,
                 ready_at INTEGER NOT NULL, receives INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL);
             CREATE INDEX IF NOT EXISTS by_readiness ON messages (queue, ready_at);
             CREATE INDEX IF NOT EXISTS by_body ON messages (queue, body) WHERE length(body) < 2000;
             UPDATE messages SET ready_at = sent_at WHERE receives > 0;",
        )?;
        let sql = "SELECT coalesce(max(sent_at), 0) FROM messages";
        let used_at_millis = AtomicI64::new(connection.query_row(sql, [], |row| row.get(0))?);
        Ok(Self { connection: Mutex::new(connection), used_at_millis, changed: watch::Sender::new(()) })
    }

    /// SQS counts delays on a clock of its own. Here a message that was sent while the computer's clock was fast
    /// would stay hidden until that time really came, so each wait moves back with the clock.
    fn follow_clock(&self, connection: &Connection) -> Result<()> {
        let (used_at, now) = (Timestamp::from_millis(self.used_at_millis.load(Ordering::Relaxed)), now());
        if used_at.is_ahead_of(now) {
            let sql = "UPDATE messages SET ready_at = max(ready_at - ?1, ?2), sent_at = min(sent_at, ?2) WHERE ready_at > ?2";
            connection.execute(sql, [used_at.millis() - now.millis(), now.millis()])?;
            self.changed.send_replace(());
        }
        self.used_at_millis.store(now.millis(), Ordering::Relaxed);
        Ok(())
    }

    fn connection(&self, keep: Keep) -> Result<MutexGuard<'_, Connection>> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let level = match keep {
            Keep::Surely => "FULL",
            Keep::Probably => "NORMAL",
        };
        connection.pragma_update(None, "synchronous", level)?;
        self.follow_clock(&connection)?;
        Ok(connection)
    }

    /// Adds a message. A reminder whose twin is still waiting only brings that forward: each start sends one for
    /// all due work, and must not multiply the backlog.
    pub fn send(&self, queue: &str, body: &str, delay: Duration) -> Result<i64> {
        let is_reminder = is_reminder(queue, body);
        let connection = self.connection(if is_reminder { Keep::Probably } else { Keep::Surely })?;
        let arguments = params![queue, body, now().millis(), (now() + delay).millis()];
        let mut twin = None;
        if is_reminder {
            // One in flight is no twin: it may be the very message whose handler is asking for a later reminder.
            let sql = "SELECT id FROM messages INDEXED BY by_body
                       WHERE queue = ?1 AND body = ?2 AND length(body) < 2000 AND (receives = 0 OR ready_at <= ?3)";
            twin = connection.prepare_cached(sql)?.query_row(&arguments[..3], |row| row.get(0)).optional()?;
        }
        let id = match twin {
            Some(id) => {
                bring_forward(&connection, id, delay)?;
                // It stands for the new one now, which has had no tries.
                connection.prepare_cached("UPDATE messages SET receives = 0 WHERE id = ?")?.execute([id])?;
                id
            }
            None => {
                let sql = "INSERT INTO messages (queue, body, sent_at, ready_at) VALUES (?, ?, ?, ?)";
                connection.prepare_cached(sql)?.insert(arguments)?
            }
        };
        self.changed.send_replace(());
        Ok(id)
    }

    /// Takes up to `most` ready messages, hiding them for `visibility`. If it fails, it has hidden none.
    pub fn receive(&self, queue: &str, most: usize, visibility: Duration) -> Result<Vec<Received>> {
        let mut connection = self.connection(Keep::Probably)?;
        let transaction = connection.transaction()?;
        let sql = "UPDATE messages SET receives = receives + 1, ready_at = ?3
                   WHERE id IN (SELECT id FROM messages WHERE queue = ?1 AND ready_at <= ?2 ORDER BY ready_at LIMIT ?4)
                   RETURNING id, body, receives, sent_at";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Received {
                id: row.get(0)?,
                body: row.get(1)?,
                receives: row.get(2)?,
                sent_at_millis: row.get(3)?,
            })
        };
        let arguments = params![queue, now().millis(), (now() + visibility).millis(), most];
        let mut messages: Vec<Received> =
            transaction.prepare_cached(sql)?.query_map(arguments, read)?.collect::<Result<_, _>>()?;
        if [INBOX, OUTBOX].contains(&queue) {
            for spent in messages.extract_if(.., |message| message.receives > MAX_RECEIVES) {
                transaction.execute(
                    "UPDATE messages SET queue = ?, ready_at = sent_at WHERE id = ?",
                    params![dead(queue), spent.id],
                )?;
            }
        }
        transaction.commit()?;
        Ok(messages)
    }

    pub fn delete(&self, id: i64) -> Result<()> {
        self.connection(Keep::Probably)?
            .prepare_cached("DELETE FROM messages WHERE id = ?")?
            .execute([id])?;
        Ok(())
    }

    pub fn retry_after(&self, id: i64, wait: Duration) -> Result<()> {
        self.connection(Keep::Probably)?
            .execute("UPDATE messages SET ready_at = ? WHERE id = ?", [(now() + wait).millis(), id])?;
        self.changed.send_replace(());
        Ok(())
    }

    /// Makes a message ready after `wait` at the latest.
    pub fn retry_within(&self, id: i64, wait: Duration) -> Result<()> {
        bring_forward(&*self.connection(Keep::Probably)?, id, wait)?;
        self.changed.send_replace(());
        Ok(())
    }

    /// How long until `queue` has a ready message, if it has any message.
    pub fn next_ready_in(&self, queue: &str) -> Result<Option<Duration>> {
        let sql = "SELECT min(ready_at) FROM messages WHERE queue = ?";
        let ready_at: Option<i64> =
            self.connection(Keep::Probably)?.prepare_cached(sql)?.query_row([queue], |row| row.get(0))?;
        Ok(ready_at.map(|millis| Timestamp::from_millis(millis).since(now())))
    }

    /// Answers one SQS call.
    pub fn call(&self, action: &str, input: &Value) -> Result<Value> {
        let text = |value: &'_ Value, name: &str| {
            value[name].as_str().map(str::to_owned).with_context(|| format!("no {name}"))
        };
        let seconds = |value: &Value, name: &str| Duration::from_secs(value[name].as_u64().unwrap_or(0));
        let url = text(input, "QueueUrl")?;
        let queue = url.rsplit('/').next().unwrap_or_default();
        let send = |entry: &Value| -> Result<Value> {
            let id = self.send(queue, &text(entry, "MessageBody")?, seconds(entry, "DelaySeconds"))?;
            Ok(json!({ "Id": entry["Id"], "MessageId": id.to_string() }))
        };
        let receipt = || Ok::<i64, anyhow::Error>(text(input, "ReceiptHandle")?.parse()?);
        Ok(match action {
            "SendMessage" => send(input)?,
            "SendMessageBatch" => {
                let sent =
                    input["Entries"].as_array().into_iter().flatten().map(send).collect::<Result<Value>>()?;
                json!({ "Successful": sent, "Failed": [] })
            }
            "ReceiveMessage" => {
                let most = input["MaxNumberOfMessages"].as_u64().unwrap_or(1) as usize;
                let messages = self.receive(queue, most, seconds(input, "VisibilityTimeout"))?.into_iter().map(|message| {
                    let id = message.id.to_string();
                    json!({ "MessageId": id, "ReceiptHandle": id, "Attributes": message.attributes(), "Body": message.body })
                });
                json!({ "Messages": messages.collect::<Value>() })
            }
            "DeleteMessage" => self.delete(receipt()?).map(|()| json!({}))?,
            "ChangeMessageVisibility" => {
                self.retry_after(receipt()?, seconds(input, "VisibilityTimeout")).map(|()| json!({}))?
            }
            "GetQueueAttributes" => {
                let sql = "SELECT count(*) FROM messages WHERE queue = ? AND ready_at <= ?";
                let ready: i64 = self.connection(Keep::Probably)?.query_row(
                    sql,
                    params![queue, now().millis()],
                    |row| row.get(0),
                )?;
                json!({ "Attributes": { "ApproximateNumberOfMessages": ready.to_string() } })
            }
            _ => bail!("`sika dev` has no SQS call {action}"),
        })
    }
}

fn bring_forward(connection: &Connection, id: i64, wait: Duration) -> Result<()> {
    let sql = "UPDATE messages SET ready_at = ?1 WHERE id = ?2 AND ready_at > ?1";
    connection.prepare_cached(sql)?.execute([(now() + wait).millis(), id])?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_in_flight_is_ready_after_a_restart_and_dead_after_its_last_receive() {
        let dir = tempfile::tempdir().unwrap();
        let open = || Queues::open(&dir.path().join("q.db")).unwrap();
        let (queues, hour) = (open(), Duration::from_secs(3600));
        queues.send(INBOX, "later", hour).unwrap();
        queues.send(INBOX, "now", Duration::ZERO).unwrap();
        assert_eq!(queues.receive(INBOX, 10, hour).unwrap().len(), 1);
        assert!(queues.receive(INBOX, 10, hour).unwrap().is_empty());

        let queues = open();
        let more =
            (0..).take_while(|_| queues.receive(INBOX, 10, Duration::ZERO).unwrap().len() == 1).count();
        assert_eq!(1 + more, 1000);
        assert_eq!(queues.receive("inbox-dead", 10, hour).unwrap()[0].body, "now");
    }

    #[test]
    fn a_message_from_a_fast_clock_waits_only_its_own_delay() {
        let dir = tempfile::tempdir().unwrap();
        let open = || Queues::open(&dir.path().join("q.db")).unwrap();
        let (queues, hour) = (open(), Duration::from_secs(3600));
        queues.send(INBOX, "now", Duration::ZERO).unwrap();
        queues.send(INBOX, "later", hour / 4).unwrap();
        let sql = "UPDATE messages SET sent_at = sent_at + 3600000, ready_at = ready_at + 3600000";
        queues.connection(Keep::Surely).unwrap().execute(sql, []).unwrap();

        let queues = open();
        let bodies: Vec<_> =
            queues.receive(INBOX, 10, hour).unwrap().into_iter().map(|ready| ready.body).collect();
        assert_eq!(bodies, ["now"]);
        assert!(queues.next_ready_in(INBOX).unwrap() <= Some(hour / 4));
    }

    #[test]
    fn a_waiting_reminder_is_kept_once_and_every_webhook_is_kept() {
        let dir = tempfile::tempdir().unwrap();
        let (queues, hour) = (Queues::open(&dir.path().join("q.db")).unwrap(), Duration::from_secs(3600));
        let hint = r#"{"format":1,"kind":"lookup","source":"a","transaction_id":"1","due":"2026-01-01"}"#;
        let webhook =
            r#"{"format":1,"kind":"webhook","source":"a","received_at":"2026-01-01","body_base64":""}"#;
        for delay in [hour, Duration::ZERO, hour] {
            queues.send(INBOX, hint, delay).unwrap();
            queues.send(INBOX, webhook, Duration::ZERO).unwrap();
        }
        let ready = || -> Vec<String> {
            queues.receive(INBOX, 10, hour).unwrap().into_iter().map(|message| message.body).collect()
        };
        assert_eq!(ready(), [hint, webhook, webhook, webhook]);

        // The first is in flight now, so this one is new.
        queues.send(INBOX, hint, Duration::ZERO).unwrap();
        assert_eq!(ready(), [hint]);
    }

    #[test]
    fn a_new_tick_is_not_taken_for_the_one_that_a_restart_cut_short() {
        let dir = tempfile::tempdir().unwrap();
        let (queues, tick) =
            (Queues::open(&dir.path().join("q.db")).unwrap(), Message::from(Task::Tick).encode());
        for _ in 0..2 {
            queues.send(INBOX, &tick, Duration::ZERO).unwrap();
            let received = queues.receive(INBOX, 10, Duration::ZERO).unwrap();
            assert_eq!(received.iter().map(|message| message.receives).collect::<Vec<_>>(), [1]);
        }
    }
}
