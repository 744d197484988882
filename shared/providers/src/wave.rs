//! Wave Business: signed webhooks, a lookup of checkout sessions, and a list of each day's transactions.

use std::{slice, sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::{Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
    payment::ReasonCode,
    report::{Claim, Ignored, Reading, Subject},
    signature::Scheme,
    time::{DAY, Window},
    wire::{Request, Response},
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, own_id},
    kind::{Kind, WebhookSecret},
    provider::{Found, List, Page, Profile, Provider, Query, SignedWebhooks, Webhooks},
    rows::{is_outside, read_rows, with_status},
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

#[async_trait]
impl Provider for Wave {
    fn profile(&self, _: Mode) -> Profile {
        // A session never shows its refund. The list does, and goes by the time at which money moved.
        Profile {
            base_url: "https://api.wave.com",
            lists: &[List::Payments],
            settles_within: Duration::ZERO,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    fn can_look_up(&self, id: &TransactionId) -> bool {
        id.as_str().starts_with("cos-")
    }

    /// A checkout's wallet transaction may also be announced as a direct payment.
    fn may_be_alias(&self, id: &TransactionId) -> bool {
        id.as_str().starts_with('T')
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        if self.may_be_alias(&query.id) {
            return Ok(Some(checkout_of(api, &query.id).await?));
        }
        let response = send(api, api.get(&["v1", "checkout", "sessions", query.id.as_str()])).await?;
        let Some(object) = api.record(&response, says_no_session)? else { return Ok(None) };
        object.need_id("id")?;
        Ok(Some(Found::new(own_id(&object, "id", &query.id)?, session(&object, "")?)))
    }

    /// The cursor is a date, and after a space Wave's own cursor within that day.
    async fn list(
        &self,
        api: &Api<'_>,
        _: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let (date, after) = cursor.and_then(|cursor| cursor.split_once(' ')).unwrap_or_default();
        let day = date.parse::<Timestamp>().unwrap_or(window.from).start_of_day();
        let after = Some(after).filter(|after| !after.is_empty());
        let request = api.get(&["v1", "transactions"]).query("date", day.date()).query_if("after", after);
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let now = api.caller.now();
        let read = |row: &Object<'_>| match is_outside(window, row.time("timestamp"), now) {
            true => Ok(Reading::Ignored(Ignored::OtherTime)),
            false => list_row(row),
        };
        let mut page =
            Page { rows: read_rows(&body, "items", |row| payment_of(row).ok(), read)?, ..Default::default() };
        if body.flag("/page_info/has_next_page") == Some(true) {
            page.next = Some(format!("{} {}", day.date(), body.need_text("/page_info/end_cursor")?));
        } else if day + DAY < window.to {
            page.next = Some(format!("{} ", (day + DAY).date()));
        } else {
            // Only a list seen to run oldest first is sure to gain its new rows on the last page.
            let times: Vec<Timestamp> =
                body.need_rows("items")?.iter().flatten().filter_map(|row| row.time("timestamp")).collect();
            let grows_here =
                times.is_sorted() && times.first() < times.last() && times.last() < Some(&window.to);
            page.resume = after.filter(|_| grows_here).map(|after| format!("{} {after}", day.date()));
        }
        Ok(page)
    }
}

impl SignedWebhooks for Wave {
    fn scheme(&self) -> Scheme {
        Scheme::timestamped("wave-signature", "{timestamp}{body}")
    }

    fn read(&self, _: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
        let kind = event.need_text("type")?;
        let data = || event.need_object("data");
        match kind.as_str() {
            "checkout.session.completed" | "checkout.session.payment_failed" => {
                Ok(Reading::facts(data()?.need_id("id")?, session(&data()?, &kind)?))
            }
            "merchant.payment_received" | "b2b.payment_received" => {
                direct(data()?.need_id("id")?, &data()?, "when_created")
            }
            "test.test_event" => Ok(Reading::Ignored(Ignored::TestEvent)),
            _ => Ok(Reading::Ignored(Ignored::NotAPayment)),
        }
    }
}

/// The checkout that made the wallet transaction `id`. Of any other transaction Wave can tell nothing.
async fn checkout_of(api: &Api<'_>, id: &TransactionId) -> Result<Found, CallError> {
    let response = send(api, api.get(&["v1", "checkout", "sessions"]).query("transaction_id", id)).await?;
    let sessions = match api.record(&response, says_no_session)? {
        Some(body) if body.raw("result").is_some() => body.need_objects("result")?,
        Some(session) => session.need_id("id").map(|_| vec![session])?,
        None => Vec::new(),
    };
    Ok(match sessions.iter().find(|session| session.text("transaction_id").as_deref() == Some(id.as_str())) {
        Some(object) => Found::new(object.need_id("id")?, session(object, "")?),
        None => Found::new(id.clone(), Observation::default()),
    })
}

fn says_no_session(error: &Object<'_>) -> bool {
    error.word(error.any_of(&["code", "error_code", "/error/code", "error"])).ends_with("not-found")
}

async fn send(api: &Api<'_>, mut request: Request) -> Result<Response, CallError> {
    let signing_secret = api.account.credential(Credential::ApiSigningSecret);
    if let Some(secret) = signing_secret {
        request.headers.extend(Wave.scheme().sign(slice::from_ref(secret), "", b"", api.caller.now()));
    }
    let response = api.send_with_key(request).await?;
    if response.status == 401 && String::from_utf8_lossy(&response.body).contains("signature") {
        let name = api.account.variable(Credential::ApiSigningSecret.suffix());
        return Err(CallError::Refused(format!("this Wave key needs signed requests (401); check {name}")));
    }
    Ok(response)
}

/// `event` is the type of the webhook that brought it, if one did.
fn session(data: &Object<'_>, event: &str) -> Result<Observation, Unreadable> {
    let (payment, checkout) = (data.word("payment_status"), data.word("checkout_status"));
    let error = data.object("last_payment_error").filter(|_| payment != "succeeded");
    let has_failed = event.ends_with("payment_failed") || error.is_some() || checkout == "expired";
    let outcome = match payment.as_str() {
        "succeeded" => Some(Outcome::Approved),
        "cancelled" | "failed" => Some(Outcome::Failed),
        "processing" | "" if has_failed => Some(Outcome::Failed),
        "processing" | "" => Some(Outcome::Pending),
        _ => None,
    };
    let is_paid = outcome == Some(Outcome::Approved);
    let reason_code = match error.as_ref().map(|error| error.word("code")).as_deref() {
        Some("insufficient-funds") => Some(ReasonCode::InsufficientFunds),
        Some("payment-failure") => Some(ReasonCode::Failed),
        Some(_) => Some(ReasonCode::Declined),
        None if checkout == "expired" => Some(ReasonCode::PromptExpired),
        None => (payment == "cancelled").then_some(ReasonCode::Cancelled),
    };
    let seen = Observation {
        outcome,
        prospect: if checkout == "expired" { Prospect::OneAttempt } else { Prospect::MoreAttempts },
        amount: data.amount("amount", data.currency("currency")?, Unit::Major)?,
        reason_code,
        reason: error.and_then(|error| error.text("message")),
        reference: data.text("client_reference"),
        provider_reference: data.text("transaction_id"),
        alias: data.need_id("transaction_id").ok().filter(|id| is_paid && Wave.may_be_alias(id)),
        created_at: data.time("when_created"),
        settled_at: data.time("when_completed").filter(|_| is_paid),
        ..Default::default()
    };
    Ok(with_status(seen, &payment))
}

/// A payment straight to the wallet, which is reported only once it is made. Its amount is what the fee left.
fn direct(id: TransactionId, data: &Object<'_>, time_field: &str) -> Result<Reading, Unreadable> {
    let currency = data.currency("currency")?;
    let (net, fee_minor) =
        (data.amount("amount", currency, Unit::Major)?, data.fee("fee", currency, Unit::Major));
    let seen = Observation {
        amount: net.map(|net| Money { minor: net.minor + fee_minor.unwrap_or(0), ..net }),
        fee_minor,
        reference: data.text("client_reference"),
        phone: data.text(data.any_of(&["sender_mobile", "counterparty_mobile"])),
        settled_at: data.time(time_field),
        ..Default::default()
    };
    if Wave.may_be_alias(&id) {
        return Ok(Reading::of(Subject::Id(id), seen, Some(Claim::PaidAskFirst)));
    }
    Ok(Reading::facts(id, Observation { outcome: Some(Outcome::Approved), ..seen }))
}

/// A row that names a checkout is about that checkout, whatever its type.
fn payment_of(row: &Object<'_>) -> Result<TransactionId, Unreadable> {
    row.need_id(row.any_of(&["checkout_api_session_id", "transaction_id"]))
}

/// A row need not have a type, so its sign and its other fields decide as well.
fn list_row(row: &Object<'_>) -> Result<Reading, Unreadable> {
    const NOT_PAYMENTS: [&str; 4] = ["payout", "bulk_payment", "sweep", "agent"];
    let kind = row.word("transaction_type");
    let is_checkout = row.text("checkout_api_session_id").is_some();
    let is_outgoing = row.word("amount").starts_with('-');
    let is_reversal = row.flag("is_reversal") == Some(true) || kind.ends_with("_reversal");
    if NOT_PAYMENTS.iter().any(|word| kind.contains(word)) {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    if kind.ends_with("_refund")
        || (is_outgoing && (is_reversal || is_checkout || kind == "merchant_payment"))
    {
        return Ok(Reading::facts(payment_of(row)?, refund(row)?));
    }
    // Money that the merchant sent, or that came back from that.
    if is_outgoing || (is_reversal && !is_checkout) {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let id = payment_of(row)?;
    if is_reversal {
        return Err(row.fault("is_reversal", "set on a row that brings money in"));
    }
    if !is_checkout && (kind == "merchant_payment" || id.as_str().starts_with("b2b-")) {
        return direct(id, row, "timestamp");
    }
    // A checkout's session says what was paid. Any other row that Sika has no payment for ends as a concern.
    let facts = Observation { attempted_at: row.time("timestamp"), ..Default::default() };
    Ok(Reading::of(Subject::Id(id), facts, Some(Claim::Outcome(Outcome::Approved))))
}

/// A negative fee is one that Wave hands back, and the payer gets it on top of the row's amount. A reversal
/// undoes the whole sale, so its fee counts whatever the sign.
fn refund(row: &Object<'_>) -> Result<Observation, Unreadable> {
    let currency = row.currency("currency")?.ok_or_else(|| row.fault("currency", "missing"))?;
    let size = |field: &str, text: &str| {
        Money::parse_reported(text, currency, Unit::Major).map_err(|e| row.fault(field, e))
    };
    let mut sum = size("amount", row.need_text("amount")?.trim_start_matches('-'))?;
    let fee = row.word("fee");
    if fee.starts_with('-') || (!fee.is_empty() && row.flag("is_reversal") == Some(true)) {
        sum.minor += size("fee", fee.trim_start_matches('-'))?.minor;
    }
    // A refund can have its sale's transaction id, so the time is part of its own.
    let at = row.time("timestamp");
    let id = format!("{} {}", row.need_text("transaction_id")?, at.unwrap_or_default());
    let refund = Adjustment {
        amount: Some(sum),
        at,
        ..Adjustment::new(AdjustmentKind::Refund, id, AdjustmentState::Done)
    };
    Ok(Observation { adjustments: vec![refund], ..Default::default() })
}
