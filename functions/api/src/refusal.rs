//! Why a call is refused, and the answer that says so.

use http::StatusCode;
use serde_json::json;
use sika_core::{
    json::Unreadable,
    ledger::Contradiction,
    reply::{self, Reply},
};
use sika_engine::Error;
use tracing::error;

/// Why a call is not answered with what it asked for.
pub(crate) enum Refusal {
    /// The message names the field.
    BadInput(String),
    Engine(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Contradiction> for Refusal {
    fn from(why: Contradiction) -> Self {
        Self::Engine(why.into())
    }
}

impl From<Unreadable> for Refusal {
    fn from(error: Unreadable) -> Self {
        Self::BadInput(error.0)
    }
}

pub(crate) fn bad(field: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::BadInput(format!("{field}: {problem}"))
}

pub(crate) fn blank(field: &str) -> Refusal {
    bad(field, "must not be blank")
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::BadInput(message) => reply::error(StatusCode::BAD_REQUEST, "invalid_request", message),
            Refusal::Engine(Error::Unfit(unfit)) => Refusal::BadInput(unfit.to_string()).into(),
            Refusal::Engine(Error::Contradiction(why)) => answer_to(&why),
            Refusal::Engine(Error::Provider(why)) => {
                reply::error(StatusCode::BAD_GATEWAY, "provider_unavailable", why)
            }
            Refusal::Engine(error) => {
                error!(%error, "status call failed");
                reply::error(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "unavailable",
                    "the ledger cannot be reached; try again",
                )
            }
        }
    }
}

fn answer_to(why: &Contradiction) -> Reply {
    let not_found = |code: &str, field: &str, name: &str| {
        reply::json(StatusCode::NOT_FOUND, &json!({ "error": code, "message": why.to_string(), field: name }))
    };
    match why {
        Contradiction::NoPayment(id) => not_found("transaction_not_found", "transaction_id", id),
        Contradiction::NoOrder(reference) => not_found("order_not_found", "reference", reference.as_str()),
        Contradiction::SeveralSources(_) => reply::error(StatusCode::CONFLICT, "ambiguous_transaction", why),
        Contradiction::NoRefund(id) => not_found("refund_not_found", "refund_id", id),
        Contradiction::TimeHasPassed(field)
        | Contradiction::TimeIsAhead(field)
        | Contradiction::TimeIsTooEarly(field) => bad(field, why).into(),
        Contradiction::NoAttempt(id) => not_found("attempt_not_found", "id", id),
        Contradiction::AttemptOpen(_) => {
            let mut reply = reply::error(StatusCode::CONFLICT, "attempt_open", why);
            reply
                .headers_mut()
                .extend(why.retry_after().map(|seconds| (http::header::RETRY_AFTER, seconds.into())));
            reply
        }
        Contradiction::OnlyCurrency(_) => bad("currency", why).into(),
        _ => conflict(why),
    }
}

pub(crate) fn conflict(why: &Contradiction) -> Reply {
    reply::error(StatusCode::CONFLICT, "conflict", why)
}
