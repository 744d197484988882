//! One shop's account at one provider: its sales, its API and its faults.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use sika_core::{
    Secret, Timestamp,
    time::Window,
    wire::{Request, Response},
};
use sika_providers::{Credential, Source};

use crate::{
    Callback, Dispute, Fault, Feature, Format, Oddity, Quirk, Reason, Refund, Refusal, Sale, Step, Tokens,
    call::Call,
    index::Index,
    start::{Keys, Register},
};

const FIRST_NUMBER: u64 = 5_200_000_000;
/// How far behind a stale answer can be.
const REPLICA_LAG: Duration = Duration::from_secs(20);

/// A simulated provider account.
#[derive(Debug)]
pub struct Account {
    /// The source that it stands behind.
    pub source: Source,
    /// How its provider behaves.
    pub format: &'static Format,
    /// How it differs from other accounts there.
    pub quirks: Vec<Quirk>,
    /// Faults for the next calls, one each.
    pub next_faults: VecDeque<Fault>,
    /// A fault for every call after those.
    pub standing_fault: Option<Fault>,
    /// Why it turns down the next request to start a payment.
    pub next_refusal: Option<Refusal>,
    /// How many calls its API has had.
    pub calls: u64,
    /// How many of them were over the provider's published rate limit.
    pub calls_over_limit: u64,
    /// The most items on a page of its list.
    pub page_size: usize,
    /// The OAuth tokens that it has issued.
    pub tokens: Tokens,
    recent_calls: VecDeque<Timestamp>,
    /// In order of creation, so that a sale's place gives its number.
    sales: Vec<Sale>,
    /// Sales as they were before each recent step, with their places.
    replica: VecDeque<(Timestamp, usize, Sale)>,
    places: BTreeMap<String, usize>,
    by_creation: BTreeSet<(Timestamp, usize)>,
    by_reference: Index,
    /// When each refund began, its sale's place, and its own.
    refunds: BTreeSet<(Timestamp, usize, usize)>,
    /// The same for disputes.
    disputes: BTreeSet<(Timestamp, usize, usize)>,
    /// Each collection and refund in order of time: the sale's place, and the refund.
    pub(crate) movements: Vec<(Timestamp, usize, Option<Refund>)>,
    pub(crate) register: Register,
    pub(crate) keys: Keys,
    /// The webhooks that wait for [`Account::take_callbacks`].
    pub(crate) unsent: Vec<Callback>,
}

impl Account {
    /// An account with no sales.
    pub fn new(source: Source) -> Self {
        Self {
            format: Format::of(&source),
            source,
            quirks: Vec::new(),
            next_faults: VecDeque::new(),
            standing_fault: None,
            next_refusal: None,
            calls: 0,
            calls_over_limit: 0,
            page_size: 100,
            tokens: Tokens::default(),
            recent_calls: VecDeque::new(),
            sales: Vec::new(),
            replica: VecDeque::new(),
            places: BTreeMap::new(),
            by_creation: BTreeSet::new(),
            by_reference: Index::default(),
            refunds: BTreeSet::new(),
            disputes: BTreeSet::new(),
            movements: Vec::new(),
            register: Register::default(),
            keys: Keys::default(),
            unsent: Vec::new(),
        }
    }

    /// Adds a sale, unless its id is taken.
    pub fn open(&mut self, sale: Sale) {
        if self.place_of(&sale.id).is_none() {
            let place = self.sales.len();
            self.places.insert(self.folded(&sale.id), place);
            self.by_creation.insert((sale.created_at, place));
            if let Some(reference) = &sale.reference {
                self.by_reference.add(reference, place);
            }
            self.sales.push(Sale { number: FIRST_NUMBER + place as u64, ..sale });
        }
    }

    /// Makes `step` happen to a sale, and gives the webhooks that tell of it.
    pub fn step(&mut self, id: &str, step: Step, now: Timestamp) -> Vec<Callback> {
        self.take_step(id, step, None, now)
    }

    /// Makes an attempt at a sale fail for this reason.
    pub(crate) fn fail(&mut self, id: &str, reason: Reason, now: Timestamp) -> Vec<Callback> {
        self.take_step(id, Step::Fail, Some(reason), now)
    }

