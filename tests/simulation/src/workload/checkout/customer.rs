//! The customer's side of a started payment: they answer a prompt or a page, and its sale then lives on like any other.

use std::{rc::Rc, time::Duration};

use fastrand::Rng;
use futures::future::join_all;
use sika_core::time::{HOUR, MINUTE, SECOND};
use sika_simulator::{Callback, Choice, Feature, Sale, Start, Step};

use super::{Asking, Checkout, Slip};
use crate::{
    Outside,
    workload::{life::Grammar, mender::Mender},
};

/// The most times that a customer tries one page.
const MAX_TRIES: usize = 3;

/// Answers one prompt or page.
pub(super) struct Customer {
    checkout: Rc<Checkout>,
    slip: Rc<Slip>,
    asking: Rc<Asking>,
    random: Rng,
}

impl Customer {
    pub fn new(checkout: &Rc<Checkout>, slip: &Rc<Slip>, asking: Rc<Asking>) -> Self {
        Self { checkout: checkout.clone(), slip: slip.clone(), asking, random: checkout.fork() }
    }

    pub fn begin(self) {
        self.checkout.clone().spawn(self.answer());
    }

    fn outside(&self) -> &Outside {
        &self.checkout.operator.outside
    }

    fn source(&self) -> &str {
        self.slip.wish.source.as_str()
    }

    fn start(&self) -> Start {
        self.outside().state().account(self.source()).starts()[self.asking.place].clone()
    }

    /// The latest sale that it has led to.
    fn sale(&self) -> Option<Sale> {
        let mut state = self.outside().state();
        let account = state.account(self.source());
        account.sale(account.starts()[self.asking.place].sales.last()?).cloned()
    }

    async fn answer(mut self) {
        for _ in 0..MAX_TRIES {
            let choice = self.any_choice();
            let wait = self.any_wait(choice);
            self.outside().sleep(wait).await;
            self.choose(choice);
            let can_try_again = self.outside().state().account(self.source()).is_waiting(self.asking.place);
            if !can_try_again || choice == Choice::NeverAnswers || self.random.u8(..100) >= 70 {
                break;
            }
        }
        self.perhaps_succeed_late().await;
        match (self.sale().filter(|sale| sale.settled_at.is_some()), self.start().expires_at) {
            (Some(sale), _) => self.live_on(&sale).await,
            // An account learns that a page has run out only when it is next read.
            (None, Some(expires_at)) => {
                self.outside().sleep_until(expires_at).await;
                self.checkout.read_books(&self.slip.wish.source);
            }
            (None, None) => {}
        }
    }

    fn any_choice(&mut self) -> Choice {
        match self.random.u8(..100) {
            0..6 => Choice::Declines,
            6..11 => Choice::HasNoMoney,
            11..16 => Choice::NeverAnswers,
            _ => Choice::Pays,
        }
    }

    /// Some answer before the provider's own answer has reached Sika, and some when the shop has long given up.
    fn any_wait(&mut self, choice: Choice) -> Duration {
        let (least, most) = match self.random.u8(..100) {
            _ if choice == Choice::NeverAnswers => (SECOND * 45, MINUTE * 2),
            0..8 => (Duration::ZERO, SECOND / 20),
            8..13 => (SECOND * 30, MINUTE * 7),
            13 if self.start().page.is_some() => (MINUTE * 7, HOUR * 3),
            13 => (MINUTE * 7, MINUTE * 20),
            _ => (SECOND, SECOND * 12),
        };
        least + (most - least) * self.random.u32(..=1000) / 1000
    }

    /// Makes the choice at the provider, and sends the webhooks that follow.
    fn choose(&self, choice: Choice) {
        let (outside, source) = (self.outside(), &self.slip.wish.source);
        let (before, now) = (self.sale(), outside.now());
        let callbacks = outside.state().account(self.source()).choose(self.asking.place, choice, now);
        self.asking.answered_at.update(|at| at.or(Some(now)));
        let progress = |sale: &Sale| (sale.id.clone(), sale.failures.len(), sale.settled_at);
        let changed = self.sale().filter(|sale| before.as_ref().map(progress) != Some(progress(sale)));
        // Where only paid sales exist, the request's own URL hears of the prompt, and not of the sale.
        let is_about_sale = |callback: &Callback| {
            changed.is_some() && !(self.slip.wish.format.has(Feature::OnlyPaid) && callback.url.is_some())
        };
        let (of_sale, others): (Vec<_>, Vec<_>) = callbacks.into_iter().partition(is_about_sale);
        for callback in others {
            let (asking, outside) = (self.asking.clone(), outside.clone());
            let note = move || asking.called_back_at.update(|at| at.or(Some(outside.now())));
            self.checkout.send(source, callback, note);
        }
        if let Some(sale) = changed {
            let step = if sale.settled_at.is_some() { Step::Approve } else { Step::Fail };
            self.checkout.announce(self.checkout.player_of(&self.slip, &sale), step, of_sale);
        }
    }

    /// Some providers collect a payment that they have reported as failed.
    async fn perhaps_succeed_late(&mut self) {
        let has_failed = |sale: &Sale| sale.settled_at.is_none() && !sale.failures.is_empty();
        let Some(sale) = self.sale().filter(has_failed) else { return };
        if self.slip.wish.format.has(Feature::LateSuccess) && self.random.u8(..100) < 25 {
            let wait = self.any_wait(Choice::Pays).min(MINUTE * 7);
            self.outside().sleep(wait).await;
            let player = self.checkout.player_of(&self.slip, &sale);
            let callbacks = self.outside().happen(&player.story.key, Step::Approve);
            self.checkout.announce(player, Step::Approve, callbacks);
        }
    }

    /// Plays what follows the collection of `sale`.
    async fn live_on(&mut self, sale: &Sale) {
        let player = self.checkout.player_of(&self.slip, sale);
        let steps = Grammar::new(self.slip.wish.format, self.checkout.mix, &mut self.random).sequel(sale);
        if steps.is_empty() && sale.failures.is_empty() && Mender::is_complained_of(&mut self.random) {
            let mender = Mender { operator: self.checkout.operator.clone(), random: self.random.fork() };
            self.checkout.spawn(mender.hear_complaint(player.story.clone(), self.outside().now()));
        }
        let plays = steps.into_iter().map(|(at, step)| player.step(at, step, None, self.random.fork()));
        player.story.while_playing(join_all(plays)).await;
    }
}
