//! Mobile-money networks, by the names that people use and by the first digits of their numbers.

use sika_core::text;

use super::Phone;

/// One network, under its present name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "each is a name")]
pub enum Network {
    Mtn,
    Telecel,
    AirtelTigo,
    GMoney,
    Mpesa,
    Airtel,
    Vodacom,
    Tigo,
    Halopesa,
    Tnm,
    Zamtel,
    Orange,
    Moov,
    Wave,
    Free,
    Expresso,
}

/// A calling code, a network, and how the numbers begin that were first given to it. A number that has moved to another
/// network keeps its digits, so the shop's word goes first.
const RANGES: &[(&str, Network, &[&str])] = &[
    ("233", Network::Mtn, &["24", "25", "53", "54", "55", "59"]),
    ("233", Network::Telecel, &["20", "50"]),
    ("233", Network::AirtelTigo, &["26", "27", "56", "57"]),
    (
        "254",
        Network::Mpesa,
        &[
            "11", "70", "71", "72", "740", "741", "742", "743", "745", "746", "748", "757", "758", "759",
            "768", "769", "79",
        ],
    ),
    ("254", Network::Airtel, &["10", "73", "750", "751", "752", "753", "754", "755", "756", "762", "78"]),
    ("256", Network::Mtn, &["76", "77", "78", "79"]),
    ("256", Network::Airtel, &["70", "74", "75"]),
    ("250", Network::Mtn, &["78", "79"]),
    ("250", Network::Airtel, &["72", "73"]),
    ("255", Network::Vodacom, &["74", "75", "76"]),
    ("255", Network::Airtel, &["68", "69", "78"]),
    ("255", Network::Tigo, &["65", "67", "71"]),
    ("255", Network::Halopesa, &["61", "62"]),
    ("265", Network::Airtel, &["9"]),
    ("265", Network::Tnm, &["8"]),
    ("237", Network::Mtn, &["650", "651", "652", "653", "654", "67"]),
    ("237", Network::Orange, &["655", "656", "657", "658", "659", "69"]),
    ("225", Network::Moov, &["01"]),
    ("225", Network::Mtn, &["05"]),
    ("225", Network::Orange, &["07"]),
    ("221", Network::Orange, &["77", "78"]),
    ("221", Network::Free, &["76"]),
    ("221", Network::Expresso, &["70"]),
];

impl Network {
    /// The one that people call `name`. The error lists those there are.
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        match text::plain_form(name).as_str() {
            "momo" | "mtnmomo" => Ok(Self::Mtn),
            "vodafone" => Ok(Self::Telecel),
            "at" => Ok(Self::AirtelTigo),
            "safaricom" => Ok(Self::Mpesa),
            "mobicash" => Ok(Self::Moov),
            "freemoney" => Ok(Self::Free),
            "emoney" => Ok(Self::Expresso),
            word => text::variant(word),
        }
    }

    /// Its name as its customers see it written.
    pub fn brand(self) -> &'static str {
        match self {
            Self::Mtn => "MTN",
            Self::Telecel => "Telecel",
            Self::AirtelTigo => "AirtelTigo",
            Self::GMoney => "G-Money",
            Self::Mpesa => "M-Pesa",
            Self::Airtel => "Airtel",
            Self::Vodacom => "Vodacom",
            Self::Tigo => "Tigo",
            Self::Halopesa => "HaloPesa",
            Self::Tnm => "TNM",
            Self::Zamtel => "Zamtel",
            Self::Orange => "Orange",
            Self::Moov => "Moov",
            Self::Wave => "Wave",
            Self::Free => "Free",
            Self::Expresso => "Expresso",
        }
    }

    /// Those that are known to have numbers with this `calling_code`.
    pub(crate) fn all_with(calling_code: &str) -> Vec<Self> {
        RANGES.iter().filter(|(code, ..)| *code == calling_code).map(|&(_, network, _)| network).collect()
    }

    /// The one that `phone` is probably on.
    pub(crate) fn of(phone: Phone<'_>) -> Option<Self> {
        let has_it = |starts: &[&str]| starts.iter().any(|start| phone.rest.starts_with(start));
        RANGES
            .iter()
            .find(|(code, _, starts)| *code == phone.code && has_it(starts))
            .map(|&(_, network, _)| network)
    }
}
