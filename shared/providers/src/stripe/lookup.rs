//! Asking Stripe about one payment: its intent, and then whatever that shows there to be.

use sika_core::{
    TransactionId,
    json::Object,
    money::Money,
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    time::MINUTE,
    wire::{Request, Response},
};

use super::objects::{self, link, money};
use crate::{
    api::{Api, CallError, own_id},
    provider::{Found, Query},
    rows::add,
};

const API_VERSION: &str = "2026-06-24.dahlia";

pub(super) async fn send(api: &Api<'_>, request: Request) -> Result<Response, CallError> {
    api.send_with_key(request.header("stripe-version", API_VERSION)).await
}

/// Sends `request` with the charge at `path` expanded, and its balance transaction too if the key may read that.
pub(super) async fn send_expanded(
    api: &Api<'_>,
    request: Request,
    path: &str,
) -> Result<Response, CallError> {
    let request = request.query("expand[]", path);
    let response =
        send(api, request.clone().query("expand[]", format!("{path}.balance_transaction"))).await?;
    if response.status == 403 { send(api, request).await } else { Ok(response) }
}

fn says_unknown(error: &Object<'_>) -> bool {
    error.word("/error/code") == "resource_missing"
}

pub(super) async fn intent(api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
    let response =
        send_expanded(api, api.get(&["v1", "payment_intents", query.id.as_str()]), "latest_charge").await?;
    let Some(object) = api.record(&response, says_unknown)? else { return Ok(None) };
    object.need_text("status")?;
    api.check_mode(&object.word("livemode"))?;
    let mut found = Found::new(own_id(&object, "id", &query.id)?, objects::intent(&object)?);

    // This must be answered, or an approval could ship an order whose money is lost.
    if object.flag("/latest_charge/disputed") == Some(true) {
        add_rows(api, AdjustmentKind::Dispute, &mut found).await?;
    }
    if found.facts.outcome == Some(Outcome::Approved)
        && found.facts.reference.is_none()
        && !query.has_reference
    {
        let session = match session_references(api, &query.id).await {
            // Asking again may never help, and the approval must not wait for ever.
            Err(error @ CallError::WrongAddress(_)) => found.or_gap(Err(error)),
            other => other?,
        };
        let session = session.unwrap_or_default();
        found.facts.reference = session.reference;
        found.facts.fallback_reference = session.fallback_reference;
    }
    let has_refunds = found.facts.refund_total.is_some_and(|total| total.minor > 0);
    if has_refunds || query.refunded_minor > 0 || !query.refund_ids.is_empty() {
        let added = add_rows(api, AdjustmentKind::Refund, &mut found).await;
        found.or_gap(added);
        leave_out_uncaptured(&object, query, &mut found.facts)?;
    }
    Ok(Some(found))
}

/// The intent that pays an invoice.
pub(super) async fn invoice(api: &Api<'_>, id: &TransactionId) -> Result<Option<Found>, CallError> {
    let response = send(api, api.get(&["v1", "invoice_payments"]).query("invoice", id)).await?;
    let Some(body) = api.record(&response, says_unknown)? else { return Ok(None) };
    let mut payments = body.need_objects("data")?;
    payments.retain(|payment| link(payment, "invoice").is_none_or(|invoice| invoice == id.as_str()));
    payments.sort_by_key(|payment| payment.word("status") != "paid");
    let intent = payments.iter().find_map(|payment| link(payment, "/payment/payment_intent")?.parse().ok());
    Ok(intent.map(|intent| Found::new(intent, Observation::default())))
}

/// Adds the payment's refunds or disputes.
async fn add_rows(api: &Api<'_>, kind: AdjustmentKind, found: &mut Found) -> Result<(), CallError> {
    let path = if kind == AdjustmentKind::Refund { "refunds" } else { "disputes" };
    let response =
        send(api, api.get(&["v1", path]).query("payment_intent", &found.id).query("limit", 100)).await?;
    let body = api.body(&response)?;
    let currency = found.facts.amount.map(|amount| amount.currency);
    for row in body.need_objects("data")? {
        if link(&row, "payment_intent").is_none_or(|intent| intent == found.id.as_str()) {
            add(&mut found.facts, objects::adjustment(kind, &row, currency)?);
        }
    }
    Ok(())
}

fn refunds(facts: &Observation) -> impl Iterator<Item = &Adjustment> {
    facts.adjustments.iter().filter(|adjustment| adjustment.kind == AdjustmentKind::Refund)
}

