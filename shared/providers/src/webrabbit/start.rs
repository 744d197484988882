//! A prompt, or a hosted checkout. Web Rabbit makes the id of both.
//!
//! A prompt's idempotency key holds for only 30 seconds while its request is unfinished, so it is never sent twice.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use sika_core::{
    TransactionId,
    attempt::{ActionKind, Cause, Unfit},
    json::{Object, Unreadable},
    ledger::attempt::{Named, Plan, Repeat, Sent, Taken},
    observation::{Observation, Outcome},
    report::{Reading, Subject},
    time::{HOUR, Window},
};

use super::{WebRabbit, read_id, transaction};
use crate::{
    Api, CallError, Charge, Field, List, Means, Offer, Starter,
    api::error_body,
    provider::Provider,
    start::{Network, cause_in, page_in, refusal, unclear},
};

const NETWORKS: &[(Network, &str)] = &[
    (Network::Mtn, "MTN"),
    (Network::Telecel, "TELECEL"),
    (Network::AirtelTigo, "AT"),
    (Network::GMoney, "GMONEY"),
];
/// Web Rabbit does not say how long a checkout lasts.
const CHECKOUT_LIFE: Duration = HOUR;
/// The list is read around the time of the request, and this much of it.
const NEAR_REQUEST: Duration = Duration::from_mins(2);
const MAX_PAGES: usize = 5;
const ERROR_FIELDS: &[&str] = &["error", "code", "message", "reason"];

fn is_prompt(charge: &Charge<'_>) -> bool {
    charge.details.phone.is_some()
}

fn body(charge: &Charge<'_>) -> Result<Value, Unfit> {
    let mut body =
        json!({ "amount": charge.amount.currency.format(charge.amount.minor), "desc": charge.tag });
    if is_prompt(charge) {
        body["subscriber_number"] = format!("0{}", charge.phone_in("233")?.rest).into();
        body["network"] = charge.network_among(NETWORKS)?.into();
    } else {
        body["customer_email"] = charge.email()?.into();
    }
    Ok(body)
}

/// A charge that ends during the call itself sends no webhook, so the answer is recorded.
fn taken(answer: &Object<'_>, charge: &Charge<'_>) -> Result<Taken, Unreadable> {
    let id = read_id(answer, "transaction_id")?;
    if !is_prompt(charge) {
        return Ok(Taken::payment(id).on_page(page_in(answer, "checkout_url")?));
    }
    let facts = transaction(answer, "")
        .ok()
        .filter(|facts| facts.outcome > Some(Outcome::Pending) && facts.amount.is_some());
    Ok(Taken { payments: vec![Named { facts: facts.map(Box::new), ..id.into() }], ..Default::default() })
}

fn id_in(reading: Reading, is_wanted: impl Fn(&Observation) -> bool) -> Option<TransactionId> {
    let Reading::Report(report) = reading else { return None };
    match report.subject {
        Subject::Id(id) if is_wanted(&report.facts) => Some(id),
        _ => None,
    }
}

#[async_trait]
impl Starter for WebRabbit {
    fn offer(&self) -> Offer {
        Offer { brand: "Web Rabbit", means: Means::AnyWallet, fields: &[Field::Phone, Field::Network] }
    }

    fn networks(&self, _: &str) -> Vec<Network> {
        NETWORKS.iter().map(|&(network, _)| network).collect()
    }

    fn currencies(&self) -> Vec<&'static str> {
        vec!["GHS"]
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        body(charge)?;
        Ok(if is_prompt(charge) {
            Plan::prompt(Repeat::Never)
        } else {
            Plan::page(CHECKOUT_LIFE, Repeat::Harmless)
        })
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let path = if is_prompt(charge) { ["v1", "collect", "momo"] } else { ["v1", "checkout", "session"] };
        let request = api.get(&path).post_json(&body(charge)?).header("idempotency-key", charge.tag.as_str());
        let response = api.send_with_key(request).await?;
        let cause = match response.status {
            200..300 => return Ok(taken(&api.body(&response)?, charge)?.into()),
            400 => cause_in(&error_body(&response).word("error")),
            422 => Cause::UnknownPayer,
            // Even after a 502 that names a failed payment, a prompt may have gone out.
            _ => return Err(unclear(api, &response, ERROR_FIELDS)),
        };
        Ok(refusal(cause, &response, ERROR_FIELDS))
    }

    /// The search by key is empty until the request has finished. The list has the row from before the prompt was sent.
    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        _: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        // No call gives a checkout's link again.
        if charge.action == Some(ActionKind::Redirect) {
            return Err(CallError::Unsupported);
        }
        let by_key = self.find_by_idempotency_key(api, charge.tag.as_str()).await?;
        let is_not_another_s = |facts: &Observation| facts.tag.as_ref().is_none_or(|tag| tag == charge.tag);
        if let Some(id) = by_key.and_then(|reading| id_in(reading, is_not_another_s)) {
            return Ok(Some(Taken::payment(id)));
        }
        let window = Window { from: charge.made_at - NEAR_REQUEST, to: charge.made_at + NEAR_REQUEST };
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let page = self.list(api, List::Payments, window, cursor.as_deref()).await?;
            let mut rows = page.rows.into_iter().flatten();
            if let Some(id) = rows.find_map(|row| id_in(row, |facts| facts.tag.as_ref() == Some(charge.tag)))
            {
                return Ok(Some(Taken::payment(id)));
            }
            cursor = page.next;
            if cursor.is_none() {
                return Ok(None);
            }
        }
        Err(CallError::CannotAsk("the list is too long to search for one request; a sweep reads all of it"))
    }
}
