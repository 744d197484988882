//! Paystack: signed webhooks without a time, a lookup that also reads the refunds, and a list.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use sika_core::{
    Mode, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Ignored, News, Notice, Observation, Outcome, Report},
    payment::ReasonCode,
    signature::{Algorithm, Scheme},
    time::Window,
    webhook::Authentication,
    wire::{Request, Response},
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, check_same, error_body},
    kind::{Kind, WebhookSecret},
    provider::{Pace, Page, Profile, Provider, Query, USUAL_OVERLAP},
};

const PAGE_SIZE: usize = 100;
const MAX_REFUND_PAGES: u64 = 20;

pub(crate) const KIND: Kind = Kind {
    name: "paystack",
    settings: &[],
    configure: |_, _| Ok(Arc::new(Paystack)),
    credentials: &[Credential::ApiKey],
    test_keys: &["sk_test_"],
    live_keys: &["sk_live_"],
    webhook_secret: WebhookSecret::ApiKey,
    starter_name: "paystack",
    starter_settings: "",
};

#[derive(Debug)]
struct Paystack;

#[async_trait]
impl Provider for Paystack {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            base_url: "https://api.paystack.co",
            // The limit is 600 calls a minute, and 100 in test mode.
            pace: if mode == Mode::Live { Pace::new(110, 20) } else { Pace::new(800, 20) },
            rechecks: true,
            list_overlap: USUAL_OVERLAP,
        }
    }

    fn authentication(&self) -> Authentication {
        let header = "x-paystack-signature".into();
        Authentication::Signature(
            Scheme { header, algorithm: Algorithm::Sha512, ..Default::default() }.into(),
        )
    }

    fn read(&self, account: &Account, event: &Object<'_>, _: Option<&str>) -> Result<Report, Unreadable> {
        let kind = event.need_text("event")?;
        if kind != "charge.success" && !kind.starts_with("refund.") && !kind.starts_with("charge.dispute.") {
            return Ok(Report::Ignored(Ignored::NotAPayment));
        }
        let data = event.need_object("data")?;
        if account.mode.contradicts(&data.word("domain")) {
            return Ok(Report::Ignored(Ignored::OtherMode));
        }
        if kind == "charge.success" {
            let status = data.text("status").unwrap_or_else(|| "success".into());
            return Ok(Report::facts(data.need_id("reference")?, transaction(&data, &status)?));
        }
        let id = data.need_id("/transaction/reference").or_else(|_| data.need_id("transaction_reference"))?;
        if kind == "charge.dispute.resolve" && data.word("resolution").ends_with("accepted") {
            let disputed = transaction(&data.object("transaction").unwrap_or_default(), "reversed")?;
            return Ok(Report::facts(id, Observation { taken_back_at: data.time("resolvedAt"), ..disputed }));
        }
        // Two equal refunds send equal webhooks, so only the refund list can tell the total.
        let news = match kind.as_str() {
            "refund.processed" => Some(News::TakenBack),
            "refund.failed" => Some(News::GivenBack),
            _ => None,
        };
        Ok(Report::Notice(id, Notice { news, ..Default::default() }))
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let response = send(api, api.get(&["transaction", "verify", query.id.as_str()])).await?;
        let error = error_body(&response);
        if error.word("code") == "transaction_not_found"
            || error.word("message").contains("reference not found")
        {
            return Ok(None);
        }
        let Some(body) = api.record(&response)? else { return Ok(None) };
        let data = body.need_object("data")?;
        check_same(&data, "reference", &query.id)?;
        api.check_mode(&data.word("domain"))?;

        let mut seen = transaction(&data, &data.need_text("status")?)?;
        if let Some(amount) = seen.amount.filter(|_| seen.outcome >= Some(Outcome::Approved)) {
            let refunds = refunds(api, &data.need_text("id")?, &query.id, amount.currency).await?;
            seen.restored = seen.outcome == Some(Outcome::Approved) && refunds.any_failed;
            if refunds.processed.minor > 0 || refunds.any_under_way {
                seen.outcome = Some(Outcome::Approved);
            }
            (seen.refunded, seen.refunds_only_add_up) = (Some(refunds.processed), !refunds.any_failed);
        }
        Ok(Some(seen))
    }

    async fn list(&self, api: &Api<'_>, window: Window, cursor: Option<&str>) -> Result<Page, CallError> {
        let request = api.get(&["transaction"]).query("from", window.from).query("to", window.to);
        let request =
            request.query("perPage", PAGE_SIZE).query("per_page", PAGE_SIZE).query("use_cursor", true);
        let response = send(api, request.query_if("next", cursor)).await?;
        let body = api.body(&response)?;
        let items = body.need_objects("data")?.iter().map(|item| list_item(api.account, item)).collect();
        Ok(Page { items, next: body.text("/meta/next"), resume: None })
    }
}

