//! A Web Payment. Its `order_id` is Sika's own, and cannot be used again after any error. Nothing can be asked
//! without the token in the answer, but nobody can pay without its link either.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{json, value::RawValue};
use sika_core::{
    attempt::{Tag, Unfit},
    ledger::attempt::{Named, Plan, Repeat, Sent, Taken},
};

use super::{MAX_URL_CHARS, OrangeMoney, SANDBOX, token_request};
use crate::{
    Api, CallError, Charge, Credential, Means, Offer, Starter,
    api::error_body,
    orange_money::is_unauthorised,
    source::Source,
    start::{callback_base, cause_in, credential, page_in, refusal, unclear, with_number},
};

const LIFE: Duration = Duration::from_mins(10);
const SANDBOX_CURRENCY: &str = "OUV";
const ERROR_FIELDS: &[&str] = &["code", "message", "description"];

impl OrangeMoney {
    fn body(&self, charge: &Charge<'_>) -> Result<Box<RawValue>, Unfit> {
        let merchant_key = credential(charge.source, Credential::MerchantKey)?;
        let (return_url, notif_url) =
            (charge.public_return_url()?, charge.callback_url(charge.tag.as_str())?);
        if return_url.chars().count() > MAX_URL_CHARS {
            return Err(Unfit::new("return_url", format!("Orange takes at most {MAX_URL_CHARS} characters")));
        }
        let rest = json!({
            "merchant_key": merchant_key,
            "currency": if self.environment == SANDBOX { SANDBOX_CURRENCY } else { charge.amount.currency.code() },
            "order_id": charge.tag,
            "return_url": return_url,
            "cancel_url": return_url,
            "notif_url": notif_url,
            "lang": "fr",
        });
        Ok(with_number("amount", charge.amount, rest))
    }
}

#[async_trait]
impl Starter for OrangeMoney {
    fn offer(&self) -> Offer {
        Offer { brand: "Orange Money", means: Means::OwnWallet, fields: &[] }
    }

    /// Orange never says what was paid, so no currency is tried that none of its countries has.
    fn currencies(&self) -> Vec<&'static str> {
        vec!["XOF", "XAF", "BWP", "CDF", "GNF", "LRD", "MGA", "SLE"]
    }

    fn sends_callback_url(&self) -> bool {
        true
    }

    fn check_setup(&self, source: &Source, origin: &str) -> Result<(), Unfit> {
        credential(source, Credential::MerchantKey)?;
        if callback_base(source, origin)?.chars().count() + "/".len() + Tag::LENGTH > MAX_URL_CHARS {
            let problem = format!(
                "Orange takes a callback URL of at most {MAX_URL_CHARS} characters; use a shorter source name, DomainName or public_url"
            );
            return Err(Unfit::new("source", problem));
        }
        Ok(())
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        self.body(charge).map(|_| Plan::page(LIFE, Repeat::Never))
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let request = api
            .get(&["orange-money-webpay", &self.environment, "v1", "webpayment"])
            .post_json(&self.body(charge)?);
        let response = api.send_with_token(request, token_request(api), is_unauthorised).await?;
        let answer = error_body(&response);
        match response.status {
            200..300 if answer.text("pay_token").is_some() => {
                let payment = Named { lookup_token: answer.text("pay_token"), ..charge.id().into() };
                Ok(Taken { payments: vec![payment], ..Default::default() }
                    .on_page(page_in(&answer, "payment_url")?)
                    .into())
            }
            400..500 if answer.count("code").is_some() => Ok(refusal(
                cause_in(&(answer.word("message") + &answer.word("description"))),
                &response,
                ERROR_FIELDS,
            )),
            _ => Err(unclear(api, &response, ERROR_FIELDS)),
        }
    }
}
