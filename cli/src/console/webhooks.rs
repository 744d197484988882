//! The webhook log.

use maud::{Markup, html};
use sika_core::{
    json,
    logged::{Logged, Outcome},
};
use sika_engine::operator::webhook_log::LogFilter;
use sika_views::webhooks::reach;

use super::{
    item::Subject,
    layout::{
        self, PAGE, Progress, badge, choice, day_fields, filters, sentence, source_choice, table, time,
    },
    visit::{Answer, Visit},
};

pub(super) async fn page(visit: Visit) -> Answer {
    let engine = visit.engine();
    let filter = LogFilter {
        source: visit.source()?,
        outcomes: visit.params.word("outcome")?.map_or(Outcome::ALL.into(), |outcome| vec![outcome]),
        window: engine.webhook_log().part_of(visit.window()?),
    };
    let found = engine.webhook_log().search(&filter, visit.params.cursor()?, PAGE).await?;
    let outcomes = Outcome::ALL.map(|outcome| outcome.to_string());
    let fields = html! {
        (choice(&visit, "outcome", "Outcome", outcomes.iter().map(String::as_str)))
        (source_choice(&visit))
        (day_fields(visit.params.text("first"), visit.params.text("last")))
    };
    let row = |entry: &Logged| {
        [
            time(&visit, entry.received_at),
            html! { @if let Some(source) = &entry.key.source { (source) } },
            badge(&entry.outcome.to_string()),
            html! { @if let Some(key) = entry.key.payment() { (Subject::Payment(key).link()) } },
            body(entry),
        ]
    };
    let columns =
        [("Received", ""), ("Source", ""), ("Outcome", ""), ("Payment", "name"), ("Details", "words")];
    let content = html! {
        p.quiet {
            "A webhook is a provider's message to Sika. Secrets in it are shown as ***. Of those that are refused, "
            "about one a minute is listed, without its text. " (reach(engine))
        }
        section #webhooks {
            (filters(&visit, &[], fields))
            @if !found.entries.is_empty() {
                (table(columns, found.entries.iter().map(row)))
            } @else {
                p.empty { b { "No webhook matches." } " Take away a filter, or choose more days." }
            }
            (layout::pager(&visit, found.next.as_ref().map(json::to_string)))
        }
    };
    Ok(layout::page(&visit, "Webhooks", Progress::Done, content))
}

/// Why it was not recorded, and its text behind a fold.
pub(super) fn body(entry: &Logged) -> Markup {
    html! {
        @if let Some(reason) = &entry.reason { p { (sentence(reason)) } }
        @if let Some(body) = &entry.body { details { summary { "Show the raw webhook" } pre { (body) } } }
    }
}
