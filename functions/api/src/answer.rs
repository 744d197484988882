//! The answers that several calls give.

use http::StatusCode;
use sika_core::{
    ledger::Record,
    reply::{self, Reply},
};
use sika_engine::{Engine, store::Added};

/// The payment or order that a call wrote to: 201 the first time, and 200 for a repeat.
pub(crate) fn written(engine: &Engine, record: &impl Record, added: Added) -> Reply {
    reply::json(status_of(added), &record.public(engine.store().pay_links().as_ref()))
}

pub(crate) fn status_of(added: Added) -> StatusCode {
    match added {
        Added::Now => StatusCode::CREATED,
        Added::Earlier => StatusCode::OK,
    }
}

/// The payment or order that a call names.
pub(crate) fn found(engine: &Engine, record: &impl Record) -> Reply {
    reply::json(StatusCode::OK, &record.public(engine.store().pay_links().as_ref()))
}
