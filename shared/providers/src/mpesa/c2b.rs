//! C2B payments: all that a shortcode is paid, whoever starts them. Only the list, Pull, can confirm one.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    money::Currency,
    observation::{CallbackDetails, Claimed, Outcome},
    report::Subject,
    time::{MINUTE, Window, days},
};

use super::{
    daraja::{self, callback_time, is_other_result, item, stk_callback},
    pull::{self, reach, read_receipt},
    push::Push,
    query, search,
};
use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError},
    profile::{List, Profile},
    provider::{Found, Page, Provider, Query},
    rows::full_name,
    webhooks::{CallbackClaim, Callbacks, UrlFit, Webhooks, claimed_in},
};

/// Safaricom refuses a C2B URL that holds one of these, in any letter case.
const BANNED_WORDS: [&str; 8] = ["mpesa", "m-pesa", "m_pesa", "safaricom", "exe", "cmd", "sql", "query"];

/// A request for validation has the body of a confirmation, with a blank balance, and comes before any money moves.
pub(super) fn is_validation(body: &Object<'_>) -> bool {
    body.raw("OrgAccountBalance").is_some() && body.text("OrgAccountBalance").is_none()
}

#[derive(Debug)]
pub(super) struct C2b {
    pub push: Push,
}

#[async_trait]
impl Provider for C2b {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            has_typed_references: true,
            lists: &[List::Payments],
            // How soon a payment shows is not documented.
            list_overlap: MINUTE * 15,
            list_reach: Some(days(2)),
            settles_within: Duration::ZERO,
            ..daraja::profile(mode)
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(&self.push)
    }

    fn credentials(&self) -> Option<&'static [Credential]> {
        Some(&[Credential::ApiUser, Credential::ApiKey])
    }

    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        Some(("shortcode", &self.push.shortcode))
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
        search::look_up(api, &self.push.shortcode, query).await
    }

    /// Only pushes need the passkey, which a question about one that was never made proves.
    async fn try_credentials(&self, api: &Api<'_>, unused: &Query) -> Result<(), CallError> {
        pull::page(api, &self.push.shortcode, reach(api.caller.now()), None).await?;
        if api.account.credential(Credential::Passkey).is_some() {
            query::ask(api, &self.push, unused.id.clone()).await?;
        }
        Ok(())
    }

    async fn list(
        &self,
        api: &Api<'_>,
        _: List,
        window: Window,
        cursor: Option<&str>,
    ) -> Result<Page, CallError> {
        pull::page(api, &self.push.shortcode, window, cursor).await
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

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let (body, paid) = (Object::parse(body.as_bytes())?, CallbackClaim::Outcome(Outcome::Approved));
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
        Ok(Some((
            Subject::Id(read_receipt(&body, "TransID")?),
            if is_validation(&body) { CallbackClaim::Changed } else { paid },
        )))
    }

    fn advice_on_empty_list(&self) -> Option<&'static str> {
        Some(
            "switch Pull on for the shortcode with POST /pulltransactions/v1/register, and check the shortcode; without Pull, M-Pesa lists nothing",
        )
    }

    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let time = match stk_callback(body) {
            Some(push) => item(&push, "TransactionDate")?.text("Value"),
            None => body.text("TransTime"),
        };
        Some(CallbackDetails {
            paid_at: time.and_then(|time| callback_time(&time)),
            name: full_name(body, &["FirstName", "MiddleName", "LastName"]),
            ..Default::default()
        })
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        match stk_callback(body).as_ref().and_then(|push| item(push, "Amount")) {
            Some(amount) => claimed_in(&amount, "Value", Some(Currency::KES), "BillRefNumber"),
            None => claimed_in(body, "TransAmount", Some(Currency::KES), "BillRefNumber"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::callback;

    fn c2b() -> C2b {
        C2b { push: Push { shortcode: "1".into(), till: None, payments: crate::mpesa::Payments::C2b } }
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
