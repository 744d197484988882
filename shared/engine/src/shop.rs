//! Posting one event to the shop, and judging its answer.

use std::fmt;

use sika_core::{
    json,
    ledger::envelope,
    payment::{Payer, Payment, ReasonCode, Status},
    signature::Scheme,
    text,
    wire::{Request, Response},
};
use url::Url;

use crate::{
    Engine,
    ports::{Body, HttpError, Limits},
};

/// How much of the shop's answer is kept for the person on call.
const MAX_ANSWER_BYTES: usize = 200;
/// How much of it is read, to see whether it is a web page.
const MAX_READ_BYTES: usize = 64 * 1024;

/// What the shop's answer amounts to. It holds none of the shop's own words, which can repeat the payer's details.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It took the event, with this status.
    Accepted(u16),
    /// It answered with this status, which is not 2xx.
    Refused(u16),
    /// This 2xx came with a web page, so not from a handler.
    WebPage(u16),
    /// This 2xx came from a handler that died.
    PhpError(u16),
    /// It did not answer.
    Silent(HttpError),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(status) | Self::Refused(status) => write!(f, "HTTP {status}"),
            Self::WebPage(status) => write!(
                f,
                "HTTP {status}, but with a web page, such as a captcha (if the shop means it, set destination.accept_html):"
            ),
            Self::PhpError(status) => write!(f, "HTTP {status}, but with a PHP error:"),
            Self::Silent(error) => error.fmt(f),
        }
    }
}

/// The start of what the shop said, or of a web page only its title.
pub(crate) fn words_of(response: &Response) -> String {
    let words = match response.page_title() {
        Some(title) if response.is_web_page() => format!("(a web page: {title})"),
        None if response.is_web_page() => "(a web page)".into(),
        _ => String::from_utf8_lossy(&response.body).into_owned(),
    };
    text::tidy(&words, MAX_ANSWER_BYTES).trim().to_owned()
}

impl Engine {
    /// Posts `body` to the destination with a Standard Webhooks signature.
    pub(crate) async fn post_to_shop(
        &self,
        url: &Url,
        id: &str,
        body: String,
    ) -> (Verdict, Option<Response>) {
        let mut request = Request::get(url.clone()).header("content-type", "application/json");
        let secrets = &self.settings.destination_secrets;
        request.headers.extend(Scheme::standard_webhooks().sign(secrets, id, body.as_bytes(), self.now()));
        let limits = Limits {
            timeout: self.settings.delivery_timeout(),
            body: Body::Start(MAX_READ_BYTES),
            proxy: None,
        };
        match self.ports.http.send(request.post(body.into_bytes()), limits).await {
            Ok(response) => (self.judge(&response), Some(response)),
            Err(error) => (Verdict::Silent(error), None),
        }
    }

    fn judge(&self, response: &Response) -> Verdict {
        let first_kilobyte = String::from_utf8_lossy(&response.body[..response.body.len().min(1024)]);
        if !response.is_success() {
            Verdict::Refused(response.status)
        } else if first_kilobyte.contains("Fatal error") || first_kilobyte.contains("Parse error") {
            Verdict::PhpError(response.status)
        } else if response.is_web_page() && !self.settings.config.destination.accept_html {
            Verdict::WebPage(response.status)
        } else {
            Verdict::Accepted(response.status)
        }
    }

    /// Sends a `sika.test` event to `url`, just as any other is sent. Nothing is recorded.
    pub async fn send_test_event(&self, url: &Url) -> Verdict {
        let (number, now) = (self.ports.clock.random(), self.now());
        let id = format!("evt_test_{number:016x}");
        // No handler ships on this, whether it reads the type, the status, the balance or the reference.
        let payment = Payment {
            transaction_id: format!("sika-test-{number:016x}").parse().expect("a valid id"),
            source: "sika".parse().expect("a valid name"),
            provider: "generic".parse().expect("a valid name"),
            mode: self.settings.config.mode,
            reference: None,
            provider_reference: None,
            status: Status::Pending,
            resolved_status: Status::Pending,
            reason_code: ReasonCode::Pending,
            reason: Some("A test from sika doctor. It is not a payment.".into()),
            code: None,
            currency: None,
            amount: None,
            amount_minor: None,
            fee_minor: None,
            refunded_minor: 0,
            chargeback_minor: 0,
            dispute: None,
            balance_minor: Some(0),
            expected: None,
            payer: Payer::default(),
            metadata: None,
            created_at: now,
            updated_at: now,
            settled_at: None,
            reversed_at: None,
            correction: None,
        };
        self.post_to_shop(url, &id, envelope(&id, "sika.test", now, 1, &json::to_string(&payment))).await.0
    }
}
