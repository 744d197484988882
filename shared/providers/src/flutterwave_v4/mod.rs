//! Flutterwave v4: callbacks that are not trusted, a lookup behind an OAuth token, and lists of charges, refunds
//! and chargebacks.

mod callbacks;
mod objects;
mod returns;
mod start;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::Object,
    observation::{AdjustmentKind, Outcome},
    report::{Ignored, Reading},
    time::{MINUTE, SECOND, Window},
    wire::{Request, Response},
};
use url::Url;

use self::objects::{charge, parse_id, read_id, returns_row};
use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, is_unauthorised, own_id},
    flutterwave::has_page_after,
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_settings},
    paging::NumberedPage,
    profile::{List, Profile},
    provider::{Found, Page, Provider, Query},
    rows::{is_outside, read_rows},
    webhooks::Webhooks,
};

const TOKEN_HOST: &str = "https://idp.flutterwave.com";
const TOKEN_PATH: [&str; 5] = ["realms", "flutterwave", "protocol", "openid-connect", "token"];
/// The largest that is known to work.
const PAGE_SIZE: usize = 50;

pub(crate) const KIND: Kind = Kind {
    name: "flutterwave-v4",
    settings: &["token_url"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "flutterwave4",
    starter_settings: "",
};

#[derive(Debug, Deserialize)]
struct FlutterwaveV4 {
    /// Replaces the whole address of the call for a token.
    token_url: Option<Url>,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    Ok(Arc::new(read_settings::<FlutterwaveV4>(own)?))
}

impl FlutterwaveV4 {
    /// Flutterwave has a host of its own for tokens. A `base_url` that is not Flutterwave's stands in for that too.
    fn token_url(&self, api: &Api<'_>) -> Url {
        let at_base = api.get(&TOKEN_PATH).url;
        let is_flutterwave =
            |host: &str| host.ends_with(".flutterwave.com") || host.ends_with(".flutterwave.cloud");
        match &self.token_url {
            Some(url) => url.clone(),
            None if at_base.domain().is_some_and(is_flutterwave) => {
                format!("{TOKEN_HOST}/{}", TOKEN_PATH.join("/")).parse().expect("a valid address")
            }
            None => at_base,
        }
    }

    async fn send(&self, api: &Api<'_>, request: Request) -> Result<Response, CallError> {
        let token_request = Request::get(self.token_url(api)).post_form(&[
            ("client_id", api.credential(Credential::ApiUser)),
            ("client_secret", api.credential(Credential::ApiKey)),
            ("grant_type", "client_credentials"),
        ]);
        api.send_with_token(request, token_request, is_unauthorised).await
    }

    /// One page of the list at `path`. Its bounds are whole seconds.
    async fn page(
        &self,
        api: &Api<'_>,
        path: &str,
        window: Window,
        page: NumberedPage,
    ) -> Result<(Response, NumberedPage), CallError> {
        let request = api
            .get(&[path])
            .query("from", window.from.to_the_second())
            .query("to", (window.to + SECOND).to_the_second());
        page.fetch(|page| self.send(api, request.clone().query("page", page.number).query("size", page.size)))
            .await
    }
}

#[async_trait]
impl Provider for FlutterwaveV4 {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            base_url: match mode {
                Mode::Live => "https://f4bexperience.flutterwave.com",
                Mode::Test => "https://developersandbox-api.flutterwave.com",
            },
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
            lists: &[List::Payments, List::Refunds, List::Disputes],
            // Whether a charge is listed before it is paid is not documented.
            list_overlap: MINUTE * 15,
            ..Profile::PLAIN
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
    }

    fn address_setting(&self) -> Option<(&'static str, &Url)> {
        Some(("token_url", self.token_url.as_ref()?))
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        parse_id(id)
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let response = self.send(api, api.get(&["charges", query.id.as_str()])).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        data.need_text("status")?;
        let mut found = Found::new(own_id(&data, "id", &query.id)?, charge(&data)?);
        if found.facts.outcome == Some(Outcome::Approved) {
            self.add_returns(api, &mut found, &data, query).await;
        }
        Ok(Some(found))
    }

    /// A wrong address is answered like an unknown charge, so only a list can show that this one is right.
    async fn try_credentials(&self, api: &Api<'_>, _: &Query) -> Result<(), CallError> {
        let now = api.caller.now();
        self.list(api, List::Payments, Window { from: now - MINUTE, to: now }, None).await.map(drop)
    }

    async fn list(
        &self,
        api: &Api<'_>,
        list: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        let (path, id_field) = match list {
            List::Payments => ("charges", "id"),
            List::Refunds => ("refunds", "charge_id"),
            List::Disputes => ("chargebacks", "charge_id"),
            List::Unrecorded => return Err(CallError::Unsupported),
        };
        let (response, page) = self.page(api, path, window, NumberedPage::at(cursor, PAGE_SIZE)).await?;
        let (body, now) = (api.body(&response)?, api.caller.now());
        let read = |row: &Object<'_>| match list {
            _ if is_outside(window, row.time("created_datetime"), now) => {
                Ok(Reading::Ignored(Ignored::OtherTime))
            }
            List::Refunds => returns_row(AdjustmentKind::Refund, row),
            List::Disputes => returns_row(AdjustmentKind::Dispute, row),
            _ => Ok(Reading::facts(read_id(row, "id")?, charge(row)?)),
        };
        let rows = read_rows(&body, "data", |row| read_id(row, id_field).ok(), read)?;
        let next = has_page_after(&body, page.number)?.then(|| page.next().to_string());
        Ok(Page { rows, next, ..Default::default() })
    }
}

fn data_of<'r>(api: &Api<'_>, response: &'r Response) -> Result<Option<Object<'r>>, CallError> {
    let says_unknown = |error: &Object<'_>| error.word("/error/type").ends_with("_not_found");
    Ok(api.record(response, says_unknown)?.map(|body| body.need_object("data")).transpose()?)
}
