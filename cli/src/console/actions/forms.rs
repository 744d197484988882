//! The buttons and forms of the actions. One that can ship an order or change a balance asks first.

use maud::{Markup, html};
use sika_core::ledger::{Delivery, PaymentRecord};

use super::{Action, refund_in};
use crate::{
    console::{
        item::{Item, Subject},
        layout::{self, Progress, post_form, sentence, so_many},
        visit::{Answer, Params, Problem, Visit},
    },
    failure::explain,
};

fn params(subject: &Subject, action: Action) -> Params {
    subject.params().with("action", action.to_string())
}

/// `params`, with the tab and the page of the list that is being worked down.
pub(super) fn place_in_list(visit: &Visit, params: Params) -> Params {
    params.with("show", visit.params.text("show")).with("page", visit.params.text("page"))
}

/// A form that acts at once, and then comes back to this page.
fn form(visit: &Visit, item: &Item, action: Action, content: Markup) -> Markup {
    let params = place_in_list(visit, params(&item.subject(), action)).with("back", &visit.path);
    post_form(visit, &params.at("/act"), content)
}

pub fn redeliver_form(visit: &Visit, item: &Item) -> Markup {
    let can_send = item.outbox().head().is_some() && visit.engine().settings().destination().is_some();
    let button = html! { button title="Send now what the shop has not accepted" { "Redeliver" } };
    html! { @if can_send { (form(visit, item, Action::Redeliver, button)) } }
}

/// What tells the concerns that a page showed from any that came later.
pub(super) fn concerns_seen(item: &Item) -> String {
    item.concerns().iter().map(|(concern, _)| concern.since.to_string()).max().unwrap_or_default()
}

pub fn dismiss_form(visit: &Visit, item: &Item) -> Markup {
    let fields = html! {
        input type="hidden" name="seen" value=(concerns_seen(item));
        input name="note" maxlength="250" aria-label="Note" placeholder="What you did (optional)";
        button { "Dismiss" }
    };
    html! { @if !item.concerns().is_empty() { (form(visit, item, Action::Dismiss, fields)) } }
}

fn accepted_events(item: &Item) -> usize {
    item.outbox().events.iter().filter(|event| matches!(event.delivery, Delivery::Accepted(_))).count()
}

pub fn buttons(visit: &Visit, item: &Item) -> Markup {
    let (engine, subject) = (visit.engine(), item.subject());
    let asking_first = |action, words: &str| html! { a.button href=(params(&subject, action).at("/confirm")) { (words) "…" } };
    html! {
        div.actions {
            (redeliver_form(visit, item))
            @if let Item::Payment(payment) = item {
                @if engine.lookups().askable(&payment.key).is_some() {
                    (form(visit, item, Action::Refresh, html! { button { "Refresh from the provider" } }))
                }
                @if payment.withheld().is_some() { (asking_first(Action::Release, "Release to the shop")) }
            }
            @if accepted_events(item) > 0 && engine.settings().destination().is_some() {
                (asking_first(Action::SendAgain, "Send accepted events again"))
            }
        }
    }
}

/// The forms that put a payment's record right.
pub fn corrections(visit: &Visit, payment: &PaymentRecord) -> Markup {
    let source = visit.engine().settings().sources.get(&payment.key.source);
    let takes_refunds =
        source.is_some_and(|source| !source.provider.reports_refunds()) && payment.facts.balance() > Some(0);
    let asking_first = |action: Action, words: &str, fields: &[(&str, &str)]| {
        html! {
            details {
                summary { (words) }
                // The subject is percent-encoded, since a page would write out a hidden character in its id.
                form.filters action="./confirm" {
                    input type="hidden" name="subject" value=(params(&Subject::Payment(payment.key.clone()), action).query());
                    @for (name, label) in fields { div { label for=(name) { (label) } input id=(name) name=(name) required; } }
                    button { "Continue" }
                }
            }
        }
    };
    html! {
        @if payment.is_confirmed() {
            section {
                h2 { "Fix it" }
                (asking_first(Action::Assign, "Move it to another order", &[("order", "The order's reference")]))
                @if takes_refunds {
                    (asking_first(Action::RecordRefund, "Record a refund that you made", &[("amount", "Amount"), ("refund_id", "Your number for the refund")]))
                }
            }
        }
    }
}

/// The page that says what an action will do, with the button that does it.
pub async fn confirm(visit: Visit) -> Answer {
    let params = visit.params.clone().unpack("subject");
    let item = Subject::read(&params)?.load(visit.engine()).await?;
    let (subject, (_, amount)) = (item.subject(), item.summary());
    let (words, button) = match (params.word("action")?, &item) {
        (Some(Action::SendAgain), _) => (
            format!(
                "The shop has already accepted {}. They go again with the same ids. A shop that does not check ids could ship a second time.",
                so_many(accepted_events(&item), "event")
            ),
            "Yes, send them again",
        ),
        (Some(Action::Release), _) => (
            format!(
                "Sika will tell the shop about this payment of {amount}, and the shop may ship its order. Go on only if that order has not shipped."
            ),
            "Yes, release it",
        ),
        (Some(Action::Assign), _) => (
            format!(
                "This payment of {amount} will count for the order {}. If that covers the order, the shop ships it.",
                params.text("order")
            ),
            "Yes, move it",
        ),
        (Some(Action::RecordRefund), Item::Payment(payment)) => {
            let (_, money) = refund_in(&params, payment)
                .map_err(|error| Problem::bad_request(sentence(&explain(&error))))?;
            let words = format!(
                "Sika will record that you gave {money} back, and tell the shop. It sends no money, and cannot be undone."
            );
            (words, "Yes, record it")
        }
        _ => return Err(Problem::not_found("There is nothing to confirm here.")),
    };
    let content = html! {
        section {
            h2 { (subject.title()) }
            p { (words) }
            div.actions {
                (post_form(&visit, &params.at("/act"), html! { button.primary { (button) } }))
                a.button href=(subject.address()) { "Cancel" }
            }
        }
    };
    Ok(layout::page(&visit, "Are you sure?", Progress::Done, content))
}
