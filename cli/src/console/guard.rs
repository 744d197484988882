//! Keeps out whoever has not opened the console's address, and keeps other web sites from reading or driving it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use super::{Console, visit::Params};

const COOKIE: &str = "sika_console";
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub(super) async fn only_the_owner(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let key = Params::parse(request.uri().query().unwrap_or_default().as_bytes());
    let mut response = if !is_from_this_site(&request, &console) {
        (StatusCode::FORBIDDEN, "The console answers only its own pages, on 127.0.0.1.").into_response()
    } else if console.key.matches(key.text("key").as_bytes()) {
        // The redirect takes the key out of the address bar.
        let (session, folder) = (console.session.expose(), &console.folder);
        let cookie = format!("{COOKIE}={session}; Path={folder}; HttpOnly; SameSite=Lax");
        ([(header::SET_COOKIE, cookie)], Redirect::to(folder)).into_response()
    } else if cookies(&request)
        .any(|(name, value)| name == COOKIE && console.session.matches(value.as_bytes()))
    {
        next.run(request).await
    } else {
        let words =
            "Open the whole address that `sika console` printed. It has a key, which is new at each start.";
        (StatusCode::FORBIDDEN, words).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn cookies(request: &Request) -> impl Iterator<Item = (&str, &str)> {
    let lines = request
        .headers()
        .get_all(header::COOKIE)
        .into_iter()
        .filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    lines.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='))
}

fn is_from_this_site(request: &Request, console: &Console) -> bool {
    let port = console.port;
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // A site that points its own name at 127.0.0.1 still sends that name as the host.
    let Some(host) = header("host").filter(|host| {
        [format!("127.0.0.1:{port}"), format!("localhost:{port}")].contains(&(*host).to_owned())
    }) else {
        return false;
    };
    let is_link_home = request.method() == Method::GET
        && request.uri().path() == console.folder
        && header("sec-fetch-dest") == Some("document");
    header("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && (matches!(header("sec-fetch-site"), None | Some("same-origin" | "none")) || is_link_home)
}
