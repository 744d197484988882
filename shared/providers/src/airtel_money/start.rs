//! A push. Its id is Sika's own. Nothing confirms that Airtel refuses one that it has had, so it is never sent twice.

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use sika_core::{
    attempt::{AccountNumber, Cause, Unfit},
    ledger::attempt::{Named, Plan, Repeat, Sent, Taken},
};

use super::{AirtelMoney, CODE_FIELDS, WRONG_MARKET, codes_in, with_address_advice};
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    airtel_money::error_body,
    start::{find_by_id, refusal, unclear, with_number},
};

const ID_EXISTS: &str = "ESB000041";
/// The codes that mean that nothing was started, besides those of a wrong market.
const REFUSALS: [(&[&str], Cause); 2] = [
    (&["ESB000033", "ESB000036"], Cause::UnknownPayer),
    (
        &["ESB000034", "ESB000035", "ESB000039", "ROUTER001", "ROUTER005", "ROUTER119", "DP00800001026"],
        Cause::ShopSetup,
    ),
];

#[derive(Serialize)]
struct Body {
    reference: AccountNumber,
    subscriber: Value,
    transaction: Box<RawValue>,
}

impl AirtelMoney {
    fn body(&self, charge: &Charge<'_>) -> Result<Box<RawValue>, Unfit> {
        let phone = charge.phone_in(self.country.calling_code().unwrap_or_default())?;
        let (country, currency) = (self.country.to_string(), self.currency);
        let transaction = json!({ "country": country, "currency": currency, "id": charge.tag });
        let body = Body {
            reference: charge.tag.account_number(),
            subscriber: json!({ "country": country, "currency": currency, "msisdn": phone.rest.trim_start_matches('0') }),
            transaction: with_number("amount", charge.amount, transaction),
        };
        Ok(serde_json::value::to_raw_value(&body).expect("an object is JSON"))
    }
}

#[async_trait]
impl Starter for AirtelMoney {
    fn offer(&self) -> Offer {
        Offer { brand: "Airtel Money", means: Means::OwnWallet, fields: &[Field::Phone] }
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        self.body(charge).map(|_| Plan::prompt(Repeat::Never))
    }

    /// A refusal can come with any HTTP status, 200 included.
    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let response = self.send(api, &["merchant", "v1", "payments", ""], Some(&self.body(charge)?)).await?;
        let envelope = error_body(&response);
        let codes = codes_in(&envelope);
        let has_any = |wanted: &[&str]| codes.iter().any(|code| wanted.contains(&code.as_str()));
        let is_accepted = response.is_success() && envelope.flag("/status/success") == Some(true);
        if is_accepted {
            return Ok(Taken::payment(charge.id()).into());
        }
        if has_any(&[ID_EXISTS]) {
            return Ok(Taken { payments: vec![Named::earlier(charge.id())], ..Default::default() }.into());
        }
        let mut refusals = REFUSALS.into_iter().chain([(&WRONG_MARKET[..], Cause::ShopSetup)]);
        match refusals.find(|(codes, _)| has_any(codes)) {
            Some((_, cause)) => Ok(refusal(cause, &response, CODE_FIELDS)),
            None => Err(with_address_advice(api, unclear(api, &response, CODE_FIELDS))),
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
