//! One world's run: a stormy hour of payments on every provider, calm until every life has ended, then the checks.

mod checkout;
mod clock;
mod courier;
mod desk;
mod diary;
mod forger;
mod judge;
mod life;
mod mender;
mod operator;
mod orders;
mod outages;
mod report;
mod restore;
mod story;
mod typist;

use std::{rc::Rc, time::Duration};

use fastrand::Rng;
use sika_core::{
    Reference, SourceName, Timestamp,
    ledger::{PaymentRecord, Storable},
    time::{DAY, HOUR, MINUTE, SECOND},
};
use sika_engine::ports::Queue;
use sika_simulator::{Format, Step, Weather};

use crate::{Check, Faults, Outside, Sabotage, World, alarms, world::FIRST_MORNING_SECONDS};
use checkout::{Cashier, Checkout, Wish};
use courier::Courier;
use desk::Desk;
use life::{Grammar, Mix};
use mender::Mender;
use operator::{Choices, Operator};
use orders::Orders;
use restore::Restore;
use story::{Player, Stories, Story};

pub use judge::Excuse;
pub use report::Report;

/// How long payments keep coming, however many there are.
const RUSH: Duration = Duration::from_mins(50);
/// One sale in this many is from before Sika was set up.
const OLD_ONE_IN: u32 = 25;
/// The chance that a new sale begins with an attempt, where one can. About half of all payments then do.
const STARTED_PERCENT: u8 = 59;

/// What to run.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// Everything that varies comes from this.
    pub seed: u64,
    /// How many payments.
    pub payments: u32,
    /// The sources that take them, by name. None at all stands for every source.
    pub sources: &'static [&'static str],
    /// How long lives can be.
    pub span: Span,
    /// A fault to plant.
    pub sabotage: Option<Sabotage>,
}

/// How much time a run covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// Steps are up to weeks apart, and the run lasts until Sika has no work left.
    Months,
    /// Steps are minutes apart, and the run ends after the first week's rechecks. It is for quick tests with few
    /// payments, so what is otherwise rare is common.
    Week,
}

/// Runs one world.
pub fn run(plan: Plan) -> Report {
    alarms::listen();
    let mut run = Run::set_up(plan);
    run.storm();
    run.calm();

    let desk = run.world.run(Desk::read(run.world.engine())).expect("the faults have ended");
    let desk = run.world.run(desk.list_attempts(run.world.engine())).expect("the faults have ended");
    let (stories, slips) = (run.stories.all(), run.checkout.slips());
    let now = run.world.now();
    let state = &mut *run.world.state();
    let orders = state.shop_orders.values();
    let paid = orders.filter(|events| events.iter().any(|event| event.kind == "order.paid")).count();
    state.counts.insert("paid order", paid as u64);
    state.counts.insert("event", state.shop.values().map(|events| events.len() as u64).sum());
    state.counts.insert("payment", stories.len() as u64);
    let mut report = Report {
        counts: state.counts.clone(),
        violations: std::mem::take(&mut state.violations),
        fingerprint: state.random.u64(..),
        ..Default::default()
    };
    judge::judge(state, &run.operator.diary.borrow(), &desk, (&stories, &slips), now, &mut report);
    report
}

struct Run {
    plan: Plan,
    world: World,
    operator: Operator,
    stories: Rc<Stories>,
    checkout: Rc<Checkout>,
    orders: Orders,
    /// Apart from the world's own, so that a change in Sika leaves a seed's lives and settings as they were.
    random: Rng,
    /// The same for what customers mistype, and what the operator does about it.
    mending: Rng,
    courier: Courier,
    mix: Mix,
}

