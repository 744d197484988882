//! A call to a provider's API, taken apart.

use std::{borrow::Cow, str::FromStr};

use serde_json::Value;
use sika_core::{Timestamp, wire::Request};

use crate::Fault;

pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub path: Vec<&'a str>,
    pub parameters: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    pub fault: Option<Fault>,
    pub now: Timestamp,
}

impl Call<'_> {
    /// Every value of a query parameter.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameters.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_ref())
    }

    pub fn query(&self, name: &'static str) -> Option<&str> {
        self.values(name).next()
    }

    pub fn parsed<T: FromStr>(&self, name: &'static str) -> Option<T> {
        self.query(name)?.parse().ok()
    }

    /// The parameter that says where a list's page starts.
    pub fn cursor<T: FromStr>(&self, name: &'static str) -> Option<T> {
        self.parsed(name).filter(|_| self.fault != Some(Fault::RepeatedPage))
    }

    /// The body of a POST that says it is JSON.
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(self.request.body.as_ref()?).ok().filter(|_| self.has_type("application/json"))
    }

    /// The fields of a POST that says it is a form.
    pub fn form_fields(&self) -> url::form_urlencoded::Parse<'_> {
        let body =
            self.request.body.as_deref().filter(|_| self.has_type("application/x-www-form-urlencoded"));
        url::form_urlencoded::parse(body.unwrap_or_default())
    }

    pub fn form(&self, name: &str) -> Option<Cow<'_, str>> {
        self.form_fields().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn is_post(&self) -> bool {
        self.request.body.is_some()
    }

    fn has_type(&self, media_type: &str) -> bool {
        self.header("content-type").split(';').next() == Some(media_type)
    }

    pub fn header(&self, name: &str) -> &str {
        self.request.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }
}
