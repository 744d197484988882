//! The providers. Each module turns one provider's formats into what the payment rules read.
//!
//! Nothing here does I/O or reads a clock: a module reaches its API through the [`Caller`] that it is handed.

mod account;
mod api;
mod kind;
mod paging;
mod profile;
mod provider;
mod rows;
mod source;
mod start;
#[cfg(test)]
mod summary;
mod webhooks;

pub use account::{Account, Credential, variable};
pub use api::{Api, CallError, Caller};
pub use kind::{Kind, OwnSettings, WebhookSecret, read_settings};
pub use profile::{List, Pace, Profile};
pub use provider::{Depth, Found, Page, Provider, Query};
pub use source::{Source, SourceConfig};
pub use start::{Charge, Counter, Field, Means, Network, Offer, Starter};
pub use webhooks::{CallbackClaim, Callbacks, OtherKind, SignedWebhooks, UrlFit, Webhooks};

/// The one list of providers. It hands their modules' names to the macro `$then`, here and in the simulator.
#[macro_export]
macro_rules! with_providers {
    ($then:ident) => {
        $then! {
            webrabbit,
            mtn_momo,
            wave,
            paystack,
            stripe,
            hubtel,
            flutterwave,
            flutterwave_v4,
            mpesa,
            pawapay,
            orange_money,
            airtel_money,
            generic,
        }
    };
}

macro_rules! declare {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// Every provider.
        pub const ALL: &[&Kind] = &[$(&$module::KIND),*];
    };
}

with_providers!(declare);

/// The provider called `name`. The error lists those there are.
pub fn named(name: &str) -> Result<&'static Kind, String> {
    ALL.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
        let names: Vec<String> = ALL.iter().map(|kind| format!("`{kind}`")).collect();
        format!("{} is not known; use {}", sika_core::text::quoted(name), names.join(", "))
    })
}
