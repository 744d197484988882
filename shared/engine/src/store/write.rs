//! The one write path: read, apply, put on condition, apply again on conflict, then hint at whatever became due.

use sika_core::{
    Key,
    ledger::{self, Change, Concern, Context, Input, PaymentRecord, Pointer, Via},
    metric::Metric,
    time::DAY,
};
use tracing::warn;

use super::{
    Store,
    erased::Marks,
    kind::{RecordKind, StoredKind, log_about},
    owing::owe_orders,
};
use crate::{
    error::Error,
    ports::{Put, Stored},
};

/// Each conflict means that another writer succeeded, so only an extraordinary crowd reaches this.
pub(crate) const MAX_CONFLICTS: u32 = 50;

/// The result of a write.
pub struct Written<T = PaymentRecord> {
    /// The record as it now stands.
    pub stored: Option<Stored<T>>,
    /// The record as it stood, if this write changed it.
    pub replaced: Option<Option<T>>,
}

impl<T> Written<T> {
    /// The record as it now stands, without its version.
    pub fn record(self) -> Option<T> {
        self.stored.map(|stored| stored.value)
    }

    /// The record, and whether it was this write that made `holds` true.
    pub(crate) fn added(self, holds: impl Fn(&T) -> bool) -> Option<(Stored<T>, Added)> {
        let is_new = self.replaced.is_some_and(|before| !before.as_ref().is_some_and(holds));
        Some((self.stored?, if is_new { Added::Now } else { Added::Earlier }))
    }
}

/// When something that the shop sent was first recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// By this call.
    Now,
    /// By an earlier one.
    Earlier,
}

/// How one try at a write ended.
pub(crate) enum Tried<T> {
    Done(Written<T>),
    /// Another writer came first, and left this.
    Overtaken(Option<Stored<T>>),
}

impl Store {
    /// Applies `input` to the payment `key`, or to the payment that it is an alias of.
    pub(crate) async fn write(&self, key: &Key, input: &Input) -> Result<Written, Error> {
        self.write_over(key, self.read_payment(key).await?, input).await
    }

    /// The same, for a writer that has just read the payment as `current`.
    pub(crate) async fn write_over(
        &self,
        key: &Key,
        mut current: Option<Stored<PaymentRecord>>,
        input: &Input,
    ) -> Result<Written, Error> {
        let mut key = key.clone();
        for _ in 0..MAX_CONFLICTS {
            let policy = self.policy(&key);
            let context = Context {
                key: &key,
                policy: &policy,
                now: self.now(),
                jitter: self.ports.clock.random(),
                actor: self.actor.as_ref(),
            };
            let before = current.as_ref().map(|stored| &stored.value);
            let expected = current.as_ref().map(|stored| stored.version);
            current = match (ledger::apply(before, input, &context)?, expected) {
                (Change::Write(mut record), _) => {
                    Marks::of(self).keep_out_of(&mut record, before, input, &context).await?;
                    owe_orders(self, &mut record, before, policy.matching()).await;
                    // That must not hold the payment up. Its next write tries again.
                    if let Err(error) = self.store_pointer(&mut record).await {
                        warn!(source = %key.source, transaction_id = %key.transaction_id, %error, "search pointer not stored");
                    }
                    match self.commit(current, *record).await? {
                        Tried::Done(written) => return Ok(written),
                        Tried::Overtaken(other) => other,
                    }
                }
                (Change::Drop, Some(version)) => match self.ports.table.delete(&key, version).await? {
                    Put::Conflict(Some(other)) => Some(other),
                    _ => {
                        warn!(source = %key.source, transaction_id = %key.transaction_id, "dropped: the provider does not know it");
                        self.count(Metric::Dropped);
                        return Ok(Written { stored: None, replaced: None });
                    }
                },
                (Change::Redirect(payment), _) => {
                    key.transaction_id = payment;
                    self.read_payment(&key).await?
                }
                _ => {
                    let is_replay = matches!(
                        input,
                        Input::Report { via: Via::Webhook(_), .. }
                            | Input::Register(_)
                            | Input::Started(_)
                            | Input::Refund(_)
                    );
                    if let Some(record) = before.filter(|_| is_replay) {
                        self.hint_overdue_work(record).await;
                    }
                    return Ok(Written { stored: current, replaced: None });
                }
            };
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// Stores the pointer that `record` lacks, and notes that in it.
    pub(crate) async fn store_pointer(&self, record: &mut PaymentRecord) -> Result<(), Error> {
        if let Some(pointer) = Pointer::missing_for(record, DAY * self.settings.config.retention_days) {
            self.ports.table.put_pointer(&pointer).await?;
            record.note_pointer(&pointer);
        }
        Ok(())
    }

    /// Puts `record` in the place of `current`, and hints at the work that this made due.
    pub(crate) async fn commit<T: StoredKind>(
        &self,
        current: Option<Stored<T>>,
        record: T,
    ) -> Result<Tried<T>, Error> {
        let stored = Stored { value: record, version: self.ports.clock.random() };
        let expected = current.as_ref().map(|stored| stored.version);
        let put = T::records(&self.ports).put(&stored, expected).await?;
        if let Put::Conflict(other) = put.allowing_for_lost_reply(stored.version) {
            return Ok(Tried::Overtaken(other));
        }
        let before = current.map(|old| old.value);
        stored.value.report_change(before.as_ref(), self);
        self.hint_new_work(before.as_ref(), &stored.value).await;
        Ok(Tried::Done(Written { stored: Some(stored), replaced: Some(before) }))
    }

    /// Logs the events and the concerns that are new since `before`.
    pub(super) fn report<T: RecordKind>(&self, before: Option<&T>, after: &T) {
        let last_sequence =
            before.and_then(|record| record.outbox().events.last()).map_or(0, |event| event.sequence);
        for event in after.outbox().events.iter().filter(|event| event.sequence > last_sequence) {
            log_about!(info, T, after.key(), event = %event.kind, event_id = event.id, "event recorded");
        }
        let is_new =
            |concern: &&Concern| before.is_none_or(|before| before.concerns().all(|old| old != *concern));
        for concern in after.concerns().filter(is_new) {
            let kind = concern.kind.to_string();
            log_about!(warn, T, after.key(), concern = kind, detail = concern.detail, "concern raised");
            if concern.kind.is_alarming() {
                self.count(Metric::Flagged);
                self.count(Metric::ProviderTrouble);
            }
        }
    }
}
