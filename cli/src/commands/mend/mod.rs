//! The commands that put things right.

pub mod assign;
pub mod close;
pub mod dismiss;
pub mod forget;
pub mod reconcile;
pub mod record_payment;
pub mod record_refund;
pub mod redeliver;
pub mod redrive;
pub mod void;
