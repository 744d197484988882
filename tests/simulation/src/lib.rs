//! The real engine in virtual time, against a simulated table, queues, providers and shop.
//!
//! A [`World`] is driven either by a test, step by step, or by [`workload::run`] under seeded [`Faults`].
//! Sika's promises are checked throughout, whoever drives it.

mod alarms;
mod backup;
mod check;
pub mod contract;
mod faults;
mod holdings;
mod log;
mod network;
mod outside;
mod process;
mod queues;
mod sabotage;
mod shop;
mod table;
mod tables;
mod timeline;
pub mod workload;
mod world;
mod writes;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backup::Backup;
pub use check::Check;
pub use faults::{Faults, Moment};
pub use outside::Outside;
pub use sabotage::Sabotage;
pub use shop::{Mood, Received};
pub use world::{State, World, settings};

/// Everything runs on one thread. The locks are there only because the engine's ports must be `Sync`.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
