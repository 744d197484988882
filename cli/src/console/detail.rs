//! The page of one payment or order.

use maud::{Markup, html};
use sika_core::{
    ledger::{PaymentRecord, Share, order::OrderRecord},
    money::Money,
};
use sika_views::{story::Story, webhooks::reach};

use super::{
    actions::{self, fix_forms},
    item::{Item, Subject},
    layout::{self, badge, table},
    link, lists, notice, story,
    visit::{Answer, Visit},
};

pub(super) async fn page(visit: Visit) -> Answer {
    // First, so that the rest of the page is no older than the result that it reports.
    let (notice, progress) = notice::show(&visit, None).await?;
    let item = Subject::read(&visit.params)?.load(visit.engine()).await?;
    let (standing, amount) = item.summary();
    let rest = match &item {
        Item::Order(order) => order_sections(&visit, order).await?,
        Item::Payment(payment) => payment_sections(&visit, payment).await?,
    };
    let content = html! {
        p.headline { b { (amount) } " " (badge(&standing)) }
        (notice)
        @if item.needs_attention() {
            section.needy #attention { h2 { "Needs attention" } (story::reasons(&visit, &item)) (actions::dismiss_form(&visit, &item)) }
        }
        (actions::buttons(&visit, &item))
        (rest)
    };
    Ok(layout::page(&visit, &item.subject().title(), progress, content))
}

fn details(visit: &Visit, record: &impl Story) -> Markup {
    html! {
        section #details {
            h2 { "Details" }
            dl { @for (label, value) in record.fields(visit.calendar()) { dt { (label) } dd { (value) } } }
        }
    }
}

async fn payment_sections(visit: &Visit, payment: &PaymentRecord) -> Answer<Markup> {
    let engine = visit.engine();
    let webhooks = engine.webhook_log().of_payment(payment).await?;
    let orders = engine.search().orders_for("", std::slice::from_ref(payment)).await?;
    let leads = engine.leads().orders_for(payment).await?;
    Ok(html! {
        @if !leads.is_empty() { section #leads { h2 { "Orders that wait for this amount" } (lists::order_table(visit, &leads)) } }
        @if !orders.is_empty() { section #orders { h2 { "Its order" } (lists::order_table(visit, &orders)) } }
        div.columns {
            section {
                h2 { "What happened" }
                (story::timeline(visit, payment, &webhooks))
                @if webhooks.is_empty() { p.quiet { "No webhook is logged for it. " (reach(engine)) } }
            }
            div { (details(visit, payment)) (fix_forms::for_payment(visit, payment)) }
        }
    })
}

async fn order_sections(visit: &Visit, order: &OrderRecord) -> Answer<Markup> {
    let leads = visit.engine().leads().payments_for(order).await?;
    let lead = |payment: &PaymentRecord| {
        [
            Subject::Payment(payment.key.clone()).link(),
            html! { (payment.key.source) },
            html! { (layout::sentence(&sika_views::story::lead(payment))) },
        ]
    };
    let row = |share: &Share| {
        let held = share.balance_minor.zip(share.currency).map(|(minor, currency)| Money { minor, currency });
        [
            Subject::Payment(share.key.clone()).link(),
            html! { (share.key.source) },
            badge(&share.status.to_string()),
            html! { @if let Some(held) = held { (held) } },
            html! { @if let Some(why) = order.left_out(share) { "Not counted, because " (why) "." } },
        ]
    };
    let columns =
        [("Payment", "name"), ("Source", ""), ("Status", ""), ("Balance", "sum"), ("Note", "words")];
    Ok(html! {
        (link::section(visit, order))
        section #payments {
            h2 { "Its payments" }
            @if order.shares.is_empty() {
                p.quiet { "No payment has this order's reference. If the customer paid without it, find that payment and move it here." }
            } @else { (table(columns, order.shares.iter().map(row))) }
        }
        @if !leads.is_empty() {
            section #leads {
                h2 { "Payments that may be for it" }
                (table([("Payment", "name"), ("Source", ""), ("Note", "words")], leads.iter().map(lead)))
            }
        }
        div.columns {
            section { h2 { "What happened" } (story::timeline(visit, order, &[])) }
            div { (details(visit, order)) (fix_forms::for_order(visit, order)) }
        }
    })
}
