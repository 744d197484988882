//! The page that says what an action will do, with the button that does it.

use maud::{Markup, html};
use sika_core::ledger::{Delivery, EventKind, PaymentRecord, Record, order::OrderRecord};
use sika_engine::operator::rehearsal::{Changed, rehearse};
use sika_views::story;

use super::{Action, fix::Fix, forms::accepted_events, why_not};
use crate::console::{
    item::{Item, Subject},
    layout::{self, Progress, post_form, sentence, so_many},
    visit::{Answer, Params, Problem, Visit},
};

pub async fn confirm(visit: Visit) -> Answer {
    let params = visit.params.clone().unpack("subject");
    let item = Subject::read(&params)?.load(visit.engine()).await?;
    let (subject, (_, amount)) = (item.subject(), item.summary());
    let (words, button) = match params.word("action")? {
        Some(Action::SendAgain) => {
            let events = so_many(accepted_events(&item), "event");
            let words = format!(
                "The shop has already accepted {events}. They go again with the same ids. A shop that does not check ids could ship a second time."
            );
            (html! { p { (words) } }, Some("Yes, send them again"))
        }
        Some(Action::Release) => {
            let words = format!(
                "Sika will tell the shop about this payment of {amount}, and the shop may ship its order. Go on only if that order has not shipped."
            );
            (html! { p { (words) } }, Some("Yes, release it"))
        }
        None | Some(Action::Redeliver | Action::Refresh | Action::Dismiss) => {
            return Err(Problem::not_found("There is nothing to confirm here."));
        }
        Some(action) => match preview(&visit, action, &item, &params).await {
            Ok((words, button)) => (words, Some(button)),
            Err(error) => {
                (html! { p.notice.bad role="status" { "That cannot be done. " (why_not(&error)) } }, None)
            }
        },
    };
    let content = html! {
        section {
            h2 { (subject.title()) }
            (words)
            div.actions {
                @if let Some(button) = button { (post_form(&visit, &params.at("/act"), html! { button.primary { (button) } })) }
                a.button href=(subject.address()) { "Go back" }
            }
        }
    };
    Ok(layout::page(&visit, "Are you sure?", Progress::Done, content))
}

async fn preview(
    visit: &Visit,
    action: Action,
    item: &Item,
    params: &Params,
) -> anyhow::Result<(Markup, &'static str)> {
    let fix = Fix::read(visit, action, item, params)?;
    let (question, button) = fix.question();
    let rehearsed = rehearse(visit.engine(), |engine| Box::pin(fix.carry_out(engine))).await;
    rehearsed.result?;
    let of_payments = rehearsed.payments.iter().flat_map(of_payment);
    let effects: Vec<String> = of_payments.chain(rehearsed.orders.iter().flat_map(of_order)).collect();
    let words = html! {
        p { (question) }
        ul #effects {
            @for effect in &effects { li { (effect) } }
            @if effects.is_empty() { li { "No sum or status changes, and the shop is told nothing." } }
        }
    };
    Ok((words, button))
}

fn of_payment(change: &Changed<PaymentRecord>) -> Vec<String> {
    let standing = |payment: &PaymentRecord| {
        let held = story::balance(payment).map(|money| format!(", and holds {money}")).unwrap_or_default();
        let order = payment.reference().map(|order| format!(", for {order}")).unwrap_or_default();
        format!("{}{held}{order}", story::standing(payment))
    };
    effects(change, &format!("the payment {}", change.after.key.transaction_id), standing)
}

fn of_order(change: &Changed<OrderRecord>) -> Vec<String> {
    effects(change, &format!("the order {}", change.after.reference), story::order_standing)
}

/// How the record called `name` will stand, what the shop will be told of it, and which concerns it will gain.
fn effects<T: Record>(
    Changed { before, after }: &Changed<T>,
    name: &str,
    standing: impl Fn(&T) -> String,
) -> Vec<String> {
    let mut effects = Vec::new();
    match (before.as_ref().map(&standing), standing(after)) {
        (Some(was), will_be) if was == will_be => {}
        (Some(was), will_be) => {
            effects.push(format!("{} It is now {was}.", sentence(&format!("{name} will be {will_be}"))))
        }
        (None, will_be) => effects.push(sentence(&format!("{name} will be {will_be}"))),
    }
    let told =
        before.as_ref().and_then(|record| record.outbox().events.last()).map_or(0, |event| event.sequence);
    for event in after
        .outbox()
        .events
        .iter()
        .filter(|event| event.sequence > told && event.delivery != Delivery::Withheld)
    {
        let ending = if event.kind == EventKind::OrderPaid { ", and ships it" } else { "" };
        effects.push(format!("The shop gets {} for {name}{ending}.", event.kind));
    }
    let was_open = |detail: &str| before.iter().flat_map(Record::concerns).any(|old| old.detail == detail);
    for concern in after.concerns().filter(|concern| !was_open(&concern.detail)) {
        effects.push(sentence(&format!("{name} will need attention: {}", concern.detail)));
    }
    effects
}