/// Paystack refuses a bad key with 400 as well as with 401.
async fn send(api: &Api<'_>, request: Request) -> Result<Response, CallError> {
    let response = api.send_with_key(request).await?;
    if response.status == 400 && error_body(&response).word("message").contains("invalid key") {
        return Err(api.refused(&response));
    }
    Ok(response)
}

fn list_item(account: &Account, item: &Object<'_>) -> Result<Report, Unreadable> {
    if account.mode.contradicts(&item.word("domain")) {
        return Ok(Report::Ignored(Ignored::OtherMode));
    }
    let (id, seen) = (item.need_id("reference")?, transaction(item, &item.word("status"))?);
    if seen.outcome == Some(Outcome::Reversed) {
        // Refunded or charged back: only the refund list can tell which.
        return Ok(Report::Notice(
            id,
            Notice { claims: seen.outcome, made_at: seen.made_at(), ..Default::default() },
        ));
    }
    Ok(Report::facts(id, seen))
}

fn transaction(data: &Object<'_>, status: &str) -> Result<Observation, Unreadable> {
    let outcome = match status.to_lowercase().as_str() {
        "success" => Some(Outcome::Approved),
        "reversed" => Some(Outcome::Reversed),
        "failed" => Some(Outcome::Failed),
        "abandoned" | "pending" | "processing" | "queued" | "ongoing" => Some(Outcome::Pending),
        // Paid, with a refund under way. Its spelling on the wire is not documented.
        other if other.contains("revers") && other.contains("pending") => Some(Outcome::Approved),
        _ => None,
    };
    let currency = data.currency("currency")?;
    Ok(Observation {
        outcome,
        may_succeed: true,
        amount: data.amount("amount", currency, Unit::Hundredths)?,
        fee_minor: data.fee("fees", currency, Unit::Hundredths),
        reason_code: ReasonCode::from_words(&data.word("gateway_response")),
        reason: data.text("gateway_response"),
        reference: data.text("reference"),
        provider_reference: data.text("id"),
        phone: data.text("/authorization/mobile_money_number").or_else(|| data.text("/customer/phone")),
        email: data.text("/customer/email"),
        created_at: data.time("created_at").or_else(|| data.time("createdAt")),
        settled_at: data.time("paid_at").or_else(|| data.time("paidAt")),
        ..Default::default()
    })
}

struct Refunds {
    processed: Money,
    any_under_way: bool,
    any_failed: bool,
}

/// Each item is checked against the transaction, in case Paystack ignores the filter.
async fn refunds(
    api: &Api<'_>,
    id: &str,
    reference: &TransactionId,
    currency: Currency,
) -> Result<Refunds, CallError> {
    let mut found =
        Refunds { processed: Money { minor: 0, currency }, any_under_way: false, any_failed: false };
    // By refund id, since a new refund can push an item onto the next page as well.
    let mut processed = BTreeMap::new();
    for page in 1..=MAX_REFUND_PAGES {
        let request =
            api.get(&["refund"]).query("transaction", id).query("perPage", PAGE_SIZE).query("page", page);
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let items = body.need_objects("data")?;
        let is_ours =
            |item: &&Object<'_>| match item.text("transaction").or_else(|| item.text("/transaction/id")) {
                Some(named) => named == id,
                None => item.text("transaction_reference").as_deref() == Some(reference.as_str()),
            };
        for item in items.iter().filter(is_ours) {
            match item.word("status").as_str() {
                "processed" => {
                    let sum = item.amount("amount", Some(currency), Unit::Hundredths)?;
                    processed.insert(
                        item.need_text("id")?,
                        sum.ok_or_else(|| item.fault("amount", "missing"))?.minor,
                    );
                }
                "failed" => found.any_failed = true,
                _ => found.any_under_way = true,
            }
        }
        if body.count("/meta/pageCount").map_or(items.len() < PAGE_SIZE, |pages| page >= pages) {
            found.processed.minor = processed.into_values().fold(0, i64::saturating_add);
            return Ok(found);
        }
    }
    Err(Unreadable(format!("the refund list runs past {MAX_REFUND_PAGES} pages")).into())
}
