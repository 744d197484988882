//! C2B payments: all that a shortcode is paid, whoever starts them. Only the list, Pull, can confirm one.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use sika_core::{
    InvalidId, Mode, Timestamp, TransactionId,
    json::{Object, Unreadable},
    observation::{Hearsay, Outcome},
    report::{Claim, Reading, Subject},
    time::{MINUTE, Window},
};

use super::{
    daraja::{self, callback_time, is_other_result, item, stk_callback},
    pull::{self, reach, read_receipt},
};
use crate::{
    account::Credential,
    api::{Api, CallError},
    profile::{List, Profile},
    provider::{Found, Page, Provider, Query},
    webhooks::{Callbacks, UrlFit, Webhooks},
};

/// Safaricom refuses a C2B URL that holds one of these, in any letter case.
const BANNED_WORDS: [&str; 8] = ["mpesa", "m-pesa", "m_pesa", "safaricom", "exe", "cmd", "sql", "query"];
/// How far from its callback's time a payment is looked for.
const NEAR: Duration = MINUTE;
/// The most pages of one window that a lookup reads. What lies beyond them is left to the sweeps.
const MAX_PAGES: usize = 10;

#[derive(Debug)]
pub(super) struct C2b {
    pub shortcode: String,
}

#[async_trait]
impl Provider for C2b {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            lists: &[List::Payments],
            // How soon a payment shows is not documented.
            list_overlap: MINUTE * 15,
            settles_within: Duration::ZERO,
            ..daraja::profile(mode)
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn credentials(&self) -> Option<&'static [Credential]> {
        Some(&[Credential::ApiUser, Credential::ApiKey])
    }

    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        Some(("shortcode", &self.shortcode))
    }

    fn fixed_setting(&self) -> Option<(&'static str, &str)> {
        Some(("payments", "c2b"))
    }

    fn parse_id(&self, text: &str) -> Result<TransactionId, InvalidId> {
        pull::parse_receipt(text)
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let mut outcome = Ok(None);
        for window in windows_to_search(query, api.caller.now())? {
            match self.search(api, &query.id, window).await {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    async fn try_credentials(&self, api: &Api<'_>, _: &Query) -> Result<(), CallError> {
        pull::page(api, &self.shortcode, reach(api.caller.now()), None).await.map(drop)
    }

    async fn list(
        &self,
        api: &Api<'_>,
        _: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        pull::page(api, &self.shortcode, window, cursor).await
    }
}

/// Around each time that is known or claimed. With none that Pull reaches, all that it reaches.
fn windows_to_search(query: &Query, now: Timestamp) -> Result<Vec<Window>, CallError> {
    let reach = reach(now);
    if query.settled_at.is_some_and(|at| at - NEAR < reach.from) {
        return Err(CallError::CannotAsk(pull::OUT_OF_REACH));
    }
    let mut windows: Vec<Window> = (query.settled_at.iter().chain(&query.claimed_times))
        .map(|&at| Window { from: at - NEAR, to: at + NEAR })
        .filter(|window| reach.contains(window.from))
        .collect();
    windows.dedup();
    Ok(if windows.is_empty() { vec![reach] } else { windows })
}

impl C2b {
    async fn search(
        &self,
        api: &Api<'_>,
        id: &TransactionId,
        window: Window,
    ) -> Result<Option<Found>, CallError> {
        let (wanted, mut cursor) = (Subject::Id(id.clone()), None);
        for _ in 0..MAX_PAGES {
            let page = pull::page(api, &self.shortcode, window, cursor.as_deref()).await?;
            // A shortcode that nobody pays can answer so for ever. "No record" keeps a payment pending just as well.
            if let Some(doubt) = page.doubt.filter(|_| window.to.since(window.from) <= NEAR * 2) {
                return Err(CallError::Unavailable(doubt.into()));
            }
            for row in page.rows.into_iter().flatten() {
                if let Reading::Report(report) = row
                    && report.subject == wanted
                {
                    return Ok(Some(Found::new(id.clone(), report.facts)));
                }
            }
            let Some(next) = page.next else { return Ok(None) };
            if cursor.as_ref() == Some(&next) {
                return Err(Unreadable("its list gives one page again and again".into()).into());
            }
            cursor = Some(next);
        }
        Err(CallError::CannotAsk(
            "M-Pesa's list is too long to search for one receipt; `sika reconcile` reads all of it",
        ))
    }
}

impl Callbacks for C2b {
    fn acknowledgement(&self) -> Option<Value> {
        Some(daraja::acknowledgement())
    }

    fn check_url(&self, url: &str) -> UrlFit {
        let url = url.to_lowercase();
        let advice = if url.contains(".execute-api.") {
            "API Gateway's own address has one, so deploy with --parameter DomainName=... and CertificateArn=..."
        } else {
            "choose a source name, a token and a DomainName without it"
        };
        match BANNED_WORDS.iter().find(|word| url.contains(**word)) {
            Some(word) => {
                UrlFit::Refused(format!("Safaricom refuses a C2B URL that holds \"{word}\"; {advice}"))
            }
            None => UrlFit::Good,
        }
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, Claim)>, Unreadable> {
        let (body, paid) = (Object::parse(body.as_bytes())?, Claim::Outcome(Outcome::Approved));
        if is_other_result(&body) {
            return Ok(None);
        }
        // The callback of a push names the same receipt, if the push was paid.
        if let Some(push) = stk_callback(&body) {
            return match item(&push, "MpesaReceiptNumber") {
                Some(receipt) => Ok(Some((Subject::Id(read_receipt(&receipt, "Value")?), paid))),
                None if push.count("ResultCode") == Some(0) => {
                    Err(push.fault("MpesaReceiptNumber", "missing"))
                }
                None => Ok(None),
            };
        }
        // A request for validation has the same body, with a blank balance, and comes before any money moves.
        let is_validation =
            body.raw("OrgAccountBalance").is_some() && body.text("OrgAccountBalance").is_none();
        Ok(Some((
            Subject::Id(read_receipt(&body, "TransID")?),
            if is_validation { Claim::Changed } else { paid },
        )))
    }

    fn hearsay(&self, body: &Object<'_>) -> Option<Hearsay> {
        let time = match stk_callback(body) {
            Some(push) => item(&push, "TransactionDate")?.text("Value"),
            None => body.text("TransTime"),
        };
        Some(Hearsay { paid_at: callback_time(&time?), ..Default::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::callback;

    fn c2b() -> C2b {
        C2b { shortcode: "1".into() }
    }

    #[test]
    fn each_form_of_callback_names_its_receipt() {
        let paid_push = r#"{"Body":{"stkCallback":{"ResultCode":0,"CallbackMetadata":{"Item":[{"Name":"Balance"},
            {"Name":"MpesaReceiptNumber","Value":"UJ5A"}]}}}}"#;
        let cases = [
            (r#"{"TransID":"UJ5A","OrgAccountBalance":"70.00"}"#, "UJ5A: ask if it is approved"),
            (r#"{"TransID":"uj5a"}"#, "UJ5A: ask if it is approved"),
            (r#"{"TransID":"UJ5A","OrgAccountBalance":""}"#, "UJ5A: ask if something changed"),
            (paid_push, "UJ5A: ask if it is approved"),
            (r#"{"Body":{"stkCallback":{"ResultCode":1032}}}"#, "not_a_payment"),
            (r#"{"Body":{"stkCallback":{"ResultCode":0}}}"#, "unreadable"),
            (r#"{"Result":{"TransactionID":"UJ5A"}}"#, "not_a_payment"),
            (r#"{"TransAmount":"9"}"#, "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&c2b(), body), line, "{body}");
        }
    }

    #[test]
    fn a_url_with_a_banned_word_is_refused() {
        for (url, cause) in [
            ("/webhooks/mpesa/ab12", "\"mpesa\"; choose"),
            ("/webhooks/till/abSQL12", "\"sql\"; choose"),
            ("https://M-Pesa.shop.test/webhooks/till/ab12", "\"m-pesa\"; choose"),
            ("https://a1.execute-api.eu-west-1.amazonaws.com/webhooks/till/ab12", "DomainName=..."),
        ] {
            assert!(matches!(c2b().check_url(url), UrlFit::Refused(why) if why.contains(cause)), "{url}");
        }
        assert_eq!(c2b().check_url("https://pay.shop.test/webhooks/till/ab12"), UrlFit::Good);
    }
}
