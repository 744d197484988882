//! A payment or an order as JSON, with what only an operator sees after its public fields.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sika_core::{
    Actor, Timestamp, json,
    ledger::{ConcernKind, Delivery, Event, Note, NoteKind, Record},
    pay_link::PayLinks,
};

use crate::{
    calendar::Calendar,
    story::{self, Story},
};

/// The record, with its events, its history and its open concerns.
pub fn whole(record: &impl Story, links: Option<&PayLinks>) -> Result<String> {
    #[derive(Serialize)]
    struct Whole<'a, P> {
        #[serde(flatten)]
        public: P,
        events: Vec<EventLine>,
        history: Vec<NoteLine>,
        concerns: Vec<ConcernLine<'a>>,
    }
    Ok(json::to_string(&Whole {
        public: record.public(links),
        events: record
            .outbox()
            .events
            .iter()
            .map(|event| EventLine::of(record, event))
            .collect::<Result<_>>()?,
        history: record.history().notes.iter().map(NoteLine::of).collect(),
        concerns: concerns(record),
    }))
}

/// The record, with the reasons why it needs attention.
pub fn with_reasons(record: &impl Record, links: Option<&PayLinks>) -> String {
    #[derive(Serialize)]
    struct WithReasons<'a, P> {
        #[serde(flatten)]
        public: P,
        concerns: Vec<ConcernLine<'a>>,
        failing_delivery: Option<String>,
    }
    json::to_string(&WithReasons {
        public: record.public(links),
        concerns: concerns(record),
        failing_delivery: record
            .outbox()
            .is_failing()
            .then(|| story::delivery_trouble(record, &Calendar::UTC)),
    })
}

/// An event as the shop gets it, and how far it has got.
#[derive(Serialize)]
struct EventLine {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    timestamp: String,
    sequence: u32,
    data: Box<RawValue>,
    delivery: &'static str,
    accepted_at: Option<Timestamp>,
    withheld_because: Option<String>,
}

impl EventLine {
    fn of(record: &impl Story, event: &Event) -> Result<Self> {
        #[derive(Deserialize)]
        struct Body {
            timestamp: String,
            data: Box<RawValue>,
        }
        let Body { timestamp, data } = serde_json::from_str(&record.event_body(event))?;
        Ok(Self {
            id: event.id.clone(),
            kind: event.kind.to_string(),
            timestamp,
            sequence: event.sequence,
            data,
            delivery: story::delivery_state(event.delivery),
            accepted_at: if let Delivery::Accepted(at) = event.delivery { Some(at) } else { None },
            withheld_because: record.why_withheld().filter(|_| event.delivery == Delivery::Withheld),
        })
    }
}

#[derive(Serialize)]
struct NoteLine {
    at: Timestamp,
    kind: NoteKind,
    text: String,
    by: Option<Actor>,
    /// How many more times the same thing happened.
    repeats: u32,
}

impl NoteLine {
    fn of(note: &Note) -> Self {
        let repeats = note.repeated.map_or(0, |(times, _)| times);
        Self { at: note.at, kind: note.kind, text: note.to_string(), by: note.by.clone(), repeats }
    }
}

#[derive(Serialize)]
struct ConcernLine<'a> {
    kind: ConcernKind,
    detail: &'a str,
    since: Timestamp,
}

fn concerns(record: &impl Record) -> Vec<ConcernLine<'_>> {
    let lines = record.concerns().map(|concern| ConcernLine {
        kind: concern.kind,
        detail: &concern.detail,
        since: concern.since,
    });
    lines.collect()
}
