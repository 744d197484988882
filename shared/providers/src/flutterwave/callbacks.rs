//! Flutterwave's callbacks, in the present format and the older flat one.

use std::collections::BTreeMap;

use sika_core::{
    json::{self, Object, Unreadable},
    observation::{AdjustmentKind, CallbackDetails, Claimed, Outcome},
    phone::{self, Country},
    report::Subject,
    text,
    webhook::Authentication,
};

use super::{
    Flutterwave,
    objects::{failed_payout, outcome, read_id, state, subject_of},
};
use crate::webhooks::{CallbackClaim, Callbacks, claimed_in};

impl Callbacks for Flutterwave {
    fn authentication(&self) -> Authentication {
        Authentication::HeaderToken("verif-hash")
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let form = form_as_json(body);
        let body = Object::parse(form.as_deref().unwrap_or(body).as_bytes())?;
        // The older format has no envelope.
        let data = body.object("data").unwrap_or_else(|| body.clone());
        let event = body.word("event");
        if let Some(status) = event.strip_prefix("chargeback.") {
            let claim = |state| CallbackClaim::Adjustment { kind: AdjustmentKind::Dispute, id: None, state };
            return Ok(Some((
                subject_of(&data)?,
                state(AdjustmentKind::Dispute, status).map_or(CallbackClaim::MoneyMoved, claim),
            )));
        }
        if body.word("type").ends_with(".completed") {
            return Err(body.fault(
                "type",
                "this is a v4 webhook, which needs a source with provider = \"flutterwave-v4\"",
            ));
        }
        if event.starts_with("refund.") || data.raw("AmountRefunded").is_some() {
            let claim = |state| CallbackClaim::Adjustment {
                kind: AdjustmentKind::Refund,
                id: data.text("id").filter(|id| text::is_digits(id)),
                state,
            };
            // A claim of a state that the ledger has already would cause no lookup.
            let state = state(AdjustmentKind::Refund, &data.word("status"))
                .filter(|_| failed_payout(&data).is_none());
            return Ok(Some((subject_of(&data)?, state.map_or(CallbackClaim::MoneyMoved, claim))));
        }
        if event == "charge.completed" || body.raw("txRef").is_some() || body.raw("flwRef").is_some() {
            return Ok(Some((
                Subject::Id(read_id(&data, &["id"])?),
                outcome(&data).map_or(CallbackClaim::Changed, CallbackClaim::Outcome),
            )));
        }
        Ok(None)
    }

    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let data = body.object("data").unwrap_or_else(|| body.clone());
        let phone = data.text(data.any_of(&["/customer/phone_number", "/customer/phone"]));
        let is_paid = outcome(&data) == Some(Outcome::Approved);
        let name = data.text(data.any_of(&["/customer/name", "/customer/fullName"]));
        is_paid.then(|| CallbackDetails { name, ..payer_details(&data, phone, data.text("/customer/email")) })
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        let data = body.object("data").unwrap_or_else(|| body.clone());
        claimed_in(
            &data,
            "amount",
            data.currency("currency").unwrap_or_default(),
            data.any_of(&["tx_ref", "txRef"]),
        )
    }
}

/// The payer of `charge`, in either version. A national number is read by the country of the charge's currency.
pub(crate) fn payer_details(
    charge: &Object<'_>,
    number: Option<String>,
    email: Option<String>,
) -> CallbackDetails {
    let country = charge.currency("currency").unwrap_or_default().and_then(Country::of);
    CallbackDetails {
        phone: number.and_then(|number| phone::e164(&number, country)),
        email,
        ..Default::default()
    }
}

/// The older format is a form, unless the dashboard's JSON box is ticked. Each has an id or an event type.
fn form_as_json(body: &str) -> Option<String> {
    if body.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        return None;
    }
    let fields: BTreeMap<_, _> =
        url::form_urlencoded::parse(body.trim_start_matches('\u{feff}').trim().as_bytes()).collect();
    (fields.contains_key("id") || fields.contains_key("event.type")).then(|| json::to_string(&fields))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::callback;

    #[test]
    fn each_form_of_callback_names_its_payment() {
        let cases = [
            (r#"{"event":"charge.completed","data":{"id":12,"status":"failed"}}"#, "12: ask if it is failed"),
            (r#"{"id":12,"txRef":"a","status":"successful"}"#, "12: ask if it is approved"),
            ("id=12&txRef=a+b&status=successful", "12: ask if it is approved"),
            (
                r#"{"id":4,"AmountRefunded":3,"status":"completed","TransactionId":12}"#,
                "12: ask if refund 4 was made",
            ),
            (
                r#"{"event":"chargeback.lost","data":{"flw_ref":"F-1"}}"#,
                "provider's F-1: ask if a dispute was lost",
            ),
            (r#"{"event":"transfer.completed","data":{"id":12}}"#, "not_a_payment"),
            (r#"{"type":"charge.completed","data":{"id":"chg_1"}}"#, "unreadable"),
            ("hello", "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&Flutterwave { currencies: None }, body), line, "{body}");
        }
    }
}
