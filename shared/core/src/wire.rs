//! Outgoing HTTP requests and their answers, as plain data.

use std::time::Duration;

use url::Url;

/// The longest `Retry-After` that is obeyed. Some servers put a Unix time there, which would read as decades.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);

/// A request to a provider or to the shop. It has no `Debug` because its headers hold credentials.
#[derive(Clone)]
pub struct Request {
    /// Where it goes.
    pub url: Url,
    /// Lower-case names with their values.
    pub headers: Vec<(String, String)>,
    /// A request with a body, even an empty one, is a POST. Without one it is a GET.
    pub body: Option<Vec<u8>>,
}

impl Request {
    /// A GET.
    pub fn get(url: Url) -> Self {
        Self { url, headers: Vec::new(), body: None }
    }

    /// Makes it a POST of `body`.
    pub fn post(self, body: Vec<u8>) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Makes it a POST of `body` as JSON.
    pub fn post_json(self, body: &impl serde::Serialize) -> Self {
        self.post(crate::json::to_string(body).into_bytes()).header("content-type", "application/json")
    }

    /// Makes it a POST of a form.
    pub fn post_form(self, fields: &[(&str, &str)]) -> Self {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.post(form.into_bytes()).header("content-type", "application/x-www-form-urlencoded")
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// Adds a query parameter, encoding it.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.url.query_pairs_mut().append_pair(name, &value.to_string());
        self
    }

    /// Adds a query parameter if there is a value for it.
    pub fn query_if(self, name: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }
}

/// What came back.
#[derive(Clone, Debug, Default)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The `Retry-After` header.
    pub retry_after: Option<String>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the body is an HTML document.
    pub fn is_web_page(&self) -> bool {
        let text = String::from_utf8_lossy(&self.body);
        let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let starts_with =
            |tag: &str| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        starts_with("<!doctype html") || starts_with("<html")
    }

    /// The title of the web page that the body is.
    pub fn page_title(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.body);
        let start = text.to_ascii_lowercase().find("<title>")? + "<title>".len();
        text[start..].split('<').next().map(|title| title.trim().to_owned()).filter(|title| !title.is_empty())
    }

    /// How long a 429 or a 503 asks Sika to wait, whether in seconds or by a date, up to [`MAX_RETRY_AFTER`].
    pub fn wait(&self, now: crate::Timestamp) -> Option<Duration> {
        let text = self.retry_after.as_deref().filter(|_| matches!(self.status, 429 | 503))?.trim();
        let wait = text.parse().map(Duration::from_secs).ok().or_else(|| {
            let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Some(crate::Timestamp::from_millis(until.as_millisecond()).since(now))
        })?;
        Some(wait.min(MAX_RETRY_AFTER))
    }
}
