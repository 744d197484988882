//! A hosted checkout. Its reference is Sika's own. Paystack refuses one that it has had, and never gives its link again.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use sika_core::{
    attempt::Unfit,
    ledger::attempt::{Plan, Repeat, Sent, Taken},
    money::Unit,
    time::DAY,
};

use super::{Paystack, send};
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    paystack::error_body,
    start::{cause_in, find_by_id, page_in, refusal, unclear},
};

/// How long a link lasts is a setting of the account, which can be for ever.
const LIFE: Duration = DAY;
const ERROR_FIELDS: &[&str] = &["code", "message"];

fn body(charge: &Charge<'_>) -> Result<Value, Unfit> {
    let hundredths: u64 = charge
        .amount
        .written_in(Unit::Hundredths)
        .parse()
        .map_err(|_| Unfit::new("amount", "too precise for Paystack"))?;
    let mut body = json!({
        "email": charge.email()?,
        "amount": hundredths,
        "currency": charge.amount.currency,
        "reference": charge.tag,
        "metadata": { "order": charge.reference },
    });
    if let Some(url) = &charge.details.return_url {
        body["callback_url"] = url.as_str().into();
    }
    Ok(body)
}

#[async_trait]
impl Starter for Paystack {
    fn offer(&self) -> Offer {
        Offer { brand: "Paystack", means: Means::CardOrWallet, fields: &[Field::Email] }
    }

    fn currencies(&self) -> Vec<&'static str> {
        vec!["GHS", "KES", "NGN", "USD", "XOF", "ZAR"]
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        body(charge).map(|_| Plan::page(LIFE, Repeat::Harmless))
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let response = send(api, api.get(&["transaction", "initialize"]).post_json(&body(charge)?)).await?;
        let (taken, message) = (Taken::payment(charge.id()), error_body(&response).word("message"));
        match response.status {
            200..300 => Ok(taken.on_page(page_in(&api.body(&response)?, "/data/authorization_url")?).into()),
            400 if message.contains("duplicate") => Ok(taken.into()),
            400 => Ok(refusal(cause_in(&message), &response, ERROR_FIELDS)),
            _ => Err(unclear(api, &response, ERROR_FIELDS)),
        }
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
