//! One merchant's account at one provider: its sales, its API and its faults.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sika_core::{
    Secret, Timestamp,
    time::Window,
    wire::{Request, Response},
};
use sika_providers::{Credential, Source};

use crate::{Callback, Format, Sale, Step};

/// A way for the API to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// It answers with this status. A 429 asks for a wait of two seconds.
    Status(u16),
    /// It answers 200 with a web page.
    Html,
    /// It never answers.
    Hang,
}

/// A simulated provider account.
#[derive(Debug)]
pub struct Account {
    /// The source that it stands behind.
    pub source: Source,
    /// How its provider behaves.
    pub format: &'static Format,
    /// Faults for the next calls, one each.
    pub next_faults: VecDeque<Fault>,
    /// A fault for every call after those.
    pub standing_fault: Option<Fault>,
    /// How many calls its API has had.
    pub calls: u64,
    /// How many of them were over the provider's published rate limit.
    pub calls_over_limit: u64,
    /// The most items on a page of its list.
    pub page_size: usize,
    recent_calls: VecDeque<Timestamp>,
    /// In order of creation, so that a sale's place gives its number.
    sales: Vec<Sale>,
    places: BTreeMap<String, usize>,
    by_creation: BTreeSet<(Timestamp, usize)>,
    /// Each collection and refund in order of time: the sale's place, and which refund.
    pub(crate) movements: Vec<(Timestamp, usize, Option<usize>)>,
}

const FIRST_NUMBER: u64 = 5_200_000_000;

/// A call to the API, taken apart.
pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub path: Vec<&'a str>,
    pub now: Timestamp,
}

impl Call<'_> {
    pub fn query(&self, name: &str) -> Option<String> {
        self.request.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn parsed<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.query(name)?.parse().ok()
    }

    pub fn header(&self, name: &str) -> &str {
        self.request.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }
}

impl Account {
    /// An account with no sales.
    pub fn new(source: Source) -> Self {
        Self {
            format: Format::of(source.kind.name),
            source,
            next_faults: VecDeque::new(),
            standing_fault: None,
            calls: 0,
            calls_over_limit: 0,
            page_size: 100,
            recent_calls: VecDeque::new(),
            sales: Vec::new(),
            places: BTreeMap::new(),
            by_creation: BTreeSet::new(),
            movements: Vec::new(),
        }
    }

    /// Adds a sale, unless its id is taken.
    pub fn open(&mut self, sale: Sale) {
        if !self.places.contains_key(&sale.id) {
            let place = self.sales.len();
            self.places.insert(sale.id.clone(), place);
            self.by_creation.insert((sale.created_at, place));
            self.sales.push(Sale { number: FIRST_NUMBER + place as u64, ..sale });
        }
    }

    /// Makes `step` happen to a sale, and gives the webhooks that tell of it.
    pub fn step(&mut self, id: &str, step: Step, now: Timestamp) -> Vec<Callback> {
        let Some(&place) = self.places.get(id) else { return Vec::new() };
        let sale = &mut self.sales[place];
        if step == Step::Approve && sale.settled_at.is_none() || matches!(step, Step::Refund(_)) {
            self.movements.push((now, place, (step != Step::Approve).then_some(sale.refunds.len())));
        }
        sale.take(step, now);
        self.format.callbacks(&self.source, sale, step, now)
    }

    /// The sale with this id.
    pub fn sale(&self, id: &str) -> Option<&Sale> {
        self.places.get(id).map(|&place| &self.sales[place])
    }

    /// Every sale, in the order they were opened.
    pub fn sales(&self) -> &[Sale] {
        &self.sales
    }

    pub(crate) fn numbered(&self, number: u64) -> Option<&Sale> {
        self.sales.get(usize::try_from(number.checked_sub(FIRST_NUMBER)?).ok()?)
    }

    /// The sales created in `window`, newest first.
    pub(crate) fn created_in(&self, window: Window) -> impl Iterator<Item = &Sale> {
        self.by_creation
            .range((window.from, 0)..(window.to.max(window.from), 0))
            .rev()
            .map(|&(_, place)| &self.sales[place])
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
        let is_over_limit = self.count_against_limit(now);
        let fault = self
            .next_faults
            .pop_front()
            .or(self.standing_fault)
            .or(is_over_limit.then_some(Fault::Status(429)));
        match fault {
            Some(Fault::Hang) => None,
            Some(Fault::Html) => Some(Response {
                status: 200,
                retry_after: None,
                body: b"<html>Request Rejected</html>".to_vec(),
            }),
            Some(Fault::Status(status)) => {
                let retry_after = (status == 429).then(|| "2".to_owned());
                Some(Response { status, retry_after, body: br#"{"message":"simulated fault"}"#.to_vec() })
            }
            None => {
                let base =
                    self.source.config.base_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
                let path = request.url.path().strip_prefix(base).unwrap_or_default();
                let segments: Vec<_> =
                    path.split('/').skip(1).map(|s| percent_decode_str(s).decode_utf8_lossy()).collect();
                Some(self.format.respond(
                    self,
                    &Call { request, path: segments.iter().map(AsRef::as_ref).collect(), now },
                ))
            }
        }
    }

    fn count_against_limit(&mut self, now: Timestamp) -> bool {
        let Some((most, span_seconds)) = (self.format.rate_limit)(self.source.mode) else { return false };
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
