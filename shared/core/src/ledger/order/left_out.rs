//! Why a payment that holds money adds nothing to its order.

use std::fmt::{self, Debug};

use crate::{Timestamp, money::Money};

/// Why a payment that holds money adds nothing to its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LeftOut {
    /// It is in another currency.
    OtherCurrency,
    /// It was made before the order's `payments_since`, or with none, over 24 hours before the order was registered.
    TooOld(Option<Timestamp>),
    /// The shop may not be told of it.
    Withheld,
    /// Nobody has said how much it is.
    NoAmount,
    /// A callback gives this lower amount.
    InQuestion(Money),
}

impl LeftOut {
    /// Whether it is probably the order's money, and counts once a person has looked.
    pub fn may_yet_count(self) -> bool {
        matches!(self, Self::Withheld | Self::NoAmount | Self::InQuestion(_))
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherCurrency => f.write_str("it is in another currency"),
            Self::TooOld(None) => {
                f.write_str("it was paid more than 24 hours before the order was registered")
            }
            Self::TooOld(Some(since)) => {
                write!(f, "it was paid before the order's payments_since, {}", since.to_the_second())
            }
            Self::Withheld => f.write_str("it is withheld"),
            Self::NoAmount => f.write_str("its amount is not known"),
            Self::InQuestion(said) => write!(f, "its amount is in question (a callback gives {said})"),
        }
    }
}
