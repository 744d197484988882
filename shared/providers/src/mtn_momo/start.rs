//! A request to pay. Its id is Sika's own, and MTN refuses one that it has had.

use async_trait::async_trait;
use serde_json::{Value, json};
use sika_core::{
    attempt::{Cause, Unfit},
    ledger::attempt::{Plan, Repeat, Sent, Taken},
    phone::Country,
};

use super::MtnMomo;
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    mtn_momo::error_body,
    start::{cause_in, find_by_id, is_simulated, refusal, unclear},
};

/// Each live environment, with its country and its currencies.
const MARKETS: &[(&str, &str, &[&str])] = &[
    ("mtnbenin", "BJ", &["XOF"]),
    ("mtncameroon", "CM", &["XAF"]),
    ("mtncongo", "CG", &["XAF"]),
    ("mtnghana", "GH", &["GHS"]),
    ("mtnguineaconakry", "GN", &["GNF"]),
    ("mtnivorycoast", "CI", &["XOF"]),
    ("mtnliberia", "LR", &["LRD", "USD"]),
    ("mtnnigeria", "NG", &["NGN"]),
    ("mtnrwanda", "RW", &["RWF"]),
    ("mtnsouthafrica", "ZA", &["ZAR"]),
    ("mtnsouthsudan", "SS", &["SSP"]),
    ("mtnswaziland", "SZ", &["SZL"]),
    ("mtnuganda", "UG", &["UGX"]),
    ("mtnzambia", "ZM", &["ZMW"]),
];
const ERROR_FIELDS: &[&str] = &["code", "message"];

impl MtnMomo {
    fn market(&self) -> Option<&'static (&'static str, &'static str, &'static [&'static str])> {
        MARKETS.iter().find(|(environment, ..)| *environment == self.environment())
    }

    fn body(&self, charge: &Charge<'_>) -> Result<Value, Unfit> {
        if self.environment() == "sandbox"
            && charge.amount.currency.code() != "EUR"
            && !is_simulated(charge.source)
        {
            return Err(Unfit::new(
                "source",
                format!("MTN's sandbox takes only EUR, and the order is in {}", charge.amount.currency),
            ));
        }
        let phone = match self.country().and_then(Country::calling_code) {
            Some(code) => charge.phone_in(code)?,
            None => charge.phone()?,
        };
        let (amount, words) = (charge.amount, charge.words(160));
        Ok(json!({
            "amount": amount.currency.format(amount.minor),
            "currency": amount.currency,
            "externalId": charge.tag,
            "payer": { "partyIdType": "MSISDN", "partyId": phone.digits() },
            "payerMessage": words,
            "payeeNote": words,
        }))
    }
}

#[async_trait]
impl Starter for MtnMomo {
    fn offer(&self) -> Offer {
        Offer { brand: "MTN MoMo", means: Means::OwnWallet, fields: &[Field::Phone] }
    }

    fn currencies(&self) -> Vec<&'static str> {
        self.market().map(|(.., currencies)| currencies.to_vec()).unwrap_or_default()
    }

    fn country(&self) -> Option<Country> {
        self.market()?.1.parse().ok()
    }

    fn sends_callback_url(&self) -> bool {
        true
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        self.body(charge).map(|_| Plan::prompt(Repeat::Harmless))
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let id = charge.uuid();
        let mut request = api
            .get(&["collection", "v1_0", "requesttopay"])
            .post_json(&self.body(charge)?)
            .header("x-reference-id", id.as_str());
        // MTN needs none, and polling finds the outcome all the same.
        if let Ok(url) = charge.callback_url(id.as_str()) {
            request = request.header("x-callback-url", url);
        }
        let response = self.send(api, request).await?;
        let error = error_body(&response);
        let cause = match (response.status, error.word("code").as_str()) {
            (202, _) | (409, "resource_already_exist") => return Ok(Taken::payment(id).into()),
            (_, "invalid_callback_url_host" | "invalid_currency") => Cause::ShopSetup,
            (400..500, "payer_not_found") => Cause::UnknownPayer,
            (400, _) => cause_in(&error.word("message")),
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
        find_by_id(self, api, charge.uuid()).await
    }
}