impl Run {
    fn set_up(plan: Plan) -> Self {
        let mut random = Rng::with_seed(!plan.seed);
        // Half of the storms cross midnight.
        let morning = Timestamp::from_seconds(FIRST_MORNING_SECONDS);
        let start = if random.bool() { morning } else { morning + HOUR * 15 - SECOND * random.u32(60..3000) };
        let choices = Choices::plain(plan.sources, plan.span == Span::Week || random.u8(..10) > 0);
        let world = World::starting_at(start, plan.seed, choices.settings(), Faults::default());
        world.state().sabotage = plan.sabotage;
        // A missed tick is a fault too, and reading lists is a third of the cost of a run.
        world.state().tick_every = MINUTE * (1 + plan.seed % 3) as u32;
        for account in world.state().accounts.values_mut() {
            account.page_size = [10, 25, 100, 100][random.usize(..4)];
            account.quirks = account.format.quirks.iter().copied().filter(|_| random.bool()).collect();
        }
        let weather = Weather {
            drop_percent: [2, 15, 15, 40][random.usize(..4)],
            repeat_percent: random.u8(..45),
            max_repeats: 5,
            delay_percent: random.u8(..60),
            max_delay: MINUTE * 10,
        };
        let is_restored = plan.span == Span::Months && random.u8(..6) == 0;
        let restore = if is_restored { Restore::plan(start, &mut random) } else { Restore::default() };
        let operator = Operator::set_up(Outside::clone(&world), choices, restore, &mut random);
        let aftermath_percent = if plan.span == Span::Week { 70 } else { random.u8(10..35) };
        let (longest_gap, odd_percent) =
            if plan.span == Span::Week { (MINUTE * 15, 20) } else { (DAY * 20, 2) };
        let mix = Mix { aftermath_percent, odd_percent, longest_gap };
        let courier =
            Courier { outside: Outside::clone(&world), weather, resent_within: longest_gap, restore };
        let stories = Rc::<Stories>::default();
        let checkout = Checkout::open(
            operator.clone(),
            courier.clone(),
            mix,
            stories.clone(),
            world.spawner(),
            Rng::with_seed(plan.seed.rotate_left(48)),
        );
        Self {
            plan,
            world,
            operator,
            stories,
            checkout,
            orders: Orders::new(plan.seed),
            random,
            mending: Rng::with_seed(plan.seed.rotate_left(16)),
            courier,
            mix,
        }
    }

    fn any_source(&mut self) -> (SourceName, &'static Format) {
        let state = self.world.state();
        let account = self.random.choice(state.accounts.values()).expect("the world has accounts");
        (account.source.name.clone(), account.format)
    }

    /// A customer comes. The shop has Sika start their payment, or starts it by itself.
    fn begin_sale(&mut self) {
        let ((source, format), now) = (self.any_source(), self.world.now());
        let price = Grammar::new(format, self.mix, &mut self.random).price();
        if self.random.u8(..100) >= STARTED_PERCENT || !Wish::is_possible(format, price) {
            return self.begin_story((source, format), now, now);
        }
        let reference: Reference =
            format!("order-{}", self.stories.next_number()).parse().expect("a valid reference");
        let latest = self.stories.latest_keys();
        let (amount, order) = self.orders.place(&self.operator, reference.clone(), price, &latest, now);
        self.world.spawn(order);
        Cashier::begin(
            &self.checkout,
            Wish::new(reference, (source, format), (amount, price), &mut self.random),
        );
    }

