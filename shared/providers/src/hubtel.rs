//! Hubtel Receive Money and Online Checkout: unsigned callbacks, and a status check from a registered address.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use sika_core::{
    Mode,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Notice, Observation, Outcome, Report},
    webhook::Authentication,
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, check_same, error_body},
    kind::{Configured, Kind, OwnSettings, WebhookSecret},
    provider::{Pace, Profile, Provider, Query},
};

pub(crate) const KIND: Kind = Kind {
    name: "hubtel",
    settings: &["account"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "hubtel",
    starter_settings: "account = \"\"  # your POS Sales ID\n",
};

#[derive(Debug)]
struct Hubtel {
    /// The POS Sales ID.
    account: String,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let account = match own.get("account") {
        None => String::new(),
        Some(Value::String(text)) => text.trim().to_owned(),
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => return Err("account: expected a string".into()),
    };
    if account.is_empty() {
        return Err("account is missing; it is your Hubtel POS Sales ID".into());
    }
    Ok(Arc::new(Hubtel { account }))
}

#[async_trait]
impl Provider for Hubtel {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api-txnstatus.hubtel.com",
            pace: Pace::MODEST,
            rechecks: true,
            list_overlap: None,
        }
    }

    fn authentication(&self) -> Authentication {
        Authentication::UrlToken
    }

    fn read(&self, _: &Account, callback: &Object<'_>, _: Option<&str>) -> Result<Report, Unreadable> {
        let data = callback.need_object("Data")?;
        let says_failed = [callback.word("Message"), callback.word("Status"), data.word("Status")]
            .contains(&"failed".into());
        let claims = match callback.count("ResponseCode") {
            Some(2001) => Some(Outcome::Failed),
            _ if says_failed => Some(Outcome::Failed),
            Some(0) => Some(Outcome::Approved),
            _ => None,
        };
        let prompt = Notice { claims, failure_stands: claims == Some(Outcome::Failed), ..Default::default() };
        Ok(Report::Notice(data.need_id("ClientReference")?, prompt))
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let request = api.get(&["transactions", &self.account, "status"]).query("clientReference", &query.id);
        let response = api.caller.send(request.header("authorization", api.basic())).await?;
        if response.status == 403 {
            return Err(CallError::Refused(format!(
                "Hubtel answered 403: it takes status checks only from a fixed IP address that you have registered \
                 with it; set sources.{}.proxy to a proxy at such an address",
                api.account.name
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
    let amount = data.amount("amount", currency, Unit::Major)?;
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
