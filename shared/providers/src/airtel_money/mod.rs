//! Airtel Money Collections: a callback that is not trusted, and an enquiry that gives the outcome but no amount.

mod failure;
mod start;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use sika_core::{
    Mode,
    json::{Object, Unreadable},
    ledger::RegistrationNeeds,
    money::Currency,
    observation::{CallbackDetails, Failure, Observation, Outcome},
    phone::Country,
    report::Subject,
    text,
    time::MINUTE,
    wire::{Request, Response},
};

use self::failure::failure;
use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, error_body, is_unauthorised, own_id},
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_country, read_settings},
    profile::Profile,
    provider::{Found, Provider, Query},
    rows::with_status,
    webhooks::{CallbackClaim, Callbacks, Webhooks},
};

const NOT_FOUND: [&str; 2] = ["DP00800001025", "ESB000045"];
/// A missing header, a wrong country, a country that the application may not use, and a wrong currency.
const WRONG_MARKET: [&str; 4] = ["ROUTER003", "ROUTER006", "ROUTER007", "ROUTER112"];

pub(crate) const KIND: Kind = Kind {
    name: "airtel-money",
    settings: &["currency"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "airtel",
    starter_settings: "country = \"UG\"  # one source for each country\ncurrency = \"UGX\"\n\
        # base_url = \"https://openapi.airtel.ug\"  # your country's own host; openapiuat.airtel.ug in test mode\n",
};

#[derive(Deserialize)]
struct Settings {
    currency: Option<Currency>,
}

#[derive(Debug)]
struct AirtelMoney {
    country: Country,
    currency: Currency,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let country = read_country(own)?
        .ok_or("country is missing; it is the two letters of your Airtel market, such as \"UG\"")?;
    let currency = read_settings::<Settings>(own)?
        .currency
        .ok_or("currency is missing; it is your Airtel market's, such as \"UGX\"")?;
    Ok(Arc::new(AirtelMoney { country, currency }))
}

impl AirtelMoney {
    /// Posts `body` to `path`, or with none gets that.
    async fn send(
        &self,
        api: &Api<'_>,
        path: &[&str],
        body: Option<&RawValue>,
    ) -> Result<Response, CallError> {
        let token_request = api.get(&["auth", "oauth2", "token"]).post_json(&json!({
            "client_id": api.credential(Credential::ApiUser),
            "client_secret": api.credential(Credential::ApiKey),
            "grant_type": "client_credentials",
        }));
        let mut request = Request::get(api.get(path).url)
            .header("accept", "*/*")
            .header("x-country", self.country.to_string())
            .header("x-currency", self.currency.code());
        if let Some(body) = body {
            request = request.post_json(&body);
        }
        let response = api.send_with_token(request, token_request, rejects_token).await;
        response.map_err(|error| with_address_advice(api, error))
    }
}

#[async_trait]
impl Provider for AirtelMoney {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            base_url: match mode {
                Mode::Live => "https://openapi.airtel.africa",
                Mode::Test => "https://openapiuat.airtel.africa",
            },
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
            first_poll_after: MINUTE * 3,
            registration_needs: RegistrationNeeds::Amount,
            only_currency: Some(self.currency),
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
        vec![self.country.to_string(), self.currency.to_string()]
    }

    fn reported_host(&self, mode: Mode) -> Option<String> {
        let domain = match self.country.to_string().as_str() {
            "CG" => "airtel.cg",
            "KE" => "airtelkenya.com",
            "MG" => "airtel.mg",
            "UG" => "airtel.ug",
            "ZM" => "airtel.co.zm",
            _ => return None,
        };
        Some(format!("{}.{domain}", if mode == Mode::Live { "openapi" } else { "openapiuat" }))
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response = self.send(api, &["standard", "v1", "payments", query.id.as_str()], None).await?;
        let Some(body) = answer(api, &response)? else { return Ok(None) };
        let id = own_id(&body, "/data/transaction/id", &query.id)?;
        let facts = Observation { reference: Some(id.to_string()), ..enquiry(&body)? };
        Ok(Some(Found::new(id, facts)))
    }
}

fn rejects_token(response: &Response) -> bool {
    is_unauthorised(response) || error_body(response).count("/status/code") == Some(401)
}

/// Airtel refuses a caller from an unknown IP address as it refuses a wrong key.
fn with_address_advice(api: &Api<'_>, error: CallError) -> CallError {
    let CallError::Refused(why) = error else { return error };
    let name = &api.account.name;
    CallError::Refused(format!(
        "{why}, and that Airtel allows this IP address; sources.{name}.proxy gives a fixed one"
    ))
}

const CODE_FIELDS: &[&str] = &["/status/response_code", "/status/result_code", "/status/code", "status_code"];

