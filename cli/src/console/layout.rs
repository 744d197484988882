//! What the pages share: the frame, tables, filters and buttons.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use sika_core::{Mode, SourceName, Timestamp, text};

use super::{slow::Latest, visit::Visit};

/// The most rows on a page.
pub(super) const PAGE: usize = 50;

const MENU: [(&str, &str); 6] = [
    ("/", "Overview"),
    ("/attention", "Needs attention"),
    ("/payments", "Payments"),
    ("/orders", "Orders"),
    ("/sales", "Sales"),
    ("/webhooks", "Webhooks"),
];

/// Whether a page has all that it is to show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Done,
    /// It loads itself again in a second.
    Waiting,
}

pub(super) fn page(visit: &Visit, title: &str, progress: Progress, content: Markup) -> Response {
    let content = html! {
        @for item in visit.engine().store().unreadable() { p.notice.bad { "Left out, so sums and lists may be short: " (item) } }
        (content)
    };
    frame(Some(visit), title, progress, content)
}

/// A page that needs no connection to Sika.
pub(super) fn bare_page(title: &str, content: Markup) -> Response {
    frame(None, title, Progress::Done, content)
}

fn frame(visit: Option<&Visit>, title: &str, progress: Progress, content: Markup) -> Response {
    let is_current = |path: &str| visit.is_some_and(|visit| visit.path == path);
    let typed = visit.map_or(String::new(), |visit| text::as_meant(visit.params.text("q")));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if progress == Progress::Waiting { meta http-equiv="refresh" content="1"; }
                title { (title) " · Sika" }
                link rel="stylesheet" href="./style.css";
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header {
                    div.bar {
                        a.brand href="./" { "Sika" }
                        @if visit.is_some_and(|visit| visit.engine().settings().config.mode == Mode::Test) { span.mode { "Test mode" } }
                        form action="./search" role="search" {
                            input type="search" name="q" value=(typed) accesskey="/" aria-label="Search" placeholder="Phone, e-mail, reference or id";
                            button { "Search" }
                        }
                    }
                    nav aria-label="Pages" {
                        @for (path, name) in MENU { a href={ "." (path) } aria-current=[is_current(path).then_some("page")] { (name) } }
                        @if visit.is_some_and(|visit| visit.engine().settings().config.pay_page().is_some()) {
                            a href="./link" aria-current=[is_current("/link").then_some("page")] { "New link" }
                        }
                    }
                }
                main #content tabindex="-1" { h1 { (title) } (content) }
                @if let Some(visit) = visit {
                    footer {
                        (visit.target.deployment.resources.stack) " · " (visit.engine().settings().config.mode) " mode · "
                        "days and times in " (visit.calendar().name())
                    }
                }
            }
        }
    };
    Html(text::visible(&page.into_string()).into_owned()).into_response()
}

/// A column's name, and the class of its cells.
pub(super) type Column = (&'static str, &'static str);

/// On a narrow screen each row becomes a card, in which every value has its column's name.
pub(super) fn table<const N: usize>(
    columns: [Column; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table {
            thead { tr { @for (name, class) in columns { th class=(class) scope="col" { (name) } } } }
            tbody {
                @for row in rows {
                    tr {
                        @for ((name, class), cell) in columns.iter().zip(row) {
                            td class=(class) { @if !cell.0.is_empty() { span.label { (name) } span { (cell) } } }
                        }
                    }
                }
            }
        }
    }
}

/// A word in a frame, whose colour says how good the news is.
pub(super) fn badge(word: &str) -> Markup {
    let tone = match word {
        "approved" | "paid" | "delivered" | "recorded" => "good",
        "failed" | "failing" | "parked" | "reversed" | "charged back" | "corrected" | "refused"
        | "unreadable" => "bad",
        "mismatched" | "underpaid" | "withheld" | "disputed" | "part charged back" => "warn",
        _ => "plain",
    };
    html! { span class={ "badge " (tone) } { (word) } }
}

pub(super) fn time(visit: &Visit, at: Timestamp) -> Markup {
    html! { time datetime=(at) { (visit.calendar().clock(at)) } }
}

/// `text` with a capital letter and a full stop.
pub(super) fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    format!("{}{}.", letters.next().unwrap_or_default().to_uppercase(), letters.as_str())
}

/// `count` of a thing whose plural ends in s.
pub(super) fn so_many(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// A form of `fields` that narrows this page. It keeps the values called `kept`.
pub(super) fn filters(visit: &Visit, kept: &[&str], fields: Markup) -> Markup {
    html! {
        form.filters action={ "." (visit.path) } aria-label="Filters" {
            @for name in kept.iter().filter(|name| !visit.params.text(name).is_empty()) {
                input type="hidden" name=(name) value=(text::as_meant(visit.params.text(name)));
            }
            (fields)
            button { "Apply filters" }
        }
    }
}

pub(super) fn choice<'a>(
    visit: &Visit,
    name: &str,
    label: &str,
    options: impl IntoIterator<Item = &'a str>,
) -> Markup {
    html! {
        div {
            label for=(name) { (label) }
            select id=(name) name=(name) {
                option value="" { "any" }
                @for word in options { option selected[visit.params.text(name) == word] { (word) } }
            }
        }
    }
}

pub(super) fn source_choice(visit: &Visit) -> Markup {
    let names = visit.engine().settings().source_names().chain([SourceName::by_hand()]);
    choice(visit, "source", "Source", names.map(|name| name.as_str()))
}

pub(super) fn day_fields(first: &str, last: &str) -> Markup {
    html! {
        @for (name, label, value) in [("first", "First day", first), ("last", "Last day", last)] {
            div { label for=(name) { (label) } input id=(name) type="date" name=(name) value=(value); }
        }
    }
}

/// Links that choose the value called `name`. Each has its value and its words.
pub(super) fn tabs(
    name: &str,
    chosen: &str,
    tabs: &[(&str, String)],
    link: impl Fn(&str) -> String,
) -> Markup {
    html! {
        nav.tabs aria-label=(name) {
            @for (value, words) in tabs { a href=(link(value)) aria-current=[(*value == chosen).then_some("true")] { (words) } }
        }
    }
}

/// The links of a list that goes on from `next`.
pub(super) fn pager(visit: &Visit, next: Option<String>) -> Markup {
    let is_first = visit.params.text("after").is_empty();
    html! {
        @if !is_first || next.is_some() {
            nav.pager aria-label="More" {
                @if !is_first { a.button href=(visit.link_with("after", "")) { "First page" } }
                @if let Some(next) = next { a.button rel="next" href=(visit.link_with("after", next)) { "Next page" } }
            }
        }
    }
}

/// A form that changes something, by a POST to `address`.
pub(super) fn post_form(visit: &Visit, address: &str, content: Markup) -> Markup {
    html! {
        form.action method="post" action=(address) {
            input type="hidden" name="token" value=(visit.console.form_token.expose());
            (content)
        }
    }
}

/// Says so if a count is not new.
pub(super) fn age_of<T>(visit: &Visit, latest: &Latest<T>) -> Markup {
    html! {
        @match latest {
            Latest::New(_) => {},
            Latest::Earlier(counted) => p.quiet { "As it stood at " (time(visit, counted.began_at)) ". " a href=(visit.link_with("notice", "")) { "Look again" } },
            Latest::NotYet => p.quiet role="status" { "Sika is still counting. " a href=(visit.link_with("notice", "")) { "Look again" } },
        }
    }
}
