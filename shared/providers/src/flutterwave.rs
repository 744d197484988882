//! Flutterwave v3: callbacks that carry a secret but are not signed, a lookup, and lists of payments, refunds and chargebacks.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde::Deserialize;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    json::{self, Object, Unreadable},
    money::{Currency, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    payment::ReasonCode,
    report::{Claim, Ignored, Reading, Subject},
    text,
    time::{DAY, HOUR, Window},
    wire::Response,
};

use crate::{
    account::Credential,
    api::{Api, CallError, own_id},
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_settings},
    provider::{Callbacks, Depth, Found, List, Page, Profile, Provider, Query, Webhooks},
    rows::{Row, add, is_outside, read_rows, unknown_status, with_status},
};

/// The list of payments shows one currency at a time, so without a setting each that Flutterwave collects is read.
const ALL_CURRENCIES: [&str; 21] = [
    "GHS", "NGN", "KES", "UGX", "TZS", "RWF", "ZAR", "ZMW", "XOF", "XAF", "USD", "EUR", "GBP", "MWK", "EGP",
    "ETB", "GNF", "MAD", "SLE", "CAD", "COP",
];
/// The most pages of one payment's refunds or chargebacks.
const MAX_PAGES: u64 = 20;
/// How a refund or a chargeback names its payment.
const PAYMENT_ID: &[&str] = &["transaction_id", "TransactionId", "tx_id"];
const FLW_REF: &[&str] = &["flw_ref", "FlwRef", "flwRef"];
const AMOUNT_REFUNDED: &[&str] = &["amount_refunded", "AmountRefunded"];

pub(crate) const KIND: Kind = Kind {
    name: "flutterwave",
    settings: &["currencies"],
    configure,
    credentials: &[Credential::ApiKey],
    test_keys: &["FLWSECK_TEST-"],
    live_keys: &["FLWSECK-"],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "flutterwave",
    starter_settings: "# currencies = [\"GHS\"]  # name those you take, and Sika makes fewer calls\n",
};

#[derive(Debug, Deserialize)]
struct Flutterwave {
    /// The currencies that the list is swept for.
    currencies: Option<Vec<Currency>>,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let flutterwave: Flutterwave = read_settings(own)?;
    if flutterwave.currencies.as_ref().is_some_and(Vec::is_empty) {
        return Err("currencies is empty; name those you take, such as [\"GHS\"]".into());
    }
    Ok(Arc::new(flutterwave))
}

