//! Hubtel Receive Money and Online Checkout: unsigned callbacks, and a status check from a registered address.

use async_trait::async_trait;

use super::{
    Api, CallError, Pace, Profile, Provider, Query,
    api::{check_same, error_body},
};
use crate::{
    Mode,
    config::{Credential, Source, SourceConfig},
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Heard, Observation, Outcome, Prompt},
    webhook::Authentication,
};

pub(super) struct Hubtel;

#[async_trait]
impl Provider for Hubtel {
    fn profile(&self, _: &SourceConfig, _: Mode) -> Profile {
        Profile {
            base_url: "https://api-txnstatus.hubtel.com",
            credentials: &[Credential::ApiUser, Credential::ApiKey],
            pace: Pace::MODEST,
            rechecks: true,
            list_overlap: None,
        }
    }

    fn authentication(&self, _: &SourceConfig) -> Authentication {
        Authentication::UrlToken
    }

    fn check(&self, config: &SourceConfig, _: Mode) -> Result<(), String> {
        match config.account.as_deref() {
            None | Some("") => Err("account is missing; it is your Hubtel POS Sales ID".into()),
            Some(_) => Ok(()),
        }
    }

    fn read(&self, _: &Source, callback: &Object<'_>, _: Option<&str>) -> Result<Heard, Unreadable> {
        let data = callback.need_object("Data")?;
        let says_failed = [callback.word("Message"), callback.word("Status"), data.word("Status")]
            .contains(&"failed".into());
        let claims = match callback.count("ResponseCode") {
            Some(2001) => Some(Outcome::Failed),
            _ if says_failed => Some(Outcome::Failed),
            Some(0) => Some(Outcome::Approved),
            _ => None,
        };
        let prompt = Prompt { claims, failure_stands: claims == Some(Outcome::Failed), ..Default::default() };
        Ok(Heard::Prompted(data.need_id("ClientReference")?, prompt))
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let account = api.source.config.account.as_deref().unwrap_or_default();
        let request = api.get(&["transactions", account, "status"]).query("clientReference", &query.id);
        let response = api.caller.send(request.header("authorization", api.basic())).await?;
        if response.status == 403 {
            return Err(CallError::Refused(format!(
                "Hubtel answered 403: it takes status checks only from a fixed IP address that you have registered \
                 with it; set sources.{}.proxy to a proxy at such an address",
                api.source.name
            )));
        }
        let error = error_body(&response);
        if [error.word("responseCode"), error.word("ResponseCode")].contains(&"4720".into()) {
            return Ok(None);
        }
        let Some(body) = api.record(&response)? else { return Ok(None) };
        let data = body.need_object("data")?;
        check_same(&data, "clientReference", &query.id)?;
        Ok(Some(status(&data)?))
    }
}

fn status(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = data.need_text("status")?.to_lowercase();
    let outcome = match status.as_str() {
        "paid" | "refunded" => Some(Outcome::Approved),
        "unpaid" => Some(Outcome::Pending),
        _ => None,
    };
    let currency = data.currency("currencyCode")?.or(Some(Currency::GHS));
    let amount = data.money("amount", currency, Unit::Major)?;
    Ok(Observation {
        outcome,
        amount,
        fee_minor: data.fee("charges", currency, Unit::Major),
        // Hubtel does not say how much was refunded, so all of it counts as gone.
        refunded: match amount {
            None if status == "refunded" => return Err(data.fault("amount", "missing from a refund")),
            amount => amount.filter(|_| status == "refunded"),
        },
        reference: data.text("clientReference"),
        provider_reference: data.text("transactionId"),
        created_at: data.time("date"),
        settled_at: data.time("date").filter(|_| outcome == Some(Outcome::Approved)),
        ..Default::default()
    })
}
