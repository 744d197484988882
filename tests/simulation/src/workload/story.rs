//! Plays one life against Sika, and notes what Sika was told of it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use fastrand::Rng;
use futures::future::{join_all, join4};
use serde_json::json;
use sika_core::{
    Key, Timestamp,
    time::{MINUTE, SECOND},
};
use sika_simulator::{Callback, Feature, Format, Sale, Step, Weather};

use super::{
    forger,
    life::{Life, Registration},
    restore::Restore,
};
use crate::Outside;

/// The number of a sale that a forger invents is the real one's plus this.
const INVENTED: u64 = 900_000_000;

/// A step from before Sika was set up, with its time and its webhooks.
type Past = (Timestamp, Step, Vec<Callback>);

/// A life, and what has become of it.
pub(super) struct Story {
    /// The provider's own id for the payment, and its source.
    pub key: Key,
    pub number: u64,
    pub format: &'static Format,
    pub life: Life,
    pub news: RefCell<Vec<News>>,
    /// The registrations that Sika accepted.
    pub registered: RefCell<Vec<Registration>>,
    /// The bodies of the webhooks that Sika acknowledged.
    pub bodies: RefCell<Vec<Vec<u8>>>,
    /// When Sika acknowledged the first of them.
    pub first_webhook_at: Cell<Option<Timestamp>>,
    pub has_ended: Cell<bool>,
}

/// How a step was announced to Sika.
#[derive(Clone, Copy, Debug)]
pub(super) struct News {
    pub at: Timestamp,
    pub step: Step,
    /// How many webhooks tell of it.
    pub sent: usize,
    /// How many of those Sika acknowledged.
    pub arrived: usize,
}

impl Story {
    pub fn new(key: Key, number: u64, format: &'static Format, life: Life) -> Rc<Self> {
        Rc::new(Self {
            key,
            number,
            format,
            life,
            news: RefCell::default(),
            registered: RefCell::default(),
            bodies: RefCell::default(),
            first_webhook_at: Cell::new(None),
            has_ended: Cell::new(false),
        })
    }

    /// Opens the sale, takes the steps that are already past, and gives their webhooks, which Sika never got.
    pub fn open(&self, outside: &Outside) -> Vec<Past> {
        let mut state = outside.state();
        let account = state.account(self.key.source.as_str());
        account.open(Sale { oddity: self.life.oddity.map(|(oddity, _)| oddity), ..self.life.sale.clone() });
        let past = self.life.steps.iter().take_while(|(at, _)| *at < outside.now());
        past.map(|&(at, step)| (at, step, account.step(&self.life.sale.id, step, at))).collect()
    }

    /// The sale that a forger invents beside this one.
    pub fn invented_key(&self) -> Key {
        let id = self.format.id(self.number + INVENTED, self.life.sale.style);
        Key { transaction_id: id.parse().expect("a valid id"), ..self.key.clone() }
    }
}

/// Plays a story.
pub(super) struct Player {
    pub outside: Outside,
    pub story: Rc<Story>,
    pub weather: Weather,
    /// How long after a webhook somebody may send it again by hand.
    pub resent_within: Duration,
    pub restore: Restore,
}

impl Player {
    /// Plays what is left after [`Story::open`], which gave `past`. Sika hears nothing before `present`.
    pub async fn play(self, past: Vec<Past>, present: Timestamp, mut random: Rng) {
        self.outside.sleep_until(present).await;
        let life = self.life();
        let future = life.steps[past.len()..].iter().map(|&(at, step)| (at, step, None));
        let past = past.into_iter().map(|(at, step, callbacks)| (at, step, Some(callbacks)));
        let steps =
            past.chain(future).map(|(at, step, callbacks)| self.step(at, step, callbacks, random.fork()));
        let registrations = life.registrations.iter().map(|registration| self.register(registration));
        join4(self.forge(), join_all(steps), join_all(registrations), self.end_oddity()).await;
        self.story.has_ended.set(true);
    }

    fn life(&self) -> &Life {
        &self.story.life
    }

    fn source(&self) -> &str {
        self.story.key.source.as_str()
    }

    async fn end_oddity(&self) {
        if let Some((_, until)) = self.life().oddity.filter(|&(_, until)| until < Timestamp::MAX) {
            self.outside.sleep_until(until).await;
            self.outside.state().account(self.source()).set_oddity(&self.life().sale.id, None);
        }
    }

