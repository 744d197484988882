//! Looking up one C2B payment. Pull cannot be asked for a receipt, so the likely times are read, and seldom all.

use std::time::Duration;

use sika_core::{
    Timestamp, TransactionId,
    json::Unreadable,
    report::{Reading, Subject},
    time::{MINUTE, Window},
};

use super::pull::{self, reach};
use crate::{
    api::{Api, CallError},
    provider::{Depth, Found, Query},
};

/// How far from the time of its payment a row is looked for.
const NEAR_PAYMENT: Duration = MINUTE;
/// With no such time, how far from when Sika first learned of it.
const NEAR_FIRST_WORD: Duration = Duration::from_mins(15);
/// A new payment shows within a few tries. After this many, the time that was claimed for it may be wrong.
const MISSES_BEFORE_READING_ALL: u32 = 2;
/// The most pages of one window that a lookup reads. What lies beyond them is left to the sweeps.
const MAX_PAGES: usize = 10;
const TOO_LONG: &str =
    "M-Pesa's list is too long to search for one receipt; `sika reconcile` reads all of it";
const NO_ROWS: &str = "M-Pesa's list has no rows at all, which says nothing of this receipt";
const NOT_IN_REACH: &str = "M-Pesa lists only the last 48 hours, and this receipt is not among them; \
    check an earlier payment against your M-Pesa statement";

/// What reading one window showed.
enum Searched {
    Found(Box<Found>),
    /// It has rows, but not this one.
    NotThere,
    /// It has no rows. Pull also answers so when it is not set up for the shortcode.
    Empty,
    Unsure(&'static str),
    TooLong,
}

pub(super) async fn look_up(
    api: &Api<'_>,
    shortcode: &str,
    query: &Query,
) -> Result<Option<Found>, CallError> {
    let reach = reach(api.caller.now());
    if query.settled_at.is_some_and(|at| at - NEAR_PAYMENT < reach.from) {
        return Err(CallError::CannotAsk(pull::OUT_OF_REACH));
    }
    let likely = likely_windows(query, reach);
    let is_routine = query.depth == Depth::Outcome;
    let mut reads_all = likely.is_empty() || !is_routine || is_time_to_read_all(query);
    for &window in &likely {
        match search(api, shortcode, &query.id, window).await? {
            Searched::Found(found) => return Ok(Some(*found)),
            Searched::Unsure(_) => reads_all = true,
            Searched::NotThere | Searched::Empty | Searched::TooLong => {}
        }
    }
    if !reads_all {
        return Ok(None);
    }
    let may_be_older = may_be_older(query, reach);
    match search(api, shortcode, &query.id, reach).await? {
        Searched::Found(found) => Ok(Some(*found)),
        Searched::TooLong if !is_routine => Err(CallError::CannotAsk(TOO_LONG)),
        Searched::Unsure(doubt) if may_be_older && !is_routine => {
            Err(CallError::Unavailable(format!("{doubt}; {}", pull::OUT_OF_REACH)))
        }
        // A shortcode that nobody pays can answer so for ever, so the question ends when no likely time is in reach.
        Searched::Unsure(doubt) if !likely.is_empty() || !is_routine => {
            Err(CallError::Unavailable(doubt.into()))
        }
        _ if is_routine && !query.is_claimed_paid => Ok(None),
        // Money is at stake from here on. These errors end the run of misses before it can be taken for a denial.
        _ if may_be_older => Err(CallError::CannotAsk(NOT_IN_REACH)),
        Searched::Empty | Searched::Unsure(_) => Err(CallError::CannotAsk(NO_ROWS)),
        Searched::NotThere | Searched::TooLong => Ok(None),
    }
}

/// When the ledger or a callback says that it was paid.
fn times(query: &Query) -> impl Iterator<Item = Timestamp> {
    query.settled_at.iter().chain(&query.claimed_times).copied()
}

/// All is read once in a run of misses. A receipt with no time may be about to leave the list, so it does not wait.
fn is_time_to_read_all(query: &Query) -> bool {
    let has_time = times(query).next().is_some();
    query.misses == if has_time { MISSES_BEFORE_READING_ALL } else { 0 }
}

/// Whether the payment can be from before the time that Pull lists.
fn may_be_older(query: &Query, reach: Window) -> bool {
    // A receipt exists only once it is paid, whatever time was recorded for it.
    let was_heard_before = query.heard_at.is_some_and(|at| at - NEAR_FIRST_WORD < reach.from);
    was_heard_before
        || times(query).any(|at| at < reach.from)
        || !times(query).any(|at| reach.contains(at - NEAR_PAYMENT))
}

fn likely_windows(query: &Query, reach: Window) -> Vec<Window> {
    let around = |at: Timestamp, near| {
        Some(Window { from: at - near, to: at + near }).filter(|window| reach.contains(window.from))
    };
    let mut windows: Vec<Window> = times(query).filter_map(|at| around(at, NEAR_PAYMENT)).collect();
    windows.dedup();
    if windows.is_empty() {
        windows.extend(query.heard_at.and_then(|at| around(at, NEAR_FIRST_WORD)));
    }
    windows
}

async fn search(
    api: &Api<'_>,
    shortcode: &str,
    id: &TransactionId,
    window: Window,
) -> Result<Searched, CallError> {
    let (wanted, mut cursor) = (Subject::Id(id.clone()), None);
    for _ in 0..MAX_PAGES {
        let page = pull::page(api, shortcode, window, cursor.as_deref()).await?;
        if let Some(doubt) = page.doubt {
            return Ok(Searched::Unsure(doubt));
        }
        if cursor.is_none() && page.rows.iter().all(Result::is_err) {
            return Ok(Searched::Empty);
        }
        for row in page.rows.into_iter().flatten() {
            if let Reading::Report(report) = row
                && report.subject == wanted
            {
                return Ok(Searched::Found(Found::new(id.clone(), report.facts).into()));
            }
        }
        let Some(next) = page.next else { return Ok(Searched::NotThere) };
        if cursor.as_ref() == Some(&next) {
            return Err(Unreadable("its list gives one page again and again".into()).into());
        }
        cursor = Some(next);
    }
    Ok(Searched::TooLong)
}
