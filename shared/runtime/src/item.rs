//! How a record is laid out as a DynamoDB item: its deflated JSON, and beside that only what DynamoDB itself must read.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use sika_core::{
    AttemptId, Key, Reference, SourceName, Timestamp,
    attempt::Allowance,
    json,
    ledger::{FORMAT, Index, PaymentRecord, Storable, attempt::AttemptRecord, order::OrderRecord, packed},
    text,
};
use sika_engine::ports::{Entry, Loaded, PortError, Slot, Stored, UnreadableItem, Version};

/// An item's attributes.
pub type Item = HashMap<String, AttributeValue>;

/// The partition key.
pub const TRANSACTION_ID: &str = "transactionId";
/// The sort key.
pub const SOURCE: &str = "source";
/// The TTL attribute, in seconds since 1970.
pub const EXPIRES_AT: &str = "expiresAt";
/// The only attribute that an index projects, and only the index of all records does.
pub const STATUS: &str = "status";
pub(crate) const VERSION: &str = "version";
pub(crate) const FORMAT_NAME: &str = "format";
const RECORD: &str = "record";
/// The sort key of every item that is not a payment is this, or starts with it. No source has such a name.
pub(crate) const NO_SOURCE: &str = "#";
const ORDER_PREFIX: &str = "#order/";
const ATTEMPT_PREFIX: &str = "#attempt/";

/// What DynamoDB calls an index and its keys.
#[derive(Clone, Copy, Debug)]
pub struct IndexNames {
    /// The index.
    pub index: &'static str,
    /// Its string partition key.
    pub partition: &'static str,
    /// Its sort key, in milliseconds since 1970.
    pub sort: &'static str,
}

/// The names of `index`, as the template has them.
pub fn names(index: Index) -> IndexNames {
    let (index, partition, sort) = match index {
        Index::Created => ("created", "listed", "createdAt"),
        Index::Reference => ("reference", "reference", "createdAt"),
        Index::ProviderReference => ("providerReference", "providerReference", "createdAt"),
        Index::Payer => ("payer", "payer", "createdAt"),
        Index::LookupDue => ("lookupDue", "lookup", "lookupDueAt"),
        Index::DeliveryDue => ("deliveryDue", "delivery", "deliveryDueAt"),
        Index::Collected => ("collected", "collected", "collectedAt"),
        Index::Revised => ("revised", "revised", "revisedAt"),
        Index::Attention => ("attention", "attention", "attentionAt"),
    };
    IndexNames { index, partition, sort }
}

/// Where in the table and its indexes one kind of record lies.
pub trait Layout: Storable {
    /// What each of its index partitions starts with.
    const PARTITION_PREFIX: &'static str;

    /// The key attributes of the record `key`.
    fn key_of(key: &Self::Key) -> Item;

    /// The record that an item's key attributes name.
    fn key_in(item: &Item) -> Result<Self::Key, PortError>;
}

impl Layout for PaymentRecord {
    const PARTITION_PREFIX: &'static str = "";

    fn key_of(key: &Key) -> Item {
        key_attributes(key.transaction_id.to_string(), key.source.as_str())
    }

    fn key_in(item: &Item) -> Result<Key, PortError> {
        Ok(Key {
            source: string(item, SOURCE)?.parse().map_err(|_| malformed(SOURCE))?,
            transaction_id: string(item, TRANSACTION_ID)?.parse().map_err(|_| malformed(TRANSACTION_ID))?,
        })
    }
}

impl Layout for OrderRecord {
    const PARTITION_PREFIX: &'static str = "order/";

    fn key_of(reference: &Reference) -> Item {
        key_attributes(format!("{ORDER_PREFIX}{reference}"), NO_SOURCE)
    }

    fn key_in(item: &Item) -> Result<Reference, PortError> {
        key_after(ORDER_PREFIX, item)
    }
}

impl Layout for AttemptRecord {
    const PARTITION_PREFIX: &'static str = "attempt/";

    fn key_of(id: &AttemptId) -> Item {
        key_attributes(format!("{ATTEMPT_PREFIX}{id}"), NO_SOURCE)
    }

    fn key_in(item: &Item) -> Result<AttemptId, PortError> {
        key_after(ATTEMPT_PREFIX, item)
    }
}

fn key_after<K: std::str::FromStr>(prefix: &str, item: &Item) -> Result<K, PortError> {
    let key = string(item, TRANSACTION_ID)?.strip_prefix(prefix);
    key.and_then(|text| text.parse().ok()).ok_or_else(|| malformed(TRANSACTION_ID))
}

pub(crate) fn key_attributes(id: String, source: &str) -> Item {
    Item::from([(TRANSACTION_ID.into(), S(id)), (SOURCE.into(), S(source.into()))])
}

pub(crate) fn partition<T: Layout>(value: &str) -> AttributeValue {
    S(format!("{}{value}", T::PARTITION_PREFIX))
}

pub(crate) fn slot_key(source: &SourceName, slot: Slot) -> Item {
    let name = match slot {
        Slot::Budget => "#budget",
        Slot::Lists => "#lists",
        Slot::Sweep => "#sweep",
        Slot::Review => "#review",
        Slot::Firsts => "#firsts",
        Slot::Reminder => "#reminder",
        Slot::Token => "#token",
        Slot::Prompts => "#prompts",
    };
    key_attributes(format!("{name}/{source}"), NO_SOURCE)
}

