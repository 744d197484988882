//! What the readers of lists share. No row is skipped in silence.

use sika_core::{
    Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::{Money, Unit},
    observation::{Adjustment, AdjustmentKind, Observation},
    report::{Claim, Reading, Subject},
    text,
    time::Window,
};

/// Words for a person about a status that this build does not know.
pub(crate) fn unknown_status(of: &str, status: &str) -> String {
    format!("the provider gives {of} the status {}, which Sika does not know", text::quoted(status))
}

/// The same about the refund or dispute `id`.
pub(crate) fn unknown_state(kind: AdjustmentKind, id: &str, status: &str) -> String {
    unknown_status(&format!("{} {id}", kind), status)
}

/// `seen`, marked as unclear if its `status` gave no outcome.
pub(crate) fn with_status(mut seen: Observation, status: &str) -> Observation {
    if seen.outcome.is_none() {
        seen.unclear = Some(unknown_status("it", status));
    }
    seen
}

/// The fee as the part of `amount` that the shop does not receive, if the field `net_key` says what it receives.
/// A net of 0 is not settled yet, and one above the amount is not of this sale alone.
pub(crate) fn fee_from_net(object: &Object<'_>, amount: Money, net_key: &str) -> Option<i64> {
    let net = object.fee(net_key, Some(amount.currency), Unit::Major)?;
    (1..=amount.minor).contains(&net).then(|| amount.minor - net)
}

/// Reads each row of the array `key`. One that `read` fails on is still reported against the payment that `id_of`
/// finds in it, so that a lookup or a person can settle it.
pub(crate) fn read_rows(
    body: &Object<'_>,
    key: &str,
    id_of: impl Fn(&Object<'_>) -> Option<TransactionId>,
    read: impl Fn(&Object<'_>) -> Result<Reading, Unreadable>,
) -> Result<Vec<Result<Reading, Unreadable>>, Unreadable> {
    Ok(read_each(body.need_rows(key)?, id_of, read))
}

/// The same, for rows that are already taken out of their array.
pub(crate) fn read_each(
    rows: Vec<Result<Object<'_>, Unreadable>>,
    id_of: impl Fn(&Object<'_>) -> Option<TransactionId>,
    read: impl Fn(&Object<'_>) -> Result<Reading, Unreadable>,
) -> Vec<Result<Reading, Unreadable>> {
    let read_one = |row: Result<Object<'_>, Unreadable>| {
        let row = row?;
        read(&row).or_else(|reason| {
            let id = id_of(&row).ok_or(reason.clone())?;
            let facts = Observation {
                unclear: Some(format!("a row of the provider's list is unreadable: {reason}")),
                ..Default::default()
            };
            Ok(Reading::of(Subject::Id(id), facts, Some(Claim::Changed)))
        })
    };
    rows.into_iter().map(read_one).collect()
}

/// For a list that can only be asked for whole days. A row with no usable time belongs to every window.
pub(crate) fn is_outside(window: Window, at: Option<Timestamp>, now: Timestamp) -> bool {
    at.is_some_and(|at| !at.is_in_future(now) && !window.contains(at))
}

/// Refuses a page that calls itself another than the one `asked` for. Counting on would skip rows in silence.
pub(crate) fn check_page(body: &Object<'_>, field: &str, asked: u64) -> Result<(), Unreadable> {
    match body.count(field) {
        Some(page) if asked > 1 && page != asked => {
            Err(body.fault(field, format!("page {page} came in place of page {asked}")))
        }
        _ => Ok(()),
    }
}

/// A refund or a dispute, or words for a person if its status is unknown.
pub(crate) type Row = Result<Adjustment, String>;

/// Puts `row` among `facts`.
pub(crate) fn add(facts: &mut Observation, row: Row) {
    match row {
        Ok(adjustment) => facts.adjustments.push(adjustment),
        Err(unclear) => facts.unclear = Some(unclear),
    }
}

/// A payer's name, from those of the fields `parts` that `object` has.
pub(crate) fn full_name(object: &Object<'_>, parts: &[&str]) -> Option<String> {
    let parts: Vec<String> = parts.iter().filter_map(|part| object.text(part)).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}
