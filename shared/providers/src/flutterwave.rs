//! Flutterwave v3: webhooks that carry a secret but are not signed, a lookup, and a list for each currency.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Ignored, News, Notice, Observation, Outcome, Report},
    payment::ReasonCode,
    text,
    time::{DAY, HOUR, Window},
    webhook::Authentication,
    wire::Response,
};

use crate::{
    account::{Account, Credential},
    api::{Api, CallError, check_same, error_body},
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_settings},
    provider::{Pace, Page, Profile, Provider, Query},
};

const USUAL_CURRENCIES: [&str; 5] = ["GHS", "NGN", "XOF", "XAF", "USD"];

pub(crate) const KIND: Kind = Kind {
    name: "flutterwave",
    settings: &["currencies"],
    configure,
    credentials: &[Credential::ApiKey],
    test_keys: &["FLWSECK_TEST-"],
    live_keys: &["FLWSECK-"],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "flutterwave",
    starter_settings: "",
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
            pace: Pace::MODEST,
            rechecks: false,
            // The list goes by creation time and may leave out a payment until it succeeds.
            list_overlap: Some(HOUR),
        }
    }

    fn authentication(&self) -> Authentication {
        Authentication::HeaderToken("verif-hash")
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        match id.trim() {
            id if text::is_digits(id) => id.parse(),
            _ => Err(InvalidId("Flutterwave's transaction_id is its numeric v3 id, not your tx_ref")),
        }
    }

    fn read(&self, _: &Account, body: &Object<'_>, _: Option<&str>) -> Result<Report, Unreadable> {
        // The older format has no envelope.
        let data = body.object("data").unwrap_or_else(|| body.clone());
        let id = |field| self.parse_id(&data.need_text(field)?).map_err(|error| data.fault(field, error));
        let is_flat_charge = body.raw("txRef").is_some() || body.raw("flwRef").is_some();
        if data.raw("TransactionId").is_some() && data.raw("AmountRefunded").is_some() {
            let prompt =
                Notice { refund_id: data.text("id"), news: Some(News::TakenBack), ..Default::default() };
            Ok(Report::Notice(id("TransactionId")?, prompt))
        } else if body.word("event") == "charge.completed" || is_flat_charge {
            Ok(Report::Notice(id("id")?, Notice { claims: outcome(&data), ..Default::default() }))
        } else if body.word("type") == "charge.completed" {
            Err(body.fault(
                "type",
                "this is a v4 webhook; Sika reads v3, so switch v4 webhooks off in the dashboard",
            ))
        } else {
            Ok(Report::Ignored(Ignored::NotAPayment))
        }
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Observation>, CallError> {
        let response =
            api.send_with_key(api.get(&["v3", "transactions", query.id.as_str(), "verify"])).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        data.need_text("status")?;
        check_same(&data, "id", &query.id)?;

        let mut seen = transaction(&data)?;
        if let Some(amount) = seen.amount.filter(|_| !query.refund_ids.is_empty()) {
            let mut all_answered = true;
            for id in query.refund_ids.iter().filter(|id| text::is_digits(id)) {
                match refund(api, id, &query.id, amount.currency).await? {
                    Some(sum) => seen.refunds.push((id.clone(), sum)),
                    None => all_answered = false,
                }
            }
            let minor = seen.refunds.iter().map(|(_, sum)| sum.minor).sum();
            seen.refunded = all_answered.then_some(Money { minor, ..amount });
        }
        Ok(Some(seen))
    }

    /// The cursor is the place in the list of currencies, and after a space the page.
    async fn list(&self, api: &Api<'_>, window: Window, cursor: Option<&str>) -> Result<Page, CallError> {
        let currencies = match &self.currencies {
            Some(currencies) => currencies.iter().map(|currency| currency.code()).collect(),
            None => USUAL_CURRENCIES.to_vec(),
        };
        let (place, page) = cursor.and_then(|cursor| cursor.split_once(' ')).unwrap_or_default();
        let (place, page): (usize, u64) = (place.parse().unwrap_or(0), page.parse().unwrap_or(1));
        let Some(currency) = currencies.get(place) else { return Ok(Page::default()) };
        // The filter takes whole days, and whether the last is included is not documented.
        let request = api
            .get(&["v3", "transactions"])
            .query("from", window.from.date())
            .query("to", (window.to + DAY).date());
        let response = api.send_with_key(request.query("currency", currency).query("page", page)).await?;
        let body = api.body(&response)?;
        let rows = body.need_objects("data")?;

        let times: Vec<Timestamp> = rows.iter().filter_map(|row| row.time("created_at")).collect();
        let is_newest_first = times.iter().rev().is_sorted() && times.first() > times.last();
        let has_passed_window = is_newest_first && times.last().is_some_and(|&oldest| oldest < window.from);
        let next = if !has_passed_window
            && body.count("/meta/page_info/total_pages").is_some_and(|pages| page < pages)
        {
            Some(format!("{place} {}", page + 1))
        } else {
            (place + 1 < currencies.len()).then(|| format!("{} 1", place + 1))
        };
        let inside = rows.iter().filter(|row| row.time("created_at").is_none_or(|at| window.contains(at)));
        let items = inside.map(|row| Ok(Report::facts(row.need_id("id")?, transaction(row)?))).collect();
        Ok(Page { items, next, resume: None })
    }
}

/// An unknown id comes as 400 or as 404.
fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let message = error_body(response).word("message");
    if response.status == 400 && (message.contains("not found") || message.contains("was found")) {
        return Ok(None);
    }
    Ok(api.record(response)?.map(|body| body.need_object("data")).transpose()?)
}

/// What a refund has taken from `payment` so far, or `None` if Flutterwave does not know it.
async fn refund(
    api: &Api<'_>,
    id: &str,
    payment: &TransactionId,
    currency: Currency,
) -> Result<Option<Money>, CallError> {
    let response = api.send_with_key(api.get(&["v3", "refunds", id])).await?;
    let Some(data) = data_of(api, &response)? else { return Ok(None) };
    let is_ours = ["TransactionId", "transaction_id", "tx_id"]
        .iter()
        .all(|field| check_same(&data, field, payment).is_ok());
    // Plain "completed" means only that the refund has started.
    if !is_ours || !data.word("status").starts_with("completed-") {
        return Ok(Some(Money { minor: 0, currency }));
    }
    let field = if data.raw("AmountRefunded").is_some() { "AmountRefunded" } else { "amount_refunded" };
    Ok(Some(data.amount(field, Some(currency), Unit::Major)?.ok_or_else(|| data.fault(field, "missing"))?))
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
    Ok(Observation {
        outcome: outcome(data),
        amount: data.amount("amount", currency, Unit::Major)?,
        fee_minor: data.fee("app_fee", currency, Unit::Major),
        reason_code: ReasonCode::from_words(&data.word("processor_response")),
        reason: data.text("processor_response"),
        reference: data.text("tx_ref"),
        provider_reference: data.text("flw_ref"),
        phone: data.text("/customer/phone_number"),
        email: data.text("/customer/email"),
        created_at: data.time("created_at"),
        ..Default::default()
    })
}
