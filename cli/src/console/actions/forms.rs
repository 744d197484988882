//! The buttons and forms of the actions. One that can ship an order or change a balance asks first.

use maud::{Markup, html};
use sika_core::ledger::Delivery;

use super::Action;
use crate::console::{
    item::{Item, Subject},
    layout::post_form,
    visit::{Params, Visit},
};

pub(super) fn params(subject: &Subject, action: Action) -> Params {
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

pub(super) fn accepted_events(item: &Item) -> usize {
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
