//! The forms that put a payment or an order right. Each leads to a confirmation.

use maud::{Markup, html};
use sika_core::{
    BY_HAND,
    ledger::{ConcernKind, PaymentRecord, Registration, order::OrderRecord},
    money::Money,
};

use super::{Action, forms::params};
use crate::console::{
    item::Subject,
    visit::{Params, Visit},
};

/// A form that is folded away under `words`. `about` says what is to be done to what.
fn fold(about: &Params, words: &str, fields: &[Markup]) -> Markup {
    html! {
        details {
            summary { (words) }
            // The subject is percent-encoded, since a page would write out a hidden character in its id.
            form.filters action="./confirm" {
                input type="hidden" name="subject" value=(about.query());
                @for field in fields { div { (field) } }
                button { "Continue" }
            }
        }
    }
}

fn needed(name: &str, label: &str, value: &str) -> Markup {
    html! { label { (label) input name=(name) value=(value) required; } }
}

fn optional(name: &str, label: &str) -> Markup {
    html! { label { (label) " (optional)" input name=(name) maxlength="250"; } }
}

fn amount(usual: Option<Money>) -> Markup {
    let value = usual.filter(|money| money.minor > 0).map(|money| money.currency.format(money.minor));
    html! { label { "Amount" input name="amount" inputmode="decimal" value=[value] required; } }
}

fn time(label: &str) -> Markup {
    html! { label { (label) input name="at" type="datetime-local"; } }
}

pub fn for_payment(visit: &Visit, payment: &PaymentRecord) -> Markup {
    let (facts, subject) = (&payment.facts, Subject::Payment(payment.key.clone()));
    let about = |action| params(&subject, action);
    let takes_refunds = visit.engine().recorder().takes_refunds(&payment.key);
    let force =
        html! { label.check { input name="force" type="checkbox"; "Even if its present order has shipped" } };
    let refund =
        [amount(None), needed("refund_id", "Your number for the refund", ""), time("When, if not now")];
    html! {
        section #fix {
            h2 { "Fix it" }
            @if payment.is_confirmed() {
                (fold(&about(Action::Assign), "Move it to another order", &[needed("order", "The order's reference", ""), force]))
            }
            @if may_be_recorded(payment) { (fold(&about(Action::RecordPayment), "Record that it was paid", &recording_fields(payment))) }
            @if takes_refunds && facts.balance() > Some(0) { (fold(&about(Action::RecordRefund), "Record a refund that you made", &refund)) }
            @for refund in facts.refunds_made().filter(|_| takes_refunds) {
                (fold(&about(Action::Void).with("refund_id", &refund.id), &format!("Void the refund {}", refund.id), &[optional("note", "Why")]))
            }
            @if facts.is_only_entered() { (fold(&about(Action::Void), "Void it, as recorded in error", &[optional("note", "Why")])) }
        }
    }
}

fn may_be_recorded(payment: &PaymentRecord) -> bool {
    let is_amount_open =
        payment.has_concern(ConcernKind::NoAmount) || payment.has_concern(ConcernKind::CallbackDiffers);
    is_amount_open || !(payment.facts.was_collected() || payment.facts.was_reported_paid())
}

/// What a callback claims is left out: the person is to give what the statement or the receipt says.
fn recording_fields(payment: &PaymentRecord) -> [Markup; 5] {
    let expected =
        payment.facts.amount.or_else(|| payment.registration.as_ref().and_then(Registration::money));
    let currency =
        expected.or_else(|| payment.claimed.as_ref()?.amount).map(|money| money.currency.to_string());
    [
        amount(None),
        needed("currency", "Currency", &currency.unwrap_or_default()),
        optional("order", "The order's reference"),
        time("When, if not now"),
        optional("note", "How you know"),
    ]
}

pub fn for_order(visit: &Visit, order: &OrderRecord) -> Markup {
    let subject = Subject::Order(order.reference.clone());
    let about = |action| params(&subject, action);
    let through = html! {
        label {
            "How it came"
            select name="through" {
                option value=(BY_HAND) { "Cash or a transfer" }
                @for name in visit.engine().settings().sources.keys() { option { (name) } }
            }
        }
    };
    let recording = [
        through,
        needed("receipt", "Its receipt, or your own number", ""),
        amount(Some(order.due())),
        time("When, if not now"),
        optional("note", "Note"),
    ];
    html! {
        section #fix {
            h2 { "Fix it" }
            (fold(&about(Action::RecordPayment), "Record a payment for it", &recording))
            @if order.is_closed() {
                (fold(&about(Action::Reopen), "Reopen it", &[time("When it expires, if ever")]))
            } @else if order.paid_at.is_none() {
                (fold(&about(Action::Cancel), "Cancel it", &[]))
            }
        }
    }
}
