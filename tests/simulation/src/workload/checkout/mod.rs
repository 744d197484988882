//! The payments that Sika itself starts: the shop's side in `cashier`, the customer's in `customer`, and here what
//! joins them, which is the providers' own books.

mod cashier;
mod customer;
mod slip;
mod wish;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use fastrand::Rng;
use futures::{StreamExt, channel::mpsc, executor::LocalSpawner, task::LocalSpawnExt};
use sika_core::{Key, SourceName};
use sika_simulator::{Callback, Sale, State, Step};

use super::{
    courier::Courier,
    life::{Grammar, Mix},
    operator::Operator,
    story::{Player, Stories, Story},
};
use crate::Check;
use customer::Customer;

pub(super) use cashier::Cashier;
pub(super) use slip::{Asking, Slip};
pub(super) use wish::Wish;

/// The attempts of one world, and whoever acts on them.
pub(super) struct Checkout {
    operator: Operator,
    courier: Courier,
    mix: Mix,
    stories: Rc<Stories>,
    spawner: LocalSpawner,
    /// Apart from that of the other lives.
    random: RefCell<Rng>,
    slips: RefCell<Vec<Rc<Slip>>>,
    /// Each slip, under every name that a provider can be given for it.
    by_name: RefCell<BTreeMap<String, Rc<Slip>>>,
    by_key: RefCell<BTreeMap<Key, Rc<Story>>>,
    /// How many of each account's starts, and of its sales, have been read.
    read: RefCell<BTreeMap<SourceName, (usize, usize)>>,
}

impl Checkout {
    /// Opens it. From then on it reads a provider's books whenever a call may have changed them.
    pub fn open(
        operator: Operator,
        courier: Courier,
        mix: Mix,
        stories: Rc<Stories>,
        spawner: LocalSpawner,
        random: Rng,
    ) -> Rc<Self> {
        let (sender, mut changed) = mpsc::unbounded();
        operator.outside.state().changed_accounts = Some(sender);
        let checkout = Rc::new(Self {
            operator,
            courier,
            mix,
            stories,
            spawner,
            random: random.into(),
            slips: RefCell::default(),
            by_name: RefCell::default(),
            by_key: RefCell::default(),
            read: RefCell::default(),
        });
        let watcher = checkout.clone();
        checkout.spawn(async move {
            while let Some(source) = changed.next().await {
                watcher.read_books(&source);
            }
        });
        checkout
    }

    /// Every key that the shop has used, oldest first.
    pub fn slips(&self) -> Vec<Rc<Slip>> {
        self.slips.borrow().clone()
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.spawner.spawn_local(task).expect("the pool lives as long as the world");
    }

    fn fork(&self) -> Rng {
        self.random.borrow_mut().fork()
    }

    /// A key that the shop has not used yet.
    fn new_slip(&self, wish: &Rc<Wish>) -> Rc<Slip> {
        let mut slips = self.slips.borrow_mut();
        let slip = Rc::new(Slip::new(format!("key-{}", slips.len()), wish.clone()));
        self.by_name.borrow_mut().extend(slip.names().map(|name| (name, slip.clone())));
        slips.push(slip.clone());
        slip
    }

    /// Finds what is new at a provider. A prompt reaches its customer whether or not Sika knows that it went out.
    fn read_books(self: &Rc<Self>, source: &SourceName) {
        let outside = &self.operator.outside;
        let (starts, sales, mut callbacks) = {
            let mut state = outside.state();
            let (account, mut read) = (state.account(source.as_str()), self.read.borrow_mut());
            let lengths = (account.starts().len(), account.sales().len());
            let (first_start, first_sale) = read.insert(source.clone(), lengths).unwrap_or_default();
            let starts: Vec<_> = account.starts().iter().enumerate().skip(first_start).collect();
            let starts: Vec<_> = starts.into_iter().map(|(place, start)| (place, start.clone())).collect();
            let sales = account.sales()[first_sale..].iter().filter(|sale| sale.terms.is_some());
            (starts, Vec::from_iter(sales.cloned()), account.take_callbacks(outside.now()))
        };
        for (place, start) in starts {
            let Some(slip) = self.slip_named(source, &start.reference) else { continue };
            let asking = Rc::new(Asking::new(place, start.at));
            slip.askings.borrow_mut().push(asking.clone());
            if start.page.is_none() {
                Customer::new(self, &slip, asking).begin();
            }
        }
        for sale in sales {
            let key = key_of(source, &sale.id);
            let reference = sale.reference.as_deref().unwrap_or_default();
            let is_new = !self.by_key.borrow().contains_key(&key);
            let Some(slip) = is_new.then(|| self.slip_named(source, reference)).flatten() else { continue };
            let player = self.player_of(&slip, &sale);
            // The provider has taken the request as a payment that fails before anybody is asked.
            if sale.state == State::Failed {
                self.announce(player, Step::Fail, std::mem::take(&mut callbacks));
            }
        }
        callbacks.into_iter().for_each(|callback| self.send(source, callback, || {}));
    }

    fn slip_named(&self, source: &SourceName, name: &str) -> Option<Rc<Slip>> {
        let slip = self.by_name.borrow().get(name).filter(|slip| slip.wish.source == *source).cloned();
        if slip.is_none() {
            let how = format!("{source} was asked for a payment as {name:?}, which follows from no key");
            self.operator.outside.state().violate(Check::ChargedOnce, how);
        }
        slip
    }

    /// The player of the story of a sale that `slip` has led to. The story begins when it is first asked for.
    fn player_of(&self, slip: &Rc<Slip>, sale: &Sale) -> Player {
        let key = key_of(&slip.wish.source, &sale.id);
        let known = self.by_key.borrow().get(&key).cloned();
        let story = known.unwrap_or_else(|| self.begin_story(key, slip, sale));
        Player { courier: self.courier.clone(), story }
    }

    fn begin_story(&self, key: Key, slip: &Rc<Slip>, sale: &Sale) -> Rc<Story> {
        let (format, mut random) = (slip.wish.format, self.fork());
        let life = Grammar::new(format, self.mix, &mut random).started_life(sale);
        let oddity = life.oddity.map(|(oddity, _)| oddity);
        self.operator.outside.state().account(key.source.as_str()).set_oddity(&sale.id, oddity);
        let story = Story::new(key.clone(), self.stories.next_number(), format, life, Some(slip.clone()));
        self.stories.add(&story);
        self.by_key.borrow_mut().insert(key, story.clone());
        let player = Player { courier: self.courier.clone(), story: story.clone() };
        self.spawn(player.play(Vec::new(), sale.created_at, random));
        story
    }

    /// Sends the webhooks of a step that has just happened.
    fn announce(&self, player: Player, step: Step, callbacks: Vec<Callback>) {
        let (at, random) = (self.operator.outside.now(), self.fork());
        self.spawn(async move { player.announce(at, step, callbacks, random).await });
    }

    /// Sends a webhook that tells of a prompt or a page, and not of a sale.
    fn send(&self, source: &SourceName, callback: Callback, on_arrival: impl Fn() + 'static) {
        let (courier, source, random) = (self.courier.clone(), source.clone(), self.fork());
        self.spawn(async move { courier.send(&source, callback, random, |_| on_arrival()).await });
    }
}

fn key_of(source: &SourceName, id: &str) -> Key {
    Key { source: source.clone(), transaction_id: id.parse().expect("a valid id") }
}
