//! The payments that somebody should look at.

use sika_core::{
    ledger::{Delivery, Index, Partition, Record},
    time::{DAY, Window},
};

use crate::{Engine, Error, ports::Range};

/// The most of each kind that are read.
pub const MOST: usize = 50;
/// How long a mismatch, a disagreement or an unresolved payment stays on the list.
const SHOWN_FOR_DAYS: u32 = 30;

/// Payments that need attention.
pub struct Attention {
    /// The shop has not accepted an event.
    pub undelivered: Vec<Record>,
    /// Sika cannot settle something alone.
    pub concerns: Vec<Record>,
}

impl Attention {
    /// The latest of each kind.
    pub async fn read(engine: &Engine) -> Result<Self, Error> {
        let latest = async |partition: Partition, window: Window| -> Result<Vec<Record>, Error> {
            let range = Range { newest_first: true, limit: MOST, ..Range::of(partition, window) };
            Ok(engine.pages(range).next_records().await?.unwrap_or_default())
        };
        let mut owed = latest(Partition::parked(), Window::ALWAYS).await?;
        owed.extend(latest(Partition::waiting(), Window::ALWAYS).await?);
        let undelivered = owed.into_iter().filter(is_failing);
        let recent = Window::between(Some(engine.now() - DAY * SHOWN_FOR_DAYS), None);
        let concerns = latest(Index::Attention.whole(), recent)
            .await?
            .into_iter()
            .filter(|record| record.concern().is_some());
        Ok(Self { undelivered: undelivered.collect(), concerns: concerns.collect() })
    }
}

fn is_failing(record: &Record) -> bool {
    let delivery = record.outbox.head().map(|event| event.delivery);
    matches!(delivery, Some(Delivery::Parked(_) | Delivery::Waiting { failing_since: Some(_), .. }))
}
