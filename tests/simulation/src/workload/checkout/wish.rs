//! What the shop asks Sika for, in the words that each provider needs.

use fastrand::Rng;
use serde_json::{Value, json};
use sika_core::{Reference, SourceName, money::Money};
use sika_simulator::{Feature, Format, Payer};

/// A customer's number for each currency, and the network of their wallet. Wave's is paid on a page.
const WALLETS: [(&str, &str, &str); 7] = [
    ("GHS", "+233240000001", "mtn"),
    ("KES", "+254712000001", "mpesa"),
    ("UGX", "+256772000001", "mtn"),
    ("ZMW", "+260962000001", "mtn"),
    ("XAF", "+237672000001", "mtn"),
    ("XOF", "+2250502000001", "mtn"),
    ("XOF", "+2250702000001", "wave"),
];
/// The providers that prompt a customer whose number they are given, and otherwise make a page.
const PROMPT_OR_PAGE: [&str; 2] = ["webrabbit", "pawapay"];

/// The request for an order's money. Each of its keys is sent with the same body.
pub(in crate::workload) struct Wish {
    pub reference: Reference,
    pub source: SourceName,
    pub format: &'static Format,
    pub body: Value,
}

impl Wish {
    /// Whether Sika can start a payment of `price` at a provider of this format.
    pub fn is_possible(format: &Format, price: Money) -> bool {
        // Flutterwave v4 charges only wallets, and has none in Nigeria.
        !format.has(Feature::NoApi) && (format.provider, price.currency.code()) != ("flutterwave-v4", "NGN")
    }

    /// A request for what is due on an order of `amount`, or for the `price` if that is less.
    pub fn new(
        reference: Reference,
        (source, format): (SourceName, &'static Format),
        (amount, price): (Money, Money),
        random: &mut Rng,
    ) -> Self {
        let mut body = json!({
            "reference": reference, "source": source, "email": Payer::Customer.email(), "return_url": "https://shop.example/thanks",
        });
        // Where the provider gives no amount, only this can tell a repeat after a restore what was first asked for.
        if format.has(Feature::NoAmounts) || (price.minor < amount.minor && random.bool()) {
            body["amount_minor"] = price.minor.min(amount.minor).into();
        }
        let code = price.currency.code();
        // A page needs a country, which a currency of several countries does not give.
        let wants_page = PROMPT_OR_PAGE.contains(&format.provider) && code != "XOF" && random.bool();
        let wallets = Vec::from_iter(WALLETS.into_iter().filter(|(currency, ..)| *currency == code));
        if let Some((_, phone, network)) = random.choice(wallets).filter(|_| !wants_page) {
            body["phone"] = phone.into();
            if network == "wave" || random.bool() {
                body["network"] = network.into();
            }
        }
        Self { reference, source, format, body }
    }
}
