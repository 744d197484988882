//! What Sika does, tested on the real engine in virtual time. Each test is named for the behaviour that it holds to.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod acceptance;
mod assigning;
mod changed_settings;
mod concerns;
mod days;
mod delivery;
mod disputes;
mod finding_refunds;
mod generic;
mod lagging;
mod mutations;
mod odd_bodies;
mod order_api;
mod order_properties;
mod orders;
mod phones;
mod polling;
mod providers;
mod reconcile;
mod recorded_refunds;
mod recording;
mod references;
mod refunds;
mod safeguards;
mod settings;
mod starts;
mod status_api;
mod stripe;
mod stuck;
mod support;
mod sweeps;
mod unconfirmed;
mod wave;
