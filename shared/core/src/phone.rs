//! Phone numbers, in E.164.

use std::{collections::BTreeSet, fmt, str::FromStr};

use crate::{
    money::Currency,
    text::{self, is_digits},
};

/// How one country numbers its mobile phones.
struct Plan {
    country: &'static str,
    /// Its calling code.
    code: &'static str,
    /// How many digits can follow that.
    lengths: &'static [usize],
    zero: Zero,
}

/// What becomes of a national number's first 0 after the calling code.
#[derive(PartialEq, Eq)]
enum Zero {
    Dropped,
    Kept,
    /// Mobile numbers have none.
    Unused,
}

static PLANS: &[Plan] = &include!("phone_plans.in");

impl Plan {
    /// The number that has these digits after its calling code. New ranges open all the time, so only its length counts.
    fn number(&self, digits: &str) -> Option<String> {
        let fits =
            self.lengths.contains(&digits.len()) && (self.zero == Zero::Kept || !digits.starts_with('0'));
        fits.then(|| format!("+{}{digits}", self.code))
    }

    /// A number as it is said in this country. A short one can also have its calling code and no plus sign.
    fn national(&self, digits: &str) -> Option<String> {
        // Gabon keeps the 0 of its old numbers, and drops that of its new ones.
        let without_zero = digits.strip_prefix('0').filter(|_| self.zero != Zero::Unused);
        [Some(digits), without_zero, digits.strip_prefix(self.code)]
            .into_iter()
            .find_map(|rest| self.number(rest?))
    }
}

/// A country, by which national numbers are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Country(iso_currency::Country);

/// Text that is no country's code.
#[derive(Debug, thiserror::Error)]
#[error("write a country's two letters, such as \"GH\" or \"KE\"")]
pub struct InvalidCountry;

impl FromStr for Country {
    type Err = InvalidCountry;

    fn from_str(text: &str) -> Result<Self, InvalidCountry> {
        let code = Some(text.trim().to_ascii_uppercase()).filter(|code| code.len() == 2);
        code.and_then(|code| code.parse().ok()).map(Self).ok_or(InvalidCountry)
    }
}

impl fmt::Display for Country {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Country {
    /// The African country whose own currency this is. Shared francs, dollars and euros say nothing of the payer.
    pub fn of(currency: Currency) -> Option<Self> {
        // Africa's calling codes begin with 2.
        let is_african = |country: &Self| country.plan().is_some_and(|plan| plan.code.starts_with('2'));
        currency.code()[..2].parse().ok().filter(is_african)
    }

    /// The digits after the plus sign of its numbers.
    pub fn calling_code(self) -> Option<&'static str> {
        self.plan().map(|plan| plan.code)
    }

    fn plan(self) -> Option<&'static Plan> {
        let country = self.to_string();
        PLANS.iter().find(|plan| plan.country == country)
    }
}

/// Whether people put `c` between a number's digits: any space or dash, a dot, a slash, a bracket, or something that
/// cannot be seen.
pub(crate) fn is_punctuation(c: char) -> bool {
    let is_dash = matches!(c, '-' | '_' | '\u{2010}'..='\u{2015}' | '\u{2212}');
    let is_unseen = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    c.is_whitespace() || is_dash || is_unseen || ".\u{b7}/()".contains(c)
}

/// A number without its punctuation.
enum Digits {
    /// They begin with a calling code.
    International(String),
    National(String),
}

impl Digits {
    fn read(text: &str) -> Option<Self> {
        // With its calling code, a number is longer than this. Without, it is no longer or begins with 0.
        const LONGEST_NATIONAL: usize = 10;
        let compact = text::as_meant(text).replace("(0)", "").replace(is_punctuation, "");
        let after_prefix = compact.strip_prefix('+').or_else(|| compact.strip_prefix("00"));
        let digits = after_prefix.unwrap_or(&compact).to_owned();
        let has_calling_code =
            after_prefix.is_some() || (digits.len() > LONGEST_NATIONAL && !digits.starts_with('0'));
        match digits.len() {
            _ if !is_digits(&digits) => None,
            8..=15 if has_calling_code && !digits.starts_with('0') => Some(Self::International(digits)),
            7..=15 if !has_calling_code => Some(Self::National(digits)),
            _ => None,
        }
    }
}

/// Takes out a 0 that was left after the calling code. Any other number stands, since it may be a landline.
fn international(digits: &str) -> String {
    let mut plans = PLANS.iter().filter(|plan| plan.zero == Zero::Dropped);
    let fixed = plans.find_map(|plan| plan.number(digits.strip_prefix(plan.code)?.strip_prefix('0')?));
    fixed.unwrap_or_else(|| format!("+{digits}"))
}

/// A number as a provider or a person writes it, in E.164. A national number such as `024 000 0001` needs a `home`.
pub fn e164(text: &str, home: Option<Country>) -> Option<String> {
    match Digits::read(text)? {
        Digits::International(digits) => Some(international(&digits)),
        Digits::National(digits) => home?.plan()?.national(&digits),
    }
}

/// The calling code of a number in E.164, and the digits that follow it.
pub fn split(e164: &str) -> Option<(&'static str, &str)> {
    let digits = e164.strip_prefix('+')?;
    PLANS.iter().find_map(|plan| Some((plan.code, digits.strip_prefix(plan.code)?)))
}

