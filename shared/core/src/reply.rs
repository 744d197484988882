//! The JSON answers that Sika's own endpoints give.

use http::{HeaderValue, StatusCode, header};
use serde::Serialize;

/// An HTTP answer.
pub type Reply = http::Response<String>;

/// `body` as compact JSON.
pub fn json(status: StatusCode, body: &impl Serialize) -> Reply {
    let mut reply = Reply::new(crate::json::to_string(body));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    reply
}

/// The one shape that every error has.
pub fn error(status: StatusCode, code: &str, message: impl ToString) -> Reply {
    json(status, &serde_json::json!({ "error": code, "message": message.to_string() }))
}

/// The answer to a path that nothing serves.
pub fn no_such_path() -> Reply {
    error(
        StatusCode::NOT_FOUND,
        "not_found",
        "Sika serves /webhooks/{source}, /v1/orders, /v1/transactions, /v1/refunds, /v1/concerns and /health",
    )
}

/// The answer to a method that a path does not take.
pub fn wrong_method(allowed: &'static str) -> Reply {
    let mut reply = error(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("use {allowed}"));
    reply.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
    reply
}
