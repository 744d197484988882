//! The refunds and disputes that complete a lookup.

use std::collections::BTreeMap;

use sika_core::{
    TransactionId,
    json::{Object, Unreadable},
    observation::{AdjustmentState, Outcome},
};

use super::{
    PAGE_SIZE, fetch_page, has_page_after,
    objects::{number_of, payment_of},
};
use crate::{
    api::{Api, CallError},
    paging::NumberedPage,
    provider::{Depth, Found},
    rows::Row,
};

/// The most pages of one payment's refunds or disputes.
const MAX_PAGES: u64 = 20;

/// Paystack calls a payment reversed as soon as any of it has gone back. Its refunds and disputes say how much.
pub(super) fn explain_reversal(found: &mut Found, depth: Depth) {
    let facts = &mut found.facts;
    if facts.adjustments.iter().any(|adjustment| adjustment.state != AdjustmentState::Undone) {
        facts.outcome = Some(Outcome::Approved);
    } else if found.gap.is_some()
        || facts.unclear.is_some()
        || depth == Depth::KnownReturns
        || !facts.adjustments.is_empty()
    {
        facts.outcome = None;
        if found.gap.is_none() {
            facts.unclear.get_or_insert(
                "the provider calls it reversed, but shows no refund or dispute that took money".into(),
            );
        }
    }
}

/// One payment's refunds or disputes. Each row is checked against the payment, in case Paystack ignores the filter.
pub(super) async fn rows_of(
    api: &Api<'_>,
    path: &str,
    number: &str,
    payment: &TransactionId,
    read: impl Fn(&Object<'_>) -> Result<Row, Unreadable>,
) -> Result<Vec<Row>, CallError> {
    let is_ours = |row: &&Object<'_>| match number_of(row) {
        Some(named) => named == number,
        None => payment_of(row).is_ok_and(|named| named == *payment),
    };
    // By id, since a new row can push another onto the next page as well.
    let mut found = BTreeMap::new();
    let mut next = NumberedPage::first(PAGE_SIZE);
    for _ in 0..MAX_PAGES {
        let (response, page) = fetch_page(api, api.get(&[path]).query("transaction", number), next).await?;
        let body = api.body(&response)?;
        let rows = body.need_objects("data")?;
        for row in rows.iter().filter(is_ours) {
            found.insert(row.need_text("id")?, read(row)?);
        }
        if !has_page_after(&body, page, rows.len())? {
            return Ok(found.into_values().collect());
        }
        next = page.next();
    }
    Err(Unreadable(format!("the {path} list runs past {MAX_PAGES} pages")).into())
}
