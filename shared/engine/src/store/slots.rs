//! The small items beside the records: budgets, tokens, and how far sweeps and reviews have come.

use serde::{Serialize, de::DeserializeOwned};
use sika_core::{SourceName, json};

use super::Store;
use crate::{
    error::Error,
    ports::{PortError, Put, Slot, Stored, Version},
};

impl Store {
    /// A piece of a source's state.
    pub(crate) async fn read_slot<T: DeserializeOwned>(
        &self,
        source: &SourceName,
        slot: Slot,
    ) -> Result<Option<Stored<T>>, Error> {
        let Some(stored) = self.ports.table.get_slot(source, slot).await? else { return Ok(None) };
        let unreadable = |error| PortError(format!("the {slot:?} item of {source} is unreadable: {error}"));
        Ok(Some(Stored {
            value: serde_json::from_str(&stored.value).map_err(unreadable)?,
            version: stored.version,
        }))
    }

    /// Gives the version that it wrote, or `None` if somebody else has written since `expected`.
    pub(crate) async fn write_slot(
        &self,
        source: &SourceName,
        slot: Slot,
        value: &impl Serialize,
        expected: Option<Version>,
    ) -> Result<Option<Version>, Error> {
        let item = Stored { value: json::to_string(value), version: self.ports.clock.random() };
        let put = self.ports.table.put_slot(source, slot, &item, expected).await?;
        Ok((put.allowing_for_lost_reply(item.version) == Put::Written).then_some(item.version))
    }
}

/// The name under which a slot is kept that belongs to no one source.
pub(crate) fn all_sources() -> SourceName {
    "all".parse().expect("a valid name")
}
