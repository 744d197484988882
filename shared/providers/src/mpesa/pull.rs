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

use super::daraja::{self, AHEAD_OF_UTC, local_time};
use crate::{
    api::{Api, CallError},
    provider::Page,
    rows::{read_rows, unknown_status},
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
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, ' ');
        Some(Self {
            from: parts.next()?.parse().ok()?,
            offset: parts.next()?.parse().ok()?,
            first_before: parts.next()?.to_owned(),
        })
    }

    /// The cursor after a page of `count` rows, of which `first` is the first receipt.
    fn after(&self, count: usize, first: &str) -> Option<String> {
        let is_repeat = self.offset > 0 && first == self.first_before;
        let offset = if is_repeat { self.offset } else { self.offset + count.saturating_sub(1) };
        (count > 1).then(|| format!("{} {offset} {first}", self.from))
    }
}

pub(super) async fn page(
    api: &Api<'_>,
    shortcode: &str,
    window: Window,
    cursor: Option<&str>,
) -> Result<Page, CallError> {
    let from = window.from.max(reach(api.caller.now()).from);
    let cursor =
        cursor.and_then(Cursor::parse).unwrap_or(Cursor { from, offset: 0, first_before: String::new() });
    let mut page = Page::default();
    if cursor.from < window.to {
        // The bounds are whole seconds.
        let asked = Window { from: cursor.from, to: window.to + SECOND };
        let body = json!({
            "ShortCode": shortcode,
            "StartDate": local_time(asked.from),
            "EndDate": local_time(asked.to),
            "OffSetValue": cursor.offset.to_string(),
        });
        let response = daraja::post(api, &["pulltransactions", "v1", "query"], &body).await?;
        page = read_page(api, &response, &cursor, asked)?;
    }
    if window.from < cursor.from && cursor.offset == 0 && page.doubt.is_none() {
        page.rows.push(Err(Unreadable(OUT_OF_REACH.into())));
    }
    Ok(page)
}

fn read_page(api: &Api<'_>, response: &Response, cursor: &Cursor, asked: Window) -> Result<Page, CallError> {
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
    let (mut rows, mut first) = (Vec::new(), None);
    for array in arrays(&body) {
        first = first.or(body.text(&format!("{array}/0/transactionId")));
        let id_of = |row: &Object<'_>| read_receipt(row, "transactionId").ok();
        rows.extend(read_rows(&body, &array, id_of, |row| read_row(row, asked))?);
    }
    Ok(Page { next: cursor.after(rows.len(), &first.unwrap_or_default()), rows, ..Default::default() })
}

/// The pointers of the arrays that hold the rows. They are documented as wrapped in another array.
fn arrays(body: &Object<'_>) -> Vec<String> {
    let is_array = |pointer: &String| body.raw(pointer).is_some_and(|raw| raw.get().starts_with('['));
    let inner: Vec<String> = (0..).map(|place| format!("/Response/{place}")).take_while(is_array).collect();
    if inner.is_empty() { vec!["/Response".into()] } else { inner }
}

fn read_row(row: &Object<'_>, asked: Window) -> Result<Reading, Unreadable> {
    let (id, kind) = (read_receipt(row, "transactionId")?, row.word("transactiontype"));
    if kind.contains("settlement") {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let paid_at = paid_at(row, asked);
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

/// A time that ends in `Z` may be Kenyan all the same. It is taken so if only then it fits the window that was asked for.
fn paid_at(row: &Object<'_>, asked: Window) -> Option<Timestamp> {
    let (text, as_written) = (row.text("trxDate")?, row.time("trxDate")?);
    let as_kenyan = as_written - AHEAD_OF_UTC;
    let fits = |at| Window { from: asked.from - SECOND, to: asked.to + SECOND }.contains(at);
    let is_kenyan =
        if text.ends_with('Z') { fits(as_kenyan) && !fits(as_written) } else { !text.contains('+') };
    Some(if is_kenyan { as_kenyan } else { as_written })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::assert_reads;

    fn morning() -> Window {
        Window { from: "2026-10-05T09:00:00Z".parse().unwrap(), to: "2026-10-05T10:00:00Z".parse().unwrap() }
    }

    #[test]
    fn only_a_customer_s_payment_is_money() {
        let row = |kind| json!({ "transactionId": "UJ5A", "transactiontype": kind, "amount": "450.0" });
        assert_reads(
            |row| read_row(row, morning()),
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

    #[test]
    fn each_reported_form_of_time_gives_the_same_instant() {
        for text in [
            "2026-10-05T12:30:21+03:00",
            "2026-10-05T09:30:21Z",
            "2026-10-05T12:30:21Z",
            "2026-10-05 12:30:21",
        ] {
            let row = json!({ "trxDate": text }).to_string();
            let at = paid_at(&Object::parse(row.as_bytes()).unwrap(), morning());
            assert_eq!(at.unwrap().to_the_second(), "2026-10-05T09:30:21Z", "{text}");
        }
    }

    #[test]
    fn rows_are_found_however_they_are_wrapped() {
        for (response, pointers) in [
            ("[[{}],[{}]]", &["/Response/0", "/Response/1"][..]),
            ("[{}]", &["/Response"]),
            ("[]", &["/Response"]),
        ] {
            let body = format!(r#"{{"Response":{response}}}"#);
            assert_eq!(arrays(&Object::parse(body.as_bytes()).unwrap()), pointers);
        }
    }
}
