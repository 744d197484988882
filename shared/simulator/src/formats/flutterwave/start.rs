//! Making a Flutterwave v3 payment link, and disabling one.

use serde_json::json;

use crate::{
    Account, Choice, Refusal, Start,
    call::Call,
    formats::{Answer, Reply, either},
    start::{Ask, Bad, Fields, Manner, Opens, Tries, Written, has_length, is_any, is_email, is_web_url},
};

/// From when `session_duration` runs is not published, so a link stays open until it is disabled.
const LINK: Manner = Manner {
    opens: Opens::WhenTried,
    tries: Tries::EachItsOwnSale,
    // Other sales have twelve digits at the most.
    sale_id: Some(|serial| (serial + 1_000_000_000_000).to_string()),
    return_query,
    ..Manner::PAGE
};

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["v3", "payments"] => either(create(account, call)),
        ["v3", "payments", "link", "disable"] => either(disable(account, call)),
        _ => None,
    }
}

fn error(message: &str) -> Reply {
    (400, json!({ "status": "error", "message": message, "data": null }))
}

fn invalid(Bad(field): Bad) -> Reply {
    error(&format!("{field} is missing or not valid"))
}

fn return_query(start: &Start) -> Vec<(&'static str, &str)> {
    let status = if start.choice == Some(Choice::Pays) { "successful" } else { "failed" };
    let mut query = vec![("status", status), ("tx_ref", &start.reference)];
    query.extend(start.sales.last().map(|id| ("transaction_id", id.as_str())));
    query
}

fn read(body: &Fields) -> Result<Ask<'_>, Bad> {
    let code = body.optional("currency", is_any)?.unwrap_or("NGN");
    let money = body.money("amount", Written::EitherWay, code.parse().map_err(|_| Bad("currency"))?)?;
    let minutes = body.get("configurations.session_duration");
    let is_within_a_day = minutes.as_u64().is_some_and(|minutes| (1..=1440).contains(&minutes));
    Bad("configurations.session_duration").unless(minutes.is_null() || is_within_a_day)?;
    let email = body.text("customer.email", |text| is_email(text) && has_length(text, 1..=100))?;
    let phone = body.optional("customer.phonenumber", is_any)?;
    let mut echo = body.picked(&["meta"]);
    echo["customer"] = json!({ "email": email, "phone_number": phone });
    Ok(Ask {
        phone: phone.map(|phone| phone.trim_start_matches('+').to_owned()),
        return_url: Some(body.text("redirect_url", is_web_url)?),
        echo,
        ..Ask::new(money, body.text("tx_ref", |text| has_length(text, 1..=100))?)
    })
}

/// A `tx_ref` that is in use is not refused, so a repeat makes a second link.
fn create(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(&body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("customer"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::Unavailable) => return Err(invalid(Bad("payment_options"))),
        None => {}
    }
    let id = account.fresh_id(|serial| format!("flwlnk-{serial:x}"), call.now);
    let start = account.begin(&LINK, id, ask, call.now);
    Ok((200, json!({ "status": "success", "message": "Hosted Link", "data": { "link": start.page } })))
}

fn disable(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let link = body.text("link", is_any).map_err(invalid)?.parse().ok();
    let place = link.and_then(|link| account.place_of_page(&link)).ok_or_else(|| invalid(Bad("link")))?;
    // Nothing says that paying a link ends it.
    if account.starts()[place].is_closed {
        return Err(error("Payment link is already inactive"));
    }
    account.close(place, call.now);
    Ok((200, json!({ "status": "success", "message": "Payment link disabled", "data": null })))
}
