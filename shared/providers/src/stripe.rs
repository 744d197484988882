//! Stripe: intent, charge, checkout and dispute events, all joined on the PaymentIntent's id.

use std::sync::Arc;

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Ignored, News, Notice, Observation, Outcome, Report},
    payment::ReasonCode,
    signature::Scheme,
    time::Window,
    webhook::Authentication,
    wire::{Request, Response},
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, check_same},
    kind::{Kind, WebhookSecret},
    provider::{Pace, Page, Profile, Provider, Query, USUAL_OVERLAP},
};

const API_VERSION: &str = "2026-06-24.dahlia";

pub(crate) const KIND: Kind = Kind {
    name: "stripe",
    settings: &[],
    configure: |_, _| Ok(Arc::new(Stripe)),
    credentials: &[Credential::ApiKey],
    test_keys: &["sk_test_", "rk_test_"],
    live_keys: &["sk_live_", "rk_live_"],
    webhook_secret: WebhookSecret::Issued,
    starter_name: "stripe",
    starter_settings: "",
};

#[derive(Debug)]
struct Stripe;

/// The unit in which Stripe counts a currency. It is not always the ISO 4217 one.
pub fn unit(currency: Currency) -> Unit {
    match currency.code() {
        "MGA" => Unit::Major,
        "UGX" | "ISK" => Unit::Hundredths,
        _ => Unit::Minor,
    }
}

#[async_trait]
impl Provider for Stripe {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.stripe.com",
            // The limit is 25 calls a second for one endpoint.
            pace: Pace::new(80, 10),
            rechecks: true,
            list_overlap: USUAL_OVERLAP,
        }
    }

    fn authentication(&self) -> Authentication {
        Authentication::Signature(Scheme::timestamped("stripe-signature", "{timestamp}.{body}").into())
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        match id.trim() {
            id if id.starts_with("pi_") && !id.contains("_secret_") => id.parse(),
            _ => Err(InvalidId("Stripe's transaction_id is the PaymentIntent's id, pi_...")),
        }
    }

    fn read(&self, account: &Account, event: &Object<'_>, _: Option<&str>) -> Result<Report, Unreadable> {
        let kind = event.need_text("type")?;
        if account.mode.contradicts(&event.word("livemode")) {
            return Ok(Report::Ignored(Ignored::OtherMode));
        }
        let (family, action) = kind.rsplit_once('.').unwrap_or_default();
        let is_known = matches!(
            family,
            "payment_intent" | "charge" | "checkout.session" | "refund" | "charge.refund" | "charge.dispute"
        );
        // An event with an `account` is a connected account's money, not this merchant's.
        if !is_known || event.text("account").is_some() {
            return Ok(Report::Ignored(Ignored::NotAPayment));
        }
        let object = event.need_object("data")?.need_object("object")?;
        let id = match link(&object, "payment_intent") {
            _ if family == "payment_intent" => object.need_id("id")?,
            Some(id) => id.parse().map_err(|error| object.fault("payment_intent", error))?,
            None => return Ok(Report::Ignored(Ignored::NotAPayment)),
        };
        let prompt = |news| Ok(Report::Notice(id.clone(), Notice { news, ..Default::default() }));
        let mut seen = match (family, object.word("status").as_str()) {
            ("payment_intent", _) => intent(&object)?,
            ("charge", _) => charge(&object)?,
            ("checkout.session", _) => session(&object, action)?,
            ("charge.dispute", "lost") => {
                Observation { outcome: Some(Outcome::Reversed), ..Default::default() }
            }
            (_, "won" | "failed" | "canceled") => return prompt(Some(News::GivenBack)),
            _ => return prompt(None),
        };
        match action {
            "succeeded" | "captured" | "completed" | "async_payment_succeeded" => {
                let is_paid = seen.outcome == Some(Outcome::Approved);
                seen.settled_at = event.time("created").filter(|_| is_paid).or(seen.settled_at);
            }
            "refunded" | "closed" => seen.taken_back_at = event.time("created"),
            _ => {}
        }
        Ok(Report::facts(id, seen))
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let id = query.id.as_str();
        let response =
            send(api, api.get(&["v1", "payment_intents", id]).query("expand[]", "latest_charge")).await?;
        let Some(object) = api.record(&response)? else { return Ok(None) };
        object.need_text("status")?;
        check_same(&object, "id", &query.id)?;
        api.check_mode(&object.word("livemode"))?;

        let mut seen = intent(&object)?;
        if object.flag("/latest_charge/disputed") == Some(true) {
            let response =
                send(api, api.get(&["v1", "disputes"]).query("payment_intent", id).query("limit", 100))
                    .await?;
            let disputes = api.body(&response)?.need_objects("data")?;
            if disputes.iter().any(|dispute| dispute.word("status") == "lost") {
                seen.outcome = Some(Outcome::Reversed);
            } else {
                seen.restored = disputes.iter().any(|dispute| dispute.word("status") == "won");
            }
        }
        if seen.outcome == Some(Outcome::Approved) && seen.reference.is_none() && !query.has_reference {
            // Only the checkout session knows which order this is. A restricted key may not be allowed to read it.
            let response =
                send(api, api.get(&["v1", "checkout", "sessions"]).query("payment_intent", id)).await?;
            if !(400..500).contains(&response.status) {
                let sessions = api.body(&response)?.need_objects("data")?;
                if let Some(session) =
                    sessions.iter().find(|s| link(s, "payment_intent").as_deref() == Some(id))
                {
                    seen.reference = session.text("/metadata/reference");
                    seen.fallback_reference = session.text("client_reference_id");
                }
            }
        }
        Ok(Some(seen))
    }

    async fn list(&self, api: &Api<'_>, window: Window, cursor: Option<&str>) -> Result<Page, CallError> {
        let request = api
            .get(&["v1", "payment_intents"])
            .query("created[gte]", window.from.seconds())
            .query("created[lt]", (window.to.millis() + 999) / 1000)
            .query("limit", 100)
            .query("expand[]", "data.latest_charge")
            .query_if("starting_after", cursor);
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let intents = body.need_objects("data")?;
        let last = intents.last().filter(|_| body.flag("has_more") == Some(true));
        let next = last.map(|intent| intent.need_text("id")).transpose()?;
        Ok(Page {
            items: intents.iter().map(|intent| list_item(api.account, intent)).collect(),
            next,
            resume: None,
        })
    }
}

