//! Plays one life against Sika, and notes what Sika was told of it.

use std::{
    cell::{Cell, Ref, RefCell},
    rc::Rc,
};

use fastrand::Rng;
use futures::future::{join_all, join4};
use serde_json::json;
use sika_core::{Key, Timestamp, time::MINUTE};
use sika_simulator::{Callback, Feature, Format, Sale, Step};

use super::{
    checkout::Slip,
    courier::Courier,
    forger,
    life::{Life, Registration},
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
    /// The key that led to it, if Sika started it.
    pub slip: Option<Rc<Slip>>,
    pub news: RefCell<Vec<News>>,
    /// The registrations that Sika accepted.
    pub registered: RefCell<Vec<Registration>>,
    /// The bodies of the webhooks that Sika acknowledged.
    pub bodies: RefCell<Vec<Vec<u8>>>,
    /// When Sika acknowledged the first of them.
    pub first_webhook_at: Cell<Option<Timestamp>>,
    /// How many parts of it are still being played.
    playing: Cell<u32>,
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
    pub fn new(
        key: Key,
        number: u64,
        format: &'static Format,
        life: Life,
        slip: Option<Rc<Slip>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            key,
            number,
            format,
            life,
            slip,
            news: RefCell::default(),
            registered: RefCell::default(),
            bodies: RefCell::default(),
            first_webhook_at: Cell::new(None),
            playing: Cell::new(0),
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

    /// The reference of the order that its customer is paying.
    pub fn meant_reference(&self) -> Option<&str> {
        let started_for = self.slip.as_ref().map(|slip| slip.wish.reference.as_str());
        started_for.or(self.life.meant_reference().map(String::as_str))
    }

    /// Whether a callback has told Sika which attempt it comes from. None can once a forger has made its id known, since
    /// an attempt takes no payment that Sika has for another cause.
    pub fn is_named_by_callback(&self) -> bool {
        self.first_webhook_at.get().is_some() && !self.life.is_forged
    }

    /// Plays a part of it.
    pub async fn while_playing(&self, part: impl Future) {
        self.playing.update(|parts| parts + 1);
        part.await;
        self.playing.update(|parts| parts - 1);
    }

    pub fn has_ended(&self) -> bool {
        self.playing.get() == 0
    }

    /// The sale that a forger invents beside this one.
    pub fn invented_key(&self) -> Key {
        let id = self.format.id(self.number + INVENTED, self.life.sale.style);
        Key { transaction_id: id.parse().expect("a valid id"), ..self.key.clone() }
    }
}

/// Every story of a world.
#[derive(Default)]
pub(super) struct Stories {
    all: RefCell<Vec<Rc<Story>>>,
    numbers: Cell<u64>,
}

impl Stories {
    /// A number that no story and no order has yet.
    pub fn next_number(&self) -> u64 {
        self.numbers.update(|number| number + 1);
        self.numbers.get()
    }

    pub fn add(&self, story: &Rc<Story>) {
        self.all.borrow_mut().push(story.clone());
    }

    /// Oldest first.
    pub fn all(&self) -> Ref<'_, Vec<Rc<Story>>> {
        self.all.borrow()
    }

    /// The payments of the latest few.
    pub fn latest_keys(&self) -> Vec<Key> {
        self.all().iter().rev().take(20).map(|story| story.key.clone()).collect()
    }
}

/// Plays a story.
pub(super) struct Player {
    pub courier: Courier,
    pub story: Rc<Story>,
}

impl Player {
    /// Plays what is left after [`Story::open`], which gave `past`. Sika hears nothing before `present`.
    pub async fn play(self, past: Vec<Past>, present: Timestamp, mut random: Rng) {
        let life = self.life();
        let future = life.steps[past.len()..].iter().map(|&(at, step)| (at, step, None));
        let past = past.into_iter().map(|(at, step, callbacks)| (at, step, Some(callbacks)));
        let steps =
            past.chain(future).map(|(at, step, callbacks)| self.step(at, step, callbacks, random.fork()));
        let registrations = life.registrations.iter().map(|registration| self.register(registration));
        let everything = async {
            self.outside().sleep_until(present).await;
            join4(self.forge(), join_all(steps), join_all(registrations), self.end_oddity()).await
        };
        self.story.while_playing(everything).await;
    }

    fn outside(&self) -> &Outside {
        &self.courier.outside
    }

    fn life(&self) -> &Life {
        &self.story.life
    }

