//! A hosted link. Each try on it is a payment with an id of its own, and only the `tx_ref` joins them.
//! A repeat makes another link, which is harmless while only one is handed out.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{json, value::RawValue};
use sika_core::{
    attempt::Unfit,
    ledger::attempt::{Named, Plan, Repeat, Sent, Taken},
    time::DAY,
};

use super::{
    ALL_CURRENCIES, Flutterwave, has_page_after,
    objects::{read_id, transaction},
};
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    api::error_body,
    start::{cause_in, page_in, refusal, unclear, with_number},
};

/// The longest that Flutterwave allows a session.
const LIFE: Duration = DAY;
const MAX_EMAIL_CHARS: usize = 100;
/// The most pages of one link's tries.
const MAX_PAGES: u64 = 3;
const ERROR_FIELDS: &[&str] = &["message"];

fn body(charge: &Charge<'_>) -> Result<Box<RawValue>, Unfit> {
    if charge.email()?.chars().count() > MAX_EMAIL_CHARS {
        return Err(Unfit::new("email", format!("Flutterwave takes at most {MAX_EMAIL_CHARS} characters")));
    }
    let rest = json!({
        "tx_ref": charge.tag,
        "currency": charge.amount.currency,
        "redirect_url": charge.return_url()?,
        "customer": { "email": charge.email()? },
        "customizations": { "description": charge.words(120) },
    });
    Ok(with_number("amount", charge.amount, rest))
}

#[async_trait]
impl Starter for Flutterwave {
    fn offer(&self) -> Offer {
        Offer { brand: "Flutterwave", means: Means::CardOrWallet, fields: &[Field::Email] }
    }

    fn currencies(&self) -> Vec<&'static str> {
        ALL_CURRENCIES.to_vec()
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        body(charge).map(|_| Plan::page(LIFE, Repeat::Harmless).closable())
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let response = api.send_with_key(api.get(&["v3", "payments"]).post_json(&body(charge)?)).await?;
        if response.status == 400 {
            return Ok(refusal(cause_in(&error_body(&response).word("message")), &response, ERROR_FIELDS));
        }
        let link = page_in(&api.body(&response)?, "/data/link")?;
        Ok(Taken::open(Some(link.clone())).on_page(link).into())
    }

    /// No call gives a link again.
    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        link: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        link.ok_or(CallError::Unsupported)?;
        let request = api
            .get(&["v3", "transactions"])
            .query("tx_ref", charge.tag)
            .query("currency", charge.amount.currency)
            .query("from", (charge.made_at - DAY).date())
            .query("to", (api.caller.now() + DAY).date());
        let mut taken = Taken::open(None);
        for page in 1..=MAX_PAGES {
            let response = api.send_with_key(request.clone().query("page", page)).await?;
            let body = api.body(&response)?;
            for row in
                body.need_objects("data")?.iter().filter(|row| row.word("tx_ref") == charge.tag.as_str())
            {
                taken
                    .payments
                    .push(Named { facts: Some(transaction(row)?.into()), ..read_id(row, &["id"])?.into() });
            }
            if !has_page_after(&body, page)? {
                break;
            }
        }
        Ok(Some(taken))
    }

    /// A 400 means that it is inactive already.
    async fn close(&self, api: &Api<'_>, link: &str) -> Result<(), CallError> {
        let request = api.get(&["v3", "payments", "link", "disable"]).post_json(&json!({ "link": link }));
        let response = api.send_with_key(request).await?;
        if response.is_success() || response.status == 400 {
            Ok(())
        } else {
            Err(unclear(api, &response, ERROR_FIELDS))
        }
    }
}
