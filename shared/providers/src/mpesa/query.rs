//! Asking about a push. The answer has its outcome, but no amount, receipt or payer.

use sika_core::{
    TransactionId,
    json::{Object, Unreadable},
    observation::{Observation, Outcome},
    payment::ReasonCode,
    wire::Response,
};

use super::{
    daraja::{self, error_code},
    push::Push,
};
use crate::{
    Api, CallError, Found,
    api::{error_body, own_id},
};

/// What has come of the push `id`, unless M-Pesa has no record of it.
pub(super) async fn ask(api: &Api<'_>, push: &Push, id: TransactionId) -> Result<Option<Found>, CallError> {
    let mut body = push.signed_body(api);
    body["CheckoutRequestID"] = id.as_str().into();
    let response = daraja::post(api, &["mpesa", "stkpushquery", "v1", "query"], &body).await?;
    match answer_in_error(&response) {
        Some(InError::Processing) => Ok(Some(Found::new(id, waiting()))),
        Some(InError::Unknown) => Ok(None),
        None => {
            let body = api.body(&response)?;
            Ok(Some(Found::new(own_id(&body, "CheckoutRequestID", &id)?, result(&body)?)))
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
pub(super) fn meaning(code: &str, words: &str) -> (Outcome, ReasonCode) {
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
#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::summary::assert_reads;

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
}