async fn send(api: &Api<'_>, request: Request) -> Result<Response, CallError> {
    api.send_with_key(request.header("stripe-version", API_VERSION)).await
}

fn list_item(account: &Account, object: &Object<'_>) -> Result<Report, Unreadable> {
    if account.mode.contradicts(&object.word("livemode")) {
        return Ok(Report::Ignored(Ignored::OtherMode));
    }
    let (id, seen) = (object.need_id("id")?, intent(object)?);
    let is_disputed = object.flag("/latest_charge/disputed") == Some(true);
    if is_disputed || (seen.outcome == Some(Outcome::Approved) && seen.reference.is_none()) {
        // The dispute's outcome and the checkout's reference are not on the list.
        let claims = seen.outcome.filter(|_| !is_disputed);
        return Ok(Report::Notice(id, Notice { claims, made_at: seen.made_at(), ..Default::default() }));
    }
    Ok(Report::facts(id, seen))
}

/// The id of a linked object, expanded or not.
fn link(object: &Object<'_>, field: &str) -> Option<String> {
    object.text(field).or_else(|| object.object(field)?.text("id"))
}

fn money(object: &Object<'_>, field: &str) -> Result<Option<Money>, Unreadable> {
    let currency = object.currency("currency")?;
    object.amount(field, currency, currency.map_or(Unit::Minor, unit))
}

/// What was taken, which after a partial capture is less than what was asked for.
fn amount(object: &Object<'_>, taken_field: &str) -> Result<Option<Money>, Unreadable> {
    let asked = money(object, "amount")?;
    Ok(money(object, taken_field)?.filter(|taken| taken.minor > 0).or(asked))
}

fn intent(object: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = object.word("status");
    let error = object.object("last_payment_error").filter(|_| status == "requires_payment_method");
    let outcome = match status.as_str() {
        "succeeded" => Some(Outcome::Approved),
        "canceled" => Some(Outcome::Failed),
        _ if error.is_some() => Some(Outcome::Failed),
        other => (other == "processing" || other.starts_with("requires_")).then_some(Outcome::Pending),
    };
    let is_paid = outcome == Some(Outcome::Approved);
    Ok(Observation {
        outcome,
        may_succeed: status != "canceled",
        amount: amount(object, "amount_received")?,
        refunded: money(object, "/latest_charge/amount_refunded")?.filter(|_| is_paid),
        reason_code: match &error {
            Some(error) => ReasonCode::from_words(&(error.word("decline_code") + &error.word("code"))),
            None => (status == "canceled").then_some(ReasonCode::Cancelled),
        },
        reason: error.and_then(|error| error.text("message")),
        reference: object.text("/metadata/reference"),
        provider_reference: link(object, "latest_charge"),
        phone: object.text("/latest_charge/billing_details/phone"),
        email: object.text("receipt_email").or_else(|| object.text("/latest_charge/billing_details/email")),
        created_at: object.time("created"),
        settled_at: object.time("/latest_charge/created").filter(|_| is_paid),
        ..Default::default()
    })
}

fn charge(object: &Object<'_>) -> Result<Observation, Unreadable> {
    let outcome = match object.word("status").as_str() {
        // An authorisation also "succeeds", before any money is taken.
        "succeeded"
            if object.flag("captured") == Some(false) || object.count("amount_captured") == Some(0) =>
        {
            Some(Outcome::Pending)
        }
        "succeeded" => Some(Outcome::Approved),
        "pending" => Some(Outcome::Pending),
        "failed" => Some(Outcome::Failed),
        _ => None,
    };
    Ok(Observation {
        outcome,
        may_succeed: true,
        amount: amount(object, "amount_captured")?,
        refunded: money(object, "amount_refunded")?.filter(|_| outcome == Some(Outcome::Approved)),
        reason_code: ReasonCode::from_words(&(object.word("/outcome/reason") + &object.word("failure_code"))),
        reason: object.text("failure_message"),
        reference: object.text("/metadata/reference"),
        provider_reference: object.text("id"),
        phone: object.text("/billing_details/phone"),
        email: object.text("/billing_details/email"),
        settled_at: object.time("created").filter(|_| outcome == Some(Outcome::Approved)),
        created_at: object.time("created"),
        ..Default::default()
    })
}

fn session(object: &Object<'_>, action: &str) -> Result<Observation, Unreadable> {
    let outcome = match action {
        _ if object.word("payment_status") == "paid" => Outcome::Approved,
        "async_payment_failed" | "expired" => Outcome::Failed,
        _ => Outcome::Pending,
    };
    Ok(Observation {
        outcome: Some(outcome),
        may_succeed: action != "expired",
        amount: money(object, "amount_total")?,
        reason_code: (action == "expired").then_some(ReasonCode::PromptExpired),
        reference: object.text("/metadata/reference"),
        fallback_reference: object.text("client_reference_id"),
        phone: object.text("/customer_details/phone"),
        email: object.text("/customer_details/email"),
        created_at: object.time("created"),
        ..Default::default()
    })
}
