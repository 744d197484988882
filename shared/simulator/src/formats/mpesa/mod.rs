//! M-Pesa Kenya: STK pushes, and C2B payments with Pull.

mod start;

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::Unit::Major,
    time::{HOUR, SECOND, Window},
};
use sika_providers::Credential;

use super::{Answer, Format, Reply, amount, either, number, number_setting};
use crate::{
    Account, Cause, Fault, Feature, Oddity, Quirk, Reason, Sale, State, Step,
    call::Call,
    start::{Bad, Fields, Written, is_any, is_digits},
};

const PULL_REACH: Duration = Duration::from_hours(48);
const UNDER_WAY: (u32, &str) = (4999, "The transaction is still under processing");
const PAID: (u32, &str) = (0, "The service request is processed successfully.");

pub(super) const FORMAT: Format = Format {
    provider: "mpesa",
    source_name: "daraja",
    source_settings: || json!({ "shortcode": "600100" }),
    variant: Some(("payments", "c2b", &C2B)),
    features: &[
        Feature::NoReference,
        Feature::NoTimes,
        Feature::NoAmounts,
        Feature::WholeUnits,
        Feature::SingleDelivery,
        Feature::LateSuccess,
        Feature::HiddenRefunds,
    ],
    sample_id: |number, _| format!("ws_CO_05102026{number:012}"),
    events: push_events,
    ..DARAJA
};

const C2B: Format = Format {
    source_name: "paybill",
    source_settings: || json!({ "shortcode": "600200", "payments": "c2b" }),
    features: &[
        Feature::Lists,
        Feature::OnlyPaid,
        Feature::WholeUnits,
        Feature::SingleDelivery,
        Feature::HiddenRefunds,
    ],
    quirks: &[Quirk::EmptyIsAnError],
    dated: &[Cause::Collection],
    forgets_after: Some(PULL_REACH),
    sample_id: |number, _| receipt(number),
    events: confirmation,
    ..DARAJA
};

const DARAJA: Format = Format {
    provider: "mpesa",
    currencies: &["KES"],
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    is_posted: |path| path != ["oauth", "v1", "generate"],
    start: start::answer,
    ..Format::BASE
};

fn receipt(number: u64) -> String {
    format!("U{number:09X}")
}

fn shortcode(account: &Account) -> String {
    number_setting(account, "shortcode").unwrap_or_default()
}

/// A Kenyan clock's reading, as `2026-10-05T12:30:21`.
fn clock(at: Timestamp) -> String {
    (at + HOUR * 3).to_the_second().replace('Z', "")
}

fn digits(at: Timestamp) -> String {
    clock(at).replace(['-', 'T', ':'], "")
}

fn result_of(reason: Reason) -> (u32, &'static str) {
    match reason {
        Reason::NoMoney => (1, "The balance is insufficient for the transaction"),
        Reason::Declined => (1032, "Request cancelled by user"),
        Reason::NoAnswer | Reason::UnknownPayer | Reason::Unavailable => {
            (1037, "DS timeout user cannot be reached")
        }
    }
}

fn result(sale: &Sale) -> (u32, &'static str) {
    let usual = [Reason::NoMoney, Reason::Declined, Reason::NoAnswer][(sale.number % 3) as usize];
    match sale.state {
        State::Pending => UNDER_WAY,
        // Only a failure gets a code that no document has.
        State::Failed if sale.oddity == Some(Oddity::UnknownStatus) => {
            (2029, "Failed due to an unresolved reason type")
        }
        State::Failed => result_of(sale.reason().unwrap_or(usual)),
        _ => PAID,
    }
}

fn merchant_request_id(serial: u64) -> String {
    format!("2911-{serial}-1")
}

/// An STK push that has ended.
struct Push<'a> {
    id: &'a str,
    serial: u64,
    result: (u32, &'static str),
    /// Its sale and receipt, if it was paid.
    paid: Option<(&'a Sale, String)>,
}

impl Push<'_> {
    fn callback(self, now: Timestamp) -> Value {
        let mut callback = json!({
            "MerchantRequestID": merchant_request_id(self.serial), "CheckoutRequestID": self.id,
            "ResultCode": self.result.0, "ResultDesc": self.result.1,
        });
        if let Some((sale, receipt)) = self.paid {
            callback["CallbackMetadata"] = json!({ "Item": [
                { "Name": "Amount", "Value": number(sale.money, Major) },
                { "Name": "MpesaReceiptNumber", "Value": receipt },
                { "Name": "Balance" },
                { "Name": "TransactionDate", "Value": digits(now).parse::<u64>().ok() },
                { "Name": "PhoneNumber", "Value": sale.phone.parse::<u64>().ok() },
            ]});
        }
        json!({ "Body": { "stkCallback": callback } })
    }
}

fn push_events(_: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    if !(step.collects() || step.fails()) {
        return Vec::new();
    }
    let (serial, receipt) = match &sale.terms {
        Some(terms) => (terms.serial, start::receipt(terms.serial)),
        None => (sale.number, receipt(sale.number)),
    };
    let paid = step.collects().then_some((sale, receipt));
    vec![Push { id: &sale.id, serial, result: result(sale), paid }.callback(now)]
}

