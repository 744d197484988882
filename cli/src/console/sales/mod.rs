//! Sales by day, week and month.

mod days;
mod download;

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, html};
use sika_core::{Key, SourceName, money::Currency};
use sika_engine::operator::books::{self, Summary, Totals};

use self::days::By;
use super::{
    item::Subject,
    layout::{self, Column, Progress, age_of, day_fields, filters, so_many, source_choice, table, tabs},
    slow::Latest,
    visit::{Answer, Params, Problem, Visit},
};

pub(super) use self::{days::Days, download::download};

const MAX_ROWS: usize = 400;

/// What a run of days adds up to.
pub(super) struct Sales {
    summary: Summary<(Date, SourceName)>,
    without_amount: Vec<Key>,
    unreadable: Vec<String>,
}

pub(super) async fn count(visit: &Visit, days: Days) -> Result<Latest<Sales>> {
    let target = visit.target.clone();
    let count = async move {
        let (engine, calendar) = (&target.engine, &target.calendar);
        let window = calendar.days(days.first, days.last);
        let summary =
            books::add_up(engine.store(), window, |at, source| (calendar.date_of(at), source.clone()))
                .await?;
        Ok(Sales {
            summary,
            without_amount: books::without_amount(engine.store(), window).await?,
            unreadable: engine.store().unreadable(),
        })
    };
    visit.console.sales.get(&days, count).await
}

impl Sales {
    /// The sums of `source`, or of all, in the groups that `group` gives.
    fn grouped<G: Ord>(
        &self,
        source: Option<&SourceName>,
        group: impl Fn(Date, &SourceName) -> Option<G>,
    ) -> Summary<G> {
        self.summary
            .regroup(|(day, own)| group(*day, own).filter(|_| source.is_none_or(|source| source == own)))
    }

    /// What was kept in `days`, in large figures.
    pub fn figures(&self, days: Days, source: Option<&SourceName>) -> Markup {
        let summary = self.grouped(source, |day, _| days.contains(day).then_some(()));
        html! {
            @for ((), totals) in summary.iter() {
                p.figure { (totals.currency) " " (totals.currency.format(totals.kept())) }
                p.quiet { (so_many(totals.payments as usize, "sale")) ", less what went back, before fees" }
            }
            @if summary.iter().next().is_none() { p.figure { "No sales" } }
        }
    }
}

fn chosen_days(visit: &Visit, by: By) -> Answer<Days> {
    visit.window()?;
    let first = visit.params.date("first")?;
    let last = visit.params.date("last")?.unwrap_or(visit.calendar().today().max(first.unwrap_or_default()));
    Ok(Days { first: first.unwrap_or(by.usual_start(last)), last })
}

pub(super) async fn page(visit: Visit) -> Answer {
    let (by, source) = (visit.params.word("by")?.unwrap_or_default(), visit.source()?);
    let days = chosen_days(&visit, by)?;
    let rows: Vec<Days> = by.rows(days).take(MAX_ROWS + 1).collect();
    if rows.len() > MAX_ROWS {
        return Err(Problem::bad_request(format!(
            "That is over {MAX_ROWS} rows. Choose fewer days, or see them by month."
        )));
    }
    let latest = count(&visit, days).await?;
    let choices = [("day", "By day".into()), ("week", "By week".into()), ("month", "By month".into())];
    let fields =
        html! { (source_choice(&visit)) (day_fields(&days.first.to_string(), &days.last.to_string())) };
    let content = html! {
        @if let Some(sales) = latest.value() { (cards(&visit, sales, days, source.as_ref())) }
        section {
            (tabs("Rows", &by.to_string(), &choices, |by| visit.link_with("by", by)))
            (filters(&visit, &["by"], fields))
            div.actions {
                a.button href=(file(&visit, days).at("/sales.csv")) download { "Download CSV" }
                a.button href=(file(&visit, days).with("summary", "yes").at("/sales.csv")) download { "Download the summary" }
            }
            (age_of(&visit, &latest))
        }
        @if let Some(sales) = latest.value() { (report(&visit, sales, by, days, &rows, source.as_ref())) }
        section #includes {
            h2 { "What these figures include" }
            dl {
                dt { "Collected" } dd { "Every payment on the day when it was paid, before fees. Short and withheld ones count too; pending and failed ones do not." }
                dt { "Returned" } dd { "Refunds, lost disputes and corrections, on the day when the money went back. An open dispute does not count." }
                dt { "Kept" } dd { "Collected, less returned." }
                dt { "Fees, net" } dd { "The providers' fees on the sales, and what is kept after them. If one fee is not known, neither is the sum. Fees on refunds, disputes and payouts are not included." }
            }
        }
    };
    let progress = if latest.value().is_some() { Progress::Done } else { Progress::Waiting };
    Ok(layout::page(&visit, "Sales", progress, content))
}

