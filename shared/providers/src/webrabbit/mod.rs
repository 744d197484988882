//! Web Rabbit Media: signed webhooks, a lookup, and a list by creation time.

mod start;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    attempt::Tag,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Observation, Outcome},
    payment::ReasonCode,
    report::{Claim, Ignored, Reading, Subject},
    signature::Scheme,
    text,
    time::{HOUR, Window, days},
    wire::Request,
};

use crate::{
    Starter,
    account::{Account, Credential},
    api::{Api, CallError},
    kind::{Kind, WebhookSecret},
    paging::fitting,
    profile::{List, Pace, Profile},
    provider::{Found, Page, Provider, Query},
    rows::{read_rows, with_status},
    webhooks::{SignedWebhooks, Webhooks},
};

const PAGE_SIZE: usize = 100;
/// A reversal or a correction can come with no webhook, and the list does not show when.
const RECHECKS: &[Duration] = &[HOUR, days(1), days(7)];

pub(crate) const KIND: Kind = Kind {
    name: "webrabbit",
    settings: &[],
    configure: |_, _| Ok(Arc::new(WebRabbit)),
    credentials: &[Credential::ApiKey],
    test_keys: &["wr_test_"],
    live_keys: &["wr_live_"],
    webhook_secret: WebhookSecret::Issued,
    starter_name: "rabbit",
    starter_settings: "",
};

#[derive(Debug)]
struct WebRabbit;

#[async_trait]
impl Provider for WebRabbit {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.webrabbitmedia.com",
            // The limit is 60 calls in 10 s.
            pace: Pace::new(230, 10),
            rechecks: RECHECKS,
            lists: &[List::Payments],
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        match id.trim() {
            id if id.len() == 12 && text::is_digits(id) => id.parse(),
            _ => Err(InvalidId("Web Rabbit's transaction_id is 12 digits, leading zeros included")),
        }
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response = api.send_with_key(api.get(&["v1", "transactions", query.id.as_str()])).await?;
        let Some(object) = api.record(&response, |error| error.word("error") == "transaction_not_found")?
        else {
            return Ok(None);
        };
        if object.raw("transaction_id").is_some() && read_id(&object, "transaction_id")? != query.id {
            return Err(object.fault("transaction_id", "names another payment").into());
        }
        object.need_text("resolved_status").or_else(|_| object.need_text("status"))?;
        api.check_mode(&object.word("mode"))?;
        Ok(Some(Found::new(query.id.clone(), transaction(&object, "")?)))
    }

    async fn list(
        &self,
        api: &Api<'_>,
        _: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let within = |window: Window| {
            let request = api.get(&["v1", "transactions"]).query("type", "collection");
            request.query("from", window.from).query("to", window.to)
        };
        let (mut page, _) = read_page(api, within(window).query_if("cursor", cursor)).await?;
        // The cursor is a creation time, and the next page starts strictly before it. Rows that share it
        // would fall between the two pages, so that instant is read on its own.
        if let Some(edge) = page.next.as_deref().and_then(|cursor| cursor.parse::<Timestamp>().ok()) {
            let (tied, size) =
                read_page(api, within(Window { from: edge, to: edge + Duration::from_millis(1) })).await?;
            if tied.next.is_some() && tied.rows.len() >= size {
                page.rows.push(Err(Unreadable(format!("over {size} payments share the time {edge}"))));
            }
            let unseen: Vec<_> = tied.rows.into_iter().filter(|item| !page.rows.contains(item)).collect();
            page.rows.extend(unseen);
        }
        Ok(page)
    }

    async fn find_by_idempotency_key(&self, api: &Api<'_>, key: &str) -> Result<Option<Reading>, CallError> {
        let (page, _) =
            read_page(api, api.get(&["v1", "transactions"]).query("idempotency_key", key)).await?;
        Ok(page.rows.into_iter().next().transpose()?)
    }
}

impl SignedWebhooks for WebRabbit {
    fn scheme(&self) -> Scheme {
        Scheme::timestamped("webrabbit-signature", "{timestamp}.{body}")
    }

    fn read(&self, account: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
        if event.flag("test_event") == Some(true) {
            return Ok(Reading::Ignored(Ignored::TestEvent));
        }
        if account.mode.contradicts(&event.word("mode")) {
            return Ok(Reading::Ignored(Ignored::OtherMode));
        }
        let kind = event.need_text("type")?;
        let announced = match kind.strip_prefix("collection.") {
            Some(word @ ("approved" | "failed" | "reversed")) => word,
            // No event for a correction is documented, but one that comes must not be missed.
            Some(_) if event.raw("/data/object/correction").is_some() => "failed",
            _ => return Ok(Reading::Ignored(Ignored::NotAPayment)),
        };
        let object = event.need_object("data")?.need_object("object")?;
        let seen = Observation { stated_at: event.time("created_at"), ..transaction(&object, announced)? };
        Ok(Reading::facts(read_id(&object, "transaction_id")?, seen))
    }
}

