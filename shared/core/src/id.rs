//! What names a payment, an order, an attempt or a person.

use std::{fmt, str::FromStr, sync::LazyLock};

use serde::{Deserialize, Serialize};

/// Why text cannot be an id or a source name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidId(pub &'static str);

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                if $valid(text.as_str()) { Ok(Self(text)) } else { Err(InvalidId($rule)) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.trim().to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_text!(
    /// The shop's name for one account at one provider.
    SourceName,
    |text: &str| text == BY_HAND
        || ((1..=40).contains(&text.len()) && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))),
    "a source name is 1 to 40 of a-z and 0-9"
);

/// The name of the built-in source for cash and transfers, and of its provider.
pub const BY_HAND: &str = "by-hand";

impl SourceName {
    /// The built-in source.
    pub fn by_hand() -> &'static Self {
        static NAME: LazyLock<SourceName> = LazyLock::new(|| SourceName(BY_HAND.into()));
        &NAME
    }

    /// Whether it is the built-in source.
    pub fn is_by_hand(&self) -> bool {
        self.0 == BY_HAND
    }
}

checked_text!(
    /// The provider's stable id for a payment. `.` and `..` are refused because a URL cannot carry them.
    TransactionId,
    |text: &str| !matches!(text, "" | "." | "..") && text.len() <= 255 && !text.contains(char::is_control),
    "an id is 1 to 255 bytes without control characters"
);

checked_text!(
    /// The value of `provider` in `sika.toml`.
    ProviderName,
    |text: &str| !text.is_empty() && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-')),
    "a provider's name is made of a-z, 0-9 and hyphens"
);

checked_text!(
    /// The shop's name for an order.
    Reference,
    |text: &str| (1..=255).contains(&text.chars().count()) && text == text.trim() && !text.contains(char::is_control),
    "a reference is 1 to 255 characters, none of them a control character"
);

checked_text!(
    /// Who acts: an AWS identity, a login name, or whoever a call to the API says.
    Actor,
    |text: &str| (1..=200).contains(&text.len()) && !text.contains(char::is_control),
    "a name is 1 to 200 bytes without control characters"
);

checked_text!(
    /// Sika's name for one attempt.
    AttemptId,
    |text: &str| text.strip_prefix("att_").is_some_and(|rest| crate::text::is_hex(rest, 18)),
    "an attempt's id is att_ and 18 hex digits"
);

/// The identity of one payment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Where it was paid.
    pub source: SourceName,
    /// Its id there.
    pub transaction_id: TransactionId,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.source, self.transaction_id)
    }
}
