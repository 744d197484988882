//! Keeps other web sites from reading or driving the console.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::Console;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub(super) async fn only_this_site(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    if !is_allowed(&request, console.port) {
        return (StatusCode::FORBIDDEN, "The console answers only its own pages, on 127.0.0.1.")
            .into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn is_allowed(request: &Request, port: u16) -> bool {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // A site that points its own name at 127.0.0.1 still sends that name as the host.
    let Some(host) = header("host").filter(|host| {
        [format!("127.0.0.1:{port}"), format!("localhost:{port}")].contains(&(*host).to_owned())
    }) else {
        return false;
    };
    let is_link_home = request.method() == Method::GET
        && request.uri() == "/"
        && header("sec-fetch-dest") == Some("document");
    header("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && (matches!(header("sec-fetch-site"), None | Some("same-origin" | "none")) || is_link_home)
}
