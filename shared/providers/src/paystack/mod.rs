//! Paystack: signed webhooks without a time, a lookup, and lists of payments, refunds and disputes.

mod events;
mod lookup;
mod objects;
mod start;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Mode, TransactionId,
    json::{Object, Unreadable},
    money::Money,
    observation::{AdjustmentState, Outcome},
    time::{Window, days},
    wire::{Request, Response},
};

use self::{
    events::list_row,
    lookup::{explain_reversal, rows_of},
    objects::{dispute, payment_of, refund, transaction},
};
use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, error_body, own_id},
    kind::{Kind, WebhookSecret},
    paging::{NumberedPage, fitting},
    profile::{List, Pace, Profile},
    provider::{Depth, Found, Page, Provider, Query},
    rows::{add, check_page, read_rows},
    webhooks::Webhooks,
};

const PAGE_SIZE: usize = 100;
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
            few_polls: Some(Profile::FOR_HOSTED_CHECKOUTS),
            lists: &[List::Payments, List::Refunds, List::Disputes],
            read_again_at: Profile::WHILE_CHECKOUTS_STAY_OPEN,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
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

    /// The cursor is Paystack's own for payments, and a [`NumberedPage`] for the other lists.
    async fn list(
        &self,
        api: &Api<'_>,
        list: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let path = match list {
            List::Payments => "transaction",
            List::Refunds => "refund",
            List::Disputes => "dispute",
            List::Unrecorded => return Err(CallError::Unsupported),
        };
        let request = api.get(&[path]).query("from", window.from).query("to", window.to);
        let (response, page) = if list == List::Payments {
            let request = request.query("use_cursor", true).query_if("next", cursor);
            let of_size = |size| send(api, request.clone().query("perPage", size).query("per_page", size));
            (fitting(PAGE_SIZE, of_size).await?.0, None)
        } else {
            let (response, page) = fetch_page(api, request, NumberedPage::at(cursor, PAGE_SIZE)).await?;
            (response, Some(page))
        };
        let body = api.body(&response)?;
        let id_of = |row: &Object<'_>| {
            if list == List::Payments { row.need_id("reference").ok() } else { payment_of(row).ok() }
        };
        let rows = read_rows(&body, "data", id_of, |row| list_row(api.account, list, row))?;
        let next = match page {
            None => body.text("/meta/next"),
            Some(page) => has_page_after(&body, page, rows.len())?.then(|| page.next().to_string()),
        };
        Ok(Page { rows, next, ..Default::default() })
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

/// Paystack refuses a bad key with 400 as well as with 401.
async fn send(api: &Api<'_>, request: Request) -> Result<Response, CallError> {
    let response = api.send_with_key(request).await?;
    if response.status == 400 && error_body(&response).word("message").contains("invalid key") {
        return Err(api.refused(&response));
    }
    Ok(response)
}

async fn fetch_page(
    api: &Api<'_>,
    request: Request,
    page: NumberedPage,
) -> Result<(Response, NumberedPage), CallError> {
    page.fetch(|page| send(api, request.clone().query("perPage", page.size).query("page", page.number))).await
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

fn has_page_after(body: &Object<'_>, page: NumberedPage, rows: usize) -> Result<bool, Unreadable> {
    check_page(body, "/meta/page", page.number)?;
    Ok(rows > 0 && body.count("/meta/pageCount").map_or(rows >= page.size, |pages| page.number < pages))
}
