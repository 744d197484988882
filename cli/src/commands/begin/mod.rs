//! The commands with which Sika is tried out, before there is a provider or a shop.

pub mod demo;
pub mod example;
pub mod init;
pub mod link;
pub mod pay;
pub mod send;
pub mod simulate;
