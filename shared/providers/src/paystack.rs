//! Paystack: signed webhooks without a time, a lookup, and lists of payments, refunds and disputes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Mode, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
    payment::ReasonCode,
    report::{Claim, Ignored, Reading, Subject},
    signature::{Algorithm, Scheme},
    time::{Window, days},
    wire::{Request, Response},
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, error_body, own_id},
    kind::{Kind, WebhookSecret},
    provider::{Depth, Found, List, Pace, Page, Profile, Provider, Query, SignedWebhooks, Webhooks},
    rows::{Row, add, read_rows, unknown_status, with_status},
};

const PAGE_SIZE: usize = 100;
/// The most pages of one payment's refunds or disputes.
const MAX_PAGES: u64 = 20;
/// The lists show refunds and disputes. This is for a reversal that is in neither.
const RECHECKS: &[Duration] = &[days(7)];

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
            rechecks: RECHECKS,
            lists: &[List::Payments, List::Refunds, List::Disputes],
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response = send(api, api.get(&["transaction", "verify", query.id.as_str()])).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        api.check_mode(&data.word("domain"))?;
        let status = data.need_text("status")?.to_lowercase();
        let mut found = Found::new(own_id(&data, "reference", &query.id)?, transaction(&data, &status)?);
        if found.facts.outcome < Some(Outcome::Approved) {
            return Ok(Some(found));
        }

        let (number, currency) = (data.need_text("id")?, data.currency("currency")?);
        let refunds = rows_of(api, "refund", &number, &found.id, |row| refund(row, currency)).await;
        if let Some(refunds) = found.or_gap(refunds) {
            let made = refunds.iter().flatten().filter(|refund| refund.state == AdjustmentState::Done);
            let minor = made
                .filter_map(|refund| refund.amount)
                .fold(0_i64, |sum, money| sum.saturating_add(money.minor));
            found.facts.refund_total = currency.map(|currency| Money { minor, currency });
            refunds.into_iter().for_each(|refund| add(&mut found.facts, refund));
        }
        if query.depth > Depth::Outcome || status != "success" {
            let disputes = rows_of(api, "dispute", &number, &found.id, |row| dispute(row, currency)).await;
            found.or_gap(disputes).into_iter().flatten().for_each(|dispute| add(&mut found.facts, dispute));
        }
        if found.facts.outcome == Some(Outcome::Reversed) {
            explain_reversal(&mut found, query.depth);
        }
        Ok(Some(found))
    }

    /// The cursor is Paystack's own for payments, and a page's number for the other lists.
    async fn list(
        &self,
        api: &Api<'_>,
        list: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let within = |path| {
            api.get(&[path]).query("from", window.from).query("to", window.to).query("perPage", PAGE_SIZE)
        };
        let page = cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(1);
        let request = match list {
            List::Payments => within("transaction")
                .query("per_page", PAGE_SIZE)
                .query("use_cursor", true)
                .query_if("next", cursor),
            List::Refunds => within("refund").query("page", page),
            List::Disputes => within("dispute").query("page", page),
            List::Unrecorded => return Err(CallError::Unsupported),
        };
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let id_of = |row: &Object<'_>| {
            if list == List::Payments { row.need_id("reference").ok() } else { payment_of(row).ok() }
        };
        let rows = read_rows(&body, "data", id_of, |row| list_row(api.account, list, row))?;
        let next = match list {
            List::Payments => body.text("/meta/next"),
            _ => has_page_after(&body, page, rows.len()).then(|| (page + 1).to_string()),
        };
        Ok(Page { rows, next, resume: None })
    }

    async fn find_by_provider_reference(
        &self,
        api: &Api<'_>,
        number: &str,
    ) -> Result<Option<TransactionId>, CallError> {
        let response = send(api, api.get(&["transaction", number])).await?;
        Ok(data_of(api, &response)?.map(|data| data.need_id("reference")).transpose()?)
    }
}

impl SignedWebhooks for Paystack {
    fn scheme(&self) -> Scheme {
        Scheme { header: "x-paystack-signature".into(), algorithm: Algorithm::Sha512, ..Default::default() }
    }

