//! Stripe's webhooks, and the rows of its lists.

use sika_core::{
    json::{Object, Unreadable},
    money::Money,
    observation::{AdjustmentKind, AdjustmentState, Observation, Outcome},
    report::{Claim, Ignored, Reading, Subject},
};

use super::objects::{self, link, money, uncaptured};
use crate::{account::Account, profile::List, rows::add};

/// The first API version that does not book the uncaptured part of an authorisation as a refund.
const BASIL: &str = "2025-03-31";

pub(super) fn read(account: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
    let kind = event.need_text("type")?;
    if account.mode.contradicts(&event.word("livemode")) {
        return Ok(Reading::Ignored(Ignored::OtherMode));
    }
    let (family, action) = kind.rsplit_once('.').unwrap_or_default();
    let is_known = matches!(
        family,
        "payment_intent" | "charge" | "checkout.session" | "refund" | "charge.refund" | "charge.dispute"
    );
    // An event with an `account` is a connected account's money, not this shop's.
    if !is_known || event.text("account").is_some() {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let object = event.need_object("data")?.need_object("object")?;
    let version = event.text("api_version");
    let subject = if family == "payment_intent" {
        Some(Subject::Id(object.need_id("id")?))
    } else {
        payment_of(&object)?
    };

    let mut reading = match (family, subject) {
        ("checkout.session", None) => session_without_intent(&object, action)?,
        (_, None) => Reading::Ignored(Ignored::NotAPayment),
        ("payment_intent", Some(subject)) => intent(subject, &object)?,
        ("checkout.session", Some(subject)) => Reading::of(subject, objects::session(&object, action)?, None),
        ("charge", Some(subject)) => charge(subject, &object, version.as_deref())?,
        ("charge.dispute", Some(subject)) => adjustment(subject, AdjustmentKind::Dispute, &object)?,
        // This may be only the uncaptured part. The charge's own event has the total.
        (_, Some(subject))
            if version.is_some_and(|version| *version < *BASIL) && object.word("status") == "succeeded" =>
        {
            Reading::of(subject, Observation::default(), Some(Claim::Changed))
        }
        (_, Some(subject)) => adjustment(subject, AdjustmentKind::Refund, &object)?,
    };
    if let Reading::Report(report) = &mut reading {
        let facts = &mut report.facts;
        facts.stated_at = event.time("created");
        let tells_of_collection =
            matches!(action, "succeeded" | "captured" | "completed" | "async_payment_succeeded");
        if tells_of_collection && facts.outcome == Some(Outcome::Approved) {
            facts.settled_at = facts.stated_at.or(facts.settled_at);
        }
    }
    Ok(reading)
}

/// The payment that a charge, session, refund or dispute belongs to, unless it has no intent.
fn payment_of(object: &Object<'_>) -> Result<Option<Subject>, Unreadable> {
    match link(object, "payment_intent") {
        Some(id) => Ok(Some(Subject::Id(id.parse().map_err(|error| object.fault("payment_intent", error))?))),
        None => Ok(None),
    }
}

/// A payment that names no order may have come from a checkout, whose own event can be lost.
fn intent(subject: Subject, object: &Object<'_>) -> Result<Reading, Unreadable> {
    let seen = objects::intent(object)?;
    let lacks_reference = seen.outcome == Some(Outcome::Approved) && seen.reference.is_none();
    Ok(Reading::of(subject, seen, lacks_reference.then_some(Claim::Changed)))
}

fn charge(subject: Subject, object: &Object<'_>, version: Option<&str>) -> Result<Reading, Unreadable> {
    let mut seen = objects::charge(object)?;
    let uncaptured = uncaptured(object, &seen)?;
    let is_included = version.is_none_or(|version| version < BASIL);
    if let Some(total) = seen.refund_total.as_mut().filter(|total| is_included && total.minor >= uncaptured) {
        total.minor -= uncaptured;
    }
    Ok(Reading::of(subject, seen, None))
}

/// A checkout for a subscription, or one that a coupon made free.
fn session_without_intent(session: &Object<'_>, action: &str) -> Result<Reading, Unreadable> {
    let is_free = money(session, "amount_total")?.is_some_and(|total| total.minor == 0)
        || session.word("payment_status") == "no_payment_required";
    if is_free && action == "completed" && matches!(session.word("mode").as_str(), "payment" | "") {
        let amount = session.currency("currency")?.map(|currency| Money { minor: 0, currency });
        let seen = Observation {
            outcome: Some(Outcome::Approved),
            amount,
            fee_minor: Some(0),
            ..objects::session(session, action)?
        };
        return Ok(Reading::facts(session.need_id("id")?, seen));
    }
    let Some(invoice) = link(session, "invoice").filter(|_| !is_free) else {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    };
    let invoice = invoice.parse().map_err(|error| session.fault("invoice", error))?;
    let claim = if session.word("payment_status") == "paid" {
        Claim::Outcome(Outcome::Approved)
    } else {
        Claim::Changed
    };
    Ok(Reading::of(Subject::Id(invoice), objects::session_references(session), Some(claim)))
}

fn adjustment(subject: Subject, kind: AdjustmentKind, object: &Object<'_>) -> Result<Reading, Unreadable> {
    let mut facts = Observation::default();
    let Ok(row) = objects::adjustment(kind, object, None) else {
        // It lacks its id, amount or currency, which a lookup will have.
        return Ok(Reading::of(subject, facts, Some(Claim::MoneyMoved)));
    };
    // A lookup reads the refunds only if it has reason to, and would otherwise call the payment clear.
    let claim = (row.is_err() && kind == AdjustmentKind::Refund).then(|| Claim::Adjustment {
        kind,
        id: object.text("id"),
        state: AdjustmentState::Pending,
    });
    add(&mut facts, row);
    Ok(Reading::of(subject, facts, claim))
}

pub(super) fn list_row(account: &Account, list: List, row: &Object<'_>) -> Result<Reading, Unreadable> {
    if account.mode.contradicts(&row.word("livemode")) {
        return Ok(Reading::Ignored(Ignored::OtherMode));
    }
    if list == List::Payments {
        return intent_row(row);
    }
    match (list, payment_of(row)?) {
        (List::Disputes, Some(subject)) => adjustment(subject, AdjustmentKind::Dispute, row),
        (List::Refunds, Some(subject)) => refund_row(subject, row),
        (List::Unrecorded, None) => unrecorded_charge(row),
        _ => Ok(Reading::Ignored(Ignored::NotAPayment)),
    }
}

fn intent_row(row: &Object<'_>) -> Result<Reading, Unreadable> {
    let (id, seen) = (row.need_id("id")?, objects::intent(row)?);
    // A dispute's outcome, each refund's time and the checkout's reference are not on the list.
    let claim = if row.flag("/latest_charge/disputed") == Some(true) || seen.has_money_going_back() {
        Claim::MoneyMoved
    } else if seen.outcome == Some(Outcome::Approved) && seen.reference.is_none() {
        Claim::Outcome(Outcome::Approved)
    } else {
        return Ok(Reading::facts(id, seen));
    };
    Ok(Reading::of(Subject::Id(id), Observation { outcome: None, refund_total: None, ..seen }, Some(claim)))
}

/// Only a lookup can tell a refund from the uncaptured part of an authorisation.
fn refund_row(subject: Subject, row: &Object<'_>) -> Result<Reading, Unreadable> {
    match objects::adjustment(AdjustmentKind::Refund, row, None) {
        Ok(Ok(refund)) if refund.state == AdjustmentState::Done => {
            let claim = Claim::Adjustment { kind: refund.kind, id: Some(refund.id), state: refund.state };
            Ok(Reading::of(subject, Observation::default(), Some(claim)))
        }
        _ => adjustment(subject, AdjustmentKind::Refund, row),
    }
}

fn unrecorded_charge(row: &Object<'_>) -> Result<Reading, Unreadable> {
    let seen = objects::charge(row)?;
    if seen.outcome != Some(Outcome::Approved) {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let unclear = Some("a charge with no PaymentIntent, which Sika does not record".into());
    Ok(Reading::facts(row.need_id("id")?, Observation { unclear, ..seen }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{account, assert_reads};

    #[test]
    fn a_checkout_is_named_by_its_intent_its_invoice_or_itself() {
        let completed = |mode, total, link: &str, id: Option<&str>| {
            let session = json!({ "id": "cs_1", "mode": mode, "payment_status": "paid", "amount_total": total, "currency": "usd", link: id });
            json!({ "type": "checkout.session.completed", "data": { "object": session } })
        };
        assert_reads(
            |event| read(&account(), event),
            &[
                (completed("payment", 900, "payment_intent", Some("pi_1")), "pi_1: approved, 900"),
                (completed("subscription", 900, "invoice", Some("in_1")), "in_1: ask if it is approved"),
                (completed("payment", 0, "payment_intent", None), "cs_1: approved, 0, fee 0"),
                (completed("subscription", 0, "invoice", Some("in_1")), "not_a_payment"),
            ],
        );
    }

    #[test]
    fn a_listed_refund_that_is_made_may_be_money_that_was_never_captured() {
        let row = |status, intent| json!({ "id": "re_1", "payment_intent": intent, "status": status, "amount": 300, "currency": "usd" });
        assert_reads(
            |row| list_row(&account(), List::Refunds, row),
            &[
                (row("succeeded", Some("pi_1")), "pi_1: ask if refund re_1 was made"),
                (row("failed", Some("pi_1")), "pi_1: refund re_1 undone 300"),
                (row("on-hold", Some("pi_1")), "pi_1: unclear; ask if refund re_1 is under way"),
                (row("succeeded", None), "not_a_payment"),
            ],
        );
    }
}
