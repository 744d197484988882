//! HMAC signatures. Every signing provider, and Sika's own deliveries, use a [`Scheme`] of this one kind.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderName};
use serde::{Deserialize, Serialize};
use sha2::{Sha256, Sha512};
use subtle::ConstantTimeEq;

use crate::{Secret, Timestamp, webhook::Rejection};

/// How far a signed time may be from now, in either direction.
pub const WINDOW_SECONDS: u64 = 300;

/// How a sender signs. It is also the `[sources.NAME.signature]` table of a generic source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scheme {
    /// The header that carries one or more signatures.
    pub header: String,
    /// What stands before each signature, such as `v1=`.
    pub prefix: String,
    /// What is signed, with `{body}`, `{timestamp}` and `{id}` standing for those. The body alone if unset.
    pub signed_text: Option<String>,
    /// The hash.
    pub algorithm: Algorithm,
    /// How the signature is written.
    pub encoding: Encoding,
    /// How the secret becomes the key.
    pub key: KeyForm,
    /// The header that carries the signed time.
    pub timestamp_header: Option<String>,
    /// What stands before the signed time in the signature's own header, such as `t=`.
    pub timestamp_prefix: Option<String>,
    /// The unit of the signed time.
    pub timestamp_unit: TimeUnit,
    /// The header that carries the signed id.
    pub id_header: Option<String>,
}

/// The hash inside the HMAC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    /// SHA-256.
    #[default]
    Sha256,
    /// SHA-512.
    Sha512,
}

/// How a signature's bytes are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Hexadecimal, in either case.
    #[default]
    Hex,
    /// Standard base64.
    Base64,
}

/// How a secret becomes key bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyForm {
    /// The whole secret is the key.
    #[default]
    Text,
    /// The key is base64, after an optional `whsec_`.
    Base64,
}

/// The unit of a signed Unix time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// Seconds.
    #[default]
    Seconds,
    /// Milliseconds.
    Milliseconds,
}

impl Scheme {
    /// Standard Webhooks.
    pub fn standard_webhooks() -> Self {
        Self {
            header: "webhook-signature".into(),
            prefix: "v1,".into(),
            signed_text: Some("{id}.{timestamp}.{body}".into()),
            encoding: Encoding::Base64,
            key: KeyForm::Base64,
            timestamp_header: Some("webhook-timestamp".into()),
            id_header: Some("webhook-id".into()),
            ..Self::default()
        }
    }

    /// The `t=<seconds>,v1=<hex>` form that several providers share.
    pub fn timestamped(header: &str, signed_text: &str) -> Self {
        Self {
            header: header.into(),
            prefix: "v1=".into(),
            signed_text: Some(signed_text.into()),
            timestamp_prefix: Some("t=".into()),
            ..Self::default()
        }
    }

    fn template(&self) -> &str {
        self.signed_text.as_deref().unwrap_or("{body}")
    }

    /// Refuses a scheme that could never match, or that would leave the body or the time unsigned.
    pub fn check(&self) -> Result<(), String> {
        let template = self.template();
        let headers = [
            ("header", Some(&self.header)),
            ("timestamp_header", self.timestamp_header.as_ref()),
            ("id_header", self.id_header.as_ref()),
        ];
        for (setting, name) in headers {
            if name.is_some_and(|name| name.parse::<HeaderName>().is_err()) {
                return Err(format!("{setting} must name an HTTP header"));
            }
        }
        let time_sources = self.timestamp_header.iter().chain(&self.timestamp_prefix).count();
        let literal = template.replace("{body}", "").replace("{timestamp}", "").replace("{id}", "");
        if template.matches("{body}").count() != 1 || literal.contains(['{', '}']) {
            Err("signed_text needs {body} once, and knows only {body}, {timestamp} and {id}".into())
        } else if time_sources != usize::from(template.contains("{timestamp}")) {
            Err("{timestamp} in signed_text goes with one of timestamp_header and timestamp_prefix".into())
        } else if self.id_header.is_some() != template.contains("{id}") {
            Err("{id} in signed_text goes with id_header".into())
        } else {
            Ok(())
        }
    }

    /// The key bytes, unless the secret is not in this scheme's form or holds none.
    pub fn key_of(&self, secret: &Secret) -> Option<Vec<u8>> {
        let text = secret.expose();
        let key = match self.key {
            KeyForm::Text => text.as_bytes().to_vec(),
            KeyForm::Base64 => from_base64(text.strip_prefix("whsec_").unwrap_or(text))?,
        };
        (!key.is_empty()).then_some(key)
    }

