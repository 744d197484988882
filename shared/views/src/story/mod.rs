//! A payment or an order in words: its details, how its deliveries stand, and everything that happened to it.

mod fields;

use sika_core::{
    Timestamp,
    attempt::{ActionKind, Attempt, AttemptStatus},
    ledger::{
        Concern, Delivery, Event, History, Note, NoteKind, PaymentRecord, Record, Registration, Storable,
        order::OrderRecord,
    },
    money::Money,
    observation::Claimed,
    payment::{Dispute, Payment, Status},
    plain, text,
};

use crate::calendar::Calendar;

/// A record that can be put in words.
pub trait Story: Record {
    /// The fields worth showing, each with its label.
    fn fields(&self, calendar: &Calendar) -> Vec<(&'static str, String)>;

    /// Why its withheld events were not sent, if it can have any.
    fn why_withheld(&self) -> Option<String>;

    /// One of its concerns, in words.
    fn explain(&self, concern: &Concern) -> String {
        concern.detail.clone()
    }
}

/// What was paid, or else what is expected.
pub fn amount(record: &PaymentRecord) -> String {
    let expected = record.registration.as_ref().and_then(Registration::money);
    record.facts.amount.or(expected).map_or("-".into(), |money| money.to_string())
}

/// What the shop holds of it, if it was ever collected.
pub fn balance(record: &PaymentRecord) -> Option<Money> {
    record.facts.held().filter(|_| !record.movements.is_empty())
}

/// Its status, or what has become of the money since, in a word or two.
pub fn standing(record: &PaymentRecord) -> String {
    let payment = record.payment();
    let word = match payment.status {
        Status::Failed if payment.correction.is_some() => "corrected",
        Status::Reversed if payment.chargeback_minor > 0 => "charged back",
        Status::Pending | Status::Failed | Status::Reversed => return payment.status.to_string(),
        Status::Approved | Status::Mismatched => {
            return money_gone_back(&payment).map_or(payment.status.to_string(), str::to_owned);
        }
    };
    word.to_owned()
}

/// An order's status, and what is paid of it.
pub fn order_standing(order: &OrderRecord) -> String {
    let paid = Money { minor: order.order().paid_minor, ..order.terms.amount };
    format!("{}: {paid} of {}", order.status(), order.terms.amount)
}

/// Why a payment that may be for an order is not on it, and what it is for.
pub fn lead(payment: &PaymentRecord) -> String {
    match &payment.claimed {
        Some(claimed) => format!("unconfirmed; a callback claims {}", claim(claimed)),
        None => {
            let reference = payment.reference().map(str::to_owned);
            format!("unmatched; it is {}", claim(&Claimed { amount: balance(payment), reference }))
        }
    }
}

fn claim(Claimed { amount, reference }: &Claimed) -> String {
    let amount = amount.map_or("an unknown amount".into(), |money| money.to_string());
    let reference = reference
        .as_deref()
        .map_or("no reference".into(), |text| format!("the reference {}", text::quoted(text)));
    format!("{amount} with {reference}")
}

fn money_gone_back(payment: &Payment) -> Option<&'static str> {
    if payment.dispute == Some(Dispute::Open) {
        Some("disputed")
    } else if payment.chargeback_minor > 0 {
        Some("part charged back")
    } else if payment.refunded_minor == 0 {
        None
    } else if payment.balance_minor == Some(0) {
        Some("refunded")
    } else {
        Some("part refunded")
    }
}

/// Whether the shop has been told, in a few words.
pub fn shop_state(record: &impl Record) -> &'static str {
    let event = record.outbox().head().or(record.outbox().events.last());
    event.map_or("no event", |event| delivery_state(event.delivery))
}

/// How far an event has got, in one word.
pub fn delivery_state(delivery: Delivery) -> &'static str {
    match delivery {
        Delivery::Accepted(_) => "delivered",
        Delivery::Waiting { failing_since: None, .. } => "sending",
        Delivery::Waiting { .. } => "failing",
        Delivery::Parked(_) => "parked",
        Delivery::Withheld => "withheld",
    }
}

