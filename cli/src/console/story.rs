//! What happened, and what to do about it, in words for somebody who is not a developer.

use maud::{Markup, html};
use sika_core::{
    Actor,
    ledger::{ConcernKind, Delivery, EventKind, Note, NoteKind, Outbox, Verdict},
    logged::Logged,
    plain,
};
use sika_views::story::{self, Story, What};

use super::{
    item::Item,
    layout::{sentence, time},
    visit::Visit,
    webhooks,
};

/// The record's history, oldest first, with each of its `webhooks` in its place.
pub(super) fn timeline(visit: &Visit, record: &impl Story, webhooks: &[Logged]) -> Markup {
    let (mut entries, mut untold) = (Vec::new(), Vec::from_iter(webhooks));
    for moment in story::timeline(record) {
        let (tone, words) = match moment.what {
            What::Noted(note) => describe(note, record.outbox(), visit),
            What::Announced(event) => match record
                .why_withheld()
                .filter(|_| event.delivery == Delivery::Withheld)
            {
                Some(why) => (
                    "warn",
                    format!("Sika did not tell the shop that {}, because {why}.", meaning_of(event.kind)),
                ),
                None => (
                    "plain",
                    format!("Sika made an event for the shop: {} ({}).", meaning_of(event.kind), event.kind),
                ),
            },
        };
        let is_webhook = matches!(moment.what, What::Noted(note) if note.kind == NoteKind::Webhook);
        let place = untold.iter().position(|entry| is_webhook && entry.received_at == moment.at);
        let raw = place.map(|place| webhooks::body(untold.remove(place)));
        entries.push((moment.at, tone, html! { (words) (raw.unwrap_or_default()) }));
    }
    // A webhook that changed nothing has no note.
    for entry in untold {
        let is_repeat =
            entry.body.is_some() && webhooks.iter().filter(|other| other.body == entry.body).count() > 1;
        let words = if is_repeat {
            "The provider sent the same webhook again. It counts once."
        } else {
            "The provider sent a webhook."
        };
        entries.push((entry.received_at, "plain", html! { (words) (webhooks::body(entry)) }));
    }
    entries.sort_by_key(|(at, ..)| *at);
    html! {
        ol.timeline { @for (at, tone, content) in entries { li class=(tone) { (time(visit, at)) div { (content) } } } }
        @for line in story::afterwords(record, visit.calendar()) { p.quiet { (line) } }
    }
}

fn describe(note: &Note, outbox: &Outbox, visit: &Visit) -> (&'static str, String) {
    let acted = format!("{} acted:", note.by.as_ref().map_or("Your team", Actor::as_str));
    let (tone, lead) = match note.kind {
        NoteKind::Delivery => return describe_attempt(note, outbox),
        NoteKind::Webhook if note.text.starts_with("says that") => {
            ("plain", "The provider sent a webhook, which")
        }
        NoteKind::Webhook => ("plain", "The provider sent a webhook:"),
        NoteKind::List => ("plain", "On the provider's list, Sika saw:"),
        NoteKind::Lookup => ("plain", "Sika asked the provider:"),
        NoteKind::Registration => ("plain", "Your shop registered:"),
        NoteKind::Attempt => ("plain", "Sika asked the payer for:"),
        NoteKind::Payment => ("plain", "One of its payments changed:"),
        NoteKind::Match => ("plain", "Sika found its order:"),
        NoteKind::Expiry => ("warn", "Its time ran out:"),
        NoteKind::Concern => ("warn", "It began to need attention:"),
        NoteKind::Operator => ("plain", acted.as_str()),
    };
    (
        tone,
        sentence(&format!(
            "{lead} {}{}",
            with_plurals(&plain::without_number(&note.text)),
            story::repeats(note, visit.calendar())
        )),
    )
}

/// `text` with each "(s)" decided by the number before its word.
fn with_plurals(text: &str) -> String {
    let words: Vec<&str> = text.split(' ').collect();
    let decided = |(place, word): (usize, &&str)| {
        word.replace("(s)", if words[..place].ends_with(&["1"]) { "" } else { "s" })
    };
    words.iter().enumerate().map(decided).collect::<Vec<_>>().join(" ")
}

fn describe_attempt(note: &Note, outbox: &Outbox) -> (&'static str, String) {
    let Some((sequence, verdict)) = &note.attempt else { return ("plain", sentence(&note.text)) };
    let event = outbox.events.iter().find(|event| event.sequence == *sequence);
    let what =
        event.map_or("an event".into(), |event| format!("the event saying that {}", meaning_of(event.kind)));
    match failure(verdict, &note.text) {
        None => ("good", format!("The shop accepted {what}.")),
        Some(why) => ("bad", format!("Sika could not deliver {what}. {why}")),
    }
}

/// What the shop, or the network, last answered.
pub(super) fn last_failure(item: &Item) -> String {
    let mut attempts = item.history().notes.iter().rev().filter(|note| note.kind == NoteKind::Delivery);
    let words = attempts.find_map(|note| match &note.attempt {
        Some((_, verdict)) => failure(verdict, &note.text),
        None => Some(sentence(&note.text)),
    });
    words.unwrap_or_default()
}

/// Why an attempt failed, if it did. `words` are the shop's own.
fn failure(verdict: &Verdict, words: &str) -> Option<String> {
    Some(match verdict {
        Verdict::Accepted(_) | Verdict::TakenByAws => return None,
        Verdict::RefusedByAws(code) => {
            sentence(format!("The shop's queue or bus at AWS refused it ({code}) {words}").trim_end())
        }
        Verdict::TimedOut(_) | Verdict::Unreachable(_) => {
            format!("The shop could not be reached ({}).", verdict.to_string().to_lowercase())
        }
        Verdict::PhpError(status) => format!("The shop's program stopped with an error (HTTP {status})."),
        Verdict::WebPage(status) => {
            format!("A web page, such as a captcha or a login, answered in the shop's place (HTTP {status}).")
        }
        Verdict::Refused(status) => refusal(*status, words),
    })
}

