//! Moving a payment to another order.

use std::{pin::pin, time::Duration};

use futures::{FutureExt, future::select};
use sika_core::ledger::{Contradiction, Mover};

use crate::support::*;

fn assign(world: &mut World, key: &Key, order: &str) -> Result<(), Contradiction> {
    let (outside, key, order) = (Outside::clone(world), key.clone(), reference(order));
    let outcome =
        world.run(async move { outside.assign(&key, &order, sika_core::ledger::Mover::Operator).await });
    world.run_for(SECOND * 3);
    outcome
}

#[test]
fn a_payment_moves_to_another_order_unless_its_own_was_paid_and_needs_it() {
    let mut world = still_world("generic");
    let (first, second) = (world.pay_for("A", "generic", 100), world.pay_for("A", "generic", 100));
    assert_eq!(assign(&mut world, &second, "B"), Err(Contradiction::NoOrder(reference("B"))));
    for order in ["A", "B"] {
        world.place(order, 100);
    }
    assert_eq!(assign(&mut world, &second, "B"), Ok(()));
    assert_eq!(assign(&mut world, &first, "B"), Err(Contradiction::NeededByOrder("A".into())));
    assert_eq!(world.order_events("A"), ["paid 200", "overpaid 200", "updated 100"]);
    assert_eq!(world.order_events("B"), ["paid 100"]);
    assert_eq!(world.events(&first), ["approved 100"]);
    assert_eq!(world.events(&second), ["approved 100", "updated 100"]);
    assert_eq!(world.payment(&second)["reference"], "B");
}

#[test]
fn a_payment_with_no_reference_can_be_given_an_order() {
    let mut world = still_world("generic");
    let key = world.open_with("generic", 100, |sale| sale.reference = None);
    world.tell(&key, Step::Approve);
    world.place("A", 100);
    assert_eq!(assign(&mut world, &key, "A"), Ok(()));
    assert_eq!(world.order_events("A"), ["paid 100"]);
}

#[test]
fn a_move_that_races_with_the_old_order_never_pays_for_both() {
    let moves: Vec<bool> = (0..150)
        .map(|seed| {
            let settings = sika_simulation::settings(|file, _| {
                file["sources"] = json!({ "generic": { "provider": "generic" } })
            });
            let mut world = World::new(seed, settings, Faults::default());
            let key = world.pay_for("A", "generic", 100);
            world.place("B", 100);
            world.state().faults = Faults { stall: 500, ..Faults::STORM };
            let outside = Outside::clone(&world);
            world.spawn(
                async move {
                    outside
                        .post_to_api(
                            "/v1/orders",
                            &json!({ "reference": "A", "amount": 1, "currency": "GHS" }),
                        )
                        .await
                }
                .map(drop),
            );
            world.run_for(Duration::from_millis(seed % 80));
            let has_moved = assign(&mut world, &key, "B").is_ok();
            world.state().faults = Faults::default();
            world.run_for(MINUTE * 15);

            let (winner, loser) = if has_moved { ("B", "A") } else { ("A", "B") };
            assert_eq!(
                (world.order_events(winner), world.order_events(loser)),
                (vec!["paid 100".into()], vec![]),
                "seed {seed}"
            );
            has_moved
        })
        .collect();
    assert!(moves.contains(&true) && moves.contains(&false), "each side wins some of the races");
}

#[test]
fn a_move_whose_command_dies_is_finished_by_the_processor() {
    for_each((10..200).step_by(10), |millis| {
        let mut world = world_of(&["generic"]);
        world.place("A", 500);
        world.place("B", 100);
        let key = world.pay_for("A", "generic", 100);
        world.state().assignments.insert(key.clone(), reference("B"));
        let (outside, payment) = (Outside::clone(&world), key.clone());
        world.run(async move {
            let (engine, order) = (outside.engine(), reference("B"));
            let death = outside.sleep(Duration::from_millis(millis));
            select(pin!(engine.orders().assign(&payment, &order, Mover::Operator)), pin!(death)).await;
        });
        world.run_for(MINUTE * 2);
        let expected = if world.payment(&key)["reference"] == "B" { [0, 100] } else { [100, 0] };
        assert_eq!([&world.order("A")["paid_minor"], &world.order("B")["paid_minor"]], expected);
        assert!(millis < 40 || expected == [0, 100], "the wish was stored by then");
    });
}

#[test]
fn force_takes_a_payment_from_an_order_that_shipped_and_a_person_is_told() {
    let mut world = still_world("generic");
    for order in ["A", "B"] {
        world.place(order, 100);
    }
    let key = world.pay_for("A", "generic", 100);
    let mut force_to = |order: &str| {
        world.state().assignments.insert(key.clone(), reference(order));
        assert_eq!(world.act_on(&key, "assign", json!({ "reference": order, "force": true })).0, 200);
        (world.order_concerns("A"), world.order("A")["due_minor"].clone())
    };
    assert_eq!(force_to("B"), (vec!["moved_away".into()], json!(100)));
    assert_eq!(force_to("B"), (vec!["moved_away".into()], json!(100)));
    assert_eq!(force_to("A"), (vec!["paid_again".into()], json!(0)));
    assert_eq!(world.order_events("A"), ["paid 100", "refunded 0", "updated 100"]);
    assert_eq!(world.order_events("B"), ["paid 100", "refunded 0"]);
}

#[test]
fn force_raises_no_concern_where_the_order_can_do_without_the_payment() {
    let mut world = still_world("generic");
    for order in ["A", "B"] {
        world.place(order, 100);
    }
    let [_, second] = [100, 100].map(|minor| world.pay_for("A", "generic", minor));
    world.state().assignments.insert(second.clone(), reference("B"));
    world.act_on(&second, "assign", json!({ "reference": "B", "force": true }));
    assert_eq!((world.order("A")["status"].clone(), world.order_concerns("A")), (json!("paid"), vec![]));
}
