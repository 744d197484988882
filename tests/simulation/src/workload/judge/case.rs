//! One real payment at the end of a run: the provider's books, what was done about it, and what the shop and the
//! operator can see of it.

use std::{collections::BTreeMap, fmt, rc::Rc};

use sika_core::{
    Key, Reference, SourceName, Timestamp,
    ledger::{ConcernKind, Record},
};
use sika_simulator::{Feature, Oddity, Quirk, Sale};

use super::origin::Origin;
use crate::{
    Received, State,
    workload::{
        desk::{Desk, ShownPayment},
        diary::Diary,
        life::Registration,
        story::Story,
    },
    writes::Writes,
};

/// The truth about a payment, beside what became of it.
pub(super) struct Case<'a> {
    pub state: &'a State,
    pub diary: &'a Diary,
    pub desk: &'a Desk,
    pub story: &'a Story,
    pub sale: &'a Sale,
    /// Every id under which Sika has known it.
    pub keys: Vec<&'a Key>,
    /// What the commands show under those ids.
    pub shown: Vec<&'a ShownPayment>,
    /// The key that it comes from, if Sika started it.
    pub origin: Option<Origin<'a>>,
    /// The shop's registrations that Sika accepted, or Sika's own.
    pub registered: Vec<Registration>,
}

/// The case of every story, and the ids that Sika has stored although no sale has them.
pub(super) fn gather<'a>(
    state: &'a State,
    diary: &'a Diary,
    desk: &'a Desk,
    stories: &'a [Rc<Story>],
) -> (Vec<Case<'a>>, Vec<&'a Key>) {
    let sale_of = |key: &Key| state.accounts[&key.source].sale_behind(key.transaction_id.as_str());
    let (mut by_sale, mut strays) = (BTreeMap::<(&SourceName, &String), Vec<&Key>>::new(), Vec::new());
    for key in state.writes.keys().filter(|key| !key.source.is_by_hand()) {
        match sale_of(key) {
            Some(sale) => by_sale.entry((&key.source, &sale.id)).or_default().push(key),
            None => strays.push(key),
        }
    }
    let cases = stories.iter().filter_map(|story| {
        let sale = sale_of(&story.key)?;
        let keys = by_sale.remove(&(&story.key.source, &sale.id)).unwrap_or_default();
        let shown = keys.iter().filter_map(|key| desk.payments.get(key)).collect();
        let registered = story.registered.borrow().clone();
        let mut case = Case { state, diary, desk, story, sale, keys, shown, origin: None, registered };
        case.origin = Origin::of(&case);
        case.registered.extend(case.origin.and_then(|origin| origin.registration(sale)));
        Some(case)
    });
    (cases.collect(), strays)
}

impl<'a> Case<'a> {
    pub fn provider_has(&self, feature: Feature) -> bool {
        self.story.format.has(feature)
    }

    pub fn account_has(&self, quirk: Quirk) -> bool {
        self.state.accounts[&self.story.key.source].has(quirk)
    }

    /// Whether the operator has left its source without the API key.
    pub fn lacks_key(&self) -> bool {
        self.diary.latest().keyless.contains(&self.story.key.source)
    }

    /// Whether its source can call the provider in the end.
    pub fn has_api(&self) -> bool {
        !self.provider_has(Feature::NoApi) && !self.lacks_key()
    }

    /// Whether it could from first to last.
    pub fn always_had_api(&self) -> bool {
        self.has_api() && self.diary.all().all(|choices| !choices.keyless.contains(&self.story.key.source))
    }

    /// Whether Sika can have learned of the sale from a dispute alone, which does not say when it was paid.
    pub fn may_be_known_by_dispute(&self) -> bool {
        !self.always_had_api() && !self.sale.disputes.is_empty()
    }

    pub fn had(&self, oddity: Oddity) -> bool {
        self.story.life.oddity.is_some_and(|(had, _)| had == oddity)
    }

    pub fn is_registered(&self) -> bool {
        !self.registered.is_empty()
    }

    /// Whether Sika has acknowledged a webhook or a registration of it.
    pub fn is_announced(&self) -> bool {
        self.is_registered() || self.story.news.borrow().iter().any(|news| news.arrived > 0)
    }

    /// Whether Sika has acknowledged a webhook that tells of its collection.
    pub fn is_success_told(&self) -> bool {
        self.story.news.borrow().iter().any(|news| news.step.collects() && news.arrived > 0)
    }

