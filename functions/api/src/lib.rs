//! The status API: who may call it, and which call is which.

mod answer;
mod list;
mod orders;
mod paging;
mod refund;
mod register;
mod request;
mod retrieve;

use http::{HeaderValue, Method, Request, StatusCode, header};
use percent_encoding::percent_decode_str;
use sika_core::{
    Secret,
    reply::{self, Reply},
};
use sika_engine::{Engine, Error};
use tracing::error;

use crate::request::{Parameters, Refusal};

pub use refund::parse_refund_id;

/// The largest request body taken.
pub const MAX_REQUEST_BYTES: usize = 32 * 1024;

/// What a caller asks for.
enum Call {
    Retrieve(String),
    List,
    Register,
    RecordRefund,
    RetrieveOrder(String),
    ListOrders,
    RegisterOrder,
}

/// Answers one call to the status API. The request's path is still percent-encoded.
pub async fn serve(engine: &Engine, request: &Request<impl AsRef<[u8]> + Sync>) -> Reply {
    let call = match route(request) {
        Err(reply) if reply.status() == StatusCode::NOT_FOUND => return *reply,
        call => call,
    };
    let key = bearer_key(request);
    // Every key is compared, so the time taken does not show which one matched.
    let holds = |keys: &[Secret]| keys.iter().fold(false, |found, known| found | known.matches(key));
    let (may_write, may_read) = (holds(&engine.settings().write_keys), holds(&engine.settings().read_keys));
    if !may_write && !may_read {
        let mut reply = reply::error(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "the key is missing or wrong; send Authorization: Bearer and one of SIKA_READ_KEYS or SIKA_WRITE_KEYS",
        );
        reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        return reply;
    }
    let (query, body) = (request.uri().query(), request.body().as_ref());
    let result = match call {
        Err(reply) => return *reply,
        Ok(Call::Retrieve(id)) => retrieve::retrieve(engine, &id, query).await,
        Ok(Call::List) => list::list(engine, query).await,
        Ok(Call::RetrieveOrder(reference)) => orders::retrieve(engine, &reference, query).await,
        Ok(Call::ListOrders) => orders::list(engine, query).await,
        Ok(_) if !may_write => {
            return reply::error(
                StatusCode::FORBIDDEN,
                "forbidden",
                "this key only reads; use one of SIKA_WRITE_KEYS",
            );
        }
        Ok(_) if body.len() > MAX_REQUEST_BYTES => {
            return reply::error(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 32 KiB");
        }
        Ok(Call::Register) => register::register(engine, body).await,
        Ok(Call::RegisterOrder) => orders::register(engine, body).await,
        Ok(Call::RecordRefund) => refund::record(engine, body).await,
    };
    result.unwrap_or_else(|refusal| match refusal {
        Refusal::BadInput(message) => reply::error(StatusCode::BAD_REQUEST, "invalid_request", message),
        Refusal::Engine(Error::Contradiction(why)) => reply::error(StatusCode::CONFLICT, "conflict", why),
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
    })
}

/// Which call `request` is, or the answer to a request that is none.
fn route<B>(request: &Request<B>) -> Result<Call, Box<Reply>> {
    let (method, whole) = (request.method(), request.uri().path());
    let path = whole.trim_end_matches('/');
    let named = |prefix| {
        path.strip_prefix(prefix).map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned())
    };
    let retrieval =
        named("/v1/transactions/").map(Call::Retrieve).or(named("/v1/orders/").map(Call::RetrieveOrder));
    if let Some(call) = retrieval {
        return if method == Method::GET { Ok(call) } else { Err(reply::wrong_method("GET").into()) };
    }
    // `/v1/transactions/$ID` with nothing in `$ID` must not list everyone's payments.
    let lacks_id = path != whole && Parameters::parse(request.uri().query(), &retrieve::PARAMETERS).is_ok();
    match (path, method) {
        ("/v1/transactions", &Method::GET) if lacks_id => Ok(Call::Retrieve(String::new())),
        ("/v1/transactions", &Method::GET) => Ok(Call::List),
        ("/v1/transactions", &Method::POST) => Ok(Call::Register),
        ("/v1/orders", &Method::GET) if lacks_id => Ok(Call::RetrieveOrder(String::new())),
        ("/v1/orders", &Method::GET) => Ok(Call::ListOrders),
        ("/v1/orders", &Method::POST) => Ok(Call::RegisterOrder),
        ("/v1/transactions" | "/v1/orders", _) => Err(reply::wrong_method("GET, POST").into()),
        ("/v1/refunds", &Method::POST) => Ok(Call::RecordRefund),
        ("/v1/refunds", _) => Err(reply::wrong_method("POST").into()),
        _ => Err(reply::no_such_path().into()),
    }
}

fn bearer_key<B>(request: &Request<B>) -> &[u8] {
    let value = request.headers().get(header::AUTHORIZATION).map_or(&b""[..], HeaderValue::as_bytes);
    match value.trim_ascii().split_at_checked("bearer ".len()) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
        _ => b"",
    }
}