    /// Takes a step and announces it. A step from before Sika has its `old` webhooks, which are seldom resent.
    async fn step(&self, at: Timestamp, step: Step, old: Option<Vec<Callback>>, mut random: Rng) {
        self.outside.sleep_until(at).await;
        if matches!(step, Step::Refund(_)) && self.story.format.has(Feature::HiddenRefunds) {
            return self.refund_unseen(step).await;
        }
        let is_lost = old.is_some() && random.u8(..4) > 0;
        let callbacks = old.unwrap_or_else(|| self.outside.happen(&self.story.key, step));
        let place = self.story.news.borrow().len();
        self.story.news.borrow_mut().push(News { at, step, sent: callbacks.len(), arrived: 0 });
        if !is_lost {
            join_all(callbacks.into_iter().map(|callback| self.send(callback, place, random.fork()))).await;
        }
    }

    async fn send(&self, mut callback: Callback, place: usize, mut random: Rng) {
        if let Some(sabotage) = self.outside.state().sabotage {
            sabotage.distort_webhook(&mut callback.body, self.outside.now());
        }
        let mut delays = self.weather.copies(&mut random);
        if random.u8(..100) == 0 {
            delays.push(self.resent_within * random.u32(..=1000) / 1000);
        }
        let has_arrived = Cell::new(false);
        let copies = delays.into_iter().map(async |delay| {
            self.outside.sleep(delay).await;
            let began = self.outside.now();
            if !self.post(&callback).await {
                return;
            }
            // It can wait in a queue for long, so the operator has every earlier webhook sent again after a restore.
            if self.restore.undoes(began, Timestamp::MAX) {
                self.restore.wait(&self.outside).await;
                while !self.post(&callback).await {}
            }
            if !has_arrived.replace(true) {
                self.story.news.borrow_mut()[place].arrived += 1;
                self.story.bodies.borrow_mut().push(callback.body.clone());
                self.story.first_webhook_at.update(|at| at.or(Some(self.outside.now())));
            }
        });
        join_all(copies).await;
        if !has_arrived.get() {
            self.outside.state().count("dropped webhook");
        }
    }

    /// Sends a webhook for as long as its provider would. True if Sika acknowledged it.
    async fn post(&self, callback: &Callback) -> bool {
        while self.outside.post(self.source(), callback) != 200 {
            if self.story.format.has(Feature::SingleDelivery) {
                return false;
            }
            self.outside.sleep(SECOND * 10).await;
        }
        true
    }

    /// The shop refunds only what it knows was paid, and tells Sika, since the provider will not.
    async fn refund_unseen(&self, step: Step) {
        let key = &self.story.key;
        let is_paid =
            self.outside.state().shop.get(key).into_iter().flatten().any(|event| event.balance > Some(0));
        let (Step::Refund(minor), true) = (step, is_paid) else { return };
        let at = self.outside.now();
        self.outside.happen(key, step);
        let place = self.story.news.borrow().len();
        self.story.news.borrow_mut().push(News { at, step, sent: 1, arrived: 0 });
        let body = json!({
            "source": key.source, "transaction_id": key.transaction_id, "refund_id": format!("r{}", at.millis()), "amount_minor": minor,
        });
        self.outside.post_to_api("/v1/refunds", &body).await;
        // It says so twice. After a restore, that has to wait until Sika has the payment again.
        self.outside.sleep(MINUTE).await;
        self.restore.wait(&self.outside).await;
        for _ in 0..48 {
            if self.outside.post_to_api("/v1/refunds", &body).await < 300 {
                self.story.news.borrow_mut()[place].arrived = 1;
                return;
            }
            self.outside.sleep(MINUTE * 30).await;
        }
    }

    async fn register(&self, registration: &Registration) {
        self.outside.sleep_until(registration.at).await;
        let mut body = match registration.expected {
            Some(money) => sika_simulator::registration(
                &self.outside.state().account(self.source()).source,
                &registration.id,
                money,
            ),
            None => json!({ "source": self.source(), "transaction_id": registration.id }),
        };
        body["reference"] = json!(registration.reference);
        let post = async || self.outside.post_to_api("/v1/transactions", &body).await;
        if self.restore.repeating(&self.outside, post).await < 300 {
            self.story.registered.borrow_mut().push(registration.clone());
        }
        let path = format!("/v1/transactions/{}?source={}", registration.id, self.source());
        self.outside.api("GET", &path, "reader", "").await;
    }

    /// Claims success for the real sale and for an invented one.
    async fn forge(&self) {
        if !self.life().is_forged {
            return;
        }
        if self.restore.undoes(self.outside.now(), Timestamp::MAX) {
            self.restore.wait(&self.outside).await;
        }
        let (real, id) = (self.life().sale.clone(), self.story.invented_key().transaction_id.to_string());
        for sale in [Sale { id, reference: Some("forged".into()), ..real.clone() }, real] {
            forger::claim_success(&self.outside, &self.story.key.source, sale);
        }
    }
}
