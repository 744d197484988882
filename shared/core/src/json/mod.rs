//! Reads single fields out of other people's JSON.
//!
//! Values stay raw text until they are asked for, so a number never passes through a float, and a field that
//! Sika does not need can hold anything.

mod fields;

use serde_json::value::RawValue;

use self::fields::{Fields, Text};
use crate::{
    Timestamp, TransactionId,
    money::{Currency, InvalidMoney, Money, Unit},
    text::{is_digits, trimmed},
};

/// Why a body cannot be understood. It names the field and never repeats the body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

/// A JSON object, and where in the body it was found.
#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    fields: Fields<'a>,
    path: String,
}

impl<'a> Object<'a> {
    /// Reads the top level of a body.
    pub fn parse(body: &'a [u8]) -> Result<Self, Unreadable> {
        match serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)) {
            Ok(fields) => Ok(Self { fields, path: String::new() }),
            Err(error) if error.is_data() => Err(Unreadable("the body is JSON, but not an object".into())),
            Err(error) => Err(Unreadable(format!("the body is not JSON: {error}"))),
        }
    }

    /// The names of the fields.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.values.keys().map(String::as_str)
    }

    /// A key that stands in this object more than once, if any does.
    pub fn repeated_key(&self) -> Option<&str> {
        self.fields.repeated.as_deref()
    }

    /// A field's JSON text, unless it is absent or null. A key that starts with `/` is a JSON pointer.
    pub fn raw(&self, key: &str) -> Option<&'a RawValue> {
        let value = match key.strip_prefix('/') {
            None => *self.fields.values.get(key)?,
            Some(pointer) => {
                let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
                let first = *self.fields.values.get(&steps.next()?)?;
                steps.try_fold(first, |value, step| child(value, &step))?
            }
        };
        (value.get() != "null").then_some(value)
    }

    /// An error about one field.
    pub fn fault(&self, key: &str, problem: impl std::fmt::Display) -> Unreadable {
        Unreadable(format!("{}{key}: {problem}", self.path))
    }

    /// A nested object; anything else there counts as absent.
    pub fn object(&self, key: &str) -> Option<Self> {
        self.nested(self.raw(key)?, key)
    }

    /// A nested object that must be there.
    pub fn need_object(&self, key: &str) -> Result<Self, Unreadable> {
        self.object(key).ok_or_else(|| self.fault(key, "missing, or not an object"))
    }

    /// The objects of an array that must be there.
    pub fn need_objects(&self, key: &str) -> Result<Vec<Self>, Unreadable> {
        self.need_rows(key)?.into_iter().collect()
    }

    /// The same, where one item that is no object does not spoil the others.
    pub fn need_rows(&self, key: &str) -> Result<Vec<Result<Self, Unreadable>>, Unreadable> {
        Ok(self.need_items(key)?.into_iter().map(|item| self.row(item, key)).collect())
    }

    /// The same, where an item may itself be an array of rows.
    pub fn need_flattened_rows(&self, key: &str) -> Result<Vec<Result<Self, Unreadable>>, Unreadable> {
        let flattened =
            self.need_items(key)?.into_iter().flat_map(|item| items_of(item).unwrap_or(vec![item]));
        Ok(flattened.map(|item| self.row(item, key)).collect())
    }

    fn need_items(&self, key: &str) -> Result<Vec<&'a RawValue>, Unreadable> {
        self.raw(key).and_then(items_of).ok_or_else(|| self.fault(key, "missing, or not an array"))
    }

    fn row(&self, item: &'a RawValue, key: &str) -> Result<Self, Unreadable> {
        self.nested(item, key).ok_or_else(|| self.fault(key, "holds a row that is not an object"))
    }

    fn nested(&self, raw: &'a RawValue, key: &str) -> Option<Self> {
        Some(Self { fields: serde_json::from_str(raw.get()).ok()?, path: format!("{}{key}.", self.path) })
    }

    /// The first of `keys` that has a value, else the first, for an error to name. Providers spell some fields in several ways.
    pub fn any_of<'k>(&self, keys: &[&'k str]) -> &'k str {
        keys.iter().find(|key| self.text(key).is_some()).or(keys.first()).copied().unwrap_or_default()
    }

    /// A [`trimmed`] string, or a number as it was written. Blank counts as absent.
    pub fn text(&self, key: &str) -> Option<String> {
        let raw = self.raw(key)?.get();
        if raw.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            return Some(raw.to_owned());
        }
        let Text(text) = serde_json::from_str(raw).ok()?;
        Some(trimmed(&text).to_owned()).filter(|text| !text.is_empty())
    }

    /// Text that must be there.
    pub fn need_text(&self, key: &str) -> Result<String, Unreadable> {
        self.text(key).ok_or_else(|| self.fault(key, "missing, or not a string or a number"))
    }

    /// Text or a boolean in lower case, for matching; empty when absent.
    pub fn word(&self, key: &str) -> String {
        match self.raw(key).map(RawValue::get) {
            Some(flag @ ("true" | "false")) => flag.to_owned(),
            _ => self.text(key).unwrap_or_default().to_lowercase(),
        }
    }

    /// A boolean, quoted or not.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.word(key).parse().ok()
    }

    /// A whole number, quoted or not.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }

    /// A transaction id that must be there.
    pub fn need_id(&self, key: &str) -> Result<TransactionId, Unreadable> {
        let text = self.need_text(key)?;
        // Two payments whose ids differ only in what was lost would become one.
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.fault(key, "an id that is not valid UTF-8"));
        }
        text.parse().map_err(|error| self.fault(key, error))
    }

    /// An ISO 8601 time, or Unix seconds or milliseconds. Anything else counts as absent.
    pub fn time(&self, key: &str) -> Option<Timestamp> {
        let text = self.text(key)?;
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let time = match whole.len() {
            10 if is_digits(whole) => {
                Timestamp::from_millis(format!("{whole}{fraction:0<3.3}").parse().ok()?)
            }
            13 if is_digits(whole) => Timestamp::from_millis(whole.parse().ok()?),
            _ => text.parse().ok()?,
        };
        // Some providers write the year 1 or 1970 for "not yet".
        (time > Timestamp::MIN).then_some(time)
    }

    /// A currency code.
    pub fn currency(&self, key: &str) -> Result<Option<Currency>, Unreadable> {
        self.text(key).map(|code| code.parse().map_err(|error| self.fault(key, error))).transpose()
    }

    /// An amount that must fit its currency exactly. It needs a currency if it is there at all.
    pub fn money(
        &self,
        key: &str,
        currency: Option<Currency>,
        unit: Unit,
    ) -> Result<Option<Money>, Unreadable> {
        self.read_money(key, currency, |text, currency| Money::parse(text, currency, unit))
    }

    /// An amount from a provider, read as [`Money::parse_reported`] does.
    pub fn amount(
        &self,
        key: &str,
        currency: Option<Currency>,
        unit: Unit,
    ) -> Result<Option<Money>, Unreadable> {
        self.read_money(key, currency, |text, currency| Money::parse_reported(text, currency, unit))
    }

    /// The same, for one that must be there.
    pub fn need_amount(
        &self,
        key: &str,
        currency: Option<Currency>,
        unit: Unit,
    ) -> Result<Money, Unreadable> {
        self.amount(key, currency, unit)?.ok_or_else(|| self.fault(key, "missing"))
    }

    /// A fee in whole minor units. One that cannot be read is unknown: it is no reason to hold up a payment.
    pub fn fee(&self, key: &str, currency: Option<Currency>, unit: Unit) -> Option<i64> {
        Some(Money::parse_cutting(&self.text(key)?, currency?, unit, u32::MAX).ok()?.minor)
    }

    fn read_money(
        &self,
        key: &str,
        currency: Option<Currency>,
        parse: impl FnOnce(&str, Currency) -> Result<Money, InvalidMoney>,
    ) -> Result<Option<Money>, Unreadable> {
        let Some(text) = self.text(key) else {
            let is_blank = self.raw(key).is_none_or(|raw| raw.get().starts_with('"'));
            return if is_blank { Ok(None) } else { Err(self.fault(key, "not a number")) };
        };
        let currency = currency.ok_or_else(|| self.fault(key, "an amount without a currency"))?;
        parse(&text, currency).map(Some).map_err(|error| self.fault(key, error))
    }
}