pub(crate) fn is_payment(item: &Item) -> bool {
    string(item, SOURCE).is_ok_and(|source| !source.starts_with(NO_SOURCE))
}

pub(crate) fn is_order(item: &Item) -> bool {
    is_under(item, ORDER_PREFIX)
}

pub(crate) fn is_attempt(item: &Item) -> bool {
    is_under(item, ATTEMPT_PREFIX)
}

/// Whether it is one of the items whose partition key starts with `prefix`. A payment's id can start with anything.
pub(crate) fn is_under(item: &Item, prefix: &str) -> bool {
    !is_payment(item) && string(item, TRANSACTION_ID).is_ok_and(|id| id.starts_with(prefix))
}

pub(crate) fn version(version: Version) -> AttributeValue {
    S(format!("{version:016x}"))
}

pub(crate) fn expiry(at: Timestamp) -> (String, AttributeValue) {
    (EXPIRES_AT.into(), N(at.seconds().to_string()))
}

pub(crate) fn millis(at: Timestamp) -> AttributeValue {
    N(at.millis().to_string())
}

/// A slot as an item. It has the format in which its kind last changed.
pub(crate) fn from_slot(source: &SourceName, slot: Slot, stored: &Stored<String>) -> Item {
    let format =
        if matches!(slot, Slot::Lists | Slot::Firsts | Slot::Reminder | Slot::Prompts) { FORMAT } else { 2 };
    let mut item = with_document(slot_key(source, slot), format, S(stored.value.clone()), stored.version);
    item.extend((slot == Slot::Prompts).then(|| expiry(sika_aws::now() + Allowance::SPAN)));
    item
}

pub(crate) fn with_document(mut item: Item, format: u32, document: AttributeValue, stamp: Version) -> Item {
    item.insert(FORMAT_NAME.into(), N(format.to_string()));
    item.insert(VERSION.into(), version(stamp));
    item.insert(RECORD.into(), document);
    item
}

/// A record as an item.
pub fn from_record<T: Layout>(stored: &Stored<T>) -> Item {
    let record = &stored.value;
    let document = B(packed::pack(&json::to_string(record)).into());
    let mut item = with_document(T::key_of(record.key()), FORMAT, document, stored.version);
    item.insert(STATUS.into(), S(record.status().to_string()));
    item.extend(record.expires_at().map(expiry));
    for (place, at) in Index::ALL.into_iter().filter_map(|index| record.position(index)) {
        let names = names(place.index);
        item.insert(names.partition.into(), partition::<T>(&place.value));
        item.insert(names.sort.into(), millis(at));
    }
    item
}

pub(crate) fn malformed(name: &str) -> PortError {
    PortError(format!("an item's {name} attribute is missing or not what Sika wrote"))
}

pub(crate) fn string<'a>(item: &'a Item, name: &str) -> Result<&'a str, PortError> {
    item.get(name).and_then(|value| value.as_s().ok()).map(String::as_str).ok_or_else(|| malformed(name))
}

fn number(item: &Item, name: &str) -> Result<i64, PortError> {
    item.get(name).and_then(|value| value.as_n().ok()?.parse().ok()).ok_or_else(|| malformed(name))
}

/// An item of a later format is refused: writing it back would lose what this build does not know.
pub(crate) fn to_document(item: &Item) -> Result<Stored<String>, PortError> {
    let format = number(item, FORMAT_NAME)?;
    if format > FORMAT.into() {
        return Err(PortError(format!(
            "an item has format {format}, but this Sika reads format {FORMAT}; upgrade it"
        )));
    }
    let version = Version::from_str_radix(string(item, VERSION)?, 16).map_err(|_| malformed(VERSION))?;
    let value = match item.get(RECORD) {
        Some(B(bytes)) => packed::unpack(bytes.as_ref()).map_err(|_| malformed(RECORD))?,
        _ => string(item, RECORD)?.to_owned(),
    };
    Ok(Stored { value, version })
}

/// An item as a record.
pub fn to_record<T: Layout>(item: &Item) -> Result<Stored<T>, PortError> {
    let Stored { value, version } = to_document(item)?;
    let format = u32::try_from(number(item, FORMAT_NAME)?).map_err(|_| malformed(FORMAT_NAME))?;
    Ok(Stored { value: T::decode(format, &value).map_err(|error| PortError(error.to_string()))?, version })
}

/// The same, for one of several items, which must not spoil the others.
pub(crate) fn load<T: Layout>(item: &Item) -> Result<Loaded<T>, PortError> {
    let key = T::key_in(item)?;
    Ok(to_record(item).map_err(|error| UnreadableItem { key, reason: error.0 }))
}

pub(crate) fn to_entry<T: Layout>(item: &Item, names: IndexNames) -> Result<Entry<T>, PortError> {
    let status = string(item, STATUS).ok().and_then(|word| text::variant(word).ok());
    Ok(Entry { key: T::key_in(item)?, at: Timestamp::from_millis(number(item, names.sort)?), status })
}
