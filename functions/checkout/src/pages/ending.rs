//! The pages of an order that offers no way to pay: its receipt, or why not.

use maud::{Markup, html};
use sika_core::order::OrderStatus;
use sika_engine::checkout::Bill;

use super::{Kind, Page, Pages};
use crate::{figures, words::fill};

pub(super) fn page<'a>(pages: Pages<'a>, bill: &Bill) -> Page<'a> {
    let words = pages.words;
    let (heading, content) = match bill.status {
        OrderStatus::Paid => (words.paid, receipt(pages, bill)),
        _ if bill.ways.is_some() => (words.no_way, html! { p { (words.no_way_advice) } }),
        OrderStatus::Refunded => (words.refunded, html! { p { (words.refunded_advice) } }),
        OrderStatus::Cancelled => (words.cancelled, closed(pages, bill)),
        // One that is still open is past its time.
        OrderStatus::Expired | OrderStatus::Unpaid | OrderStatus::Underpaid => {
            (words.expired, closed(pages, bill))
        }
    };
    let content = html! { (pages.summary(bill)) section.card.paid[bill.status == OrderStatus::Paid] { h1 { (heading) } (content) } };
    Page::new(pages, Kind::Still, heading, content)
}

fn receipt(pages: Pages<'_>, bill: &Bill) -> Markup {
    let words = pages.words;
    html! {
        dl {
            dt { (words.paid_to) } dd dir="auto" { (pages.shop) }
            dt { (words.amount_paid) } dd { (pages.money(bill.paid)) }
            @if let Some(at) = bill.paid_at { dt { (words.paid_on) } dd { (figures::time(at, pages.language)) } }
        }
        @if bill.excess.minor > 0 { p.note.warn { (fill(words.overpaid, pages.money(bill.excess))) } }
        @if let Some(url) = &bill.return_url { a.button href=(url) { (words.back_to_shop) } }
    }
}

fn closed(pages: Pages<'_>, bill: &Bill) -> Markup {
    html! {
        p { (pages.words.closed_advice) }
        @if bill.paid.minor > 0 { p.note.warn { (fill(pages.words.closed_with_money, pages.money(bill.paid))) } }
    }
}
