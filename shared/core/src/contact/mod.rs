//! Finding one payer's phone number and e-mail address in any text, in order to erase them.

mod in_json;
mod mark;
mod written;

use std::{collections::BTreeSet, ops::Range};

use crate::{mask, observation::Observation, payment::Payer, phone};

pub(crate) use in_json::erased_from_json;
pub use mark::Mark;

/// What stands in the place of a number or an address.
pub const ERASED: &str = "[erased]";
/// Each costs a read of the table.
const MAX_POSSIBLE_SPELLINGS: usize = 1000;

/// A payer's numbers and addresses, in each way that they can be written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contacts {
    /// Digits only.
    numbers: BTreeSet<String>,
    /// In lower case.
    addresses: BTreeSet<String>,
}

/// Everything in `text` that could be one of some payer's [spellings](Contacts::spellings).
pub fn possible_spellings(text: &str) -> BTreeSet<String> {
    let lower = text.to_lowercase().replace("%40", "@").replace("\\u0040", "@");
    let words = lower.split(|c: char| c != '@' && !is_in_address(c)).filter(|word| word.contains('@'));
    let addresses = words.map(|word| word.trim_matches('.').to_owned());
    let numbers = written::numbers_in(text).into_iter().map(|number| number.digits);
    let mut spellings = BTreeSet::new();
    for spelling in addresses.chain(numbers) {
        if spellings.len() < MAX_POSSIBLE_SPELLINGS {
            spellings.insert(spelling);
        }
    }
    spellings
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

    /// Takes them out of what a provider says. Somebody else's details stay.
    pub fn erase_from_facts(&self, facts: &mut Observation) {
        if self.are_of(&Payer { phone: facts.phone.clone(), email: facts.email.clone(), name: None }) {
            (facts.phone, facts.email, facts.name) = (None, None, None);
        }
        facts.reason.iter_mut().for_each(|reason| self.erase_from(reason));
        if let Some(said) = &mut facts.callback_details {
            said.phone.take_if(|phone| self.are_in(phone));
        }
    }

    /// Each address in lower case, and the digits of each way to dial each number.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let addresses = self.addresses.iter().filter(|address| address.contains('@'));
        addresses.chain(&self.numbers).map(String::as_str)
    }

    /// Adds one such spelling.
    pub fn add_spelling(&mut self, spelling: &str) {
        if spelling.contains('@') {
            self.add_address(spelling);
        } else {
            self.numbers.insert(spelling.to_owned());
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty() && self.addresses.is_empty()
    }

    fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let addresses = self.addresses.iter().flat_map(|address| lower.match_indices(address));
        let mut places: Vec<_> = addresses.map(|(at, found)| at..at + found.len()).collect();
        places.retain(|place| is_whole_address(text, place));
        let numbers = written::numbers_in(text).into_iter();
        places.extend(numbers.filter(|found| self.numbers.contains(&found.digits)).map(|found| found.place));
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
            "+233.240000001",
            "233240000001.0",
            "+233 (24) - 000 - 0001",
            "024\u{200b}000\u{2009}0001",
            "٠٢٤٠٠٠٠٠٠١",
            "%2B233%20240000001",
            "AMA@Example.com",
            "ama%40example.com",
        ] {
            let mut text = format!("é={written}, b");
            let possible = possible_spellings(&text);
            assert!(ama().spellings().any(|spelling| possible.contains(spelling)), "{written}");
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
            "024\n0000001",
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
            erased_from_json(serde_json::from_str(json).unwrap(), &ama()).get(),
            r#"{"a":"\\","b":"[erased]","c":"\"[erased]\" or\n[erased]."}"#
        );
    }
}
