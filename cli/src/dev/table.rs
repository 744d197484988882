//! DynamoDB, embedded. Its own server is not used: that one answers any web page.

use std::path::Path;

use anyhow::{Context, Result};
use dynoxide::Database;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, from_value, json};
use sika_core::ledger::Index;
use sika_runtime::item;

use super::backend::aws_error;

pub const NAME: &str = "payments";

pub struct Table(Database);

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let database =
            Database::new(&path.to_string_lossy()).with_context(|| format!("opening {}", path.display()))?;
        if database.table_count()? == 0 {
            database.create_table(from_value(definition())?)?;
            let specification = json!({ "AttributeName": item::EXPIRES_AT, "Enabled": true });
            database.update_time_to_live(from_value(
                json!({ "TableName": NAME, "TimeToLiveSpecification": specification }),
            )?)?;
        }
        Ok(Self(database))
    }

    /// Deletes the payments whose retention has ended.
    pub fn expire(&self) -> Result<usize> {
        Ok(self.0.sweep_ttl()?)
    }

    /// Answers one call with its JSON output, or its JSON error.
    pub fn call(&self, action: &str, body: &[u8]) -> Result<String, String> {
        match action {
            "GetItem" => relay(body, |request| self.0.get_item(request)),
            "PutItem" => relay(body, |request| self.0.put_item(request)),
            "DeleteItem" => relay(body, |request| self.0.delete_item(request)),
            "Query" => relay(body, |request| self.0.query(request)),
            "BatchGetItem" => relay(body, |request| self.0.batch_get_item(request)),
            "Scan" => relay(body, |request| self.0.scan(request)),
            // Sika makes none of the rest. They let a person, a test or a benchmark at the table.
            "UpdateItem" => relay(body, |request| self.0.update_item(request)),
            "BatchWriteItem" => relay(body, |request| self.0.batch_write_item(request)),
            "DescribeTable" => relay(body, |request| self.0.describe_table(request)),
            _ => Err(aws_error("UnknownOperationException", action)),
        }
    }
}

fn relay<I: DeserializeOwned, O: Serialize>(
    body: &[u8],
    action: impl FnOnce(I) -> dynoxide::Result<O>,
) -> Result<String, String> {
    let input = serde_json::from_slice(body).map_err(|error| aws_error("SerializationException", error))?;
    action(input).map(|output| sika_core::json::to_string(&output)).map_err(|error| error.to_json())
}

fn definition() -> Value {
    let keys = |partition: &str, sort: &str| json!([{ "AttributeName": partition, "KeyType": "HASH" }, { "AttributeName": sort, "KeyType": "RANGE" }]);
    let mut attributes = std::collections::BTreeMap::from([(item::TRANSACTION_ID, "S"), (item::SOURCE, "S")]);
    let indexes = Index::ALL.map(|index| {
        let names = item::names(index);
        attributes.extend([(names.partition, "S"), (names.sort, "N")]);
        let projection = match index {
            Index::Created => json!({ "ProjectionType": "INCLUDE", "NonKeyAttributes": [item::STATUS] }),
            _ => json!({ "ProjectionType": "KEYS_ONLY" }),
        };
        json!({ "IndexName": names.index, "KeySchema": keys(names.partition, names.sort), "Projection": projection })
    });
    let attributes: Value = attributes
        .iter()
        .map(|(name, kind)| json!({ "AttributeName": name, "AttributeType": kind }))
        .collect();
    json!({
        "TableName": NAME, "BillingMode": "PAY_PER_REQUEST", "KeySchema": keys(item::TRANSACTION_ID, item::SOURCE),
        "AttributeDefinitions": attributes, "GlobalSecondaryIndexes": indexes,
    })
}
