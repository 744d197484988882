//! Payment links: the form for a new one, and the ways to hand an order's link to a customer.

use std::collections::BTreeSet;

use axum::{
    body::Bytes,
    http::{StatusCode, header},
    response::{IntoResponse, Redirect},
};
use maud::{Markup, html};
use qrcode::{QrCode, render::svg};
use sika_core::{
    ledger::order::{OrderRecord, Terms},
    time::Window,
};
use sika_engine::operator::search::OrderFilter;
use sika_providers::Source;

use super::{
    actions::{own_form, why_not},
    item::{Item, Subject},
    layout::{self, Progress, post_form},
    visit::{Answer, Params, Problem, Visit},
};
use crate::{
    commands::{begin::link, positive_amount},
    project::random_token,
};

/// It begins in the currency of the latest order. Most sources take several, so they cannot tell the shop's.
pub(super) async fn form(visit: Visit) -> Answer {
    let any = OrderFilter { reference: None, status: None, window: Window::ALWAYS };
    let latest = visit.engine().search().orders(&any, None, 1).await?.records.pop();
    let currency = latest.map_or("", |order| order.terms.amount.currency.code());
    page(&visit, &Params::default().with("currency", currency), None)
}

/// The form holds what the new order's reference follows from, so posting it twice makes one order.
pub(super) async fn make(visit: Visit, body: Bytes) -> Answer {
    let typed = own_form(&visit, &body)?;
    Ok(match register(&visit, &typed).await {
        Ok(order) => Redirect::to(&Subject::Order(order.reference).address()).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, page(&visit, &typed, Some(why_not(&error)))?).into_response(),
    })
}

async fn register(visit: &Visit, typed: &Params) -> anyhow::Result<OrderRecord> {
    let terms = Terms {
        description: link::description("the description", typed.text("description"))?,
        expires_at: visit.time(typed.text("expires_at"))?,
        ..Terms::owing(positive_amount("the amount", typed.text("amount"), typed.text("currency").parse()?)?)
    };
    link::register(&visit.acting(), &link::reference_for(typed.text("draw")), terms).await
}

fn page(visit: &Visit, typed: &Params, mistake: Option<String>) -> Answer {
    if let Err(error) = link::links(visit.engine()) {
        let content =
            html! { section { p { "Ask your developer. " (layout::sentence(&error.to_string())) } } };
        return Ok(layout::page(visit, "New link", Progress::Done, content));
    }
    let currencies =
        BTreeSet::from_iter(visit.engine().settings().offered_sources().flat_map(Source::currencies));
    let fields = html! {
        input type="hidden" name="draw" value=(random_token()?);
        div.filters {
            div { label { "Amount" input name="amount" inputmode="decimal" value=(typed.text("amount")) required; } }
            div { label { "Currency" input name="currency" list="currencies" value=(typed.text("currency")) size="6" required; } }
            datalist #currencies { @for code in &currencies { option value=(code) {} } }
            div { label { "What it is for (optional)" input name="description" maxlength="120" value=(typed.text("description")); } }
            div { label { "When it expires, if ever" input name="expires_at" type="datetime-local" value=(typed.text("expires_at")); } }
            button.primary { "Make the link" }
        }
    };
    let content = html! {
        @if let Some(words) = mistake { p.notice.bad role="alert" { "No link was made. " (words) } }
        section { p { "Sika registers an order, and gives you a link on which the customer pays it." } (post_form(visit, "./link", fields)) }
    };
    Ok(layout::page(visit, "New link", Progress::Done, content))
}

/// The link of `order`, as long as that can be paid.
pub(super) fn section(visit: &Visit, order: &OrderRecord) -> Markup {
    let (engine, due) = (visit.engine(), order.due());
    let Some((links, page)) =
        engine.store().pay_links().zip(engine.settings().config.pay_page()).filter(|_| due.minor > 0)
    else {
        return html! {};
    };
    let url = links.url(order);
    let what = order.terms.description.as_ref().map(|text| format!("{text}, ")).unwrap_or_default();
    // Neither kind of address reads a plus sign as a space.
    let message =
        url::form_urlencoded::byte_serialize(format!("{}: {what}{due}\n{url}", page.name).as_bytes())
            .collect::<String>()
            .replace('+', "%20");
    let code = Subject::Order(order.reference.clone()).params().at("/qr.svg");
    html! {
        section #link {
            img src=(code) width="200" height="200" alt="The link as a QR code";
            div {
                h2 { "Payment link" }
                p { a href=(url) { (url) } }
                div.actions {
                    a.button href={ "https://wa.me/?text=" (message) } { "Share on WhatsApp" }
                    a.button href={ "sms:?&body=" (message) } { "Share by SMS" }
                    a.button href=(code) download="payment-link.svg" { "Save the QR code" }
                }
            }
        }
    }
}

pub(super) async fn qr_code(visit: Visit) -> Answer {
    let Item::Order(order) = Subject::read(&visit.params)?.load(visit.engine()).await? else {
        return Err(Problem::not_found("Only an order has a link."));
    };
    let picture = QrCode::new(link::links(visit.engine())?.url(&order))?.render::<svg::Color<'_>>().build();
    Ok(([(header::CONTENT_TYPE, "image/svg+xml")], picture).into_response())
}
