//! Money and times, as each language writes them.

use maud::{Markup, html};
use sika_core::{Timestamp, money::Money};
use sika_settings::Language;

use crate::words::Words;

const NO_BREAK: &str = "\u{a0}";

/// `GHS 1,250.50` in English, and `1 250,50 GHS` in French. Only the CFA francs are not known by their codes.
pub(crate) fn money(money: Money, language: Language) -> String {
    let unit = match money.currency.code() {
        "XOF" => "F\u{a0}CFA",
        "XAF" => "FCFA",
        code => code,
    };
    let decimal = money.currency.format(money.minor);
    match language {
        Language::English => format!("{unit}{NO_BREAK}{}", number(&decimal, ",", ".")),
        Language::French => format!("{}{NO_BREAK}{unit}", number(&decimal, NO_BREAK, ",")),
    }
}

fn number(decimal: &str, between_thousands: &str, point: &str) -> String {
    let whole_digits = decimal.find('.').unwrap_or(decimal.len());
    let (whole, fraction) = decimal.split_at(whole_digits);
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(between_thousands) + &fraction.replace('.', point)
}

/// In UTC. The page's script puts it in the phone's own zone.
pub(crate) fn time(at: Timestamp, language: Language) -> Markup {
    let instant = jiff::Timestamp::from_millisecond(at.millis()).unwrap_or_default();
    let utc = jiff::tz::Offset::UTC.to_datetime(instant);
    let month = Words::of(language).months[usize::from(utc.month().unsigned_abs()) - 1];
    html! { time datetime=(at.to_the_second()) { (utc.day()) " " (month) (utc.strftime(" %Y, %H:%M UTC")) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_has_its_own_way_with_money() {
        for (code, minor, english, french) in [
            ("GHS", 5, "GHS 0.05", "0,05 GHS"),
            ("KES", 99_900, "KES 999.00", "999,00 KES"),
            ("NGN", 123_456_750, "NGN 1,234,567.50", "1 234 567,50 NGN"),
            ("XOF", 2500, "F CFA 2,500", "2 500 F CFA"),
            ("XAF", 100_000, "FCFA 100,000", "100 000 FCFA"),
            ("TND", 1_000_500, "TND 1,000.500", "1 000,500 TND"),
        ] {
            let amount = Money { minor, currency: code.parse().unwrap() };
            let written = [Language::English, Language::French].map(|language| money(amount, language));
            assert_eq!(written, [english, french].map(|text| text.replace(' ', NO_BREAK)));
        }
    }

    #[test]
    fn a_date_has_its_month_by_name() {
        let at = "2026-12-05T09:30:59Z".parse().unwrap();
        assert!(time(at, Language::English).0.contains(">5 December 2026, 09:30 UTC<"));
        assert!(time(at, Language::French).0.contains(">5 décembre 2026, 09:30 UTC<"));
    }
}
