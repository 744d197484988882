//! Wave Business: signed webhooks, a lookup of checkout sessions, and a list of each day's transactions.

use std::{slice, sync::Arc};

use async_trait::async_trait;
use sika_core::{
    Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::{Money, Unit},
    observation::{Ignored, Notice, Observation, Outcome, Report},
    payment::ReasonCode,
    signature::Scheme,
    time::{DAY, Window},
    webhook::Authentication,
    wire::{Request, Response},
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, check_same},
    kind::{Kind, WebhookSecret},
    provider::{Pace, Page, Profile, Provider, Query, USUAL_OVERLAP},
};

pub(crate) const KIND: Kind = Kind {
    name: "wave",
    settings: &[],
    configure: |_, _| Ok(Arc::new(Wave)),
    credentials: &[Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Issued,
    starter_name: "wave",
    starter_settings: "",
};

#[derive(Debug)]
struct Wave;

fn scheme() -> Scheme {
    Scheme::timestamped("wave-signature", "{timestamp}{body}")
}

#[async_trait]
impl Provider for Wave {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.wave.com",
            pace: Pace::MODEST,
            // A session never shows its refund. The list does.
            rechecks: false,
            list_overlap: USUAL_OVERLAP,
        }
    }

    fn authentication(&self) -> Authentication {
        Authentication::Signature(scheme().into())
    }

    fn read(&self, _: &Account, event: &Object<'_>, _: Option<&str>) -> Result<Report, Unreadable> {
        let kind = event.need_text("type")?;
        let read = match kind.as_str() {
            "checkout.session.completed" => |data: &Object<'_>| session(data, false),
            "checkout.session.payment_failed" => |data: &Object<'_>| session(data, true),
            "merchant.payment_received" | "b2b.payment_received" => {
                |data: &Object<'_>| direct(data, "when_created")
            }
            "test.test_event" => return Ok(Report::Ignored(Ignored::TestEvent)),
            _ => return Ok(Report::Ignored(Ignored::NotAPayment)),
        };
        let data = event.need_object("data")?;
        Ok(Report::facts(data.need_id("id")?, read(&data)?))
    }

    fn can_look_up(&self, id: &TransactionId) -> bool {
        id.as_str().starts_with("cos-")
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let response = send(api, api.get(&["v1", "checkout", "sessions", query.id.as_str()])).await?;
        let Some(object) = api.record(&response)? else { return Ok(None) };
        object.need_id("id")?;
        check_same(&object, "id", &query.id)?;
        Ok(Some(session(&object, false)?))
    }

    /// Whether a checkout's transaction is also announced as a direct payment is not documented.
    fn may_be_alias(&self, id: &TransactionId) -> bool {
        id.as_str().starts_with('T')
    }

    async fn resolve_alias(
        &self,
        api: &Api<'_>,
        alias: &TransactionId,
    ) -> Result<Option<TransactionId>, CallError> {
        let response =
            send(api, api.get(&["v1", "checkout", "sessions"]).query("transaction_id", alias)).await?;
        let session =
            api.record(&response)?.filter(|s| s.text("transaction_id").as_deref() == Some(alias.as_str()));
        Ok(session.and_then(|session| session.need_id("id").ok()).filter(|id| self.can_look_up(id)))
    }

    /// The cursor is a date, and after a space Wave's own cursor within that day.
    async fn list(&self, api: &Api<'_>, window: Window, cursor: Option<&str>) -> Result<Page, CallError> {
        let (date, after) = cursor.and_then(|cursor| cursor.split_once(' ')).unwrap_or_default();
        let day = date.parse::<Timestamp>().unwrap_or(window.from).start_of_day();
        let after = Some(after).filter(|after| !after.is_empty());
        let request = api.get(&["v1", "transactions"]).query("date", day.date()).query_if("after", after);
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let rows = body.need_objects("items")?;

        let is_inside = |row: &&Object<'_>| row.time("timestamp").is_none_or(|at| window.contains(at));
        let mut page =
            Page { items: rows.iter().filter(is_inside).map(list_item).collect(), ..Default::default() };
        if body.flag("/page_info/has_next_page") == Some(true) {
            page.next = Some(format!("{} {}", day.date(), body.need_text("/page_info/end_cursor")?));
        } else if day + DAY < window.to {
            page.next = Some(format!("{} ", (day + DAY).date()));
        } else {
            // Only a list seen to run oldest first is sure to gain its new rows on the last page.
            let times: Vec<Timestamp> = rows.iter().filter_map(|row| row.time("timestamp")).collect();
            let grows_here =
                times.is_sorted() && times.first() < times.last() && times.last() < Some(&window.to);
            page.resume = after.filter(|_| grows_here).map(|after| format!("{} {after}", day.date()));
        }
        Ok(page)
    }
}

