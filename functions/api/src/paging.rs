//! What the lists share: a range of time, a limit and a cursor.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use http::StatusCode;
use serde::Serialize;
use sika_core::{
    Key, Reference, Timestamp,
    reply::{self, Reply},
    time::Window,
};
use sika_engine::{Engine, operator::search::Matches, ports::Entry, store::RecordKind};

use crate::{
    refusal::{Refusal, bad},
    request::Parameters,
};

/// Which part of a list is wanted.
pub(crate) struct Paging<T: RecordKind> {
    pub window: Window,
    pub after: Option<Entry<T>>,
    pub limit: usize,
}

/// A key as it is written in a cursor.
pub(crate) trait InCursor: Sized {
    fn write(&self) -> String;

    fn read(text: &str) -> Option<Self>;
}

impl InCursor for Key {
    fn write(&self) -> String {
        format!("{} {}", self.source, self.transaction_id)
    }

    fn read(text: &str) -> Option<Self> {
        let (source, id) = text.split_once(' ')?;
        Some(Self { source: source.parse().ok()?, transaction_id: id.parse().ok()? })
    }
}

/// No source is called `#`, so neither list takes the other's cursor.
impl InCursor for Reference {
    fn write(&self) -> String {
        format!("# {self}")
    }

    fn read(text: &str) -> Option<Self> {
        text.strip_prefix("# ")?.parse().ok()
    }
}

impl<T: RecordKind<Key: InCursor>> Paging<T> {
    pub fn read(given: &Parameters) -> Result<Self, Refusal> {
        // An offset's plus sign arrives as a space unless the caller encoded it.
        let time = |value: &str| value.parse::<Timestamp>().or_else(|_| value.replace(' ', "+").parse());
        let window = Window::between(given.read("from", time)?, given.read("to", time)?);
        if window.from > window.to {
            return Err(bad("from", "is after to"));
        }
        let after = cursor(given, |text| read_entry(text).filter(|entry| window.contains(entry.at)))?;
        Ok(Self { window, after, limit: limit(given)? })
    }
}

pub(crate) fn limit(given: &Parameters) -> Result<usize, Refusal> {
    let parse =
        |value: &str| value.parse().ok().filter(|limit| (1..=100).contains(limit)).ok_or("from 1 to 100");
    Ok(given.read("limit", parse)?.unwrap_or(25))
}

/// What `read` makes of the text in the cursor, if there is one.
pub(crate) fn cursor<P>(given: &Parameters, read: impl Fn(&str) -> Option<P>) -> Result<Option<P>, Refusal> {
    let decode = |cursor: &str| read(&String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?);
    given.read("cursor", |cursor| decode(cursor).ok_or("not a next_cursor of this search"))
}

/// The answer that gives `items`, and a cursor with the text `next`.
pub(crate) fn answer(items: impl Iterator<Item: Serialize>, next: Option<String>) -> Reply {
    #[derive(Serialize)]
    struct Page<I> {
        items: Vec<I>,
        next_cursor: Option<String>,
    }
    reply::json(
        StatusCode::OK,
        &Page { items: items.collect(), next_cursor: next.map(|text| URL_SAFE_NO_PAD.encode(text)) },
    )
}

/// The answer that gives `found`.
pub(crate) fn page<T: RecordKind<Key: InCursor>>(engine: &Engine, found: &Matches<T>) -> Reply {
    let next = found.next.as_ref().map(|entry| format!("{} {}", entry.at.millis(), entry.key.write()));
    let links = engine.store().pay_links();
    answer(found.records.iter().map(|record| record.public(links.as_ref())), next)
}

fn read_entry<T: RecordKind<Key: InCursor>>(text: &str) -> Option<Entry<T>> {
    let (millis, key) = text.split_once(' ')?;
    Some(Entry { key: T::Key::read(key)?, at: Timestamp::from_millis(millis.parse().ok()?), status: None })
}
