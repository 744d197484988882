//! The first page: what needs attention, today's sales and the latest payments.

use maud::html;
use sika_engine::operator::search::Filter;

use super::{
    attention,
    layout::{self, Progress, age_of},
    lists,
    sales::{self, Days},
    visit::{Answer, Visit},
};

const LATEST: usize = 10;

/// It never loads itself again, since somebody may be typing a search.
pub(super) async fn page(visit: Visit) -> Answer {
    let (today, any) = (visit.calendar().today(), Filter::default());
    let days = Days { first: today, last: today };
    let search = visit.engine().search();
    let (needs, sales, latest) = tokio::join!(
        attention::needs(&visit),
        sales::count(&visit, days),
        search.payments(&any, None, LATEST)
    );
    let (needs, sales, latest) = (needs?, sales?, latest?.records);
    let content = html! {
        @if let Some(needs) = needs.value() { (attention::alerts(&visit, needs)) }
        div.cards {
            section #attention {
                h2 { "Needs attention" }
                @if let Some(needs) = needs.value() {
                    p.figure { (needs.items.len()) }
                    p.quiet { (needs.failing().count()) " not delivered to the shop, " (needs.concerning().count()) " with a concern" }
                }
                (age_of(&visit, &needs))
                p { a href="./attention" { "Work through the list" } }
            }
            section #today {
                h2 { "Sales today" }
                @if let Some(sales) = sales.value() { (sales.figures(days, None)) }
                (age_of(&visit, &sales))
                p { a href="./sales" { "See days, weeks and months" } }
            }
        }
        section #payments {
            h2 { "Latest payments" }
            @if latest.is_empty() { p.empty { "No payment has come yet." } } @else { (lists::payment_table(&visit, &latest)) }
        }
    };
    Ok(layout::page(&visit, "Overview", Progress::Done, content))
}
