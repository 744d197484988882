//! The grammar of a payment's life. What a provider's format does not allow is never chosen.
//!
//! ```text
//! life      = prompt, failure*, (nothing | collection, aftermath?)
//! aftermath = move+, then the end of each pending refund and of most open disputes
//! move      = any refund, dispute, reversal or correction that the sale allows by then, or its undoing
//! ```

use std::time::Duration;

use fastrand::Rng;
use sika_core::{
    Timestamp,
    money::{Currency, Money},
    time::{DAY, HOUR, MINUTE, SECOND},
};
use sika_simulator::{DisputeState, Feature, Format, Oddity, RefundState, Sale, State, Step, Style};

use super::typist::Meant;

/// A refund that seemed done, or a dispute that seemed lost, is not undone later than this.
const UNDONE_WITHIN: Duration = Duration::from_hours(25 * 24);

/// Everything that will happen to one sale, and what the shop will do about it.
#[derive(Clone, Debug)]
pub(super) struct Life {
    /// The sale as it opens.
    pub sale: Sale,
    /// When each step happens, in order. A sale that Sika starts has none here.
    pub steps: Vec<(Timestamp, Step)>,
    /// What the provider says that is strange, and when it stops.
    pub oddity: Option<(Oddity, Timestamp)>,
    pub registrations: Vec<Registration>,
    /// Somebody forges a success for it.
    pub is_forged: bool,
    /// What its customer meant, if the sale's reference is mistyped.
    pub meant: Option<Meant>,
}

impl Life {
    /// The reference of the order that its customer is paying.
    pub fn meant_reference(&self) -> Option<&String> {
        self.meant.as_ref().map(|meant| &meant.reference).or(self.sale.reference.as_ref())
    }
}

/// A call to register the payment.
#[derive(Clone, Debug)]
pub(super) struct Registration {
    pub at: Timestamp,
    /// The id as the shop spells it.
    pub id: String,
    pub reference: Option<String>,
    pub expected: Option<Money>,
}

/// What the lives of one world have in common.
#[derive(Clone, Copy)]
pub(super) struct Mix {
    /// The chance that a collected sale has an aftermath.
    pub aftermath_percent: u8,
    /// The chance that the provider says something strange about it.
    pub odd_percent: u8,
    /// The longest wait between two steps.
    pub longest_gap: Duration,
}

/// What a life is made from.
pub(super) struct Grammar<'a> {
    format: &'static Format,
    mix: Mix,
    random: &'a mut Rng,
    /// The reference of an earlier sale, which this one is to share if its provider allows that.
    pub shared_reference: Option<String>,
}

impl<'a> Grammar<'a> {
    pub fn new(format: &'static Format, mix: Mix, random: &'a mut Rng) -> Self {
        Self { format, mix, random, shared_reference: None }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        Duration::from_millis(self.random.u64(10..=most.min(self.mix.longest_gap).as_millis() as u64))
    }

    /// The life of sale `number`, which opens at `created_at`. Sika is there from `present`, which can be later.
    pub fn life(&mut self, number: u64, created_at: Timestamp, present: Timestamp) -> Life {
        let sale = self.sale(number, created_at);
        let mut plot = Plot { sale: sale.clone(), format: self.format, steps: Vec::new(), now: created_at };
        plot.add(Duration::ZERO, Step::Prompt);
        if created_at < present {
            self.begin_in_the_past(&mut plot, present);
        } else {
            self.attempts(&mut plot);
        }
        let is_refundable = plot.sale.balance() > 0 && sale.style != Style::BareCharge;
        if is_refundable && self.chance(if created_at < present { 80 } else { self.mix.aftermath_percent }) {
            self.aftermath(&mut plot);
        }
        let oddity = self.oddity(present);
        let registrations = self.registrations(&sale, present);
        let is_forged = self.is_forged(&sale);
        Life { sale, steps: plot.steps, oddity, registrations, is_forged, meant: None }
    }

    /// The life of a sale that Sika has started. It has no steps, since those are up to its customer.
    pub fn started_life(&mut self, sale: &Sale) -> Life {
        // A forger knows neither the callback URL of its request, nor what has come of it.
        let opening = Sale::new(sale.id.clone(), sale.reference.clone(), sale.money, sale.created_at);
        let sale = Sale { style: sale.style, ..opening };
        let (oddity, is_forged) = (self.oddity(sale.created_at), self.is_forged(&sale));
        Life { sale, steps: Vec::new(), oddity, registrations: Vec::new(), is_forged, meant: None }
    }

    /// The steps that follow for a started sale, which has just been collected.
    pub fn sequel(&mut self, sale: &Sale) -> Vec<(Timestamp, Step)> {
        let now = sale.settled_at.expect("it is collected");
        let mut plot = Plot { sale: sale.clone(), format: self.format, steps: Vec::new(), now };
        if self.chance(self.mix.aftermath_percent) {
            self.aftermath(&mut plot);
        }
        plot.steps
    }

