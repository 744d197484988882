//! Making a Stripe Checkout Session, and ending one early.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::{Currency, Money},
    time::{DAY, MINUTE},
};

use super::{envelopes, found, objects};
use crate::{
    Account, Refusal, Start, Style,
    call::Call,
    formats::{Answer, Reply, either},
    index::hash,
    start::{
        Ask, Manner, Opens, Unanswered, Use, has_length, is_any, is_digits, is_email, is_web_url, positive,
    },
};

const CURRENCY: &str = "line_items[0][price_data][currency]";
const UNIT_AMOUNT: &str = "line_items[0][price_data][unit_amount]";
const NAME: &str = "line_items[0][price_data][product_data][name]";
const QUANTITY: &str = "line_items[0][quantity]";
const METADATA: &str = "metadata";
const INTENT_METADATA: &str = "payment_intent_data[metadata]";
/// Stripe writes the session's id in place of this in `success_url`.
const ID_PLACEHOLDER: &str = "{CHECKOUT_SESSION_ID}";

type Check = fn(&str) -> bool;

const NEEDED: &[(&str, Check)] = &[
    ("mode", |mode| mode == "payment"),
    ("success_url", is_web_url),
    (CURRENCY, |code| code.bytes().all(|byte| byte.is_ascii_lowercase())),
    (UNIT_AMOUNT, |text| is_digits(text, 1..=12)),
    (NAME, is_any),
    (QUANTITY, |text| is_digits(text, 1..=3)),
];
const OPTIONAL: &[(&str, Check)] = &[
    ("adaptive_pricing[enabled]", |flag| flag == "true" || flag == "false"),
    ("cancel_url", is_web_url),
    ("client_reference_id", |text| has_length(text, 1..=200)),
    ("customer_email", is_email),
    ("expires_at", |text| is_digits(text, 1..=11)),
    ("line_items[0][price_data][product_data][description]", is_any),
    ("locale", is_any),
    ("payment_intent_data[description]", is_any),
];

const SESSION: Manner = Manner {
    opens: Opens::WhenTried,
    unanswered: Unanswered::Closes,
    sale_id: Some(|serial| format!("pi_s{serial:x}")),
    adjust_sale: |sale| sale.style = Style::Hosted,
    events: expiry_events,
    ..Manner::PAGE
};

type Form = BTreeMap<String, String>;

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["v1", "checkout", "sessions"] => either(create(account, call)),
        ["v1", "checkout", "sessions", id, "expire"] => expire(account, call, id),
        _ => None,
    }
}

fn error(code: &str, param: &str) -> Reply {
    let message = format!("Invalid request: {param} ({code})");
    (
        400,
        json!({ "error": { "type": "invalid_request_error", "code": code, "param": param, "message": message } }),
    )
}

fn invalid(param: &str) -> Reply {
    error(if param.ends_with("_url") { "url_invalid" } else { "parameter_invalid" }, param)
}

/// The key of a parameter such as `metadata[key]`.
fn key_under<'a>(parent: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(parent)?.strip_prefix('[')?.strip_suffix(']')
}

fn check_parameters(form: &Form) -> Result<(), Reply> {
    if let Some((missing, _)) = NEEDED.iter().find(|(name, _)| !form.contains_key(*name)) {
        return Err(error("parameter_missing", missing));
    }
    for (name, value) in form {
        let key = key_under(METADATA, name).or(key_under(INTENT_METADATA, name));
        let is_good = match (key, NEEDED.iter().chain(OPTIONAL).find(|(known, _)| known == name)) {
            (Some(key), _) => {
                has_length(key, 1..=40) && !key.contains(['[', ']']) && has_length(value, 0..=500)
            }
            (None, Some((_, check))) => check(value),
            (None, None) => return Err(error("parameter_unknown", name)),
        };
        if !is_good {
            return Err(invalid(name));
        }
    }
    Ok(())
}

fn metadata(form: &Form, parent: &str) -> Result<Value, Reply> {
    let members = form.iter().filter_map(|(name, value)| Some((key_under(parent, name)?, value.as_str())));
    if members.clone().count() > 50 { Err(invalid(parent)) } else { Ok(members.collect()) }
}

