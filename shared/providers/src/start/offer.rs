//! How a provider is put before a payer who is choosing.

/// What a payer can pay with at one provider, and what they must type first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The name by which people know it.
    pub brand: &'static str,
    /// What they pay with.
    pub means: Means,
    /// What it needs to know of them.
    pub fields: &'static [Field],
}

/// What a payer pays with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    /// The wallet that has the provider's own name.
    OwnWallet,
    /// A wallet on any of several networks.
    AnyWallet,
    /// A bank card.
    Card,
    /// Either, as they choose on the provider's page.
    CardOrWallet,
}

/// Something that a payer types or picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    /// Their mobile number.
    Phone,
    /// Its network, where the number does not tell.
    Network,
    /// Their e-mail address.
    Email,
}
