//! M-Pesa Kenya, through Safaricom's Daraja API. A source takes either STK pushes or C2B payments.

mod c2b;
mod daraja;
mod pull;
mod push;
mod query;
mod search;
mod stk;
mod zone;

use std::sync::Arc;

use serde::Deserialize;
use sika_core::{Mode, text};

use crate::{
    account::Credential,
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_number, read_settings},
};

pub(crate) const KIND: Kind = Kind {
    name: "mpesa",
    settings: &["shortcode", "payments", "till"],
    configure,
    credentials: &[Credential::ApiUser, Credential::ApiKey, Credential::Passkey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    // Safaricom can refuse a URL that holds "mpesa".
    starter_name: "daraja",
    starter_settings: "shortcode = \"174379\"  # the sandbox's; your paybill or store number when live\n\
        payments = \"stk\"  # or \"c2b\", to see payments that customers start; it cannot change later\n\
                       # till = \"\"  # for Buy Goods: the till number, while shortcode is its store number\n",
};

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    payments: Payments,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Payments {
    #[default]
    Stk,
    C2b,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let shortcode =
        read_number(own, "shortcode")?.ok_or("shortcode is missing; it is your paybill or store number")?;
    if !text::is_digits(&shortcode) {
        return Err("shortcode is made of digits, such as \"174379\"".into());
    }
    let till = read_number(own, "till")?;
    if till.as_deref().is_some_and(|till| !text::is_digits(till)) {
        return Err("till is made of digits; it is the number that customers type for Buy Goods".into());
    }
    let payments = read_settings::<Settings>(own)?.payments;
    let push = push::Push { shortcode, till, payments };
    Ok(match payments {
        Payments::Stk => Arc::new(stk::Stk { push }),
        Payments::C2b => Arc::new(c2b::C2b { push }),
    })
}
