//! Bounds on text that comes from outside.

use std::{borrow::Cow, fmt::Display};

use icu_normalizer::ComposingNormalizerBorrowed;
use strum::VariantArray;

/// The most bytes kept of a provider's free text.
pub const MAX_TEXT_BYTES: usize = 200;
/// The most bytes in a reference: room for 255 characters of any script.
pub const MAX_REFERENCE_BYTES: usize = 1024;

/// `text` cut to `max_bytes`, with a space for each control character so that it cannot drive a terminal.
pub fn tidy(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].replace(char::is_control, " ")
}

/// `text` without the spaces and control characters at its ends. Gateways pad fixed-width fields with either.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c.is_control())
}

/// Whether `c` shows nothing itself, and can hide or reorder the text around it. Joiners, which scripts need, are not.
fn is_hidden(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
    )
}

/// `text` with each control or hidden character but a line break or a tab written out, as `\u202e`. JSON reads that as
/// the character itself, so a line of JSON keeps its meaning.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| is_hidden(c) || (c.is_control() && !matches!(c, '\n' | '\t'));
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let written = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.replace("\r\n", "\n").chars().map(written).collect::<String>().into()
}

/// What a person typed or pasted, without the hidden characters and the space that can come with it.
pub fn as_meant(typed: &str) -> String {
    tidy(&typed.replace(is_hidden, ""), MAX_REFERENCE_BYTES).trim().to_owned()
}

/// A value quoted short enough for an error message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", tidy(text, 40))
}

/// What is left of a reference however it is typed: its letters and digits, in NFKC and in lower case.
pub fn plain_form(reference: &str) -> String {
    let normal = ComposingNormalizerBorrowed::new_nfkc().normalize(reference);
    normal.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Whether `text` is one or more ASCII digits.
pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// At most `most` of the Latin letters and digits in `text`, without accents, and with single spaces between its words.
pub fn plain_words(text: &str, most: usize) -> String {
    let mut plain = icu_normalizer::DecomposingNormalizerBorrowed::new_nfkd().normalize(text).into_owned();
    plain.retain(|c| !('\u{300}'..='\u{36f}').contains(&c));
    let words: Vec<&str> =
        plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut plain = words.join(" ");
    plain.truncate(most);
    plain.trim_end().to_owned()
}

/// Whether `text` is exactly so many hex digits, in lower case.
pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The variant that `word` names. The error lists the words that there are.
pub fn variant<T: VariantArray + Display + Copy>(word: &str) -> Result<T, String> {
    T::VARIANTS.iter().copied().find(|variant| variant.to_string() == word).ok_or_else(|| {
        let words: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        format!(
            "{} is not known; use {}",
            quoted(word),
            words.join(if words.len() == 2 { " or " } else { ", " })
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_drive_a_terminal_or_turn_text_round_is_written_out() {
        assert_eq!(visible("a\u{202e}b\u{1b}[2J\u{9b}\r"), r"a\u202eb\u001b[2J\u009b\u000d");
        assert_eq!(visible("Ɛfua\t👩\u{200d}💻\r\nعربي"), "Ɛfua\t👩\u{200d}💻\nعربي");
    }

    #[test]
    fn json_means_the_same_once_it_is_visible() {
        let text = "a\u{202e}\u{2028}\u{7f}\r\n";
        assert_eq!(serde_json::from_str::<String>(&visible(&crate::json::to_string(&text))).unwrap(), text);
    }

    #[test]
    fn a_plain_form_has_only_letters_and_digits() {
        let typed = ["INV-1042", " inv 10.42", "ＩＮＶ＃１０４２", "Ord_E\u{301}a", "طلب ٧", "#✓"];
        assert_eq!(typed.map(plain_form), ["inv1042", "inv1042", "inv1042", "ordéa", "طلب٧", ""]);
    }

    #[test]
    fn a_pasted_number_loses_its_direction_marks() {
        assert_eq!(as_meant(" \u{202a}024 000 0001\u{202c}\u{a0}\n"), "024 000 0001");
    }
}