/// The same, if it has as many digits as a mobile number has in its country.
pub fn split_mobile(e164: &str) -> Option<(&'static str, &str)> {
    split(e164).filter(|(code, rest)| {
        is_digits(rest) && PLANS.iter().any(|plan| plan.code == *code && plan.number(rest).is_some())
    })
}

/// Every number, in E.164, that somebody who typed `text` can mean. `None` if it is no number anywhere.
pub fn readings(text: &str) -> Option<BTreeSet<String>> {
    let numbers: BTreeSet<String> = match Digits::read(text)? {
        Digits::International(digits) => [international(&digits)].into(),
        Digits::National(digits) => PLANS.iter().filter_map(|plan| plan.national(&digits)).collect(),
    };
    (!numbers.is_empty()).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mobile number of each country that the providers serve, as it is said there and in E.164.
    const NUMBERS: [(&str, &str, &str); 33] = [
        ("BF", "70 12 34 56", "+22670123456"),
        ("BJ", "01 97 12 34 56", "+2290197123456"),
        ("BW", "71 123 456", "+26771123456"),
        ("CD", "0991 234 567", "+243991234567"),
        ("CF", "70 01 23 45", "+23670012345"),
        ("CG", "06 123 4567", "+242061234567"),
        ("CI", "07 01 02 03 04", "+2250701020304"),
        ("CM", "6 71 23 45 67", "+237671234567"),
        ("EG", "010 0123 4567", "+201001234567"),
        ("ET", "091 123 4567", "+251911234567"),
        ("GA", "074 12 34 56", "+24174123456"),
        ("GH", "024 000 0001", "+233240000001"),
        ("GM", "301 2345", "+2203012345"),
        ("GN", "621 12 34 56", "+224621123456"),
        ("GW", "955 012 345", "+245955012345"),
        ("KE", "0712 345 678", "+254712345678"),
        ("LR", "077 012 3456", "+231770123456"),
        ("LS", "5012 3456", "+26650123456"),
        ("MG", "032 12 345 67", "+261321234567"),
        ("ML", "76 01 23 45", "+22376012345"),
        ("MW", "0991 23 45 67", "+265991234567"),
        ("MZ", "84 123 4567", "+258841234567"),
        ("NE", "96 12 34 56", "+22796123456"),
        ("NG", "0803 123 4567", "+2348031234567"),
        ("RW", "0788 123 456", "+250788123456"),
        ("SC", "2 810 123", "+2482810123"),
        ("SL", "076 123456", "+23276123456"),
        ("SN", "77 000 00 01", "+221770000001"),
        ("TD", "66 01 23 45", "+23566012345"),
        ("TZ", "0754 123 456", "+255754123456"),
        ("UG", "0772 123456", "+256772123456"),
        ("ZA", "071 123 4567", "+27711234567"),
        ("ZM", "097 1234567", "+260971234567"),
    ];

    #[test]
    fn a_national_number_is_read_by_its_country_and_found_without_one() {
        for (country, said, number) in NUMBERS {
            assert_eq!(e164(said, country.parse().ok()).as_deref(), Some(number), "{country}");
            assert_eq!(e164(number, None).as_deref(), Some(number), "{country}");
            assert!(readings(said).unwrap().contains(number), "{country}");
        }
        assert!(readings("07400 123456").unwrap().contains("+447400123456"));
    }

    #[test]
    fn a_number_with_a_short_calling_code_is_found_without_its_plus_sign() {
        assert!(readings("2482810123").unwrap().contains("+2482810123"));
    }

    #[test]
    fn one_number_has_one_form_however_it_is_typed() {
        for text in [
            "0240000001",
            "024 000 0001",
            "024-000-0001",
            "240000001",
            "233240000001",
            "+233 (0)24 000 0001",
            "+233 024 000 0001",
            "00233240000001",
        ] {
            assert_eq!(e164(text, "gh".parse().ok()).as_deref(), Some("+233240000001"), "{text}");
        }
        assert_eq!(e164("254712345678", "NG".parse().ok()).as_deref(), Some("+254712345678"));
        assert_eq!(e164("+39 06 1234 5678", None).as_deref(), Some("+390612345678"));
        assert_eq!(readings("254 712 345 678"), Some(["+254712345678".to_owned()].into()));
    }

    #[test]
    fn a_currency_names_a_country_only_if_it_is_one_african_country_s_own() {
        let country = |code: &str| Country::of(code.parse().unwrap()).map(|country| country.to_string());
        assert_eq!(["KES", "GHS", "ZAR"].map(country), ["KE", "GH", "ZA"].map(|code| Some(code.to_owned())));
        assert_eq!(["XOF", "XAF", "USD", "EUR", "GBP"].map(country), [const { None }; 5]);
    }

    #[test]
    fn what_is_no_number_of_a_known_country_is_not_guessed() {
        assert_eq!(e164("0701020304", None), None);
        assert_eq!(e164("0803 123 4567", "GH".parse().ok()), None);
        for text in ["024XXX0001", "2547 ***** 001", "1042", "", "+", "+0240000001"] {
            assert_eq!((e164(text, "GH".parse().ok()), readings(text)), (None, None), "{text}");
        }
        assert!(["", "K", "KEN", "ZZ"].iter().all(|code| code.parse::<Country>().is_err()));
    }
}
