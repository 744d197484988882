//! Why a person should look at an order.

use super::{left_out::LeftOut, record::OrderRecord};
use crate::{
    ledger::{
        payment::Share,
        record::{ConcernKind, EventKind, Storable},
    },
    money::Money,
    order::OrderStatus,
};

impl OrderRecord {
    pub(super) fn causes(&self) -> Vec<(ConcernKind, String)> {
        let amount = self.terms.amount;
        let [paid, due, excess] =
            [self.paid_minor(), self.due_minor(), self.excess_minor()].map(|minor| Money { minor, ..amount });
        let mut causes = Vec::new();
        if self.status() == OrderStatus::Underpaid && self.terms.instalments != Some(true) {
            causes.push((ConcernKind::Underpaid, format!("paid {paid} of {amount}, so {due} is missing")));
        }
        if self.is_closed() && paid.minor > 0 {
            let detail = format!("it is {}, and holds {paid} of {amount}", self.status());
            causes.push((ConcernKind::ClosedWithMoney, detail));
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
        causes.extend(self.attempts.causes());
        causes.extend(self.taken.iter().map(|taken| (ConcernKind::Taken, taken.describe())));
        for share in &self.shares {
            // Assigning a payment that is too old also accepts its amount, so a person must see both reasons first.
            let mut reasons = Vec::from_iter(self.left_out(share));
            reasons.extend(share.amount_in_question.map(LeftOut::InQuestion));
            reasons.dedup();
            causes.extend(reasons.into_iter().filter_map(|why| self.cause_in(share, why)));
        }
        causes
    }

    fn cause_in(&self, share: &Share, why: LeftOut) -> Option<(ConcernKind, String)> {
        let kind = match why {
            LeftOut::OtherCurrency => ConcernKind::OtherCurrency,
            LeftOut::TooOld(_) => ConcernKind::TooOld,
            LeftOut::Withheld if self.paid_at.is_none() => ConcernKind::Withheld,
            // A payment with no amount has a concern of its own.
            LeftOut::Withheld | LeftOut::NoAmount => return None,
            LeftOut::InQuestion(_) => ConcernKind::InQuestion,
        };
        Some((kind, format!("{} is not counted, because {why}: the payment {}", share.held()?, share.key)))
    }
}
