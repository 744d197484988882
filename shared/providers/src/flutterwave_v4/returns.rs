//! The refunds and chargebacks that complete a lookup. A charge does not list its own, and no list goes by charge.

use sika_core::{
    json::{Object, Unreadable},
    observation::AdjustmentKind,
    time::Window,
};

use super::{FlutterwaveV4, PAGE_SIZE, data_of, objects::adjustment};
use crate::{
    api::{Api, CallError},
    flutterwave::has_page_after,
    paging::NumberedPage,
    provider::{Found, Query},
    rows::{Row, add},
};

/// The most pages that are searched for one charge's refunds or chargebacks.
const MAX_PAGES: u64 = 20;

/// Where the API keeps one kind, and the flag by which a charge says that it has any.
#[derive(Clone, Copy)]
struct Place {
    kind: AdjustmentKind,
    path: &'static str,
    flag: &'static str,
}

const REFUNDS: Place = Place { kind: AdjustmentKind::Refund, path: "refunds", flag: "refunded" };
const CHARGEBACKS: Place = Place { kind: AdjustmentKind::Dispute, path: "chargebacks", flag: "disputed" };

impl Place {
    /// A callback can name anybody's refund, so only one that names this charge counts.
    fn read(self, row: &Object<'_>, charge: &Found) -> Result<Option<Row>, Unreadable> {
        let currency = charge.facts.amount.map(|amount| amount.currency);
        let is_own = row.text("charge_id").as_deref() == Some(charge.id.as_str());
        is_own.then(|| adjustment(self.kind, row, currency)).transpose()
    }

    fn has(self, found: &Found, is_wanted: impl Fn(&str) -> bool) -> bool {
        found.facts.adjustments.iter().any(|held| held.kind == self.kind && is_wanted(&held.id))
    }
}

impl FlutterwaveV4 {
    /// Adds those that callbacks and sweeps have named, and searches for any that only the charge tells of.
    pub(super) async fn add_returns(
        &self,
        api: &Api<'_>,
        found: &mut Found,
        charge: &Object<'_>,
        query: &Query,
    ) {
        for (place, ids) in [(REFUNDS, &query.refund_ids), (CHARGEBACKS, &query.dispute_ids)] {
            for id in ids {
                let row = self.one(api, place, id, found).await;
                found.or_gap(row).flatten().into_iter().for_each(|row| add(&mut found.facts, row));
            }
            let is_flagged = charge.flag(place.flag) == Some(true);
            let has_any = place.has(found, |_| true);
            // A charge that is new to the ledger can have more of them than have been named.
            let is_new = query.settled_at.is_none();
            if (is_flagged && !has_any) || (is_new && has_any) {
                let searched = self.search(api, place, found).await;
                let is_searched = found.or_gap(searched).is_some();
                if is_searched && !place.has(found, |_| true) && found.facts.unclear.is_none() {
                    let kind = place.kind.to_string();
                    found.facts.unclear =
                        Some(format!("the provider calls it {}, but Sika finds no {kind} of it", place.flag));
                }
            }
        }
    }

    async fn one(
        &self,
        api: &Api<'_>,
        place: Place,
        id: &str,
        charge: &Found,
    ) -> Result<Option<Row>, CallError> {
        let response = self.send(api, api.get(&[place.path, id])).await?;
        let Some(data) = data_of(api, &response)? else { return Ok(None) };
        Ok(place.read(&data, charge)?)
    }

    /// Reads the list from when the charge was made, and adds its own that `found` lacks.
    async fn search(&self, api: &Api<'_>, place: Place, found: &mut Found) -> Result<(), CallError> {
        let now = api.caller.now();
        let window = Window::between(found.facts.created_at.filter(|&at| at <= now), Some(now));
        let mut next = NumberedPage::first(PAGE_SIZE);
        for _ in 0..MAX_PAGES {
            let (response, page) = self.page(api, place.path, window, next).await?;
            let body = api.body(&response)?;
            for row in body.need_objects("data")? {
                if !place.has(found, |id| row.text("id").as_deref() == Some(id)) {
                    place.read(&row, found)?.into_iter().for_each(|row| add(&mut found.facts, row));
                }
            }
            if !has_page_after(&body, page.number)? {
                return Ok(());
            }
            next = page.next();
        }
        found.facts.unclear =
            Some(format!("the list of {} is too long to search for all of its own", place.path));
        Ok(())
    }
}
