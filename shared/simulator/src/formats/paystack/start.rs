//! Paystack's hosted checkout.

use serde_json::json;
use sika_core::money::{Currency, Unit};

use crate::{
    Account, Refusal,
    call::Call,
    formats::{Answer, Reply, default_currency, either},
    start::{Ask, Bad, Fields, Manner, is_email, is_web_url, is_word, positive},
};

const CURRENCIES: [&str; 6] = ["GHS", "KES", "NGN", "USD", "XOF", "ZAR"];
/// The longest that is known to work.
const LONGEST_REFERENCE: usize = 40;

const CHECKOUT: Manner = Manner { return_query: |start| vec![("reference", &start.id)], ..Manner::PAGE };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["transaction", "initialize"] = call.path[..] else { return None };
    either(initialize(account, call))
}

fn error(code: &str, message: &str) -> Reply {
    (400, json!({ "status": false, "message": message, "type": "validation_error", "code": code }))
}

fn invalid(Bad(field): Bad) -> Reply {
    match field {
        "amount" => error("invalid_amount", "Invalid Amount Sent"),
        "currency" => error("unsupported_currency", "Currency not supported by merchant"),
        _ => error("invalid_params", &format!("Invalid {field} passed")),
    }
}

fn read(body: &Fields, usual: Currency) -> Result<Ask<'_>, Bad> {
    let currency = match body.optional("currency", |code| CURRENCIES.contains(&code))? {
        Some(_) => body.currency("currency")?,
        None => usual,
    };
    let hundredths = body.get("amount").as_u64().ok_or(Bad("amount"))?;
    let money = positive(&hundredths.to_string(), currency, Unit::Hundredths).ok_or(Bad("amount"))?;
    let reference = body.optional("reference", |text| is_word(text, 1..=LONGEST_REFERENCE, "-.="))?;
    let mut echo = body.picked(&["metadata"]);
    echo["customer"] = json!({ "email": body.text("email", is_email)? });
    Ok(Ask {
        return_url: body.optional("callback_url", is_web_url)?,
        echo,
        ..Ask::new(money, reference.unwrap_or_default())
    })
}

fn initialize(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(&body, default_currency(&account.source)).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("email"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::Unavailable) => return Err(invalid(Bad("channels"))),
        None => {}
    }
    let id = match ask.reference {
        "" => account.fresh_id(|serial| format!("T{serial}"), call.now),
        used if account.is_taken(used) => {
            return Err(error("duplicate_reference", "Duplicate Transaction Reference"));
        }
        reference => reference.to_owned(),
    };
    let start = account.begin(&CHECKOUT, id, ask, call.now);
    let access_code = format!("{:x}", start.terms.serial);
    let data = json!({ "authorization_url": start.page, "access_code": access_code, "reference": start.id });
    Ok((200, json!({ "status": true, "message": "Authorization URL created", "data": data })))
}
