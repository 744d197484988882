//! Whether callbacks tell of money that never reaches the ledger.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use sika_core::{
    Timestamp,
    ledger::{Index, PaymentRecord},
    logged::Outcome,
    text,
    time::Window,
};
use sika_engine::{Engine, operator::webhook_log::LogFilter, payments::REFUSALS_KEPT, ports::Range};
use sika_providers::{OtherKind, Source};

use super::{Finding, fail, warn};

/// The most ignored callbacks of one source that are looked at, newest first.
const MAX_IGNORED: usize = 2000;
/// How far apart a payment and its other callback can be heard of.
const NEAR: Duration = Duration::from_mins(15);

pub(super) async fn check(engine: &Engine) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for source in engine.settings().sources.values().filter(|source| !source.is_signed()) {
        findings.extend(check_list_confirms(engine, source).await?);
        findings.extend(check_other_kinds(engine, source).await?);
    }
    Ok(findings)
}

/// Some lists look empty when they are not switched on. Only callbacks that they never bear out show the difference.
async fn check_list_confirms(engine: &Engine, source: &Source) -> Result<Option<Finding>> {
    let Some(advice) = source.advice_on_empty_list().filter(|_| source.can_list()) else { return Ok(None) };
    let claimed = engine.reconciler().claimed_paid(source).await?;
    let Some(first) = claimed.first() else { return Ok(None) };
    let reach =
        Window::between(source.profile.list_reach.map(|reach| engine.now() - reach), Some(engine.now()));
    match engine.reconciler().lists_any_payment(source, reach).await {
        Ok(false) => {}
        // A list that cannot be read has a finding of its own.
        Ok(true) | Err(_) => return Ok(None),
    }
    let what = format!(
        "{}: callbacks say that {} payment(s) were made, such as {}, but the provider lists none at all, so none is approved",
        source.name,
        claimed.len(),
        first.value.key.transaction_id
    );
    Ok(Some(fail(what, format!("{advice}. If the callbacks were false, `sika dismiss ID` closes each"))))
}

/// A payment can raise a second callback, of a kind that the source does not record. That is harmless only if the
/// ledger has the payment.
async fn check_other_kinds(engine: &Engine, source: &Source) -> Result<Vec<Finding>> {
    let (mut unrecorded, mut likely_recorded, mut taken) = (Vec::new(), Vec::new(), Vec::new());
    for (at, other) in other_kinds(engine, source).await? {
        let partition = Index::ProviderReference.under(&other.provider_reference);
        let range: Range = Range { limit: 1, ..Range::of(partition, Window::ALWAYS) };
        if !engine.ports().table.query(&range).await?.is_empty() {
            continue;
        }
        let mut candidates = payments_like(engine, source, at, &other).await?;
        candidates.retain(|record| !taken.contains(&record.key));
        match candidates.into_iter().next() {
            Some(record) => {
                taken.push(record.key);
                likely_recorded.push(other);
            }
            None => unrecorded.push(other),
        }
    }
    let tell = |all: &[OtherKind], first: &OtherKind, how: &str| {
        let amount = first.amount.map_or("an unknown amount".into(), |amount| amount.to_string());
        let (name, receipt) = (&source.name, text::quoted(&first.provider_reference));
        format!(
            "{name}: callbacks of the last 3 days tell of {} payment(s) {how}, such as {receipt} for {amount}",
            all.len()
        )
    };
    let failure = unrecorded
        .first()
        .map(|first| fail(tell(&unrecorded, first, "that Sika does not record"), first.advice));
    let warning = likely_recorded.first().map(|first| {
        let how = "that match a recorded one only by amount and time";
        warn(tell(&likely_recorded, first, how), "check them against the provider's statement")
    });
    Ok(failure.into_iter().chain(warning).collect())
}

/// The payments of another kind that the log's latest ignored callbacks tell of, each once and oldest first.
async fn other_kinds(engine: &Engine, source: &Source) -> Result<Vec<(Timestamp, OtherKind)>> {
    let window = Window::between(Some(engine.now() - REFUSALS_KEPT), None);
    let filter = LogFilter { source: Some(source.name.clone()), outcomes: vec![Outcome::Ignored], window };
    let mut by_reference = BTreeMap::new();
    for entry in engine.webhook_log().search(&filter, None, MAX_IGNORED).await?.entries {
        if let Some(other) = entry.body.and_then(|body| source.other_kind(body.as_bytes())) {
            by_reference.insert(other.provider_reference.clone(), (entry.received_at, other));
        }
    }
    let mut all: Vec<_> = by_reference.into_values().collect();
    all.sort_by_key(|(at, _)| *at);
    Ok(all)
}

/// The payments that may be `other`, since their own callback is lost and with it the provider's reference.
async fn payments_like(
    engine: &Engine,
    source: &Source,
    at: Timestamp,
    other: &OtherKind,
) -> Result<Vec<PaymentRecord>> {
    let is_like = |record: &PaymentRecord| {
        let (facts, has_reference) = (&record.facts, record.payment().provider_reference.is_some());
        let is_same_amount = facts.amount.is_none_or(|amount| Some(amount) == other.amount);
        record.key.source == source.name && facts.was_collected() && is_same_amount && !has_reference
    };
    let near = Window { from: at - NEAR, to: at + NEAR };
    let (mut pages, mut found) = (engine.store().pages(Range::of(Index::Created.whole(), near)), Vec::new());
    while let Some(records) = pages.next_records().await? {
        found.extend(records.into_iter().filter(is_like));
    }
    Ok(found)
}
