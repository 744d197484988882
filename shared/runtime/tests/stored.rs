//! What each released format stored must open whole. A fixture is never edited: a new format adds a folder.

use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use serde_json::Value;
use sika_core::message::Message;
use sika_runtime::item::{Item, from_record, to_record};

fn items() -> Vec<Item> {
    let text = include_str!("../../../tests/fixtures/stored/v1/items.json");
    let attribute = |value: &Value| match (value["S"].as_str(), value["N"].as_str()) {
        (Some(text), _) => S(text.into()),
        (_, number) => N(number.expect("a string or a number").into()),
    };
    let items: Vec<serde_json::Map<String, Value>> = serde_json::from_str(text).expect("JSON");
    items
        .iter()
        .map(|item| item.iter().map(|(name, value)| (name.clone(), attribute(value))).collect())
        .collect()
}

#[test]
fn format_1_items_are_read_and_written_back_with_nothing_lost() {
    let records: Vec<_> = items().iter().map(|item| to_record(item).unwrap()).collect();
    for (stored, mut old) in records.iter().zip(items()) {
        let mut new = from_record(stored);
        assert_eq!(&to_record(&new).unwrap(), stored);
        for item in [&mut old, &mut new] {
            item.retain(|name, _| name != "record" && name != "format");
        }
        assert_eq!(new, old, "its keys, indexes and expiry stay as they were");
    }
    let balances: Vec<_> = records.iter().map(|stored| stored.value.payment().balance_minor).collect();
    assert_eq!(balances, [0, 0, 60, 10_000, 10_000].map(Some));
}

#[test]
fn format_1_messages_are_read_whole() {
    for line in include_str!("../../../tests/fixtures/stored/v1/messages.jsonl").lines() {
        assert_eq!(Message::decode(line).unwrap().encode(), line);
    }
}

#[test]
fn a_later_format_is_refused_rather_than_half_read() {
    let mut item = items().remove(0);
    item.insert("format".into(), N("3".into()));
    assert!(to_record(&item).unwrap_err().0.contains("format 3"));
    assert!(Message::decode(r#"{"format":2,"kind":"new"}"#).unwrap_err().to_string().contains("format 2"));
}
