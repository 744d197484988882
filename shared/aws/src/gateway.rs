//! Undoing what an HTTP API and `lambda_http` do to a request's address.

use lambda_http::{Request, RequestExt, http::Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Set on functions whose front end hands them paths still percent-encoded, as `cargo lambda watch` does.
pub const ENCODED_PATHS: &str = "SIKA_ENCODED_PATHS";

const ALL_BUT_SLASHES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_');

/// `request` with an address that gives the caller's path when it is percent-decoded once.
///
/// The gateway has decoded the path already, and `lambda_http` parses that as a URL. A `#` in an id then swallows
/// the rest of it and the query, `..` removes a segment, and a `%` would be decoded a second time.
pub fn as_sent(mut request: Request) -> Request {
    if std::env::var_os(ENCODED_PATHS).is_some() {
        return request;
    }
    let mut address = utf8_percent_encode(request.raw_http_path(), ALL_BUT_SLASHES).to_string();
    let query = request.query_string_parameters();
    if !query.is_empty() {
        address = format!("{address}?{}", query.to_query_string());
    }
    // Only an address that is too long does not parse. It becomes `/`, which nothing serves.
    *request.uri_mut() = address.parse::<Uri>().unwrap_or_default();
    request
}
