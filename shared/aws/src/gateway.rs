//! Serving the requests of an HTTP API.
//!
//! `lambda_http` would parse each one's address as a URL. But the gateway has decoded the path already, so a `#` in
//! an id would swallow the rest and `..` remove a segment; and it panics on a `"` in the query, or on an odd `Host`.

use std::{convert::Infallible, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use lambda_http::{
    Body, Error, LambdaEvent,
    aws_lambda_events::apigw::{ApiGatewayV2httpRequest, ApiGatewayV2httpResponse},
    http::{self, StatusCode, Uri},
    lambda_runtime, service_fn,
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

/// A request whose address gives the caller's path when it is percent-decoded once.
pub type Request = http::Request<Vec<u8>>;

/// Answers requests for ever. `handler` is also told when each one reached the gateway, which can be before a cold start.
pub async fn serve(handler: impl AsyncFn(Request, Instant) -> Reply) -> Result<(), Error> {
    let in_path = if std::env::var_os(ENCODED_PATHS).is_some() { IN_ENCODED_PATH } else { IN_DECODED_PATH };
    let handler = &handler;
    lambda_runtime::run(service_fn(|event: LambdaEvent<ApiGatewayV2httpRequest>| async move {
        let arrived = Timestamp::from_millis(event.payload.request_context.time_epoch);
        let now = Instant::now();
        let began = now.checked_sub(wait_counted(crate::now().since(arrived))).unwrap_or(now);
        let reply = match as_sent(event.payload, in_path) {
            Some(request) => handler(request, began).await,
            None => reply::error(StatusCode::BAD_REQUEST, "invalid_request", "the body is not valid base64"),
        };
        Ok::<_, Infallible>(for_gateway(reply))
    }))
    .await
}

fn wait_counted(waited: Duration) -> Duration {
    if waited <= MOST_WAIT_COUNTED { waited } else { Duration::ZERO }
}

fn as_sent(event: ApiGatewayV2httpRequest, in_path: &'static AsciiSet) -> Option<Request> {
    let mut address = utf8_percent_encode(&event.raw_path.unwrap_or_default(), in_path).to_string();
    if let Some(query) = event.raw_query_string.filter(|query| !query.is_empty()) {
        address.push('?');
        address.extend(utf8_percent_encode(&query, IN_QUERY));
    }
    let body = event.body.unwrap_or_default();
    let mut request =
        Request::new(if event.is_base64_encoded { STANDARD.decode(body).ok()? } else { body.into() });
    // Only an address that is empty or too long does not parse. It becomes `/`, which nothing serves.
    *request.uri_mut() = address.parse::<Uri>().unwrap_or_default();
    *request.method_mut() = event.request_context.http.method;
    *request.headers_mut() = event.headers;
    Some(request)
}

fn for_gateway(reply: Reply) -> ApiGatewayV2httpResponse {
    let (parts, body) = reply.into_parts();
    let mut response = ApiGatewayV2httpResponse::default();
    response.status_code = parts.status.as_u16().into();
    response.headers = parts.headers;
    response.body = Some(Body::Text(body));
    response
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
