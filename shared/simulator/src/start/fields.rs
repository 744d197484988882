//! Checking the fields of a request to start a payment.

use std::ops::RangeInclusive;

use serde_json::Value;
use sika_core::money::{Currency, Money, Unit};
use url::{Host, Url};

use crate::call::Call;

/// A field that is missing or wrong, by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bad(pub &'static str);

impl Bad {
    /// Fails as this field unless `is_good`.
    pub fn unless(self, is_good: bool) -> Result<(), Self> {
        if is_good { Ok(()) } else { Err(self) }
    }
}

/// How a provider lets an amount be written.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    AsText,
    AsNumber,
    EitherWay,
}

/// A JSON body. A path names a field inside another with a dot, as in `payer.partyId`.
pub(crate) struct Fields(pub Value);

impl Fields {
    pub fn of(call: &Call<'_>) -> Result<Self, Bad> {
        call.json().filter(Value::is_object).map(Self).ok_or(Bad("body"))
    }

    /// Null if it is missing.
    pub fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.0, |parent, name| &parent[name])
    }

    /// A string that must be there.
    pub fn text(&self, path: &'static str, is_good: impl Fn(&str) -> bool) -> Result<&str, Bad> {
        self.get(path).as_str().filter(|text| is_good(text)).ok_or(Bad(path))
    }

    /// A string that may be left out.
    pub fn optional(&self, path: &'static str, is_good: impl Fn(&str) -> bool) -> Result<Option<&str>, Bad> {
        if self.get(path).is_null() { Ok(None) } else { self.text(path, is_good).map(Some) }
    }

    /// The digits of a number, and its point if it has one.
    pub fn decimal(&self, path: &'static str, written: Written) -> Result<String, Bad> {
        let text = match (self.get(path), written) {
            (Value::String(text), Written::AsText | Written::EitherWay) => text.clone(),
            (Value::Number(number), Written::AsNumber | Written::EitherWay) => number.to_string(),
            _ => return Err(Bad(path)),
        };
        Bad(path).unless(text.splitn(2, '.').all(|part| is_digits(part, 1..=23)))?;
        Ok(text)
    }

    /// An amount above zero, in major units.
    pub fn money(&self, path: &'static str, written: Written, currency: Currency) -> Result<Money, Bad> {
        positive(&self.decimal(path, written)?, currency, Unit::Major).ok_or(Bad(path))
    }

    /// An ISO code, in capitals.
    pub fn currency(&self, path: &'static str) -> Result<Currency, Bad> {
        let code = self.text(path, is_any)?;
        code.parse().ok().filter(|currency: &Currency| currency.code() == code).ok_or(Bad(path))
    }

    /// An object with those of these fields that the body has.
    pub fn picked(&self, names: &[&str]) -> Value {
        names.iter().filter_map(|&name| Some((name, self.0.get(name)?.clone()))).collect()
    }
}

pub(crate) fn positive(text: &str, currency: Currency, unit: Unit) -> Option<Money> {
    Money::parse(text, currency, unit).ok().filter(|money| money.minor > 0)
}

pub(crate) fn is_any(text: &str) -> bool {
    !text.is_empty()
}

pub(crate) fn has_length(text: &str, length: RangeInclusive<usize>) -> bool {
    length.contains(&text.chars().count())
}

pub(crate) fn is_digits(text: &str, length: RangeInclusive<usize>) -> bool {
    length.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it has only ASCII letters, digits and the characters of `others`.
pub(crate) fn is_word(text: &str, length: RangeInclusive<usize>, others: &str) -> bool {
    length.contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Whether it is a phone number with its country code and no plus sign.
pub(crate) fn is_international(text: &str) -> bool {
    is_digits(text, 10..=15) && !text.starts_with('0')
}

pub(crate) fn is_email(text: &str) -> bool {
    let Some((name, domain)) = text.split_once('@') else { return false };
    let is_domain = domain.contains('.') && domain.split('.').all(|label| is_word(label, 1..=63, "-"));
    is_domain && !name.is_empty() && !name.contains(char::is_whitespace)
}

pub(crate) fn is_uuid_v4(text: &str) -> bool {
    text.len() == 36
        && text.bytes().enumerate().all(|(place, byte)| match place {
            8 | 13 | 18 | 23 => byte == b'-',
            14 => byte == b'4',
            19 => b"89abAB".contains(&byte),
            _ => byte.is_ascii_hexdigit(),
        })
}

pub(crate) fn is_web_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether it is an HTTPS address with a host name. A loopback address stands in for one.
pub(crate) fn is_public_url(text: &str) -> bool {
    let Ok(url) = Url::parse(text) else { return false };
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => is_loopback || url.domain().is_some(),
        "http" => is_loopback,
        _ => false,
    }
}
