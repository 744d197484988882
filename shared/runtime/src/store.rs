//! The store port, on DynamoDB.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::{
    Client,
    error::SdkError,
    operation::{delete_item::DeleteItemError, put_item::PutItemError},
    types::{AttributeValue, ReturnValuesOnConditionCheckFailure},
};
use futures::future::try_join_all;
use sika_core::{
    Key, SourceName, TransactionId,
    ledger::{PaymentRecord, Pointer, TextHash},
    time::Window,
};
use sika_engine::ports::{
    Entry, Loaded, PortError, Put, Range, Records, SCAN_PARTS, ScanPlace, Scanned, Slot, Stored, Table,
    Version,
};

use crate::{
    bulk::BATCH,
    item::{self, IndexNames, Item, Layout},
    log, pointers,
};

/// The table of payments and orders.
pub struct DynamoStore {
    pub(crate) client: Client,
    pub(crate) table: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Read {
    Latest,
    /// Half the price, and it can miss a write of the last second.
    MayLag,
}

pub(crate) fn failed(error: impl std::error::Error) -> PortError {
    PortError(sika_aws::Error::during("DynamoDB", &error).0)
}

impl DynamoStore {
    /// The table called `table`.
    pub fn new(sdk: &SdkConfig, table: &str) -> Self {
        Self { client: Client::new(sdk), table: table.to_owned() }
    }

    async fn get_item(&self, key: Item, read: Read) -> Result<Option<Item>, PortError> {
        let call = self.client.get_item().table_name(&self.table).set_key(Some(key));
        Ok(call.consistent_read(read == Read::Latest).send().await.map_err(failed)?.item)
    }

    /// Writes an item that nothing races for.
    pub(crate) async fn overwrite(&self, item: Item) -> Result<(), PortError> {
        self.client
            .put_item()
            .table_name(&self.table)
            .set_item(Some(item))
            .send()
            .await
            .map(drop)
            .map_err(failed)
    }

    /// The last `limit` items of one partition whose sort keys are within `range`, last first.
    /// With no `index`, it reads the table itself, consistently.
    pub(crate) async fn last_items(
        &self,
        index: Option<IndexNames>,
        partition: String,
        range: RangeInclusive<AttributeValue>,
        limit: usize,
    ) -> Result<Vec<Item>, PortError> {
        let (first, last) = range.into_inner();
        let call = self.client.query().table_name(&self.table).scan_index_forward(false);
        let mut items = call
            .set_index_name(index.map(|names| names.index.to_owned()))
            .consistent_read(index.is_none())
            .key_condition_expression("#partition = :partition AND #sort BETWEEN :first AND :last")
            .expression_attribute_names(
                "#partition",
                index.map_or(item::TRANSACTION_ID, |names| names.partition),
            )
            .expression_attribute_names("#sort", index.map_or(item::SOURCE, |names| names.sort))
            .expression_attribute_values(":partition", AttributeValue::S(partition))
            .expression_attribute_values(":first", first)
            .expression_attribute_values(":last", last)
            .limit(i32::try_from(limit).unwrap_or(i32::MAX))
            .into_paginator()
            .items()
            .send();
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(item) = items.try_next().await.map_err(failed)?
        {
            found.push(item);
        }
        Ok(found)
    }

    /// A failed condition brings the blocking item with it, so one call says "duplicate, and this is its state".
    async fn put_item<T>(
        &self,
        item: Item,
        expected: Option<Version>,
        read: fn(&Item) -> Result<Stored<T>, PortError>,
    ) -> Result<Put<T>, PortError> {
        let call = self.client.put_item().table_name(&self.table).set_item(Some(item));
        let call = match expected {
            None => call
                .condition_expression("attribute_not_exists(#id)")
                .expression_attribute_names("#id", item::TRANSACTION_ID),
            Some(version) => call
                .condition_expression("#version = :expected")
                .expression_attribute_names("#version", item::VERSION)
                .expression_attribute_values(":expected", item::version(version)),
        };
        let result = call
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld)
            .send()
            .await;
        match result.as_ref().err().and_then(SdkError::as_service_error) {
            Some(PutItemError::ConditionalCheckFailedException(blocked)) => {
                Ok(Put::Conflict(blocked.item().map(read).transpose()?))
            }
            _ => result.map(|_| Put::Written).map_err(failed),
        }
    }

