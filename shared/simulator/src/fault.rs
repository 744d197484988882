//! Ways for a provider's API to misbehave.

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, wire::Response};

/// A way for the API to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// It answers with this status, and a body that is not in the provider's form. A 429 asks for two seconds.
    Status(u16),
    /// It answers 200 with a web page.
    Html,
    /// A web server in front of it answers 404 with a page.
    HtmlNotFound,
    /// It answers 429, with a Unix time where `Retry-After` should have seconds.
    LongWait,
    /// It never answers.
    Hang,
    /// It carries the call out, and never answers.
    LostAnswer,
    /// It carries the call out, and then answers as [`Fault::Status`] does.
    LostAnswerAs(u16),
    /// It answers from a replica that has not seen the last few seconds' steps.
    Stale,
    /// Its lists give their first page, whichever page is asked for.
    RepeatedPage,
}

impl Fault {
    /// The answer that replaces the provider's own, if this fault has one.
    pub(crate) fn response(self, now: Timestamp) -> Option<Response> {
        const JSON: &str = r#"{"message":"simulated fault"}"#;
        let (status, retry_after, body) = match self {
            Self::Status(429) | Self::LostAnswerAs(429) => (429, Some(2), JSON),
            Self::Status(status) | Self::LostAnswerAs(status) => (status, None, JSON),
            Self::Html => (200, None, "<html>Request Rejected</html>"),
            Self::HtmlNotFound => (404, None, "<html><body><h1>Not Found</h1></body></html>"),
            Self::LongWait => (429, Some(now.seconds() + 60), JSON),
            Self::Hang | Self::LostAnswer | Self::Stale | Self::RepeatedPage => return None,
        };
        Some(Response { status, retry_after: retry_after.map(|wait| wait.to_string()), body: body.into() })
    }
}
