//! An Online Checkout. Its client reference is Sika's own, and no call gives its link again.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{json, value::RawValue};
use sika_core::{
    attempt::{Cause, Unfit},
    ledger::attempt::{Plan, Repeat, Sent, Taken},
    time::DAY,
};

use super::{Hubtel, STATUS_HOST, response_code};
use crate::{
    Api, CallError, Charge, Means, Offer, Starter,
    hubtel::error_body,
    source::Source,
    start::{callback_base, cause_in, find_by_id, page_in, refusal, unclear, with_number},
};

const CHECKOUT_URL: &str = "https://payproxyapi.hubtel.com/items/initiate";
/// Hubtel does not say how long a checkout lasts.
const LIFE: Duration = DAY;
const ERROR_FIELDS: &[&str] = &["responseCode", "message", "status"];

impl Hubtel {
    fn body(&self, charge: &Charge<'_>) -> Result<Box<RawValue>, Unfit> {
        let rest = json!({
            "description": charge.words(100),
            "callbackUrl": charge.callback_url("")?,
            "returnUrl": charge.return_url()?,
            "cancellationUrl": charge.return_url()?,
            "merchantAccountNumber": self.account,
            "clientReference": charge.tag,
        });
        Ok(with_number("totalAmount", charge.amount, rest))
    }
}

#[async_trait]
impl Starter for Hubtel {
    fn offer(&self) -> Offer {
        Offer { brand: "Hubtel", means: Means::AnyWallet, fields: &[] }
    }

    fn currencies(&self) -> Vec<&'static str> {
        vec!["GHS"]
    }

    fn sends_callback_url(&self) -> bool {
        true
    }

    fn check_setup(&self, source: &Source, origin: &str) -> Result<(), Unfit> {
        callback_base(source, origin).map(drop)
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        self.body(charge).map(|_| Plan::page(LIFE, Repeat::Harmless))
    }

    /// Its code counts, whatever the HTTP status.
    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let mut request = api
            .get(&["items", "initiate"])
            .post_json(&self.body(charge)?)
            .header("authorization", api.basic());
        if api.account.base_url.as_ref().is_some_and(|url| url.as_str() == STATUS_HOST) {
            request.url = CHECKOUT_URL.parse().expect("a valid address");
        }
        let response = api.caller.send(request).await?;
        let (answer, taken) = (error_body(&response), Taken::payment(charge.id()));
        let words = String::from_utf8_lossy(&response.body).to_lowercase();
        let cause = match response_code(&answer) {
            Some(0) => return Ok(taken.on_page(page_in(&answer, "/data/checkoutUrl")?).into()),
            Some(_) if words.contains("duplicate") => return Ok(taken.into()),
            Some(2001) => Cause::Declined,
            Some(4000) => cause_in(&words),
            Some(4070 | 4101 | 4103) => Cause::ShopSetup,
            _ => return Err(unclear(api, &response, ERROR_FIELDS)),
        };
        Ok(refusal(cause, &response, ERROR_FIELDS))
    }

    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        _: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        find_by_id(self, api, charge.id()).await
    }
}
