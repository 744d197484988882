//! Why a person should look at an order.

use super::{LeftOut, OrderRecord};
use crate::{
    ledger::{ConcernKind, EventKind, Kept, Share},
    money::Money,
    order::OrderStatus,
};

impl OrderRecord {
    pub(super) fn causes(&self) -> Vec<(ConcernKind, String)> {
        let amount = self.terms.amount;
        let [paid, due, excess] =
            [self.paid_minor(), self.due_minor(), self.excess_minor()].map(|minor| Money { minor, ..amount });
        let mut causes = Vec::new();
        if self.status() == OrderStatus::Underpaid {
            causes.push((ConcernKind::Underpaid, format!("paid {paid} of {amount}, so {due} is missing")));
        }
        if excess.minor > 0 {
            causes.push((
                ConcernKind::Overpaid,
                format!("paid {paid} for {amount}, so the customer is owed {excess}"),
            ));
        }
        if self.is_covered() && self.outbox.announced.contains(&EventKind::OrderRefunded) {
            let detail = "it is covered again after order.refunded, and order.paid is not sent twice";
            causes.push((ConcernKind::PaidAgain, detail.into()));
        }
        causes.extend(self.shares.iter().filter_map(|share| self.cause_in(share)));
        causes
    }

    fn cause_in(&self, share: &Share) -> Option<(ConcernKind, String)> {
        let why = self.left_out(share)?;
        let kind = match why {
            LeftOut::OtherCurrency => ConcernKind::OtherCurrency,
            LeftOut::TooOld => ConcernKind::TooOld,
            LeftOut::Withheld if self.paid_at.is_none() => ConcernKind::Withheld,
            LeftOut::Withheld => return None,
        };
        Some((kind, format!("{} is not counted, because {why}: the payment {}", share.held()?, share.key)))
    }
}
