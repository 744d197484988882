//! The shop at a URL: posting one signed event to it, and judging its answer.

use std::sync::Arc;

use async_trait::async_trait;
use sika_core::{
    ledger::Verdict,
    signature::Scheme,
    wire::{Request, Response},
};
use sika_settings::{Destination, Settings};

use crate::ports::{Body, Clock, Http, HttpError, Limits, Outgoing, Shop, ShopAnswer};

/// How much of the answer is read, to see whether it is a web page.
const MAX_READ_BYTES: usize = 64 * 1024;

/// The port to a shop's own handler. It reaches no queue or bus, so it needs none of their clients.
pub struct WebShop {
    /// What it posts with.
    pub http: Arc<dyn Http>,
    /// The time of its signatures.
    pub clock: Arc<dyn Clock>,
}

#[async_trait]
impl Shop for WebShop {
    async fn offer(&self, to: Destination<'_>, event: Outgoing, settings: &Settings) -> ShopAnswer {
        let Destination::Url(url) = to else {
            return Verdict::Unreachable(format!("only the dispatcher can send to {to}")).into();
        };
        let (secrets, body) = (&settings.destination_secrets, event.body.into_bytes());
        let mut request = Request::get(url.clone()).header("content-type", "application/json");
        request.headers.extend(Scheme::standard_webhooks().sign(secrets, &event.id, &body, self.clock.now()));
        if let Some(login) = &settings.destination_login {
            request = request.header("authorization", login.header());
        }
        let limits =
            Limits { timeout: settings.delivery_timeout(), body: Body::Start(MAX_READ_BYTES), proxy: None };
        match self.http.send(request.post(body), limits).await {
            Ok(response) => ShopAnswer {
                verdict: judge(&response, settings),
                words: words_of(&response, settings),
                retry_after: response.wait(self.clock.now()),
            },
            Err(HttpError::Timeout(allowed)) => Verdict::TimedOut(allowed.as_secs()).into(),
            Err(error) => Verdict::Unreachable(error.to_string()).into(),
        }
    }
}

fn judge(response: &Response, settings: &Settings) -> Verdict {
    let first_kilobyte = String::from_utf8_lossy(&response.body[..response.body.len().min(1024)]);
    if !response.is_success() {
        Verdict::Refused(response.status)
    } else if first_kilobyte.contains("Fatal error") || first_kilobyte.contains("Parse error") {
        Verdict::PhpError(response.status)
    } else if response.is_web_page() && !settings.config.destination.accept_html {
        Verdict::WebPage(response.status)
    } else {
        Verdict::Accepted(response.status)
    }
}

/// What the shop said, or of a web page only its title. An error page can repeat the request's login.
fn words_of(response: &Response, settings: &Settings) -> String {
    let words = match response.page_title() {
        Some(title) if response.is_web_page() => format!("(a web page: {title})"),
        None if response.is_web_page() => "(a web page)".into(),
        _ => String::from_utf8_lossy(&response.body).into_owned(),
    };
    match &settings.destination_login {
        Some(login) => login.hide_in(&words),
        None => words,
    }
}
