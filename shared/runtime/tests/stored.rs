//! What each released format stored must open whole. A fixture is never edited: a new format adds a folder.

use std::{collections::BTreeSet, ops::RangeInclusive};

use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};
use sika_core::{
    ledger::{Delivery, FORMAT, PaymentRecord, Record, attempt::AttemptRecord, order::OrderRecord, packed},
    message::Message,
};
use sika_runtime::item::{Item, Layout, from_record, to_record};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/stored");

/// Every format that has a folder.
fn formats() -> RangeInclusive<u32> {
    1..=std::fs::read_dir(FIXTURES).expect("the fixtures").count() as u32
}

fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{path}")).expect("a fixture")
}

fn to_item(attributes: Map<String, Value>) -> Item {
    let attribute = |value: Value| match ["S", "B", "N"].map(|kind| value[kind].as_str()) {
        [Some(text), ..] => S(text.into()),
        [_, Some(bytes), _] => B(STANDARD.decode(bytes).expect("base64").into()),
        [.., number] => N(number.expect("a string, bytes or a number").into()),
    };
    attributes.into_iter().map(|(name, value)| (name, attribute(value))).collect()
}

/// The first items of format 1, which come from a ledger in test mode.
fn first_items() -> Vec<Item> {
    let items: Vec<_> = serde_json::from_str(&fixture("v1/items.json")).expect("JSON");
    items.into_iter().map(to_item).collect()
}

/// Every item in the data folder of `format`.
fn table(format: u32) -> Vec<Item> {
    let table = fixture(&format!("v{format}/dev/table.jsonl"));
    table.lines().map(|line| to_item(serde_json::from_str(line).expect("JSON"))).collect()
}

/// Those that are payments.
fn items(format: u32) -> Vec<Item> {
    table(format)
        .into_iter()
        .filter(|item| item["source"].as_s().is_ok_and(|source| !source.starts_with('#')))
        .collect()
}

/// Takes the record out of `item`. Another version of the library may deflate the same text to other bytes.
fn take_record(item: &mut Item) -> Map<String, Value> {
    let packed = item.remove("record").expect("a record");
    let text = packed::unpack(packed.as_b().expect("bytes").as_ref()).expect("a deflated record");
    serde_json::from_str(&text).expect("JSON")
}

/// A record of an earlier format may gain fields, and moves in the index of references. Nothing else may change but
/// the format's number.
fn assert_written_back_whole<T: Layout>(mut old: Item, format: u32) {
    let mut new = from_record(&to_record::<T>(&old).expect("a readable item"));
    if format < FORMAT {
        let was_indexed = old.remove("reference").is_some();
        assert!(new.remove("reference").is_some() || !was_indexed);
    }
    assert_eq!(old.remove("format"), Some(N(format.to_string())));
    assert_eq!(new.remove("format"), Some(N(FORMAT.to_string())));
    let (was, mut is) = (take_record(&mut old), take_record(&mut new));
    is.retain(|name, _| format == FORMAT || was.contains_key(name));
    assert_eq!((is, new), (was, old));
}

fn records(format: u32) -> Vec<PaymentRecord> {
    items(format)
        .iter()
        .map(|item| to_record::<PaymentRecord>(item).expect("a readable item").value)
        .collect()
}

#[test]
fn format_1_items_keep_their_keys_other_indexes_and_expiry_when_they_are_written_back() {
    for mut old in first_items().into_iter().chain(items(1)) {
        let stored = to_record::<PaymentRecord>(&old).unwrap();
        let mut new = from_record(&stored);
        assert_eq!(json!(to_record::<PaymentRecord>(&new).unwrap().value), json!(stored.value));
        assert_eq!(new.remove("reference").is_some(), old.remove("reference").is_some());
        for item in [&mut old, &mut new] {
            item.retain(|name, _| name != "record" && name != "format");
        }
        assert_eq!(new, old);
    }
}

#[test]
fn format_1_balances_are_as_they_were() {
    let balances = first_items()
        .into_iter()
        .map(|item| to_record::<PaymentRecord>(&item).unwrap().value.payment().balance_minor);
    assert_eq!(balances.collect::<Vec<_>>(), [0, 0, 60, 10_000, 10_000].map(Some));
}

#[test]
fn payments_since_format_2_are_written_back_with_nothing_lost() {
    for format in formats().skip(1) {
        items(format).into_iter().for_each(|item| assert_written_back_whole::<PaymentRecord>(item, format));
    }
}

