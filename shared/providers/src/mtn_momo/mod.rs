//! MTN MoMo Collections: an unsigned callback, and a lookup behind an OAuth token.

mod start;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    money::Unit,
    observation::{Claimed, Observation, Outcome},
    payment::ReasonCode,
    report::Subject,
    wire::{Request, Response},
};

use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, error_body, is_unauthorised, uuid_id},
    kind::{Configured, Environments, Kind, OwnSettings, WebhookSecret, read_settings},
    profile::{Pace, Profile},
    provider::{Found, Provider, Query},
    rows::with_status,
    webhooks::{CallbackClaim, Callbacks, Webhooks, claimed_in},
};

pub(crate) const KIND: Kind = Kind {
    name: "mtn-momo",
    settings: &["environment"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey, Credential::SubscriptionKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::ChosenThen("{X-Reference-Id}"),
    starter_name: "momo",
    starter_settings: "environment = \"sandbox\"  # \"mtnghana\" when live\n",
};

#[derive(Debug, Deserialize)]
struct MtnMomo {
    /// MTN's target environment.
    environment: Option<String>,
}

fn configure(own: &OwnSettings, mode: Mode) -> Configured {
    let momo: MtnMomo = read_settings(own)?;
    Environments { owner: "MTN", sandbox: "sandbox", example: "mtnghana" }.check(momo.environment(), mode)?;
    Ok(Arc::new(momo))
}

impl MtnMomo {
    fn environment(&self) -> &str {
        self.environment.as_deref().unwrap_or("sandbox")
    }

    async fn send(&self, api: &Api<'_>, request: Request) -> Result<Response, CallError> {
        let request = request
            .header("x-target-environment", self.environment())
            .header("ocp-apim-subscription-key", api.credential(Credential::SubscriptionKey));
        let response = api.send_with_token(request, token_request(api), is_unauthorised).await?;
        // MTN reports a key for the wrong product or country as a 500.
        if response.status == 500 && error_body(&response).word("code").starts_with("not_allowed") {
            let setting = format!("sources.{}.environment", api.account.name);
            return Err(CallError::Refused(format!("{} and {setting}", api.refused(&response))));
        }
        Ok(response)
    }
}

#[async_trait]
impl Provider for MtnMomo {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: match self.environment() {
                "sandbox" => "https://sandbox.momodeveloper.mtn.com",
                _ => "https://proxy.momoapi.mtn.com",
            },
            // The limit is 10 lookups a second.
            pace: Pace::new(200, 4),
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
    }

    fn separating_settings(&self) -> Vec<String> {
        vec![self.environment().to_owned()]
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        uuid_id(id).ok_or(InvalidId("MTN's transaction_id is the UUID that you sent as X-Reference-Id"))
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let request = api.get(&["collection", "v1_0", "requesttopay", query.id.as_str()]);
        let response = self.send(api, request).await?;
        let Some(body) = api.record(&response, |error| error.word("code") == "resource_not_found")? else {
            return Ok(None);
        };
        Ok(Some(Found::new(query.id.clone(), request_to_pay(&body)?)))
    }
}

impl Callbacks for MtnMomo {
    fn read(
        &self,
        body: &str,
        path_id: Option<&str>,
    ) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let body = Object::parse(body.as_bytes());
        let claim =
            body.as_ref().ok().and_then(outcome).map_or(CallbackClaim::Changed, CallbackClaim::Outcome);
        // A URL that names the payment is reason enough to ask, whatever the body.
        if let Some(id) = path_id.and_then(|id| self.parse_id(id).ok()) {
            return Ok(Some((Subject::Id(id), claim)));
        }
        let body = body?;
        match body.text("externalId") {
            Some(reference) => {
                Ok(Some((Subject::Reference { otherwise: self.parse_id(&reference).ok(), reference }, claim)))
            }
            None if claim == CallbackClaim::Outcome(Outcome::Approved) => {
                Err(body.fault("externalId", "missing, and the URL does not end in the X-Reference-Id"))
            }
            None => Ok(None),
        }
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        claimed_in(body, "amount", body.currency("currency").unwrap_or_default(), "externalId")
    }
}

fn token_request(api: &Api<'_>) -> Request {
    // MTN needs the final slash and a stated length of zero.
    api.get(&["collection", "token", ""])
        .post(Vec::new())
        .header("content-length", "0")
        .header("authorization", api.basic())
        .header("ocp-apim-subscription-key", api.credential(Credential::SubscriptionKey))
}

fn outcome(body: &Object<'_>) -> Option<Outcome> {
    match body.word("status").as_str() {
        "pending" => Some(Outcome::Pending),
        "successful" => Some(Outcome::Approved),
        "failed" | "rejected" | "timeout" => Some(Outcome::Failed),
        _ => None,
    }
}

fn request_to_pay(body: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = body.need_text("status")?;
    let reason = body.text("reason").or_else(|| body.text("/reason/code"));
    let payer = |kind: &str| body.text("/payer/partyId").filter(|_| body.word("/payer/partyIdType") == kind);
    let seen = Observation {
        outcome: outcome(body),
        amount: body.amount("amount", body.currency("currency")?, Unit::Major)?,
        reason_code: reason_code(&reason.as_deref().unwrap_or(&status).to_uppercase()),
        reason: body.text("/reason/message").or(reason),
        reference: body.text("externalId"),
        provider_reference: body.text("financialTransactionId"),
        phone: payer("msisdn"),
        email: payer("email"),
        ..Default::default()
    };
    Ok(with_status(seen, &status))
}

fn reason_code(reason: &str) -> Option<ReasonCode> {
    Some(match reason {
        "NOT_ENOUGH_FUNDS" | "LOW_BALANCE_OR_PAYEE_LIMIT_REACHED_OR_NOT_ALLOWED" => {
            ReasonCode::InsufficientFunds
        }
        "EXPIRED" | "TIMEOUT" | "COULD_NOT_PERFORM_TRANSACTION" => ReasonCode::PromptExpired,
        "TRANSACTION_CANCELED" => ReasonCode::Cancelled,
        "SERVICE_UNAVAILABLE" | "INTERNAL_PROCESSING_ERROR" => ReasonCode::UpstreamError,
        "APPROVAL_REJECTED"
        | "REJECTED"
        | "PAYMENT_NOT_APPROVED"
        | "PAYER_LIMIT_REACHED"
        | "NOT_ALLOWED"
        | "SENDER_ACCOUNT_NOT_ACTIVE" => ReasonCode::Declined,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{assert_reads, callback};

    #[test]
    fn each_status_has_its_outcome() {
        let body = |status| json!({ "status": status, "amount": "9", "currency": "GHS" });
        assert_reads(
            request_to_pay,
            &[
                (body("SUCCESSFUL"), "approved, 900"),
                (body("PENDING"), "pending, 900"),
                (body("FAILED"), "failed, 900"),
                (body("TIMEOUT"), "failed, 900"),
                (body("HELD"), "900, unclear"),
                (json!({ "amount": "9" }), "unreadable"),
            ],
        );
    }

    #[test]
    fn a_callback_whose_url_names_no_payment_goes_by_its_external_id() {
        let cases = [
            (r#"{"externalId":77,"status":"SUCCESSFUL"}"#, "reference 77: ask if it is approved"),
            (r#"{"status":"SUCCESSFUL"}"#, "unreadable"),
            (r#"{"status":"FAILED"}"#, "not_a_payment"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&MtnMomo { environment: None }, body), line, "{body}");
        }
    }
}
