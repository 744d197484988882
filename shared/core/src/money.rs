//! Amounts, as whole numbers of a currency's ISO 4217 minor unit.

use std::{fmt, str::FromStr};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::text::quoted;

/// The largest amount. It is below 2^53, so every JSON reader gets it exactly.
pub const MAX_MINOR: i64 = 999_999_999_999_999;

/// An ISO 4217 currency that has a minor unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub struct Currency(iso_currency::Currency);

/// Why text is not an amount of money.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidMoney {
    /// The currency is unknown.
    #[error("{} is not an ISO 4217 currency", quoted(.0))]
    Currency(String),
    /// It is not plain decimal digits.
    #[error("{} is not a number; write digits with a point for decimals, such as 1250.50", quoted(.0))]
    NotANumber(String),
    /// It is below zero.
    #[error("{} is negative", quoted(.0))]
    Negative(String),
    /// It holds a fraction of the minor unit.
    #[error("{} is too precise for {}, which has {} decimals", quoted(.0), .1, .1.decimals())]
    TooPrecise(String, Currency),
    /// It is over [`MAX_MINOR`].
    #[error("{} is too large", quoted(.0))]
    TooLarge(String),
}

impl Currency {
    /// The Ghana cedi.
    pub const GHS: Self = Self(iso_currency::Currency::GHS);
    /// The Kenyan shilling.
    pub const KES: Self = Self(iso_currency::Currency::KES);

    /// The three capital letters.
    pub fn code(self) -> &'static str {
        self.0.code()
    }

    /// How many decimal places the minor unit has.
    pub fn decimals(self) -> u32 {
        self.0.exponent().map_or(0, u32::from)
    }

    /// How many minor units make one whole unit, such as 100 cents for a shilling.
    pub fn whole_unit_minor(self) -> i64 {
        10_i64.pow(self.decimals())
    }

    /// `minor` in major units, with all of this currency's decimals: `42.50`.
    pub fn format(self, minor: impl Into<i128>) -> String {
        Decimal::from_i128_with_scale(minor.into(), self.decimals()).to_string()
    }
}

impl FromStr for Currency {
    type Err = InvalidMoney;

    fn from_str(text: &str) -> Result<Self, InvalidMoney> {
        iso_currency::Currency::from_code(&text.trim().to_ascii_uppercase())
            .filter(|currency| currency.exponent().is_some())
            .map(Self)
            .ok_or_else(|| InvalidMoney::Currency(text.to_owned()))
    }
}

impl TryFrom<String> for Currency {
    type Error = InvalidMoney;

    fn try_from(text: String) -> Result<Self, InvalidMoney> {
        text.parse()
    }
}

impl From<Currency> for &'static str {
    fn from(currency: Currency) -> Self {
        currency.code()
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

/// What one unit of a provider's amount is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A whole cedi, naira or franc.
    #[default]
    Major,
    /// The ISO 4217 minor unit.
    Minor,
    /// A hundredth of the major unit, even in a currency without decimals.
    Hundredths,
}

/// An amount in a currency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money {
    /// How many minor units.
    pub minor: i64,
    /// Of which currency.
    pub currency: Currency,
}

impl Money {
    /// Whether it has no part of a unit, such as cents.
    pub fn is_whole(self) -> bool {
        self.minor % self.currency.whole_unit_minor() == 0
    }

    /// The least whole number of units that is no less.
    pub fn rounded_up(self) -> Self {
        let unit = self.currency.whole_unit_minor();
        Self { minor: (self.minor + unit - 1) / unit * unit, ..self }
    }

    /// It as a decimal in `unit`, with no zero after the last digit that counts: `42.5`.
    pub fn written_in(self, unit: Unit) -> String {
        let major = Decimal::from_i128_with_scale(self.minor.into(), self.currency.decimals());
        let value = match unit {
            Unit::Major => major,
            Unit::Minor => self.minor.into(),
            Unit::Hundredths => major * Decimal::ONE_HUNDRED,
        };
        value.normalize().to_string()
    }

    /// Reads decimal text exactly. What does not fit is refused, never rounded.
    pub fn parse(text: &str, currency: Currency, unit: Unit) -> Result<Self, InvalidMoney> {
        Self::parse_cutting(text, currency, unit, 0)
    }

    /// Reads a provider's amount. Providers count in hundredths even where a currency has no decimals, so that a
    /// fee passed on to the payer can leave part of a franc. That part is cut off; anything finer is refused.
    pub fn parse_reported(text: &str, currency: Currency, unit: Unit) -> Result<Self, InvalidMoney> {
        let spare_digits = if unit == Unit::Minor { 0 } else { 2_u32.saturating_sub(currency.decimals()) };
        Self::parse_cutting(text, currency, unit, spare_digits)
    }

