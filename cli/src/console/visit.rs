//! One request to the console: what it asks for, and the page that says why it could not be done.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use jiff::civil::Date;
use maud::html;
use serde::de::DeserializeOwned;
use sika_core::{SourceName, Timestamp, text, time::Window};
use sika_engine::Engine;
use sika_views::calendar::{self, Calendar};
use strum::VariantArray;

use super::{Console, layout};
use crate::{commands::period::moment, failure::explain, system::target::Target};

pub(super) type Answer<T = Response> = Result<T, Problem>;

/// The values of an address or a form. A blank one is the same as none.
#[derive(Clone, Default)]
pub(super) struct Params(BTreeMap<String, String>);

impl Params {
    pub fn parse(encoded: &[u8]) -> Self {
        url::form_urlencoded::parse(encoded)
            .fold(Self::default(), |params, (name, value)| params.with(&name, value))
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The same values, with one changed.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.to_owned(), value.to_string());
        self.0.retain(|_, value| !value.trim().is_empty());
        self
    }

    /// The same values, with those of the query that the value called `name` holds in its place.
    pub fn unpack(self, name: &str) -> Self {
        let packed = Self::parse(self.text(name).as_bytes());
        packed.0.iter().fold(self.with(name, ""), |params, (name, value)| params.with(name, value))
    }

    /// The values, encoded as in an address.
    pub fn query(&self) -> String {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    /// The address of `path` with these values. Like every address in a page, it is relative, because the pages are
    /// in a folder whose name is new at each start.
    pub fn at(&self, path: &str) -> String {
        let query = self.query();
        if query.is_empty() { format!(".{path}") } else { format!(".{path}?{query}") }
    }

    fn read<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Answer<Option<T>> {
        self.0.get(name).map(|value| parse(value)).transpose().map_err(Problem::bad_request)
    }

    pub fn word<T: VariantArray + Display + Copy>(&self, name: &str) -> Answer<Option<T>> {
        self.read(name, |word| text::variant(word).map_err(|error| format!("The {name} {error}.")))
    }

    pub fn date(&self, name: &str) -> Answer<Option<Date>> {
        self.read(name, |text| calendar::date(text).ok_or("Write a date like 2026-10-05.".into()))
    }

    /// Where a list goes on from, as its own link wrote it.
    pub fn cursor<T: DeserializeOwned>(&self) -> Answer<Option<T>> {
        self.read("after", |text| {
            serde_json::from_str(text).map_err(|_| "This link to older entries is damaged.".into())
        })
    }
}

pub(super) struct Visit {
    pub console: Arc<Console>,
    pub target: Arc<Target>,
    pub path: String,
    pub params: Params,
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> Answer<Self> {
        Ok(Self {
            console: console.clone(),
            target: console.connection.target().await?,
            path: parts.uri.path().to_owned(),
            params: Params::parse(parts.uri.query().unwrap_or_default().as_bytes()),
        })
    }
}

impl Visit {
    pub fn engine(&self) -> &Engine {
        &self.target.engine
    }

    /// The engine for an action, which names the console's user in the history.
    pub fn acting(&self) -> Engine {
        self.engine().acting_as(self.console.connection.user())
    }

    pub fn calendar(&self) -> &Calendar {
        &self.target.calendar
    }

    /// This page's address with one value changed.
    pub fn link_with(&self, name: &str, value: impl ToString) -> String {
        self.params.clone().with("notice", "").with(name, value).at(&self.path)
    }

    pub fn source(&self) -> Answer<Option<SourceName>> {
        let settings = self.engine().settings();
        self.params.read("source", |name| settings.source_name(name).cloned().map_err(|error| error.0))
    }

    /// A time that was typed into a form, unless that was left blank.
    pub fn time(&self, typed: &str) -> anyhow::Result<Option<Timestamp>> {
        let moment = Some(typed.trim()).filter(|text| !text.is_empty()).map(moment).transpose();
        let moment = moment.map_err(|rule| anyhow::anyhow!("the time: {rule}"))?;
        Ok(moment.map(|moment| moment.at(self.calendar())))
    }

    /// The days from `first` to `last`, either of which may be left out.
    pub fn window(&self) -> Answer<Window> {
        let (first, last) = (self.params.date("first")?, self.params.date("last")?);
        if first.zip(last).is_some_and(|(first, last)| first > last) {
            return Err(Problem::bad_request("The first day is after the last day."));
        }
        let day = |date| self.calendar().days(date, date);
        Ok(Window::between(first.map(|date| day(date).from), last.map(|date| day(date).to)))
    }
}

/// Why a page cannot be shown.
pub(super) struct Problem {
    status: StatusCode,
    title: &'static str,
    words: String,
}

impl Problem {
    pub fn bad_request(words: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, title: "That does not work", words: words.into() }
    }

    pub fn not_found(words: &str) -> Self {
        Self { status: StatusCode::NOT_FOUND, title: "Not found", words: words.into() }
    }

    pub fn foreign_form() -> Self {
        let words = "This form is not from this console, so nothing was done. Load the page again.".into();
        Self { status: StatusCode::FORBIDDEN, title: "That does not work", words }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        let words = format!(
            "Load this page again in a moment. If it stays, tell your developer: {}",
            explain(&error.into())
        );
        Self { status: StatusCode::BAD_GATEWAY, title: "Sika cannot be reached", words }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let content = html! { section { p { (self.words) } p { a href="./" { "Go to the overview" } } } };
        (self.status, layout::bare_page(self.title, content)).into_response()
    }
}
