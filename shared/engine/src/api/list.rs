//! `GET /v1/transactions`.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use http::StatusCode;
use serde::Serialize;
use sika_core::{
    Key, Timestamp,
    ledger::{Input, Purpose, Record},
    observation::Outcome,
    payment::Payment,
    phone,
    reply::{self, Reply},
    text,
    time::{SECOND, Window},
};
use sika_providers::{CallError, Source};

use super::{Parameters, Refusal, bad};
use crate::{Engine, Error, ports::Entry, search::Filter, write::Known};

const PARAMETERS: [&str; 10] = [
    "source",
    "status",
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

impl Engine {
    pub(super) async fn list(&self, query: Option<&str>) -> Result<Reply, Refusal> {
        let given = Parameters::parse(query, &PARAMETERS)?;
        let source = given.read("source", |name| self.settings.source(name))?;
        let bounded = |value: &str| {
            (value.len() <= text::MAX_REFERENCE_BYTES).then(|| value.to_owned()).ok_or("too long")
        };
        if let Some(key) = given.read("idempotency_key", bounded)? {
            let source = source.ok_or_else(|| bad("source", "needed with idempotency_key"))?;
            let items = self.recover(source, &key).await?.iter().map(Record::payment).collect();
            return Ok(reply::json(StatusCode::OK, &Page { items, next_cursor: None }));
        }

        // An offset's plus sign arrives as a space unless the caller encoded it.
        let time = |value: &str| value.parse::<Timestamp>().or_else(|_| value.replace(' ', "+").parse());
        let filter = Filter {
            source: source.map(|source| source.name.clone()),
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
        let found = self
            .search(&filter, given.read("cursor", cursor)?, given.read("limit", limit)?.unwrap_or(25))
            .await?;
        let items = found.records.iter().map(Record::payment).collect();
        Ok(reply::json(StatusCode::OK, &Page { items, next_cursor: found.next.as_ref().map(encode) }))
    }

    /// Asks the provider for the payment whose creation reply was lost, and records it.
    async fn recover(&self, source: &Source, idempotency_key: &str) -> Result<Option<Record>, Refusal> {
        let unsupported = || bad("idempotency_key", "only a webrabbit source with an API key can be asked");
        if !source.has_api() {
            return Err(unsupported());
        }
        let session = self.session(source, Purpose::Prompted, SECOND * 12).waiting(SECOND * 2);
        match source.provider.find_by_idempotency_key(&session.api(), idempotency_key).await {
            Ok(Some((id, seen))) => {
                let key = source.key(id);
                let is_pending = seen.outcome == Some(Outcome::Pending);
                let mut stored = self.write(&key, Known::Nothing, &Input::Listed(seen.into())).await?.stored;
                if is_pending {
                    // The merchant is waiting for this one, so it is polled like a registered payment.
                    stored = self
                        .write(&key, Known::Read(stored), &Input::ListedPrompt(Default::default()))
                        .await?
                        .stored;
                }
                Ok(stored.map(|stored| stored.value))
            }
            Ok(None) => Ok(None),
            Err(CallError::Unsupported) => Err(unsupported()),
            Err(error) => Err(Error::from(error).into()),
        }
    }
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
