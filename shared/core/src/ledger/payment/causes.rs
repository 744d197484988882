//! Why a person should look at a payment.

use super::{
    policy::{Context, LookupAccess},
    record::PaymentRecord,
    shop::{RegistrationNeeds, Seeker},
};
use crate::{ledger::record::ConcernKind, observation::Outcome, report::Claim};

/// The concerns that `record` has a cause for, besides those that it remembers.
pub(super) fn causes(record: &PaymentRecord, context: &Context<'_>) -> Vec<(ConcernKind, String)> {
    let facts = &record.facts;
    let is_about_to_ask = record.schedule.is_asking() && record.schedule.due().is_some();
    let is_made_up = record.shortfall().is_some() && record.order.is_made_up;
    let mismatch = record.mismatch().filter(|_| !is_made_up);
    let mut causes: Vec<_> = mismatch.map(|detail| (ConcernKind::Mismatch, detail)).into_iter().collect();
    for open in facts.returns.open_disputes() {
        causes.push((ConcernKind::OpenDispute, format!("dispute {} is open", open.id)));
    }
    if facts.outcome() == Outcome::Approved && facts.amount.is_none() {
        let detail = match context.policy.registration_needs() {
            RegistrationNeeds::Nothing => "approved, but the provider has given no amount",
            _ => {
                "approved, but this provider gives no amount; register the payment with the amount that you asked for"
            }
        };
        causes.push((ConcernKind::NoAmount, detail.into()));
    }
    for foreign in facts.returns.foreign(facts.amount) {
        let detail = format!("{} {} is in another currency than was paid", foreign.kind, foreign.id);
        causes.push((ConcernKind::Unplaced, detail));
    }
    if facts.returns.takes_money() && facts.outcome() < Outcome::Approved && !is_about_to_ask {
        causes.push((ConcernKind::Unplaced, "money went back, but no sale is recorded".into()));
    }
    if let Some(detail) =
        record.approval.doubt(facts, is_about_to_ask).filter(|_| record.status().is_collected())
    {
        causes.push((ConcernKind::Withheld, detail));
    }
    for detail in record.callback_details.contradictions(facts, &record.order.overruled) {
        causes.push((ConcernKind::CallbackDiffers, detail));
    }
    if let Some(detail) = Seeker::of(record, context.policy.matching()).and_then(Seeker::concern) {
        causes.push((ConcernKind::Unmatched, detail));
    }
    causes.extend(doubts(record, context));
    causes
}

/// The claims about money that Sika has not been able to settle.
fn doubts(record: &PaymentRecord, context: &Context<'_>) -> Vec<(ConcernKind, String)> {
    let obstacle = match (record.lookups(context), &context.policy.source) {
        (LookupAccess::Possible, _) => {
            let detail = |claim: &Claim| {
                format!("it was reported that {}, and the provider has not confirmed it", claim.describe())
            };
            return record
                .claims
                .in_doubt(&record.facts)
                .map(|claim| (ConcernKind::Unconfirmed, detail(claim)))
                .collect();
        }
        (LookupAccess::NoKey, Some(source)) => format!("without {}", source.key_variable),
        (LookupAccess::NoToken, _) => "until it is registered with its lookup_token".into(),
        (LookupAccess::Never, _) => "about this kind of payment".into(),
        _ => "while its source is not in the settings".into(),
    };
    let claims = record.claims.about_money(&record.facts);
    claims
        .map(|claim| {
            (
                ConcernKind::CannotAsk,
                format!("it was reported that {}, and Sika cannot ask {obstacle}", claim.describe()),
            )
        })
        .collect()
}
