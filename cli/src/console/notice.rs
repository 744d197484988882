//! The result of an action, which the next page shows. Only its number is in the address, so no link can forge one.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use maud::{Markup, html};
use sika_core::{
    Timestamp,
    ledger::{Delivery, Outbox},
};

use super::{
    attention::Needs,
    item::Subject,
    layout::Progress,
    slow::Counted,
    story,
    visit::{Answer, Visit},
};

const MAX_KEPT: usize = 200;
/// Longer than the slowest shop may take, and than the tick needs to find a lost hint.
const WATCHED_FOR: Duration = Duration::from_secs(150);

#[derive(Clone)]
pub(super) enum Notice {
    Done(String),
    Failed(String),
    /// Its events are on their way, and the page follows them.
    Sending(Subject),
    /// The same for this many failing payments and orders.
    SendingAll {
        count: usize,
        since: Timestamp,
    },
    /// Work that takes long is under way, and will leave another notice in this one's place.
    Working(String),
}

#[derive(Default)]
pub(super) struct Notices(Mutex<BTreeMap<u64, (Notice, Instant)>>);

impl Notices {
    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, (Notice, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps `notice`, and gives its number.
    pub fn add(&self, notice: Notice) -> u64 {
        let mut all = self.all();
        let number = all.last_key_value().map_or(1, |(last, _)| last + 1);
        all.insert(number, (notice, Instant::now()));
        if all.len() > MAX_KEPT {
            all.pop_first();
        }
        number
    }

    pub fn replace(&self, number: u64, notice: Notice) {
        self.all().insert(number, (notice, Instant::now()));
    }
}

/// Whether the next event has been queued, and not tried since.
pub(super) fn is_on_its_way(outbox: &Outbox) -> bool {
    outbox.head().is_some_and(|event| matches!(event.delivery, Delivery::Waiting { failures: 0, .. }))
}

/// The notice that the address names, and whether there is more to wait for. `needs` is the page's own count.
pub(super) async fn show(visit: &Visit, needs: Option<&Counted<Needs>>) -> Answer<(Markup, Progress)> {
    let number = visit.params.text("notice").parse().ok();
    let Some((notice, since)) = number.and_then(|number| visit.console.notices.all().get(&number).cloned())
    else {
        return Ok((html! {}, Progress::Done));
    };
    let is_overdue = since.elapsed() > WATCHED_FOR && !matches!(notice, Notice::Working(_));
    let (tone, mut words) = match notice {
        Notice::Done(words) => (Tone::Good, words),
        Notice::Failed(words) => (Tone::Bad, words),
        Notice::Working(words) => (Tone::Waiting, words),
        Notice::Sending(subject) => follow(visit, &subject).await?,
        Notice::SendingAll { count, since } => {
            follow_all(count, needs.filter(|needs| needs.began_at >= since).map(|needs| &needs.value))
        }
    };
    let (class, progress) = match tone {
        Tone::Good => ("good", Progress::Done),
        Tone::Bad => ("bad", Progress::Done),
        Tone::Waiting if is_overdue => {
            words += " That is taking long. Load this page again later, and tell your developer if nothing has changed.";
            ("warn", Progress::Done)
        }
        Tone::Waiting => ("plain", Progress::Waiting),
    };
    Ok((html! { p class={ "notice " (class) } role="status" { (words) } }, progress))
}

enum Tone {
    Good,
    Bad,
    Waiting,
}

async fn follow(visit: &Visit, subject: &Subject) -> Answer<(Tone, String)> {
    let (item, title) = (subject.load(visit.engine()).await?, subject.title());
    Ok(if item.outbox().head().is_none() {
        (Tone::Good, format!("{title}: the shop accepted it."))
    } else if is_on_its_way(item.outbox()) {
        (Tone::Waiting, format!("{title}: Sika is sending it to the shop…"))
    } else {
        (Tone::Bad, format!("{title}: it is still not delivered. {}", story::last_failure(&item)))
    })
}

/// `needs` is a count from after they were sent, if there is one yet.
fn follow_all(count: usize, needs: Option<&Needs>) -> (Tone, String) {
    let sent = format!("Sika sent {count} again");
    match needs
        .filter(|needs| needs.failing().all(|needy| !needy.is_on_its_way))
        .map(|needs| needs.failing().count())
    {
        Some(0) => (Tone::Good, format!("{sent}, and the shop accepted them all.")),
        Some(failing) => (Tone::Bad, format!("{sent}. The shop has still not accepted {failing}.")),
        None => (Tone::Waiting, format!("{sent}, and is waiting for the shop's answers…")),
    }
}
