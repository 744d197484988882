//! An event on its way to the shop, and the shop's answer.

use std::{fmt, time::Duration};

use sika_core::{
    json,
    ledger::{Verdict, envelope},
    payment::{Payer, Payment, ReasonCode, Status},
    text,
};
use sika_settings::Destination;

use crate::Engine;

/// How much of the shop's answer is kept for the person on call.
const MAX_ANSWER_BYTES: usize = 200;

/// One event, ready to be sent.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// Its id.
    pub id: String,
    /// Its type.
    pub kind: String,
    /// The payment or order that it is about. The events of one subject belong in order.
    pub subject: String,
    /// Its JSON.
    pub body: String,
}

impl Outgoing {
    /// The same JSON, in characters that SQS takes. A bus needs it too, since it can feed a queue.
    pub fn body_for_aws(&self) -> String {
        self.body.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
    }
}

/// How an attempt to send an event ended.
#[derive(Clone, Debug)]
pub struct ShopAnswer {
    /// What it amounts to.
    pub verdict: Verdict,
    /// What the shop or AWS said. An error page can repeat the payer's details, so this is never logged.
    pub words: String,
    /// How long the shop asks Sika to wait.
    pub retry_after: Option<Duration>,
}

impl From<Verdict> for ShopAnswer {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, words: String::new(), retry_after: None }
    }
}

impl ShopAnswer {
    /// As much of the words as is kept.
    pub(crate) fn short_words(&self) -> String {
        text::tidy(&self.words, MAX_ANSWER_BYTES).trim().to_owned()
    }
}

/// The verdict, and the start of the words.
impl fmt::Display for ShopAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.verdict, self.short_words()).trim_end())
    }
}

impl Engine {
    /// Sends a `sika.test` event, just as any other is sent. Nothing is recorded.
    pub async fn send_test_event(&self, to: Destination<'_>) -> ShopAnswer {
        let (number, now) = (self.ports.clock.random(), self.now());
        let id = format!("evt_test_{number:016x}");
        // No handler ships on this, whether it reads the type, the status, the balance or the reference.
        let payment = Payment {
            transaction_id: format!("sika-test-{number:016x}").parse().expect("a valid id"),
            source: "sika".parse().expect("a valid name"),
            provider: "generic".parse().expect("a valid name"),
            mode: self.settings.config.mode,
            reference: None,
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
        self.ports.shop.offer(to, event, &self.settings).await
    }
}
