//! The providers. Each module turns one provider's formats into what the payment rules read.
//!
//! Nothing here does I/O or reads a clock: a module reaches its API through the [`Caller`] that it is handed.

mod account;
mod api;
mod kind;
mod provider;
mod rows;
mod source;
#[cfg(test)]
mod summary;

mod flutterwave;
pub mod generic;
mod hubtel;
mod mtn_momo;
mod paystack;
pub mod stripe;
mod wave;
mod webrabbit;

pub use account::{Account, Credential, variable};
pub use api::{Api, CallError, Caller};
pub use kind::{Kind, OwnSettings, WebhookSecret, read_settings};
pub use provider::{
    Callbacks, Depth, Found, List, Pace, Page, Profile, Provider, Query, SignedWebhooks, Webhooks,
};
pub use source::{Source, SourceConfig};

/// Every provider.
pub const ALL: &[&Kind] = &[
    &webrabbit::KIND,
    &mtn_momo::KIND,
    &wave::KIND,
    &paystack::KIND,
    &stripe::KIND,
    &hubtel::KIND,
    &flutterwave::KIND,
    &generic::KIND,
];

/// The provider called `name`. The error lists those there are.
pub fn named(name: &str) -> Result<&'static Kind, String> {
    ALL.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
        let names: Vec<String> = ALL.iter().map(|kind| format!("`{kind}`")).collect();
        format!("unknown variant `{name}`, expected one of {}", names.join(", "))
    })
}
