//! The shop's side of a started payment: it asks for attempts, repeats keys, and hands out pages.

use std::{rc::Rc, time::Duration};

use fastrand::Rng;
use futures::future::join;
use http::header::RETRY_AFTER;
use sika_core::{
    Timestamp,
    attempt::{Attempt, AttemptStatus},
    reply::Reply,
    time::{SECOND, Window},
};
use sika_simulator::{Fault, Refusal};

use super::{Checkout, Slip, Wish, customer::Customer, slip::Sighting};
use crate::{Check, Outside};

/// The most keys that one customer goes through in one tab.
const MAX_KEYS: usize = 3;
/// The most requests with one key before the shop has seen its attempt.
const MAX_REQUESTS: u32 = 25;
const REFUSALS: [Refusal; 3] = [Refusal::UnknownPayer, Refusal::Amount, Refusal::Unavailable];

/// Collects the money for one order.
pub(in crate::workload) struct Cashier {
    checkout: Rc<Checkout>,
    wish: Rc<Wish>,
    random: Rng,
}

impl Cashier {
    /// Begins to serve a customer. A few have the checkout open in a second tab, which has keys of its own.
    pub fn begin(checkout: &Rc<Checkout>, wish: Wish) {
        let mut first = Self { checkout: checkout.clone(), wish: wish.into(), random: checkout.fork() };
        if first.chance(6) {
            let wait = first.up_to(SECOND * 3);
            checkout.spawn(first.fork().serve(wait));
        }
        checkout.spawn(first.serve(Duration::ZERO));
    }

    fn fork(&mut self) -> Self {
        Self { checkout: self.checkout.clone(), wish: self.wish.clone(), random: self.random.fork() }
    }

    fn outside(&self) -> &Outside {
        &self.checkout.operator.outside
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        most * self.random.u32(..=1000) / 1000
    }

    async fn pause(&mut self, least: Duration, most: Duration) {
        let wait = least + self.up_to(most - least);
        self.outside().sleep(wait).await;
    }

    async fn serve(mut self, wait: Duration) {
        // The order is being registered.
        self.outside().sleep(SECOND / 10 + wait).await;
        let mut slips = Vec::new();
        while slips.len() < MAX_KEYS {
            let slip = self.checkout.new_slip(&self.wish);
            slips.push(slip.clone());
            self.make_trouble();
            let Some(attempt) = self.ask_once_or_twice(&slip).await else { break };
            if self.await_outcome(&slip, attempt).await || !self.chance(70) {
                break;
            }
        }
        self.repeat_after_restore(&slips).await;
    }

    /// Now and then the provider refuses the coming request, or never gets it.
    fn make_trouble(&mut self) {
        let mut state = self.checkout.operator.outside.state();
        let account = state.account(self.wish.source.as_str());
        match self.random.u8(..100) {
            0..3 => account.next_refusal = self.random.choice(REFUSALS),
            3..5 => account.next_faults.extend(self.random.choice([Fault::Hang, Fault::Status(503)])),
            _ => {}
        }
    }

    /// A double click sends one key twice at once.
    async fn ask_once_or_twice(&mut self, slip: &Rc<Slip>) -> Option<Attempt> {
        if !self.chance(10) {
            return self.ask(slip).await;
        }
        let mut twin = self.fork();
        let again = async {
            twin.pause(Duration::ZERO, SECOND / 20).await;
            twin.ask(slip).await
        };
        let (first, second) = join(self.ask(slip), again).await;
        first.or(second)
    }