#[async_trait]
impl Provider for Flutterwave {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.flutterwave.com",
            lists: &[List::Payments, List::Refunds, List::Disputes],
            // The list goes by creation time and may leave out a payment until it succeeds.
            list_overlap: HOUR,
            settles_within: HOUR,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        parse_id(id)
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response =
            api.send_with_key(api.get(&["v3", "transactions", query.id.as_str(), "verify"])).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        data.need_text("status")?;
        let mut found = Found::new(own_id(&data, "id", &query.id)?, transaction(&data)?);
        if found.facts.outcome == Some(Outcome::Approved) && query.depth > Depth::Outcome {
            add_returns(api, &mut found, &query.refund_ids).await;
        }
        Ok(Some(found))
    }

    /// The cursor is the place in the list of currencies, and after a space the page.
    async fn list(
        &self,
        api: &Api<'_>,
        list: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let (path, currencies) = match (list, &self.currencies) {
            (List::Payments, Some(currencies)) => {
                ("transactions", currencies.iter().map(|currency| currency.code()).collect())
            }
            (List::Payments, None) => ("transactions", ALL_CURRENCIES.to_vec()),
            (List::Refunds, _) => ("refunds", Vec::new()),
            (List::Disputes, _) => ("chargebacks", Vec::new()),
            (List::Unrecorded, _) => return Err(CallError::Unsupported),
        };
        let (place, page) = cursor.and_then(|cursor| cursor.split_once(' ')).unwrap_or_default();
        let (place, page): (usize, u64) = (place.parse().unwrap_or(0), page.parse().unwrap_or(1));
        // The filter takes whole days, and whether the last is included is not documented.
        let request =
            api.get(&["v3", path]).query("from", window.from.date()).query("to", (window.to + DAY).date());
        let request = request.query_if("currency", currencies.get(place).copied()).query("page", page);
        let response = api.send_with_key(request).await?;
        let body = api.body(&response)?;

        let now = api.caller.now();
        let id_of =
            |row: &Object<'_>| read_id(row, if list == List::Payments { &["id"] } else { PAYMENT_ID }).ok();
        let rows = read_rows(&body, "data", id_of, |row| match list {
            List::Refunds => returns_row(AdjustmentKind::Refund, row),
            List::Disputes => returns_row(AdjustmentKind::Dispute, row),
            _ if is_outside(window, row.time("created_at"), now) => Ok(Reading::Ignored(Ignored::OtherTime)),
            _ => Ok(Reading::facts(row.need_id("id")?, transaction(row)?)),
        })?;

        let times: Vec<Timestamp> =
            body.need_rows("data")?.iter().flatten().filter_map(|row| row.time("created_at")).collect();
        let is_newest_first = times.iter().rev().is_sorted() && times.first() > times.last();
        let has_passed_window = is_newest_first && times.last().is_some_and(|&oldest| oldest < window.from);
        let next = if !has_passed_window && has_page_after(&body, page) {
            Some(format!("{place} {}", page + 1))
        } else {
            (place + 1 < currencies.len()).then(|| format!("{} 1", place + 1))
        };
        Ok(Page { rows, next, resume: None })
    }

    /// Only chargebacks name a payment by nothing but its `flw_ref`.
    async fn find_by_provider_reference(
        &self,
        api: &Api<'_>,
        flw_ref: &str,
    ) -> Result<Option<TransactionId>, CallError> {
        let response = api.send_with_key(api.get(&["v3", "chargebacks"]).query("flw_ref", flw_ref)).await?;
        let rows = api.body(&response)?.need_objects("data")?;
        let mut ours =
            rows.iter().filter(|row| row.text(row.any_of(FLW_REF)).is_none_or(|named| named == flw_ref));
        Ok(ours.find_map(|row| read_id(row, PAYMENT_ID).ok()))
    }
}

impl Callbacks for Flutterwave {
    fn secret_header(&self) -> Option<&'static str> {
        Some("verif-hash")
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, Claim)>, Unreadable> {
        let form = form_as_json(body);
        let body = Object::parse(form.as_deref().unwrap_or(body).as_bytes())?;
        // The older format has no envelope.
        let data = body.object("data").unwrap_or_else(|| body.clone());
        let event = body.word("event");
        if let Some(status) = event.strip_prefix("chargeback.") {
            let claim = |state| Claim::Adjustment { kind: AdjustmentKind::Dispute, id: None, state };
            return Ok(Some((
                subject_of(&data)?,
                state(AdjustmentKind::Dispute, status).map_or(Claim::MoneyMoved, claim),
            )));
        }
        if body.word("type").ends_with(".completed") {
            return Err(body.fault(
                "type",
                "this is a v4 webhook; Sika reads v3, so switch v4 webhooks off in the dashboard",
            ));
        }
        if event.starts_with("refund.") || data.raw("AmountRefunded").is_some() {
            let claim = |state| Claim::Adjustment {
                kind: AdjustmentKind::Refund,
                id: data.text("id").filter(|id| text::is_digits(id)),
                state,
            };
            return Ok(Some((
                subject_of(&data)?,
                state(AdjustmentKind::Refund, &data.word("status")).map_or(Claim::MoneyMoved, claim),
            )));
        }
        if event == "charge.completed" || body.raw("txRef").is_some() || body.raw("flwRef").is_some() {
            return Ok(Some((
                Subject::Id(read_id(&data, &["id"])?),
                outcome(&data).map_or(Claim::Changed, Claim::Outcome),
            )));
        }
        Ok(None)
    }
}

