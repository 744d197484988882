//! Stripe's objects, as its events and its API both show them.

use serde_json::{Value, json};
use sika_core::{
    Mode, Timestamp,
    money::{Currency, Unit},
};

use crate::{
    Account, Dispute, DisputeState, Payer, Reason, Refund, RefundState, Sale, Start, State, Style,
    formats::number,
};

/// What a charge does with the part of an authorisation that was not captured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    /// It counts as refunded.
    BeforeBasil,
    /// It is left out.
    Current,
}

/// One attempt at a sale.
#[derive(Clone, Copy)]
pub(super) struct Charge<'a> {
    pub sale: &'a Sale,
    /// Its place among the sale's failures, if it failed.
    pub failure: Option<usize>,
}

/// What Stripe counts an amount of this currency in.
pub(super) fn unit(currency: Currency) -> Unit {
    match currency.code() {
        // These two have no decimals, and are sent as if they had.
        "UGX" | "ISK" => Unit::Hundredths,
        // This one has decimals, and is sent as if it had none.
        "MGA" => Unit::Major,
        _ => Unit::Minor,
    }
}

fn sum(sale: &Sale, minor: i64) -> Value {
    number(sale.part(minor), unit(sale.money.currency))
}

fn currency(sale: &Sale) -> String {
    sale.money.currency.code().to_lowercase()
}

pub(super) fn intent_id(sale: &Sale) -> Option<&str> {
    (!matches!(sale.style, Style::Free | Style::BareCharge)).then_some(&sale.id)
}

pub(super) fn has_session(sale: &Sale) -> bool {
    matches!(sale.style, Style::Hosted | Style::Subscription | Style::Free)
}

fn metadata(sale: &Sale) -> Value {
    match &sale.terms {
        Some(terms) => terms.echo()["intent_metadata"].take(),
        None if has_session(sale) => json!({}),
        None => json!({ "reference": sale.reference }),
    }
}

fn method(sale: &Sale) -> &'static str {
    if sale.style == Style::SlowDebit { "sepa_debit" } else { "card" }
}

impl<'a> Charge<'a> {
    /// The latest attempt, if there has been one.
    pub fn latest(sale: &'a Sale) -> Option<Self> {
        let has_none = sale.state == State::Pending && sale.style != Style::SlowDebit;
        let failure = sale.failures.len().checked_sub(1).filter(|_| sale.state == State::Failed);
        (!has_none && sale.style != Style::Free).then_some(Self { sale, failure })
    }

    /// Every attempt, newest first.
    pub fn all(sale: &'a Sale) -> impl Iterator<Item = Self> {
        let failed = (0..sale.failures.len()).rev().map(move |place| Self { sale, failure: Some(place) });
        Self::latest(sale).filter(|charge| charge.failure.is_none()).into_iter().chain(failed)
    }

    pub fn id(self) -> String {
        match self.failure {
            Some(place) => format!("ch_{}f{place}", self.sale.number),
            None if self.sale.style == Style::BareCharge => self.sale.id.clone(),
            None => format!("ch_{}", self.sale.number),
        }
    }

    /// When the attempt began, which for a debit is long before it ends.
    pub fn created(self) -> Timestamp {
        match self.failure {
            _ if self.sale.style == Style::SlowDebit => self.sale.created_at,
            Some(place) => self.sale.failures[place].at,
            None => self.sale.settled_at.unwrap_or(self.sale.created_at),
        }
    }

    pub fn is_paid(self) -> bool {
        self.failure.is_none() && self.sale.settled_at.is_some()
    }

    pub fn show(self, account: &Account, version: Version) -> Value {
        let (sale, is_paid) = (self.sale, self.is_paid());
        let (status, payer) = match self.failure {
            Some(place) => ("failed", sale.failures[place].payer),
            None if is_paid => ("succeeded", Payer::Customer),
            None => ("pending", Payer::Customer),
        };
        let (mut captured, mut refunded) = (0, 0);
        if is_paid {
            captured = sale.collected;
            // A refund counts from the moment it begins.
            let counted = sale.refunds.iter().filter(|refund| refund.state != RefundState::Failed);
            refunded = counted.map(|refund| refund.minor).sum();
            if version == Version::BeforeBasil {
                refunded += sale.money.minor - sale.collected;
            }
        }
        json!({
            "id": self.id(), "object": "charge", "payment_intent": intent_id(sale), "currency": currency(sale),
            "status": sale.said(status), "paid": is_paid, "captured": is_paid, "disputed": is_paid && !sale.disputes.is_empty(),
            "amount": sum(sale, sale.money.minor), "amount_captured": sum(sale, captured), "amount_refunded": sum(sale, refunded),
            "refunded": is_paid && refunded >= sale.money.minor, "livemode": account.source.mode == Mode::Live,
            "balance_transaction": is_paid.then(|| format!("txn_{}", sale.number)),
            "billing_details": { "email": payer.email(), "phone": format!("+{}", sale.phone_of(payer)) },
            "payment_method_details": { "type": method(sale) },
            "created": sale.shown(self.created()).seconds(), "metadata": metadata(sale),
        })
    }
}

pub(super) fn balance_transaction(sale: &Sale) -> Value {
    json!({
        "id": format!("txn_{}", sale.number), "object": "balance_transaction", "currency": currency(sale),
        "fee": sum(sale, sale.fee().minor), "net": sum(sale, sale.collected - sale.fee().minor),
    })
}

