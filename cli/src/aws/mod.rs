//! The parts of a stack on AWS, which `sika deploy` changes and `sika doctor` checks.

pub mod account;
pub mod addresses;
pub mod alarms;
pub mod parameters;
pub mod stack;
pub mod table;
pub mod triggers;