fn total(form: &Form) -> Result<Money, Reply> {
    let currency: Currency = form[CURRENCY].parse().map_err(|_| invalid(CURRENCY))?;
    let number = |name: &str| form[name].parse::<u64>().map_err(|_| invalid(name));
    match number(UNIT_AMOUNT)? * number(QUANTITY)? {
        0 => Err(error("amount_too_small", UNIT_AMOUNT)),
        sum => {
            positive(&sum.to_string(), currency, objects::unit(currency)).ok_or_else(|| invalid(UNIT_AMOUNT))
        }
    }
}

fn read(form: &Form, now: Timestamp) -> Result<Ask<'_>, Reply> {
    check_parameters(form)?;
    let get = |name: &str| form.get(name).map(String::as_str);
    let expires_at = get("expires_at").and_then(|text| text.parse().ok()).unwrap_or((now + DAY).seconds());
    if !((now + MINUTE * 30).seconds()..=(now + DAY).seconds()).contains(&expires_at) {
        return Err(invalid("expires_at"));
    }
    let session = json!({
        "metadata": metadata(form, METADATA)?,
        "client_reference_id": get("client_reference_id"), "customer_email": get("customer_email"),
    });
    Ok(Ask {
        cancel_url: get("cancel_url"),
        expires_at: Some(Timestamp::from_seconds(expires_at)),
        echo: json!({ "session": session, "intent_metadata": metadata(form, INTENT_METADATA)? }),
        ..Ask::new(total(form)?, get("metadata[sika_attempt]").unwrap_or_default())
    })
}

fn create(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let form: Form = call.form_fields().map(|(name, value)| (name.into(), value.into())).collect();
    // Stripe can refuse a request before it looks at the key.
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid("customer_email")),
        Some(Refusal::Amount) => return Err(error("amount_too_small", UNIT_AMOUNT)),
        Some(Refusal::Unavailable) => return Err(invalid("payment_method_types")),
        None => {}
    }
    let (key, request) = (call.header("idempotency-key"), hash(&form));
    if key.len() > 255 {
        return Err(invalid("Idempotency-Key"));
    }
    match account.keys.check(key, request, call.now) {
        Use::First | Use::Expired => {}
        Use::Repeat(reply) => return Ok(reply),
        Use::Changed => {
            let message = "This key was first used with other parameters";
            return Err((400, json!({ "error": { "type": "idempotency_error", "message": message } })));
        }
    }
    let ask = read(&form, call.now)?;
    let id = account.fresh_id(|serial| format!("cs_s{serial:x}"), call.now);
    let success_url = form["success_url"].replace(ID_PLACEHOLDER, &id);
    account.begin(&SESSION, id.clone(), Ask { return_url: Some(&success_url), ..ask }, call.now);
    let session = account.start_named(&id).map(|start| objects::started_session(account, start));
    let reply = (200, session.unwrap_or_default());
    if !key.is_empty() {
        account.keys.keep(key, request, None, &reply, call.now);
    }
    Ok(reply)
}

fn expire(account: &mut Account, call: &Call<'_>, id: &str) -> Answer {
    let Some(place) = account.place_of_start(id) else { return found(None) };
    if !account.close_if_waiting(place, call.now) {
        let message = "Only a session that is open can be expired";
        return Some((400, json!({ "error": { "type": "invalid_request_error", "message": message } })));
    }
    found(Some(objects::started_session(account, &account.starts()[place])))
}

/// A session that runs out cancels its intent, if it has one.
fn expiry_events(account: &Account, start: &Start, now: Timestamp) -> Vec<Value> {
    if !start.is_closed {
        return Vec::new();
    }
    let mut announced = vec![("checkout.session.expired", objects::started_session(account, start))];
    let sale = start.sales.first().and_then(|id| account.sale(id));
    announced.extend(sale.map(|sale| ("payment_intent.canceled", objects::intent(account, sale))));
    envelopes(account, announced, &format!("{:x}x", start.terms.serial), now)
}