    /// The order that the operator has moved it to, under any of its ids.
    pub fn moved_to(&self) -> Option<&'a Reference> {
        self.keys.iter().find_map(|key| self.diary.moved.get(key))
    }

    pub fn is_recorded(&self) -> bool {
        self.diary.recorded.contains(&self.story.key)
    }

    /// When the operator first released it.
    pub fn released_at(&self) -> Option<Timestamp> {
        self.keys.iter().filter_map(|key| self.diary.released.get(key)).min().copied()
    }

    /// The shop's events, for each id that has any.
    fn events_by_id(&self) -> impl Iterator<Item = &'a [Received]> {
        self.keys.iter().filter_map(|key| self.state.shop.get(key)).map(Vec::as_slice)
    }

    /// Every event that the shop was offered.
    pub fn events(&self) -> impl Iterator<Item = &'a Received> {
        self.events_by_id().flatten()
    }

    /// When `sika show` would first have shown each thing, for each id.
    pub fn writes(&self) -> impl Iterator<Item = &'a Writes> {
        self.keys.iter().map(|key| &self.state.writes[key])
    }

    pub fn ledger_balance(&self) -> i64 {
        self.shown.iter().filter_map(|shown| shown.payment.balance_minor).sum()
    }

    /// The sum of the latest balances that the shop took, as a shop adds up an order's payments.
    pub fn shop_balance(&self) -> i64 {
        self.events_by_id().filter_map(|events| events.iter().rfind(|event| event.is_taken)?.balance).sum()
    }

    /// What is shown under the id that has its money, or else under any.
    pub fn main_entry(&self) -> Option<&'a ShownPayment> {
        self.shown.iter().max_by_key(|shown| shown.rows.len()).copied()
    }

    /// Whether `sika show` says that its approval, or its latest event, was not sent.
    pub fn is_withheld(&self) -> bool {
        self.shown.iter().any(|shown| shown.is_withheld)
    }

    pub fn concerns(&self) -> impl Iterator<Item = ConcernKind> {
        self.shown.iter().flat_map(|shown| &shown.concerns).copied()
    }

    pub fn has_concern(&self, kind: ConcernKind) -> bool {
        self.concerns().any(|own| own == kind)
    }
}

/// For whoever looks into a violation. Only this reads the stored records, and it decides nothing.
impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (story, sale) = (self.story, self.sale);
        let quirks = &self.state.accounts[&story.key.source].quirks;
        write!(f, "{} ({:?}, {}, {quirks:?}, {:?}", story.key, sale.style, sale.money, story.life.oddity)?;
        let key = if self.always_had_api() {
            "always"
        } else if self.has_api() {
            "at the end"
        } else {
            "never"
        };
        let (is_forged, reference) = (story.life.is_forged, &sale.reference);
        write!(
            f,
            ", API {key}, forged {is_forged}) is {:?} and holds {} for {reference:?}",
            sale.state,
            sale.balance()
        )?;
        let source = &story.key.source;
        let mut settings: Vec<_> = (self.diary.settings.iter())
            .map(|(from, choices)| {
                (from, (choices.deliver, !choices.keyless.contains(source), choices.start_at.get(source)))
            })
            .collect();
        settings.dedup_by_key(|(_, choices)| *choices);
        write!(f, "\n    deliver, key and start_at were {settings:?}")?;
        write!(f, "\n    wrong clock: {:?}, {:?}", self.diary.wrong_clock, self.diary.restore)?;
        if let Some(origin) = self.origin {
            write!(f, "\n    started, with the gap {:?}, by {}", origin.gap, origin.slip)?;
        }
        for news in story.news.borrow().iter() {
            write!(f, "\n    {} {:?}, {} of {} webhooks", news.at, news.step, news.arrived, news.sent)?;
        }
        for registration in &self.registered {
            write!(
                f,
                "\n    {} registered as {} for {:?}",
                registration.at, registration.id, registration.reference
            )?;
        }
        let events: Vec<_> = self.events().map(|event| (&event.kind, event.balance)).collect();
        write!(f, "\n    the shop got {events:?}")?;
        for record in self.keys.iter().filter_map(|key| self.state.record(key)) {
            let concerns: Vec<_> = record.concerns().map(|concern| concern.kind).collect();
            let movements: Vec<_> =
                record.movements.iter().map(|moved| (moved.at, moved.money.minor)).collect();
            write!(
                f,
                "\n    {} is {} for {:?}, {movements:?}",
                record.key,
                record.status(),
                record.reference()
            )?;
            write!(f, "\n    concerns: {concerns:?}, withheld: {:?}", record.withheld())?;
            write!(f, "\n    history: {}", serde_json::json!(record.history))?;
        }
        Ok(())
    }
}
