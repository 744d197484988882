//! The refunds and chargebacks that complete a lookup.

use sika_core::{
    json::{Object, Unreadable},
    observation::AdjustmentKind,
    report::Subject,
};

use super::{
    data_of, has_page_after,
    objects::{adjustment, failed_payout, subject_of},
};
use crate::{
    api::{Api, CallError},
    provider::Found,
    rows::{Row, add},
};

/// The most pages of one payment's refunds or chargebacks.
const MAX_PAGES: u64 = 20;

/// Whether a refund or a chargeback is of this payment, in case Flutterwave ignores a filter.
fn is_of(row: &Object<'_>, payment: &Found) -> bool {
    match subject_of(row) {
        Ok(Subject::Id(id)) => id == payment.id,
        Ok(Subject::ProviderReference(named)) => Some(named) == payment.facts.provider_reference,
        _ => false,
    }
}

/// Adds the payment's refunds and chargebacks, and those of `refund_ids` that the list leaves out.
pub(super) async fn add_returns(api: &Api<'_>, found: &mut Found, refund_ids: &[String]) {
    for (kind, path) in [(AdjustmentKind::Refund, "refunds"), (AdjustmentKind::Dispute, "chargebacks")] {
        let rows = rows_of(api, kind, path, found).await;
        found.or_gap(rows).into_iter().flatten().for_each(|row| add(&mut found.facts, row));
    }
    for id in refund_ids {
        let is_listed =
            found.facts.adjustments.iter().any(|held| held.kind == AdjustmentKind::Refund && held.id == *id);
        if !is_listed {
            let rows = one_refund(api, id, found).await;
            found.or_gap(rows).into_iter().flatten().for_each(|row| add(&mut found.facts, row));
        }
    }
}

async fn rows_of(
    api: &Api<'_>,
    kind: AdjustmentKind,
    path: &str,
    payment: &Found,
) -> Result<Vec<Row>, CallError> {
    let Some(flw_ref) = &payment.facts.provider_reference else { return Ok(Vec::new()) };
    let mut rows = Vec::new();
    for page in 1..=MAX_PAGES {
        let response =
            api.send_with_key(api.get(&["v3", path]).query("flw_ref", flw_ref).query("page", page)).await?;
        let body = api.body(&response)?;
        for row in body.need_objects("data")?.iter().filter(|row| is_of(row, payment)) {
            rows.extend(read(kind, row, payment)?);
        }
        if !has_page_after(&body, page)? {
            return Ok(rows);
        }
    }
    Err(Unreadable(format!("the list of {path} runs past {MAX_PAGES} pages")).into())
}

async fn one_refund(api: &Api<'_>, id: &str, payment: &Found) -> Result<Vec<Row>, CallError> {
    let response = api.send_with_key(api.get(&["v3", "refunds", id])).await?;
    let Some(data) = data_of(api, &response)?.filter(|data| is_of(data, payment)) else {
        return Ok(Vec::new());
    };
    Ok(read(AdjustmentKind::Refund, &data, payment)?)
}

/// The refund or the chargeback, and then words for a person if its payout failed.
fn read(kind: AdjustmentKind, row: &Object<'_>, payment: &Found) -> Result<Vec<Row>, Unreadable> {
    let mut rows = vec![adjustment(kind, row, payment.facts.amount.map(|amount| amount.currency))?];
    rows.extend(failed_payout(row).map(Err));
    Ok(rows)
}