/// The older format is a form, unless the dashboard's JSON box is ticked. Each has an id or an event type.
fn form_as_json(body: &str) -> Option<String> {
    if body.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        return None;
    }
    let fields: BTreeMap<_, _> =
        url::form_urlencoded::parse(body.trim_start_matches('\u{feff}').trim().as_bytes()).collect();
    (fields.contains_key("id") || fields.contains_key("event.type")).then(|| json::to_string(&fields))
}

fn parse_id(id: &str) -> Result<TransactionId, InvalidId> {
    match id.trim() {
        id if text::is_digits(id) => id.parse(),
        _ => Err(InvalidId("Flutterwave's transaction_id is its numeric v3 id, not your tx_ref")),
    }
}

fn read_id(object: &Object<'_>, fields: &[&str]) -> Result<TransactionId, Unreadable> {
    let field = object.any_of(fields);
    parse_id(&object.need_text(field)?).map_err(|error| object.fault(field, error))
}

/// The payment of a refund or a chargeback.
fn subject_of(row: &Object<'_>) -> Result<Subject, Unreadable> {
    let by_reference = || row.text(row.any_of(FLW_REF)).map(Subject::ProviderReference);
    read_id(row, PAYMENT_ID).map(Subject::Id).or_else(|error| by_reference().ok_or(error))
}

fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let says_unknown = |error: &Object<'_>| {
        let message = error.word("message");
        error.word("status") == "error" && (message.contains("not found") || message.contains("was found"))
    };
    Ok(api.record(response, says_unknown)?.map(|body| body.need_object("data")).transpose()?)
}

fn has_page_after(body: &Object<'_>, page: u64) -> bool {
    body.count("/meta/page_info/total_pages").is_some_and(|pages| page < pages)
}

fn state(kind: AdjustmentKind, status: &str) -> Option<AdjustmentState> {
    use AdjustmentKind::{Dispute, Refund};
    match (kind, status.split_once('-').map_or(status, |(word, _)| word)) {
        (Refund, "completed") if status != "completed" => Some(AdjustmentState::Done),
        // Plain "completed" means only that the refund has started.
        (Refund, "completed" | "pending" | "processing" | "new") => Some(AdjustmentState::Pending),
        (Refund, "failed") => Some(AdjustmentState::Undone),
        // "Declined" is the merchant's answer, and not yet the bank's.
        (Dispute, "initiated" | "pending" | "declined") => Some(AdjustmentState::Pending),
        (Dispute, "accepted" | "lost") => Some(AdjustmentState::Done),
        (Dispute, "won" | "reversed") => Some(AdjustmentState::Undone),
        _ => None,
    }
}

/// A row of the list of refunds or of chargebacks. It has no currency, so a lookup reads its amount.
fn returns_row(kind: AdjustmentKind, row: &Object<'_>) -> Result<Reading, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let mut facts =
        Observation { stated_at: row.time(row.any_of(&["created_at", "createdAt"])), ..Default::default() };
    let claim = state(kind, &status).map(|state| Claim::Adjustment { kind, id: Some(id.clone()), state });
    if claim.is_none() {
        facts.unclear = Some(unknown_status(&format!("{} {id}", text::word(&kind)), &status));
    }
    Ok(Reading::of(subject_of(row)?, facts, claim))
}

fn adjustment(kind: AdjustmentKind, row: &Object<'_>, paid_in: Option<Currency>) -> Result<Row, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let Some(state) = state(kind, &status) else {
        return Ok(Err(unknown_status(&format!("{} {id}", text::word(&kind)), &status)));
    };
    let currency = row.currency("currency")?.or(paid_in);
    let (amount, times): (_, &[&str]) = match (kind, state) {
        (AdjustmentKind::Refund, AdjustmentState::Done) => (
            Some(row.need_amount(row.any_of(AMOUNT_REFUNDED), currency, Unit::Major)?),
            &["updated_at", "updatedAt", "created_at", "createdAt"],
        ),
        (AdjustmentKind::Refund, _) => {
            (row.amount(row.any_of(AMOUNT_REFUNDED), currency, Unit::Major)?, &["updated_at", "updatedAt"])
        }
        (AdjustmentKind::Dispute, _) => (row.amount("amount", currency, Unit::Major)?, &["updated_at"]),
    };
    Ok(Ok(Adjustment { amount, at: row.time(row.any_of(times)), ..Adjustment::new(kind, id, state) }))
}

