//! The list of everything that a person should look at, to be worked down to zero.

use std::{cmp::Reverse, sync::Arc};

use anyhow::Result;
use maud::{Markup, html};
use sika_core::{
    Timestamp,
    ledger::{PaymentRecord, order::OrderRecord},
};
use sika_engine::{
    Engine,
    operator::{
        attention::Attention,
        webhook_log::{Refused, Since},
    },
    store::RecordKind,
};
use sika_views::webhooks::describe_refused;

use super::{
    actions,
    item::{Item, Subject},
    layout::{self, PAGE, Progress, age_of, badge, post_form, so_many, tabs},
    notice,
    slow::Latest,
    story,
    visit::{Answer, Params, Visit},
};
use crate::system::target::Target;

/// Everything that needs attention.
pub(super) struct Needs {
    /// Newest first. That order does not change as deliveries are tried, so no row jumps.
    pub items: Vec<Needy>,
    refused: Vec<Refused>,
    dead_letters: usize,
}

pub(super) struct Needy {
    pub subject: Subject,
    created_at: Timestamp,
    is_failing: bool,
    pub is_on_its_way: bool,
    has_concern: bool,
}

impl Needs {
    pub async fn count(target: Arc<Target>) -> Result<Self> {
        let engine = &target.engine;
        let mut items = needy::<PaymentRecord>(engine, Subject::Payment).await?;
        items.extend(needy::<OrderRecord>(engine, Subject::Order).await?);
        items.sort_by_key(|needy| (Reverse(needy.created_at), needy.subject.clone()));
        let mut refused = engine.webhook_log().refused_lately().await?;
        refused.retain(|refused| refused.since == Since::Nothing);
        Ok(Self { items, refused, dead_letters: target.dead_letters().await? })
    }

    pub fn failing(&self) -> impl Iterator<Item = &Needy> {
        self.items.iter().filter(|needy| needy.is_failing)
    }

    pub fn concerning(&self) -> impl Iterator<Item = &Needy> {
        self.items.iter().filter(|needy| needy.has_concern)
    }
}

async fn needy<T: RecordKind>(engine: &Engine, subject: fn(T::Key) -> Subject) -> Result<Vec<Needy>> {
    let (mut attention, mut all) = (Attention::<T>::new(engine.store()), Vec::new());
    while let Some(records) = attention.next().await? {
        all.extend(records.iter().map(|record| Needy {
            subject: subject(record.key().clone()),
            created_at: record.created_at(),
            is_failing: record.outbox().is_failing(),
            is_on_its_way: notice::is_on_its_way(record.outbox()),
            has_concern: record.concerns().next().is_some(),
        }));
    }
    Ok(all)
}

pub(super) async fn needs(visit: &Visit) -> Result<Latest<Needs>> {
    visit.console.needs.get(&(), Needs::count(visit.target.clone())).await
}

/// What keeps payments from Sika or from the shop, and only a developer can fix.
pub(super) fn alerts(visit: &Visit, needs: &Needs) -> Markup {
    let only = |outcome: &str| Params::default().with("outcome", outcome).at("/webhooks");
    html! {
        @for refused in &needs.refused {
            p.notice.bad { (describe_refused(refused, visit.calendar())) ". Tell your developer. " a href=(only("refused")) { "See the refusals" } }
        }
        @if needs.dead_letters > 0 {
            p.notice.bad {
                "Sika could not deal with " (so_many(needs.dead_letters, "message")) ", and keeps them for 14 days. Ask your developer to run "
                code { "sika redrive" } ". " a href=(only("unreadable")) { "See the unreadable webhooks" }
            }
        }
        @if visit.engine().settings().destination().is_none() {
            p.notice.warn { "Sending is switched off in the settings, so the shop gets no events." }
        }
    }
}

pub(super) async fn page(visit: Visit) -> Answer {
    let latest = needs(&visit).await?;
    let (notice, progress) = notice::show(&visit, latest.counted()).await?;
    let Some(needs) = latest.value() else {
        return Ok(layout::page(
            &visit,
            "Needs attention",
            Progress::Waiting,
            html! { (notice) (age_of(&visit, &latest)) },
        ));
    };
    let (show, failing) = (visit.params.text("show"), needs.failing().count());
    let chosen: Vec<&Needy> = match show {
        "failing" => needs.failing().collect(),
        "concerns" => needs.concerning().collect(),
        _ => needs.items.iter().collect(),
    };
    // Working down the last page can leave it empty.
    let last_page = chosen.len().div_ceil(PAGE).max(1);
    let number = visit.params.text("page").parse().unwrap_or(1).clamp(1, last_page);
    let items = load(visit.engine(), chosen.chunks(PAGE).nth(number - 1).unwrap_or_default()).await?;
    let choices = [
        ("", format!("All ({})", needs.items.len())),
        ("failing", format!("Not delivered ({failing})")),
        ("concerns", format!("Concerns ({})", needs.concerning().count())),
    ];
    let content = html! {
        (notice) (alerts(&visit, needs)) (age_of(&visit, &latest))
        section #attention {
            div.heading {
                (tabs("Show", show, &choices, |show| Params::default().with("show", show).at("/attention")))
                @if failing > 1 && visit.engine().settings().destination().is_some() {
                    (post_form(&visit, "./redeliver-all", html! { button.primary { "Redeliver all " (failing) } }))
                }
            }
            @if chosen.is_empty() { p.empty { "Nothing here needs attention." } }
            ul.attention { @for item in &items { (row(&visit, item)) } }
            @if last_page > 1 {
                nav.pager aria-label="More" {
                    @if number > 1 { a.button rel="prev" href=(visit.link_with("page", number - 1)) { "Previous page" } }
                    span.quiet { "Page " (number) " of " (last_page) }
                    @if number < last_page { a.button rel="next" href=(visit.link_with("page", number + 1)) { "Next page" } }
                }
            }
        }
    };
    Ok(layout::page(&visit, "Needs attention", progress, content))
}

/// The records of `chosen` as they now stand, in that order, without those that need nothing any more.
async fn load(engine: &Engine, chosen: &[&Needy]) -> Result<Vec<Item>> {
    let (mut keys, mut references) = (Vec::new(), Vec::new());
    for needy in chosen {
        match &needy.subject {
            Subject::Payment(key) => keys.push(key.clone()),
            Subject::Order(reference) => references.push(reference.clone()),
        }
    }
    let payments =
        engine.store().load::<PaymentRecord>(&keys).await?.into_iter().map(|stored| Item::from(stored.value));
    let orders = engine
        .store()
        .load::<OrderRecord>(&references)
        .await?
        .into_iter()
        .map(|stored| Item::from(stored.value));
    let mut items: Vec<Item> = payments.chain(orders).filter(Item::needs_attention).collect();
    items.sort_by_cached_key(|item| chosen.iter().position(|needy| needy.subject == item.subject()));
    Ok(items)
}

fn row(visit: &Visit, item: &Item) -> Markup {
    let (subject, (standing, amount)) = (item.subject(), item.summary());
    html! {
        li {
            div {
                p {
                    a href=(subject.address()) { b { (subject.title()) } } " " span.whole { (amount) } " " (badge(&standing))
                    @if let Item::Payment(payment) = item {
                        span.quiet { " at " (payment.key.source) @if let Some(reference) = payment.reference() { ", for " (reference) } }
                    }
                }
                (story::reasons(visit, item))
            }
            div.actions { (actions::redeliver_form(visit, item)) (actions::dismiss_form(visit, item)) }
        }
    }
}
