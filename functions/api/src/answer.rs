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

pub(crate) fn no_such_payment(id: &str) -> Reply {
    let body = serde_json::json!({
        "error": "transaction_not_found",
        "message": "Sika has no record of this payment, which does not mean that it failed",
        "transaction_id": id,
    });
    reply::json(StatusCode::NOT_FOUND, &body)
}
