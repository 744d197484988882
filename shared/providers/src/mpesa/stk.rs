//! STK pushes, which the shop starts. The query gives their outcome, but no amount, receipt or payer.

use async_trait::async_trait;
use serde_json::Value;
use sika_core::{
    Mode,
    json::{Object, Unreadable},
    ledger::RegistrationNeeds,
    money::{Currency, Unit},
    observation::CallbackDetails,
    report::Subject,
};

use super::{
    c2b::is_validation,
    daraja::{self, is_other_result, item, stk_callback},
    pull::read_receipt,
};
use crate::{
    Starter,
    api::{Api, CallError},
    mpesa::{push::Push, query, query::meaning},
    profile::Profile,
    provider::{Found, Provider, Query},
    webhooks::{CallbackClaim, Callbacks, OtherKind, Webhooks},
};

#[derive(Debug)]
pub(super) struct Stk {
    pub push: Push,
}

#[async_trait]
impl Provider for Stk {
    fn profile(&self, mode: Mode) -> Profile {
        Profile {
            registration_needs: RegistrationNeeds::Amount,
            rechecks_after_failure: Profile::IN_CASE_OF_LATE_SUCCESS,
            ..daraja::profile(mode)
        }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(&self.push)
    }

    fn unique_setting(&self) -> Option<(&'static str, &str)> {
        Some(("shortcode", &self.push.shortcode))
    }

    fn fixed_setting(&self) -> Option<(&'static str, &str)> {
        Some(("payments", "stk"))
    }

    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        query::ask(api, &self.push, query.id.clone()).await
    }
}

impl Callbacks for Stk {
    fn acknowledgement(&self) -> Option<Value> {
        Some(daraja::acknowledgement())
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let body = Object::parse(body.as_bytes())?;
        // A push can also raise a C2B confirmation, which does not name it.
        if body.raw("TransID").is_some() || is_other_result(&body) {
            return Ok(None);
        }
        let callback = body.need_object("/Body/stkCallback")?;
        let outcome = callback.text("ResultCode").map(|code| meaning(&code, &callback.word("ResultDesc")));
        let claim = outcome.map_or(CallbackClaim::Changed, |(outcome, _)| CallbackClaim::Outcome(outcome));
        Ok(Some((Subject::Id(callback.need_id("CheckoutRequestID")?), claim)))
    }

    fn other_kind(&self, body: &Object<'_>) -> Option<OtherKind> {
        let receipt = read_receipt(body, "TransID").ok().filter(|_| !is_validation(body))?;
        Some(OtherKind {
            reason: "it is a C2B confirmation of a payment to you; an stk source has that payment only if it was one of your pushes",
            advice: "customers pay this shortcode without a push, which only a source with payments = \"c2b\" records; \
                the M-Pesa page of the docs says how to switch",
            provider_reference: receipt.to_string(),
            amount: body.amount("TransAmount", Some(Currency::KES), Unit::Major).ok().flatten(),
        })
    }

    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let callback = stk_callback(body)?;
        let text = |name| item(&callback, name)?.text("Value");
        let amount = item(&callback, "Amount")
            .and_then(|item| item.amount("Value", Some(Currency::KES), Unit::Major).ok()?);
        Some(CallbackDetails {
            amount,
            provider_reference: text("MpesaReceiptNumber"),
            phone: text("PhoneNumber"),
            ..Default::default()
        })
    }
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::{mpesa::Payments, summary::callback};

    #[test]
    fn each_form_of_callback_names_its_push_or_is_no_push() {
        let push = |code| {
            format!(r#"{{"Body":{{"stkCallback":{{"CheckoutRequestID":"ws_1","ResultCode":{code}}}}}}}"#)
        };
        let cases = [
            (push(0), "ws_1: ask if it is approved"),
            (push(1037), "ws_1: ask if it is failed"),
            (push(9999), "ws_1: ask if it is failed"),
            (r#"{"TransID":"UJ5A","TransAmount":"9"}"#.into(), "not_a_payment"),
            (r#"{"Result":{"ResultCode":0}}"#.into(), "not_a_payment"),
            (r#"{"Body":{"stkCallback":{"ResultCode":0}}}"#.into(), "unreadable"),
        ];
        let source = Stk { push: Push { shortcode: "1".into(), till: None, payments: Payments::Stk } };
        for (body, line) in cases {
            assert_eq!(callback(&source, &body), line, "{body}");
        }
    }
}
