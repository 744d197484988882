//! A checkout session. Wave makes its id, and a repeat makes another, which is harmless while only one link is handed out.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use sika_core::{
    attempt::Unfit,
    json::{Object, Unreadable},
    ledger::attempt::{Plan, Repeat, Sent, Taken},
};

use super::{Wave, send};
use crate::{
    Api, CallError, Charge, Means, Offer, Starter,
    api::error_body,
    start::{cause_in, page_in, refusal, unclear},
};

const LIFE: Duration = Duration::from_mins(30);
const ERROR_FIELDS: &[&str] = &["code", "message"];

fn body(charge: &Charge<'_>) -> Result<Value, Unfit> {
    let (amount, url) = (charge.amount, charge.public_return_url()?);
    Ok(json!({
        "amount": amount.currency.format(amount.minor),
        "currency": amount.currency,
        "client_reference": charge.tag,
        "success_url": url,
        "error_url": url,
    }))
}

fn taken(session: &Object<'_>) -> Result<Taken, Unreadable> {
    let id = session.need_id("id")?;
    let taken = Taken {
        handle: Some(id.to_string()),
        runs_out_at: session.time("when_expires"),
        ..Taken::payment(id)
    };
    Ok(taken.on_page(page_in(session, "wave_launch_url")?))
}

#[async_trait]
impl Starter for Wave {
    fn offer(&self) -> Offer {
        Offer { brand: "Wave", means: Means::OwnWallet, fields: &[] }
    }

    fn currencies(&self) -> Vec<&'static str> {
        vec!["XOF", "XAF", "CDF", "GMD", "SLE", "UGX"]
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        body(charge).map(|_| Plan::page(LIFE, Repeat::Harmless).closable())
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let response = send(api, api.get(&["v1", "checkout", "sessions"]).post_json(&body(charge)?)).await?;
        match response.status {
            200..300 => Ok(taken(&api.body(&response)?)?.into()),
            400 | 422 => {
                Ok(refusal(cause_in(&error_body(&response).word("message")), &response, ERROR_FIELDS))
            }
            _ => Err(unclear(api, &response, ERROR_FIELDS)),
        }
    }

    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        _: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        let request =
            api.get(&["v1", "checkout", "sessions", "search"]).query("client_reference", charge.tag);
        let response = send(api, request).await?;
        let mut sessions = api.body(&response)?.need_objects("result")?;
        sessions.retain(|session| session.word("client_reference") == charge.tag.as_str());
        let best = sessions.iter().max_by_key(|session| {
            (session.word("payment_status") == "succeeded", session.word("checkout_status") == "open")
        });
        Ok(best.map(taken).transpose()?)
    }

    /// A 409 means that it is complete, or has expired already.
    async fn close(&self, api: &Api<'_>, id: &str) -> Result<(), CallError> {
        let response =
            send(api, api.get(&["v1", "checkout", "sessions", id, "expire"]).post(Vec::new())).await?;
        if response.is_success() || matches!(response.status, 404 | 409) {
            Ok(())
        } else {
            Err(unclear(api, &response, ERROR_FIELDS))
        }
    }
}
