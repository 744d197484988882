//! The event with which a person tries the way to the shop.

use sika_core::{
    json,
    ledger::envelope,
    payment::{Payer, Payment, ReasonCode, Status},
};
use sika_settings::Destination;

use super::Deliveries;
use crate::ports::{Outgoing, ShopAnswer};

impl Deliveries<'_> {
    /// Sends a `sika.test` event, just as any other is sent. Nothing is recorded.
    pub async fn send_test_event(&self, to: Destination<'_>) -> ShopAnswer {
        let (number, now) = (self.store.ports().clock.random(), self.store.now());
        let id = format!("evt_test_{number:016x}");
        // No handler ships on this, whether it reads the type, the status, the balance or the reference.
        let payment = Payment {
            transaction_id: format!("sika-test-{number:016x}").parse().expect("a valid id"),
            source: "sika".parse().expect("a valid name"),
            provider: "generic".parse().expect("a valid name"),
            mode: self.store.settings().config.mode,
            reference: None,
            typed_reference: None,
            attempt_id: None,
            provider_reference: None,
            status: Status::Pending,
            resolved_status: Status::Pending,
            reason_code: ReasonCode::Pending,
            reason: Some("A test from sika doctor. It is not a payment.".into()),
            code: None,
            currency: None,
            amount: None,
            amount_minor: None,
            fee_minor: None,
            refunded_minor: 0,
            chargeback_minor: 0,
            dispute: None,
            balance_minor: Some(0),
            expected: None,
            payer: Payer::default(),
            metadata: None,
            created_at: now,
            updated_at: now,
            settled_at: None,
            reversed_at: None,
            correction: None,
        };
        let body = envelope(&id, "sika.test", now, 1, &json::to_string(&payment));
        let event = Outgoing { subject: id.clone(), id, kind: "sika.test".into(), body };
        self.store.ports().shop.offer(to, event, self.store.settings()).await
    }
}
