//! A Checkout Session. Stripe replays its answer to a key for 24 hours, and has no payment until the payer tries one.

use std::time::Duration;

use async_trait::async_trait;
use sika_core::{
    TransactionId,
    attempt::{Cause, Unfit},
    ledger::attempt::{Outlook, Plan, Repeat, Sent, Taken},
    money::{Currency, Unit},
    time::DAY,
    wire::{Request, Response},
};

use super::{
    Stripe,
    lookup::send,
    objects::{link, unit},
};
use crate::{
    Api, CallError, Charge, Means, Offer, Starter,
    api::error_body,
    start::{page_in, refusal, unclear},
};

/// Stripe's default. A repeat must have the same parameters, so the request gives no time of its own.
const LIFE: Duration = DAY;
const ERROR_FIELDS: &[&str] = &["/error/code", "/error/message"];

fn request(api: &Api<'_>, charge: &Charge<'_>) -> Result<Request, Unfit> {
    let (money, url) = (charge.amount, charge.return_url()?);
    let (currency, amount) =
        (money.currency.code().to_ascii_lowercase(), money.written_in(unit(money.currency)));
    let name = charge.details.description.clone().unwrap_or_else(|| charge.words(120));
    let mut fields = vec![
        ("mode", "payment"),
        ("success_url", url),
        ("cancel_url", url),
        ("adaptive_pricing[enabled]", "false"),
        ("line_items[0][quantity]", "1"),
        ("line_items[0][price_data][currency]", &currency),
        ("line_items[0][price_data][unit_amount]", &amount),
        ("line_items[0][price_data][product_data][name]", &name),
        // The session and its intent each have metadata of their own.
        ("metadata[reference]", charge.reference.as_str()),
        ("metadata[sika_attempt]", charge.tag.as_str()),
        ("payment_intent_data[metadata][reference]", charge.reference.as_str()),
        ("payment_intent_data[metadata][sika_attempt]", charge.tag.as_str()),
    ];
    fields.extend(charge.details.email.as_deref().map(|email| ("customer_email", email)));
    Ok(api
        .get(&["v1", "checkout", "sessions"])
        .post_form(&fields)
        .header("idempotency-key", charge.tag.as_str()))
}

fn taken(api: &Api<'_>, response: &Response) -> Result<Taken, CallError> {
    let session = api.body(response)?;
    api.check_mode(&session.word("livemode"))?;
    let mut taken =
        Taken { runs_out_at: session.time("expires_at"), ..Taken::open(Some(session.need_text("id")?)) };
    if session.text("url").is_some() {
        taken.page = Some(page_in(&session, "url")?);
    }
    if let Some(intent) = link(&session, "payment_intent") {
        let id: TransactionId = intent.parse().map_err(|error| session.fault("payment_intent", error))?;
        (taken.payments, taken.outlook) = (vec![id.into()], Outlook::WithPayment);
    } else if session.word("status") == "expired" {
        taken.outlook = Outlook::Failed(Cause::RanOut.into());
    }
    Ok(taken)
}

#[async_trait]
impl Starter for Stripe {
    fn offer(&self) -> Offer {
        Offer { brand: "Stripe", means: Means::Card, fields: &[] }
    }

    fn moves_only_whole(&self, currency: Currency) -> bool {
        unit(currency) == Unit::Major
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        charge.return_url().map(|_| Plan::page(LIFE, Repeat::Harmless).closable())
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let response = send(api, request(api, charge)?).await?;
        let error = error_body(&response);
        match response.status {
            200..300 => Ok(taken(api, &response)?.into()),
            400 | 402 if error.word("/error/type") != "idempotency_error" => {
                let cause = match error.word("/error/code").as_str() {
                    "amount_too_small" | "amount_too_large" => Cause::Amount,
                    "email_invalid" => Cause::Other,
                    _ => Cause::ShopSetup,
                };
                Ok(refusal(cause, &response, ERROR_FIELDS))
            }
            _ => Err(unclear(api, &response, ERROR_FIELDS)),
        }
    }

    /// With no session to ask about, it is the repeat of the request that tells.
    async fn find(
        &self,
        api: &Api<'_>,
        _: &Charge<'_>,
        handle: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        let id = handle.ok_or(CallError::Unsupported)?;
        taken(api, &send(api, api.get(&["v1", "checkout", "sessions", id])).await?).map(Some)
    }

    /// A session that is no longer open is refused with no code.
    async fn close(&self, api: &Api<'_>, id: &str) -> Result<(), CallError> {
        let response =
            send(api, api.get(&["v1", "checkout", "sessions", id, "expire"]).post_form(&[])).await?;
        let is_over = matches!(response.status, 400 | 404)
            && error_body(&response).word("/error/type") == "invalid_request_error";
        if response.is_success() || is_over { Ok(()) } else { Err(unclear(api, &response, ERROR_FIELDS)) }
    }
}
