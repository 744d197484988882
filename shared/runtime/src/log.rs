//! The log port, on DynamoDB.
//!
//! A payment's entries share a partition of the table, so they need no index. For the list of all entries, each source
//! and outcome has a partition of its own in the index of all records, so none can crowd out another.

use std::ops::Range;

use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use sika_core::{
    Key, SourceName, Timestamp, TransactionId,
    contact::Mark,
    json,
    ledger::{FORMAT, Index},
    logged::{LogKey, Logged, Outcome, Place},
};
use sika_engine::ports::{Log, PortError};

use crate::{
    DynamoStore,
    item::{self, Item, NO_SOURCE, malformed},
    store::Read,
};

const PREFIX: &str = "#webhook/";
const MARK_PREFIX: &str = "#erased/";
const BODY: &str = "body";

fn partition(source: Option<&SourceName>, id: Option<&TransactionId>) -> String {
    format!("{PREFIX}{}/{}", source.map_or("", SourceName::as_str), id.map_or("", TransactionId::as_str))
}

fn sort_key(place: i64) -> String {
    format!("{NO_SOURCE}{place:019}")
}

fn index_partition(source: Option<&SourceName>, outcome: Outcome) -> String {
    format!("webhook/{}/{}", source.map_or("", SourceName::as_str), outcome)
}

fn key_of(key: &LogKey) -> Item {
    item::key_attributes(partition(key.source.as_ref(), key.transaction_id.as_ref()), &sort_key(key.place.0))
}

fn mark_key(mark: &Mark) -> Item {
    item::key_attributes(format!("{MARK_PREFIX}{}", mark.0), NO_SOURCE)
}

fn to_mark(item: &Item) -> Result<(Mark, Timestamp), PortError> {
    let mark = item::string(item, item::TRANSACTION_ID)?.trim_start_matches(MARK_PREFIX);
    let seconds = item.get(item::EXPIRES_AT).and_then(|value| value.as_n().ok()?.parse().ok());
    Ok((Mark(mark.into()), Timestamp::from_seconds(seconds.ok_or_else(|| malformed(item::EXPIRES_AT))?)))
}

pub(crate) fn is_entry(item: &Item) -> bool {
    item::is_under(item, PREFIX)
}

fn key_in(item: &Item) -> Result<LogKey, PortError> {
    let names =
        item::string(item, item::TRANSACTION_ID)?.strip_prefix(PREFIX).and_then(|rest| rest.split_once('/'));
    let (source, id) = names.ok_or_else(|| malformed(item::TRANSACTION_ID))?;
    let place = item::string(item, item::SOURCE)?.trim_start_matches(NO_SOURCE).parse();
    let place = Place(place.map_err(|_| malformed(item::SOURCE))?);
    Ok(LogKey { place, source: source.parse().ok(), transaction_id: id.parse().ok() })
}

fn from_entry(entry: &Logged) -> Item {
    let names = item::names(Index::Created);
    let mut item = item::with_document(key_of(&entry.key), FORMAT, S(json::to_string(entry)), 0);
    item.extend([
        item::expiry(entry.expires_at),
        (names.partition.into(), S(index_partition(entry.key.source.as_ref(), entry.outcome))),
        (names.sort.into(), N(entry.key.place.0.to_string())),
    ]);
    item.extend(entry.body.clone().map(|body| (BODY.into(), S(body))));
    item
}

fn to_entry(item: &Item) -> Result<Logged, PortError> {
    let entry = serde_json::from_str(&item::to_document(item)?.value).map_err(|_| malformed("record"))?;
    Ok(Logged { body: item::string(item, BODY).ok().map(str::to_owned), ..entry })
}

/// One entry that cannot be read must not spoil its page, so it stands there as what it is.
pub(crate) fn read(item: &Item) -> Result<Logged, PortError> {
    let key = key_in(item)?;
    Ok(to_entry(item).unwrap_or_else(|error| Logged::damaged(key, &error.0)))
}

#[async_trait]
impl Log for DynamoStore {
    async fn put_logged(&self, entries: &[Logged]) -> Result<(), PortError> {
        match entries {
            [entry] => self.overwrite(from_entry(entry)).await,
            _ => self.overwrite_all(entries.iter().map(from_entry).collect()).await,
        }
    }

    async fn query_log(
        &self,
        source: Option<&SourceName>,
        outcome: Outcome,
        places: Range<Place>,
        limit: usize,
    ) -> Result<Vec<LogKey>, PortError> {
        let range = N(places.start.0.to_string())..=N((places.end.0 - 1).to_string());
        let items = self
            .last_items(Some(item::names(Index::Created)), index_partition(source, outcome), range, limit)
            .await?;
        items.iter().map(key_in).collect()
    }

    async fn get_logged(&self, keys: &[LogKey]) -> Result<Vec<Logged>, PortError> {
        self.get_items(keys.iter().map(key_of).collect(), Read::Latest).await?.iter().map(read).collect()
    }

    async fn put_marks(&self, marks: &[Mark], expires_at: Timestamp) -> Result<(), PortError> {
        for mut item in marks.iter().map(mark_key) {
            item.extend([item::expiry(expires_at), (item::FORMAT_NAME.into(), N(FORMAT.to_string()))]);
            self.overwrite(item).await?;
        }
        Ok(())
    }

    async fn get_marks(&self, marks: &[Mark]) -> Result<Vec<(Mark, Timestamp)>, PortError> {
        self.get_items(marks.iter().map(mark_key).collect(), Read::Latest)
            .await?
            .iter()
            .map(to_mark)
            .collect()
    }

    async fn logged_for(
        &self,
        payment: &Key,
        places: Range<Place>,
        limit: usize,
    ) -> Result<Vec<Logged>, PortError> {
        let partition = partition(Some(&payment.source), Some(&payment.transaction_id));
        let range = S(sort_key(places.start.0))..=S(sort_key(places.end.0 - 1));
        self.last_items(None, partition, range, limit).await?.iter().map(read).collect()
    }
}
