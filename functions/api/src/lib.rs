//! The status API: it finds which call a request is, checks the key, and has the call answered.

mod access;
mod answer;
mod attempts;
mod concerns;
mod list;
mod order_actions;
mod orders;
mod paging;
mod payment_actions;
mod refund;
mod refusal;
mod register;
mod request;
mod retrieve;
mod route;

use http::{Method, Request, StatusCode};
use sika_core::reply::{self, Reply};
use sika_engine::Engine;

use crate::{access::Access, refusal::Refusal, request::Parameters, route::Call};

pub use orders::parse_description;
pub use refund::parse_refund_id;
pub use request::parse_note;

/// The largest request body taken.
pub const MAX_REQUEST_BYTES: usize = 32 * 1024;

/// Answers one call to the status API. The request's path is still percent-encoded.
pub async fn serve(engine: &Engine, request: &Request<impl AsRef<[u8]> + Sync>) -> Reply {
    let call = match Call::of(request) {
        Err(reply) if reply.status() == StatusCode::NOT_FOUND => return *reply,
        call => call,
    };
    let Some(access) = Access::of(request, engine.settings()) else { return access::unauthorized() };
    match call {
        Err(reply) => *reply,
        Ok(call) if access < call.needs() => call.needs().lacking(),
        Ok(call) if call.needs() > Access::Read && request.body().as_ref().len() > MAX_REQUEST_BYTES => {
            reply::error(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 32 KiB")
        }
        Ok(call) => answer(engine, call, request).await.unwrap_or_else(Reply::from),
    }
}

async fn answer(
    engine: &Engine,
    call: Call,
    request: &Request<impl AsRef<[u8]> + Sync>,
) -> Result<Reply, Refusal> {
    let (query, body) = (request.uri().query(), request.body().as_ref());
    let acting = || access::actor(request).map(|actor| engine.acting_as(actor));
    if request.method() == Method::POST {
        // `?source=` would otherwise be passed over, and another source's payment changed.
        Parameters::parse(query, &[])?;
    }
    match call {
        Call::Retrieve(id) => retrieve::retrieve(engine, &id, query).await,
        Call::List => list::list(engine, query).await,
        Call::Register => register::register(engine, body).await,
        Call::RecordRefund => refund::record(&acting()?, body).await,
        Call::OnPayment(id, action) => action.carry_out(&acting()?, &id, body).await,
        Call::RetrieveOrder(reference) => orders::retrieve(engine, &reference, query).await,
        Call::ListOrders => orders::list(engine, query).await,
        Call::Start => attempts::start(engine, request.headers(), body).await,
        Call::RetrieveAttempt(id) => attempts::retrieve(engine, &id, query).await,
        Call::ListAttempts => attempts::list(engine, query).await,
        Call::ListConcerns => concerns::list(engine, query).await,
        Call::RegisterOrder => orders::register(engine, body).await,
        Call::OnOrder(reference, action) => action.carry_out(&acting()?, &reference, body).await,
    }
}