fn items_of(array: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(array.get()).ok()
}

fn child<'a>(value: &'a RawValue, step: &str) -> Option<&'a RawValue> {
    if value.get().starts_with('[') {
        items_of(value)?.get(step.parse::<usize>().ok()?).copied()
    } else {
        serde_json::from_str::<Fields<'_>>(value.get()).ok()?.values.remove(step)
    }
}

/// `value` as compact JSON.
pub fn to_string(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("Sika's own types have string keys and infallible serialisers")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(text: &str) -> Object<'_> {
        Object::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn half_an_emoji_reads_as_one_replacement_character() {
        let body =
            object(r#"{"a":"gift-7 \ud83c","b":"\udf81 \ud83c\udf81 \ud55c","\ud83c":{"c":"\ud83c!"}}"#);
        assert_eq!(body.text("a").unwrap(), "gift-7 \u{fffd}");
        assert_eq!(body.text("b").unwrap(), "\u{fffd} 🎁 한");
        assert_eq!(body.text("/\u{fffd}/c").unwrap(), "\u{fffd}!");
        assert_eq!(body.need_id("a").unwrap_err().0, "a: an id that is not valid UTF-8");
    }

    #[test]
    fn only_strings_and_numbers_are_text() {
        let body = object(r#"{"a":[65],"b":{},"c":true,"d":7}"#);
        assert_eq!(["a", "b", "c", "d"].map(|key| body.text(key)), [None, None, None, Some("7".into())]);
    }

    #[test]
    fn a_fee_is_cut_to_whole_minor_units() {
        let body = object(r#"{"a":37.5,"b":0.59499999999999997,"c":"n/a"}"#);
        assert_eq!(body.fee("a", "XAF".parse().ok(), Unit::Major), Some(37));
        assert_eq!(body.fee("b", Some(Currency::GHS), Unit::Major), Some(59));
        assert_eq!(body.fee("c", Some(Currency::GHS), Unit::Major), None);
    }

    #[test]
    fn unix_seconds_may_have_a_fraction() {
        let body = object(r#"{"a":1791192600.25,"b":"1791192600.2507","c":1791192600250,"d":1791192600}"#);
        let millis = ["a", "b", "c", "d"].map(|key| body.time(key).unwrap().millis() - 1_791_192_600_000);
        assert_eq!(millis, [250, 250, 250, 0]);
    }

    #[test]
    fn rows_are_found_however_they_are_wrapped() {
        let body = object(r#"{"a":[[{"n":1},{"n":2}],[],[{"n":3}]],"b":[{"n":1}],"c":[]}"#);
        let numbers = |key| {
            body.need_flattened_rows(key)
                .unwrap()
                .iter()
                .flatten()
                .map(|row| row.word("n"))
                .collect::<String>()
        };
        assert_eq!(["a", "b", "c"].map(numbers), ["123", "1", ""]);
    }

    #[test]
    fn a_repeated_key_is_noticed() {
        assert_eq!(object(r#"{"amount":"100","\u0061mount":null}"#).repeated_key(), Some("amount"));
        assert_eq!(object(r#"{"a":{"b":1},"b":2}"#).repeated_key(), None);
    }
}