/// Whether a refund or a chargeback is of this payment, in case Flutterwave ignores a filter.
fn is_of(row: &Object<'_>, payment: &Found) -> bool {
    match subject_of(row) {
        Ok(Subject::Id(id)) => id == payment.id,
        Ok(Subject::ProviderReference(named)) => Some(named) == payment.facts.provider_reference,
        _ => false,
    }
}

/// Adds the payment's refunds and chargebacks, and those of `refund_ids` that the list leaves out.
async fn add_returns(api: &Api<'_>, found: &mut Found, refund_ids: &[String]) {
    for (kind, path) in [(AdjustmentKind::Refund, "refunds"), (AdjustmentKind::Dispute, "chargebacks")] {
        let rows = rows_of(api, kind, path, found).await;
        found.or_gap(rows).into_iter().flatten().for_each(|row| add(&mut found.facts, row));
    }
    for id in refund_ids {
        let is_listed =
            found.facts.adjustments.iter().any(|held| held.kind == AdjustmentKind::Refund && held.id == *id);
        if !is_listed {
            let row = one_refund(api, id, found).await;
            found.or_gap(row).flatten().into_iter().for_each(|row| add(&mut found.facts, row));
        }
    }
}

async fn rows_of(
    api: &Api<'_>,
    kind: AdjustmentKind,
    path: &str,
    payment: &Found,
) -> Result<Vec<Row>, CallError> {
    let Some(flw_ref) = &payment.facts.provider_reference else { return Ok(Vec::new()) };
    let (mut rows, currency) = (Vec::new(), payment.facts.amount.map(|amount| amount.currency));
    for page in 1..=MAX_PAGES {
        let response =
            api.send_with_key(api.get(&["v3", path]).query("flw_ref", flw_ref).query("page", page)).await?;
        let body = api.body(&response)?;
        for row in body.need_objects("data")?.iter().filter(|row| is_of(row, payment)) {
            rows.push(adjustment(kind, row, currency)?);
        }
        if !has_page_after(&body, page) {
            return Ok(rows);
        }
    }
    Err(Unreadable(format!("the list of {path} runs past {MAX_PAGES} pages")).into())
}

async fn one_refund(api: &Api<'_>, id: &str, payment: &Found) -> Result<Option<Row>, CallError> {
    let response = api.send_with_key(api.get(&["v3", "refunds", id])).await?;
    let Some(data) = data_of(api, &response)?.filter(|data| is_of(data, payment)) else { return Ok(None) };
    Ok(Some(adjustment(AdjustmentKind::Refund, &data, payment.facts.amount.map(|amount| amount.currency))?))
}

fn outcome(data: &Object<'_>) -> Option<Outcome> {
    match data.word("status").as_str() {
        "successful" => Some(Outcome::Approved),
        "failed" => Some(Outcome::Failed),
        "pending" => Some(Outcome::Pending),
        _ => None,
    }
}

fn transaction(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let currency = data.currency("currency")?;
    let seen = Observation {
        outcome: outcome(data),
        amount: data.amount("amount", currency, Unit::Major)?,
        fee_minor: data.fee("app_fee", currency, Unit::Major),
        reason_code: ReasonCode::from_words(&data.word("processor_response")),
        reason: data.text("processor_response"),
        reference: data.text("tx_ref"),
        provider_reference: data.text("flw_ref").filter(|reference| reference != "N/A"),
        phone: data.text("/customer/phone_number"),
        email: data.text("/customer/email"),
        created_at: data.time("created_at"),
        attempted_at: data.time("created_at"),
        ..Default::default()
    };
    Ok(with_status(seen, &data.word("status")))
}
