//! Whether work is piling up: on the queues, or among the payments and orders.

use std::time::Duration;

use anyhow::Result;
use sika_core::{
    ledger::{Index, Partition, PaymentRecord, Record, order::OrderRecord},
    time::{MINUTE, Window},
};
use sika_engine::{Engine, operator::attention::Attention, ports::Range, store::RecordKind};
use sika_views::{calendar::Calendar, story};

use super::{Finding, fail, ok, warn};
use crate::{commands::mend::redrive, system::target::Target};

const LATE: Duration = Duration::from_secs(3 * 60);

pub(super) async fn check_queues(target: &Target) -> Result<Vec<Finding>> {
    let dead = match target.dead_letters().await? {
        0 => ok("no dead letters"),
        count => fail(
            format!("{count} dead letter(s), kept for 14 days"),
            "`sika redrive --dry-run` gives the reasons; fix those, then `sika redrive`",
        ),
    };
    let inbox = &target.deployment.resources.inbox;
    let waiting = target.depth(inbox).await?;
    // SQS tells a message's age only to whoever receives it, so a few are borrowed for a second.
    let sample = if waiting > 0 {
        redrive::receive(&aws_sdk_sqs::Client::new(&target.sdk), inbox, 1).await?
    } else {
        Vec::new()
    };
    let live = match sample.iter().map(|letter| target.engine.now().since(letter.sent_at)).max() {
        Some(age) if age > LATE + MINUTE * 15 || (age > LATE && waiting > sample.len()) => fail(
            format!("{waiting} message(s) wait in the inbox, some for {} minutes", age.as_secs() / 60),
            "read the processor's log; if it shows no errors, raise the ProcessorConcurrency parameter",
        ),
        _ => ok("the inbox is keeping up"),
    };
    Ok(vec![dead, live])
}

pub(super) async fn check_ledger(target: &Target) -> Result<Vec<Finding>> {
    let (engine, mut findings) = (&target.engine, Vec::new());
    if engine.settings().destination().is_none() {
        findings.push(ok("while deliver = false, no delivery is due: any event that is owed waits"));
    }
    findings.extend(check_records::<PaymentRecord>(target, &PAYMENTS).await?);
    let any_order = Range { limit: 1, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
    if !engine.ports().orders.query(&any_order).await?.is_empty() {
        findings.extend(check_records::<OrderRecord>(target, &ORDERS).await?);
    }
    let fix = "if a later Sika wrote it, use that one; else restore it from a backup";
    findings.extend(engine.store().unreadable().into_iter().map(|item| fail(item, fix)));
    Ok(findings)
}

/// What the checks of one kind of record call things.
struct Words {
    /// The processor's work.
    work: &'static str,
    delivery: &'static str,
    /// How to deal with concerns.
    advice: &'static str,
}

const PAYMENTS: Words = Words {
    work: "lookup",
    delivery: "payment delivery",
    advice: "`sika list --attention` lists them, and `sika dismiss ID` closes one that you have dealt with",
};
const ORDERS: Words = Words {
    work: "order count",
    delivery: "order delivery",
    advice: "`sika orders --attention` lists them, and `sika dismiss --order REFERENCE` closes one that you have dealt with",
};

async fn check_records<T: RecordKind>(target: &Target, words: &Words) -> Result<Vec<Finding>> {
    let engine = &target.engine;
    let needy = Attention::<T>::new(engine.store()).all().await?;
    let mut findings =
        vec![check_overdue::<T>(engine, words.work, Index::LookupDue.whole(), "processor").await?];
    if engine.settings().destination().is_some() {
        findings.push(check_overdue::<T>(engine, words.delivery, Partition::waiting(), "dispatcher").await?);
        findings.push(check_deliveries(&needy, words, &target.calendar));
    }
    findings.push(check_concerns(&needy, words));
    Ok(findings)
}

async fn check_overdue<T: RecordKind>(
    engine: &Engine,
    work: &str,
    partition: Partition,
    function: &str,
) -> Result<Finding> {
    let late = Range { limit: 1, ..Range::of(partition, Window::between(None, Some(engine.now() - LATE))) };
    Ok(match T::records(engine.ports()).query(&late).await?.first() {
        Some(entry) => fail(
            format!(
                "the {work} of {} is {} minutes overdue",
                entry.key,
                engine.now().since(entry.at).as_secs() / 60
            ),
            format!("read the {function}'s log, and check that the tick's schedule is enabled"),
        ),
        None => ok(format!("no {work} is overdue")),
    })
}

fn check_deliveries<T: Record>(needy: &[T], words: &Words, calendar: &Calendar) -> Finding {
    let undelivered: Vec<_> = needy.iter().filter(|record| record.outbox().is_failing()).collect();
    let Some(&record) = undelivered.first() else { return ok(format!("no {} is failing", words.delivery)) };
    let (count, trouble) = (undelivered.len(), story::delivery_trouble(record, calendar));
    fail(
        format!("the shop has not accepted {count} {}(s), such as {}: {trouble}", T::NOUN, record.key()),
        "fix the shop, check that it has SIKA_DESTINATION_SECRET, then `sika redeliver --all`",
    )
}

fn check_concerns<T: Record>(needy: &[T], words: &Words) -> Finding {
    let concerns =
        || needy.iter().flat_map(|record| record.concerns().map(|concern| (record.key(), concern)));
    let Some((key, concern)) = concerns().next() else { return ok(format!("no {} has a concern", T::NOUN)) };
    let count = needy.iter().filter(|record| record.concerns().next().is_some()).count();
    warn(
        format!(
            "{count} {}(s) have {} concern(s), such as {key}: {}",
            T::NOUN,
            concerns().count(),
            concern.detail
        ),
        words.advice,
    )
}