    /// Repeats the key until Sika shows its attempt or refuses it for good.
    async fn ask(&mut self, slip: &Rc<Slip>) -> Option<Attempt> {
        for requests in 1..=MAX_REQUESTS {
            let (began, reply) = self.post(slip).await;
            let retry_after =
                reply.headers().get(RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
            let wait = match (reply.status().as_u16(), retry_after) {
                (200 | 201, _) => return Some(self.note(slip, began, reply.body())),
                (409, Some(seconds)) => {
                    self.outside().state().count("attempt_open");
                    SECOND * seconds
                }
                // The order has yet to be registered, or to be registered again.
                (404, _) => SECOND * requests,
                // The customer has left, and the attempt may be under way.
                (500.., _) if self.chance(10) => return None,
                (500.., _) => self.up_to(SECOND * 3),
                _ => {
                    self.check_refusal(slip, &reply);
                    return None;
                }
            };
            self.outside().sleep(wait).await;
        }
        None
    }

    /// Sends one request, and gives when it began, with its answer.
    async fn post(&self, slip: &Slip) -> (Timestamp, Reply) {
        let (outside, began) = (self.outside(), self.outside().now());
        let earlier = slip.in_use.get();
        outside.state().count(if earlier.is_some() { "repeated key" } else { "key" });
        let from = earlier.map_or(began, |earlier| earlier.from);
        slip.in_use.set(Some(Window { from, to: began }));
        let reply = outside.attempt(&slip.key, &self.wish.body).await;
        slip.in_use.set(Some(Window { from, to: outside.now() }));
        (began, reply)
    }

    /// The order can be closed or paid by now, and the source can lack its key. Nothing else is wrong with a wish.
    fn check_refusal(&self, slip: &Slip, reply: &Reply) {
        let diary = self.checkout.operator.diary.borrow();
        let has_lacked_key = diary.all().any(|choices| choices.keyless.contains(&self.wish.source));
        let mut state = self.outside().state();
        state.count("refused key");
        if !(reply.status() == 409 || (reply.status() == 400 && has_lacked_key)) {
            let how = format!("{} with {} got {}", slip.key, self.wish.body, reply.body());
            state.violate(Check::AttemptStatus, how);
        }
    }

    /// Notes an answer that shows the attempt, and sends the customer to its page if that is new.
    fn note(&self, slip: &Rc<Slip>, began: Timestamp, body: &str) -> Attempt {
        let attempt: Attempt = serde_json::from_str(body).expect("the answer is an attempt");
        slip.sightings.borrow_mut().push(Sighting {
            during: Window { from: began, to: self.outside().now() },
            status: attempt.status,
            transaction_id: attempt.transaction_id.clone(),
        });
        if let Some(url) = &attempt.action.url {
            self.hand_out(slip, url);
        }
        attempt
    }

    fn hand_out(&self, slip: &Rc<Slip>, url: &str) {
        let mut state = self.outside().state();
        let place = url.parse().ok().and_then(|url| state.accounts[&self.wish.source].place_of_page(&url));
        match slip.askings.borrow().iter().find(|asking| Some(asking.place) == place) {
            Some(asking) if asking.is_handed_out.replace(true) => {}
            Some(asking) => Customer::new(&self.checkout, slip, asking.clone()).begin(),
            None => state
                .violate(Check::ChargedOnce, format!("{} was given {url}, which is not its page", slip.key)),
        }
    }

    /// Waits for as long as the customer has patience, and says whether they have paid. Most shops do not ask meanwhile.
    async fn await_outcome(&mut self, slip: &Rc<Slip>, mut attempt: Attempt) -> bool {
        let is_open =
            |attempt: &Attempt| matches!(attempt.status, AttemptStatus::Waiting | AttemptStatus::Unknown);
        let lacks_page = attempt.action.url.is_none() && self.wish.body["network"] == "wave";
        if lacks_page || self.chance(if attempt.status == AttemptStatus::Unknown { 80 } else { 25 }) {
            for _ in 0..self.random.u8(2..8) {
                if is_open(&attempt) {
                    self.pause(SECOND, SECOND * 12).await;
                    attempt = self.look_again(slip).await.unwrap_or(attempt);
                }
            }
        } else if is_open(&attempt) {
            self.pause(SECOND * 15, SECOND * 70).await;
        }
        if self.chance(5) {
            self.look_again(slip).await;
        }
        let mut state = self.outside().state();
        let account = &*state.account(self.wish.source.as_str());
        let askings = slip.askings.borrow();
        let mut sales = askings.iter().flat_map(|asking| &account.starts()[asking.place].sales);
        sales.any(|id| account.sale(id).is_some_and(|sale| sale.settled_at.is_some()))
    }

    /// Asks how the attempt stands, by its id or by its key.
    async fn look_again(&mut self, slip: &Rc<Slip>) -> Option<Attempt> {
        let (began, status, body) = if self.chance(30) {
            let (began, reply) = self.post(slip).await;
            (began, reply.status().as_u16(), reply.into_body())
        } else {
            let (began, path) = (self.outside().now(), format!("/v1/attempts/{}", slip.attempt_id));
            let (status, body) = self.outside().api("GET", &path, "reader", "").await;
            (began, status, body)
        };
        (status < 300).then(|| self.note(slip, began, &body))
    }

    /// Most shops send again the keys that a restore can have lost.
    async fn repeat_after_restore(&mut self, slips: &[Rc<Slip>]) {
        let restore = self.checkout.operator.restore;
        let is_undone =
            |slip: &&Rc<Slip>| slip.in_use.get().is_some_and(|used| restore.undoes(used.from, used.to));
        let undone = Vec::from_iter(slips.iter().filter(is_undone));
        if undone.is_empty() || !self.chance(85) {
            return;
        }
        restore.wait(self.outside()).await;
        for slip in undone {
            self.outside().state().count("key repeated after a restore");
            self.ask(slip).await;
        }
    }
}
