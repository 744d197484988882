//! One real payment at the end of a run: the provider's books, and all that Sika and the shop have of it.

use std::{collections::BTreeMap, fmt, rc::Rc};

use sika_core::{
    Key,
    ledger::{Index, Record},
};
use sika_providers::Source;
use sika_simulator::{Oddity, Sale};

use crate::{
    Received, State,
    workload::{operator::Diary, story::Story},
};

/// The truth about a payment, beside what became of it.
pub(in crate::workload) struct Case<'a> {
    pub state: &'a State,
    pub diary: &'a Diary,
    pub story: &'a Story,
    pub sale: &'a Sale,
    /// Its records, under all of its ids.
    pub records: Vec<&'a Record>,
}

/// The case of every story, and the records that belong to no real payment.
pub(in crate::workload) fn gather<'a>(
    state: &'a State,
    diary: &'a Diary,
    stories: &'a [Rc<Story>],
) -> (Vec<Case<'a>>, Vec<&'a Record>) {
    let sale_of = |key: &Key| state.accounts[&key.source].sale_behind(key.transaction_id.as_str());
    let (mut by_sale, mut strays) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (key, stored) in &state.table.items {
        match sale_of(key) {
            Some(sale) => by_sale.entry((&key.source, &sale.id)).or_default().push(&stored.value),
            None => strays.push(&stored.value),
        }
    }
    let cases = stories.iter().filter_map(|story| {
        let sale = sale_of(&story.key)?;
        let records = by_sale.remove(&(&story.key.source, &sale.id)).unwrap_or_default();
        Some(Case { state, diary, story, sale, records })
    });
    (cases.collect(), strays)
}

impl<'a> Case<'a> {
    /// Its source, under the final settings.
    pub fn source(&self) -> &'a Source {
        &self.state.settings.sources[&self.story.key.source]
    }

    /// Whether its source could call the provider from first to last.
    pub fn always_had_api(&self) -> bool {
        self.source().has_api()
            && self.diary.all().all(|choices| !choices.keyless.contains(&self.story.key.source))
    }

    /// Whether Sika can have learned of the sale from a dispute alone, which does not say when it was paid.
    pub fn may_be_known_by_dispute(&self) -> bool {
        !self.always_had_api() && !self.sale.disputes.is_empty()
    }

    pub fn had(&self, oddity: Oddity) -> bool {
        self.story.life.oddity.is_some_and(|(had, _)| had == oddity)
    }

    fn events_of(&self, record: &Record) -> &'a [Received] {
        self.state.shop.get(&record.key).map_or(&[], Vec::as_slice)
    }

    /// Every event that the shop was offered.
    pub fn events(&self) -> impl Iterator<Item = &'a Received> {
        self.records.iter().flat_map(|record| self.events_of(record))
    }

    pub fn ledger_balance(&self) -> i64 {
        self.records.iter().filter_map(|record| record.payment().balance_minor).sum()
    }

    /// The sum of the latest balances that the shop took, as a shop adds up an order's payments.
    pub fn shop_balance(&self) -> i64 {
        let latest = |record: &&Record| self.events_of(record).iter().rfind(|event| event.is_taken)?.balance;
        self.records.iter().filter_map(latest).sum()
    }

    pub fn has_concern(&self) -> bool {
        self.records.iter().any(|record| record.position(Index::Attention).is_some())
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (story, sale) = (self.story, self.sale);
        let quirks = &self.state.accounts[&story.key.source].quirks;
        write!(f, "{} ({:?}, {}, {quirks:?}, {:?}", story.key, sale.style, sale.money, story.life.oddity)?;
        let key = if self.always_had_api() {
            "always"
        } else if self.source().has_api() {
            "at the end"
        } else {
            "never"
        };
        write!(f, ", API {key}, forged {}) holds {}", story.life.is_forged, sale.balance())?;
        let starts: Vec<_> =
            self.diary.all().map(|choices| choices.start_at.get(&story.key.source)).collect();
        if starts.iter().any(Option::is_some) {
            write!(f, "\n    its source's start_at was {starts:?}")?;
        }
        for news in story.news.borrow().iter() {
            write!(f, "\n    {} {:?}, {} of {} webhooks", news.at, news.step, news.arrived, news.sent)?;
        }
        for registration in story.registered.borrow().iter() {
            write!(
                f,
                "\n    {} registered as {} for {:?}",
                registration.at, registration.id, registration.reference
            )?;
        }
        for record in &self.records {
            let has_concern = record.position(Index::Attention).is_some();
            let movements: Vec<_> =
                record.movements.iter().map(|moved| (moved.at, moved.money.minor)).collect();
            let events: Vec<_> =
                self.events_of(record).iter().map(|event| (&event.kind, event.balance)).collect();
            write!(f, "\n    {} is {}, concern {has_concern}, {movements:?}", record.key, record.status())?;
            write!(f, "\n    the shop got {events:?}, withheld: {:?}", record.withheld())?;
            write!(f, "\n    history: {}", serde_json::json!(record)["history"])?;
        }
        Ok(())
    }
}