/// A page, and how many rows were asked for.
async fn read_page(api: &Api<'_>, request: Request) -> Result<(Page, usize), CallError> {
    let (response, size) =
        fitting(PAGE_SIZE, |size| api.send_with_key(request.clone().query("limit", size))).await?;
    let page = api.body(&response)?;
    let id_of = |row: &Object<'_>| read_id(row, "provider_transaction_id").ok();
    let rows = read_rows(&page, "items", id_of, |row| list_row(api, row))?;
    Ok((Page { rows, next: page.text("next_cursor"), ..Default::default() }, size))
}

/// A list calls the payment's own id `provider_transaction_id`, which everywhere else is the upstream reference.
fn list_row(api: &Api<'_>, row: &Object<'_>) -> Result<Reading, Unreadable> {
    if api.account.mode.contradicts(&row.word("mode")) {
        return Ok(Reading::Ignored(Ignored::OtherMode));
    }
    if !matches!(row.word("type").as_str(), "collection" | "") {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let id = read_id(row, "provider_transaction_id")?;
    let seen = Observation {
        code: row.text("provider_code"),
        reason: row.text("provider_reason"),
        provider_reference: None,
        tag: row.text("description").as_deref().and_then(Tag::read),
        ..transaction(row, "")?
    };
    // Only a lookup says when a payment was collected, and one begun on an earlier day may have been paid after midnight.
    let is_day_unknown =
        seen.settled_at.is_none() && seen.created_at.is_some_and(|at| at < api.caller.now().start_of_day());
    if seen.outcome == Some(Outcome::Approved) && is_day_unknown {
        return Ok(Reading::of(
            Subject::Id(id),
            Observation { outcome: None, ..seen },
            Some(Claim::PaidAskFirst),
        ));
    }
    Ok(Reading::facts(id, seen))
}

/// An id written as a JSON number has lost its leading zeros.
fn read_id(object: &Object<'_>, field: &str) -> Result<TransactionId, Unreadable> {
    match object.raw(field).map(|raw| raw.get()).filter(|raw| text::is_digits(raw)) {
        Some(number) => format!("{number:0>12}").parse().map_err(|error| object.fault(field, error)),
        None => object.need_id(field),
    }
}

/// `announced` is the status to assume if the object gives none.
fn transaction(object: &Object<'_>, announced: &str) -> Result<Observation, Unreadable> {
    let status = object.text("resolved_status").or_else(|| object.text("status"));
    let reason_code = text::variant(&object.word("reason_code")).ok();
    let correction = object.object("correction");
    let outcome = match status.as_deref().unwrap_or(announced).to_lowercase().as_str() {
        "pending" => Some(Outcome::Pending),
        "approved" => Some(Outcome::Approved),
        "reversed" => Some(Outcome::Reversed),
        "failed" if correction.is_some() || reason_code == Some(ReasonCode::SettledInError) => {
            Some(Outcome::Corrected)
        }
        "failed" => Some(Outcome::Failed),
        _ => None,
    };
    let is_taken_back = outcome >= Some(Outcome::Reversed);
    let currency = object.currency("currency")?.or(Some(Currency::GHS));
    let seen = Observation {
        outcome,
        amount: object.amount("gross_amount", currency, Unit::Major)?,
        // Web Rabbit keeps no fee of a sale that it takes back, and an answer need not have amounts.
        fee_minor: object.fee("fee_amount", currency, Unit::Major).or(is_taken_back.then_some(0)),
        reason_code,
        reason: object.text("reason"),
        code: object.text("code"),
        provider_reference: object.text("provider_transaction_id"),
        phone: object.text("subscriber_number"),
        created_at: object.time("created_at"),
        attempted_at: object.time("created_at"),
        settled_at: object.time("settled_at"),
        taken_back_at: match outcome {
            Some(Outcome::Corrected) => correction.and_then(|correction| correction.time("corrected_at")),
            Some(Outcome::Reversed) => object.time("reversed_at"),
            _ => None,
        },
        ..Default::default()
    };
    Ok(with_status(seen, status.as_deref().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn a_failure_with_a_correction_is_told_from_a_plain_one() {
        assert_reads(
            |object| transaction(object, ""),
            &[
                (
                    json!({ "status": "approved", "gross_amount": 9, "fee_amount": "1.35" }),
                    "approved, 900, fee 135",
                ),
                (json!({ "status": "pending", "resolved_status": "reversed" }), "reversed, fee 0"),
                (json!({ "status": "failed", "correction": null }), "failed"),
                (json!({ "status": "failed", "correction": {} }), "corrected, fee 0"),
                (json!({ "status": "failed", "reason_code": "settled_in_error" }), "corrected, fee 0"),
                (json!({ "status": "held" }), "unclear"),
            ],
        );
    }
}