    /// Reads decimal text, cutting off up to `spare_digits` that are finer than the minor unit.
    pub(crate) fn parse_cutting(
        text: &str,
        currency: Currency,
        unit: Unit,
        spare_digits: u32,
    ) -> Result<Self, InvalidMoney> {
        let text = text.trim();
        let not_a_number = || InvalidMoney::NotANumber(text.to_owned());
        let too_large = || InvalidMoney::TooLarge(text.to_owned());

        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (number, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| not_a_number())?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction}");
        if !crate::text::is_digits(&digits) {
            return Err(not_a_number());
        }
        let significant = digits.trim_end_matches('0');
        if significant.is_empty() {
            return Ok(Self { minor: 0, currency });
        }
        if unsigned != text {
            return Err(InvalidMoney::Negative(text.to_owned()));
        }

        let decimals = i64::from(currency.decimals());
        let unit_power = match unit {
            Unit::Major => decimals,
            Unit::Minor => 0,
            Unit::Hundredths => decimals - 2,
        };
        let power = whole.len() as i64 - significant.len() as i64 + i64::from(exponent) + unit_power;
        if -power > i64::from(spare_digits) {
            return Err(InvalidMoney::TooPrecise(text.to_owned(), currency));
        }
        let cut = usize::try_from(-power).unwrap_or(0);
        let significant = format!("0{}", &significant[..significant.len().saturating_sub(cut)]);
        let scale = u32::try_from(power.max(0)).ok().and_then(|power| 10_i64.checked_pow(power));
        let minor = significant.parse::<i64>().ok().zip(scale).and_then(|(n, scale)| n.checked_mul(scale));
        Ok(Self { minor: minor.filter(|&minor| minor <= MAX_MINOR).ok_or_else(too_large)?, currency })
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.currency, self.currency.format(self.minor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minor(text: &str, currency: &str, unit: Unit) -> Result<i64, String> {
        Money::parse(text, currency.parse().unwrap(), unit)
            .map(|money| money.minor)
            .map_err(|e| e.to_string())
    }

    #[test]
    fn amounts_are_read_exactly() {
        for (text, expected) in [
            ("19.99", 1999),
            ("10.5", 1050),
            ("10.500", 1050),
            ("10", 1000),
            (".5", 50),
            ("4.25e1", 4250),
            ("0.00", 0),
            ("0.07", 7),
            ("9999999999999.99", MAX_MINOR),
        ] {
            assert_eq!(minor(text, "GHS", Unit::Major), Ok(expected), "{text}");
        }
        assert_eq!(minor("50000", "xof", Unit::Hundredths), Ok(500));
        assert_eq!(minor("1500", "KWD", Unit::Minor), Ok(1500));
    }

    #[test]
    fn amounts_that_do_not_fit_are_refused_by_name() {
        for (text, currency, unit, cause) in [
            ("-1", "GHS", Unit::Major, "negative"),
            ("10.505", "GHS", Unit::Major, "too precise"),
            ("1.0000000000000000000000000000000000001", "GHS", Unit::Major, "too precise"),
            ("50050", "XOF", Unit::Hundredths, "too precise"),
            ("1.5", "GHS", Unit::Minor, "too precise"),
            ("10000000000000", "GHS", Unit::Major, "too large"),
            ("1e400", "GHS", Unit::Major, "too large"),
            ("1,250.50", "GHS", Unit::Major, "not a number"),
            ("NaN", "GHS", Unit::Major, "not a number"),
            ("", "GHS", Unit::Major, "not a number"),
        ] {
            assert!(minor(text, currency, unit).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn part_of_a_franc_in_a_provider_s_amount_is_cut_off() {
        for (text, currency, unit, expected) in [
            ("101989", "XOF", Unit::Hundredths, Some(1019)),
            ("1500.5", "XAF", Unit::Major, Some(1500)),
            ("0.07", "UGX", Unit::Major, Some(0)),
            ("1500.505", "XAF", Unit::Major, None),
            ("1500.5", "XAF", Unit::Minor, None),
            ("10.505", "GHS", Unit::Major, None),
        ] {
            let money = Money::parse_reported(text, currency.parse().unwrap(), unit);
            assert_eq!(money.ok().map(|money| money.minor), expected, "{text}");
        }
    }

    #[test]
    fn amounts_are_written_with_their_currency_s_decimals() {
        assert_eq!(Currency::GHS.format(4250), "42.50");
        assert_eq!(Currency::GHS.format(-5), "-0.05");
        assert_eq!("XOF".parse::<Currency>().unwrap().format(500), "500");
    }
}
