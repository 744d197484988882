//! A payment or an order in words: its details, how its deliveries stand, and everything that happened to it.

use sika_core::{
    Timestamp,
    ledger::{Delivery, Event, Kept, NoteKind, Record, Registration},
    text,
};

use crate::calendar::Calendar;

/// A record that can be put in words.
pub trait Story: Kept {
    /// The fields worth showing, each with its label.
    fn fields(&self, calendar: &Calendar) -> Vec<(&'static str, String)>;

    /// Why its withheld events were not sent, if it can have any.
    fn why_withheld(&self) -> Option<String>;
}

pub fn amount(record: &Record) -> String {
    let expected = record.registration.as_ref().and_then(Registration::money);
    record.facts.amount.or(expected).map_or("-".into(), |money| money.to_string())
}

/// Whether the shop has been told, in a few words.
pub fn shop_state(record: &impl Kept) -> &'static str {
    let event = record.outbox().head().or(record.outbox().events.last());
    event.map_or("nothing to tell", |event| delivery_state(event.delivery))
}

/// How far an event has got, in one word.
pub fn delivery_state(delivery: Delivery) -> &'static str {
    match delivery {
        Delivery::Accepted(_) => "delivered",
        Delivery::Waiting { failures: 0, .. } => "sending",
        Delivery::Waiting { .. } => "failing",
        Delivery::Parked(_) => "parked",
        Delivery::Withheld => "withheld",
    }
}

/// Why the shop has not accepted the next event.
pub fn delivery_trouble(record: &impl Kept, calendar: &Calendar) -> String {
    let state = match record.outbox().head().map(|event| event.delivery) {
        Some(Delivery::Waiting { failing_since: Some(since), .. }) => {
            format!("failing since {}", calendar.clock(since))
        }
        _ => "parked".to_owned(),
    };
    format!("{state}; {}", last_attempt(record).unwrap_or_default())
}

/// Each reason why it needs attention: a failing delivery, then its concerns.
pub fn reasons(record: &impl Kept, calendar: &Calendar) -> Vec<String> {
    let delivery = record.outbox().is_failing().then(|| delivery_trouble(record, calendar));
    delivery.into_iter().chain(record.concerns().map(|concern| concern.detail.clone())).collect()
}

/// What the shop, or the network, last answered.
fn last_attempt(record: &impl Kept) -> Option<&str> {
    record.history().notes.iter().rfind(|note| note.kind == NoteKind::Delivery).map(|note| note.text.as_str())
}

/// Its fields and then its concerns, each with its label.
pub fn details(record: &impl Story, calendar: &Calendar) -> Vec<(&'static str, String)> {
    let concerns = record
        .concerns()
        .map(|concern| ("concern", format!("{} (since {})", concern.detail, calendar.clock(concern.since))));
    record.fields(calendar).into_iter().chain(concerns).collect()
}

/// One line of a timeline.
pub struct Moment {
    pub at: Timestamp,
    pub kind: String,
    pub text: String,
}

/// Everything that happened, oldest first.
pub fn timeline(record: &impl Story, calendar: &Calendar) -> Vec<Moment> {
    let notes = record.history().notes.iter().map(|note| Moment {
        at: note.at,
        kind: text::word(&note.kind),
        text: match note.repeated {
            Some((times, last)) => {
                format!("{} (and {times} more like it, until {})", note.text, calendar.clock(last))
            }
            None => note.text.clone(),
        },
    });
    let events = record.outbox().events.iter().map(|event| Moment {
        at: event.at,
        kind: "event".into(),
        text: describe(record, event, calendar),
    });
    let mut moments: Vec<Moment> = notes.chain(events).collect();
    moments.sort_by_key(|moment| moment.at);
    if let Some(last) = moments.last().filter(|_| record.history().cut > 0) {
        let text = format!("{} entries from the middle are no longer kept", record.history().cut);
        moments.push(Moment { at: last.at, kind: "cut".into(), text });
    }
    moments
}

fn describe(record: &impl Story, event: &Event, calendar: &Calendar) -> String {
    let state = match event.delivery {
        Delivery::Accepted(_) => "accepted by the shop".into(),
        Delivery::Waiting { failures: 0, .. } => "waiting to be sent".into(),
        Delivery::Waiting { due, failures, .. } => {
            format!("failed {failures} time(s), next try at {}", calendar.clock(due))
        }
        Delivery::Parked(at) => format!("parked since {}; redeliver it", calendar.clock(at)),
        Delivery::Withheld => format!("withheld, because {}", record.why_withheld().unwrap_or_default()),
    };
    format!("{} {} {}: {state}", event.sequence, event.kind, event.id)
}
