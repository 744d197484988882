//! The order as shops see it, in events, the API and `--json`.

use serde::{Deserialize, Serialize};

use crate::{
    Mode, Reference, SourceName, Timestamp, TransactionId,
    money::Currency,
    payment::{Metadata, Status},
};

/// An order. Every field is always written; what is unknown is null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// The shop's name for it, which its payments have too.
    pub reference: Reference,
    /// Live or test.
    pub mode: Mode,
    /// Where it stands.
    pub status: OrderStatus,
    /// The currency of its amounts.
    pub currency: Currency,
    /// What is owed for it, in major units.
    pub amount: String,
    /// What is owed for it.
    pub amount_minor: i64,
    /// The sum of the balances of those of its payments that count, less any fee that the payer bore.
    pub paid_minor: i64,
    /// What was refunded of the payments that count.
    pub refunded_minor: i64,
    /// What the customer still owes.
    pub due_minor: i64,
    /// What was paid too much, unless the payments' fees or whole units explain it.
    pub excess_minor: i64,
    /// What it is for, in words for the payer.
    pub description: Option<String>,
    /// Where a payer goes after paying.
    pub return_url: Option<String>,
    /// The page on which it is paid, if the settings have one.
    pub pay_url: Option<String>,
    /// Whether it is normal for it to be paid in part.
    pub instalments: bool,
    /// The time from which payments count, if the shop has given one.
    pub payments_since: Option<Timestamp>,
    /// What the shop attached when registering.
    pub metadata: Option<Metadata>,
    /// Its payments, oldest first, whether they count or not.
    pub payments: Vec<OrderPayment>,
    /// When it was registered.
    pub created_at: Timestamp,
    /// When any other field last changed.
    pub updated_at: Timestamp,
    /// When it expires, unless it is paid by then.
    pub expires_at: Option<Timestamp>,
    /// When it was first covered.
    pub paid_at: Option<Timestamp>,
}

/// Where an order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OrderStatus {
    /// Never covered, and nothing is held.
    Unpaid,
    /// Never covered, and something is held.
    Underpaid,
    /// Covered now.
    Paid,
    /// It was covered, and money has gone back since.
    Refunded,
    /// Closed by the shop before it was covered.
    Cancelled,
    /// Closed because it was not covered in time.
    Expired,
}

/// One of an order's payments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderPayment {
    /// Where it was paid.
    pub source: SourceName,
    /// Its id there.
    pub transaction_id: TransactionId,
    /// Where it stands.
    pub status: Status,
    /// The currency of its balance.
    pub currency: Option<Currency>,
    /// What the shop holds of it.
    pub balance_minor: Option<i64>,
    /// Why it adds nothing although it holds money, in one word.
    pub left_out: Option<String>,
}
