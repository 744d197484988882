//! Stripe: intent, charge, checkout, refund and dispute events, all joined on the PaymentIntent's id.

mod events;
mod lookup;
mod objects;
mod start;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    report::Reading,
    signature::Scheme,
    time::{HOUR, Window, days},
};

use crate::{
    Starter,
    account::{Account, Credential},
    api::{Api, CallError},
    kind::{Kind, WebhookSecret},
    paging::fitting,
    profile::{List, Pace, Profile},
    provider::{Found, Page, Provider, Query},
    rows::read_rows,
    webhooks::{SignedWebhooks, Webhooks},
};

pub use objects::unit;

const PAGE_SIZE: usize = 100;
/// The lists show refunds and disputes. This is for any that a sweep could not read.
const RECHECKS: &[Duration] = &[days(7)];

/// Stripe allows a small account 10,000 reads in 30 days. At these intervals an idle source makes 4,320.
const LONGEST_RESTS: &[(List, Duration)] =
    &[(List::Payments, Duration::from_mins(15)), (List::Refunds, HOUR), (List::Disputes, HOUR)];

pub(crate) const KIND: Kind = Kind {
    name: "stripe",
    settings: &[],
    configure: |_, _| Ok(Arc::new(Stripe)),
    credentials: &[Credential::ApiKey],
    test_keys: &["sk_test_", "rk_test_"],
    live_keys: &["sk_live_", "rk_live_"],
    webhook_secret: WebhookSecret::Issued,
    starter_name: "stripe",
    starter_settings: "",
};

#[derive(Debug)]
struct Stripe;

#[async_trait]
impl Provider for Stripe {
    fn profile(&self, _: Mode) -> Profile {
        Profile {
            base_url: "https://api.stripe.com",
            // The limit is 25 calls a second for one endpoint.
            pace: Pace::new(80, 10),
            rechecks: RECHECKS,
            few_polls: Some(Profile::FOR_HOSTED_CHECKOUTS),
            lists: &[List::Payments, List::Refunds, List::Disputes, List::Unrecorded],
            read_again_at: Profile::WHILE_CHECKOUTS_STAY_OPEN,
            longest_rests: LONGEST_RESTS,
            settles_within: days(14),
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
            id if id.starts_with("pi_") && !id.contains("_secret_") => id.parse(),
            _ => Err(InvalidId("Stripe's transaction_id is the PaymentIntent's id, pi_...")),
        }
    }

    /// A subscription's checkout names its payment only by the invoice.
    fn may_be_alias(&self, id: &TransactionId) -> bool {
        id.as_str().starts_with("in_")
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        if self.may_be_alias(&query.id) {
            lookup::invoice(api, &query.id).await
        } else {
            lookup::intent(api, query).await
        }
    }

    async fn list(
        &self,
        api: &Api<'_>,
        list: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let (request, id_field) = match list {
            List::Payments => (api.get(&["v1", "payment_intents"]), "id"),
            List::Refunds => (api.get(&["v1", "refunds"]), "payment_intent"),
            List::Disputes => (api.get(&["v1", "disputes"]), "payment_intent"),
            List::Unrecorded => (api.get(&["v1", "charges"]), ""),
        };
        let request = request
            .query("created[gte]", window.from.seconds())
            .query("created[lt]", (window.to.millis() + 999) / 1000)
            .query_if("starting_after", cursor);
        let of_size = |size| {
            let request = request.clone().query("limit", size);
            async move {
                match list {
                    List::Payments => lookup::send_expanded(api, request, "data.latest_charge").await,
                    _ => lookup::send(api, request).await,
                }
            }
        };
        let (response, _) = fitting(PAGE_SIZE, of_size).await?;
        let body = api.body(&response)?;
        let rows = read_rows(
            &body,
            "data",
            |row| row.need_id(id_field).ok(),
            |row| events::list_row(api.account, list, row),
        )?;
        let last_id = body.need_rows("data")?.iter().flatten().rev().find_map(|row| row.text("id"));
        let next = match body.flag("has_more") {
            Some(true) => Some(
                last_id.ok_or_else(|| body.fault("has_more", "set on a page with no id to go on from"))?,
            ),
            _ => None,
        };
        Ok(Page { rows, next, ..Default::default() })
    }
}

impl SignedWebhooks for Stripe {
    fn could_have_issued(&self, secret: &str) -> bool {
        !crate::webhooks::is_long_hex(secret)
    }

    fn scheme(&self) -> Scheme {
        Scheme::timestamped("stripe-signature", "{timestamp}.{body}")
    }

    fn read(&self, account: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
        events::read(account, event)
    }
}
