//! How a pointer from an address to a payment is laid out. The pointers of an address share a partition of the table.

use std::ops::RangeInclusive;

use aws_sdk_dynamodb::types::AttributeValue::{self, N, S};
use sika_core::{
    Key, Timestamp,
    ledger::{FORMAT, Pointer, TextHash},
    time::Window,
};
use sika_engine::ports::{Entry, PortError};

use crate::item::{self, Item, NO_SOURCE};

pub(crate) fn partition(hash: &TextHash) -> String {
    format!("#term/{}", hash.as_str())
}

/// It sorts before every pointer of its millisecond.
fn time_part(at: Timestamp) -> String {
    format!("{NO_SOURCE}{:015}", at.millis())
}

fn sort_key(at: Timestamp, key: &Key) -> String {
    format!("{}/{key}", time_part(at))
}

pub(crate) fn key_of(hash: &TextHash, at: Timestamp, key: &Key) -> Item {
    item::key_attributes(partition(hash), &sort_key(at, key))
}

pub(crate) fn to_item(pointer: &Pointer) -> Item {
    let mut item = key_of(&pointer.hash, pointer.created_at, &pointer.key);
    item.insert(item::FORMAT_NAME.into(), N(FORMAT.to_string()));
    item.extend(pointer.expires_at.map(item::expiry));
    item
}

/// The sort keys of `window`, up to and including that of `after`. `None` if there are none.
pub(crate) fn range(window: Window, after: Option<&Entry>) -> Option<RangeInclusive<AttributeValue>> {
    let (first, end) = (time_part(window.from), time_part(window.to));
    let last = after.map_or(end.clone(), |entry| sort_key(entry.at, &entry.key).min(end));
    (first < last).then_some(S(first)..=S(last))
}

pub(crate) fn to_entry(item: &Item) -> Result<Entry, PortError> {
    let read = |sort_key: &str| {
        let mut parts = sort_key.strip_prefix(NO_SOURCE)?.splitn(3, '/');
        let at = Timestamp::from_millis(parts.next()?.parse().ok()?);
        let key = Key { source: parts.next()?.parse().ok()?, transaction_id: parts.next()?.parse().ok()? };
        Some(Entry { key, at, status: None })
    };
    read(item::string(item, item::SOURCE)?).ok_or_else(|| item::malformed(item::SOURCE))
}
