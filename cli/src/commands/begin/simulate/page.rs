//! The page that a simulated provider shows to a payer who is redirected to it.

use axum::{
    http::{StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{DOCTYPE, Markup, html};
use serde::{Deserialize, de::IntoDeserializer};
use sika_aws::now;
use sika_core::wire::Request;
use sika_simulator::{Account, Choice};

use super::payers::Payers;

/// Shows the page, or takes the choice that its form has posted.
pub fn respond(
    account: &mut Account,
    payers: &mut Payers,
    request: &Request,
    origin: Option<&str>,
) -> Response {
    let Some(place) = account.place_of_page(&request.url) else {
        let words =
            html! { p { "There is no such payment. The simulator forgets its pages when it stops." } };
        return (StatusCode::NOT_FOUND, document(account, &words)).into_response();
    };
    let own_origin = account.starts()[place].page.as_ref().map(|url| url.origin().ascii_serialization());
    if origin.is_some() && (origin != own_origin.as_deref() || request.body.is_none()) {
        return StatusCode::BAD_REQUEST.into_response();
    }
    account.close_expired(now());
    if let Some(form) = &request.body {
        let Some(choice) = choice_in(form) else {
            return (StatusCode::BAD_REQUEST, "choice is pays, declines or has_no_money").into_response();
        };
        let was_waiting = account.is_waiting(place);
        payers.answer(account, place, choice, now());
        if let Some(url) = account.return_url(place).filter(|_| was_waiting) {
            return Redirect::to(url.as_str()).into_response();
        }
    }
    document(account, &payment(account, place)).into_response()
}

fn choice_in(form: &[u8]) -> Option<Choice> {
    let (_, word) = url::form_urlencoded::parse(form).find(|(name, _)| name == "choice")?;
    Choice::deserialize(word.into_deserializer()).map_err(|_: serde::de::value::Error| ()).ok()
}

fn payment(account: &Account, place: usize) -> Markup {
    let start = &account.starts()[place];
    let outcome = match start.choice {
        _ if start.is_closed => Some("This page has expired."),
        _ if account.is_paid(start) => Some("Paid."),
        Some(Choice::Declines) => Some("Declined."),
        Some(Choice::HasNoMoney) => Some("Not paid: there is not enough money."),
        _ => None,
    };
    html! {
        h2 { (start.money) }
        @if !start.reference.is_empty() { p { "Reference: " (start.reference) } }
        @if let Some(outcome) = outcome { p role="status" { strong { (outcome) } } }
        @if account.is_waiting(place) {
            form method="post" {
                button name="choice" value="pays" { "Pay" } " "
                button name="choice" value="declines" { "Decline" } " "
                button name="choice" value="has_no_money" { "No money" }
            }
        }
    }
}

fn document(account: &Account, content: &Markup) -> impl IntoResponse {
    let title = format!("Simulated {}", account.format.provider);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
            }
            body { h1 { (title) } p { "This is a test. No money moves." } (content) }
        }
    };
    // A browser would apply `form-action` to the redirect to the shop too, so the policy leaves it out.
    let headers = [
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; base-uri 'none'"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, Html(page.into_string()))
}
