//! Payments that callbacks call paid, and that only a list could confirm.

use std::collections::BTreeMap;

use sika_core::{
    ledger::{ConcernKind, Index, PaymentRecord, Purpose},
    report::Reading,
    time::{MINUTE, Window},
};
use sika_providers::{List, Source};

use super::Reconciler;
use crate::{
    error::Error,
    ports::{Range, Stored},
    provider::Pager,
};

impl Reconciler<'_> {
    /// The payments of `source` that a callback calls paid, that are not confirmed, and that nobody has dismissed.
    pub async fn claimed_paid(&self, source: &Source) -> Result<Vec<Stored<PaymentRecord>>, Error> {
        let now = self.store.now();
        // A claim becomes a concern within five minutes. Until then it is only among the lookups that are due.
        let is_open = |record: &PaymentRecord| {
            let is_new = now.since(record.created_at) < MINUTE * 5 && !record.has_claim_in_doubt();
            record.has_claim_of_success() && (record.has_concern(ConcernKind::Unconfirmed) || is_new)
        };
        let mut found = BTreeMap::new();
        for range in [
            Range::of(Index::LookupDue.whole(), Window::between(None, Some(now + MINUTE * 5))),
            Range::of(Index::Attention.whole(), Window::ALWAYS),
        ] {
            let mut pages = self.store.pages::<PaymentRecord>(range);
            while let Some(page) = pages.next_stored().await? {
                for stored in page {
                    if stored.value.key.source == source.name && is_open(&stored.value) {
                        found.insert(stored.value.key.clone(), stored);
                    }
                }
            }
        }
        Ok(found.into_values().collect())
    }

    /// Whether the provider lists any payment at all in `window`.
    pub async fn lists_any_payment(&self, source: &Source, window: Window) -> Result<bool, Error> {
        let session = self.providers.operator_session(source, Purpose::Urgent);
        let page = Pager::new(window, None).read(&session, List::Payments).await?;
        Ok(page.rows.iter().any(|row| matches!(row, Ok(Reading::Report(_)))))
    }
}
