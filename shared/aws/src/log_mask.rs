//! Keeping payers' numbers out of the log, which no erasure can reach.

use std::borrow::Cow;

/// How the id of an M-Pesa STK push begins, in lower case. It goes on with a time, and ends in the payer's number.
const PUSH_ID_START: &str = "ws_co_";
/// A Kenyan number without its calling code.
const HIDDEN_DIGITS: usize = 9;

/// `line` with `***` in the place of the number at the end of each push's id, in whatever field or message it stands.
pub(crate) fn without_payers(line: &str) -> Cow<'_, str> {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in line.to_ascii_lowercase().match_indices(PUSH_ID_START) {
        let id =
            line[start..].split(|c: char| c != '_' && !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let digits = id.bytes().rev().take_while(u8::is_ascii_digit).count();
        let end = start + id.len();
        if digits >= HIDDEN_DIGITS && end > copied {
            result += &line[copied..end - HIDDEN_DIGITS];
            result += "***";
            copied = end;
        }
    }
    if copied == 0 { line.into() } else { (result + &line[copied..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_s_id_loses_its_payer_s_number_wherever_it_stands() {
        for (line, logged) in [
            (r#"{"id":"ws_CO_05102026123000001700000001"}"#, r#"{"id":"ws_CO_05102026123000001***"}"#),
            (
                r#"É daraja/WS_CO_051020261230254700000001: \"ws_CO_DMZ_1_700000002\""#,
                r#"É daraja/WS_CO_051020261230254***: \"ws_CO_DMZ_1_***\""#,
            ),
            ("ws_CO_ws_CO_700000001", "ws_CO_ws_CO_***"),
            ("ws_CO_7, order 1767225600000", "ws_CO_7, order 1767225600000"),
        ] {
            assert_eq!(without_payers(line), logged);
        }
    }
}
