//! What both kinds of M-Pesa source share: the token, the errors, the clock and the STK callback's shape.

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{Mode, Timestamp, json::Object, money::Currency, text, time::HOUR, wire::Response};

use crate::{
    account::Credential,
    api::{Api, CallError, error_body, is_unauthorised},
    profile::{Pace, Profile},
};

/// Daraja's times have no zone. They are Kenya's, which is this far ahead of UTC all year.
pub(super) const AHEAD_OF_UTC: Duration = HOUR.saturating_mul(3);

pub(super) fn profile(mode: Mode) -> Profile {
    Profile {
        base_url: match mode {
            Mode::Live => "https://api.safaricom.co.ke",
            Mode::Test => "https://sandbox.safaricom.co.ke",
        },
        // The sandbox allows five queries a minute.
        sandbox_pace: Some(Pace::new(20_000, 2)),
        only_currency: Some(Currency::KES),
        moves_whole_units: true,
        ..Profile::PLAIN
    }
}

pub(super) fn acknowledgement() -> Value {
    json!({ "ResultCode": "0", "ResultDesc": "Accepted" })
}

const TOKEN_REJECTED: [&str; 3] = ["404.001.03", "400.003.01", "401.001"];

/// Posts `body` with the shared token. Daraja has its own ways to refuse a token, a shortcode or too many calls.
pub(super) async fn post(api: &Api<'_>, path: &[&str], body: &Value) -> Result<Response, CallError> {
    let token_request = api
        .get(&["oauth", "v1", "generate"])
        .query("grant_type", "client_credentials")
        .header("authorization", api.basic());
    let response = api.try_with_token(api.get(path).post_json(body), token_request, rejects_token).await?;
    let error = error_body(&response);
    match code_in(&error).as_str() {
        // One code stands both for a call that was turned away and for a system that is busy with it.
        code @ ("500.003.02" | "500.003.03") => Err(CallError::Busy {
            until: api.caller.hold_off().await,
            may_have_acted: code == "500.003.02" && !error.word("errorMessage").contains("spike"),
        }),
        code if is_unauthorised(&response) || TOKEN_REJECTED.contains(&code) => Err(lacks_product(&response)),
        _ if blames_shortcode(&error) => {
            let setting = format!("sources.{}.shortcode", api.account.name);
            // At a c2b source only pushes need the passkey, so it is not among the credentials that are named anyway.
            let is_named = api.account.needs.contains(&Credential::Passkey) || body.get("Password").is_none();
            let passkey = if is_named {
                String::new()
            } else {
                format!(", {}", api.account.variable(Credential::Passkey.suffix()))
            };
            Err(CallError::Refused(format!("{}{passkey} and {setting}", api.refused(&response))))
        }
        _ => Ok(response),
    }
}

fn rejects_token(response: &Response) -> bool {
    is_unauthorised(response) || TOKEN_REJECTED.contains(&error_code(response).as_str())
}

/// Daraja gives a token to any app, and calls it invalid for an API that is not among that app's products.
fn lacks_product(response: &Response) -> CallError {
    let code =
        Some(error_code(response)).filter(|code| !code.is_empty()).unwrap_or(response.status.to_string());
    CallError::Refused(format!(
        "the keys work, but M-Pesa refuses their token for this call ({}); check the app's products at Daraja: \
         stk needs Lipa na M-Pesa Online (M-Pesa Express), and c2b needs Pull Transactions. No other program may use the app",
        text::tidy(&code, 20)
    ))
}

pub(super) fn error_code(response: &Response) -> String {
    code_in(&error_body(response))
}

fn code_in(body: &Object<'_>) -> String {
    body.word(body.any_of(&["errorCode", "ResponseCode"]))
}

/// Whether an answer blames the shortcode or the passkey. Its code is shared with others.
fn blames_shortcode(error: &Object<'_>) -> bool {
    let message = error.word("errorMessage");
    ["credentials", "password", "shortcode", "merchant"].iter().any(|word| message.contains(word))
}

/// `at` on a Kenyan clock, as `2026-10-05 12:30:21`.
pub(super) fn local_time(at: Timestamp) -> String {
    (at + AHEAD_OF_UTC).to_the_second().replace('T', " ").replace('Z', "")
}

/// Reads a callback's time, such as `20261005123021`.
pub(super) fn callback_time(digits: &str) -> Option<Timestamp> {
    let (date, time) =
        digits.split_at_checked(8).filter(|_| digits.len() == 14 && text::is_digits(digits))?;
    Some(format!("{date}T{time}").parse::<Timestamp>().ok()? - AHEAD_OF_UTC)
}

/// The part of an STK callback that tells of the push.
pub(super) fn stk_callback<'a>(body: &Object<'a>) -> Option<Object<'a>> {
    body.object("/Body/stkCallback")
}

/// The `Name` and `Value` pair of an STK callback that has this name.
pub(super) fn item<'a>(callback: &Object<'a>, name: &str) -> Option<Object<'a>> {
    let items = callback.need_rows("/CallbackMetadata/Item").ok()?;
    items.into_iter().flatten().find(|item| item.word("Name") == name.to_lowercase())
}

/// Whether a callback is the result of a payout, a reversal or a question of status.
pub(super) fn is_other_result(body: &Object<'_>) -> bool {
    body.raw("Result").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_kenyan() {
        let at: Timestamp = "2026-10-05T22:30:21Z".parse().unwrap();
        assert_eq!(local_time(at), "2026-10-06 01:30:21");
        assert_eq!(
            ["20261006013021", "20261306013021", "2026", "202610é6013021"].map(callback_time),
            [Some(at), None, None, None]
        );
    }
}
