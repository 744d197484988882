//! An account's record of its starts, and the making of new ones.

use std::{collections::BTreeSet, sync::Arc};

use sika_core::Timestamp;
use url::Url;

use super::{Ask, Manner, Medium, Opens, Start, Terms};
use crate::{Account, Callback, Reason, Sale, index::Index};

/// The folder under `base_url` that holds the pages.
pub const PAGE_FOLDER: &str = "_pay";
const SERIALS_PER_MILLISECOND: u64 = 100;

#[derive(Debug, Default)]
pub(crate) struct Register {
    /// In order of serial number.
    pub(super) starts: Vec<Start>,
    by_id: Index,
    last_serial: u64,
    /// When each page runs out, and its place.
    pub(super) deadlines: BTreeSet<(Timestamp, usize)>,
}

impl Account {
    /// Each prompt that went to a phone and each page that was made, oldest first. A request that was refused, or
    /// answered from an earlier one, adds none.
    pub fn starts(&self) -> &[Start] {
        &self.register.starts
    }

    /// The place of the start whose page is at the path of `url`.
    pub fn place_of_page(&self, url: &Url) -> Option<usize> {
        let place = self.place_of_serial(url.path_segments()?.next_back()?.parse().ok()?)?;
        (self.starts()[place].page.as_ref()?.path() == url.path()).then_some(place)
    }

    pub(crate) fn place_of_start(&self, id: &str) -> Option<usize> {
        self.register.by_id.candidates(id).find(|&place| self.starts()[place].id == id)
    }

    fn place_of_serial(&self, serial: u64) -> Option<usize> {
        self.starts().binary_search_by_key(&serial, |start| start.terms.serial).ok()
    }

    pub(crate) fn start_named(&self, id: &str) -> Option<&Start> {
        self.place_of_start(id).map(|place| &self.starts()[place])
    }

    /// The start that led to `sale`.
    pub(crate) fn start_of(&self, sale: &Sale) -> Option<&Start> {
        self.place_of_serial(sale.terms.as_ref()?.serial).map(|place| &self.starts()[place])
    }

    /// Whether a sale or a start has this id.
    pub(crate) fn is_taken(&self, id: &str) -> bool {
        self.sale(id).is_some() || self.place_of_start(id).is_some()
    }

    /// A number that follows the clock, so that two runs of the simulator give different ones.
    fn next_serial(&mut self, now: Timestamp) -> u64 {
        let by_clock = now.millis().unsigned_abs() * SERIALS_PER_MILLISECOND;
        self.register.last_serial = by_clock.max(self.register.last_serial + 1);
        self.register.last_serial
    }

    /// An id that nothing has yet, which `form` makes from a serial number.
    pub(crate) fn fresh_id(&mut self, form: fn(u64) -> String, now: Timestamp) -> String {
        loop {
            let id = form(self.next_serial(now));
            if !self.is_taken(&id) {
                return id;
            }
        }
    }

    /// Sends the prompt, or makes the page.
    pub(crate) fn begin(
        &mut self,
        manner: &'static Manner,
        id: String,
        ask: Ask<'_>,
        now: Timestamp,
    ) -> &Start {
        let start = self.draft(manner, id, ask, now);
        let place = self.starts().len();
        self.register.by_id.add(&start.id, place);
        self.register.deadlines.extend(start.expires_at.map(|at| (at, place)));
        self.register.starts.push(start);
        if manner.opens == Opens::AtOnce {
            self.open_sale_for(place, now);
        }
        &self.starts()[place]
    }

    /// Takes a request as a sale that has already failed, and gives its webhooks. Nothing reaches the payer, so
    /// there is no start.
    pub(crate) fn fail_at_once(
        &mut self,
        id: &str,
        ask: Ask<'_>,
        reason: Reason,
        now: Timestamp,
    ) -> Vec<Callback> {
        let start = self.draft(&Manner::PROMPT, id.to_owned(), ask, now);
        self.open(start.sale(id.to_owned(), now));
        self.fail(id, reason, now)
    }

    /// Opens a sale for the start at `place`, and gives its id.
    pub(super) fn open_sale_for(&mut self, place: usize, now: Timestamp) -> String {
        let id = match self.starts()[place].manner.sale_id {
            Some(form) => self.fresh_id(form, now),
            None => self.starts()[place].id.clone(),
        };
        self.open(self.starts()[place].sale(id.clone(), now));
        let sales = &mut self.register.starts[place].sales;
        // Nearly every start has one sale, and a plain push would make room for four.
        sales.reserve_exact(1);
        sales.push(id.clone());
        id
    }

    fn draft(&mut self, manner: &'static Manner, id: String, ask: Ask<'_>, now: Timestamp) -> Start {
        let serial = self.next_serial(now);
        let terms = Terms {
            serial,
            callback_url: ask.callback_url.map(Box::from),
            return_url: ask.return_url.map(Box::from),
            cancel_url: ask.cancel_url.map(Box::from),
            echo: if ask.echo.is_null() { Box::default() } else { ask.echo.to_string().into() },
        };
        Start {
            at: now,
            id,
            money: ask.money,
            reference: ask.reference.to_owned(),
            phone: ask.phone,
            page: if manner.medium == Medium::Page { self.page_url(serial) } else { None },
            sales: Vec::new(),
            is_closed: false,
            choice: None,
            expires_at: ask.expires_at,
            terms: Arc::new(terms),
            manner,
        }
    }

    fn page_url(&self, serial: u64) -> Option<Url> {
        let mut url = self.source.base_url.clone()?;
        url.path_segments_mut().ok()?.pop_if_empty().extend([PAGE_FOLDER, &serial.to_string()]);
        Some(url)
    }
}

impl Start {
    fn sale(&self, id: String, now: Timestamp) -> Sale {
        let reference = (!self.reference.is_empty()).then(|| self.reference.clone());
        let mut sale = Sale { terms: Some(self.terms.clone()), ..Sale::new(id, reference, self.money, now) };
        if let Some(phone) = &self.phone {
            sale.phone.clone_from(phone);
        }
        (self.manner.adjust_sale)(&mut sale);
        sale
    }
}