async fn send(api: &Api<'_>, mut request: Request) -> Result<Response, CallError> {
    let signing_secret = api.account.credential(Credential::ApiSigningSecret);
    if let Some(secret) = signing_secret {
        request.headers.extend(scheme().sign(slice::from_ref(secret), "", b"", api.caller.now()));
    }
    let response = api.send_with_key(request).await?;
    if response.status == 401 && String::from_utf8_lossy(&response.body).contains("signature") {
        let name = api.account.variable(Credential::ApiSigningSecret.suffix());
        return Err(CallError::Refused(format!("this Wave key needs signed requests (401); check {name}")));
    }
    Ok(response)
}

fn session(data: &Object<'_>, attempt_failed: bool) -> Result<Observation, Unreadable> {
    let (payment, checkout) = (data.word("payment_status"), data.word("checkout_status"));
    let error = data.object("last_payment_error").filter(|_| payment != "succeeded");
    let outcome = match payment.as_str() {
        "succeeded" => Outcome::Approved,
        "cancelled" | "failed" => Outcome::Failed,
        _ if attempt_failed || error.is_some() || checkout == "expired" => Outcome::Failed,
        _ => Outcome::Pending,
    };
    let reason_code = match error.as_ref().map(|error| error.word("code")).as_deref() {
        Some("insufficient-funds") => Some(ReasonCode::InsufficientFunds),
        Some("payment-failure") => Some(ReasonCode::Failed),
        Some(_) => Some(ReasonCode::Declined),
        None if checkout == "expired" => Some(ReasonCode::PromptExpired),
        None => (payment == "cancelled").then_some(ReasonCode::Cancelled),
    };
    Ok(Observation {
        outcome: Some(outcome),
        may_succeed: checkout != "expired",
        amount: data.amount("amount", data.currency("currency")?, Unit::Major)?,
        reason_code,
        reason: error.and_then(|error| error.text("message")),
        reference: data.text("client_reference"),
        provider_reference: data.text("transaction_id"),
        created_at: data.time("when_created"),
        settled_at: data.time("when_completed").filter(|_| outcome == Outcome::Approved),
        ..Default::default()
    })
}

/// A payment straight to the wallet, which is reported only once it is made.
fn direct(data: &Object<'_>, time_field: &str) -> Result<Observation, Unreadable> {
    let currency = data.currency("currency")?;
    Ok(Observation {
        outcome: Some(Outcome::Approved),
        amount: data.amount("amount", currency, Unit::Major)?,
        fee_minor: data.fee("fee", currency, Unit::Major),
        reference: data.text("client_reference"),
        phone: data.text("sender_mobile").or_else(|| data.text("counterparty_mobile")),
        settled_at: data.time(time_field),
        ..Default::default()
    })
}

fn list_item(row: &Object<'_>) -> Result<Report, Unreadable> {
    let kind = row.word("transaction_type");
    let id = match kind.trim_end_matches("_refund") {
        "api_checkout" => row.need_id("checkout_api_session_id")?,
        "merchant_payment" => row.need_id("transaction_id")?,
        _ => return Ok(Report::Ignored(Ignored::NotAPayment)),
    };
    if kind.ends_with("_refund") || row.word("amount").starts_with('-') {
        Ok(Report::facts(id, refund(row)?))
    } else if kind == "merchant_payment" {
        Ok(Report::facts(id, direct(row, "timestamp")?))
    } else {
        // The row's amount may be what is left after the fee, so the session has to say what was paid.
        let prompt =
            Notice { claims: Some(Outcome::Approved), made_at: row.time("timestamp"), ..Default::default() };
        Ok(Report::Notice(id, prompt))
    }
}

/// A negative fee is one that Wave hands back, and the payer gets it on top of the row's amount.
fn refund(row: &Object<'_>) -> Result<Observation, Unreadable> {
    let currency = row.currency("currency")?.ok_or_else(|| row.fault("currency", "missing"))?;
    let size =
        |field: &str, text: &str| Money::parse(text, currency, Unit::Major).map_err(|e| row.fault(field, e));
    let mut sum = size("amount", row.need_text("amount")?.trim_start_matches('-'))?;
    if let Some(fee) = row.word("fee").strip_prefix('-') {
        sum.minor += size("fee", fee)?.minor;
    }
    let at = row.time("timestamp");
    let id = format!("{} {}", row.need_text("transaction_id")?, at.unwrap_or_default());
    Ok(Observation { refunds: vec![(id, sum)], taken_back_at: at, ..Default::default() })
}