pub(super) fn intent(account: &Account, sale: &Sale) -> Value {
    let is_expired = account.start_of(sale).is_some_and(|start| start.is_closed);
    let status = match sale.state {
        State::Pending | State::Failed if is_expired => "canceled",
        State::Pending if has_session(sale) => "requires_payment_method",
        State::Pending => "processing",
        State::Failed => "requires_payment_method",
        _ => "succeeded",
    };
    let decline_code =
        if sale.reason() == Some(Reason::Declined) { "generic_decline" } else { "insufficient_funds" };
    let error = (sale.state == State::Failed).then(
        || json!({ "code": "card_declined", "decline_code": decline_code, "message": "The card was declined" }),
    );
    json!({
        "id": sale.id, "object": "payment_intent", "status": sale.said(status), "livemode": account.source.mode == Mode::Live,
        "amount": sum(sale, sale.money.minor), "amount_received": sum(sale, sale.collected), "currency": currency(sale),
        "created": sale.created_at.seconds(), "latest_charge": Charge::latest(sale).map(Charge::id),
        "metadata": metadata(sale), "last_payment_error": error,
    })
}

pub(super) fn refund_id(refund: &Refund) -> String {
    format!("re_{}", refund.number)
}

pub(super) fn refund(sale: &Sale, refund: &Refund) -> Value {
    let status = match refund.state {
        RefundState::Pending => "pending",
        RefundState::Done => "succeeded",
        RefundState::Failed => "failed",
    };
    json!({
        "id": refund_id(refund), "object": "refund", "payment_intent": intent_id(sale), "status": status,
        "charge": Charge { sale, failure: None }.id(), "amount": sum(sale, refund.minor), "currency": currency(sale),
        "created": sale.shown(refund.at).seconds(),
    })
}

pub(super) fn dispute_id(dispute: &Dispute) -> String {
    format!("dp_{}", dispute.number)
}

pub(super) fn dispute(sale: &Sale, dispute: &Dispute) -> Value {
    let status = match dispute.state {
        DisputeState::Open => "needs_response",
        DisputeState::Won => "won",
        DisputeState::Lost | DisputeState::Conceded => "lost",
    };
    // The money is withdrawn when the dispute opens, and comes back if that is won.
    let won_at = dispute.closed_at.filter(|_| dispute.state == DisputeState::Won);
    let booking = |(minor, at)| json!({ "amount": sum(sale, minor), "currency": currency(sale), "created": sale.shown(at).seconds() });
    let bookings = [(-dispute.minor, dispute.at)].into_iter().chain(won_at.map(|at| (dispute.minor, at)));
    json!({
        "id": dispute_id(dispute), "object": "dispute", "payment_intent": intent_id(sale), "status": status,
        "charge": Charge { sale, failure: None }.id(), "amount": sum(sale, dispute.minor), "currency": currency(sale),
        "created": sale.shown(dispute.at).seconds(), "balance_transactions": bookings.map(booking).collect::<Value>(),
    })
}

/// A session that was made through the API. It has no intent until the payer tries.
pub(super) fn started_session(account: &Account, start: &Start) -> Value {
    let sale = start.sales.first().and_then(|id| account.sale(id));
    let (status, payment_status) = match sale.and_then(|sale| sale.settled_at) {
        Some(_) => ("complete", "paid"),
        None if start.is_closed => ("expired", "unpaid"),
        None => ("open", "unpaid"),
    };
    let mut echo = start.terms.echo()["session"].take();
    json!({
        "id": start.id, "object": "checkout.session", "mode": "payment", "status": status,
        "payment_status": sale.map_or(payment_status, |sale| sale.said(payment_status)),
        "url": start.page.as_ref().filter(|_| status == "open"), "payment_intent": start.sales.first(),
        "amount_total": number(start.money, unit(start.money.currency)), "currency": start.money.currency.code().to_lowercase(),
        "metadata": echo["metadata"].take(), "client_reference_id": echo["client_reference_id"].take(),
        "customer_email": echo["customer_email"].take(), "invoice": null, "subscription": null,
        "created": start.at.seconds(), "expires_at": start.expires_at.map(Timestamp::seconds),
        "livemode": account.source.mode == Mode::Live,
    })
}

pub(super) fn session(account: &Account, sale: &Sale) -> Value {
    if let Some(start) = account.start_of(sale) {
        return started_session(account, start);
    }
    let is_subscription = sale.style == Style::Subscription;
    let (status, payment_status) = match sale.settled_at {
        None => ("open", "unpaid"),
        Some(_) if sale.style == Style::Free => ("complete", "no_payment_required"),
        Some(_) => ("complete", "paid"),
    };
    let link = |prefix: &str| is_subscription.then(|| format!("{prefix}_{}", sale.number));
    json!({
        "id": if sale.style == Style::Free { sale.id.clone() } else { format!("cs_{}", sale.number) },
        "object": "checkout.session", "mode": if is_subscription { "subscription" } else { "payment" },
        "status": status, "payment_status": sale.said(payment_status), "client_reference_id": sale.reference,
        "payment_intent": intent_id(sale).filter(|_| !is_subscription), "invoice": link("in"), "subscription": link("sub"),
        "amount_total": sum(sale, sale.money.minor), "currency": currency(sale), "metadata": {},
        "created": sale.created_at.seconds(), "livemode": account.source.mode == Mode::Live,
    })
}

pub(super) fn invoice(sale: &Sale) -> Value {
    json!({
        "id": format!("in_{}", sale.number), "object": "invoice", "billing_reason": "subscription_create",
        "status": if sale.settled_at.is_some() { "paid" } else { "open" },
        "parent": { "type": "subscription_details", "subscription_details": { "subscription": format!("sub_{}", sale.number) } },
    })
}

pub(super) fn invoice_payment(sale: &Sale) -> Value {
    json!({
        "id": format!("inpay_{}", sale.number), "object": "invoice_payment", "invoice": format!("in_{}", sale.number),
        "status": if sale.settled_at.is_some() { "paid" } else { "open" }, "is_default": true,
        "payment": { "type": "payment_intent", "payment_intent": sale.id },
    })
}
