//! Proving who sent a webhook.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::HeaderMap;
use serde::{Deserialize, Serialize};

use crate::{Secret, SourceName, Timestamp, mask, signature::Scheme, text};

/// The largest body taken.
pub const MAX_BODY_BYTES: usize = 256 * 1024;
/// How many slashes of a path are tried as the end of its token.
const MAX_SLASHES: usize = 16;
const SHORTEST_MASKED: usize = 8;
/// Keeps a queue message small, however often its body repeats a secret.
const MAX_MASKED: usize = 1000;

/// How a provider shows that a webhook is its own.
#[derive(Clone, Debug)]
pub enum Authentication {
    /// It signs the body, so the body can be trusted.
    Signature(Box<Scheme>),
    /// It calls a URL that holds a secret. The body is only a reason to ask.
    UrlToken,
    /// It sends the secret in this header. The body is only a reason to ask.
    HeaderToken(&'static str),
    /// Its signature's header holds a signature or the bare secret. So the body is only a reason to ask.
    SignatureOrToken(Box<Scheme>),
}

/// Why a webhook is not authentic.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// A header of the scheme is absent.
    #[error("the {0} header is missing")]
    MissingHeader(String),
    /// No signature matches.
    #[error("the signature does not match the body; check the webhook secret")]
    BadSignature,
    /// The signed time is not a number.
    #[error("the signed time is not a whole Unix time")]
    BadTimestamp,
    /// The signature is right, but its time is not.
    #[error("signed {skew_seconds} s from now, outside the 300 s window; check the sender's clock")]
    OutsideWindow {
        /// Negative for the past.
        skew_seconds: i64,
    },
    /// The token matches no secret.
    #[error("the token is wrong or missing")]
    BadToken,
}

/// A webhook whose sender is proven. Only [`Authentication::verify`] makes one, and only this can be queued.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    source: SourceName,
    received_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path_id: Option<String>,
    /// Tells apart the copies of one body that arrive in the same millisecond.
    #[serde(default, skip_serializing_if = "is_zero")]
    serial: u32,
    /// Where the body repeats one of the source's secrets. Whoever logs it does not hold those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    secrets_at: Vec<Range<usize>>,
    #[serde(rename = "body_base64", serialize_with = "to_base64", deserialize_with = "from_base64")]
    body: Vec<u8>,
}

impl Verified {
    /// The source it was sent to.
    pub fn source(&self) -> &SourceName {
        &self.source
    }

    /// When it arrived.
    pub fn received_at(&self) -> Timestamp {
        self.received_at
    }

    /// What followed the token in the path.
    pub fn path_id(&self) -> Option<&str> {
        self.path_id.as_deref()
    }

    /// The bytes as they were sent.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The same webhook, as the one with this number among those that one process has taken.
    pub fn numbered(self, serial: u32) -> Self {
        Self { serial, ..self }
    }

    pub(crate) fn serial(&self) -> u32 {
        self.serial
    }

    /// The body as text, without the source's secrets, its `credentials` or secrets of the body's own.
    pub fn masked_text(&self, credentials: &[&Secret]) -> String {
        let text = String::from_utf8_lossy(&self.body);

        let mut spans: Vec<_> =
            self.secrets_at.iter().filter(|&span| text.get(span.clone()).is_some()).cloned().collect();
        spans.extend(places_of(credentials.iter().copied(), &text));
        mask::secrets(&mask::replace(&text, spans, |_| mask::MASK), &self.source)
    }
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Where `secrets` stand in `text`. A very short one would be found everywhere, and guards nothing.
fn places_of<'a>(secrets: impl IntoIterator<Item = &'a Secret>, text: &str) -> Vec<Range<usize>> {
    let secrets = secrets.into_iter().map(Secret::expose).filter(|secret| secret.len() >= SHORTEST_MASKED);
    let places =
        secrets.flat_map(|secret| text.match_indices(secret)).map(|(at, found)| at..at + found.len());
    places.take(MAX_MASKED).collect()
}

// SQS refuses some characters that are valid in JSON, and a body need not be text at all.
fn to_base64<S: serde::Serializer>(body: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(body))
}

fn from_base64<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Authentication {
    /// Authenticates a webhook. `path` is what follows the source's name in the URL, percent-decoded.
    pub fn verify(
        &self,
        source: &SourceName,
        secrets: &[Secret],
        path: &str,
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Verified, Rejection> {
        let is_secret = |offered: &[u8]| secrets.iter().any(|secret| secret.matches(offered));
        let mut path_id = None;
        match self {
            Self::Signature(scheme) => scheme.verify(secrets, headers, body, now)?,
            Self::HeaderToken(name) => {
                let token = headers.get(*name).ok_or_else(|| Rejection::MissingHeader((*name).to_owned()))?;
                if !is_secret(token.as_bytes().trim_ascii()) {
                    return Err(Rejection::BadToken);
                }
            }
            Self::SignatureOrToken(scheme) => {
                if !headers.get(&scheme.header).is_some_and(|token| is_secret(token.as_bytes().trim_ascii()))
                {
                    scheme.verify(secrets, headers, body, now)?;
                }
            }
            // A token can itself hold a slash, and so can an id.
            Self::UrlToken if is_secret(path.as_bytes()) => {}
            Self::UrlToken => {
                let mut slashes = path.match_indices('/').map(|(at, _)| at).take(MAX_SLASHES);
                let end = slashes.find(|&at| is_secret(&path.as_bytes()[..at])).ok_or(Rejection::BadToken)?;
                path_id = Some(text::tidy(text::trimmed(&path[end + 1..]), text::MAX_TEXT_BYTES))
                    .filter(|id| !id.is_empty());
            }
        }
        let secrets_at = places_of(secrets, &String::from_utf8_lossy(body));
        Ok(Verified {
            source: source.clone(),
            received_at: now,
            path_id,
            serial: 0,
            secrets_at,
            body: body.to_vec(),
        })
    }
}