    fn read(&self, account: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
        let kind = event.need_text("event")?;
        if kind != "charge.success" && !kind.starts_with("refund.") && !kind.starts_with("charge.dispute.") {
            return Ok(Reading::Ignored(Ignored::NotAPayment));
        }
        let data = event.need_object("data")?;
        if account.mode.contradicts(&data.word("domain")) {
            return Ok(Reading::Ignored(Ignored::OtherMode));
        }
        if let Some(status) = kind.strip_prefix("refund.") {
            // It has no id, and two equal refunds send equal webhooks, so only the refund list can count it.
            let claim = |state| Claim::Adjustment { kind: AdjustmentKind::Refund, id: None, state };
            return Ok(Reading::of(
                subject_of(&data)?,
                Observation::default(),
                Some(refund_state(status).map_or(Claim::MoneyMoved, claim)),
            ));
        }
        if kind == "charge.success" {
            let status = data.text("status").unwrap_or_else(|| "success".into());
            return Ok(Reading::facts(
                data.need_id("reference")?,
                transaction(&data, &status.to_lowercase())?,
            ));
        }
        dispute_report(&data)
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

fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let error = error_body(response);
    let message = error.word("message");
    if error.word("code") == "transaction_not_found"
        || (message.starts_with("transaction") && message.contains("not found"))
    {
        return Ok(None);
    }
    Ok(Some(api.body(response)?.need_object("data")?))
}

/// Paystack calls a payment reversed as soon as any of it has gone back. Its refunds and disputes say how much.
fn explain_reversal(found: &mut Found, depth: Depth) {
    let facts = &mut found.facts;
    if facts.adjustments.iter().any(|adjustment| adjustment.state != AdjustmentState::Undone) {
        facts.outcome = Some(Outcome::Approved);
    } else if found.gap.is_some()
        || facts.unclear.is_some()
        || depth == Depth::KnownReturns
        || !facts.adjustments.is_empty()
    {
        facts.outcome = None;
        if found.gap.is_none() {
            facts.unclear.get_or_insert(
                "the provider calls it reversed, but shows no refund or dispute that took money".into(),
            );
        }
    }
}

fn list_row(account: &Account, list: List, row: &Object<'_>) -> Result<Reading, Unreadable> {
    if account.mode.contradicts(&row.word("domain")) {
        return Ok(Reading::Ignored(Ignored::OtherMode));
    }
    if list == List::Disputes {
        return dispute_report(row);
    }
    if list == List::Refunds {
        let (subject, mut facts) = (subject_of(row)?, Observation::default());
        let Some(currency) = row.currency("currency")? else {
            return Ok(Reading::of(subject, facts, Some(Claim::MoneyMoved)));
        };
        add(&mut facts, refund(row, Some(currency))?);
        return Ok(Reading::of(subject, facts, None));
    }
    let (id, seen) = (row.need_id("reference")?, transaction(row, &row.word("status"))?);
    if seen.outcome == Some(Outcome::Reversed) {
        return Ok(Reading::of(
            Subject::Id(id),
            Observation { outcome: None, ..seen },
            Some(Claim::MoneyMoved),
        ));
    }
    Ok(Reading::facts(id, seen))
}

/// `status` is in lower case.
fn transaction(data: &Object<'_>, status: &str) -> Result<Observation, Unreadable> {
    let outcome = match status {
        "success" => Some(Outcome::Approved),
        "reversed" => Some(Outcome::Reversed),
        "failed" => Some(Outcome::Failed),
        "abandoned" | "pending" | "processing" | "queued" | "ongoing" => Some(Outcome::Pending),
        // Paid, with a refund under way. Its spelling on the wire is not documented.
        other if other.contains("revers") && other.contains("pending") => Some(Outcome::Approved),
        _ => None,
    };
    let currency = data.currency("currency")?;
    let seen = Observation {
        outcome,
        prospect: Prospect::MoreAttempts,
        amount: data.amount("amount", currency, Unit::Hundredths)?,
        fee_minor: data.fee("fees", currency, Unit::Hundredths),
        reason_code: ReasonCode::from_words(&data.word("gateway_response")),
        reason: data.text("gateway_response"),
        reference: data.text("reference"),
        provider_reference: data.text("id"),
        phone: data.text(data.any_of(&["/authorization/mobile_money_number", "/customer/phone"])),
        email: data.text("/customer/email"),
        created_at: data.time(data.any_of(&["created_at", "createdAt"])),
        settled_at: data.time(data.any_of(&["paid_at", "paidAt"])),
        ..Default::default()
    };
    Ok(with_status(seen, status))
}

/// The payment that a refund or a dispute names by its reference.
fn payment_of(row: &Object<'_>) -> Result<TransactionId, Unreadable> {
    row.need_id(row.any_of(&["transaction_reference", "/transaction/reference"]))
}

/// Paystack's own number for that payment.
fn number_of(row: &Object<'_>) -> Option<String> {
    row.text(row.any_of(&["transaction", "/transaction/id"]))
}

fn subject_of(row: &Object<'_>) -> Result<Subject, Unreadable> {
    payment_of(row)
        .map(Subject::Id)
        .or_else(|error| number_of(row).map(Subject::ProviderReference).ok_or(error))
}

fn refund_state(status: &str) -> Option<AdjustmentState> {
    match status {
        "pending" | "processing" | "needs-attention" => Some(AdjustmentState::Pending),
        "processed" => Some(AdjustmentState::Done),
        "failed" => Some(AdjustmentState::Undone),
        _ => None,
    }
}

fn refund(row: &Object<'_>, paid_in: Option<Currency>) -> Result<Row, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let Some(state) = refund_state(&status) else {
        return Ok(Err(unknown_status(&format!("refund {id}"), &status)));
    };
    let times: &[&str] = if state == AdjustmentState::Done {
        &["refunded_at", "updatedAt", "createdAt"]
    } else {
        &["updatedAt"]
    };
    Ok(Ok(Adjustment {
        amount: Some(row.need_amount("amount", row.currency("currency")?.or(paid_in), Unit::Hundredths)?),
        at: row.time(row.any_of(times)),
        dispute: row.text(row.any_of(&["dispute", "/dispute/id"])).filter(|id| id != "0"),
        ..Adjustment::new(AdjustmentKind::Refund, id, state)
    }))
}