    async fn get_records<T: Layout>(&self, keys: &[T::Key], read: Read) -> Result<Vec<Loaded<T>>, PortError> {
        let mut found = HashMap::new();
        for item in self.get_items(keys.iter().map(T::key_of).collect(), read).await? {
            found.insert(T::key_in(&item)?, item::load(&item)?);
        }
        Ok(keys.iter().filter_map(|key| found.remove(key)).collect())
    }
}

#[async_trait]
impl<T: Layout> Records<T> for DynamoStore {
    async fn get(&self, key: &T::Key) -> Result<Option<Stored<T>>, PortError> {
        self.get_item(T::key_of(key), Read::Latest).await?.as_ref().map(item::to_record).transpose()
    }

    async fn get_many(&self, keys: &[T::Key]) -> Result<Vec<Loaded<T>>, PortError> {
        self.get_records(keys, Read::Latest).await
    }

    async fn put(&self, stored: &Stored<T>, expected: Option<Version>) -> Result<Put<T>, PortError> {
        self.put_item(item::from_record(stored), expected, item::to_record).await
    }

    async fn query(&self, range: &Range<T>) -> Result<Vec<Entry<T>>, PortError> {
        let names = item::names(range.partition.index);
        let partition = item::partition::<T>(&range.partition.value);
        let mut start = range.after.as_ref().map(|entry| {
            let mut key = T::key_of(&entry.key);
            key.extend([
                (names.partition.into(), partition.clone()),
                (names.sort.into(), item::millis(entry.at)),
            ]);
            key
        });
        let mut entries = Vec::new();
        // DynamoDB ends a page at 1 MB, whatever the limit.
        while entries.len() < range.limit && range.window.from < range.window.to {
            let call = self.client.query().table_name(&self.table).index_name(names.index);
            let output = call
                .key_condition_expression("#partition = :partition AND #at BETWEEN :first AND :last")
                .expression_attribute_names("#partition", names.partition)
                .expression_attribute_names("#at", names.sort)
                .expression_attribute_values(":partition", partition.clone())
                .expression_attribute_values(":first", item::millis(range.window.from))
                .expression_attribute_values(
                    ":last",
                    item::millis(range.window.to - Duration::from_millis(1)),
                )
                .scan_index_forward(!range.newest_first)
                .limit(i32::try_from(range.limit - entries.len()).unwrap_or(i32::MAX))
                .set_exclusive_start_key(start)
                .send()
                .await
                .map_err(failed)?;
            for item in output.items() {
                match item::to_entry(item, names) {
                    Ok(entry) => entries.push(entry),
                    Err(error) => tracing::error!(index = names.index, %error, "index entry unreadable"),
                }
            }
            start = output.last_evaluated_key;
            if start.is_none() {
                break;
            }
        }
        Ok(entries)
    }
}

#[async_trait]
impl Table for DynamoStore {
    async fn find(&self, id: &TransactionId) -> Result<Vec<Stored<PaymentRecord>>, PortError> {
        let call = self.client.query().table_name(&self.table).consistent_read(true);
        let call = call
            .key_condition_expression("#id = :id")
            .expression_attribute_names("#id", item::TRANSACTION_ID)
            .expression_attribute_values(":id", AttributeValue::S(id.to_string()));
        let items = call.into_paginator().items().send().try_collect().await.map_err(failed)?;
        items.iter().filter(|item| item::is_payment(item)).map(item::to_record).collect()
    }

