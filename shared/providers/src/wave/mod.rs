//! Wave Business: signed webhooks, a lookup of checkout sessions, and a list of each day's transactions.

mod list;
mod objects;
mod start;

use std::{slice, sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    observation::Observation,
    report::{Ignored, Reading},
    signature::Scheme,
    time::{DAY, Window},
    wire::{Request, Response},
};

use self::{
    list::{list_row, payment_of},
    objects::{direct, session},
};
use crate::{
    Starter,
    account::{Account, Credential},
    api::{Api, CallError, own_id},
    kind::{Kind, WebhookSecret},
    profile::{List, Profile},
    provider::{Found, Page, Provider, Query},
    rows::{is_outside, read_rows},
    webhooks::{SignedWebhooks, Webhooks},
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
            few_polls: Some(Profile::FOR_HOSTED_CHECKOUTS),
            lists: &[List::Payments],
            settles_within: Duration::ZERO,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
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
        // A head office's list has its cashiers' rows only if it is asked for them.
        let request = api
            .get(&["v1", "transactions"])
            .query("date", day.date())
            .query("include_subaccounts", true)
            .query_if("after", after);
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
    fn could_have_issued(&self, secret: &str) -> bool {
        !crate::webhooks::is_long_hex(secret)
    }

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
        let body = request.body.as_deref().unwrap_or_default();
        let signature = Wave.scheme().sign(slice::from_ref(secret), "", body, api.caller.now());
        request.headers.extend(signature);
    }
    let response = api.send_with_key(request).await?;
    if response.status == 401 && String::from_utf8_lossy(&response.body).contains("signature") {
        let name = api.account.variable(Credential::ApiSigningSecret.suffix());
        return Err(CallError::Refused(format!("this Wave key needs signed requests (401); check {name}")));
    }
    Ok(response)
}
