//! The simulation itself: it replays, and it can fail.

use sika_simulation::{Sabotage, contract, workload};

use crate::support::*;

#[test]
fn a_seed_replays_a_run_exactly() {
    let report = workload::run(7, 100, None);
    assert_eq!(report.violations, [""; 0]);
    assert_eq!(workload::run(7, 100, None), report);
    assert_ne!(workload::run(8, 100, None).fingerprint, report.fingerprint);
}

fn assert_caught(sabotage: Sabotage, promise: &str) {
    let violations = workload::run(1, 300, Some(sabotage)).violations;
    assert!(violations.iter().any(|violation| violation.starts_with(promise)), "{violations:#?}");
}

#[test]
fn without_the_version_check_events_are_repeated() {
    assert_caught(Sabotage::VersionCheck, "delivered");
}

#[test]
fn without_the_lease_deliveries_overlap() {
    assert_caught(Sabotage::Lease, "delivered one at a time");
}

#[test]
fn without_the_tick_payments_are_lost() {
    assert_caught(Sabotage::Tick, "balances agree");
}

#[test]
fn the_simulated_store_keeps_the_store_contract() {
    let mut world = world();
    world.state().tick_every = DAY;
    world.run_for(MINUTE);
    let store = world.engine().ports().store.clone();
    world.state().table = Default::default();
    world.run(async move { contract::check(&*store).await.unwrap() });
    // The contract's records are not payments that anything was promised for.
    world.state().violations.clear();
}
