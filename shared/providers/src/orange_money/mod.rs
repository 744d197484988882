//! Orange Money Web Payment. Its notification names no payment, and its lookup needs what only the shop was told.

mod start;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    ledger::RegistrationNeeds,
    observation::{Observation, Outcome},
    payment::ReasonCode,
    report::Subject,
    wire::Request,
};

use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, is_unauthorised, own_id},
    kind::{Configured, Environments, Kind, OwnSettings, WebhookSecret, read_settings},
    profile::Profile,
    provider::{Found, Provider, Query},
    rows::with_status,
    start::as_number,
    webhooks::{CallbackClaim, Callbacks, UrlFit, Webhooks},
};

const SANDBOX: &str = "dev";
const MAX_ID_CHARS: usize = 30;
const MAX_URL_CHARS: usize = 120;

pub(crate) const KIND: Kind = Kind {
    name: "orange-money",
    settings: &["environment"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey, Credential::MerchantKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::ShortThen("{order_id}"),
    starter_name: "orange",
    starter_settings: "environment = \"dev\"  # your country's, such as \"cm\", when live\n",
};

#[derive(Debug, Deserialize)]
struct OrangeMoney {
    /// The part of the API's path that names the sandbox or a country.
    #[serde(default = "sandbox")]
    environment: String,
}

fn sandbox() -> String {
    SANDBOX.into()
}

fn configure(own: &OwnSettings, mode: Mode) -> Configured {
    let orange: OrangeMoney = read_settings(own)?;
    Environments { owner: "Orange", sandbox: SANDBOX, example: "cm" }.check(&orange.environment, mode)?;
    Ok(Arc::new(orange))
}

#[derive(Serialize)]
struct StatusRequest<'a> {
    order_id: &'a TransactionId,
    amount: Box<RawValue>,
    pay_token: &'a str,
}

#[async_trait]
impl Provider for OrangeMoney {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.orange.com",
            registration_needs: RegistrationNeeds::AmountAndToken,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
    }

    fn credentials(&self) -> Option<&'static [Credential]> {
        Some(&[Credential::ApiUser, Credential::ApiKey])
    }

    fn separating_settings(&self) -> Vec<String> {
        vec![self.environment.clone()]
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        if id.trim().chars().count() > MAX_ID_CHARS {
            return Err(InvalidId(
                "Orange's transaction_id is your order_id, which has at most 30 characters",
            ));
        }
        id.parse()
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let (Some(money), Some(pay_token)) = (query.expected, &query.lookup_token) else {
            return Err(CallError::CannotAsk(
                "Orange answers only about a payment that is registered with its lookup_token",
            ));
        };
        let request = api
            .get(&["orange-money-webpay", &self.environment, "v1", "transactionstatus"])
            .post_json(&StatusRequest { order_id: &query.id, amount: as_number(money), pay_token });
        let response = api.send_with_token(request, token_request(api), is_unauthorised).await?;
        // What Orange says of a wrong amount, token or order is not documented, so none of these is an answer.
        if matches!(response.status, 400 | 404) {
            return Err(CallError::Unavailable(format!(
                "Orange answered {}; check the registered amount and lookup_token, and sources.{}.environment",
                response.status, api.account.name
            )));
        }
        let body = api.body(&response)?;
        own_id(&body, "order_id", &query.id)?;
        Ok(Some(Found::new(
            query.id.clone(),
            Observation { reference: Some(query.id.to_string()), ..status(&body)? },
        )))
    }

    /// There is no payment to ask about, so only the token is fetched.
    async fn try_credentials(&self, api: &Api<'_>, _: &Query) -> Result<(), CallError> {
        api.caller.token(token_request(api), None).await.map(drop)
    }
}

fn token_request(api: &Api<'_>) -> Request {
    api.get(&["oauth", "v3", "token"])
        .post_form(&[("grant_type", "client_credentials")])
        .header("authorization", api.basic())
}

fn meaning(body: &Object<'_>) -> Option<(Outcome, ReasonCode)> {
    match body.word("status").as_str() {
        // An abandoned payment stays so for ever.
        "initiated" | "pending" => Some((Outcome::Pending, ReasonCode::Pending)),
        "success" => Some((Outcome::Approved, ReasonCode::Approved)),
        "failed" => Some((Outcome::Failed, ReasonCode::Failed)),
        "expired" => Some((Outcome::Failed, ReasonCode::PromptExpired)),
        _ => None,
    }
}

fn status(body: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = body.need_text("status")?;
    let (outcome, reason_code) = meaning(body).unzip();
    let seen =
        Observation { outcome, reason_code, provider_reference: body.text("txnid"), ..Default::default() };
    Ok(with_status(seen, &status))
}

impl Callbacks for OrangeMoney {
    fn check_url(&self, url: &str) -> UrlFit {
        let room = MAX_URL_CHARS.saturating_sub(url.chars().count() + "/".len());
        let why = format!(
            "Orange takes a notif_url of {MAX_URL_CHARS} characters, which leaves {room} for the order_id; \
             for more, use a shorter token, source name or DomainName"
        );
        match room {
            0 => UrlFit::Refused(why),
            1..MAX_ID_CHARS => UrlFit::Tight(why),
            _ => UrlFit::Good,
        }
    }

    /// A URL that names the payment is reason enough to ask, whatever the body.
    fn read(
        &self,
        body: &str,
        path_id: Option<&str>,
    ) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let id = path_id.ok_or_else(|| {
            Unreadable("the URL does not end in the order_id, and the body has none".into())
        })?;
        let id = self.parse_id(id).map_err(|error| Unreadable(format!("the end of the URL: {error}")))?;
        let meaning = Object::parse(body.as_bytes()).ok().and_then(|body| meaning(&body));
        // Orange tells only of outcomes, so a status that is not understood may be money.
        Ok(Some((
            Subject::Id(id),
            meaning.map_or(CallbackClaim::MoneyMoved, |(outcome, _)| CallbackClaim::Outcome(outcome)),
        )))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{assert_reads, callback};

    fn orange() -> OrangeMoney {
        OrangeMoney { environment: sandbox() }
    }

    #[test]
    fn each_status_has_its_outcome() {
        let body = |status| json!({ "status": status, "txnid": null });
        assert_reads(
            status,
            &[
                (body("INITIATED"), "pending"),
                (body("PENDING"), "pending"),
                (body("SUCCESS"), "approved"),
                (body("FAILED"), "failed"),
                (body("EXPIRED"), "failed"),
                (body("HELD"), "unclear"),
                (json!({ "txnid": "MP1" }), "unreadable"),
            ],
        );
    }

    #[test]
    fn the_amount_is_sent_in_major_units_and_exactly() {
        for (minor, currency, number) in
            [(2500, "XOF", "2500"), (250_000, "MGA", "2500"), (1050, "BWP", "10.5")]
        {
            assert_eq!(
                as_number(sika_core::money::Money { minor, currency: currency.parse().unwrap() }).get(),
                number
            );
        }
    }

    #[test]
    fn a_notification_whose_url_names_no_payment_is_kept_for_a_person() {
        assert_eq!(callback(&orange(), r#"{"status":"SUCCESS","txnid":"MP1"}"#), "unreadable");
    }

    #[test]
    fn the_url_must_leave_room_for_an_order_id() {
        let fit = |length| orange().check_url(&"a".repeat(length));
        assert_eq!(fit(89), UrlFit::Good);
        assert!(matches!(fit(90), UrlFit::Tight(why) if why.contains("leaves 29")));
        assert!(matches!((fit(118), fit(119)), (UrlFit::Tight(_), UrlFit::Refused(_))));
    }
}
