//! The chart of daily takings: what was collected, less what went back, for each currency.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};
use sika_core::{
    Timestamp,
    money::Currency,
    time::{DAY, Window},
};
use sika_engine::{
    Engine,
    books::{Line, Movements},
};

const DAYS: u32 = 14;
/// Bounds the time that the page takes. Days that do not fit are left out rather than shown too low.
const MAX_MOVEMENTS: usize = 5000;
const BAR_HEIGHT: i128 = 100;

pub(super) async fn charts(engine: &Engine) -> Result<Markup> {
    let today = engine.now().start_of_day();
    let mut days: Vec<Timestamp> = Vec::new();
    let mut totals: BTreeMap<&str, (Currency, BTreeMap<Timestamp, i128>)> = BTreeMap::new();
    let mut count = 0;
    for day in (0..DAYS).map(|back| today - DAY * back) {
        let mut movements = Movements::new(engine, Window::day_of(day));
        while count <= MAX_MOVEMENTS {
            let more = movements.next(|Line { movement, .. }| {
                let currency = movement.money.currency;
                *totals
                    .entry(currency.code())
                    .or_insert((currency, BTreeMap::new()))
                    .1
                    .entry(day)
                    .or_default() += i128::from(movement.money.minor);
                count += 1;
            });
            if !more.await? {
                days.insert(0, day);
                break;
            }
        }
    }
    Ok(html! {
        @for (currency, by_day) in totals.values().filter(|_| !days.is_empty()) { (chart(*currency, &days, by_day)) }
        @if totals.is_empty() { p.quiet { "Nothing was collected in the last " (DAYS) " days." } }
        @if days.len() < DAYS as usize {
            p.quiet { "Only whole days within the latest " (MAX_MOVEMENTS) " movements are drawn. " code { "sika export" } " totals any day." }
        }
    })
}

fn chart(currency: Currency, days: &[Timestamp], by_day: &BTreeMap<Timestamp, i128>) -> Markup {
    let sums: Vec<i128> = days.iter().map(|day| by_day.get(day).copied().unwrap_or(0)).collect();
    let (top, bottom) = sums.iter().fold((0, 0), |(top, bottom), &sum| (sum.max(top), sum.min(bottom)));
    let scale = |sum: i128| sum * BAR_HEIGHT / (top - bottom).max(1);
    let (total, last) =
        (currency.format(sums.iter().sum::<i128>()), currency.format(sums.last().copied().unwrap_or(0)));
    html! {
        figure {
            figcaption { b { (currency) " " (last) } " today, " (total) " in " (days.len()) " days. Best day " (currency.format(top)) "." }
            svg role="img" aria-label={ "Daily takings in " (currency) } viewBox={ "0 0 " (DAYS * 30) " 122" } {
                @for (place, (day, &sum)) in days.iter().zip(&sums).enumerate() {
                    rect.negative[sum < 0] x=(place * 30 + 3) y=(2 + scale(top) - scale(sum.max(0))) width="24" height=(scale(sum.abs()).max(1)) {
                        title { (day.date()) ": " (currency) " " (currency.format(sum)) }
                    }
                    text x=(place * 30 + 15) y="118" { (&day.date()[8..]) }
                }
            }
        }
    }
}
