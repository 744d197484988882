//! An STK push. Safaricom makes its id and takes no key, so it is never sent twice, and after a lost answer only its
//! callback can name it.

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::{
    TransactionId,
    attempt::{Cause, Unfit},
    json::Object,
    ledger::attempt::{Outlook, Plan, Repeat, Sent, Taken},
    money::Unit,
    observation::Outcome,
};

use super::{
    Payments,
    daraja::{self, error_code, item, local_time, stk_callback},
    pull::read_receipt,
    query,
};
use crate::{
    Api, CallError, Charge, Credential, Field, Means, Offer, Starter,
    api::error_body,
    source::Source,
    start::{callback_base, cause_in, credential, refusal, unclear},
};

const MOST_SHILLINGS: i64 = 250_000;
const ERROR_FIELDS: &[&str] = &["errorCode", "errorMessage", "ResponseCode", "ResponseDescription"];

/// The pushes of one shortcode.
#[derive(Debug)]
pub(super) struct Push {
    /// The paybill, or the store that the till belongs to.
    pub shortcode: String,
    pub till: Option<String>,
    pub payments: Payments,
}

impl Push {
    /// What a push and a question about one both begin with.
    pub fn signed_body(&self, api: &Api<'_>) -> Value {
        let timestamp = local_time(api.caller.now()).replace(['-', ' ', ':'], "");
        let password = format!("{}{}{timestamp}", self.shortcode, api.credential(Credential::Passkey));
        json!({ "BusinessShortCode": self.shortcode, "Password": STANDARD.encode(password), "Timestamp": timestamp })
    }

    fn fields(&self, charge: &Charge<'_>) -> Result<[(&'static str, String); 8], Unfit> {
        let phone = charge.phone_in("254")?;
        if !phone.rest.starts_with(['7', '1']) {
            return Err(Unfit::new("phone", "an M-Pesa number begins with 07 or 01"));
        }
        if charge.amount.minor > MOST_SHILLINGS * charge.amount.currency.whole_unit_minor() {
            return Err(Unfit::new("amount", "M-Pesa moves at most KES 250000 at once; ask for it in parts"));
        }
        let (kind, payee) = match &self.till {
            Some(till) => ("CustomerBuyGoodsOnline", till),
            None => ("CustomerPayBillOnline", &self.shortcode),
        };
        Ok([
            ("TransactionType", kind.into()),
            ("Amount", charge.amount.written_in(Unit::Major)),
            ("PartyA", phone.digits()),
            ("PartyB", payee.clone()),
            ("PhoneNumber", phone.digits()),
            ("CallBackURL", charge.secret_callback_url()?),
            ("AccountReference", charge.tag.account_number().as_str().into()),
            ("TransactionDesc", charge.words(13)),
        ])
    }

    /// At a `c2b` source a push is no payment, so its id only serves to ask about it.
    fn taken(&self, id: TransactionId) -> Taken {
        match self.payments {
            Payments::Stk => Taken::payment(id),
            Payments::C2b => Taken::open(Some(id.to_string())),
        }
    }
}

#[async_trait]
impl Starter for Push {
    fn offer(&self) -> Offer {
        Offer { brand: "M-Pesa", means: Means::OwnWallet, fields: &[Field::Phone] }
    }

    fn sends_callback_url(&self) -> bool {
        true
    }

    fn check_setup(&self, source: &Source, origin: &str) -> Result<(), Unfit> {
        credential(source, Credential::Passkey)?;
        callback_base(source, origin).map(drop)
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        self.fields(charge)?;
        let plan = Plan::prompt(Repeat::Never);
        Ok(if self.payments == Payments::C2b { plan.awaiting_row() } else { plan })
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let mut body = self.signed_body(api);
        for (name, value) in self.fields(charge)? {
            body[name] = value.into();
        }
        let response = daraja::post(api, &["mpesa", "stkpush", "v1", "processrequest"], &body).await?;
        let message = error_body(&response).word("errorMessage");
        let cause = match error_code(&response).as_str() {
            "0" if response.is_success() => {
                return Ok(self.taken(api.body(&response)?.need_id("CheckoutRequestID")?).into());
            }
            "500.001.1001" if message.contains("lock") => Cause::PayerBusy,
            "400.002.02" => cause_in(&message),
            "404.001.01" | "405.001" => Cause::ShopSetup,
            _ => return Err(unclear(api, &response, ERROR_FIELDS)),
        };
        Ok(refusal(cause, &response, ERROR_FIELDS))
    }

    async fn find(
        &self,
        api: &Api<'_>,
        _: &Charge<'_>,
        handle: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        let id = handle.and_then(|handle| handle.parse().ok()).ok_or(CallError::Unsupported)?;
        // "No record" is also the answer for a push that is very new.
        let facts = query::ask(api, self, id).await?.map(|found| found.facts).unwrap_or_default();
        let outlook = match facts.outcome {
            Some(Outcome::Approved) => Outlook::Paid,
            Some(Outcome::Failed) => {
                let cause = facts.reason_code.map_or(Cause::Other, Cause::of);
                Outlook::Failed(cause.saying(facts.reason.as_deref().unwrap_or_default()))
            }
            _ => Outlook::Open,
        };
        Ok(Some(Taken { outlook, ..Default::default() }))
    }

    fn read_callback(&self, body: &[u8]) -> Option<Taken> {
        let callback = stk_callback(&Object::parse(body).ok()?)?;
        let receipt =
            item(&callback, "MpesaReceiptNumber").and_then(|item| read_receipt(&item, "Value").ok());
        let taken = self.taken(callback.need_id("CheckoutRequestID").ok()?);
        Some(Taken { receipt: receipt.filter(|_| self.payments == Payments::C2b), ..taken })
    }
}
