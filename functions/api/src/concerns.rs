//! `GET /v1/concerns`.

use std::cmp::Reverse;

use serde::Serialize;
use sika_core::{
    SourceName, Timestamp, TransactionId, ledger::ConcernKind, reply::Reply, text, time::Window,
};
use sika_engine::{
    Engine,
    operator::concerns::{OpenConcern, OpenConcerns, Place},
};

use crate::{paging, refusal::Refusal, request::Parameters};

#[derive(Serialize)]
struct Item<'a> {
    kind: ConcernKind,
    detail: &'a str,
    since: Timestamp,
    reference: Option<&'a str>,
    source: Option<&'a SourceName>,
    transaction_id: Option<&'a TransactionId>,
}

impl<'a> From<&'a OpenConcern> for Item<'a> {
    fn from(OpenConcern { concern, reference, payment, .. }: &'a OpenConcern) -> Self {
        Self {
            kind: concern.kind,
            detail: &concern.detail,
            since: concern.since,
            reference: reference.as_deref(),
            source: payment.as_ref().map(|key| &key.source),
            transaction_id: payment.as_ref().map(|key| &key.transaction_id),
        }
    }
}

pub(crate) async fn list(engine: &Engine, query: Option<&str>) -> Result<Reply, Refusal> {
    let given = Parameters::parse(query, &["kind", "limit", "cursor"])?;
    let concerns =
        OpenConcerns::new(engine.store(), given.read("kind", |word| text::variant(&word.to_lowercase()))?);
    let page = concerns.page(paging::cursor(&given, read_place)?.as_ref(), paging::limit(&given)?).await?;
    Ok(paging::answer(page.items.iter().map(Item::from), page.next.as_ref().map(write_place)))
}

/// Its first word keeps the other lists from taking it.
fn write_place(Place { at, record, number }: &Place) -> String {
    format!("concern {} {number} {record}", at.0.millis())
}

fn read_place(text: &str) -> Option<Place> {
    let (millis, rest) = text.strip_prefix("concern ")?.split_once(' ')?;
    let (number, record) = rest.split_once(' ')?;
    let at = Some(Timestamp::from_millis(millis.parse().ok()?)).filter(|at| Window::ALWAYS.contains(*at))?;
    Some(Place { at: Reverse(at), record: record.to_owned(), number: number.parse().ok()? })
}