    fn source(&self) -> &str {
        self.story.key.source.as_str()
    }

    async fn end_oddity(&self) {
        if let Some((_, until)) = self.life().oddity.filter(|&(_, until)| until < Timestamp::MAX) {
            self.outside().sleep_until(until).await;
            self.outside().state().account(self.source()).set_oddity(&self.life().sale.id, None);
        }
    }

    /// Takes a step and announces it. A step from before Sika has its `old` webhooks, which are seldom resent.
    pub async fn step(&self, at: Timestamp, step: Step, old: Option<Vec<Callback>>, mut random: Rng) {
        self.outside().sleep_until(at).await;
        if matches!(step, Step::Refund(_)) && self.story.format.has(Feature::HiddenRefunds) {
            return self.refund_unseen(step).await;
        }
        match old {
            Some(lost) if random.u8(..4) > 0 => {
                self.story.news.borrow_mut().push(News { at, step, sent: lost.len(), arrived: 0 })
            }
            Some(callbacks) => self.announce(at, step, callbacks, random).await,
            None => self.announce(at, step, self.outside().happen(&self.story.key, step), random).await,
        }
    }

    /// Sends the webhooks of a step that has happened, and notes which arrive.
    pub async fn announce(&self, at: Timestamp, step: Step, callbacks: Vec<Callback>, mut random: Rng) {
        let (story, place) = (&self.story, self.story.news.borrow().len());
        story.news.borrow_mut().push(News { at, step, sent: callbacks.len(), arrived: 0 });
        let note = |body: &[u8]| {
            story.news.borrow_mut()[place].arrived += 1;
            story.bodies.borrow_mut().push(body.to_vec());
            story.first_webhook_at.update(|at| at.or(Some(self.outside().now())));
        };
        let send = |callback| self.courier.send(&story.key.source, callback, random.fork(), note);
        story.while_playing(join_all(callbacks.into_iter().map(send))).await;
    }

    /// The shop refunds only what it knows was paid, and tells Sika, since the provider will not.
    async fn refund_unseen(&self, step: Step) {
        let key = &self.story.key;
        let is_paid =
            self.outside().state().shop.get(key).into_iter().flatten().any(|event| event.balance > Some(0));
        let (Step::Refund(minor), true) = (step, is_paid) else { return };
        let at = self.outside().now();
        self.outside().happen(key, step);
        let place = self.story.news.borrow().len();
        self.story.news.borrow_mut().push(News { at, step, sent: 1, arrived: 0 });
        let body = json!({
            "source": key.source, "transaction_id": key.transaction_id, "refund_id": format!("r{}", at.millis()), "amount_minor": minor,
        });
        self.outside().post_to_api("/v1/refunds", &body).await;
        // It says so twice. After a restore, that has to wait until Sika has the payment again.
        self.outside().sleep(MINUTE).await;
        self.courier.restore.wait(self.outside()).await;
        for _ in 0..48 {
            if self.outside().post_to_api("/v1/refunds", &body).await < 300 {
                self.story.news.borrow_mut()[place].arrived = 1;
                return;
            }
            self.outside().sleep(MINUTE * 30).await;
        }
    }

    async fn register(&self, registration: &Registration) {
        self.outside().sleep_until(registration.at).await;
        let mut body = match registration.expected {
            Some(money) => sika_simulator::registration(
                &self.outside().state().account(self.source()).source,
                &registration.id,
                money,
            ),
            None => json!({ "source": self.source(), "transaction_id": registration.id }),
        };
        body["reference"] = json!(registration.reference);
        let post = async || self.outside().post_to_api("/v1/transactions", &body).await;
        if self.courier.restore.repeating(self.outside(), post).await < 300 {
            self.story.registered.borrow_mut().push(registration.clone());
        }
        let path = format!("/v1/transactions/{}?source={}", registration.id, self.source());
        self.outside().api("GET", &path, "reader", "").await;
    }

    /// Claims success for the real sale and for an invented one.
    async fn forge(&self) {
        if !self.life().is_forged {
            return;
        }
        if self.courier.restore.undoes(self.outside().now(), Timestamp::MAX) {
            self.courier.restore.wait(self.outside()).await;
        }
        let (real, id) = (self.life().sale.clone(), self.story.invented_key().transaction_id.to_string());
        for sale in [Sale { id, reference: Some("forged".into()), ..real.clone() }, real] {
            forger::claim_success(self.outside(), &self.story.key.source, sale);
        }
    }
}
