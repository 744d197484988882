//! A webhook on its way, and what can befall it.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sika_core::{Timestamp, webhook::Authentication};
use sika_providers::Source;
use url::Url;

/// A webhook that has not been signed yet: each attempt is signed afresh.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Callback {
    /// The body.
    pub body: Vec<u8>,
    /// What follows the token in the path.
    pub path_id: Option<String>,
    /// False for one that the provider is not known to send, which exists only so that a shop can be tested.
    pub is_real: bool,
    /// Where it goes, if the request that started the payment said so.
    #[serde(default)]
    pub url: Option<Url>,
}

impl Callback {
    /// A webhook of these bytes.
    pub fn of(body: Vec<u8>) -> Self {
        Self { body, path_id: None, is_real: true, url: None }
    }

    /// What follows `/webhooks/{source}/` in its URL, not yet encoded.
    pub fn secret_path(&self, source: &Source) -> String {
        if let Some(url) = &self.url {
            let rest = url.path().split_once(&format!("/webhooks/{}/", source.name)).unwrap_or_default().1;
            return percent_decode_str(rest).decode_utf8_lossy().into_owned();
        }
        match (&source.authentication, source.webhook_secrets.first()) {
            (Authentication::UrlToken, Some(token)) => {
                [token.expose()].into_iter().chain(self.path_id.as_deref()).collect::<Vec<_>>().join("/")
            }
            _ => String::new(),
        }
    }

    /// The whole path of its URL.
    pub fn path(&self, source: &Source) -> String {
        const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_');
        if let Some(url) = &self.url {
            return url.path().to_owned();
        }
        let path =
            format!("/webhooks/{}/{}", source.name, utf8_percent_encode(&self.secret_path(source), ESCAPED));
        path.trim_end_matches('/').to_owned()
    }

    /// The headers that prove it at the time `now`.
    pub fn headers(&self, source: &Source, now: Timestamp) -> Vec<(String, String)> {
        let secrets = source.webhook_secrets.get(..1).unwrap_or_default();
        let mut headers = match &source.authentication {
            Authentication::Signature(scheme) | Authentication::SignatureOrToken(scheme) => {
                scheme.sign(secrets, &format!("msg_{}", now.millis()), &self.body, now)
            }
            Authentication::HeaderToken(name) => {
                secrets.iter().map(|secret| ((*name).to_owned(), secret.expose().to_owned())).collect()
            }
            Authentication::UrlToken => Vec::new(),
        };
        let is_form = self.body.first().is_some_and(u8::is_ascii_lowercase) && self.body.contains(&b'=');
        let content_type = if is_form { "application/x-www-form-urlencoded" } else { "application/json" };
        headers.push(("content-type".into(), content_type.into()));
        headers
    }
}

/// How badly webhooks travel. Independent delays also reorder them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    /// The chance that one is never sent.
    pub drop_percent: u8,
    /// The chance of each further copy.
    pub repeat_percent: u8,
    /// The most further copies.
    pub max_repeats: u8,
    /// The chance that a copy is late.
    pub delay_percent: u8,
    /// How late at the most.
    pub max_delay: Duration,
}

impl Weather {
    /// The delay of each copy of one webhook. None at all if it is dropped.
    pub fn copies(&self, random: &mut fastrand::Rng) -> Vec<Duration> {
        if random.u8(..100) < self.drop_percent {
            return Vec::new();
        }
        let repeats = (0..self.max_repeats).take_while(|_| random.u8(..100) < self.repeat_percent).count();
        let delay = |_| match random.u8(..100) < self.delay_percent {
            true => self.max_delay * random.u32(..=1000) / 1000,
            false => Duration::ZERO,
        };
        (0..=repeats).map(delay).collect()
    }
}
