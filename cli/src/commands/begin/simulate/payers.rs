//! The payers of one simulated account, who answer its prompts and pages by themselves.

use std::time::Duration;

use sika_core::Timestamp;
use sika_simulator::{Account, Callback, Choice, Start};

/// How long a payer who has been given no choice takes to pay a prompt.
const USUAL_DELAY: Duration = Duration::from_secs(2);
/// How long one takes who has been given a choice.
const TOLD_DELAY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Payers {
    /// With none, they pay prompts and leave pages to a visitor.
    choice: Option<Choice>,
    /// The place of the first start that they have not considered. Starts are in order of time, so they come due in
    /// that order too.
    next: usize,
    loses_callbacks: bool,
    /// The webhooks that are still to be sent.
    outbox: Vec<Callback>,
}

impl Payers {
    /// Sets how they answer from now on, and has them look again at the starts that still wait.
    pub fn tell(&mut self, choice: Option<Choice>) {
        (self.choice, self.next) = (choice, 0);
    }

    /// Has every later webhook sent, or lost.
    pub fn send_callbacks(&mut self, account: &mut Account, sends: bool, now: Timestamp) {
        self.keep(account.take_callbacks(now));
        self.loses_callbacks = !sends;
    }

    /// One of them answers the start at `place`.
    pub fn answer(&mut self, account: &mut Account, place: usize, choice: Choice, now: Timestamp) {
        self.keep(account.choose(place, choice, now));
    }

    /// Lets every start that still waits run out, where its provider ends one.
    pub fn let_run_out(&mut self, account: &mut Account, now: Timestamp) {
        for place in 0..account.starts().len() {
            self.answer(account, place, Choice::NeverAnswers, now);
        }
    }

    /// They answer what is due. Gives every webhook that is to be sent.
    pub fn act(&mut self, account: &mut Account, now: Timestamp) -> Vec<Callback> {
        let delay = if self.choice.is_some() { TOLD_DELAY } else { USUAL_DELAY };
        while let Some(start) = account.starts().get(self.next).filter(|start| now.since(start.at) >= delay) {
            if let Some(choice) = self.choice_for(start) {
                self.answer(account, self.next, choice, now);
            }
            self.next += 1;
        }
        self.keep(account.take_callbacks(now));
        std::mem::take(&mut self.outbox)
    }

    fn choice_for(&self, start: &Start) -> Option<Choice> {
        match self.choice {
            None if start.page.is_none() => Some(Choice::Pays),
            None | Some(Choice::NeverAnswers) => None,
            choice => choice,
        }
    }

    fn keep(&mut self, callbacks: Vec<Callback>) {
        if !self.loses_callbacks {
            self.outbox.extend(callbacks);
        }
    }
}
