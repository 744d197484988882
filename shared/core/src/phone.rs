//! Phone numbers, in E.164.

use crate::{money::Currency, text::is_digits};

/// The calling codes of Ghana and Nigeria, with the digits that follow each.
const NATIONAL_PLANS: [(&str, &str, usize); 2] = [("GHS", "233", 9), ("NGN", "234", 10)];

/// A number as a provider or a person writes it, in E.164; `None` if its country cannot be told.
///
/// A national number such as `024 000 0001` is taken as Ghanaian or Nigerian by its length, unless the payment's
/// `currency` is another country's.
pub fn e164(text: &str, currency: Option<Currency>) -> Option<String> {
    let compact = text.replace("(0)", "").replace(|c: char| c.is_whitespace() || "-.()".contains(c), "");
    let international = compact.strip_prefix('+').or_else(|| compact.strip_prefix("00"));
    let digits = international.unwrap_or(&compact);
    if !is_digits(digits) {
        return None;
    }
    for (local_currency, country, length) in NATIONAL_PLANS {
        let national = match digits.strip_prefix(country).filter(|rest| rest.len() >= length) {
            Some(rest) => rest,
            None if international.is_none() && currency.is_none_or(|c| c.code() == local_currency) => digits,
            None => continue,
        };
        let subscriber = national.strip_prefix('0').unwrap_or(national);
        if subscriber.len() == length {
            return Some(format!("+{country}{subscriber}"));
        }
    }
    let shortest = if international.is_some() { 8 } else { 11 };
    ((shortest..=15).contains(&digits.len()) && !digits.starts_with('0')).then(|| format!("+{digits}"))
}

#[cfg(test)]
mod tests {
    use super::*;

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
            assert_eq!(e164(text, None).as_deref(), Some("+233240000001"), "{text}");
        }
        assert_eq!(e164("0803 123 4567", None).as_deref(), Some("+2348031234567"));
        assert_eq!(e164("221770000001", None).as_deref(), Some("+221770000001"));
    }

    #[test]
    fn a_number_of_unknown_country_is_not_guessed() {
        assert_eq!(e164("0701020304", "XOF".parse().ok()), None);
        assert_eq!(e164("024XXX0001", None), None);
        assert_eq!(e164("1042", None), None);
    }
}
