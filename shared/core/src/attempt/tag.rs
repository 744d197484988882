//! The names under which a provider knows an attempt.
//!
//! Each is a hash of the mode, the source, the order's reference and the shop's key. So a repeat gives the provider the
//! same name even after the table was restored, and no order's reference has to fit a provider's rules.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::IdempotencyKey;
use crate::{AttemptId, Mode, Reference, SourceName, text};

const PREFIX: &str = "sk";
const ID_DIGITS: usize = 18;
const CHECK_DIGITS: usize = 8;

/// What a provider is given in the place of the shop's reference: 28 letters and digits. It begins with the attempt's
/// id, so a report that repeats it leads to the attempt without an index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag(String);

impl Tag {
    /// How many characters each has.
    pub const LENGTH: usize = PREFIX.len() + ID_DIGITS + CHECK_DIGITS;

    /// That of the attempt which `key` makes for this order at this source.
    pub fn of(mode: Mode, source: &SourceName, reference: &Reference, key: &IdempotencyKey) -> Self {
        let id = key.attempt_id(mode);
        let check = key.hash(&format!("tag\n{mode}\n{source}\n{reference}"));
        Self(format!("{PREFIX}{}{}", id.as_str().trim_start_matches("att_"), &check[..CHECK_DIGITS]))
    }

    /// `text` as one, if it has that form in any letter case.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        text::is_hex(text.strip_prefix(PREFIX)?, ID_DIGITS + CHECK_DIGITS).then_some(Self(text))
    }

    /// The attempt that has it, if any has.
    pub fn attempt_id(&self) -> AttemptId {
        format!("att_{}", &self.0[PREFIX.len()..][..ID_DIGITS]).parse().expect("a tag begins with an id")
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Sixteen bytes that only it gives, for a provider that wants a UUID.
    pub fn bytes(&self) -> [u8; 16] {
        *Sha256::digest(&self.0).first_chunk().expect("a digest has 32 bytes")
    }

    /// Its short form.
    pub fn account_number(&self) -> AccountNumber {
        let symbols = self.bytes().map(|byte| char::from(SYMBOLS[usize::from(byte) % SYMBOLS.len()]));
        AccountNumber(format!("SK{}", String::from_iter(&symbols[..SHORT_SYMBOLS])))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// None of them is easily taken for another.
const SYMBOLS: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const SHORT_SYMBOLS: usize = 10;

/// A [`Tag`] for a provider that has room for only 12 characters. Only an index leads from it to its attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AccountNumber(String);

impl AccountNumber {
    /// `text` as one, if it has that form in any letter case.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let rest = text.strip_prefix("SK")?;
        (rest.len() == SHORT_SYMBOLS && rest.bytes().all(|byte| SYMBOLS.contains(&byte)))
            .then_some(Self(text))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tag(mode: Mode, source: &str, reference: &str, key: &str) -> Tag {
        Tag::of(mode, &source.parse().unwrap(), &reference.parse().unwrap(), &key.parse().unwrap())
    }

    /// A provider recognises a repeat by these, so no later version may make others.
    #[test]
    fn the_names_of_an_attempt_never_change() {
        let tag = tag(Mode::Live, "momo", "order-77", "key-1");
        assert_eq!(tag.as_str(), "sk1d857766367ac173760c626c1e");
        assert_eq!(tag.attempt_id().as_str(), "att_1d857766367ac17376");
        assert_eq!(tag.account_number().as_str(), "SKHD56P5E6DR");
        assert_eq!(Tag::read(&tag.as_str().to_uppercase()), Some(tag.clone()));
        assert_eq!(AccountNumber::read(&tag.account_number().0.to_lowercase()), Some(tag.account_number()));
    }

    #[test]
    fn a_key_gives_another_tag_for_another_mode_source_or_order() {
        let usual = tag(Mode::Live, "momo", "a", "k");
        for other in [
            tag(Mode::Test, "momo", "a", "k"),
            tag(Mode::Live, "wave", "a", "k"),
            tag(Mode::Live, "momo", "b", "k"),
            tag(Mode::Live, "momo", "a", "K"),
        ] {
            assert_ne!(other, usual);
            assert_ne!(other.account_number(), usual.account_number());
        }
    }
}
