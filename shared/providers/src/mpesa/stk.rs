//! STK pushes, which the shop starts. The query gives their outcome, but no amount, receipt or payer.

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::{
    Mode,
    json::{Object, Unreadable},
    ledger::RegistrationNeeds,
    money::{Currency, Unit},
    observation::{CallbackDetails, Observation, Outcome},
    payment::ReasonCode,
    report::Subject,
    wire::Response,
};

use super::{
    c2b::is_validation,
    daraja::{self, error_code, is_other_result, item, local_time, stk_callback},
    pull::read_receipt,
};
use crate::{
    account::Credential,
    api::{Api, CallError, error_body, own_id},
    profile::Profile,
    provider::{Found, Provider, Query},
    webhooks::{CallbackClaim, Callbacks, OtherKind, Webhooks},
};

#[derive(Debug)]
pub(super) struct Stk {
    pub shortcode: String,
}

#[async_trait]
impl Provider for Stk {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            registration_needs: RegistrationNeeds::Amount,
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
            ..daraja::profile(mode)
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        Some(("shortcode", &self.shortcode))
    }

    fn fixed_setting(&self) -> Option<(&'static str, &str)> {
        Some(("payments", "stk"))
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let timestamp = local_time(api.caller.now()).replace(['-', ' ', ':'], "");
        let password = format!("{}{}{timestamp}", self.shortcode, api.credential(Credential::Passkey));
        let body = json!({
            "BusinessShortCode": self.shortcode,
            "Password": STANDARD.encode(password),
            "Timestamp": timestamp,
            "CheckoutRequestID": query.id,
        });
        let response = daraja::post(api, &["mpesa", "stkpushquery", "v1", "query"], &body).await?;
        match answer_in_error(&response) {
            Some(InError::Processing) => Ok(Some(Found::new(query.id.clone(), waiting()))),
            Some(InError::Unknown) => Ok(None),
            None => {
                let body = api.body(&response)?;
                Ok(Some(Found::new(own_id(&body, "CheckoutRequestID", &query.id)?, result(&body)?)))
            }
        }
    }
}

/// An answer about the payment that comes as an error.
#[derive(Debug, PartialEq, Eq)]
enum InError {
    Processing,
    /// It is also the answer for a push that is very new.
    Unknown,
}

fn answer_in_error(response: &Response) -> Option<InError> {
    let message = error_body(response).word("errorMessage");
    match error_code(response).as_str() {
        "500.001.1001" if message.contains("process") => Some(InError::Processing),
        "500.001.1001" if message.contains("does not exist") => Some(InError::Unknown),
        "400.002.02" if !message.contains("timestamp") => Some(InError::Unknown),
        _ => None,
    }
}

fn waiting() -> Observation {
    Observation {
        outcome: Some(Outcome::Pending),
        reason_code: Some(ReasonCode::PromptSent),
        ..Default::default()
    }
}

/// What a `ResultCode` means, with its `ResultDesc` in lower case. Safaricom keeps adding codes, and all are failures.
fn meaning(code: &str, words: &str) -> (Outcome, ReasonCode) {
    if code.parse() == Ok(0_u64) {
        return (Outcome::Approved, ReasonCode::Approved);
    }
    // Code 1001 says "already in process" of another push, which has made this one fail.
    let is_waiting = ["still under processing", "still processing", "being processed"]
        .iter()
        .any(|said| words.contains(said));
    let failure = match code {
        "4999" => return (Outcome::Pending, ReasonCode::PromptSent),
        "1" => ReasonCode::InsufficientFunds,
        "1019" | "1037" => ReasonCode::PromptExpired,
        "1032" => ReasonCode::Cancelled,
        "1025" => ReasonCode::UpstreamError,
        // Limits, a repeat, a wrong or locked PIN, and a till that is wrongly set up.
        "2" | "3" | "4" | "8" | "17" | "2001" | "8006" | "2028" | "SFC_IC0003" => ReasonCode::Declined,
        _ if is_waiting => return (Outcome::Pending, ReasonCode::PromptSent),
        _ => ReasonCode::Failed,
    };
    (Outcome::Failed, failure)
}