    fn take_step(&mut self, id: &str, step: Step, reason: Option<Reason>, now: Timestamp) -> Vec<Callback> {
        let Some(place) = self.place_of(id) else { return Vec::new() };
        let sale = &mut self.sales[place];
        let before = sale.clone();
        sale.take(step, self.format, now);
        if let Some(failure) = sale.failures.get_mut(before.failures.len()) {
            failure.reason = reason;
        }

        let refund = sale.refunds.last().copied().filter(|_| matches!(step, Step::Refund(_)));
        if refund.is_some() || (step.collects() && before.settled_at.is_none()) {
            // A step can be dated before the last one.
            let later = self.movements.partition_point(|(at, ..)| *at <= now);
            self.movements.insert(later, (now, place, refund));
        }
        self.refunds.extend((before.refunds.len()..sale.refunds.len()).map(|own| (now, place, own)));
        self.disputes.extend((before.disputes.len()..sale.disputes.len()).map(|own| (now, place, own)));
        self.catch_up_replica(now);
        self.replica.push_back((now, place, before));
        self.format.callbacks(self, &self.sales[place], step, now)
    }

    /// Makes the provider say something strange about a sale from now on, or stop.
    pub fn set_oddity(&mut self, id: &str, oddity: Option<Oddity>) {
        if let Some(place) = self.place_of(id) {
            self.sales[place].oddity = oddity;
        }
    }

    /// The sale with this id.
    pub fn sale(&self, id: &str) -> Option<&Sale> {
        self.place_of(id).map(|place| &self.sales[place])
    }

    /// The sale that `id` stands for, even if the provider's own id for it is another.
    pub fn sale_behind(&self, id: &str) -> Option<&Sale> {
        self.sale(id)
            .or_else(|| self.sale(self.start_named(id)?.sales.last()?))
            .or_else(|| self.numbered((self.format.number_in_alias)(id)?))
    }

    /// Every sale, in the order they were opened.
    pub fn sales(&self) -> &[Sale] {
        &self.sales
    }

