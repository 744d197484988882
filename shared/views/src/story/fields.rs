//! What is shown of a payment, and of an order.

use sika_core::{
    ledger::{Concern, ConcernKind, PaymentRecord, order::OrderRecord},
    money::Money,
    payment::Metadata,
    text,
};

use crate::{
    calendar::Calendar,
    story::{Story, claim, shop_state, standing},
};

impl Story for PaymentRecord {
    fn fields(&self, calendar: &Calendar) -> Vec<(&'static str, String)> {
        let payment = self.payment();
        let sum = |minor: Option<i64>| Some(Money { minor: minor?, currency: payment.currency? }.to_string());
        let reason = payment.reason_code.to_string()
            + &payment.reason.as_ref().map_or(String::new(), |words| format!(": {words}"));
        let expected = payment
            .expected
            .as_ref()
            .map(|e| format!("{} {}", e.currency, e.amount.as_deref().unwrap_or("(any amount)")));
        let fields = [
            ("source", Some(format!("{} ({}, {} mode)", payment.source, payment.provider, payment.mode))),
            ("status", Some(payment.status.to_string())),
            ("since then", Some(standing(self)).filter(|word| *word != payment.status.to_string())),
            ("reason", Some(reason)),
            (
                "note",
                (!self.is_confirmed()).then(|| {
                    "only a callback or a refund has named it; the provider has not confirmed the payment"
                        .into()
                }),
            ),
            ("claimed", self.claimed.as_ref().map(claim)),
            ("amount", sum(payment.amount_minor)),
            ("expected", expected),
            ("refunded", sum(Some(payment.refunded_minor).filter(|&minor| minor > 0))),
            ("dispute", payment.dispute.map(|dispute| dispute.to_string())),
            ("chargeback", sum(Some(payment.chargeback_minor).filter(|&minor| minor > 0))),
            ("balance", sum(payment.balance_minor)),
            ("fee", sum(payment.fee_minor)),
            ("reference", payment.reference.clone()),
            ("typed as", payment.typed_reference.clone()),
            ("attempt", payment.attempt_id.as_ref().map(ToString::to_string)),
            ("provider ref", payment.provider_reference.clone()),
            ("name", payment.payer.name.clone()),
            ("phone", payment.payer.phone.clone()),
            ("e-mail", payment.payer.email.clone()),
            ("metadata", payment.metadata.as_ref().map(shorten)),
            ("shop", Some(shop_state(self).into())),
            ("withheld", self.withheld().map(|why| why.to_string())),
            ("next lookup", self.lookup_due().map(|at| calendar.clock(at))),
        ];
        filled(fields).collect()
    }

    fn why_withheld(&self) -> Option<String> {
        Some(match self.withheld() {
            Some(why) => why.to_string(),
            None => "it fell under deliver = false or its source's start, and a later event has replaced it"
                .into(),
        })
    }

    fn explain(&self, concern: &Concern) -> String {
        match self.shortfall().filter(|_| concern.kind == ConcernKind::Mismatch) {
            Some(missing) => format!("{}, so {missing} is missing", concern.detail),
            None => concern.detail.clone(),
        }
    }
}

impl Story for OrderRecord {
    fn fields(&self, calendar: &Calendar) -> Vec<(&'static str, String)> {
        let order = self.order();
        let sum = |minor: i64| Money { minor, currency: order.currency }.to_string();
        let fields = [
            ("status", Some(format!("{} ({} mode)", order.status, order.mode))),
            ("for", order.description.clone()),
            (
                "amount",
                Some(sum(order.amount_minor) + if order.instalments { ", in instalments" } else { "" }),
            ),
            ("paid", Some(sum(order.paid_minor))),
            ("refunded", (order.refunded_minor > 0).then(|| sum(order.refunded_minor))),
            ("due", (order.due_minor > 0).then(|| sum(order.due_minor))),
            ("excess", (order.excess_minor > 0).then(|| sum(order.excess_minor))),
            ("registered", Some(calendar.clock(order.created_at))),
            ("expires", order.expires_at.filter(|_| order.paid_at.is_none()).map(|at| calendar.clock(at))),
            ("counts from", order.payments_since.map(|at| calendar.clock(at))),
            ("first paid", order.paid_at.map(|at| calendar.clock(at))),
            ("return URL", order.return_url.clone()),
            ("metadata", order.metadata.as_ref().map(shorten)),
            ("shop", Some(shop_state(self).into())),
        ];
        filled(fields).collect()
    }

    fn why_withheld(&self) -> Option<String> {
        None
    }
}

fn filled(
    fields: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> impl Iterator<Item = (&'static str, String)> {
    fields.into_iter().filter_map(|(label, value)| Some((label, value?)))
}

fn shorten(metadata: &Metadata) -> String {
    text::tidy(metadata.as_str(), 500)
}