fn dispute(row: &Object<'_>, paid_in: Option<Currency>) -> Result<Row, Unreadable> {
    let id = row.need_text("id")?;
    let state = match (row.word("status").as_str(), row.word("resolution").as_str()) {
        (_, "merchant-accepted" | "auto-accepted") => AdjustmentState::Done,
        ("awaiting-merchant-feedback" | "awaiting-bank-feedback" | "pending", _) => AdjustmentState::Pending,
        ("resolved", "declined") => AdjustmentState::Undone,
        (status, resolution) => {
            return Ok(Err(unknown_status(
                &format!("dispute {id}"),
                format!("{status} {resolution}").trim(),
            )));
        }
    };
    let amount = row.amount("refund_amount", row.currency("currency")?.or(paid_in), Unit::Hundredths)?;
    Ok(Ok(Adjustment {
        amount: amount.filter(|amount| amount.minor > 0),
        at: row.time(row.any_of(&["resolvedAt", "resolved_at"])),
        ..Adjustment::new(AdjustmentKind::Dispute, id, state)
    }))
}

/// A dispute, with the payment inside it, whose own status is "reversed" even when only part of it is lost.
fn dispute_report(row: &Object<'_>) -> Result<Reading, Unreadable> {
    let sale = row.object("transaction").unwrap_or_default();
    let was_paid = matches!(sale.word("status").as_str(), "success" | "reversed");
    let mut facts = if was_paid { transaction(&sale, "success")? } else { Observation::default() };
    add(&mut facts, dispute(row, sale.currency("currency")?)?);
    Ok(Reading::of(subject_of(row)?, facts, None))
}

fn has_page_after(body: &Object<'_>, page: u64, rows: usize) -> bool {
    rows > 0 && body.count("/meta/pageCount").map_or(rows >= PAGE_SIZE, |pages| page < pages)
}

/// One payment's refunds or disputes. Each row is checked against the payment, in case Paystack ignores the filter.
async fn rows_of(
    api: &Api<'_>,
    path: &str,
    number: &str,
    payment: &TransactionId,
    read: impl Fn(&Object<'_>) -> Result<Row, Unreadable>,
) -> Result<Vec<Row>, CallError> {
    let is_ours = |row: &&Object<'_>| match number_of(row) {
        Some(named) => named == number,
        None => payment_of(row).is_ok_and(|named| named == *payment),
    };
    // By id, since a new row can push another onto the next page as well.
    let mut found = BTreeMap::new();
    for page in 1..=MAX_PAGES {
        let request =
            api.get(&[path]).query("transaction", number).query("perPage", PAGE_SIZE).query("page", page);
        let response = send(api, request).await?;
        let body = api.body(&response)?;
        let rows = body.need_objects("data")?;
        for row in rows.iter().filter(is_ours) {
            found.insert(row.need_text("id")?, read(row)?);
        }
        if !has_page_after(&body, page, rows.len()) {
            return Ok(found.into_values().collect());
        }
    }
    Err(Unreadable(format!("the {path} list runs past {MAX_PAGES} pages")).into())
}
