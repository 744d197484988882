//! Reading and writing many items of the table in few calls.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use aws_sdk_dynamodb::types::{KeysAndAttributes, PutRequest, WriteRequest};
use futures::future::try_join_all;
use sika_engine::ports::PortError;

use crate::{
    DynamoStore,
    item::{self, Item},
    store::{Read, failed},
};

/// The most keys in one `BatchGetItem`.
pub(crate) const BATCH: usize = 100;
/// The most items in one `BatchWriteItem`.
const WRITE_BATCH: usize = 25;
/// The milliseconds before each try at a batch of which the last try did nothing.
const THROTTLED_PAUSES: [u64; 4] = [25, 100, 400, 1600];

/// The waits between tries at what a batch has left undone. DynamoDB also answers in part when a batch is too large,
/// so only tries that get nothing done count towards giving up.
#[derive(Default)]
struct Pauses {
    fruitless_tries: usize,
}

impl Pauses {
    /// Waits after a try at `asked` items, of which `left` were not done.
    async fn after(&mut self, asked: usize, left: usize) -> Result<(), PortError> {
        self.fruitless_tries = if left < asked { 0 } else { self.fruitless_tries + 1 };
        if left > 0 {
            let millis = THROTTLED_PAUSES.get(self.fruitless_tries.saturating_sub(1));
            let millis =
                millis.ok_or_else(|| PortError("DynamoDB: a batch was throttled five times".into()))?;
            tokio::time::sleep(Duration::from_millis(*millis)).await;
        }
        Ok(())
    }
}

/// DynamoDB refuses a batch that names an item twice, and an index lists one twice while its entry is moving.
fn each_once(mut items: Vec<Item>) -> Vec<Item> {
    let mut seen = HashSet::new();
    items.retain(|item| {
        seen.insert(
            [item::TRANSACTION_ID, item::SOURCE].map(|name| item::string(item, name).ok().map(str::to_owned)),
        )
    });
    items
}

impl DynamoStore {
    /// Writes items that nothing races for, in as few calls as possible.
    pub(crate) async fn overwrite_all(&self, items: Vec<Item>) -> Result<(), PortError> {
        let mut left = Vec::new();
        for item in each_once(items) {
            let put = PutRequest::builder().set_item(Some(item)).build().map_err(failed)?;
            left.push(WriteRequest::builder().put_request(put).build());
        }
        let mut pauses = Pauses::default();
        while !left.is_empty() {
            let batch = left.split_off(left.len().saturating_sub(WRITE_BATCH));
            let asked = batch.len();
            let output = self
                .client
                .batch_write_item()
                .request_items(&self.table, batch)
                .send()
                .await
                .map_err(failed)?;
            let unwritten: Vec<_> =
                output.unprocessed_items.into_iter().flat_map(HashMap::into_values).flatten().collect();
            pauses.after(asked, unwritten.len()).await?;
            left.extend(unwritten);
        }
        Ok(())
    }

    /// Those of the items that exist, in any order.
    pub(crate) async fn get_items(&self, keys: Vec<Item>, read: Read) -> Result<Vec<Item>, PortError> {
        let keys = each_once(keys);
        let batches = try_join_all(keys.chunks(BATCH).map(|keys| self.get_batch(keys, read))).await?;
        Ok(batches.into_iter().flatten().collect())
    }

    async fn get_batch(&self, keys: &[Item], read: Read) -> Result<Vec<Item>, PortError> {
        let mut items = Vec::new();
        let wanted = KeysAndAttributes::builder().set_keys(Some(keys.to_vec()));
        let mut wanted = wanted.consistent_read(read == Read::Latest).build().map_err(failed)?;
        let mut pauses = Pauses::default();
        loop {
            let asked = wanted.keys.len();
            let output = self
                .client
                .batch_get_item()
                .request_items(&self.table, wanted)
                .send()
                .await
                .map_err(failed)?;
            items.extend(output.responses.into_iter().flat_map(HashMap::into_values).flatten());
            match output.unprocessed_keys.and_then(|mut left| left.remove(&self.table)) {
                Some(left) if !left.keys.is_empty() => wanted = left,
                _ => return Ok(items),
            }
            pauses.after(asked, wanted.keys.len()).await?;
        }
    }
}
