//! Flutterwave v3: callbacks that carry a secret but are not signed, a lookup, and lists of payments, refunds and chargebacks.

mod callbacks;
mod lookup;
mod objects;
mod start;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::Currency,
    observation::{AdjustmentKind, Outcome},
    report::{Ignored, Reading},
    time::{DAY, HOUR, Window},
    wire::Response,
};

pub(crate) use self::callbacks::payer_details;
use self::{
    lookup::add_returns,
    objects::{FLW_REF, PAYMENT_ID, parse_id, read_id, returns_row, transaction},
};
use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, own_id},
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_settings},
    profile::{List, Profile},
    provider::{Depth, Found, Page, Provider, Query},
    rows::{check_page, is_outside, read_rows},
    webhooks::Webhooks,
};

/// The list of payments shows one currency at a time, so without a setting each that Flutterwave collects is read.
const ALL_CURRENCIES: [&str; 21] = [
    "GHS", "NGN", "KES", "UGX", "TZS", "RWF", "ZAR", "ZMW", "XOF", "XAF", "USD", "EUR", "GBP", "MWK", "EGP",
    "ETB", "GNF", "MAD", "SLE", "CAD", "COP",
];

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
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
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

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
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
        let next = if has_page_after(&body, page)? && !has_passed_window {
            Some(format!("{place} {}", page + 1))
        } else {
            (place + 1 < currencies.len()).then(|| format!("{} 1", place + 1))
        };
        Ok(Page { rows, next, ..Default::default() })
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

fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let says_unknown = |error: &Object<'_>| {
        let message = error.word("message");
        error.word("status") == "error" && (message.contains("not found") || message.contains("was found"))
    };
    Ok(api.record(response, says_unknown)?.map(|body| body.need_object("data")).transpose()?)
}

/// Both versions of the API number their pages in this way.
pub(crate) fn has_page_after(body: &Object<'_>, page: u64) -> Result<bool, Unreadable> {
    check_page(body, "/meta/page_info/current_page", page)?;
    Ok(body.count("/meta/page_info/total_pages").is_some_and(|pages| page < pages))
}