fn file(visit: &Visit, days: Days) -> Params {
    Params::default()
        .with("first", days.first)
        .with("last", days.last)
        .with("source", visit.params.text("source"))
}

/// Today, this week and this month, as far as `days` holds all of them.
fn cards(visit: &Visit, sales: &Sales, days: Days, source: Option<&SourceName>) -> Markup {
    let today = visit.calendar().today();
    html! {
        div.cards {
            @for (by, name) in [(By::Day, "Today"), (By::Week, "This week"), (By::Month, "This month")] {
                @let own = by.around(today);
                @if days.contains(own.first) && days.contains(today) { section { h2 { (name) } (sales.figures(own, source)) } }
            }
        }
    }
}

/// A chart and a table for each currency, then the same by source.
fn report(
    visit: &Visit,
    sales: &Sales,
    by: By,
    days: Days,
    rows: &[Days],
    source: Option<&SourceName>,
) -> Markup {
    let by_row = sales.grouped(source, |day, _| Some(by.around(day).within(days)));
    let by_source = sales.grouped(source, |_, source| Some(source.clone()));
    let whole = sales.grouped(source, |_, _| Some(()));
    html! {
        @for item in &sales.unreadable { p.notice.bad { "These sums may be short, because " (item) } }
        @for key in sales.without_amount.iter().filter(|key| source.is_none_or(|source| *source == key.source)) {
            p.notice.warn { "These sums leave out the payment " (Subject::Payment(key.clone()).link()) ", whose amount is not known." }
        }
        @for ((), total) in whole.iter() {
            @let own: BTreeMap<Days, Totals> = by_row.iter().filter(|(_, totals)| totals.currency == total.currency).map(|(row, totals)| (*row, totals)).collect();
            @let lines = own.iter().rev().map(|(row, totals)| {
                cells(html! { a href=(file(visit, *row).at("/sales")) { (row.name()) } }, *totals)
            });
            section.sales {
                h2 { (total.currency) ", " (days.name()) }
                @if rows.len() > 1 { (chart(rows, &own, total.currency)) }
                (table(columns("Period"), lines.chain([cells(html! { b { "Total" } }, total)])))
            }
        }
        @if whole.iter().next().is_none() {
            section { p.empty { "Nothing was collected or returned in this time." } }
        } @else {
            section #sources {
                h2 { "By source" }
                (table(columns("Source"), by_source.iter().map(|(name, totals)| cells(html! { (name) }, totals))))
            }
        }
    }
}

fn columns(first: &'static str) -> [Column; 7] {
    [
        (first, ""),
        ("Sales", "sum"),
        ("Collected", "sum"),
        ("Returned", "sum"),
        ("Kept", "sum"),
        ("Fees", "sum"),
        ("Net", "sum"),
    ]
}

fn cells(name: Markup, totals: Totals) -> [Markup; 7] {
    let sum = |minor: Option<i128>| match minor {
        Some(minor) => html! { (totals.currency) " " (totals.currency.format(minor)) },
        None => html! { span.quiet { "not known" } },
    };
    let (collected, returned) = (Some(totals.collected), Some(totals.returned));
    [
        name,
        html! { (totals.payments) },
        sum(collected),
        sum(returned),
        sum(Some(totals.kept())),
        sum(totals.fees()),
        sum(totals.net()),
    ]
}

/// A bar for what was kept in each row. The table has the same figures as text.
fn chart(rows: &[Days], totals: &BTreeMap<Days, Totals>, currency: Currency) -> Markup {
    const HEIGHT: i128 = 100;
    let sums: Vec<i128> = rows.iter().map(|row| totals.get(row).map_or(0, |totals| totals.kept())).collect();
    let (top, bottom) = sums.iter().fold((0, 0), |(top, bottom), &sum| (sum.max(top), sum.min(bottom)));
    let scale = |sum: i128| sum * HEIGHT / (top - bottom).max(1);
    html! {
        figure aria-hidden="true" {
            svg viewBox={ "0 0 " (rows.len() * 10) " " (HEIGHT + 1) } preserveAspectRatio="none" {
                @for (place, (row, &sum)) in rows.iter().zip(&sums).enumerate() {
                    rect.negative[sum < 0] x=(place * 10 + 1) y=(scale(top) - scale(sum.max(0))) width="8" height=(scale(sum.abs()).max(1)) {
                        title { (row.name()) ": " (currency) " " (currency.format(sum)) }
                    }
                }
            }
            figcaption.quiet { @for row in [rows.first(), rows.last()].into_iter().flatten() { span { (row.name()) } } }
        }
    }
}
