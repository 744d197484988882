//! The payments that somebody should look at.

use anyhow::Result;
use sika_core::{
    ledger::{Delivery, Index, Partition, Record},
    time::{DAY, Window},
};
use sika_engine::{Engine, ports::Range};

use super::story;

/// The most of each kind that are read.
pub const MOST: usize = 50;
/// How long a mismatch, a disagreement or an unresolved payment stays on the list.
const SHOWN_FOR_DAYS: u32 = 30;

/// Payments that need attention, each with the reason.
pub struct Attention {
    /// The shop has not accepted an event.
    pub undelivered: Vec<(Record, String)>,
    /// Sika cannot settle something alone.
    pub concerns: Vec<(Record, String)>,
}

impl Attention {
    pub async fn read(engine: &Engine) -> Result<Self> {
        let latest = async |partition: Partition, window: Window| -> Result<Vec<Record>> {
            let range = Range { newest_first: true, limit: MOST, ..Range::of(partition, window) };
            Ok(engine.pages(range).next_records().await?.unwrap_or_default())
        };
        let mut owed = latest(Partition::parked(), Window::ALWAYS).await?;
        owed.extend(latest(Partition::waiting(), Window::ALWAYS).await?);
        let undelivered = owed.into_iter().filter_map(|record| {
            let state = match record.outbox.head()?.delivery {
                Delivery::Parked(_) => "parked".to_owned(),
                Delivery::Waiting { failing_since: Some(since), .. } => {
                    format!("failing since {}", story::clock(since))
                }
                _ => return None,
            };
            let reason = format!("{state}; {}", story::last_attempt(&record).unwrap_or_default());
            Some((record, reason))
        });
        let recent = Window::between(Some(engine.now() - DAY * SHOWN_FOR_DAYS), None);
        let concerns = latest(Index::Attention.whole(), recent).await?.into_iter().filter_map(|record| {
            let reason = record.concern()?.to_owned();
            Some((record, reason))
        });
        Ok(Self { undelivered: undelivered.collect(), concerns: concerns.collect() })
    }
}