#[test]
fn a_payment_with_one_event_takes_one_write_unit() {
    let size = |(name, value): (&String, &AttributeValue)| match value {
        S(text) | N(text) => name.len() + text.len(),
        other => name.len() + other.as_b().unwrap().as_ref().len(),
    };
    let plain = formats().skip(1).flat_map(items).map(|item| to_record::<PaymentRecord>(&item).unwrap());
    let sizes: Vec<usize> = plain
        .filter(|stored| stored.value.outbox.events.len() == 1)
        .map(|stored| from_record(&stored).iter().map(size).sum())
        .collect();
    assert!(sizes.len() > 5 && sizes.iter().all(|&size| size <= 1024), "{sizes:?}");
}

#[test]
fn orders_are_written_back_with_nothing_lost_and_their_events_have_the_bytes_that_were_sent() {
    let is_order = |item: &Item| item["transactionId"].as_s().unwrap().starts_with("#order/");
    for format in formats().skip(1) {
        let mut bodies = BTreeSet::new();
        for item in table(format).into_iter().filter(is_order) {
            let order = to_record::<OrderRecord>(&item).unwrap().value;
            bodies.extend(order.outbox.events.iter().map(|event| order.event_body(event)));
            assert_written_back_whole::<OrderRecord>(item, format);
        }
        let sent = fixture(&format!("v{format}/dev/order_events.jsonl"));
        assert_eq!(bodies, sent.lines().map(str::to_owned).collect(), "format {format}");
    }
}

#[test]
fn attempts_since_format_3_are_written_back_with_nothing_lost() {
    let is_attempt = |item: &Item| item["transactionId"].as_s().unwrap().starts_with("#attempt/");
    for format in formats().skip(2) {
        let attempts: Vec<Item> = table(format).into_iter().filter(is_attempt).collect();
        assert_eq!(attempts.len(), fixture(&format!("v{format}/dev/attempts.jsonl")).lines().count());
        attempts.into_iter().for_each(|item| assert_written_back_whole::<AttemptRecord>(item, format));
    }
}

#[test]
fn each_formats_payments_have_every_field_that_they_had() {
    for format in formats() {
        let (payments, records) = (fixture(&format!("v{format}/dev/payments.jsonl")), records(format));
        assert_eq!(payments.lines().count(), records.iter().filter(|record| record.is_confirmed()).count());
        for line in payments.lines() {
            let then: Map<String, Value> = serde_json::from_str(line).unwrap();
            let record =
                records.iter().find(|record| then["transaction_id"] == record.key.transaction_id.as_str());
            let mut now = json!(record.unwrap().payment());
            now["payer"].as_object_mut().unwrap().retain(|name, _| then["payer"].get(name).is_some());
            for (name, value) in &then {
                assert_eq!(&now[name], value, "format {format}: {name} of {line}");
            }
        }
    }
}

#[test]
fn each_formats_events_have_the_bytes_that_were_sent() {
    for format in formats() {
        let mut bodies = Vec::new();
        for record in records(format) {
            let sent = record.outbox.events.iter().filter(|event| event.delivery != Delivery::Withheld);
            bodies.extend(sent.map(|event| record.event_body(event)));
        }
        let sent = fixture(&format!("v{format}/dev/events.jsonl"));
        let mut sent: Vec<&str> = sent.lines().collect();
        sent.sort_unstable();
        bodies.sort_unstable();
        assert_eq!(bodies, sent, "format {format}");
    }
}

#[test]
fn each_formats_unfinished_work_and_concerns_are_kept() {
    for format in formats() {
        let ids = |is_such: fn(&PaymentRecord) -> bool| {
            let such = records(format).into_iter().filter(is_such);
            let mut ids: Vec<String> = such.map(|record| record.key.transaction_id.to_string()).collect();
            ids.sort();
            ids
        };
        assert_eq!(ids(|record| record.outbox.head().is_some()), ["000000000002"]);
        assert_eq!(ids(|record| record.withheld().is_some()), ["cos-9h31kq77d2"]);
        let has_concern =
            |record: &PaymentRecord| record.concerns().next().is_some() && record.withheld().is_none();
        let expected = match format {
            ..=2 => &["000000000004", "flagged"][..],
            // The two baskets are unmatched, and the push is in question.
            _ => &["000000000004", "Basket-8", "basket-9", "flagged", "ws_CO_05102026123000001700000003"],
        };
        assert_eq!(ids(has_concern), expected);
    }
}

#[test]
fn format_1_messages_are_read_whole() {
    for line in fixture("v1/messages.jsonl").lines() {
        assert_eq!(Message::decode(line).unwrap().encode(), line);
    }
}

#[test]
fn a_later_format_is_refused_rather_than_half_read() {
    let mut item = items(2).remove(0);
    item.insert("format".into(), N("4".into()));
    assert!(to_record::<PaymentRecord>(&item).unwrap_err().0.contains("format 4"));
    assert!(Message::decode(r#"{"format":4,"kind":"new"}"#).unwrap_err().to_string().contains("format 4"));
}