fn refusal(status: u16, words: &str) -> String {
    let meaning = match status {
        300..=399 => "The shop sent Sika to another address, perhaps to log in",
        401 | 403 => "The shop wants a login, or has another secret than Sika",
        404 | 405 | 410 => "The shop has no such address",
        429 => "The shop asked Sika to slow down",
        502..=504 => "The shop is down or too busy",
        500..=599 => "The shop had an error",
        _ => "The shop refused",
    };
    // A page's markup tells a person nothing.
    let said = Some(words).filter(|words| !words.is_empty() && !words.starts_with(['<', '(']));
    format!(
        "{meaning} (HTTP {status}).{}",
        said.map(|words| format!(" It said: {words}")).unwrap_or_default()
    )
}

fn meaning_of(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Approved => "the payment is approved",
        EventKind::Failed => "the payment failed",
        EventKind::Mismatched => "the amount is not the expected one",
        EventKind::Refunded => "money was refunded",
        EventKind::Disputed => "the payment is disputed",
        EventKind::Reversed => "the payment was taken back",
        EventKind::Corrected => "the approval was a mistake",
        EventKind::Unresolved => "the payment is still pending",
        EventKind::Updated => "the payment changed",
        EventKind::OrderPaid => "the order is paid",
        EventKind::OrderUnderpaid => "the order is paid in part",
        EventKind::OrderOverpaid => "too much was paid",
        EventKind::OrderRefunded => "the order's money went back",
        EventKind::OrderUpdated => "the order changed",
        EventKind::OrderCancelled => "the order is cancelled",
        EventKind::OrderExpired => "the order has expired",
        EventKind::OrderPaidLate => "money came after the order was closed",
    }
}

/// Why the item needs attention, and what to do about each reason.
pub(super) fn reasons(visit: &Visit, item: &Item) -> Markup {
    html! {
        @if let Some(since) = item.outbox().failing_since() {
            p.reason { "Not delivered. It has been failing since " (time(visit, since)) ". " span.quiet { (last_failure(item)) } }
        }
        @for (concern, words) in item.concerns() { p.reason { (sentence(&words)) " " span.quiet { (advice(concern.kind)) } } }
    }
}

fn advice(kind: ConcernKind) -> &'static str {
    match kind {
        ConcernKind::Mismatch | ConcernKind::Underpaid => {
            "Collect the rest and record it, or refund it and dismiss this."
        }
        ConcernKind::Overpaid => "Refund the difference, or move a payment to another order.",
        ConcernKind::OpenDispute => "Answer it on the provider's site. This ends with the dispute.",
        ConcernKind::Withheld => "Release the payment if its order has not shipped. If it has, dismiss this.",
        ConcernKind::ReferenceChanged => "Check which order it belongs to, then dismiss this.",
        ConcernKind::NoAmount | ConcernKind::CallbackDiffers => {
            "Check the amount on the provider's statement. If Sika has it wrong or not at all, record it."
        }
        ConcernKind::Unconfirmed => {
            "Check it on the provider's site. If the money came, record it. If not, dismiss this."
        }
        ConcernKind::Unclear | ConcernKind::Unplaced => {
            "Check it on the provider's site, then refresh the payment."
        }
        ConcernKind::Disagreement => {
            "Check it on the provider's site. If the provider is right, void what a person recorded, or else tell your developer."
        }
        ConcernKind::CannotAsk => "Tell your developer.",
        ConcernKind::ClosedWithMoney => "Refund it, move its payment to another order, or reopen this one.",
        ConcernKind::MovedAway => "Stop the order if you still can, or collect the money. Then dismiss this.",
        ConcernKind::Unmatched => "Move it to its order, or refund it. If it is for no order, dismiss this.",
        ConcernKind::Taken => {
            "If that payment is for this order, open it and move it here. If not, dismiss this."
        }
        ConcernKind::PaidAgain => "Ship it if you stopped it, then dismiss this.",
        ConcernKind::OtherCurrency => "Refund that payment, or settle it by hand and dismiss this.",
        ConcernKind::TooOld => {
            "If it is for this order, open the payment and move it here. If not, dismiss this."
        }
        ConcernKind::InQuestion => {
            "Check the amount on the provider's statement. Then open the payment, and record what was paid."
        }
        ConcernKind::AttemptInDoubt => "If the statement does not have it, dismiss this.",
        ConcernKind::TooManyPayments => "Settle it by hand, then dismiss this.",
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{PhpError, Refused, RefusedByAws, TimedOut, Unreachable};

    #[test]
    fn a_stored_answer_is_put_in_plain_words() {
        for (verdict, said, words) in [
            (
                Unreachable("Connection refused".into()),
                "",
                "The shop could not be reached (connection refused).",
            ),
            (
                RefusedByAws("AccessDenied".into()),
                "",
                "The shop's queue or bus at AWS refused it (AccessDenied).",
            ),
            (TimedOut(15), "", "The shop could not be reached (no answer within 15 s)."),
            (Refused(502), "<html><head><title>502 Bad", "The shop is down or too busy (HTTP 502)."),
            (Refused(409), "no such order", "The shop refused (HTTP 409). It said: no such order"),
            (PhpError(200), "<b>Fatal", "The shop's program stopped with an error (HTTP 200)."),
        ] {
            assert_eq!(super::failure(&verdict, said).unwrap(), words);
        }
    }
}
