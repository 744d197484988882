//! `sika redrive`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use aws_sdk_sqs::{Client, types::MessageSystemAttributeName};
use serde_json::json;
use sika_aws::Error;
use sika_core::{
    Timestamp,
    message::{Message, Task},
};
use sika_settings::Role;
use sika_views::calendar::Calendar;

use crate::{commands::progress, project::Project, system::target};

/// The most letters held in memory from one queue in one run.
const MAX_LETTERS: usize = 1000;
/// How long letters stay hidden from others if this command is interrupted.
const HOLD_SECONDS: i32 = 300;

#[derive(clap::Args)]
pub struct Args {
    /// Only the dead letter with this id
    #[arg(long)]
    id: Option<String>,
    /// List them, and leave them where they are
    #[arg(long)]
    dry_run: bool,
    /// Delete the letter named by --id for good, instead of retrying it
    #[arg(long, requires = "id")]
    discard: bool,
    /// One letter a line as JSON, with the webhook's body
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

/// A message that has been received.
pub struct Letter {
    id: String,
    receipt: String,
    body: String,
    pub sent_at: Timestamp,
}

/// Receives up to ten messages, and hides them for `hold_seconds`.
pub async fn receive(sqs: &Client, queue: &str, hold_seconds: i32) -> Result<Vec<Letter>> {
    let call =
        sqs.receive_message().queue_url(queue).max_number_of_messages(10).visibility_timeout(hold_seconds);
    // Without a wait, SQS asks only some of its servers and can answer "none" wrongly.
    let call =
        call.wait_time_seconds(1).message_system_attribute_names(MessageSystemAttributeName::SentTimestamp);
    let messages = call
        .send()
        .await
        .map_err(|error| Error::during("reading a queue", &error))?
        .messages
        .unwrap_or_default();
    let letters = messages.into_iter().map(|message| {
        let sent_at = message
            .attributes()
            .and_then(|all| all.get(&MessageSystemAttributeName::SentTimestamp)?.parse().ok());
        Letter {
            id: message.message_id.unwrap_or_default(),
            receipt: message.receipt_handle.unwrap_or_default(),
            body: message.body.unwrap_or_default(),
            sent_at: sent_at.map_or_else(sika_aws::now, Timestamp::from_millis),
        }
    });
    Ok(letters.collect())
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let target = args.target.connect_as(project, Role::Support).await?;
    let (sqs, resources) = (Client::new(&target.sdk), &target.deployment.resources);
    let mut count = 0;
    for (dead, home) in
        [(&resources.inbox_dead, &resources.inbox), (&target.deployment.outbox_dead, &resources.outbox)]
    {
        // All are taken before any is retried, or one that fails again at once would be met a second time.
        let mut held = BTreeMap::new();
        while held.len() < MAX_LETTERS {
            let batch = receive(&sqs, dead, HOLD_SECONDS).await?;
            if batch.is_empty() {
                break;
            }
            held.extend(batch.into_iter().map(|letter| ((letter.sent_at, letter.id.clone()), letter)));
        }
        let is_chosen = |letter: &Letter| args.id.as_ref().is_none_or(|id| *id == letter.id);
        count += held
            .values()
            .filter(|letter| is_chosen(letter))
            .inspect(|letter| print(letter, args.json, &target.calendar))
            .count();

        let bar = progress(held.len());
        for letter in bar.wrap_iter(held.values()) {
            if args.dry_run || !is_chosen(letter) {
                let release = sqs
                    .change_message_visibility()
                    .queue_url(dead)
                    .receipt_handle(&letter.receipt)
                    .visibility_timeout(0);
                release.send().await.map_err(|error| Error::during("releasing a dead letter", &error))?;
                continue;
            }
            if !args.discard {
                let retry = sqs.send_message().queue_url(home).message_body(&letter.body);
                retry.send().await.map_err(|error| Error::during("retrying a dead letter", &error))?;
            }
            let delete = sqs.delete_message().queue_url(dead).receipt_handle(&letter.receipt);
            delete.send().await.map_err(|error| Error::during("deleting a dead letter", &error))?;
        }
        bar.finish_and_clear();
        if held.len() >= MAX_LETTERS {
            aside!("There may be more than these {}; run this again.", held.len());
        }
    }
    ensure!(
        count > 0 || args.id.is_none(),
        "no dead letter has that id; `sika redrive --dry-run` lists them"
    );
    let summary = match (args.dry_run, args.discard) {
        (true, _) => format!("{count} dead letter(s), left where they are."),
        (false, true) => format!("{count} dead letter(s) discarded."),
        (false, false) => format!("{count} dead letter(s) retried. Any that still fail will be back."),
    };
    if args.json {
        aside!("{summary}")
    } else {
        say!("{summary}")
    }
    Ok(())
}

fn print(letter: &Letter, as_json: bool, calendar: &Calendar) {
    let message = Message::decode(&letter.body);
    let reason = match &message {
        Ok(message) => {
            message.reason.clone().unwrap_or_else(|| "it kept failing; the function's log says why".into())
        }
        Err(error) => error.to_string(),
    };
    let (what, body) = match message.map(|message| message.task) {
        Ok(Task::Webhook(webhook)) => (
            format!("webhook to {}", webhook.source()),
            Some(String::from_utf8_lossy(webhook.body()).into_owned()),
        ),
        Ok(Task::Lookup(hint)) => (format!("lookup of {}", hint.key), None),
        Ok(Task::Deliver(hint)) => (format!("delivery of {}", hint.key), None),
        Ok(Task::CountOrder(hint)) => (format!("count of the order {}", hint.reference), None),
        Ok(Task::DeliverOrder(hint)) => (format!("delivery of the order {}", hint.reference), None),
        Ok(Task::FollowAttempt(hint)) => (format!("follow-up of the attempt {}", hint.attempt), None),
        Ok(Task::Refusal(_)) => ("note of a refused webhook".into(), None),
        Ok(Task::Tick) => ("tick".into(), None),
        Err(_) => ("message".into(), None),
    };
    if as_json {
        say!(
            "{}",
            json!({ "id": letter.id, "at": letter.sent_at, "what": what, "reason": reason, "body": body, "message": letter.body })
        );
    } else {
        say!("{}  {}  {what}: {reason}", letter.id, calendar.clock(letter.sent_at));
    }
}
