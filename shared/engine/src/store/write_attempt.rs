//! Reading and writing an attempt.

use sika_core::{
    AttemptId,
    ledger::{
        Contradiction, PaymentRecord,
        attempt::{self, AttemptInput, AttemptRecord, Progress},
    },
};

use super::{
    Store,
    write::{MAX_CONFLICTS, Tried},
};
use crate::{error::Error, ports::Stored};

/// An attempt after a write.
pub(crate) struct WrittenAttempt {
    pub stored: Stored<AttemptRecord>,
    /// Whether it was this write that changed it.
    pub is_changed: bool,
}

impl Store {
    pub(crate) async fn read_attempt(&self, id: &AttemptId) -> Result<Option<Stored<AttemptRecord>>, Error> {
        Ok(self.ports.attempts.get(id).await?)
    }

    /// `record` beside its payments, as they now stand.
    pub(crate) async fn progress_of(&self, record: AttemptRecord) -> Result<Progress, Error> {
        let payments = self.load::<PaymentRecord>(&Vec::from_iter(record.payment_keys())).await?;
        Ok(Progress::new(record, payments.into_iter().map(|stored| stored.value).collect()))
    }

    /// Applies `input` to the attempt that has just been read as `current`.
    pub(crate) async fn write_attempt(
        &self,
        mut current: Stored<AttemptRecord>,
        input: &AttemptInput,
    ) -> Result<WrittenAttempt, Error> {
        for _ in 0..MAX_CONFLICTS {
            let Some(record) = attempt::apply(&current.value, input, self.now()) else {
                return Ok(WrittenAttempt { stored: current, is_changed: false });
            };
            let id = record.id.clone();
            let gone = || Contradiction::NoAttempt(id.to_string());
            match self.commit(Some(current), record).await? {
                Tried::Done(written) => {
                    return Ok(WrittenAttempt { stored: written.stored.ok_or_else(gone)?, is_changed: true });
                }
                Tried::Overtaken(other) => current = other.ok_or_else(gone)?,
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }
}
