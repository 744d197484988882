//! Hubtel Receive Money and Online Checkout: unsigned callbacks, and a status check from a registered address.

mod start;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Mode, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{
        Adjustment, AdjustmentKind, AdjustmentState, CallbackDetails, Claimed, Observation, Outcome,
    },
    phone::{self, Country},
    report::Subject,
    time::{HOUR, days},
    wire::Response,
};

use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, error_body, own_id},
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_number},
    profile::Profile,
    provider::{Found, Provider, Query},
    rows::{fee_from_net, with_status},
    webhooks::{CallbackClaim, Callbacks, Webhooks, claimed_in},
};

const STATUS_HOST: &str = "https://api-txnstatus.hubtel.com/";
/// Hubtel allows a refund for 45 days, and has no list of them.
const RECHECKS: &[Duration] = &[HOUR, days(1), days(7), days(21), days(46)];

pub(crate) const KIND: Kind = Kind {
    name: "hubtel",
    settings: &["account"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "hubtel",
    starter_settings: "account = \"\"  # your POS Sales ID\n\
        # proxy = \"http://ADDRESS:8888\"  # on AWS, Hubtel needs a proxy or a VPC with a fixed IP address\n",
};

#[derive(Debug)]
struct Hubtel {
    /// The POS Sales ID.
    account: String,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let account = read_number(own, "account")?.ok_or("account is missing; it is your Hubtel POS Sales ID")?;
    Ok(Arc::new(Hubtel { account }))
}

impl Hubtel {
    /// The status check, by the query parameter `name`.
    async fn check_status(&self, api: &Api<'_>, name: &str, value: &str) -> Result<Response, CallError> {
        let request = api.get(&["transactions", &self.account, "status"]).query(name, value);
        let response = api.caller.send(request.header("authorization", api.basic())).await?;
        if response.status == 403 {
            return Err(CallError::Refused(format!(
                "Hubtel answered 403: it takes status checks only from a fixed IP address that you have registered \
                 with it; set sources.{}.proxy to a proxy at such an address",
                api.account.name
            )));
        }
        Ok(response)
    }
}

#[async_trait]
impl Provider for Hubtel {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: STATUS_HOST,
            rechecks: RECHECKS,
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
        vec![self.account.clone()]
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response = self.check_status(api, "clientReference", query.id.as_str()).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        Ok(Some(Found::new(own_id(&data, "clientReference", &query.id)?, status(&data)?)))
    }

    async fn find_by_provider_reference(
        &self,
        api: &Api<'_>,
        reference: &str,
    ) -> Result<Option<TransactionId>, CallError> {
        let response = self.check_status(api, "hubtelTransactionId", reference).await?;
        Ok(data_of(api, &response)?.map(|data| data.need_id("clientReference")).transpose()?)
    }
}

impl Callbacks for Hubtel {
    /// A payment's callback is in PascalCase, and a refund's in camelCase.
    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let callback = Object::parse(body.as_bytes())?;
        let code = response_code(&callback);
        if let Some(order_id) = callback.text("/data/orderId") {
            let made = CallbackClaim::Adjustment {
                kind: AdjustmentKind::Refund,
                id: None,
                state: AdjustmentState::Done,
            };
            let claim = if code == Some(0) { made } else { CallbackClaim::Changed };
            return Ok(Some((Subject::ProviderReference(order_id), claim)));
        }
        let data = callback.need_object("Data")?;
        let words = [callback.word("Message"), callback.word("Status"), data.word("Status")];
        let claim = if code == Some(2001) || words.contains(&"failed".into()) {
            CallbackClaim::FailedUnlessPaid
        } else if code == Some(0) {
            CallbackClaim::Outcome(Outcome::Approved)
        } else {
            CallbackClaim::Changed
        };
        let subject = match data.text(data.any_of(&["TransactionId", "OrderId"])) {
            Some(reference) if data.text("ClientReference").is_none() => {
                Subject::ProviderReference(reference)
            }
            _ => Subject::Id(data.need_id("ClientReference")?),
        };
        Ok(Some((subject, claim)))
    }

    /// An Online Checkout's callback has the payer's number. That of a failed attempt may be somebody else's.
    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let data = body.object("Data").filter(|_| response_code(body) == Some(0))?;
        let number = data.text(data.any_of(&["/PaymentDetails/MobileMoneyNumber", "CustomerPhoneNumber"]))?;
        Some(CallbackDetails {
            phone: phone::e164(&number, Country::of(Currency::GHS)),
            ..Default::default()
        })
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        claimed_in(body, "/Data/Amount", Some(Currency::GHS), "/Data/ClientReference")
    }
}

fn response_code(body: &Object<'_>) -> Option<u64> {
    body.count(body.any_of(&["responseCode", "ResponseCode"]))
}

/// Hubtel does not document its answer for an unknown payment, but each of its own answers has a response code.
fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let code = response_code(&error_body(response));
    if matches!(code, Some(404 | 4720)) || (response.status == 404 && code.is_some()) {
        return Ok(None);
    }
    Ok(Some(api.body(response)?.need_object("data")?))
}

fn status(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = data.need_text("status")?.to_lowercase();
    let outcome = match status.as_str() {
        "paid" | "refunded" => Some(Outcome::Approved),
        "unpaid" => Some(Outcome::Pending),
        "failed" | "expired" => Some(Outcome::Failed),
        _ => None,
    };
    let currency = data.currency("currencyCode")?.or(Some(Currency::GHS));
    let amount = data.amount("amount", currency, Unit::Major)?;
    // Charges that the payer bore may be inside `amount` or on top of it.
    let taken_out = amount.and_then(|amount| fee_from_net(data, amount, "amountAfterCharges"));
    let mut seen = Observation {
        outcome,
        amount,
        fee_minor: taken_out.or_else(|| data.fee("charges", currency, Unit::Major)),
        reference: data.text("clientReference"),
        provider_reference: data.text("transactionId"),
        created_at: data.time("date"),
        settled_at: data.time("date").filter(|_| outcome == Some(Outcome::Approved)),
        ..Default::default()
    };
    if status == "refunded" {
        // A payment has one refund, and it is of the whole amount.
        seen.adjustments.push(Adjustment::new(AdjustmentKind::Refund, "whole", AdjustmentState::Done));
    }
    Ok(with_status(seen, &status))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{assert_reads, callback};

    #[test]
    fn each_status_has_its_outcome() {
        let data = |status| json!({ "status": status, "amount": 9 });
        assert_reads(
            status,
            &[
                (data("Paid"), "approved, 900"),
                (data("Unpaid"), "pending, 900"),
                (data("Refunded"), "approved, 900, refund whole done"),
                (data("Held"), "900, unclear"),
            ],
        );
    }

    #[test]
    fn each_form_of_callback_names_its_payment() {
        let cases = [
            (r#"{"ResponseCode":"0000","Data":{"ClientReference":"a"}}"#, "a: ask if it is approved"),
            (r#"{"ResponseCode":"2001","Data":{"ClientReference":"a"}}"#, "a: ask if it failed"),
            (r#"{"ResponseCode":"0001","Data":{"OrderId":"f1"}}"#, "provider's f1: ask if something changed"),
            (r#"{"responseCode":"0000","data":{"orderId":"f1"}}"#, "provider's f1: ask if a refund was made"),
            (r#"{"responseCode":"2001","data":{"orderId":"f1"}}"#, "provider's f1: ask if something changed"),
            (r#"{"ResponseCode":"0000","Data":{}}"#, "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&Hubtel { account: "1".into() }, body), line, "{body}");
        }
    }
}
