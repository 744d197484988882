//! For any order of an order's registration, its payments, their refunds and replays of each.

use std::{collections::BTreeMap, time::Duration};

use proptest::prelude::*;

use crate::{mutations::seeded, support::*};

/// One thing that reaches Sika.
#[derive(Clone, Copy, Debug)]
enum Arrival {
    Registration,
    /// A webhook that says that this payment was made, and that so much of it is refunded by now.
    Webhook {
        payment: usize,
        amount: i64,
        refunded: i64,
    },
}

/// Up to four payments, each with up to two refunds, and the order: each arrival one to three times.
fn arrivals() -> impl Strategy<Value = Vec<Arrival>> {
    let payments = prop::collection::vec((1..=12_i64, prop::collection::vec(1..=6_i64, 0..3)), 1..5);
    let distinct = payments.prop_map(|payments| {
        let mut arrivals = vec![Arrival::Registration];
        for (payment, (tens, refunds)) in payments.into_iter().enumerate() {
            let totals = refunds.iter().scan(0, |total, refund| {
                *total = tens.min(*total + refund);
                Some(*total)
            });
            let webhook = |refunded| Arrival::Webhook { payment, amount: tens * 10, refunded: refunded * 10 };
            arrivals.extend([0].into_iter().chain(totals).map(webhook));
        }
        arrivals
    });
    (distinct, prop::collection::vec(1..=3_usize, 13))
        .prop_map(|(arrivals, copies)| {
            arrivals
                .into_iter()
                .zip(copies)
                .flat_map(|(arrival, copies)| vec![arrival; copies])
                .collect::<Vec<_>>()
        })
        .prop_shuffle()
}

/// What the payments hold after each arrival, by plain arithmetic, or `None` while there is no order.
fn sums(arrivals: &[Arrival]) -> Vec<Option<i64>> {
    let (mut balances, mut is_registered) = (BTreeMap::new(), false);
    let sum_after = |arrival: &Arrival| {
        match *arrival {
            Arrival::Registration => is_registered = true,
            Arrival::Webhook { payment, amount, refunded } => {
                let balance = balances.entry(payment).or_insert(amount);
                *balance = (amount - refunded).min(*balance);
            }
        }
        is_registered.then(|| balances.values().sum())
    };
    arrivals.iter().map(sum_after).collect()
}

/// Plays the arrivals `apart` from each other, and gives how many `order.paid` the shop got, and `paid_minor`.
fn play(arrivals: &[Arrival], apart: Duration, seed: u64, faults: Faults) -> (usize, i64) {
    let settings = sika_simulation::settings(|file, _| {
        file["sources"] =
            json!({ "generic": { "provider": "generic", "fields": { "refunded": "/refunded" } } });
    });
    let mut world = World::new(seed, settings, faults);
    for &arrival in arrivals {
        if let Arrival::Webhook { payment, amount, refunded } = arrival {
            let body = json!({
                "transactionId": format!("p{payment}"), "reference": "A", "status": "successful", "amount": amount,
                "refunded": refunded, "currency": "XOF",
            });
            while world.post("generic", &Callback::of(body.to_string().into())) != 200 {}
        } else {
            let (outside, body) =
                (Outside::clone(&world), json!({ "reference": "A", "amount": 100, "currency": "XOF" }));
            world.spawn(async move { assert!(outside.post_to_api("/v1/orders", &body).await < 300) });
        }
        world.run_for(apart);
    }
    world.run_for(MINUTE * 2);
    world.state().faults = Faults::default();
    world.run_for(MINUTE * 15);

    let (events, paid_minor) = (world.order_events("A"), world.order("A")["paid_minor"].as_i64().unwrap());
    assert!(
        events.last().map_or(paid_minor == 0, |last| last.ends_with(&format!(" {paid_minor}"))),
        "{events:?}"
    );
    (events.iter().filter(|event| event.starts_with("paid")).count(), paid_minor)
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn one_at_a_time_it_ships_once_if_and_only_if_the_payments_ever_covered_the_order(arrivals in arrivals()) {
        let sums = sums(&arrivals);
        let was_covered = sums.iter().any(|&sum| sum >= Some(100));
        let expected = (usize::from(was_covered), sums.last().unwrap().unwrap());
        prop_assert_eq!(play(&arrivals, SECOND * 2, 1, Faults::default()), expected);
    }

    /// The world itself checks that the recorded payments covered the order when it became paid.
    #[test]
    fn all_at_once_and_in_a_storm_it_ships_at_most_once_and_always_if_they_end_up_covering_it(
        arrivals in arrivals(),
        millis in 0..60_u64,
        seed in any::<u64>(),
    ) {
        let sum = sums(&arrivals).last().unwrap().unwrap();
        let faults = Faults { stale_index: 5000, crash: 100, ..Faults::STORM };
        let (shipments, paid_minor) = play(&arrivals, Duration::from_millis(millis), seed, faults);
        prop_assert_eq!(paid_minor, sum);
        prop_assert!((usize::from(sum >= 100)..=1).contains(&shipments), "{shipments} shipments");
    }
}
