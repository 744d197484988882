//! Finding one payer's phone number and e-mail address in any text, in order to erase them.

use std::{collections::BTreeSet, ops::Range};

use sha2::{Digest, Sha256};

use crate::{mask, payment::Payer, phone};

/// What stands in the place of a number or an address.
pub const ERASED: &str = "[erased]";
/// What can stand between a number's digits. In a form, a plus sign is a space.
const PUNCTUATION: &[u8] = b" -.()+";
/// A mark holds only this much of a number: enough to know it again, and not enough to call it.
const MARKED_DIGITS: usize = 8;
const MAX_MARKS: usize = 1000;

/// A payer's numbers and addresses, in each way that they can be written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contacts {
    /// Digits only.
    numbers: BTreeSet<String>,
    /// In lower case.
    addresses: BTreeSet<String>,
}

/// A hash by which an erased number or address is known when it comes again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub String);

impl Mark {
    fn of(text: &str) -> Self {
        Self(hex::encode(&Sha256::digest(text)[..16]))
    }

    fn of_number(digits: &str) -> Self {
        Self::of(&digits[digits.len().saturating_sub(MARKED_DIGITS)..])
    }

    /// The marks of everything in `text` that could be a number or an address.
    pub fn all_in(text: &str) -> Vec<Self> {
        let text = text.to_lowercase().replace("%40", "@").replace("\\u0040", "@");
        let words = text.split(|c: char| c != '@' && !is_in_address(c)).filter(|word| word.contains('@'));
        let addresses = words.map(|word| Self::of(word.trim_matches('.')));
        let runs =
            text.split(|c: char| !c.is_ascii_digit() && !PUNCTUATION.iter().any(|&own| c == char::from(own)));
        let digits = runs.map(|run| run.replace(|c: char| !c.is_ascii_digit(), ""));
        let numbers =
            digits.filter(|digits| (7..=17).contains(&digits.len())).map(|digits| Self::of_number(&digits));
        addresses.chain(numbers).take(MAX_MARKS).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Contacts {
    /// Adds a number in E.164, in the ways that have its calling code.
    pub fn add_number(&mut self, e164: &str) {
        let digits = e164.trim_start_matches('+');
        self.numbers.extend([digits.to_owned(), format!("00{digits}")]);
        self.numbers.extend(phone::split(e164).map(|(code, rest)| format!("{code}0{rest}")));
    }

    /// Adds the same number as it is written at home, which a payer in another country can have too.
    pub fn add_national_number(&mut self, e164: &str) {
        if let Some((_, rest)) = phone::split(e164) {
            self.numbers.extend([rest.to_owned(), format!("0{rest}")]);
        }
    }

    /// Adds an e-mail address.
    pub fn add_address(&mut self, address: &str) {
        let address = address.trim().to_ascii_lowercase();
        if address.contains('@') {
            self.addresses.extend([address.replace('@', "%40"), address.replace('@', "\\u0040"), address]);
        }
    }

    /// Whether `payer` has one of them.
    pub fn are_of(&self, payer: &Payer) -> bool {
        [&payer.phone, &payer.email].into_iter().flatten().any(|text| self.are_in(text))
    }

    /// These, and whatever else is known of `payer` if that is the same person.
    pub fn with(&self, payer: &Payer) -> Self {
        let mut all = self.clone();
        if self.are_of(payer) {
            if let Some(number) = &payer.phone {
                all.add_number(number);
                all.add_national_number(number);
            }
            all.add_address(payer.email.as_deref().unwrap_or_default());
        }
        all
    }

    /// Whether `text` has one of them.
    pub fn are_in(&self, text: &str) -> bool {
        !self.places_in(text).is_empty()
    }

    /// Whether `id` has one of them, even run together with other digits.
    pub fn are_part_of(&self, id: &str) -> bool {
        self.are_in(id) || self.numbers.iter().any(|number| id.contains(number))
    }

    /// Takes them out of `text`.
    pub fn erase_from(&self, text: &mut String) {
        *text = mask::replace(text, self.places_in(text), |_| ERASED);
    }

    /// The same for JSON, where a number can stand outside any string.
    pub(crate) fn erased_from_json(&self, json: &str) -> String {
        let is_in_string =
            |at: usize| json[..at].replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
        mask::replace(json, self.places_in(json), |at| if is_in_string(at) { ERASED } else { "\"[erased]\"" })
    }

    /// Their marks.
    pub fn marks(&self) -> Vec<Mark> {
        let addresses = self
            .addresses
            .iter()
            .filter(|address| address.contains('@'))
            .map(|address| Mark::of(&address.to_lowercase()));
        let marks: BTreeSet<Mark> =
            addresses.chain(self.numbers.iter().map(|number| Mark::of_number(number))).collect();
        marks.into_iter().collect()
    }

    fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let (lower, bytes) = (text.to_ascii_lowercase(), text.as_bytes());
        let addresses = self.addresses.iter().flat_map(|address| lower.match_indices(address));
        let mut places: Vec<_> = addresses.map(|(at, found)| at..at + found.len()).collect();
        places.retain(|place| is_whole_address(text, place));
        let begins_run =
            |&at: &usize| bytes[at].is_ascii_digit() && (at == 0 || !bytes[at - 1].is_ascii_digit());
        for start in (0..bytes.len()).filter(begins_run) {
            let end = self.numbers.iter().filter_map(|number| end_of_number(bytes, start, number)).max();
            let sign = usize::from(text[..start].ends_with('+'));
            places.extend(end.map(|end| start - sign..end));
        }
        places
    }
}

fn is_in_address(c: char) -> bool {
    c.is_alphanumeric() || "._+-'".contains(c)
}

/// Whether the address at `place` is not part of a longer one.
fn is_whole_address(text: &str, place: &Range<usize>) -> bool {
    let before = text[..place.start].trim_end_matches('\'');
    let follows_escape = ["\\n", "\\t", "%20"].iter().any(|escape| before.ends_with(escape));
    let goes_on = text[place.end..].trim_start_matches(['.', '-']).starts_with(char::is_alphanumeric);
    (follows_escape || !before.ends_with(is_in_address)) && !goes_on
}

/// Where `number` ends, if it is written from `start` on with any punctuation, and no digit follows it.
fn end_of_number(text: &[u8], start: usize, number: &str) -> Option<usize> {
    let mut at = start;
    for digit in number.bytes() {
        at += text[at..].iter().take(2).take_while(|byte| PUNCTUATION.contains(byte)).count();
        at = (text.get(at) == Some(&digit)).then_some(at + 1)?;
    }
    text.get(at).is_none_or(|next| !next.is_ascii_digit()).then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ama() -> Contacts {
        let mut contacts = Contacts::default();
        contacts.add_number("+233240000001");
        contacts.add_national_number("+233240000001");
        contacts.add_address("Ama@example.com");
        contacts
    }

    #[test]
    fn a_number_or_an_address_is_erased_and_known_again_however_it_is_written() {
        for written in [
            "+233240000001",
            "233240000001",
            "00233240000001",
            "0240000001",
            "240000001",
            "+233 (0)24 000-0001",
            "024.000.0001",
            "AMA@Example.com",
            "ama%40example.com",
        ] {
            let mut text = format!("é={written}, b");
            assert!(Mark::all_in(&text).iter().any(|mark| ama().marks().contains(mark)), "{written}");
            ama().erase_from(&mut text);
            assert_eq!(text, "é=[erased], b");
        }
    }

    #[test]
    fn somebody_else_s_is_left_alone() {
        for other in [
            "+254240000001",
            "02400000012",
            "1240000001",
            "mama@example.com",
            "k.ama@example.com",
            "ama@example.com.gh",
        ] {
            assert!(!ama().are_in(other), "{other}");
        }
    }

    #[test]
    fn json_stays_json() {
        let json = r#"{"a":"\\","b":233240000001,"c":"\"024 000 0001\" or\nama@example.com."}"#;
        assert_eq!(
            ama().erased_from_json(json),
            r#"{"a":"\\","b":"[erased]","c":"\"[erased]\" or\n[erased]."}"#
        );
    }
}
