//! The status API: who may call it, and which call is which.

mod list;
mod register;
mod request;

use http::{HeaderValue, Method, Request, StatusCode, header};
use percent_encoding::percent_decode_str;
use sika_core::{
    Secret,
    reply::{self, Reply},
};
use sika_engine::{Engine, Error};
use tracing::error;

use crate::request::{Parameters, Refusal};

/// The largest request body taken.
pub const MAX_REQUEST_BYTES: usize = 32 * 1024;

/// Answers one call to the status API.
pub async fn serve(engine: &Engine, request: &Request<impl AsRef<[u8]> + Sync>) -> Reply {
    let path = request.uri().path().trim_end_matches('/');
    let id = match path.strip_prefix("/v1/transactions") {
        Some("") => None,
        Some(rest) if rest.starts_with('/') => Some(percent_decode_str(&rest[1..]).decode_utf8_lossy()),
        _ => return reply::no_such_path(),
    };
    let key = bearer_key(request);
    // Every key is compared, so the time taken does not show which one matched.
    let holds = |keys: &[Secret]| keys.iter().fold(false, |found, known| found | known.matches(key));
    let (may_write, may_read) = (holds(&engine.settings().write_keys), holds(&engine.settings().read_keys));
    if !may_write && !may_read {
        let mut reply = reply::error(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "send Authorization: Bearer and an API key",
        );
        reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        return reply;
    }
    let (query, body) = (request.uri().query(), request.body().as_ref());
    let result = match (request.method(), id) {
        (&Method::GET, Some(id)) => retrieve(engine, &id, query).await,
        (&Method::GET, None) => list::list(engine, query).await,
        (&Method::POST, None) if !may_write => {
            return reply::error(
                StatusCode::FORBIDDEN,
                "forbidden",
                "this key only reads; use one of SIKA_WRITE_KEYS",
            );
        }
        (&Method::POST, None) if body.len() > MAX_REQUEST_BYTES => {
            return reply::error(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 32 KiB");
        }
        (&Method::POST, None) => register::register(engine, body).await,
        (_, Some(_)) => return reply::wrong_method("GET"),
        (_, None) => return reply::wrong_method("GET, POST"),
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
                "the ledger is out of reach; try again",
            )
        }
    })
}

async fn retrieve(engine: &Engine, id: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    let source =
        Parameters::parse(query, &["source"])?.read("source", |name| engine.settings().source_name(name))?;
    let mut found = engine.find(id, source).await?;
    if found.iter().any(|stored| !stored.value.unconfirmed) {
        found.retain(|stored| !stored.value.unconfirmed);
    }
    if found.len() > 1 {
        let names: Vec<&str> = found.iter().map(|stored| stored.value.key.source.as_str()).collect();
        let message = format!("several sources have this id; add ?source= with one of {}", names.join(", "));
        return Ok(reply::error(StatusCode::CONFLICT, "ambiguous_transaction", message));
    }
    let record = match found.pop() {
        Some(stored) => engine.freshen(stored).await?,
        None => None,
    };
    Ok(match record.filter(|record| !record.unconfirmed) {
        Some(record) => reply::json(StatusCode::OK, &record.payment()),
        None => reply::json(
            StatusCode::NOT_FOUND,
            &serde_json::json!({
                "error": "transaction_not_found",
                "message": "Sika has no record of this payment, which does not mean that it failed",
                "transaction_id": id,
            }),
        ),
    })
}

fn bearer_key<B>(request: &Request<B>) -> &[u8] {
    let value = request.headers().get(header::AUTHORIZATION).map_or(&b""[..], HeaderValue::as_bytes);
    match value.trim_ascii().split_at_checked("bearer ".len()) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
        _ => b"",
    }
}
