//! Hubtel's Online Checkout.

use serde_json::{Value, json};
use sika_core::money::{Currency, Unit::Major};

use super::{merchant, own_id};
use crate::{
    Account, Reason, Refusal, Sale, Step, Terms,
    call::Call,
    formats::{Answer, Reply, either, number},
    start::{Ask, Bad, Fields, Manner, Opens, Written, is_any, is_email, is_web_url, is_word},
};

/// What the status check says before the payer has tried is not known. Here it knows nothing.
const CHECKOUT: Manner = Manner { opens: Opens::WhenTried, ..Manner::PAGE };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["items", "initiate"] = call.path[..] else { return None };
    either(initiate(account, call))
}

fn validation_error(field: &str, message: &str) -> Reply {
    let data = json!([{ "field": field, "errorMessage": message }]);
    (400, json!({ "responseCode": "4000", "status": "Error", "message": "Validation errors", "data": data }))
}

fn invalid(Bad(field): Bad) -> Reply {
    validation_error(field, &format!("{field} is not valid"))
}

fn checkout_id(terms: &Terms) -> String {
    format!("{:032x}", terms.serial)
}

fn read<'a>(account: &Account, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    body.text("merchantAccountNumber", |given| Some(given) == merchant(account).as_deref())?;
    body.text("description", |text| is_any(text) && !text.contains(['&', '*', '!', '%', '@']))?;
    body.optional("payeeEmail", is_email)?;
    let money = body.money("totalAmount", Written::AsNumber, Currency::GHS)?;
    let with_code = |phone: &str| match phone.strip_prefix('0') {
        Some(national) => format!("233{national}"),
        None => phone.trim_start_matches('+').to_owned(),
    };
    Ok(Ask {
        phone: body.optional("payeeMobileNumber", is_any)?.map(with_code),
        callback_url: Some(body.text("callbackUrl", is_web_url)?),
        return_url: Some(body.text("returnUrl", is_web_url)?),
        cancel_url: Some(body.text("cancellationUrl", is_web_url)?),
        ..Ask::new(money, body.text("clientReference", |text| is_word(text, 1..=32, "-_"))?)
    })
}

fn initiate(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(account, &body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("payeeMobileNumber"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("totalAmount"))),
        Some(Refusal::Unavailable) => {
            return Err((200, json!({ "responseCode": "0005", "message": "The partner cannot be reached" })));
        }
        None => {}
    }
    if account.is_taken(ask.reference) {
        return Err(validation_error("clientReference", "Duplicated client reference"));
    }
    let start = account.begin(&CHECKOUT, ask.reference.to_owned(), ask, call.now);
    let data = json!({
        "checkoutUrl": start.page, "checkoutDirectUrl": start.page, "checkoutId": checkout_id(&start.terms),
        "clientReference": start.id,
    });
    Ok((200, json!({ "responseCode": "0000", "status": "Success", "data": data })))
}

/// A checkout's callback, which is not shaped like that of other sales.
pub(super) fn callback(sale: &Sale, terms: &Terms, step: Step) -> Value {
    let (code, status, description) = match sale.reason() {
        _ if step.collects() => ("0000", "Success", "Approved"),
        Some(Reason::NoMoney) => ("2001", "Failed", "Insufficient funds in the wallet"),
        Some(Reason::Declined) => ("2001", "Failed", "The customer declined the payment"),
        _ => ("2001", "Failed", "FAILED"),
    };
    json!({ "ResponseCode": code, "Status": status, "Data": {
        "CheckoutId": checkout_id(terms), "SalesInvoiceId": own_id(sale), "ClientReference": sale.id, "Status": status,
        "Amount": number(sale.money, Major), "CustomerPhoneNumber": sale.phone, "Description": description,
        "PaymentDetails": { "MobileMoneyNumber": sale.phone, "PaymentType": "mobilemoney", "Channel": "mtn-gh" },
    }})
}
