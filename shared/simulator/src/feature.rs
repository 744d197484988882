//! The ways in which providers, their accounts and their sales differ.

use serde::{Deserialize, Serialize};

/// Something that only some providers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// It signs its webhooks, in a way that can be relied on.
    Signed,
    /// It has nothing to ask: its webhooks are all that it says.
    NoApi,
    /// Its API lists its sales.
    Lists,
    /// The callback's URL names the payment.
    IdInPath,
    /// A callback that is not acknowledged is not sent again.
    SingleDelivery,
    /// It gives no time for a sale.
    NoTimes,
    /// Its API gives no amount for a sale.
    NoAmounts,
    /// It moves only whole units of its currency, such as shillings with no cents.
    WholeUnits,
    /// It does not carry the shop's reference.
    NoReference,
    /// A lookup needs a token that only the shop was given.
    LookupTokens,
    /// It knows a sale only once that is paid.
    OnlyPaid,
    /// The shop's reference is the sale's id.
    IdIsReference,
    /// A refund shows only on its list, and not in a lookup of the sale.
    RefundsOnlyListed,
    /// It finds an id that is written in another letter case.
    AnyCase,
    /// A sale stays open after a failed attempt.
    Retries,
    /// A sale that it reported as failed can still succeed. Where a sale has one attempt, this is assumed unless the
    /// provider's documents or its code say that a failure is final.
    LateSuccess,
    /// Only a webhook says that an attempt failed. Its API calls the sale unpaid.
    FailsOnlyByWebhook,
    /// A sale that nobody pays ends as a failure.
    Expiry,
    /// It can collect less than was authorised.
    PartialCapture,
    /// It refunds a whole sale.
    Refunds,
    /// It refunds part of a sale.
    PartialRefunds,
    /// A refund can be pending, and can fail.
    SlowRefunds,
    /// The shop can refund a sale, and the sale shows no sign of it.
    HiddenRefunds,
    /// The payer can dispute a sale.
    Disputes,
    /// The shop can concede part of a dispute, which is then paid as a refund.
    Concessions,
    /// A lost dispute can be won after all.
    LateWins,
    /// It takes a whole sale back, with no dispute.
    Reversals,
    /// It admits that an approval was wrong, and can withdraw that.
    Corrections,
    /// It reports its fee for a collected sale. [`Format::fee_of`](crate::Format::fee_of) gives the true figure.
    ///
    /// | Provider | The fee shows in |
    /// |---|---|
    /// | Web Rabbit, Paystack | The webhook, a lookup and the list |
    /// | Flutterwave, both versions | A lookup and the list. What a callback says cannot be trusted |
    /// | Hubtel | A lookup |
    /// | Stripe | A lookup and the list, but for some sales only from an hour after collection. Never a webhook |
    /// | Wave | The list, and the webhook of a direct payment. Never a checkout's webhook or a lookup |
    Fees,
    /// A refund of a whole sale hands its fee back.
    WholeRefundsReturnFee,
}

/// How a sale is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// The provider's usual way.
    #[default]
    Plain,
    /// A hosted checkout, whose session alone has the shop's reference.
    Hosted,
    /// The first payment of a subscription, whose session has an invoice and no payment.
    Subscription,
    /// A checkout that a coupon made free. It has only its session.
    Free,
    /// A bank debit, which is under way for days.
    SlowDebit,
    /// A charge made through an older API, which Sika does not record.
    BareCharge,
    /// The payer sends money with no checkout. It has no reference, and cannot be looked up.
    Direct,
    /// A checkout that is also announced as a direct payment, under its wallet transaction's id.
    AnnouncedTwice,
}

/// Something that holds for some accounts at a provider, and not for others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// Webhooks follow an old version of the API.
    OldEndpoint,
    /// A sale that is refunded in part reads as reversed.
    PartialRefundReadsReversed,
    /// The outcome of a sale comes as a flat form, not as JSON.
    FormBodies,
    /// List rows do not say what type they are.
    UntypedRows,
    /// A whole refund is listed as a reversal of the sale's own row.
    ReversalRows,
    /// A list that is empty is answered with 500.
    EmptyIsAnError,
}

/// Something strange that the provider says about one sale, for as long as it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oddity {
    /// Its status is a word that no document has.
    UnknownStatus,
    /// The times at which its money moved are in 2099.
    FarFuture,
}
