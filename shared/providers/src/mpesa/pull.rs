//! Pull: a shortcode's payments of the last 48 hours.

use std::time::Duration;

use serde_json::json;
use sika_core::{
    InvalidId, Timestamp, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Observation, Outcome},
    report::{Ignored, Reading},
    time::{MINUTE, SECOND, Window},
    wire::Response,
};

use super::{
    daraja::{self, local_time},
    zone::Zone,
};
use crate::{
    api::{Api, CallError, error_body},
    provider::Page,
    rows::{read_each, unknown_status},
};

/// 48 hours, less the time that it can take to read a window's pages.
const REACH: Duration = Duration::from_mins(48 * 60 - 10);
pub(super) const OUT_OF_REACH: &str =
    "M-Pesa lists only the last 48 hours; check earlier payments against your M-Pesa statement";
const MAY_BE_EMPTY: &str =
    "M-Pesa answered 500, which it does both when it fails and when it has no payments to list";

/// The times that Pull can tell of.
pub(super) fn reach(now: Timestamp) -> Window {
    Window { from: now - REACH, to: now + MINUTE }
}

pub(super) fn parse_receipt(text: &str) -> Result<TransactionId, InvalidId> {
    match text.trim() {
        receipt if receipt.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            receipt.to_ascii_uppercase().parse()
        }
        _ => Err(InvalidId(
            "a c2b source's transaction_id is the M-Pesa receipt, which has only letters and digits",
        )),
    }
}

pub(super) fn read_receipt(object: &Object<'_>, field: &str) -> Result<TransactionId, Unreadable> {
    parse_receipt(&object.need_text(field)?).map_err(|error| object.fault(field, error))
}

/// A place in a window. The size of a page is not documented, and an empty page can look like a failure. So each
/// page begins with the last row of the one before, and the last page is the one that holds only that row.
struct Cursor {
    /// Where the window began at its first page. Offsets count from there.
    from: Timestamp,
    offset: usize,
    /// The first receipt of the page before, by which one that comes again is known.
    first_before: String,
    /// The list's time zone, if an earlier page has shown it.
    zone: Option<Zone>,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let zone = Zone::BOTH.into_iter().find(|zone| text.starts_with(zone.name()));
        let mut parts = text.trim_start_matches(zone.map_or("", Zone::name)).trim_start().splitn(3, ' ');
        Some(Self {
            from: parts.next()?.parse().ok()?,
            offset: parts.next()?.parse().ok()?,
            first_before: parts.next()?.to_owned(),
            zone,
        })
    }

    /// The cursor after a page of `count` rows, of which `first` is the first receipt.
    fn after(&self, count: usize, first: &str, zone: Option<Zone>) -> Option<String> {
        let is_repeat = self.offset > 0 && first == self.first_before;
        let offset = if is_repeat { self.offset } else { self.offset + count.saturating_sub(1) };
        let zone = zone.map(|zone| format!("{} ", zone.name())).unwrap_or_default();
        (count > 1).then(|| format!("{zone}{} {offset} {first}", self.from))
    }
}

pub(super) async fn page(
    api: &Api<'_>,
    shortcode: &str,
    window: Window,
    cursor: Option<&str>,
) -> Result<Page, CallError> {
    let from = window.from.max(reach(api.caller.now()).from);
    let cursor = cursor.and_then(Cursor::parse).unwrap_or(Cursor {
        from,
        offset: 0,
        first_before: String::new(),
        zone: None,
    });
    let mut page = Page::default();
    if cursor.from < window.to {
        // The bounds are whole seconds.
        let asked = Window { from: cursor.from, to: window.to + SECOND };
        page = read_page(api, shortcode, &cursor, asked).await?;
    }
    if window.from < cursor.from && cursor.offset == 0 && page.doubt.is_none() {
        page.rows.push(Err(Unreadable(OUT_OF_REACH.into())));
    }
    Ok(page)
}

async fn query(api: &Api<'_>, shortcode: &str, asked: Window, offset: usize) -> Result<Response, CallError> {
    let body = json!({
        "ShortCode": shortcode,
        "StartDate": local_time(asked.from),
        "EndDate": local_time(asked.to),
        "OffSetValue": offset.to_string(),
    });
    daraja::post(api, &["pulltransactions", "v1", "query"], &body).await
}

