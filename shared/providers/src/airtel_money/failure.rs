//! Why Airtel says that a payment failed.

use sika_core::{observation::Failure, payment::ReasonCode};

const USUAL_SERIES: &str = "DP00800001";
/// Zambia's codes are shorter, and have some meanings of their own.
const SHORT_SERIES: &str = "DP008001";
const EXPIRED: (ReasonCode, &str) = (ReasonCode::PromptExpired, "The request expired");

/// The failure of a transaction that has this status, from its code and its message.
pub(super) fn failure(status: &str, code: Option<String>, message: Option<String>) -> Failure {
    // "Success" and "in process" are said of the enquiry itself.
    let code = code.filter(|code| !matches!(end_of(code), Some("001" | "006")));
    let expired = status.eq_ignore_ascii_case("TE").then_some(EXPIRED);
    let (reason_code, own_words) = code.as_deref().and_then(meaning).or(expired).unzip();
    let digits = code.map(|code| code.replace(|c: char| !c.is_ascii_digit(), ""));
    Failure {
        reason_code,
        reason: message.as_deref().map(without_numbers).or(own_words.map(str::to_owned)),
        code: digits.filter(|digits| !digits.is_empty()),
    }
}

fn end_of(code: &str) -> Option<&str> {
    code.strip_prefix(USUAL_SERIES).or(code.strip_prefix(SHORT_SERIES))
}

fn meaning(code: &str) -> Option<(ReasonCode, &'static str)> {
    let is_short = code.starts_with(SHORT_SERIES);
    Some(match (end_of(code)?, is_short) {
        ("002", _) | ("023", true) => (ReasonCode::Declined, "Wrong PIN"),
        ("003", _) => (ReasonCode::Declined, "Over the wallet's limit"),
        ("004", _) => (ReasonCode::Declined, "The amount is not allowed"),
        ("005", _) => (ReasonCode::PromptExpired, "No PIN was entered"),
        ("007", _) | ("021", true) => (ReasonCode::InsufficientFunds, "Not enough in the wallet"),
        ("008" | "009", _) => (ReasonCode::Declined, "Refused"),
        ("010", _) => (ReasonCode::Declined, "The payee is barred"),
        ("024" | "029", _) => EXPIRED,
        _ => return None,
    })
}

/// `message` with each number masked, because one of them can be the payer's balance.
fn without_numbers(message: &str) -> String {
    let mask_word = |word: &str| match word.find(char::is_numeric) {
        Some(start) => {
            let after = word.rsplit(char::is_numeric).next().unwrap_or_default();
            format!("{}***{after}", &word[..start])
        }
        None => word.to_owned(),
    };
    message.split(' ').map(mask_word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_message_the_reason_is_what_the_code_means() {
        for (status, code, reason, digits) in [
            ("TF", "DP00800001007", Some("Not enough in the wallet"), Some("00800001007")),
            ("TF", "DP008001002", Some("Wrong PIN"), Some("008001002")),
            ("TF", "DP008001023", Some("Wrong PIN"), Some("008001023")),
            ("TF", "DP00800001023", None, Some("00800001023")),
            ("TE", "DP00800001006", Some("The request expired"), None),
        ] {
            let failure = failure(status, Some(code.into()), None);
            assert_eq!((failure.reason.as_deref(), failure.code.as_deref()), (reason, digits), "{code}");
        }
    }

    #[test]
    fn a_message_keeps_its_words_and_none_of_its_numbers() {
        assert_eq!(
            without_numbers("Échec: solde de 12 500,50F. Bal:K7.20"),
            "Échec: solde de *** ***F. Bal:K***"
        );
    }
}
