//! MTN's request to pay.

use serde_json::json;

use super::{denial, environment};
use crate::{
    Account, Reason, Refusal,
    call::Call,
    formats::{Answer, Reply, either},
    start::{
        Ask, Bad, Fields, Manner, Written, has_length, is_any, is_international, is_public_url, is_uuid_v4,
    },
};

/// Each live environment's currency, and how its numbers begin. MTN's own sandbox has only euros. Here it has any
/// currency, so that a shop can try its real prices.
const MARKETS: &[(&str, &str, &str)] = &[
    ("mtnbenin", "XOF", "229"),
    ("mtncameroon", "XAF", "237"),
    ("mtncongo", "XAF", "242"),
    ("mtnghana", "GHS", "233"),
    ("mtnguineaconakry", "GNF", "224"),
    ("mtnivorycoast", "XOF", "225"),
    ("mtnnigeria", "NGN", "234"),
    ("mtnrwanda", "RWF", "250"),
    ("mtnsouthafrica", "ZAR", "27"),
    ("mtnsouthsudan", "SSP", "211"),
    ("mtnswaziland", "SZL", "268"),
    ("mtnuganda", "UGX", "256"),
    ("mtnzambia", "ZMW", "260"),
];

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["collection", "v1_0", "requesttopay"] = call.path[..] else { return None };
    denial(account, call).or_else(|| either(request_to_pay(account, call)))
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    (status, json!({ "code": code, "message": message }))
}

fn invalid(Bad(field): Bad) -> Reply {
    match field {
        "currency" => error(500, "INVALID_CURRENCY", "Currency not supported"),
        "x-callback-url" => error(500, "INVALID_CALLBACK_URL_HOST", "The callback's host is not allowed"),
        _ => (400, format!("Bad Request: {field}").into()),
    }
}

fn read<'a>(call: &'a Call<'_>, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    Bad("x-reference-id").unless(is_uuid_v4(call.header("x-reference-id")))?;
    let callback_url = Some(call.header("x-callback-url")).filter(|url| !url.is_empty());
    Bad("x-callback-url").unless(callback_url.is_none_or(is_public_url))?;
    body.text("payer.partyIdType", |kind| kind == "MSISDN")?;
    for note in ["payerMessage", "payeeNote"] {
        body.optional(note, |text| has_length(text, 0..=160) && !text.contains(['\'', '&']))?;
    }
    let money = body.money("amount", Written::AsText, body.currency("currency")?)?;
    Ok(Ask {
        phone: Some(body.text("payer.partyId", is_international)?.to_owned()),
        callback_url,
        echo: body.picked(&["payerMessage", "payeeNote"]),
        ..Ask::new(money, body.text("externalId", is_any)?)
    })
}

fn request_to_pay(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(call, &body).map_err(invalid)?;
    let market = MARKETS.iter().find(|(name, ..)| *name == environment(account));
    if market.is_some_and(|(_, currency, _)| *currency != ask.money.currency.code()) {
        return Err(invalid(Bad("currency")));
    }
    if body.get("payerMessage") == "" || body.get("payeeNote") == "" {
        return Err(error(500, "INTERNAL_PROCESSING_ERROR", "An internal error occurred"));
    }
    let is_unknown = match account.next_refusal.take() {
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::Unavailable) => return Err(error(503, "SERVICE_UNAVAILABLE", "Try again later")),
        Some(Refusal::UnknownPayer) => true,
        None => market.zip(ask.phone.as_ref()).is_some_and(|((.., code), phone)| !phone.starts_with(code)),
    };
    let id = call.header("x-reference-id");
    if account.is_taken(id) {
        return Err(error(409, "RESOURCE_ALREADY_EXIST", "Duplicated reference id"));
    }
    if is_unknown {
        let callbacks = account.fail_at_once(id, ask, Reason::UnknownPayer, call.now);
        account.unsent.extend(callbacks);
    } else {
        account.begin(&Manner::PROMPT, id.to_owned(), ask, call.now);
    }
    Ok((202, "".into()))
}
