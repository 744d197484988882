//! The shop's orders: which sales pay for them, and what the shop and the operator do about them.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use sika_core::{
    Key, Reference, Timestamp,
    ledger::Mover,
    money::Money,
    time::{DAY, HOUR, MINUTE, SECOND, Window},
};

use super::{diary::Placed, life::Life, operator::Operator};

/// Of the sales with a reference of their own, this many in a hundred get an order.
const ORDER_PERCENT: u8 = 50;
/// This many sales in a hundred pay towards one of the latest orders.
const SHARING_PERCENT: u8 = 25;
const LATEST: usize = 3;

/// Makes up the orders of a world.
pub(super) struct Orders {
    /// Apart from that of the lives, so that a change here leaves their steps as they were.
    random: Rng,
    references: Vec<Reference>,
}

/// What the shop and the operator do about one order.
struct Plot {
    reference: Reference,
    amount: Money,
    registered_at: Timestamp,
    /// The shop changes the amount to this.
    change_minor: Option<i64>,
    /// The order expires this long after the shop registers it.
    lasts: Option<Duration>,
    is_cancelled: bool,
    /// The operator assigns this payment to the order.
    stray: Option<Key>,
}

impl Orders {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed.rotate_left(32)), references: Vec::new() }
    }

    /// The reference that the next sale is to share, if any.
    pub fn shared_reference(&mut self) -> Option<String> {
        let latest = self.random.choice(self.references.iter().rev().take(LATEST))?.to_string();
        (self.random.u8(..100) < SHARING_PERCENT).then_some(latest)
    }

    /// Perhaps makes up an order for `life`, and gives its play. `payments` are those that an operator can assign.
    pub fn plan(
        &mut self,
        operator: &Operator,
        life: &Life,
        payments: &[Key],
        present: Timestamp,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let reference: Reference = life.meant_reference()?.parse().ok()?;
        let random = &mut self.random;
        if random.u8(..100) >= ORDER_PERCENT
            || self.references.iter().rev().take(LATEST).any(|latest| *latest == reference)
        {
            return None;
        }
        let paid_at = life.steps.iter().find(|(_, step)| step.collects()).map_or(present, |(at, _)| *at);
        let wait = match random.u8(..20) {
            0..10 => Duration::ZERO,
            10..15 => paid_at.since(present).min(HOUR) + SECOND * random.u32(..100) / 1000,
            15..19 => SECOND * random.u32(..1800),
            _ => DAY + MINUTE * random.u32(..120),
        };
        Some(self.place(operator, reference, life.sale.money, payments, present + wait).1)
    }

    /// Makes up an order for goods of about this `price`, and gives its amount and its play.
    pub fn place(
        &mut self,
        operator: &Operator,
        reference: Reference,
        price: Money,
        payments: &[Key],
        registered_at: Timestamp,
    ) -> (Money, impl Future<Output = ()> + use<>) {
        let (random, usual) = (&mut self.random, price.minor.max(1));
        let minor = match random.u8(..10) {
            0..6 => usual,
            6 => usual + random.i64(1..150),
            7..9 => usual + random.i64(1..100_000),
            _ => random.i64(1..=usual),
        };
        let plot = Plot {
            reference: reference.clone(),
            amount: Money { minor, ..price },
            registered_at,
            change_minor: (random.u8(..10) == 0).then_some(usual),
            lasts: (random.u8(..5) == 0).then(|| {
                [SECOND * 20, MINUTE * 3, MINUTE * 40][random.usize(..3)] * random.u32(1..=100) / 100
            }),
            is_cancelled: random.u8(..10) == 0,
            stray: random.choice(payments).filter(|_| random.u8(..10) == 0).cloned(),
        };
        self.references.push(reference);
        (plot.amount, plot.play(operator.clone(), random.fork()))
    }
}

impl Plot {
    async fn play(self, operator: Operator, mut random: Rng) {
        let outside = &operator.outside;
        outside.sleep_until(self.registered_at).await;
        self.register(&operator).await;
        if self.is_cancelled {
            outside.sleep(SECOND * random.u32(..15_000) / 1000).await;
            self.cancel(&operator).await;
        }
        outside.sleep(SECOND * random.u32(..120)).await;
        if let Some(minor) = self.change_minor {
            self.change_amount(&operator, minor).await;
        }
        if let Some(key) = &self.stray {
            operator
                .assign(key, &self.reference, if random.bool() { Mover::Force } else { Mover::Operator })
                .await;
        }
        // Most shops never ask, and their orders must end right too.
        if random.u8(..10) == 0 {
            outside.api("GET", &format!("/v1/orders/{}", self.reference), "reader", "").await;
        }
    }

    fn body(&self, minor: i64) -> Value {
        json!({ "reference": self.reference, "amount_minor": minor, "currency": self.amount.currency })
    }

    async fn register(&self, Operator { outside, diary, restore }: &Operator) {
        let (from, mut body) = (outside.now(), self.body(self.amount.minor));
        // If its time has passed before Sika takes it, the shop registers it with none.
        for expires_at in [self.lasts.map(|lasts| from + lasts), None] {
            body["expires_at"] = json!(expires_at);
            if restore.repeating(outside, async || outside.post_to_api("/v1/orders", &body).await).await < 300
            {
                let placed = Placed {
                    amount: self.amount,
                    registered: Window { from, to: outside.now() },
                    expires_at,
                };
                diary.borrow_mut().orders.entry(self.reference.clone()).or_insert(placed);
                return outside.state().count("order");
            }
        }
    }

    async fn change_amount(&self, Operator { outside, diary, restore }: &Operator, minor: i64) {
        let mut body = self.body(minor);
        body["previous_amount_minor"] = self.amount.minor.into();
        if restore.repeating(outside, async || outside.post_to_api("/v1/orders", &body).await).await < 300 {
            diary
                .borrow_mut()
                .orders
                .entry(self.reference.clone())
                .and_modify(|order| order.amount.minor = minor);
        }
    }

    /// The shop has sold the goods to somebody else. After a restore it says so again.
    async fn cancel(&self, Operator { outside, diary, restore }: &Operator) {
        let path = format!("/v1/orders/{}/cancel", self.reference);
        if restore.repeating(outside, async || outside.post_to_api(&path, &json!({})).await).await == 200 {
            diary.borrow_mut().cancelled.insert(self.reference.clone());
            outside.state().count("cancellation");
        }
    }
}