    /// Makes up the life of a sale that opened at `created_at`, and starts to play it at `present`.
    fn begin_story(
        &mut self,
        (source, format): (SourceName, &'static Format),
        created_at: Timestamp,
        present: Timestamp,
    ) {
        let number = self.stories.next_number();
        let mut grammar = Grammar::new(format, self.mix, &mut self.random);
        grammar.shared_reference = self.orders.shared_reference();
        let mut life = grammar.life(number, created_at, present);
        if typist::SOURCES.contains(&source.as_str()) {
            typist::mistype(&mut life, &mut self.mending);
        }
        let key = sika_core::Key { source, transaction_id: life.sale.id.parse().expect("a valid id") };
        let story = Story::new(key, number, format, life, None);
        let past = story.open(&self.world);
        let player = Player { courier: self.courier.clone(), story: story.clone() };
        self.world.spawn(player.play(past, present, self.random.fork()));
        self.stories.add(&story);
        if let [_, (paid_at, Step::Approve)] = story.life.steps[..]
            && Mender::is_complained_of(&mut self.mending)
        {
            let complaint = self.mender().hear_complaint(story.clone(), paid_at);
            self.world.spawn(complaint);
        }
        if let Some(order) =
            self.orders.plan(&self.operator, &story.life, &self.stories.latest_keys(), present)
        {
            self.world.spawn(order);
        }
    }

    fn storm(&mut self) {
        let (start, old) = (self.world.now(), self.plan.payments / OLD_ONE_IN);
        let mut times: Vec<Timestamp> =
            (0..old).map(|_| start - MINUTE * self.random.u32(60..7 * 24 * 60)).collect();
        times.sort();
        for created_at in times {
            let present = start + SECOND * self.random.u32(10..1800);
            let source = self.any_source();
            self.begin_story(source, created_at, present);
        }
        self.world.run_for(SECOND * 10);

        let end = self.world.now() + RUSH + MINUTE * 20;
        self.world.state().faults = Faults::varied(&mut self.random);
        let begins_long = self.plan.span == Span::Week || self.random.u8(..3) == 0;
        self.world.spawn(outages::run(self.operator.clone(), self.random.fork(), end, begins_long));
        self.begin_troubles(end);
        let fresh = self.plan.payments - old;
        // An order can lead to several sales, or to none.
        for wanted in old..self.plan.payments {
            if self.stories.all().len() <= wanted as usize {
                self.begin_sale();
            }
            self.world.run_for(RUSH / fresh * self.random.u32(..=2000) / 1000);
        }
        while self.stories.all().len() < self.plan.payments as usize {
            self.begin_sale();
            self.world.run_for(SECOND);
        }
        let round = self.mender().work_down_the_list();
        self.world.spawn(round);
        self.world.run_for(end.since(self.world.now()));
    }

    fn mender(&mut self) -> Mender {
        Mender { operator: self.operator.clone(), random: self.mending.fork() }
    }

    /// Starts what goes wrong once or twice in a storm that lasts until `end`, besides outages.
    fn begin_troubles(&mut self, end: Timestamp) {
        let (operator, outside) = (&self.operator, Outside::clone(&self.world));
        if operator.restore.is_planned() {
            // The settings stay as they are, since a restore would have each approval decided again under the new ones.
            self.world.spawn(operator.restore.run(outside.clone()));
        } else {
            self.world.spawn(operator.clone().meddle(self.random.fork(), end));
        }
        if self.plan.span == Span::Week {
            return;
        }
        if self.random.u8(..3) == 0 {
            self.world.spawn(clock::jump(operator.clone(), self.random.fork()));
        }
        if self.random.u8(..3) == 0 {
            self.world.spawn(forger::flood(outside, self.random.fork()));
        }
    }

    /// Ends the faults, does what an operator would, and waits until no work is left.
    fn calm(&mut self) {
        self.world.state().faults = Faults::default();
        self.pass(HOUR, MINUTE * 20);
        self.redrive();
        self.world.run(self.operator.clone().release());
        let round = self.mender().work_down_the_list();
        self.world.run(round);
        self.pass(DAY, HOUR * 6);
        self.pass(DAY * 8, DAY);
        if self.plan.span == Span::Months {
            self.wait_for_the_end();
        }
        self.redrive();
        self.world.run(self.operator.clone().release());
        self.pass(HOUR, HOUR);
    }

    /// Lets time pass. Fewer ticks make the quiet days cheap to simulate, and only ever delay work.
    fn pass(&mut self, time: Duration, tick_every: Duration) {
        self.world.state().tick_every = tick_every;
        self.world.run_for(time);
    }

    fn wait_for_the_end(&mut self) {
        // An open dispute is rechecked for 180 days, and a fault at the last recheck begins them again.
        const MOST_WEEKS: u32 = 100;
        for _ in 0..MOST_WEEKS {
            let had_all_ended = self.stories.all().iter().all(|story| story.has_ended());
            self.pass(DAY * 7, if had_all_ended { DAY * 7 } else { DAY * 2 });
            if had_all_ended && self.unfinished().is_none() {
                return;
            }
        }
        let how = format!("{} is unfinished after {MOST_WEEKS} weeks", self.unfinished().unwrap_or_default());
        self.world.state().violate(Check::NothingStuck, how);
    }

    /// A payment or an attempt for which Sika still has work, as it is stored.
    fn unfinished(&self) -> Option<String> {
        let state = self.world.state();
        let is_busy = |record: &&PaymentRecord| {
            record.lookup_due().is_some() || record.owed_update().is_some() || record.outbox.head().is_some()
        };
        let payment = state.table.items.values().map(|stored| &stored.value).find(is_busy);
        let attempt = state
            .attempts
            .items
            .values()
            .map(|stored| &stored.value)
            .find(|record| record.expires_at().is_none());
        payment.map(sika_core::json::to_string).or(attempt.map(sika_core::json::to_string))
    }

    fn redrive(&mut self) {
        let letters = std::mem::take(&mut self.world.state().dead_letters);
        letters.into_iter().for_each(|letter| self.world.enqueue(Queue::Inbox, letter, Duration::ZERO));
        self.world.run_for(MINUTE);
    }
}
