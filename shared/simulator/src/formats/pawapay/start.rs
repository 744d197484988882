//! pawaPay's deposit and payment page, and its guess at a number's network.

use serde_json::{Map, Value, json};
use sika_core::{
    money::{Currency, Money},
    time::MINUTE,
};

use super::{
    denial,
    markets::{MARKETS, Market},
};
use crate::{
    Account, Reason, Refusal,
    call::Call,
    formats::{Answer, Reply, default_currency, either},
    start::{
        Ask, Bad, Fields, Manner, Medium, Opens, Unanswered, Written, has_length, is_any, is_uuid_v4,
        is_web_url, is_word,
    },
};

const PHONE: &str = "payer.accountDetails.phoneNumber";
const PROVIDER: &str = "payer.accountDetails.provider";
const DEPOSIT_FIELDS: &[&str] = &[
    "depositId",
    "amount",
    "currency",
    "payer",
    "customerMessage",
    "clientReferenceId",
    "metadata",
    "preAuthorisationCode",
    "successfulUrl",
    "failedUrl",
];
const PAGE_FIELDS: &[&str] = &[
    "depositId",
    "returnUrl",
    "amountDetails",
    "phoneNumber",
    "country",
    "language",
    "reason",
    "customerMessage",
    "metadata",
];

/// A deposit that the payer approves on the network's own page.
const REDIRECTED: Manner = Manner { medium: Medium::Page, ..Manner::PROMPT };
const PAYMENT_PAGE: Manner = Manner { opens: Opens::WhenTried, unanswered: Unanswered::Closes, ..REDIRECTED };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let (handle, known): (fn(&mut Account, &Call<'_>, &Fields) -> _, _) = match call.path[..] {
        ["v2", "deposits"] => (deposit, DEPOSIT_FIELDS),
        ["v2", "paymentpage"] => (payment_page, PAGE_FIELDS),
        ["v2", "predict-provider"] => (|_, _, body| predict(body), &["phoneNumber"]),
        _ => return None,
    };
    denial(account, call)
        .or_else(|| either(fields(call, known).and_then(|body| handle(account, call, &body))))
}

fn rejected(status: u16, code: &str, message: &str) -> Reply {
    let reason = json!({ "failureCode": code, "failureMessage": message });
    (status, json!({ "status": "REJECTED", "failureReason": reason }))
}

/// A field of the wrong shape gives 400. A value that the network cannot take gives 200.
fn invalid(body: &Fields, Bad(field): Bad) -> Reply {
    let (status, code) = match field {
        _ if body.get(field).is_null() => (400, "MISSING_PARAMETER"),
        _ if !body.get(field).is_string() => (400, "INVALID_PARAMETER"),
        "amount" | "amountDetails.amount" => (200, "INVALID_AMOUNT"),
        "currency" | "amountDetails.currency" => (200, "INVALID_CURRENCY"),
        PHONE | "phoneNumber" => (200, "INVALID_PHONE_NUMBER"),
        PROVIDER => (200, "INVALID_PROVIDER"),
        _ => (400, "INVALID_PARAMETER"),
    };
    rejected(status, code, &format!("Check the parameter '{field}'"))
}

fn refused(refusal: Refusal) -> Reply {
    match refusal {
        Refusal::UnknownPayer => rejected(200, "INVALID_PHONE_NUMBER", "The number is not valid"),
        Refusal::Amount => {
            rejected(200, "AMOUNT_OUT_OF_BOUNDS", "The amount is outside the provider's limits")
        }
        Refusal::Unavailable => rejected(200, "PROVIDER_TEMPORARILY_UNAVAILABLE", "The provider is down"),
    }
}

fn fields(call: &Call<'_>, known: &[&str]) -> Result<Fields, Reply> {
    let body = Fields::of(call).map_err(|_| rejected(400, "INVALID_INPUT", "The body is not JSON"))?;
    let mut names = body.0.as_object().into_iter().flat_map(Map::keys);
    if let Some(name) = names.find(|name| !known.contains(&name.as_str())) {
        return Err(rejected(400, "UNSUPPORTED_PARAMETER", &format!("Remove the parameter '{name}'")));
    }
    Ok(body)
}

fn predict(body: &Fields) -> Result<Reply, Reply> {
    let typed = body.text("phoneNumber", is_any).map_err(|bad| invalid(body, bad))?;
    let phone: String = typed.chars().filter(char::is_ascii_digit).collect();
    let market = MARKETS.iter().find(|market| market.has_number(&phone));
    let market = market.ok_or_else(|| invalid(body, Bad("phoneNumber")))?;
    Ok((200, json!({ "country": market.country, "provider": market.providers[0], "phoneNumber": phone })))
}

fn money(body: &Fields, market: &Market, amount: &'static str, currency: &'static str) -> Result<Money, Bad> {
    body.text(currency, |code| market.currencies.contains(&code))?;
    body.text(amount, |text| text.len() <= 23 && !(text.contains('.') && text.ends_with('0')))?;
    body.money(amount, Written::AsText, body.currency(currency)?)
}

