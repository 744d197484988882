//! Serving the requests of an HTTP API with `lambda_http`.
//!
//! That library parses each request's address as a URL, and panics on a `"` in the query, an odd `Host` or a body that
//! is not the base64 it claims to be. So an event is made safe first. The gateway has also decoded the path already, in
//! which a `#` would swallow the rest and `..` remove a segment. So the handler is given the path as it came.

use std::{convert::Infallible, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use lambda_http::{
    Adapter, Body, Error, LambdaEvent, Request, RequestExt,
    aws_lambda_events::apigw::ApiGatewayV2httpRequest,
    http::{StatusCode, header::HOST},
    lambda_runtime,
    request::LambdaRequest,
    service_fn,
    tower::ServiceExt,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sika_core::{
    Timestamp,
    reply::{self, Reply},
};
use tokio::time::Instant;

/// Set on functions whose front end hands them paths still percent-encoded, as `cargo lambda watch` does.
pub const ENCODED_PATHS: &str = "SIKA_ENCODED_PATHS";

const IN_DECODED_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_');
const IN_ENCODED_PATH: &AsciiSet = &IN_DECODED_PATH.remove(b'%');
const IN_QUERY: &AsciiSet = &IN_ENCODED_PATH.remove(b'&').remove(b'=').remove(b'+');
/// After a longer wait, a sender's two seconds leave no room for a call to AWS. It is then better to finish late than
/// to give up on time.
const MOST_WAIT_COUNTED: Duration = Duration::from_millis(750);

/// A longer address cannot be parsed. The gateway itself allows a sixth of this.
const MAX_ADDRESS_BYTES: usize = 65_000;

/// Answers requests for ever. Each one's address gives the caller's path when it is percent-decoded once. `handler` is
/// also told when it reached the gateway, which can be before a cold start.
pub async fn serve<F>(handler: impl Fn(Request, Instant) -> F + Sync) -> Result<(), Error>
where
    F: Future<Output = Reply> + Send,
{
    let in_path = if std::env::var_os(ENCODED_PATHS).is_some() { IN_ENCODED_PATH } else { IN_DECODED_PATH };
    let handler = &handler;
    lambda_runtime::run(service_fn(|event: LambdaEvent<ApiGatewayV2httpRequest>| {
        let (mut payload, now) = (event.payload, Instant::now());
        let waited = crate::now().since(Timestamp::from_millis(payload.request_context.time_epoch));
        let began = now.checked_sub(wait_counted(waited)).unwrap_or(now);
        let body = take_body(&mut payload);
        let checked = make_address_safe(&mut payload, in_path).and(body);
        let answer = service_fn(move |request: Request| {
            let request = checked.clone().map(|body| with_path_as_it_came(request.map(|_| body)));
            async move {
                Ok::<_, Infallible>(match request {
                    Ok(request) => handler(request, began).await,
                    Err(fault) => reply::error(StatusCode::BAD_REQUEST, "invalid_request", fault),
                })
            }
        });
        Adapter::from(answer).oneshot(LambdaEvent::new(LambdaRequest::ApiGatewayV2(payload), event.context))
    }))
    .await
}

fn wait_counted(waited: Duration) -> Duration {
    if waited <= MOST_WAIT_COUNTED { waited } else { Duration::ZERO }
}

/// Takes the body out of `event`, so that the library has none to decode.
fn take_body(event: &mut ApiGatewayV2httpRequest) -> Result<Body, &'static str> {
    let body = event.body.take().unwrap_or_default();
    if !event.is_base64_encoded {
        return Ok(body.into());
    }
    STANDARD.decode(body).map(Body::from).map_err(|_| "the body is not valid base64")
}

/// Leaves nothing in the address that the library would panic on. The error says why it cannot be served.
fn make_address_safe(
    event: &mut ApiGatewayV2httpRequest,
    in_path: &'static AsciiSet,
) -> Result<(), &'static str> {
    event.headers.remove(HOST);
    (event.request_context.domain_name, event.request_context.stage) = (None, None);
    let (path, query) =
        (event.raw_path.take().unwrap_or_default(), event.raw_query_string.take().unwrap_or_default());
    let path = format!("/{}", utf8_percent_encode(path.strip_prefix('/').unwrap_or(&path), in_path));
    let query = utf8_percent_encode(&query, IN_QUERY).to_string();
    if path.len() + query.len() > MAX_ADDRESS_BYTES {
        return Err("the address is too long");
    }
    (event.raw_path, event.raw_query_string) = (Some(path), Some(query));
    Ok(())
}

fn with_path_as_it_came(mut request: Request) -> Request {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    *request.uri_mut() = format!("{}{query}", request.raw_http_path()).parse().unwrap_or_default();
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cold_start_counts_against_the_deadline_unless_it_would_leave_no_time_to_store() {
        let counted =
            [0, 400, 750, 3000].map(|millis| wait_counted(Duration::from_millis(millis)).as_millis());
        assert_eq!(counted, [0, 400, 750, 0]);
    }
}