fn confirmation(account: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let body = || {
        json!({
            "TransactionType": "Pay Bill", "TransID": sale.id, "TransTime": digits(sale.shown(now)),
            "TransAmount": amount(sale.money, Major), "BusinessShortCode": shortcode(account),
            "BillRefNumber": sale.reference.as_deref().unwrap_or(""), "OrgAccountBalance": "49197.00", "MSISDN": "2547 ***** 001",
        })
    };
    step.collects().then(body).into_iter().collect()
}

/// A code begins with its HTTP status.
fn error(code: &str, message: &str) -> Reply {
    (
        code[..3].parse().unwrap_or(500),
        json!({ "requestId": "4788-81090592-1", "errorCode": code, "errorMessage": message }),
    )
}

fn invalid(Bad(field): Bad) -> Reply {
    error("400.002.02", &format!("Bad Request - Invalid {field}"))
}

/// The answer to a call whose token is wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    (!account.tokens.is_latest(call)).then(|| error("404.001.03", "Invalid Access Token"))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["oauth", "v1", "generate"] if call.query("grant_type") != Some("client_credentials") => None,
        ["oauth", "v1", "generate"] if !account.has_basic(call) => {
            Some(error("400.008.01", "Invalid Authentication passed"))
        }
        ["oauth", "v1", "generate"] => {
            Some((200, json!({ "access_token": account.tokens.issue(call, 3599), "expires_in": "3599" })))
        }
        ["mpesa", "stkpushquery", "v1", "query"] => {
            denial(account, call).or_else(|| either(query(account, call)))
        }
        ["pulltransactions", "v1", "query"] => {
            denial(account, call).or_else(|| pull(account, call, &call.json()?))
        }
        _ => None,
    }
}

fn check_password(account: &Account, body: &Fields) -> Result<(), Reply> {
    let shortcode = body.decimal("BusinessShortCode", Written::EitherWay).map_err(invalid)?;
    Bad("BusinessShortCode").unless(shortcode == self::shortcode(account)).map_err(invalid)?;
    let timestamp = body.text("Timestamp", |text| is_digits(text, 14..=14)).map_err(invalid)?;
    let passkey = account.credential(Credential::Passkey);
    if passkey.is_empty()
        || *body.get("Password") != STANDARD.encode(format!("{shortcode}{passkey}{timestamp}"))
    {
        return Err(error("500.001.1001", "Wrong credentials"));
    }
    Ok(())
}

fn query(account: &Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    check_password(account, &body)?;
    let id = body.text("CheckoutRequestID", is_any).map_err(invalid)?;
    let found = if account.format.has(Feature::OnlyPaid) {
        account.place_of_start(id).map(|place| (start::result(&account.starts()[place]), place as u64))
    } else {
        account.sale(id).map(|sale| (result(sale), sale.number))
    };
    let ((code, words), number) = found.ok_or_else(|| invalid(Bad("CheckoutRequestID")))?;
    // It has two ways to say that the payer has not answered.
    if code == UNDER_WAY.0 && number % 2 == 0 {
        return Err(error("500.001.1001", "The transaction is being processed"));
    }
    Ok((
        200,
        json!({
            "ResponseCode": "0", "ResponseDescription": "The service request has been accepted successfully",
            "CheckoutRequestID": id, "ResultCode": code.to_string(), "ResultDesc": words,
        }),
    ))
}

fn pull(account: &Account, call: &Call<'_>, body: &Value) -> Answer {
    let bound = |name: &str| Some(body[name].as_str()?.parse::<Timestamp>().ok()? - HOUR * 3);
    let window =
        Window { from: bound("StartDate")?.max(call.now - PULL_REACH), to: bound("EndDate")? + SECOND };
    let offset = if call.fault == Some(Fault::RepeatedPage) {
        0
    } else {
        body["OffSetValue"].as_str()?.parse().ok()?
    };
    let sales = account.collected_in(window).skip(offset).take(account.page_size);
    let rows: Vec<Value> = sales.filter_map(row).collect();
    Some(if !rows.is_empty() && body["ShortCode"] == shortcode(account) {
        (200, json!({ "ResponseCode": "1000", "ResponseMessage": "Success", "Response": [rows] }))
    } else if account.has(Quirk::EmptyIsAnError) {
        (500, json!({ "ResponseMessage": "Failed to retrieve transactions" }))
    } else {
        (
            200,
            json!({ "ResponseCode": "1001", "ResponseMessage": "No records found or Organization Name not available" }),
        )
    })
}

fn row(sale: &Sale) -> Option<Value> {
    Some(json!({
        "transactionId": sale.id, "trxDate": clock(sale.shown_settled_at()?) + "+03:00", "msisdn": sale.phone.parse::<u64>().ok(),
        "sender": "MPESA", "transactiontype": sale.said("c2b-pay-bill-debit"),
        "billreference": sale.reference.as_deref().unwrap_or(""), "amount": amount(sale.money, Major),
    }))
}
