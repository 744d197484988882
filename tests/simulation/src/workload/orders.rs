//! The shop's orders: which sales pay for them, when the shop registers them, and the final checks.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use sika_core::{
    Key, Reference, Timestamp,
    ledger::{Index, Kept, Record, order::OrderRecord},
    money::Money,
    time::{DAY, HOUR, MINUTE, SECOND},
};

use super::{Report, life::Life, operator::Diary};
use crate::{Check, Outside, State};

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
        outside: &Outside,
        life: &Life,
        payments: &[&Key],
        present: Timestamp,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let reference: Reference = life.sale.reference.as_ref()?.parse().ok()?;
        let random = &mut self.random;
        if random.u8(..100) >= ORDER_PERCENT
            || self.references.iter().rev().take(LATEST).any(|latest| *latest == reference)
        {
            return None;
        }
        let price = life.sale.money.minor.max(1);
        let minor = match random.u8(..10) {
            0..6 => price,
            6..9 => price + random.i64(1..100_000),
            _ => random.i64(1..=price),
        };
        let paid_at = life.steps.iter().find(|(_, step)| step.collects()).map_or(present, |(at, _)| *at);
        let wait = match random.u8(..20) {
            0..10 => Duration::ZERO,
            10..15 => paid_at.since(present).min(HOUR) + SECOND * random.u32(..100) / 1000,
            15..19 => SECOND * random.u32(..1800),
            _ => DAY + MINUTE * random.u32(..120),
        };
        let plot = Plot {
            reference: reference.clone(),
            amount: Money { minor, ..life.sale.money },
            registered_at: present + wait,
            change_minor: (random.u8(..10) == 0).then_some(price),
            stray: random.choice(payments).filter(|_| random.u8(..10) == 0).map(|&key| key.clone()),
        };
        self.references.push(reference);
        Some(plot.play(outside.clone(), random.fork()))
    }
}

impl Plot {
    async fn play(self, outside: Outside, mut random: Rng) {
        outside.sleep_until(self.registered_at).await;
        let mut body = json!({ "reference": self.reference, "amount_minor": self.amount.minor, "currency": self.amount.currency });
        outside.post_to_api("/v1/orders", &body).await;
        outside.state().count("order");
        outside.sleep(SECOND * random.u32(..120)).await;

        if let Some(minor) = self.change_minor {
            (body["previous_amount_minor"], body["amount_minor"]) = (self.amount.minor.into(), minor.into());
            outside.post_to_api("/v1/orders", &body).await;
        }
        if let Some(key) = self.stray.filter(|key| can_be_assigned(&outside.state(), key)) {
            let outcome = outside.assign(&key, &self.reference).await;
            outside.state().count(if outcome.is_ok() { "assignment" } else { "refused assignment" });
        }
        // Most shops never ask, and their orders must end right too.
        if random.u8(..10) == 0 {
            outside.api("GET", &format!("/v1/orders/{}", self.reference), "reader", "").await;
        }
    }
}

/// An operator assigns a payment once, and only one that holds money.
fn can_be_assigned(state: &State, key: &Key) -> bool {
    !state.assignments.contains_key(key)
        && state.record(key).is_some_and(|record| record.status().is_collected())
}

/// Checks every order against what its payments ended up holding.
pub(super) fn judge(state: &State, diary: &Diary, now: Timestamp, report: &mut Report) {
    for record in state.orders.items.values().map(|stored| &stored.value) {
        let (order, events) = (record.order(), state.shop_orders.get(&record.reference));
        let taken = || events.into_iter().flatten().filter(|event| event.is_taken);
        let has_shipped = taken().any(|event| event.kind == "order.paid");
        let told = taken().next_back().and_then(|event| event.balance).unwrap_or(0);
        let held = state.held_for(&order, now);
        let is_underpaid = !has_shipped && held > 0;
        let kept_until = order.created_at + DAY * diary.latest().retention_days;
        *report.counts.entry("paid order").or_default() += u64::from(has_shipped);

        let checks = [
            (
                held >= order.amount_minor && !has_shipped,
                Check::OrderShipped,
                "the shop never got order.paid",
            ),
            (order.paid_minor != held, Check::OrderSum, "the ledger has another sum"),
            (told != held, Check::OrderSum, "the shop has another sum"),
            (
                is_underpaid && record.position(Index::Attention).is_none(),
                Check::ConcernRaised,
                "it is underpaid, with no concern",
            ),
            (record.expires_at().is_some_and(|at| at < kept_until), Check::Retention, "it expires too soon"),
        ];
        for (_, check, how) in checks.into_iter().filter(|(is_broken, ..)| *is_broken) {
            report.violations.push(format!(
                "{check}: {how}, where the payments hold {held} for {}",
                describe(state, record)
            ));
        }
    }
}

fn describe(state: &State, order: &OrderRecord) -> String {
    let has_reference = |payment: &&Record| payment.reference() == Some(order.reference.as_str());
    let payments = state.table.items.values().map(|stored| &stored.value).filter(has_reference);
    let payments: String = payments.map(|payment| format!("\n    {}", json!(payment))).collect();
    format!("{}{payments}", json!(order))
}