    fn oddity(&mut self, present: Timestamp) -> Option<(Oddity, Timestamp)> {
        self.chance(self.mix.odd_percent).then(|| match self.random.u8(..4) {
            0 => (Oddity::UnknownStatus, Timestamp::MAX),
            1 => (Oddity::UnknownStatus, present + self.up_to(HOUR)),
            _ => (Oddity::FarFuture, Timestamp::MAX),
        })
    }

    fn is_forged(&mut self, sale: &Sale) -> bool {
        sale.style == Style::Plain && self.chance(1)
    }

    /// Any sum that its provider can move.
    pub fn price(&mut self) -> Money {
        let code = self.random.choice(self.format.currencies).expect("a provider takes some currency");
        let currency: Currency = code.parse().expect("a real currency");
        let unit = if self.format.has(Feature::WholeUnits) { currency.whole_unit_minor() } else { 1 };
        Money { minor: self.random.i64(100..200_000) / unit * unit, currency }
    }

    fn sale(&mut self, number: u64, created_at: Timestamp) -> Sale {
        let format = self.format;
        let style =
            self.random.choice(format.styles).copied().filter(|_| self.random.bool()).unwrap_or_default();
        let is_rare = matches!(style, Style::Free | Style::BareCharge);
        let style = if is_rare && self.chance(80) { Style::Plain } else { style };
        let price = self.price();
        let money = if style == Style::Free { Money { minor: 0, ..price } } else { price };
        let id = format.id(number, style);
        let reference = match style {
            Style::Direct => None,
            _ if format.has(Feature::IdIsReference) => Some(id.clone()),
            _ => Some(self.shared_reference.take().unwrap_or(format!("order-{number}"))),
        };
        Sale { style, ..Sale::new(id, reference, money, created_at) }
    }

    /// A sale from before Sika was collected then, unless it is a debit that is still under way.
    fn begin_in_the_past(&mut self, plot: &mut Plot, present: Timestamp) {
        let is_under_way = plot.sale.style == Style::SlowDebit;
        if !is_under_way {
            plot.add(SECOND, Step::Approve);
        }
        plot.now = present;
        if is_under_way {
            plot.add(self.up_to(DAY * 5), Step::Approve);
        }
    }

    fn attempts(&mut self, plot: &mut Plot) {
        let (format, style) = (self.format, plot.sale.style);
        if matches!(style, Style::Free | Style::Direct | Style::BareCharge) || format.has(Feature::OnlyPaid) {
            return plot.add(self.up_to(SECOND), Step::Approve);
        }
        if style == Style::SlowDebit {
            let outcome = if self.chance(85) { Step::Approve } else { Step::Fail };
            return plot.add(self.up_to(DAY * 10), outcome);
        }
        while plot.sale.failures.len() < 3 && self.chance(12) {
            let is_stranger = format.has(Feature::Retries) && self.chance(40);
            plot.add(self.pause(), if is_stranger { Step::FailStranger } else { Step::Fail });
            let goes_on = if format.has(Feature::Retries) {
                70
            } else {
                50 * u8::from(format.has(Feature::LateSuccess))
            };
            if !self.chance(goes_on) {
                return;
            }
        }
        if self.chance(1) {
            return;
        }
        let is_partial = format.has(Feature::PartialCapture) && style == Style::Plain && self.chance(15);
        let step =
            if is_partial { Step::Capture(self.part(plot.sale.money.minor - 1)) } else { Step::Approve };
        plot.add(self.pause(), step);
    }

    /// How long a payer takes. Four of the longest still fit in the half hour that a checkout stays open.
    fn pause(&mut self) -> Duration {
        let most = if self.chance(4) { MINUTE * 7 } else { SECOND * 12 };
        self.up_to(most)
    }

    fn gap(&mut self) -> Duration {
        let most = match self.random.u8(..100) {
            0..15 => SECOND * 5,
            15..75 => MINUTE * 15,
            75..96 => DAY * 3,
            _ => DAY * 20,
        };
        self.up_to(most)
    }

    /// Some of `most`. Round parts are common, so that two refunds are often equal.
    fn part(&mut self, most: i64) -> i64 {
        if self.random.bool() { most.min(50) } else { self.random.i64(1..=most) }
    }

    fn aftermath(&mut self, plot: &mut Plot) {
        for _ in 0..self.random.u8(1..=5) {
            let gap = self.gap();
            let moves = self.moves(&plot.sale, plot.now + gap);
            let Some(step) = self.random.choice(moves) else { break };
            plot.add(gap, step);
        }
        let leaves_disputes_open = self.chance(15);
        while let Some(step) = {
            let mut endings = self.refund_endings(&plot.sale);
            endings.extend(self.dispute_endings(&plot.sale).into_iter().filter(|_| !leaves_disputes_open));
            self.random.choice(endings)
        } {
            plot.add(self.gap(), step);
        }
    }

