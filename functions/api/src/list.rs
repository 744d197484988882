//! `GET /v1/transactions`.

use std::cmp::Reverse;

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use http::StatusCode;
use serde::Serialize;
use sika_core::{
    Key, SourceName, Timestamp,
    ledger::Record,
    payment::Payment,
    phone,
    reply::{self, Reply},
    text,
    time::Window,
};
use sika_engine::{Engine, Error, pages::Found, ports::Entry, search::Filter};
use sika_providers::CallError;

use crate::request::{Parameters, Refusal, bad};

const PARAMETERS: [&str; 11] = [
    "source",
    "status",
    "transaction_id",
    "reference",
    "provider_reference",
    "payer",
    "from",
    "to",
    "limit",
    "cursor",
    "idempotency_key",
];

#[derive(Serialize)]
struct Page {
    items: Vec<Payment>,
    next_cursor: Option<String>,
}

pub(crate) async fn list(engine: &Engine, query: Option<&str>) -> Result<Reply, Refusal> {
    let given = Parameters::parse(query, &PARAMETERS)?;
    let source = given.read("source", |name| engine.settings().source_name(name))?;
    let bounded =
        |value: &str| (value.len() <= text::MAX_REFERENCE_BYTES).then(|| value.to_owned()).ok_or("too long");
    // An offset's plus sign arrives as a space unless the caller encoded it.
    let time = |value: &str| value.parse::<Timestamp>().or_else(|_| value.replace(' ', "+").parse());
    let filter = Filter {
        source: source.cloned(),
        status: given.read("status", |word| text::variant(&word.to_lowercase()))?,
        reference: given.read("reference", bounded)?,
        provider_reference: given.read("provider_reference", bounded)?,
        payer: given
            .read("payer", |number| phone::e164(number, None).ok_or("write it like +233240000001"))?,
        window: Window::between(given.read("from", time)?, given.read("to", time)?),
    };
    if filter.window.from > filter.window.to {
        return Err(bad("from", "is after to"));
    }
    let limit =
        |value: &str| value.parse().ok().filter(|limit| (1..=100).contains(limit)).ok_or("from 1 to 100");
    let cursor = |value: &str| {
        decode(value)
            .filter(|entry| filter.window.contains(entry.at))
            .ok_or("not a next_cursor of this search")
    };
    let (after, limit) = (given.read("cursor", cursor)?, given.read("limit", limit)?.unwrap_or(25));
    let id = given.read("transaction_id", bounded)?;
    let found = match (given.read("idempotency_key", bounded)?, id) {
        (Some(_), Some(_)) => return Err(bad("transaction_id", "cannot be used with idempotency_key")),
        (Some(key), None) => page_of(recover(engine, source, &key).await?, &filter, after, limit),
        (None, Some(id)) => {
            let records = engine.find(&id, source).await?.into_iter().map(|stored| stored.value);
            page_of(records.filter(|record| record.is_confirmed()), &filter, after, limit)
        }
        (None, None) => engine.search(&filter, after, limit).await?,
    };
    let items = found.records.iter().map(Record::payment).collect();
    Ok(reply::json(StatusCode::OK, &Page { items, next_cursor: found.next.as_ref().map(encode) }))
}

/// Asks the provider for the payment that was created with `key`.
async fn recover(engine: &Engine, source: Option<&SourceName>, key: &str) -> Result<Option<Record>, Refusal> {
    let name = source.ok_or_else(|| bad("source", "needed with idempotency_key"))?;
    let source = engine.settings().source(name.as_str()).map_err(|error| bad("source", error))?;
    match engine.recover(source, key).await {
        Err(Error::Provider(CallError::Unsupported)) => {
            Err(bad("idempotency_key", "only a webrabbit source with an API key can be asked"))
        }
        found => Ok(found?),
    }
}

/// A few payments that were found without an index, filtered and paged as a search is.
fn page_of(
    records: impl IntoIterator<Item = Record>,
    filter: &Filter,
    after: Option<Entry>,
    limit: usize,
) -> Found {
    let place = |record: &Record| (record.created_at, record.key.clone());
    let after = after.map(|entry| (entry.at, entry.key));
    let mut records: Vec<Record> = records
        .into_iter()
        .filter(|record| filter.matches(record) && after.as_ref().is_none_or(|after| place(record) < *after))
        .collect();
    records.sort_by_key(|record| Reverse(place(record)));
    let has_more = records.len() > limit;
    records.truncate(limit);
    let next =
        records.last().filter(|_| has_more).map(place).map(|(at, key)| Entry { key, at, status: None });
    Found { records, next }
}

fn encode(entry: &Entry) -> String {
    URL_SAFE_NO_PAD.encode(format!("{} {} {}", entry.at.millis(), entry.key.source, entry.key.transaction_id))
}

fn decode(cursor: &str) -> Option<Entry> {
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
    let mut parts = text.splitn(3, ' ');
    let at = Timestamp::from_millis(parts.next()?.parse().ok()?);
    let key = Key { source: parts.next()?.parse().ok()?, transaction_id: parts.next()?.parse().ok()? };
    Some(Entry { key, at, status: None })
}
