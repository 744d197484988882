//! Who calls, and what their key allows.

use http::{HeaderValue, Request, StatusCode, header};
use sika_core::{
    Actor, Secret,
    reply::{self, Reply},
};
use sika_settings::Settings;

use crate::refusal::{Refusal, bad};

/// A kind of key. Each allows all that the ones before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
    Operator,
}

impl Access {
    /// What the key of `request` allows, if it is one of Sika's.
    pub fn of<B>(request: &Request<B>, settings: &Settings) -> Option<Self> {
        let key = bearer_key(request);
        // Every key is compared, so the time taken does not show which one matched.
        let holds = |keys: &[Secret]| keys.iter().fold(false, |found, known| found | known.matches(key));
        let kinds = [
            (Self::Read, &settings.read_keys),
            (Self::Write, &settings.write_keys),
            (Self::Operator, &settings.operator_keys),
        ];
        kinds.into_iter().filter(|(_, keys)| holds(keys)).map(|(access, _)| access).max()
    }

    /// The answer to a key that allows less than this.
    pub fn lacking(self) -> Reply {
        let message = match self {
            Self::Operator => "only an operator may do this; use one of SIKA_OPERATOR_KEYS",
            Self::Read | Self::Write => "this key only reads; use one of SIKA_WRITE_KEYS",
        };
        reply::error(StatusCode::FORBIDDEN, "forbidden", message)
    }
}

/// The answer to a call with no key of Sika's.
pub(crate) fn unauthorized() -> Reply {
    let mut reply = reply::error(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "the key is missing or wrong; send Authorization: Bearer and one of SIKA_READ_KEYS, SIKA_WRITE_KEYS or SIKA_OPERATOR_KEYS",
    );
    reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    reply
}

/// Whom the caller names as the one who acts.
pub(crate) fn actor<B>(request: &Request<B>) -> Result<Option<Actor>, Refusal> {
    let given = request.headers().get("sika-actor").map(|name| String::from_utf8_lossy(name.as_bytes()));
    let name = given.filter(|name| !name.trim().is_empty());
    name.map(|name| name.parse().map_err(|rule| bad("Sika-Actor", rule))).transpose()
}

fn bearer_key<B>(request: &Request<B>) -> &[u8] {
    let value = request.headers().get(header::AUTHORIZATION).map_or(&b""[..], HeaderValue::as_bytes);
    match value.trim_ascii().split_at_checked("bearer ".len()) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
        _ => b"",
    }
}
