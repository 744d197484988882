//! Bounds on text that comes from outside.

/// The most bytes kept of a provider's free text.
pub const MAX_TEXT_BYTES: usize = 200;
/// The most bytes in a reference: room for 255 characters of any script.
pub const MAX_REFERENCE_BYTES: usize = 1024;

/// `text` cut to `max_bytes`, with a space for each control character so that it cannot drive a terminal.
pub fn tidy(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].replace(char::is_control, " ")
}

/// A value quoted short enough for an error message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", tidy(text, 40))
}

/// Whether `text` is one or more ASCII digits.
pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The word by which an enum's variant is known in JSON.
pub fn word(variant: &impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// The variant that `word` names in JSON.
pub fn variant<T: serde::de::DeserializeOwned>(word: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(serde::de::value::StrDeserializer::new(word))
}
