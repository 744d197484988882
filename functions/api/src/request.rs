//! Reading a call.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use sika_core::{
    Reference,
    json::Object,
    money::{Currency, Money, Unit},
    payment::Metadata,
    text,
};

use crate::refusal::{Refusal, bad, blank};

const MAX_METADATA_BYTES: usize = 8 * 1024;
/// What the history has room for.
const MAX_NOTE_BYTES: usize = 1000;

/// A JSON body that has only `fields`, each once. An amount that is misspelt, or repeated as null, would otherwise
/// switch the amount check off in silence. No body at all is one with no field.
pub(crate) fn body_with<'a>(body: &'a [u8], fields: &[&str]) -> Result<Object<'a>, Refusal> {
    let body = if body.trim_ascii().is_empty() { Object::default() } else { Object::parse(body)? };
    if let Some(unknown) = body.keys().find(|key| !fields.contains(key)) {
        return Err(bad(&text::tidy(unknown, 40), format!("unknown field; {}", advice(fields))));
    }
    if let Some(repeated) = body.repeated_key() {
        return Err(bad(repeated, "given twice"));
    }
    if let Some(padded) = body.keys().find(|key| is_padded_with_controls(&body, key)) {
        return Err(bad(padded, "must not begin or end with a control character"));
    }
    Ok(body)
}

fn advice(known: &[&str]) -> String {
    if known.is_empty() { "this call takes none".into() } else { format!("use {}", known.join(", ")) }
}

/// Reading a field drops such characters. From the shop they are a mistake that it should hear of.
fn is_padded_with_controls(body: &Object<'_>, key: &str) -> bool {
    let sent = body.raw(key).and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
    sent.is_some_and(|sent| sent.trim() != text::trimmed(&sent))
}

/// Refuses a field of `names` that is there and says nothing.
pub(crate) fn check_filled(body: &Object<'_>, names: &[&str]) -> Result<(), Refusal> {
    match names.iter().find(|name| body.raw(name).is_some() && body.text(name).is_none()) {
        Some(name) => Err(bad(name, "blank, or not a string or a number; leave it out if there is none")),
        None => Ok(()),
    }
}

/// What `parse` makes of a body's field `name`, if it has that field.
pub(crate) fn optional<T, E: std::fmt::Display>(
    body: &Object<'_>,
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Refusal> {
    check_filled(body, &[name])?;
    body.text(name).map(|text| parse(&text).map_err(|problem| bad(name, problem))).transpose()
}

/// A body's field `name`, which is true or false if it is there.
pub(crate) fn flag(body: &Object<'_>, name: &str) -> Result<Option<bool>, Refusal> {
    let read =
        |raw: &RawValue| serde_json::from_str(raw.get()).map_err(|_| bad(name, "must be true or false"));
    body.raw(name).map(read).transpose()
}

/// A body's `amount` or `amount_minor`.
pub(crate) fn amount(body: &Object<'_>, currency: Option<Currency>) -> Result<Option<Money>, Refusal> {
    check_filled(body, &["amount", "amount_minor"])?;
    let major = body.money("amount", currency, Unit::Major)?;
    let minor = body.money("amount_minor", currency, Unit::Minor)?;
    if major.zip(minor).is_some_and(|(major, minor)| major != minor) {
        return Err(bad("amount_minor", "differs from amount; send one of them"));
    }
    Ok(major.or(minor))
}

/// Refuses a body that has neither `amount` nor `amount_minor`.
pub(crate) fn check_has_amount(body: &Object<'_>) -> Result<(), Refusal> {
    match body.text("amount").or(body.text("amount_minor")) {
        Some(_) => Ok(()),
        None => Err(bad("amount", "missing; send amount or amount_minor")),
    }
}

/// A body's amount, which must be above 0.
pub(crate) fn positive_amount(body: &Object<'_>, currency: Currency) -> Result<Money, Refusal> {
    let money = amount(body, Some(currency))?.filter(|money| money.minor > 0);
    let field = if body.raw("amount").is_some() { "amount" } else { "amount_minor" };
    money.ok_or_else(|| bad(field, "must be above 0"))
}

/// The shop's reference, from a body or a path.
pub(crate) fn reference(text: &str) -> Result<Reference, Refusal> {
    if text.trim().is_empty() {
        return Err(blank("reference"));
    }
    text.parse().map_err(|rule| bad("reference", rule))
}

/// The reference that a body must have.
pub(crate) fn needed_reference(body: &Object<'_>) -> Result<Reference, Refusal> {
    reference(
        &body
            .text("reference")
            .ok_or_else(|| bad("reference", "missing, blank, or not a string or a number"))?,
    )
}

/// A person's note for the history, unless it is blank, or the rule that it breaks.
pub fn parse_note(text: &str) -> Result<Option<String>, String> {
    if text.len() > MAX_NOTE_BYTES {
        return Err(format!("over {MAX_NOTE_BYTES} bytes"));
    }
    Ok(Some(text.trim().to_owned()).filter(|note| !note.is_empty()))
}

/// A body's `note`.
pub(crate) fn note(body: &Object<'_>) -> Result<Option<String>, Refusal> {
    let Some(raw) = body.raw("note") else { return Ok(None) };
    let text: String = serde_json::from_str(raw.get()).map_err(|_| bad("note", "must be a string"))?;
    parse_note(&text).map_err(|rule| bad("note", rule))
}

/// A body's `metadata`.
pub(crate) fn metadata(body: &Object<'_>) -> Result<Option<Metadata>, Refusal> {
    let metadata = body.raw("metadata").map(Metadata::new);
    if metadata.as_ref().is_some_and(|metadata| metadata.as_str().len() > MAX_METADATA_BYTES) {
        return Err(bad("metadata", "over 8 KiB"));
    }
    Ok(metadata)
}

/// The parameters that say whose payment is wanted. A blank one is a caller's variable that was never set, and
/// ignoring it would answer with other people's payments. Any other blank parameter counts as left out.
const NEVER_BLANK: [&str; 5] =
    ["transaction_id", "reference", "provider_reference", "payer", "idempotency_key"];

/// The parameters of a query string that are not blank.
pub(crate) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// A misspelt filter would otherwise return every payment, as though each matched.
    pub(crate) fn parse(query: Option<&str>, known: &[&str]) -> Result<Self, Refusal> {
        let mut values = BTreeMap::new();
        for (name, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            if !known.contains(&&*name) {
                return Err(bad(&text::tidy(&name, 40), format!("unknown parameter; {}", advice(known))));
            }
            if value.trim().is_empty() {
                if NEVER_BLANK.contains(&&*name) {
                    return Err(blank(&name));
                }
            } else if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(bad(&name, "given twice"));
            }
        }
        Ok(Self(values))
    }

    pub(crate) fn read<T, E: std::fmt::Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Refusal> {
        self.0.get(name).map(|value| parse(value.trim()).map_err(|error| bad(name, error))).transpose()
    }
}