/// Why the shop has not accepted the next event.
pub fn delivery_trouble(record: &impl Record, calendar: &Calendar) -> String {
    let since = record.outbox().failing_since().map(|at| calendar.clock(at)).unwrap_or_default();
    let attempt = last_attempt(record.history()).map(Note::to_string).unwrap_or_default();
    format!("{} since {since}; {}", shop_state(record), plain::without_number(&attempt))
}

/// Each reason why it needs attention: a failing delivery, then its concerns.
pub fn reasons(record: &impl Story, calendar: &Calendar) -> Vec<String> {
    let delivery = record.outbox().is_failing().then(|| delivery_trouble(record, calendar));
    delivery.into_iter().chain(record.concerns().map(|concern| record.explain(concern))).collect()
}

/// What the shop, or the network, last answered.
fn last_attempt(history: &History) -> Option<&Note> {
    history.notes.iter().rfind(|note| note.kind == NoteKind::Delivery)
}

/// One line of a timeline.
pub struct Moment<'a> {
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub what: What<'a>,
}

/// What happened at a moment.
pub enum What<'a> {
    /// The history has this note.
    Noted(&'a Note),
    /// This event was made. Each attempt to send it is a note.
    Announced(&'a Event),
}

/// Everything that happened, oldest first.
pub fn timeline(record: &impl Record) -> Vec<Moment<'_>> {
    let notes = record.history().notes.iter().map(|note| Moment { at: note.at, what: What::Noted(note) });
    let events =
        record.outbox().events.iter().map(|event| Moment { at: event.at, what: What::Announced(event) });
    let mut moments: Vec<Moment> = notes.chain(events).collect();
    // An event comes after its cause and before its delivery, even within one millisecond.
    moments.sort_by_key(|moment| {
        (moment.at, matches!(moment.what, What::Noted(note) if note.kind == NoteKind::Delivery))
    });
    moments
}

/// How often a note's happening came again, as an ending for its text.
pub fn repeats(note: &Note, calendar: &Calendar) -> String {
    let ending = |(times, last)| format!(" (and {times} more like it, until {})", calendar.clock(last));
    note.repeated.map(ending).unwrap_or_default()
}

/// What a timeline leaves out, and what is still to come after it.
pub fn afterwords(record: &impl Record, calendar: &Calendar) -> Vec<String> {
    let cut = Some(record.history().cut).filter(|&count| count > 0);
    let next = record.outbox().head().map(|event| match event.delivery {
        Delivery::Waiting { due, failures: 1.., .. } => {
            format!("Sika tries to send {} again at {}.", event.kind, calendar.clock(due))
        }
        Delivery::Parked(at) => {
            format!("Sika stopped trying to send {} at {}. Redeliver it.", event.kind, calendar.clock(at))
        }
        _ => format!("{} is on its way to the shop.", event.kind),
    });
    cut.map(|count| format!("{count} entries from the middle are no longer kept."))
        .into_iter()
        .chain(next)
        .collect()
}

/// What an attempt asks for and where it stands, in a sentence or two.
pub fn attempt_standing(attempt: &Attempt) -> String {
    let standing = match (attempt.status, attempt.action.kind) {
        (AttemptStatus::Waiting, ActionKind::Prompt) => {
            "waiting for the payer to approve it on their phone".into()
        }
        (AttemptStatus::Waiting, ActionKind::Redirect) => {
            "waiting for the payer to pay on the provider's page".into()
        }
        (AttemptStatus::Unknown, _) => "Sika cannot yet tell whether the provider got it".into(),
        (status, _) => status.to_string(),
    };
    let reason = attempt.reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default();
    let detail = attempt.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
    format!("{} {} at {}, {standing}.{reason}{detail}", attempt.currency, attempt.amount, attempt.source)
}