    /// Every step that `sale` allows at the time `at`.
    fn moves(&mut self, sale: &Sale, at: Timestamp) -> Vec<Step> {
        let format = self.format;
        let mut moves =
            [self.refund_endings(sale), self.dispute_endings(sale), self.new_refunds(sale)].concat();
        if sale.balance() > 0 {
            if format.has(Feature::Disputes) {
                let claims = [self.part(sale.balance()), sale.balance(), sale.collected];
                moves.push(Step::OpenDispute(claims[self.random.usize(..3)]));
            }
            moves.extend(format.has(Feature::Reversals).then_some(Step::Reverse));
            moves.extend(format.has(Feature::Corrections).then_some(Step::Correct));
        }
        moves.extend((sale.state == State::Corrected).then_some(Step::Restore));

        let is_recent = |began: Timestamp| at.since(began) < UNDONE_WITHIN;
        for (place, refund) in sale.refunds.iter().enumerate() {
            let can_fail =
                format.has(Feature::SlowRefunds) && refund.dispute.is_none() && is_recent(refund.at);
            moves
                .extend((can_fail && refund.state == RefundState::Done).then_some(Step::RejectRefund(place)));
        }
        for (place, dispute) in sale.disputes.iter().enumerate() {
            let can_turn = format.has(Feature::LateWins) && is_recent(dispute.at);
            moves
                .extend((can_turn && dispute.state == DisputeState::Lost).then_some(Step::WinDispute(place)));
        }
        moves
    }

    fn new_refunds(&mut self, sale: &Sale) -> Vec<Step> {
        let format = self.format;
        let pending = sale.refunds.iter().filter(|refund| refund.state == RefundState::Pending);
        let left = sale.balance() - pending.map(|refund| refund.minor).sum::<i64>();
        let is_hidden = format.has(Feature::HiddenRefunds);
        if left <= 0 || !(format.has(Feature::Refunds) || is_hidden) {
            return Vec::new();
        }
        let can_split = (format.has(Feature::PartialRefunds) || is_hidden) && sale.style != Style::Direct;
        let minor = if can_split && self.chance(70) { self.part(left) } else { left };
        let mut refunds = vec![Step::Refund(minor)];
        refunds.extend(format.has(Feature::SlowRefunds).then_some(Step::BeginRefund(minor)));
        refunds
    }

    fn refund_endings(&mut self, sale: &Sale) -> Vec<Step> {
        let pending =
            (0..sale.refunds.len()).filter(|&place| sale.refunds[place].state == RefundState::Pending);
        pending
            .map(|place| if self.chance(70) { Step::FinishRefund(place) } else { Step::RejectRefund(place) })
            .collect()
    }

    fn dispute_endings(&mut self, sale: &Sale) -> Vec<Step> {
        let open =
            sale.disputes.iter().enumerate().filter(|(_, dispute)| dispute.state == DisputeState::Open);
        open.map(|(place, dispute)| match self.random.u8(..3) {
            0 => Step::WinDispute(place),
            1 if self.format.has(Feature::Concessions) => {
                Step::ConcedeDispute(place, self.part(dispute.minor))
            }
            _ => Step::LoseDispute(place),
        })
        .collect()
    }

    /// The shop registers about half of its payments: some late, short or in capitals, and some for a second order.
    fn registrations(&mut self, sale: &Sale, present: Timestamp) -> Vec<Registration> {
        let mut registrations = Vec::new();
        if matches!(sale.style, Style::Direct | Style::Free | Style::BareCharge) {
            return registrations;
        }
        // Where the provider gives no amount, a shop that follows the docs registers each sale for what it asked.
        let gives_amounts = !self.format.has(Feature::NoAmounts);
        if self.chance(if gives_amounts { 45 } else { 92 }) {
            let at = if self.chance(10) { present + self.up_to(MINUTE * 5) } else { present };
            let is_respelt = self.format.has(Feature::AnyCase) && self.chance(20);
            let id = if is_respelt { sale.id.to_uppercase() } else { sale.id.clone() };
            let extra = if self.chance(2) && gives_amounts { [1, 100][self.random.usize(..2)] } else { 0 };
            let expected = Money { minor: sale.money.minor + extra, ..sale.money };
            let reference = sale.reference.clone().filter(|_| self.chance(70));
            registrations.push(Registration { at, id, reference, expected: Some(expected) });
        }
        if self.chance(2) {
            let (at, reference) = (present + self.up_to(MINUTE * 10), Some(format!("second-{}", sale.id)));
            registrations.push(Registration { at, id: sale.id.clone(), reference, expected: None });
        }
        registrations
    }
}

/// The steps so far, and the sale as they leave it.
struct Plot {
    sale: Sale,
    format: &'static Format,
    steps: Vec<(Timestamp, Step)>,
    now: Timestamp,
}

impl Plot {
    fn add(&mut self, after: Duration, step: Step) {
        self.now = self.now + after;
        self.sale.take(step, self.format, self.now);
        self.steps.push((self.now, step));
    }
}
