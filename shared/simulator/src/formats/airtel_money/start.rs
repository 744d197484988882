//! Airtel's USSD push, in the version that is not signed.

use serde_json::json;

use super::denial;
use crate::{
    Account, Refusal,
    call::Call,
    formats::{Answer, Reply, either},
    start::{Ask, Bad, Fields, Manner, Written, is_digits, is_word},
};

/// Each country's calling code, and how many digits follow it.
const COUNTRIES: &[(&str, &str, usize)] = &[
    ("CD", "243", 9),
    ("CG", "242", 9),
    ("GA", "241", 8),
    ("KE", "254", 9),
    ("MG", "261", 9),
    ("MW", "265", 9),
    ("NE", "227", 8),
    ("NG", "234", 10),
    ("RW", "250", 9),
    ("SC", "248", 7),
    ("TD", "235", 8),
    ("TZ", "255", 9),
    ("UG", "256", 9),
    ("ZM", "260", 9),
];

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["merchant", "v1", "payments", ""] = call.path[..] else { return None };
    denial(account, call).or_else(|| either(push(account, call)))
}

/// A refusal has the status 200 too.
fn refused(result_code: &str, response_code: Option<&str>, message: &str) -> Reply {
    let mut status =
        json!({ "code": "400", "success": false, "result_code": result_code, "message": message });
    if let Some(code) = response_code {
        status["response_code"] = code.into();
    }
    (200, json!({ "status": status }))
}

fn invalid(Bad(field): Bad) -> Reply {
    let (result_code, response_code) = match field {
        "subscriber.msisdn" => ("ESB000033", None),
        "subscriber.country" | "transaction.country" => ("ESB000034", None),
        "subscriber.currency" | "transaction.currency" => ("ESB000035", None),
        "transaction.amount" => ("ESB000008", Some("DP00800001004")),
        _ => ("ESB000008", None),
    };
    refused(result_code, response_code, &format!("Invalid {field}"))
}

fn read<'a>(call: &Call<'_>, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    for (field, header) in [
        ("subscriber.country", "x-country"),
        ("transaction.country", "x-country"),
        ("subscriber.currency", "x-currency"),
        ("transaction.currency", "x-currency"),
    ] {
        body.text(field, |given| given == call.header(header))?;
    }
    let country = COUNTRIES.iter().find(|(name, ..)| *name == call.header("x-country"));
    let &(country, code, length) = country.ok_or(Bad("subscriber.country"))?;
    // In these two a number's first zero is part of it.
    let keeps_zero = matches!(country, "CG" | "GA");
    let is_national = |text: &str| is_digits(text, length..=length) && (keeps_zero || !text.starts_with('0'));
    let national = body.text("subscriber.msisdn", is_national)?;
    body.text("reference", |text| is_word(text, 4..=25, ""))?;
    let money =
        body.money("transaction.amount", Written::AsNumber, body.currency("transaction.currency")?)?;
    let id = body.text("transaction.id", |text| is_word(text, 4..=64, ""))?;
    Ok(Ask { phone: Some(format!("{code}{national}")), ..Ask::new(money, id) })
}

fn push(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(call, &body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("subscriber.msisdn"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("transaction.amount"))),
        Some(Refusal::Unavailable) => return Err(refused("ESB000039", None, "The service is not available")),
        None => {}
    }
    if account.is_taken(ask.reference) {
        // One account of this answer has the code that elsewhere means that no PIN was entered.
        return Err(refused("ESB000041", Some("DP00800001005"), "A transaction with this id already exists"));
    }
    account.begin(&Manner::PROMPT, ask.reference.to_owned(), ask, call.now);
    let answer = json!({
        "data": { "transaction": { "id": false, "status": "SUCCESS" } },
        "status": { "code": "200", "success": true, "response_code": "DP00800001006", "result_code": "ESB000010" },
    });
    Ok((200, answer))
}
