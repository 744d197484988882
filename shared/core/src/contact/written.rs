//! Finding what could be a phone number in a text, however a person or a program has written it.

use std::ops::{Range, RangeInclusive};

use crate::phone;

/// From the shortest national number to the longest international one, with its `00`.
const DIGITS_IN_A_NUMBER: RangeInclusive<usize> = 7..=17;
/// The most characters between two of a number's digits, as in `(024) - 000`.
const LONGEST_GAP: usize = 4;
const LONGEST_CALLING_CODE: usize = 3;

/// Digits that could be one phone number.
pub(super) struct Number {
    pub digits: String,
    /// Where it is written, with its plus sign.
    pub place: Range<usize>,
}

/// One character as its reader gets it, and where it is written.
struct Character {
    value: char,
    place: Range<usize>,
}

/// Digits with nothing between them.
struct Group {
    digits: String,
    place: Range<usize>,
    /// What stands between it and the group before, if that could be the punctuation of one number.
    gap: Option<String>,
    /// Where the plus sign before it begins.
    plus_at: Option<usize>,
}

/// Whether `%20` is read as a space, or as three characters.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Percent {
    Escapes,
    IsItself,
}

/// Every number that `text` could hold. They overlap where it is not clear at which digit one ends.
pub(super) fn numbers_in(text: &str) -> Vec<Number> {
    let mut numbers = numbers_among(&characters(text, Percent::IsItself));
    // Nothing tells a form from a sentence about 100%, so it is read as both.
    if text.contains('%') {
        numbers.extend(numbers_among(&characters(text, Percent::Escapes)));
    }
    numbers
}

fn numbers_among(characters: &[Character]) -> Vec<Number> {
    let groups = without_decimals(groups(characters));
    let mut numbers = Vec::new();
    for (index, first) in groups.iter().enumerate() {
        if index > 0 && follows_calling_code(first, &groups[index - 1]) {
            continue;
        }
        let later = groups[index + 1..].iter().take_while(|group| group.gap.is_some());
        let (start, mut digits) = (first.plus_at.unwrap_or(first.place.start), String::new());
        for group in [first].into_iter().chain(later) {
            digits += &group.digits;
            if digits.len() > *DIGITS_IN_A_NUMBER.end() {
                break;
            }
            if DIGITS_IN_A_NUMBER.contains(&digits.len()) {
                numbers.push(Number { digits: digits.clone(), place: start..group.place.end });
            }
        }
    }
    numbers
}

/// What follows `+254` is no number by itself, although a payer in another country may have the same digits.
fn follows_calling_code(group: &Group, before: &Group) -> bool {
    let is_code = before.plus_at.is_some() && before.digits.len() <= LONGEST_CALLING_CODE;
    // In a form a plus sign is a space, so what looks like a code may be a count before a national number.
    is_code && group.gap.is_some() && group.plus_at.is_none() && !group.digits.starts_with('0')
}

/// `groups` without those of a quantity such as `5.240000001`. A program that takes a phone number for a quantity
/// writes `233240000001.0`, so a whole one stays.
fn without_decimals(groups: Vec<Group>) -> Vec<Group> {
    let follows_point = |group: &Group| group.gap.as_deref() == Some(".");
    let mut kept: Vec<Group> = Vec::new();
    let mut groups = groups.into_iter().peekable();
    while let Some(group) = groups.next() {
        let has_leading_zero = group.digits.len() > 1 && group.digits.starts_with('0');
        let could_be_whole_part = group.gap.is_none() && group.plus_at.is_none() && !has_leading_zero;
        let Some(fraction) = groups.next_if(|next| could_be_whole_part && follows_point(next)) else {
            kept.push(group);
            continue;
        };
        if groups.peek().is_some_and(follows_point) {
            kept.extend([group, fraction]);
            continue;
        }
        if fraction.digits.bytes().all(|digit| digit == b'0') {
            kept.push(Group { place: group.place.start..fraction.place.end, ..group });
        }
        if let Some(next) = groups.peek_mut() {
            next.gap = None;
        }
    }
    kept
}

fn groups(characters: &[Character]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut gap: &[Character] = &[];
    for run in characters.chunk_by(|a, b| digit(a.value).is_some() == digit(b.value).is_some()) {
        let digits: String = run.iter().filter_map(|character| digit(character.value)).collect();
        if digits.is_empty() {
            gap = run;
            continue;
        }
        let joins =
            !groups.is_empty() && gap.len() <= LONGEST_GAP && gap.iter().all(|c| is_punctuation(c.value));
        groups.push(Group {
            digits,
            place: run[0].place.start..run[run.len() - 1].place.end,
            gap: joins.then(|| gap.iter().map(|character| character.value).collect()),
            plus_at: gap.last().filter(|last| last.value == '+').map(|plus| plus.place.start),
        });
    }
    groups
}

/// In a form, a plus sign is a space. A line break ends a number.
fn is_punctuation(c: char) -> bool {
    c == '+' || (phone::is_punctuation(c) && !matches!(c, '\n' | '\r'))
}

/// The ASCII digit for one in Latin, Arabic, Persian or full-width script.
fn digit(c: char) -> Option<char> {
    let value = |zero: char| u32::from(c).checked_sub(zero.into()).filter(|&value| value < 10);
    char::from_digit(['0', '\u{660}', '\u{6f0}', '\u{ff10}'].into_iter().find_map(value)?, 10)
}

fn characters(text: &str, percent: Percent) -> Vec<Character> {
    let (mut characters, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let escaped = match first {
            '\\' => Some(json_escape(&text[at..])),
            '%' if percent == Percent::Escapes => percent_escape(&text[at..]),
            _ => None,
        };
        let (value, length) = escaped.unwrap_or((first, first.len_utf8()));
        characters.push(Character { value, place: at..at + length });
        at += length;
    }
    characters
}

/// The character that `text` begins with, and how long its escape is. JSON inside JSON has several backslashes.
fn json_escape(text: &str) -> (char, usize) {
    let rest = text.trim_start_matches('\\');
    let backslashes = text.len() - rest.len();
    let code = rest.strip_prefix('u').and_then(|code| u32::from_str_radix(code.get(..4)?, 16).ok());
    match code {
        Some(code) => (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), backslashes + 5),
        None if rest.starts_with('/') => ('/', backslashes + 1),
        None if rest.starts_with('t') => ('\t', backslashes + 1),
        None => ('\\', backslashes),
    }
}

/// The same for a URL or a form, where each of a character's bytes has an escape.
fn percent_escape(text: &str) -> Option<(char, usize)> {
    let mut bytes = Vec::new();
    for start in [0, 3, 6, 9] {
        bytes.push(u8::from_str_radix(text.get(start..start + 3)?.strip_prefix('%')?, 16).ok()?);
        if let Ok(character) = str::from_utf8(&bytes) {
            return Some((character.chars().next()?, start + 3));
        }
    }
    None
}