    /// Whether it has this quirk.
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    fn folded(&self, id: &str) -> String {
        if self.format.has(Feature::AnyCase) { id.to_lowercase() } else { id.to_owned() }
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).or_else(|| self.places.get(&self.folded(id))).copied()
    }

    pub(crate) fn numbered(&self, number: u64) -> Option<&Sale> {
        self.sales.get(usize::try_from(number.checked_sub(FIRST_NUMBER)?).ok()?)
    }

    /// The sales that have this reference, newest first.
    pub(crate) fn with_reference(&self, reference: &str) -> impl Iterator<Item = &Sale> {
        let candidates = self.by_reference.candidates(reference).map(|place| &self.sales[place]);
        candidates.filter(move |sale| sale.reference.as_deref() == Some(reference))
    }

    /// The sales created in `window`, newest first: those with this reference, or all.
    pub(crate) fn found_in(&self, window: Window, reference: Option<&str>) -> Vec<&Sale> {
        match reference {
            Some(reference) => {
                self.with_reference(reference).filter(|sale| window.contains(sale.created_at)).collect()
            }
            None => self.created_in(window).collect(),
        }
    }

    /// The sales created in `window`, newest first.
    pub(crate) fn created_in(&self, window: Window) -> impl Iterator<Item = &Sale> {
        self.by_creation
            .range((window.from, 0)..(window.to.max(window.from), 0))
            .rev()
            .map(|&(_, place)| &self.sales[place])
    }

    /// The sales that were collected in `window`, oldest first.
    pub(crate) fn collected_in(&self, window: Window) -> impl Iterator<Item = &Sale> {
        let first = self.movements.partition_point(|(at, ..)| *at < window.from);
        let inside = self.movements[first..].iter().take_while(move |(at, ..)| window.contains(*at));
        let collections = inside.filter(|(.., refund)| refund.is_none());
        collections.map(|&(_, place, _)| &self.sales[place]).filter(|sale| sale.settled_at.is_some())
    }

    /// The refunds that began in `window`, newest first: of one sale, or of all.
    pub(crate) fn refunds_in<'a>(
        &'a self,
        window: Window,
        of: Option<&'a Sale>,
    ) -> Vec<(&'a Sale, &'a Refund)> {
        self.parts_in(&self.refunds, window, of, |sale| &sale.refunds, |refund| refund.at)
    }

    /// The disputes that opened in `window`, newest first: of one sale, or of all.
    pub(crate) fn disputes_in<'a>(
        &'a self,
        window: Window,
        of: Option<&'a Sale>,
    ) -> Vec<(&'a Sale, &'a Dispute)> {
        self.parts_in(&self.disputes, window, of, |sale| &sale.disputes, |dispute| dispute.at)
    }

    fn parts_in<'a, T>(
        &'a self,
        index: &BTreeSet<(Timestamp, usize, usize)>,
        window: Window,
        of: Option<&'a Sale>,
        parts: fn(&Sale) -> &[T],
        time: fn(&T) -> Timestamp,
    ) -> Vec<(&'a Sale, &'a T)> {
        if let Some(sale) = of {
            let inside = parts(sale).iter().rev().filter(|part| window.contains(time(part)));
            return inside.map(|part| (sale, part)).collect();
        }
        let inside = index.range((window.from, 0, 0)..(window.to.max(window.from), 0, 0)).rev();
        inside
            .filter_map(|&(_, place, own)| Some((&self.sales[place], parts(&self.sales[place]).get(own)?)))
            .collect()
    }

    pub(crate) fn credential(&self, credential: Credential) -> &str {
        self.source.credential(credential).map_or("", Secret::expose)
    }

    pub(crate) fn has_bearer(&self, call: &Call<'_>) -> bool {
        call.header("authorization").strip_prefix("Bearer ") == Some(self.credential(Credential::ApiKey))
    }

    pub(crate) fn has_basic(&self, call: &Call<'_>) -> bool {
        let pair =
            format!("{}:{}", self.credential(Credential::ApiUser), self.credential(Credential::ApiKey));
        call.header("authorization").strip_prefix("Basic ") == Some(&STANDARD.encode(pair))
    }

    /// Answers a call to the API, or gives `None` to hang.
    pub fn answer(&mut self, request: &Request, now: Timestamp) -> Option<Response> {
        self.calls += 1;
        self.close_expired(now);
        let is_over_limit = self.count_against_limit(now);
        let fault = self
            .next_faults
            .pop_front()
            .or(self.standing_fault)
            .or(is_over_limit.then_some(Fault::Status(429)));
        match fault {
            None | Some(Fault::RepeatedPage | Fault::Stale) => Some(self.respond(request, fault, now)),
            Some(lost @ (Fault::LostAnswer | Fault::LostAnswerAs(_))) => {
                self.respond(request, None, now);
                lost.response(now)
            }
            Some(fault) => fault.response(now),
        }
    }

    fn respond(&mut self, request: &Request, fault: Option<Fault>, now: Timestamp) -> Response {
        let base = self.source.config.base_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        let path = request.url.path().strip_prefix(base).unwrap_or_default();
        let segments: Vec<_> =
            path.split('/').skip(1).map(|s| percent_decode_str(s).decode_utf8_lossy()).collect();
        let path = segments.iter().map(AsRef::as_ref).collect();
        let parameters = request.url.query_pairs().collect();
        let call = Call { request, path, parameters, fault, now };
        let format = self.format;
        match format.change(self, &call) {
            Some(response) => response,
            None if fault == Some(Fault::Stale) => self.respond_from_replica(&call),
            None => format.respond(self, &call),
        }
    }

    /// Undoes the recent steps, answers, and does them again.
    fn respond_from_replica(&mut self, call: &Call<'_>) -> Response {
        self.catch_up_replica(call.now);
        for (_, place, other) in self.replica.iter_mut().rev() {
            std::mem::swap(&mut self.sales[*place], other);
        }
        let response = self.format.respond(self, call);
        for (_, place, other) in &mut self.replica {
            std::mem::swap(&mut self.sales[*place], other);
        }
        response
    }

    fn catch_up_replica(&mut self, now: Timestamp) {
        while self.replica.front().is_some_and(|(at, ..)| now.since(*at) >= REPLICA_LAG) {
            self.replica.pop_front();
        }
    }

    fn count_against_limit(&mut self, now: Timestamp) -> bool {
        let agreed = self.source.config.calls_per_second.map(|calls| (calls as usize, 1));
        let Some((most, span_seconds)) = agreed.or((self.format.rate_limit)(self.source.mode)) else {
            return false;
        };
        while self.recent_calls.front().is_some_and(|&at| now.since(at) >= Duration::from_secs(span_seconds))
        {
            self.recent_calls.pop_front();
        }
        self.recent_calls.push_back(now);
        let is_over = self.recent_calls.len() > most;
        self.calls_over_limit += u64::from(is_over);
        is_over
    }
}