async fn read_page(
    api: &Api<'_>,
    shortcode: &str,
    cursor: &Cursor,
    asked: Window,
) -> Result<Page, CallError> {
    let response = &query(api, shortcode, asked, cursor.offset).await?;
    let code = daraja::error_code(response);
    if code == "1001" {
        return Ok(Page::default());
    }
    if (response.status == 500 || code == "500") && cursor.offset == 0 {
        return Ok(Page { doubt: Some(MAY_BE_EMPTY), ..Default::default() });
    }
    let body = api.body(response)?;
    if code != "1000" {
        return Err(body.fault("ResponseCode", "neither 1000 nor 1001").into());
    }
    // The rows are documented as wrapped in another array.
    let rows = body.need_flattened_rows("Response")?;
    let objects: Vec<Object<'_>> = rows.iter().flatten().cloned().collect();
    let zone = match cursor.zone {
        None => zone_of(api, shortcode, &objects, asked).await?,
        known => known,
    };
    let first = objects.first().and_then(|row| row.text("transactionId")).unwrap_or_default();
    let id_of = |row: &Object<'_>| read_receipt(row, "transactionId").ok();
    let rows = read_each(rows, id_of, |row| read_row(row, zone.unwrap_or(Zone::Utc)));
    Ok(Page { next: cursor.after(rows.len(), &first, zone), rows, ..Default::default() })
}

/// The zone of the list that answered with `rows`, if it matters and can be told.
async fn zone_of(
    api: &Api<'_>,
    shortcode: &str,
    rows: &[Object<'_>],
    asked: Window,
) -> Result<Option<Zone>, CallError> {
    let possible = Window { to: asked.to.min(reach(api.caller.now()).to), ..asked };
    if let Some(zone) = Zone::that_fits(rows, possible) {
        return Ok(Some(zone));
    }
    let readings = |row| Some([Zone::Utc.paid_at(row)?, Zone::Kenyan.paid_at(row)?]);
    let fits_both = |&[utc, kenyan]: &[Timestamp; 2]| {
        utc != kenyan && possible.contains(utc) && possible.contains(kenyan)
    };
    let Some(times) = rows.iter().filter_map(readings).find(fits_both) else { return Ok(None) };
    // Pull takes Kenyan times. So of the two moments that this row can mean, only the true one lists it, and the rows of
    // so short a window fit only one zone.
    for at in times {
        let narrow = Window { from: at - MINUTE, to: at + MINUTE };
        let response = query(api, shortcode, narrow, 0).await?;
        let listed = error_body(&response).need_flattened_rows("Response").unwrap_or_default();
        let listed: Vec<Object<'_>> = listed.into_iter().flatten().collect();
        if let Some(zone) = Zone::that_fits(&listed, narrow) {
            return Ok(Some(zone));
        }
    }
    Ok(None)
}

fn read_row(row: &Object<'_>, zone: Zone) -> Result<Reading, Unreadable> {
    let (id, kind) = (read_receipt(row, "transactionId")?, row.word("transactiontype"));
    if kind.contains("settlement") {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let paid_at = zone.paid_at(row);
    let mut seen = Observation {
        reference: row.text("billreference"),
        provider_reference: Some(id.to_string()),
        phone: row.text("msisdn"),
        created_at: paid_at,
        ..Default::default()
    };
    if kind.contains("revers") || !(kind.is_empty() || kind.contains("c2b")) {
        seen.unclear = Some(unknown_status("it", &kind));
    } else {
        seen.outcome = Some(Outcome::Approved);
        seen.amount = Some(row.need_amount("amount", Some(Currency::KES), Unit::Major)?);
        seen.settled_at = paid_at;
    }
    Ok(Reading::facts(id, seen))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn only_a_customer_s_payment_is_money() {
        let row = |kind| json!({ "transactionId": "UJ5A", "transactiontype": kind, "amount": "450.0" });
        assert_reads(
            |row| read_row(row, Zone::Utc),
            &[
                (row("c2b-pay-bill-debit"), "UJ5A: approved, 45000"),
                (row("c2b-buy-goods-debit"), "UJ5A: approved, 45000"),
                (row(""), "UJ5A: approved, 45000"),
                (row("merchant-to-organization-settlement"), "not_a_payment"),
                (row("c2b-reversal"), "UJ5A: unclear"),
                (row("b2c-salary"), "UJ5A: unclear"),
                (json!({ "transactionId": "UJ5A" }), "unreadable"),
            ],
        );
    }
}
