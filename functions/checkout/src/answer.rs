//! The answers, and the headers that keep a page private.

use std::{sync::LazyLock, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};
use sika_core::reply::Reply;

use crate::pages::{Page, SCRIPT, STYLE};

const HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("vary", "accept-language, cookie"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("x-robots-tag", "noindex, nofollow"),
];

/// It has no `form-action`, which a browser would apply to the redirect to a provider too.
static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; \
         connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    policy.try_into().expect("base64 fits in a header")
});

fn answer(status: StatusCode, content_type: &'static str, body: String) -> Reply {
    let mut reply = Reply::new(body);
    *reply.status_mut() = status;
    let headers = reply.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(header::CONTENT_SECURITY_POLICY, POLICY.clone());
    reply
}

pub(crate) fn page(status: StatusCode, page: Page) -> Reply {
    answer(status, "text/html; charset=utf-8", page.into_html())
}

pub(crate) fn text(body: String) -> Reply {
    answer(StatusCode::OK, "text/plain; charset=utf-8", body)
}

pub(crate) fn too_often(shown: Page, wait: Duration) -> Reply {
    let mut reply = page(StatusCode::TOO_MANY_REQUESTS, shown);
    reply.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs() + 1).into());
    reply
}

/// `address` is relative, or one that has been parsed as a URL.
pub(crate) fn redirect(address: &str) -> Reply {
    let mut reply = answer(StatusCode::SEE_OTHER, "text/plain; charset=utf-8", String::new());
    reply.headers_mut().insert(header::LOCATION, address.try_into().expect("a URL fits in a header"));
    reply
}

pub(crate) fn with_cookie(mut reply: Reply, cookie: Option<String>) -> Reply {
    let value = cookie.map(|cookie| cookie.try_into().expect("hex fits in a header"));
    reply.headers_mut().extend(value.map(|value| (header::SET_COOKIE, value)));
    reply
}
