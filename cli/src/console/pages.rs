//! The console's HTML. `maud` escapes every value, and no page has a script.

use maud::{DOCTYPE, Markup, html};
use sika_core::{Key, ledger::Record};

use super::{Console, MOST, SearchForm};
use crate::{calendar::Calendar, operate::story};

pub(super) fn link(key: &Key) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query
        .append_pair("source", key.source.as_str())
        .append_pair("transaction_id", key.transaction_id.as_str());
    format!("/payment?{}", query.finish())
}

pub(super) fn frame(console: &Console, title: &str, content: Markup) -> Markup {
    let mode = console.engine.settings().config.mode;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Sika" }
                link rel="stylesheet" href="/style.css";
            }
            body {
                header { a href="/" { "Sika" } span { (console.stack) " · " (mode) " mode · times in UTC" } }
                main { (content) }
            }
        }
    }
}

pub(super) fn problem(message: &str) -> Markup {
    html! { section { h1 { "That did not work" } p { (message) } p { a href="/" { "Back to the start" } } } }
}

pub(super) fn home(console: &Console, attention: &[Record], charts: Markup, latest: &[Record]) -> Markup {
    let undelivered = attention.iter().filter(|record| record.outbox.is_failing()).count();
    html! {
        (search_form(&SearchForm::default()))
        section #attention {
            h2 { "Needs attention" }
            @if attention.is_empty() { p.quiet { "Nothing does." } }
            ul.attention {
                @for record in attention.iter().take(MOST) {
                    li {
                        div {
                            a href=(link(&record.key)) { (record.reference().unwrap_or(record.key.transaction_id.as_str())) }
                            " " (story::amount(record)) " " (status(record))
                            @for reason in story::reasons(record, &Calendar::UTC) { p.quiet { (reason) } }
                        }
                        (buttons(console, record))
                    }
                }
            }
            @if attention.len() > MOST {
                p.quiet { "These are " (MOST) " of " (attention.len()) ". " code { "sika list --attention" } " lists them all." }
            }
            @if undelivered > 1 {
                form method="post" action="/redeliver-all" {
                    (token(console))
                    button name="action" value="redeliver" { "Redeliver all " (undelivered) " that are failing" }
                }
            }
        }
        section { h2 { "Daily takings" } div.charts { (charts) } }
        section { h2 { "Latest" } (table(latest)) }
    }
}

pub(super) fn results(form: &SearchForm, records: &[Record]) -> Markup {
    html! {
        (search_form(form))
        section {
            h2 { "Results" }
            (table(&records[..records.len().min(MOST)]))
            @if records.len() > MOST { p.quiet { "These are the first " (MOST) ". Narrow the search to see others." } }
        }
    }
}

pub(super) fn payment(console: &Console, record: &Record) -> Markup {
    html! {
        section {
            h1 { (record.key.transaction_id) " " (status(record)) }
            dl { @for (label, value) in story::details(record, &Calendar::UTC) { dt { (label) } dd { (value) } } }
            (buttons(console, record))
        }
        section {
            h2 { "What happened" }
            ol.timeline {
                @for moment in story::timeline(record, &Calendar::UTC) {
                    li { time { (Calendar::UTC.clock(moment.at)) } b { (moment.kind) } span { (moment.text) } }
                }
            }
        }
    }
}

fn search_form(form: &SearchForm) -> Markup {
    html! {
        form.search action="/search" role="search" {
            input type="search" name="q" value=(form.q) aria-label="Search" placeholder="Phone, reference or id";
            select name="status" aria-label="Status" {
                option value="" { "any status" }
                @for word in ["pending", "failed", "approved", "mismatched", "reversed"] { option selected[form.status == word] { (word) } }
            }
            input type="date" name="date" value=(form.date) aria-label="Date";
            button { "Search" }
        }
    }
}

fn table(records: &[Record]) -> Markup {
    html! {
        @if records.is_empty() { p.quiet { "No payments." } } @else {
            table {
                thead { tr { @for name in ["Payment", "Status", "Amount", "Reference", "Phone", "Shop", "Heard"] { th { (name) } } } }
                tbody {
                    @for record in records {
                        tr {
                            td { span.quiet { (record.key.source) " " } a href=(link(&record.key)) { (record.key.transaction_id) } }
                            td { (status(record)) }
                            td.whole { (story::amount(record)) }
                            td { (record.reference().unwrap_or_default()) }
                            td.whole { (record.payment().payer.phone.unwrap_or_default()) }
                            td.whole { (story::shop_state(record)) }
                            td.whole.quiet { (Calendar::UTC.clock(record.created_at)) }
                        }
                    }
                }
            }
        }
    }
}

fn status(record: &Record) -> Markup {
    html! { span class={ "status " (record.status()) } { (record.status()) } }
}

fn token(console: &Console) -> Markup {
    html! { input type="hidden" name="token" value=(console.form_token.expose()); }
}

fn buttons(console: &Console, record: &Record) -> Markup {
    let can_send = !record.outbox.events.is_empty() && console.engine.settings().destination().is_some();
    html! {
        form.actions method="post" action=(link(&record.key)) {
            (token(console))
            button name="action" value="redeliver" disabled[!can_send] title="Send its events to the shop again" { "Redeliver" }
            button name="action" value="refresh" disabled[console.engine.askable(&record.key).is_none()] title="Ask the provider now" { "Refresh" }
        }
    }
}