/// Under an older API version, the part of an authorisation that was never captured is booked as a refund, and
/// stays one in every later answer. It is kept by its id, with an amount of 0.
fn leave_out_uncaptured(
    intent: &Object<'_>,
    query: &Query,
    facts: &mut Observation,
) -> Result<(), CallError> {
    let Some(paid) = facts.amount else { return Ok(()) };
    let uncaptured = match facts.outcome {
        Some(Outcome::Approved) => objects::uncaptured(intent, facts)?,
        // The intent was paid, so this answer about it is stale, and its refunds are real.
        Some(Outcome::Pending) if query.settled_at.is_some() => 0,
        // A status that Sika does not know is no sign that nothing was captured.
        None => 0,
        Some(_) => paid.minor,
    };
    let total = facts.refund_total.map_or(uncaptured, |total| total.minor);
    if uncaptured == 0 || total < uncaptured {
        return Ok(());
    }
    let candidates = refunds(facts).filter(|refund| {
        refund.state == AdjustmentState::Done && refund.amount.is_some_and(|sum| sum.minor == uncaptured)
    });
    let first = candidates.min_by_key(|refund| refund.at).cloned();

    let booking = intent.object("/latest_charge/balance_transaction").unwrap_or_default();
    let booked = money(&booking, "amount")?.filter(|booked| booked.currency == paid.currency);
    let captured_at = booking.time("created").or(query.settled_at);
    let is_later =
        |refund: &Adjustment| refund.at.zip(captured_at).is_some_and(|(at, captured)| at > captured + MINUTE);
    // The older way books the whole authorisation, and refunds the rest at once.
    let is_real_refund = booked == Some(paid)
        || first.as_ref().map_or(refunds(facts).next().is_some(), is_later)
        || (booked.is_none() && total <= query.refunded_minor);
    if is_real_refund && facts.outcome == Some(Outcome::Approved) {
        return Ok(());
    }
    facts.refund_total = facts.refund_total.map(|total| Money { minor: total.minor - uncaptured, ..total });
    for refund in facts.adjustments.iter_mut().filter(|held| Some(&**held) == first.as_ref()) {
        refund.amount = Some(Money { minor: 0, ..paid });
    }
    Ok(())
}

/// The first row of a list that `wanted` makes something of. A restricted key may not be allowed to read the list.
async fn first_row<T>(
    api: &Api<'_>,
    request: Request,
    wanted: impl Fn(&Object<'_>) -> Option<T>,
) -> Result<Option<T>, CallError> {
    let response = send(api, request).await?;
    if (400..500).contains(&response.status) && Object::parse(&response.body).is_ok() {
        return Ok(None);
    }
    Ok(api.body(&response)?.need_objects("data")?.iter().find_map(wanted))
}

/// Only the checkout session knows which order a payment is for. That of a subscription names the invoice alone.
async fn session_references(api: &Api<'_>, id: &TransactionId) -> Result<Option<Observation>, CallError> {
    let sessions = |name: &str, value: &str| api.get(&["v1", "checkout", "sessions"]).query(name, value);
    let naming = |field: &'static str, wanted: String| {
        move |session: &Object<'_>| {
            (link(session, field)? == wanted).then(|| objects::session_references(session))
        }
    };
    let direct =
        first_row(api, sessions("payment_intent", id.as_str()), naming("payment_intent", id.to_string()))
            .await?;
    if direct.is_some() {
        return Ok(direct);
    }
    let request = api
        .get(&["v1", "invoice_payments"])
        .query("payment[type]", "payment_intent")
        .query("payment[payment_intent]", id);
    let invoice_of = |payment: &Object<'_>| {
        link(payment, "invoice")
            .filter(|_| link(payment, "/payment/payment_intent").as_deref() == Some(id.as_str()))
    };
    let Some(invoice) = first_row(api, request, invoice_of).await? else { return Ok(None) };
    let response = send(api, api.get(&["v1", "invoices", &invoice])).await?;
    if (400..500).contains(&response.status) {
        return Ok(None);
    }
    let Some(subscription) = link(&api.body(&response)?, "/parent/subscription_details/subscription") else {
        return Ok(None);
    };
    first_row(api, sessions("subscription", &subscription), naming("invoice", invoice)).await
}

#[cfg(test)]
mod tests {
    use sika_core::{Timestamp, money::Unit};

    use super::*;
    use crate::provider::Depth;

    #[test]
    fn a_stale_or_unknown_status_does_not_make_a_real_refund_an_uncaptured_amount() {
        let paid = Money::parse("9000", "GHS".parse().unwrap(), Unit::Minor).unwrap();
        let (pending, settled) = (Some(Outcome::Pending), Some(Timestamp::from_seconds(1_790_000_000)));
        for (outcome, settled_at, refunded) in
            [(pending, None, 0), (pending, settled, 9000), (None, None, 9000)]
        {
            let refund = Adjustment {
                amount: Some(paid),
                ..Adjustment::new(AdjustmentKind::Refund, "re_1", AdjustmentState::Done)
            };
            let mut facts =
                Observation { outcome, amount: Some(paid), adjustments: vec![refund], ..Default::default() };
            let query = Query {
                id: "pi_1".parse().unwrap(),
                has_reference: true,
                expected: None,
                lookup_token: None,
                claimed_times: Vec::new(),
                heard_at: None,
                is_claimed_paid: false,
                misses: 0,
                depth: Depth::KnownReturns,
                refund_ids: Vec::new(),
                dispute_ids: Vec::new(),
                refunded_minor: refunded,
                settled_at,
            };
            leave_out_uncaptured(&Object::default(), &query, &mut facts).unwrap();
            assert_eq!(facts.adjustments[0].amount.unwrap().minor, refunded);
        }
    }
}
