//! The lists of payments and of orders, and what the search box finds.

use maud::{Markup, html};
use sika_core::{
    Timestamp, json,
    ledger::{PaymentRecord, Record, order::OrderRecord},
    money::Money,
    text,
};
use sika_engine::{
    operator::search::{Filter, Matches, OrderFilter},
    ports::Entry,
    store::RecordKind,
};
use sika_views::story;

use super::{
    item::Subject,
    layout::{self, PAGE, Progress, badge, choice, day_fields, filters, source_choice, table, time},
    visit::{Answer, Visit},
};

pub(super) async fn payments(visit: Visit) -> Answer {
    let (engine, typed) = (visit.engine(), visit.params.text("q"));
    let filter = Filter {
        source: visit.source()?,
        status: visit.params.word("status")?,
        window: visit.window()?,
        ..Default::default()
    };
    let found = engine.search().typed(typed, &filter, after(&visit)?, PAGE).await?;
    let orders =
        if typed.is_empty() { Vec::new() } else { engine.search().orders_for(typed, &found.records).await? };
    let fields = html! {
        (choice(&visit, "status", "Status", ["pending", "failed", "approved", "mismatched", "reversed"]))
        (source_choice(&visit))
        (day_fields(visit.params.text("first"), visit.params.text("last")))
    };
    let orders_found = html! { section #orders { h2 { "Orders" } (order_table(&visit, &orders)) } };
    let advice = html! {
        ul {
            @if !typed.is_empty() {
                li { "Type the whole phone number, e-mail address, reference or id. A part of one finds nothing." }
                li { "Some providers give no phone number. Try the order's reference, or the id on the customer's receipt." }
            }
            li { "Take away a filter, or choose more days." }
            li { "Look under " a href="./webhooks" { "Webhooks" } " for one that was refused or could not be read." }
            li { "If the customer has a receipt, ask your developer to run " code { "sika reconcile" } " for that day." }
        }
    };
    let content = html! {
        @if !orders.is_empty() && found.records.is_empty() { (orders_found) }
        section #payments {
            (filters(&visit, &["q"], fields))
            (results(&visit, &found, payment_table(&visit, &found.records), advice))
        }
        @if !orders.is_empty() && !found.records.is_empty() { (orders_found) }
    };
    let title =
        if typed.is_empty() { "Payments".into() } else { format!("Results for {}", text::as_meant(typed)) };
    Ok(layout::page(&visit, &title, Progress::Done, content))
}

pub(super) async fn orders(visit: Visit) -> Answer {
    let filter =
        OrderFilter { reference: None, status: visit.params.word("status")?, window: visit.window()? };
    let found = visit.engine().search().orders(&filter, after(&visit)?, PAGE).await?;
    let fields = html! {
        (choice(&visit, "status", "Status", ["unpaid", "underpaid", "paid", "refunded", "cancelled", "expired"]))
        (day_fields(visit.params.text("first"), visit.params.text("last")))
    };
    let advice = html! { p { "Take away a filter, or choose more days. An order is here only if your shop has registered it with Sika." } };
    let content = html! {
        section #orders { (filters(&visit, &[], fields)) (results(&visit, &found, order_table(&visit, &found.records), advice)) }
    };
    Ok(layout::page(&visit, "Orders", Progress::Done, content))
}

fn after<T: RecordKind>(visit: &Visit) -> Answer<Option<Entry<T>>> {
    Ok(visit.params.cursor::<(Timestamp, T::Key)>()?.map(|(at, key)| Entry { key, at, status: None }))
}

/// `rows`, or what to try if there are none, and the links to other pages.
fn results<T: RecordKind>(visit: &Visit, found: &Matches<T>, rows: Markup, advice: Markup) -> Markup {
    html! {
        @if !found.records.is_empty() { (rows) }
        @match &found.next {
            Some(next) if found.records.len() < PAGE => {
                p.quiet { "Sika has looked back as far as " (time(visit, next.at)) ". The next page looks further." }
            }
            None if found.records.is_empty() => div.empty { p { b { "No " (T::NOUN) " matches." } } (advice) },
            _ => {}
        }
        (layout::pager(visit, found.next.as_ref().map(|next| json::to_string(&(next.at, &next.key)))))
    }
}

pub(super) fn payment_table(visit: &Visit, records: &[PaymentRecord]) -> Markup {
    let columns = [
        ("Payment", "name"),
        ("Status", ""),
        ("Amount", "sum"),
        ("Balance", "sum"),
        ("Reference", "name"),
        ("Payer", "name"),
        ("Source", ""),
        ("Shop", ""),
        ("First seen", ""),
    ];
    let row = |record: &PaymentRecord| {
        let payer = record.payment().payer;
        [
            Subject::Payment(record.key.clone()).link(),
            badge(&story::standing(record)),
            html! { (story::amount(record)) },
            html! { @if let Some(balance) = story::balance(record) { (balance) } },
            html! { (record.reference().unwrap_or_default()) },
            html! { @if let Some(phone) = payer.phone { span.whole { (phone) } } @else { (payer.email.unwrap_or_default()) } },
            html! { (record.key.source) },
            shop_badge(record),
            time(visit, record.created_at),
        ]
    };
    table(columns, records.iter().map(row))
}

pub(super) fn order_table(visit: &Visit, orders: &[OrderRecord]) -> Markup {
    let columns = [
        ("Order", "name"),
        ("Status", ""),
        ("Amount", "sum"),
        ("Paid", "sum"),
        ("Missing", "sum"),
        ("Shop", ""),
        ("Registered", ""),
    ];
    let row = |record: &OrderRecord| {
        let order = record.order();
        let sum = |minor| Money { minor, currency: order.currency };
        [
            Subject::Order(order.reference.clone()).link(),
            badge(&order.status.to_string()),
            html! { (sum(order.amount_minor)) },
            html! { (sum(order.paid_minor)) },
            html! { @if order.due_minor > 0 { (sum(order.due_minor)) } },
            shop_badge(record),
            time(visit, order.created_at),
        ]
    };
    table(columns, orders.iter().map(row))
}

fn shop_badge(record: &impl Record) -> Markup {
    html! { @if !record.outbox().events.is_empty() { (badge(story::shop_state(record))) } }
}
