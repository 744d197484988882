//! What becomes of a start: the payer answers it, or it is closed.

use sika_core::Timestamp;
use url::Url;

use super::{Choice, Opens, Start, Tries, Unanswered};
use crate::{Account, Callback, State, Step, formats::bytes};

impl Account {
    /// Makes the payer answer the start at `place`, and gives the webhooks that tell of it. A start that is no longer
    /// waiting takes no answer.
    pub fn choose(&mut self, place: usize, choice: Choice, now: Timestamp) -> Vec<Callback> {
        self.close_expired(now);
        if !self.is_waiting(place) {
            return Vec::new();
        }
        let start = &mut self.register.starts[place];
        start.choice = Some(choice);
        if choice == Choice::NeverAnswers {
            match start.manner.unanswered {
                Unanswered::StaysOpen => return Vec::new(),
                Unanswered::Closes => return self.close(place, now),
                Unanswered::Fails => start.is_closed = true,
            }
        }
        let mut callbacks = self.try_to_pay(place, choice, now);
        callbacks.extend(self.callbacks_about(place, now));
        callbacks
    }

    /// Whether the payer can still answer the start at `place`.
    pub fn is_waiting(&self, place: usize) -> bool {
        let Some(start) = self.starts().get(place) else { return false };
        // A step can settle its sale with no choice at all.
        let state = start.sales.last().and_then(|id| self.sale(id)).map(|sale| sale.state);
        let has_failed = state == Some(State::Failed)
            || matches!(start.choice, Some(Choice::Declines | Choice::HasNoMoney));
        let has_no_try_left = has_failed && start.manner.tries == Tries::Once;
        !(start.is_closed || has_no_try_left || self.is_paid(start))
    }

    /// Where the page of the start at `place` sends a payer who has answered, if the request gave an address.
    pub fn return_url(&self, place: usize) -> Option<Url> {
        let start = self.starts().get(place)?;
        let cancel_url = start.terms.cancel_url.as_ref().filter(|_| !self.is_paid(start));
        let mut url: Url = cancel_url.or(start.terms.return_url.as_ref())?.parse().ok()?;
        for (name, value) in (start.manner.return_query)(start) {
            url.query_pairs_mut().append_pair(name, value);
        }
        Some(url)
    }

    /// Takes the webhooks that no step or choice has given: those that a call to the API caused, and those about
    /// pages whose time is up.
    pub fn take_callbacks(&mut self, now: Timestamp) -> Vec<Callback> {
        self.close_expired(now);
        std::mem::take(&mut self.unsent)
    }

    /// Closes the page at `place` if it is still waiting, and says whether it was.
    pub(crate) fn close_if_waiting(&mut self, place: usize, now: Timestamp) -> bool {
        let is_waiting = self.is_waiting(place);
        if is_waiting {
            let callbacks = self.close(place, now);
            self.unsent.extend(callbacks);
        }
        is_waiting
    }

    /// Closes the pages whose time is up.
    pub fn close_expired(&mut self, now: Timestamp) {
        while let Some(&(at, place)) = self.register.deadlines.first().filter(|(at, _)| *at <= now) {
            self.register.deadlines.pop_first();
            self.close_if_waiting(place, at);
        }
    }

    pub(crate) fn close(&mut self, place: usize, now: Timestamp) -> Vec<Callback> {
        self.register.starts[place].is_closed = true;
        self.callbacks_about(place, now)
    }

    /// Whether one of the sales of `start` has been collected.
    pub fn is_paid(&self, start: &Start) -> bool {
        start.sales.iter().filter_map(|id| self.sale(id)).any(|sale| sale.settled_at.is_some())
    }

    fn try_to_pay(&mut self, place: usize, choice: Choice, now: Timestamp) -> Vec<Callback> {
        let start = &self.starts()[place];
        if start.manner.opens == Opens::WhenPaid && choice != Choice::Pays {
            return Vec::new();
        }
        let open_sale = start.sales.last().filter(|_| start.manner.tries != Tries::EachItsOwnSale);
        let (id, mut callbacks) = match open_sale {
            Some(id) => (id.clone(), Vec::new()),
            None => {
                let id = self.open_sale_for(place, now);
                let callbacks = self.step(&id, Step::Prompt, now);
                (id, callbacks)
            }
        };
        callbacks.extend(match choice.reason() {
            Some(reason) => self.fail(&id, reason, now),
            None => self.step(&id, Step::Approve, now),
        });
        callbacks
    }

    fn callbacks_about(&self, place: usize, now: Timestamp) -> Vec<Callback> {
        let start = &self.starts()[place];
        let callback = |body| Callback { url: start.terms.callback_url(), ..Callback::of(bytes(body)) };
        (start.manner.events)(self, start, now).iter().map(callback).collect()
    }
}
