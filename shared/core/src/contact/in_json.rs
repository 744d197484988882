//! Erasing a payer from JSON, one value at a time. Whatever else it holds keeps its bytes and its order.

use rust_decimal::Decimal;
use serde_json::value::RawValue;

use super::{Contacts, ERASED};
use crate::json;

/// `json` without `contacts`, in its strings, its keys and its numbers.
pub(crate) fn erased_from_json(json: &RawValue, contacts: &Contacts) -> Box<RawValue> {
    let (mut result, mut rest) = (String::new(), json.get());
    // Outside a string, only a string or a number begins with one of these.
    while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<&RawValue>();
        let Some(Ok(value)) = values.next() else { break };
        let value = value.get();
        result += &rest[..start];
        result += erased_from_value(value, contacts).as_deref().unwrap_or(value);
        rest = &rest[start + value.len()..];
    }
    RawValue::from_string(result + rest).expect("a string in place of a string or a number is still JSON")
}

/// What is to stand for one string or number, if it has one of `contacts`.
fn erased_from_value(value: &str, contacts: &Contacts) -> Option<String> {
    let nothing_left = json::to_string(&ERASED);
    if !value.starts_with('"') {
        let number = Decimal::from_str_exact(value).or_else(|_| Decimal::from_scientific(value)).ok()?;
        return contacts.numbers.contains(&number.normalize().to_string()).then_some(nothing_left);
    }
    match serde_json::from_str::<String>(value) {
        Ok(mut text) if contacts.are_in(&text) => {
            contacts.erase_from(&mut text);
            Some(json::to_string(&text))
        }
        Ok(_) => None,
        // Half of a surrogate pair is JSON, but no text. So the rest of such a string cannot be written again.
        Err(_) => contacts.are_in(value).then_some(nothing_left),
    }
}