/// Checks the fields that both calls have, and gives those that are shown again. Metadata comes as a list of objects
/// with one member each, and is shown as one object.
fn echo(body: &Fields) -> Result<Value, Bad> {
    body.text("depositId", is_uuid_v4)?;
    body.optional("customerMessage", |text| is_word(text, 4..=22, " "))?;
    let mut echo = body.picked(&["customerMessage", "clientReferenceId"]);
    if !body.get("metadata").is_null() {
        for item in body.get("metadata").as_array().filter(|list| list.len() <= 10).ok_or(Bad("metadata"))? {
            let members = item.as_object().into_iter().flatten().filter(|(name, _)| *name != "isPII");
            let [(name, value @ Value::String(_))] = members.collect::<Vec<_>>()[..] else {
                return Err(Bad("metadata"));
            };
            echo["metadata"][name] = value.clone();
        }
    }
    Ok(echo)
}

fn read_deposit(body: &Fields) -> Result<(Ask<'_>, &'static Manner), Bad> {
    let echo = echo(body)?;
    body.text("payer.type", |kind| kind == "MMO")?;
    let provider = body.text(PROVIDER, is_any)?;
    let market = MARKETS.iter().find(|market| market.providers.contains(&provider)).ok_or(Bad(PROVIDER))?;
    let phone = body.text(PHONE, |phone| market.has_number(phone))?;
    if provider == "ORANGE_BFA" {
        body.text("preAuthorisationCode", is_any)?;
    }
    let is_redirected = provider.starts_with("WAVE_");
    let url = |field| match is_redirected {
        true => body.text(field, is_web_url).map(Some),
        false => body.optional(field, is_web_url),
    };
    let reference = body.optional("clientReferenceId", is_any)?.unwrap_or(body.text("depositId", is_any)?);
    let ask = Ask {
        phone: Some(phone.to_owned()),
        return_url: url("successfulUrl")?,
        cancel_url: url("failedUrl")?,
        echo,
        ..Ask::new(money(body, market, "amount", "currency")?, reference)
    };
    Ok((ask, if is_redirected { &REDIRECTED } else { &Manner::PROMPT }))
}

fn duplicate(id: &str) -> Reply {
    (200, json!({ "depositId": id, "status": "DUPLICATE_IGNORED" }))
}

fn deposit(account: &mut Account, call: &Call<'_>, body: &Fields) -> Result<Reply, Reply> {
    let (ask, manner) = read_deposit(body).map_err(|bad| invalid(body, bad))?;
    let id = body.get("depositId").as_str().unwrap_or_default();
    match account.next_refusal.take() {
        Some(refusal @ (Refusal::Amount | Refusal::Unavailable)) => return Err(refused(refusal)),
        _ if account.is_taken(id) => return Ok(duplicate(id)),
        Some(Refusal::UnknownPayer) => {
            let callbacks = account.fail_at_once(id, ask, Reason::UnknownPayer, call.now);
            account.unsent.extend(callbacks);
        }
        None => _ = account.begin(manner, id.to_owned(), ask, call.now),
    }
    let next_step = if manner.medium == Medium::Page { "GET_AUTH_URL" } else { "FINAL_STATUS" };
    let created = call.now.to_the_second();
    Ok((200, json!({ "depositId": id, "status": "ACCEPTED", "nextStep": next_step, "created": created })))
}

fn read_page<'a>(call: &Call<'_>, body: &'a Fields, usual: Currency) -> Result<Ask<'a>, Bad> {
    let echo = echo(body)?;
    body.optional("reason", |text| has_length(text, 1..=50))?;
    body.optional("language", |language| ["EN", "FR"].contains(&language))?;
    let country = body.optional("country", |code| MARKETS.iter().any(|market| market.country == code))?;
    let mut markets = MARKETS.iter().filter(|market| country.is_none_or(|code| code == market.country));
    let phone =
        body.optional("phoneNumber", |phone| markets.clone().any(|market| market.has_number(phone)))?;
    let money = if body.get("amountDetails").is_null() {
        // The payer then chooses the amount, and this one gives very little.
        Money { minor: usual.whole_unit_minor(), currency: usual }
    } else {
        let market = country.and(markets.next()).ok_or(Bad("country"))?;
        money(body, market, "amountDetails.amount", "amountDetails.currency")?
    };
    Ok(Ask {
        phone: phone.map(str::to_owned),
        return_url: Some(body.text("returnUrl", is_web_url)?),
        expires_at: Some(call.now + MINUTE * 15),
        echo,
        ..Ask::new(money, body.text("depositId", is_any)?)
    })
}

fn payment_page(account: &mut Account, call: &Call<'_>, body: &Fields) -> Result<Reply, Reply> {
    let ask = read_page(call, body, default_currency(&account.source)).map_err(|bad| invalid(body, bad))?;
    if let Some(refusal) = account.next_refusal.take() {
        return Err(refused(refusal));
    }
    if account.is_taken(ask.reference) {
        return Ok(duplicate(ask.reference));
    }
    let start = account.begin(&PAYMENT_PAGE, ask.reference.to_owned(), ask, call.now);
    Ok((200, json!({ "redirectUrl": start.page })))
}