fn codes_in(envelope: &Object<'_>) -> Vec<String> {
    CODE_FIELDS.iter().filter_map(|field| envelope.text(field)).collect()
}

/// The answer, if it tells of a payment. A refusal can come with any HTTP status, 200 included.
fn answer<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let envelope = error_body(response);
    let codes = codes_in(&envelope);
    let has_any = |wanted: &[&str]| codes.iter().any(|code| wanted.contains(&code.as_str()));
    let status = envelope.text("/data/transaction/status");
    if has_any(&NOT_FOUND) && status.as_deref().and_then(outcome) != Some(Outcome::Approved) {
        return Ok(None);
    }
    if has_any(&WRONG_MARKET) {
        let name = &api.account.name;
        return Err(CallError::Refused(format!(
            "Airtel refused the market; check sources.{name}.country and sources.{name}.currency"
        )));
    }
    if response.status == 403 {
        return Err(with_address_advice(api, api.refused(response)));
    }
    let body = api.body(response)?;
    match status {
        Some(_) => Ok(Some(body)),
        None => Err(CallError::Unavailable(format!(
            "Airtel gave no status, but {}",
            text::quoted(&codes.join(" "))
        ))),
    }
}

fn outcome(status: &str) -> Option<Outcome> {
    match status.to_ascii_uppercase().as_str() {
        "TS" => Some(Outcome::Approved),
        "TF" | "TE" => Some(Outcome::Failed),
        "TIP" | "TI" | "TA" => Some(Outcome::Pending),
        _ => None,
    }
}

/// Only the transaction's own status gives the outcome.
fn enquiry(body: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = body.need_text("/data/transaction/status")?;
    let Failure { reason_code, reason, code } = if outcome(&status) == Some(Outcome::Failed) {
        let code = body.text(body.any_of(&["/data/transaction/code", "/status/response_code"]));
        failure(&status, code, body.text("/data/transaction/message"))
    } else {
        Failure::default()
    };
    let seen = Observation {
        outcome: outcome(&status),
        reason_code,
        reason,
        code,
        provider_reference: body.text("/data/transaction/airtel_money_id"),
        ..Default::default()
    };
    Ok(with_status(seen, &status))
}

impl Callbacks for AirtelMoney {
    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let transaction = Object::parse(body.as_bytes())?.need_object("transaction")?;
        let claim =
            outcome(&transaction.word("status_code")).map_or(CallbackClaim::Changed, CallbackClaim::Outcome);
        Ok(Some((Subject::Id(transaction.need_id("id")?), claim)))
    }

    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let transaction = body.object("transaction")?;
        let status =
            transaction.text("status_code").filter(|status| outcome(status) == Some(Outcome::Failed))?;
        let failure = failure(&status, transaction.text("code"), transaction.text("message"));
        Some(CallbackDetails { failure: Some(failure), ..Default::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::{assert_reads, callback};

    fn body(status: &str, code: &str) -> serde_json::Value {
        json!({
            "data": { "transaction": { "status": status, "message": "Your balance is 900" } },
            "status": { "success": false, "response_code": code },
        })
    }

    #[test]
    fn only_the_transaction_s_status_gives_the_outcome() {
        assert_reads(
            enquiry,
            &[
                (body("TS", "DP00800001006"), "approved"),
                (body("TF", "DP00800001001"), "failed"),
                (body("TE", ""), "failed"),
                (body("TIP", "DP00800001001"), "pending"),
                (body("TI", ""), "pending"),
                (body("TA", "DP00800001000"), "pending"),
                (body("SUCCESS", "DP00800001001"), "unclear"),
            ],
        );
    }

    #[test]
    fn only_a_failure_s_message_is_kept() {
        for (status, code, reason) in [
            ("TF", "DP00800001007", Some("Your balance is ***")),
            ("TE", "DP00800001006", Some("Your balance is ***")),
            ("TS", "DP00800001007", None),
        ] {
            let text = body(status, code).to_string();
            assert_eq!(enquiry(&Object::parse(text.as_bytes()).unwrap()).unwrap().reason.as_deref(), reason);
        }
    }

    #[test]
    fn a_callback_may_be_intermediate_or_final() {
        let airtel = AirtelMoney { country: "KE".parse().unwrap(), currency: Currency::KES };
        let cases = [
            (r#"{"transaction":{"id":"a1","status_code":"TS"},"hash":"x"}"#, "a1: ask if it is approved"),
            (r#"{"transaction":{"id":"a1","status_code":"TIP"}}"#, "a1: ask if it is pending"),
            (r#"{"transaction":{"id":"a1"}}"#, "a1: ask if something changed"),
            (r#"{"transaction":{"status_code":"TS"}}"#, "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&airtel, body), line, "{body}");
        }
    }
}