fn result(body: &Object<'_>) -> Result<Observation, Unreadable> {
    let code = body.need_text("ResultCode")?;
    let (outcome, reason_code) = meaning(&code, &body.word("ResultDesc"));
    Ok(Observation {
        outcome: Some(outcome),
        reason_code: Some(reason_code),
        reason: body.text("ResultDesc"),
        code: Some(code),
        ..Default::default()
    })
}

impl Callbacks for Stk {
    fn acknowledgement(&self) -> Option<Value> {
        Some(daraja::acknowledgement())
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let body = Object::parse(body.as_bytes())?;
        // A push can also raise a C2B confirmation, which does not name it.
        if body.raw("TransID").is_some() || is_other_result(&body) {
            return Ok(None);
        }
        let callback = body.need_object("/Body/stkCallback")?;
        let outcome = callback.text("ResultCode").map(|code| meaning(&code, &callback.word("ResultDesc")));
        let claim = outcome.map_or(CallbackClaim::Changed, |(outcome, _)| CallbackClaim::Outcome(outcome));
        Ok(Some((Subject::Id(callback.need_id("CheckoutRequestID")?), claim)))
    }

    fn other_kind(&self, body: &Object<'_>) -> Option<OtherKind> {
        let receipt = read_receipt(body, "TransID").ok().filter(|_| !is_validation(body))?;
        Some(OtherKind {
            reason: "it is a C2B confirmation of a payment to you; an stk source has that payment only if it was one of your pushes",
            advice: "customers pay this shortcode without a push, which only a source with payments = \"c2b\" records; \
                the M-Pesa page of the docs says how to switch",
            provider_reference: receipt.to_string(),
            amount: body.amount("TransAmount", Some(Currency::KES), Unit::Major).ok().flatten(),
        })
    }

    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let callback = stk_callback(body)?;
        let text = |name| item(&callback, name)?.text("Value");
        let amount = item(&callback, "Amount")
            .and_then(|item| item.amount("Value", Some(Currency::KES), Unit::Major).ok()?);
        Some(CallbackDetails {
            amount,
            provider_reference: text("MpesaReceiptNumber"),
            phone: text("PhoneNumber"),
            ..Default::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::{assert_reads, callback};

    #[test]
    fn each_result_code_has_its_outcome() {
        let body = |code: Value| json!({ "ResponseCode": "0", "ResultCode": code });
        assert_reads(
            result,
            &[
                (body("0".into()), "approved"),
                (body(0.into()), "approved"),
                (body("4999".into()), "pending"),
                (body("1032".into()), "failed"),
                (body("SFC_IC0003".into()), "failed"),
                (body("1001".into()), "failed"),
                (body(Value::Null), "unreadable"),
            ],
        );
    }

    #[test]
    fn only_an_error_in_daraja_s_own_words_is_an_answer() {
        for (code, message, answer) in [
            ("500.001.1001", "The transaction is being processed", Some(InError::Processing)),
            ("500.001.1001", "The transaction does not Exist", Some(InError::Unknown)),
            ("400.002.02", "Bad Request - Invalid CheckoutRequestID", Some(InError::Unknown)),
            ("400.002.02", "Bad Request - Invalid Timestamp", None),
            ("500.001.1001", "Unable to lock subscriber", None),
            ("500.003.1001", "Error while processing", None),
        ] {
            let body = json!({ "errorCode": code, "errorMessage": message }).to_string().into();
            assert_eq!(
                answer_in_error(&Response { status: 500, retry_after: None, body }),
                answer,
                "{message}"
            );
        }
    }

    #[test]
    fn each_form_of_callback_names_its_push_or_is_no_push() {
        let push = |code| {
            format!(r#"{{"Body":{{"stkCallback":{{"CheckoutRequestID":"ws_1","ResultCode":{code}}}}}}}"#)
        };
        let cases = [
            (push(0), "ws_1: ask if it is approved"),
            (push(1037), "ws_1: ask if it is failed"),
            (push(9999), "ws_1: ask if it is failed"),
            (r#"{"TransID":"UJ5A","TransAmount":"9"}"#.into(), "not_a_payment"),
            (r#"{"Result":{"ResultCode":0}}"#.into(), "not_a_payment"),
            (r#"{"Body":{"stkCallback":{"ResultCode":0}}}"#.into(), "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&Stk { shortcode: "1".into() }, &body), line, "{body}");
        }
    }
}
