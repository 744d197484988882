//! The answers that several calls give.

use http::StatusCode;
use sika_core::{
    ledger::Record,
    reply::{self, Reply},
};
use sika_engine::store::Added;

/// The payment or order that a call wrote to: 201 the first time, and 200 for a repeat.
pub(crate) fn written(record: &impl Record, added: Added) -> Reply {
    let status = match added {
        Added::Now => StatusCode::CREATED,
        Added::Earlier => StatusCode::OK,
    };
    reply::json(status, &record.public())
}

/// The payment or order that a call names.
pub(crate) fn found(record: &impl Record) -> Reply {
    reply::json(StatusCode::OK, &record.public())
}
