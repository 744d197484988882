//! Flutterwave's v4 webhooks.

use sika_core::{
    json::{Object, Unreadable},
    observation::{AdjustmentKind, CallbackDetails, Claimed, Outcome},
    report::Subject,
    signature::{Encoding, Scheme},
    webhook::Authentication,
};

use super::{
    FlutterwaveV4,
    objects::{email, name, outcome, phone, read_id, state},
};
use crate::{
    flutterwave::payer_details,
    webhooks::{CallbackClaim, Callbacks, claimed_in},
};

impl Callbacks for FlutterwaveV4 {
    /// Flutterwave's documents give both forms. The bare secret signs nothing, so neither is trusted.
    fn authentication(&self) -> Authentication {
        let header = "flutterwave-signature".into();
        Authentication::SignatureOrToken(
            Scheme { header, encoding: Encoding::Base64, ..Default::default() }.into(),
        )
    }

    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let body = Object::parse(body.as_bytes())?;
        if body.raw("type").is_none() && body.raw("event").is_some() {
            return Err(body.fault(
                "event",
                "this is a v3 webhook, which needs a source with provider = \"flutterwave\"",
            ));
        }
        let kind = match body.need_text("type")?.to_lowercase().split('.').next() {
            Some("charge") => None,
            Some("refund") => Some(AdjustmentKind::Refund),
            Some("chargeback") => Some(AdjustmentKind::Dispute),
            _ => return Ok(None),
        };
        let data = body.need_object("data")?;
        let Some(kind) = kind else {
            return Ok(Some((
                Subject::Id(read_id(&data, "id")?),
                outcome(&data).map_or(CallbackClaim::Changed, CallbackClaim::Outcome),
            )));
        };
        let claim = |state| CallbackClaim::Adjustment {
            kind,
            id: data.need_id("id").ok().map(|id| id.to_string()),
            state,
        };
        Ok(Some((
            Subject::Id(read_id(&data, "charge_id")?),
            state(kind, &data).map_or(CallbackClaim::MoneyMoved, claim),
        )))
    }

    /// A webhook has the customer, where a fetched charge has only the customer's id.
    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let data = body.object("data").filter(|data| outcome(data) == Some(Outcome::Approved))?;
        Some(CallbackDetails { name: name(&data), ..payer_details(&data, phone(&data), email(&data)) })
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        claimed_in(
            body,
            "/data/amount",
            body.currency("/data/currency").unwrap_or_default(),
            "/data/reference",
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::callback;

    #[test]
    fn each_type_of_webhook_names_its_charge() {
        let event = |kind, data| json!({ "type": kind, "data": data });
        let of_charge = |id, status| json!({ "id": id, "charge_id": "chg_1", "status": status });
        let cases = [
            (event("charge.completed", of_charge("chg_1", "succeeded")), "chg_1: ask if it is approved"),
            (event("charge.completed", of_charge("chg_1", "failed")), "chg_1: ask if it is failed"),
            (
                event("refund.completed", of_charge("rfd_1", "succeeded")),
                "chg_1: ask if refund rfd_1 was made",
            ),
            (event("refund.completed", of_charge("..", "succeeded")), "chg_1: ask if a refund was made"),
            (event("refund.completed", of_charge("rfd_1", "held")), "chg_1: ask if its balance changed"),
            (event("chargeback.created", of_charge("7", "new")), "chg_1: ask if dispute 7 is open"),
            (event("transfer.disburse", json!({ "id": "trf_1" })), "not_a_payment"),
            (event("charge.completed", json!({ "id": 12 })), "unreadable"),
            (json!({ "event": "charge.completed", "data": { "id": 12 } }), "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&FlutterwaveV4 { token_url: None }, &body.to_string()), line, "{body}");
        }
    }
}
