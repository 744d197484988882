//! Faults that are planted around the engine, to show that each check can fail.

use sika_core::{
    Timestamp,
    ledger::{FORMAT, PaymentRecord, Storable, attempt::AttemptRecord, order::OrderRecord},
    wire::{Request, Response},
};

/// A fault to plant. Each is in a simulated port or in the world, never in Sika's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sabotage {
    /// The table applies every put, whatever its condition.
    VersionCheck,
    /// A dispatcher does not see another's lease.
    Lease,
    /// The schedule never fires.
    Tick,
    /// The table loses a record's latest movement.
    LostMovement,
    /// The table gives every record a TTL.
    EarlyExpiry,
    /// The queue loses acknowledged webhooks.
    LostWebhooks,
    /// Dead letters and alarms vanish.
    Silence,
    /// Sika is not given the operator's start, retention or `deliver = false`.
    IgnoredSettings,
    /// Events lose their signature on the way to the shop.
    Unsigned,
    /// Something between Sika and the shop sends each event again a minute later.
    Echo,
    /// An event's body changes between attempts.
    ChangingBody,
    /// A payment's later events carry another reference and time.
    ChangingFacts,
    /// The shop is behind a captcha page, and Sika does not see the body of its answer.
    BlindToPages,
    /// Something between Sika and the shop accepts refund events and drops them.
    SwallowedRefunds,
    /// The provider hides that two ids are one payment.
    HiddenAliases,
    /// The provider reports lost and open disputes as won.
    HiddenDisputes,
    /// The provider reports won disputes as open.
    EndlessDisputes,
    /// The provider reports failed payments as successful.
    FalseSuccess,
    /// The provider reports pending payments as failed.
    FalseFailure,
    /// The provider reports failed payments as pending.
    HiddenFailures,
    /// The provider gives another fee than it took.
    WrongFee,
    /// The provider leaves out the shop's reference.
    NoReference,
    /// The provider gives a refund a new id each time that it is shown.
    ChangingRefundIds,
    /// The provider dates payments a month early.
    WrongMonth,
    /// The provider gives another payer and reference.
    WrongDetails,
    /// Webhooks lose their opening brace.
    GarbledWebhooks,
    /// A payment that asks whether it has an order is told that it has none.
    HiddenOrders,
    /// A payment that asks whether it has an order is told that it has one.
    PhantomOrders,
    /// An order is read as though it were open.
    ForgottenClosing,
    /// The index of references is always empty.
    BlindIndex,
    /// An order is read without its events, so it does not know that it has sent `order.paid`.
    ForgottenOrderEvents,
    /// An order is read with a payment that was never made, and which covers it.
    PhantomPayment,
    /// Something between Sika and the provider sends each request for a payment twice.
    DoubledRequests,
    /// The provider gives another name for a payment than the one that Sika gave it.
    GarbledTags,
    /// An order's attempts are listed without their payments.
    ForgottenPayments,
    /// An order is read without the attempt that holds it.
    ForgottenHolder,
}

fn replace(body: &mut Vec<u8>, from: &str, to: &str) {
    *body = String::from_utf8_lossy(body).replace(from, to).into_bytes();
}

/// `record` as it would be read if this part of it were not stored.
fn without<T: Storable>(record: &T, part: &str) -> T {
    let mut stored = serde_json::json!(record);
    stored.as_object_mut().and_then(|parts| parts.remove(part));
    T::decode(FORMAT, &stored.to_string()).expect("the part has a default")
}

impl Sabotage {
    /// Changes a record that has just been written.
    pub(crate) fn damage(self, record: &mut PaymentRecord) {
        match self {
            Self::LostMovement => _ = record.movements.pop(),
            Self::EarlyExpiry => record.expires_at = Some(Timestamp::MAX),
            _ => {}
        }
    }

    /// Changes an order that has just been read.
    pub(crate) fn distort_order(self, order: &mut OrderRecord) {
        match self {
            Self::ForgottenOrderEvents if order.outbox.head().is_none() => order.outbox = Default::default(),
            Self::ForgottenClosing if order.is_closed() => *order = without(order, "life"),
            Self::ForgottenHolder => *order = without(order, "attempts"),
            Self::PhantomPayment if order.shares.len() == 1 => {
                let mut phantom = order.shares[0].clone();
                phantom.key.transaction_id = "phantom".parse().expect("a valid id");
                phantom.balance_minor = Some(order.terms.amount.minor);
                order.shares.push(phantom);
            }
            _ => {}
        }
    }

    /// Changes an attempt that has just been read in a batch.
    pub(crate) fn distort_attempt(self, attempt: &mut AttemptRecord) {
        if self == Self::ForgottenPayments {
            *attempt = without(attempt, "payments");
        }
    }

    /// Changes what a provider says, in a webhook or in an answer.
    fn distort(self, body: &mut Vec<u8>, now: Timestamp) {
        match self {
            Self::HiddenAliases => replace(body, r#""transaction_id":"T5"#, r#""transaction_id":"T9"#),
            Self::HiddenDisputes => {
                for status in [r#""lost""#, r#""needs_response""#, r#""initiated""#] {
                    replace(body, status, r#""won""#);
                }
            }
            Self::EndlessDisputes => replace(body, r#""won""#, r#""needs_response""#),
            Self::FalseSuccess => replace(body, r#""status":"FAILED""#, r#""status":"SUCCESSFUL""#),
            Self::FalseFailure => replace(body, r#""status":"PENDING""#, r#""status":"FAILED""#),
            Self::HiddenFailures => replace(body, r#""status":"FAILED""#, r#""status":"PENDING""#),
            Self::WrongFee => replace(body, r#""fee_amount":"#, r#""fee_amount":1"#),
            Self::NoReference => replace(body, r#""externalId""#, r#""note""#),
            Self::ChangingRefundIds => replace(body, r#""re_"#, &format!(r#""re_{}"#, now.millis())),
            Self::GarbledTags => replace(body, r#""tx_ref":"sk"#, r#""tx_ref":"xx"#),
            Self::WrongMonth => replace(body, r#""2026-10-0"#, r#""2026-09-0"#),
            Self::WrongDetails => {
                replace(body, "payer@", "stranger@");
                replace(body, "order-", "other-");
            }
            _ => {}
        }
    }

    pub(crate) fn distort_webhook(self, body: &mut Vec<u8>, now: Timestamp) {
        self.distort(body, now);
        if self == Self::GarbledWebhooks {
            body.remove(0);
        }
    }

    pub(crate) fn distort_answer(self, request: &Request, answer: &mut Response, now: Timestamp) {
        self.distort(&mut answer.body, now);
        if self == Self::HiddenAliases && request.url.as_str().contains("sessions?transaction_id=") {
            answer.status = 404;
            answer.body = br#"{"code":"checkout-session-not-found"}"#.to_vec();
        }
    }

    /// Changes an event after the shop has checked its signature.
    pub(crate) fn distort_event(self, body: &mut Vec<u8>, now: Timestamp) {
        let is_first = String::from_utf8_lossy(body).contains(r#""sequence":1,"#);
        match self {
            Self::ChangingBody => replace(body, r#""data":"#, &format!(r#""sent":{},"data":"#, now.millis())),
            Self::ChangingFacts if !is_first => {
                replace(body, r#""reference":""#, r#""reference":"x"#);
                replace(body, r#""settled_at":"2026"#, r#""settled_at":"2025"#);
            }
            _ => {}
        }
    }
}
