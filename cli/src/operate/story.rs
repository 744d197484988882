//! A payment in words: its details, how its deliveries stand, and everything that happened to it.

use sika_core::{
    Timestamp,
    ledger::{Delivery, Event, NoteKind, Record},
    money::Money,
    text,
};

/// A time for people: `2026-10-05 09:30:21`, in UTC.
pub fn clock(at: Timestamp) -> String {
    at.to_the_second().replace('T', " ").replace('Z', "")
}

pub fn amount(record: &Record) -> String {
    let expected = record
        .registration
        .as_ref()
        .and_then(|r| Some(Money { minor: r.amount_minor?, currency: r.currency? }));
    record.facts.amount.or(expected).map_or("-".into(), |money| money.to_string())
}

/// Whether the shop has been told, in a few words.
pub fn shop_state(record: &Record) -> &'static str {
    match record.outbox.head().or(record.outbox.events.last()).map(|event| event.delivery) {
        None => "nothing to tell",
        Some(Delivery::Accepted(_)) => "delivered",
        Some(Delivery::Waiting { failures: 0, .. }) => "sending",
        Some(Delivery::Waiting { .. }) => "failing",
        Some(Delivery::Parked(_)) => "parked",
        Some(Delivery::Withheld) => "withheld",
    }
}

/// Why the shop has not accepted the payment's next event.
pub fn delivery_trouble(record: &Record) -> String {
    let state = match record.outbox.head().map(|event| event.delivery) {
        Some(Delivery::Waiting { failing_since: Some(since), .. }) => {
            format!("failing since {}", clock(since))
        }
        _ => "parked".to_owned(),
    };
    format!("{state}; {}", last_attempt(record).unwrap_or_default())
}

/// Its open concerns in one line, if it has any.
pub fn concerns(record: &Record) -> Option<String> {
    let details: Vec<&str> = record.concerns().map(|concern| concern.detail.as_str()).collect();
    (!details.is_empty()).then(|| details.join("; "))
}

/// What the shop, or the network, last answered.
fn last_attempt(record: &Record) -> Option<&str> {
    record.history.notes.iter().rfind(|note| note.kind == NoteKind::Delivery).map(|note| note.text.as_str())
}

/// The fields worth showing, each with its label.
pub fn details(record: &Record) -> Vec<(&'static str, String)> {
    let payment = record.payment();
    let sum = |minor: Option<i64>| Some(Money { minor: minor?, currency: payment.currency? }.to_string());
    let reason = text::word(&payment.reason_code)
        + &payment.reason.as_ref().map_or(String::new(), |words| format!(": {words}"));
    let expected = payment
        .expected
        .as_ref()
        .map(|e| format!("{} {}", e.currency, e.amount.as_deref().unwrap_or("(any amount)")));
    let fields = [
        ("source", Some(format!("{} ({}, {} mode)", payment.source, payment.provider, payment.mode))),
        ("status", Some(payment.status.to_string())),
        ("reason", Some(reason)),
        (
            "note",
            (!record.is_confirmed())
                .then(|| "only a callback has named it; the provider has not confirmed it".into()),
        ),
        ("amount", sum(payment.amount_minor)),
        ("expected", expected),
        ("refunded", sum(Some(payment.refunded_minor).filter(|&minor| minor > 0))),
        ("balance", sum(payment.balance_minor)),
        ("fee", sum(payment.fee_minor)),
        ("reference", payment.reference.clone()),
        ("provider ref", payment.provider_reference.clone()),
        ("phone", payment.payer.phone.clone()),
        ("e-mail", payment.payer.email.clone()),
        ("metadata", payment.metadata.as_ref().map(|metadata| text::tidy(metadata.as_str(), 500))),
        ("shop", Some(shop_state(record).into())),
        ("next lookup", record.lookup_due().map(clock)),
        ("attention", concerns(record)),
    ];
    fields.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// One line of a timeline.
pub struct Moment {
    pub at: Timestamp,
    pub kind: String,
    pub text: String,
}

/// Everything that happened, oldest first.
pub fn timeline(record: &Record) -> Vec<Moment> {
    let notes = record.history.notes.iter().map(|note| Moment {
        at: note.at,
        kind: text::word(&note.kind),
        text: match note.repeated {
            Some((times, last)) => format!("{} (and {times} more like it, until {})", note.text, clock(last)),
            None => note.text.clone(),
        },
    });
    let events = record.outbox.events.iter().map(|event| Moment {
        at: event.at,
        kind: "event".into(),
        text: describe(event),
    });
    let mut moments: Vec<Moment> = notes.chain(events).collect();
    moments.sort_by_key(|moment| moment.at);
    if let Some(last) = moments.last().filter(|_| record.history.cut > 0) {
        let text = format!("{} entries from the middle are no longer kept", record.history.cut);
        moments.push(Moment { at: last.at, kind: "cut".into(), text });
    }
    moments
}

fn describe(event: &Event) -> String {
    let state = match event.delivery {
        Delivery::Accepted(_) => "accepted by the shop".into(),
        Delivery::Waiting { failures: 0, .. } => "waiting to be sent".into(),
        Delivery::Waiting { due, failures, .. } => {
            format!("failed {failures} time(s), next try at {}", clock(due))
        }
        Delivery::Parked(at) => format!("parked since {}; redeliver it", clock(at)),
        Delivery::Withheld => "not sent, because of deliver = false or start_at".into(),
    };
    format!("{} {} {}: {state}", event.sequence, event.kind, event.id)
}
