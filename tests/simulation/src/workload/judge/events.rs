//! What must hold of the shop's events, whatever Sika could see.

use sika_simulator::Feature;

use super::{Broken, broken, case::Case, shipping::Approval};
use crate::Check;

impl Case<'_> {
    pub fn check_events(&self) -> Broken {
        let count = |kind: &str| self.events().filter(|event| event.kind == kind).count();
        let life = &self.story.life;
        let did_fail =
            self.has_ever_failed() || (self.provider_has(Feature::Expiry) && self.sale.settled_at.is_none());
        // Each step earns at most one event, and so do each registration, a move, a match, a release and a late
        // reference. The prompt's share goes to `payment.unresolved`.
        let moves =
            [self.moved_to().is_some(), life.meant.is_some()].into_iter().filter(|&is_so| is_so).count();
        let steps = self.story.news.borrow().len() + usize::from(self.origin.is_some());
        let registrations = life.registrations.len().max(self.registered.len());
        let most_events = steps + registrations + moves + 2;
        let is_early = |at| self.released_at().is_none_or(|released_at| at < released_at);
        let has_shipped_early =
            self.events().any(|event| event.balance > Some(0) && is_early(event.attempts[0]));
        let is_withheld = self.is_withheld();
        let is_shop_behind = !is_withheld && self.shop_balance() != self.ledger_balance();
        broken([
            (count("payment.approved") > 1, Check::ApprovedOnce, "it was approved under two ids"),
            (count("payment.failed") > 0 && !did_fail, Check::NoInventedFailure, "it never failed"),
            (self.events().count() > most_events, Check::NoExtraEvent, "it has more events than causes"),
            (self.events().any(|event| !event.is_taken), Check::Delivered, "the shop never took an event"),
            (has_shipped_early && self.approval() == Approval::Withheld, Check::Withheld, "it shipped"),
            (
                self.is_withheld_without_cause(),
                Check::Withheld,
                "it was withheld, with no cause in the settings",
            ),
            (is_shop_behind, Check::ShopBalance, "the shop has another balance than the ledger"),
            (
                !is_withheld && !self.has_shop_its_status(),
                Check::Status,
                "the shop has another status than the ledger",
            ),
        ])
    }

    fn has_shop_its_status(&self) -> bool {
        self.shown.iter().all(|shown| {
            let payment = &shown.payment;
            let key = self.keys.iter().find(|key| key.transaction_id == payment.transaction_id);
            let latest = key.and_then(|key| self.state.shop.get(key)?.last());
            latest.map_or("pending", |event| &event.status) == payment.status.to_string()
        })
    }
}
