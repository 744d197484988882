//! The operator puts things right, going by what the commands show and by what customers bring.

use std::rc::Rc;

use fastrand::Rng;
use serde_json::json;
use sika_core::{
    Key, SourceName, Timestamp,
    ledger::{ConcernKind, Mover, PaymentRecord, Record, order::OrderRecord},
    payment::Status,
    time::SECOND,
};
use sika_engine::{operator::attention::Attention, store::RecordKind};
use sika_simulator::Style;

use super::{diary::Cash, operator::Operator, story::Story};

const COMPLAINING_PERCENT: u8 = 5;

/// Does one piece of that work.
pub(super) struct Mender {
    pub operator: Operator,
    pub random: Rng,
}

impl Mender {
    /// Whether a customer shows their receipt as soon as they have paid.
    pub fn is_complained_of(random: &mut Rng) -> bool {
        random.u8(..100) < COMPLAINING_PERCENT
    }

    /// Goes through `sika list --attention` and `sika orders --attention`, and leaves some of each kind for the judge.
    pub async fn work_down_the_list(mut self) {
        let Operator { outside, restore, .. } = self.operator.clone();
        restore.wait(&outside).await;
        for payment in self.needing_attention::<PaymentRecord>().await {
            if payment.has_concern(ConcernKind::Unmatched) && self.random.u8(..4) > 0 {
                self.follow_suggestion(&payment).await;
            }
        }
        for order in self.needing_attention::<OrderRecord>().await {
            let has = |kind| order.concerns().any(|concern| concern.kind == kind);
            if has(ConcernKind::ClosedWithMoney) && self.random.bool() {
                self.reopen(&order).await;
            } else if has(ConcernKind::Underpaid) && self.random.u8(..4) == 0 {
                self.take_cash(&order).await;
            }
        }
    }

    /// A command that fails has shown what it had by then.
    async fn needing_attention<T: RecordKind>(&self) -> Vec<T> {
        let engine = self.operator.outside.engine();
        let (mut list, mut shown) = (Attention::<T>::new(engine.store()), Vec::new());
        while let Ok(Some(page)) = list.next().await {
            shown.extend(page);
        }
        shown
    }

    async fn follow_suggestion(&self, payment: &PaymentRecord) {
        let suggested = self.operator.outside.engine().leads().orders_for(payment).await.unwrap_or_default();
        if let [order] = &suggested[..] {
            self.operator.assign(&payment.key, &order.reference, Mover::Operator).await;
            self.operator.outside.state().count("suggestion followed");
        }
    }

    async fn reopen(&self, order: &OrderRecord) {
        let Operator { outside, diary, .. } = &self.operator;
        if outside.operate(&format!("/v1/orders/{}/reopen", order.reference), &json!({})).await == 200 {
            diary.borrow_mut().reopened.insert(order.reference.clone());
            outside.state().count("reopening");
        }
    }

    /// Records what is due as cash. Some amounts are mistyped and put right, and some of the cash never came.
    async fn take_cash(&mut self, order: &OrderRecord) {
        let due = order.due();
        let id = format!("cash-{}", self.random.u64(..)).parse().expect("a valid id");
        let key = Key { source: SourceName::by_hand().clone(), transaction_id: id };
        let (typed, meant) = match self.random.u8(..4) {
            0 => (due.minor * 10, due.minor),
            1 => (due.minor, 0),
            _ => (due.minor, due.minor),
        };
        let Operator { outside, diary, .. } = &self.operator;
        outside.state().assignments.insert(key.clone(), order.reference.clone());
        let path = |action| format!("/v1/transactions/{}/{action}", key.transaction_id);
        let body = |minor| json!({ "source": key.source, "amount_minor": minor, "currency": due.currency, "reference": order.reference });
        let mut statuses = vec![outside.operate(&path("record"), &body(typed)).await];
        if typed != meant {
            outside.sleep(SECOND * self.random.u32(..20)).await;
            statuses.push(outside.operate(&path("void"), &json!({})).await);
            outside.state().count("voiding");
        }
        if typed != meant && meant > 0 {
            statuses.push(outside.operate(&path("record"), &body(meant)).await);
        }
        assert!(statuses.iter().all(|&status| status < 300), "recording {key} gave {statuses:?}");
        diary.borrow_mut().cash.entry(order.reference.clone()).or_default().push(Cash { key, typed, meant });
        outside.state().count("cash payment");
    }

    /// A customer who has simply paid shows the receipt. If `sika show` has it as pending for an order, it is recorded.
    pub async fn hear_complaint(mut self, story: Rc<Story>, paid_at: Timestamp) {
        let (Operator { outside, diary, restore }, life) = (&self.operator, &story.life);
        let is_simple = life.sale.style == Style::Plain && life.oddity.is_none() && !life.is_forged;
        if !is_simple || restore.is_planned() {
            return;
        }
        outside.sleep_until(paid_at + SECOND * self.random.u32(1..3000) / 1000).await;
        let shown = outside.engine().store().get_payment(&story.key).await.ok().flatten();
        if shown.is_none_or(|stored| {
            stored.value.status() != Status::Pending || stored.value.reference().is_none()
        }) {
            return;
        }
        let Some(collected) = outside
            .state()
            .account(story.key.source.as_str())
            .sale_behind(&life.sale.id)
            .map(|sale| sale.collected)
        else {
            return;
        };
        let body = json!({
            "source": story.key.source, "amount_minor": collected, "currency": life.sale.money.currency, "settled_at": paid_at,
        });
        if outside.operate(&format!("/v1/transactions/{}/record", story.key.transaction_id), &body).await
            < 300
        {
            diary.borrow_mut().recorded.insert(story.key.clone());
            outside.state().count("recorded payment");
        }
    }
}