    async fn glance(&self, keys: &[Key]) -> Result<Vec<Loaded>, PortError> {
        self.get_records(keys, Read::MayLag).await
    }

    async fn delete(&self, key: &Key, expected: Version) -> Result<Put<PaymentRecord>, PortError> {
        let call =
            self.client.delete_item().table_name(&self.table).set_key(Some(PaymentRecord::key_of(key)));
        let call = call
            .condition_expression("#version = :expected")
            .expression_attribute_names("#version", item::VERSION)
            .expression_attribute_values(":expected", item::version(expected));
        let result = call.send().await;
        match result.as_ref().err().and_then(SdkError::as_service_error) {
            Some(DeleteItemError::ConditionalCheckFailedException(_)) => {
                Ok(Put::Conflict(Records::<PaymentRecord>::get(self, key).await?))
            }
            _ => result.map(|_| Put::Written).map_err(failed),
        }
    }

    async fn put_pointer(&self, pointer: &Pointer) -> Result<(), PortError> {
        self.overwrite(pointers::to_item(pointer)).await
    }

    async fn query_pointers(
        &self,
        hash: &TextHash,
        window: Window,
        after: Option<&Entry>,
        limit: usize,
    ) -> Result<Vec<Entry>, PortError> {
        let Some(range) = pointers::range(window, after) else { return Ok(Vec::new()) };
        let items = self.last_items(None, pointers::partition(hash), range, limit + 1).await?;
        let mut entries = items.iter().map(pointers::to_entry).collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| after.is_none_or(|after| (after.at, &after.key) != (entry.at, &entry.key)));
        entries.truncate(limit);
        Ok(entries)
    }

    async fn delete_pointers(&self, hash: &TextHash) -> Result<(), PortError> {
        loop {
            let entries = self.query_pointers(hash, Window::ALWAYS, None, BATCH).await?;
            if entries.is_empty() {
                return Ok(());
            }
            let keys = entries.iter().map(|entry| pointers::key_of(hash, entry.at, &entry.key));
            let deletes =
                keys.map(|key| self.client.delete_item().table_name(&self.table).set_key(Some(key)).send());
            try_join_all(deletes).await.map_err(failed)?;
        }
    }

    async fn scan(&self, part: u8, after: Option<ScanPlace>) -> Result<Scanned, PortError> {
        let call = self.client.scan().table_name(&self.table).consistent_read(true);
        let call = call.segment(part.into()).total_segments(SCAN_PARTS.into());
        let start = after.map(|ScanPlace(id, source)| item::key_attributes(id, &source));
        let output = call.set_exclusive_start_key(start).send().await.map_err(failed)?;
        let mut page = Scanned::default();
        for item in output.items() {
            if item::is_payment(item) {
                page.payments.push(item::load(item)?);
            } else if item::is_order(item) {
                page.orders.push(item::load(item)?);
            } else if item::is_attempt(item) {
                page.attempts.push(item::load(item)?);
            } else if log::is_entry(item) {
                page.logged.push(log::read(item)?);
            }
        }
        if let Some(key) = output.last_evaluated_key() {
            let part = |name| item::string(key, name).map(str::to_owned);
            page.next = Some(ScanPlace(part(item::TRANSACTION_ID)?, part(item::SOURCE)?));
        }
        Ok(page)
    }

    async fn get_slot(&self, source: &SourceName, slot: Slot) -> Result<Option<Stored<String>>, PortError> {
        // No call is made on a budget that was only read: the conditional write that follows decides.
        let read = if slot == Slot::Budget { Read::MayLag } else { Read::Latest };
        self.get_item(item::slot_key(source, slot), read).await?.as_ref().map(item::to_document).transpose()
    }

    async fn put_slot(
        &self,
        source: &SourceName,
        slot: Slot,
        stored: &Stored<String>,
        expected: Option<Version>,
    ) -> Result<Put<String>, PortError> {
        let item = item::from_slot(source, slot, stored);
        self.put_item(item, expected, item::to_document).await
    }
}