    /// Checks the raw bytes of `body` against every offered signature and every secret.
    pub fn verify(
        &self,
        secrets: &[Secret],
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<(), Rejection> {
        // A gateway joins repeated headers with commas, which some prefixes contain too.
        let line = header_line(headers, &self.header)?;
        let offered: Vec<Vec<u8>> = values_after(&line, &self.prefix)
            .filter_map(|text| match self.encoding {
                Encoding::Hex => hex::decode(text).ok(),
                Encoding::Base64 => from_base64(text),
            })
            .collect();
        let id = self.id_header.as_ref().map(|name| header_line(headers, name)).transpose()?;
        let timestamp = match (&self.timestamp_header, &self.timestamp_prefix) {
            (Some(name), _) => Some(header_line(headers, name)?),
            (None, Some(prefix)) => Some(values_after(&line, prefix).next().unwrap_or_default().to_owned()),
            (None, None) => None,
        };

        let (id_text, time_text) = (id.as_deref().unwrap_or(""), timestamp.as_deref().unwrap_or(""));
        let authentic = secrets.iter().filter_map(|secret| self.key_of(secret)).any(|key| {
            let expected = self.mac(&key, id_text, time_text, body);
            offered.iter().any(|signature| bool::from(signature.ct_eq(&expected)))
        });
        if !authentic {
            return Err(Rejection::BadSignature);
        }
        let Some(timestamp) = timestamp else { return Ok(()) };
        let signed_at: i64 = timestamp.parse().map_err(|_| Rejection::BadTimestamp)?;
        let signed_seconds =
            if self.timestamp_unit == TimeUnit::Seconds { signed_at } else { signed_at / 1000 };
        match signed_seconds.saturating_sub(now.seconds()) {
            skew_seconds if skew_seconds.unsigned_abs() > WINDOW_SECONDS => {
                Err(Rejection::OutsideWindow { skew_seconds })
            }
            _ => Ok(()),
        }
    }

    /// The headers that sign `body` with every one of `secrets`.
    pub fn sign(&self, secrets: &[Secret], id: &str, body: &[u8], now: Timestamp) -> Vec<(String, String)> {
        let timestamp = match self.timestamp_unit {
            TimeUnit::Seconds => now.seconds().to_string(),
            TimeUnit::Milliseconds => now.millis().to_string(),
        };
        let signatures = secrets.iter().filter_map(|secret| self.key_of(secret)).map(|key| {
            let mac = self.mac(&key, id, &timestamp, body);
            let text = if self.encoding == Encoding::Hex { hex::encode(mac) } else { STANDARD.encode(mac) };
            format!("{}{text}", self.prefix)
        });
        let time_entry = self.timestamp_prefix.iter().map(|prefix| format!("{prefix}{timestamp}"));
        let separator = if self.prefix.contains(',') { " " } else { "," };
        let line = time_entry.chain(signatures).collect::<Vec<_>>().join(separator);

        let mut headers = vec![(self.header.clone(), line)];
        headers.extend(self.id_header.clone().map(|name| (name, id.to_owned())));
        headers.extend(self.timestamp_header.clone().map(|name| (name, timestamp)));
        headers
    }

    fn mac(&self, key: &[u8], id: &str, timestamp: &str, body: &[u8]) -> Vec<u8> {
        let fill = |part: &str| part.replace("{timestamp}", timestamp).replace("{id}", id);
        let (before, after) = self.template().split_once("{body}").unwrap_or_default();
        let (before, after) = (fill(before), fill(after));
        let parts = [before.as_bytes(), body, after.as_bytes()];
        match self.algorithm {
            Algorithm::Sha256 => hmac::<Hmac<Sha256>>(key, parts),
            Algorithm::Sha512 => hmac::<Hmac<Sha512>>(key, parts),
        }
    }
}

fn hmac<M: Mac + KeyInit>(key: &[u8], parts: [&[u8]; 3]) -> Vec<u8> {
    let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().fold(mac, M::chain_update).finalize().into_bytes().to_vec()
}

fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

fn header_line(headers: &HeaderMap, name: &str) -> Result<String, Rejection> {
    let values: Vec<&str> =
        headers.get_all(name).iter().filter_map(|v| Some(v.to_str().ok()?.trim())).collect();
    if values.is_empty() { Err(Rejection::MissingHeader(name.to_owned())) } else { Ok(values.join(",")) }
}

/// Each value in `line` that follows `prefix` at the start of an entry.
fn values_after<'a>(line: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    const SEPARATORS: [char; 4] = [',', ' ', ';', '\t'];
    let entry_starts = std::iter::once(0).chain(line.match_indices(SEPARATORS).map(|(at, _)| at + 1));
    entry_starts.filter_map(move |at| line[at..].strip_prefix(prefix)?.split(SEPARATORS).next())
}
