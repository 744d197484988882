//! Which sources a ledger was used with, where no stored history tells.

use std::{collections::BTreeMap, time::Duration};

use sika_core::{Key, ProviderName, SourceName, Timestamp, ledger::Index, time::Window};
use sika_settings::{Config, ConfigError, KnownSource, KnownSources};

use crate::ports::{PortError, Range, Table};

/// Providers resend a webhook for up to this long, so a payment made this much before the first stored one may
/// still be news to the shop.
const START_BEFORE_FIRST_PAYMENT: Duration = Duration::from_secs(72 * 3600);
const PAGE: usize = 1000;

/// Why a census gave no history.
#[derive(Debug, thiserror::Error)]
pub enum CensusError {
    /// The table could not be read.
    #[error(transparent)]
    Port(#[from] PortError),
    /// The settings do not fit the stored payments.
    #[error(transparent)]
    Misfit(#[from] ConfigError),
}

/// One source's payments.
struct Span {
    first_at: Timestamp,
    first: Key,
    last: Key,
}

/// The history of the ledger in `store`, which is about to run under `config`, and last ran under `earlier`.
///
/// It reads the whole index of payments, so the caller stores the result.
pub async fn take(
    store: &dyn Table,
    config: &Config,
    earlier: Option<&Config>,
    now: Timestamp,
) -> Result<KnownSources, CensusError> {
    let mut history = KnownSources::default();
    let mut remember = |name: &SourceName, provider: Option<ProviderName>, first_at: Timestamp| {
        if let Some(provider) = provider {
            let default_start = first_at - START_BEFORE_FIRST_PAYMENT;
            history.remember(name.clone(), KnownSource { provider, default_start, fixed_value: None });
        }
    };
    for (name, span) in spans(store).await? {
        let mut keys = vec![span.last, span.first];
        keys.dedup();
        let payment = store.get_many(&keys).await?.into_iter().flatten().next().map(|s| s.value.payment());
        if let Some(payment) = &payment {
            config.check_mode(payment.mode)?;
        }
        // Format 1 let a name change its provider. The one in use last keeps it.
        let provider = earlier
            .and_then(|earlier| provider_in(earlier, &name))
            .or(payment.map(|payment| payment.provider))
            .or_else(|| provider_in(config, &name));
        remember(&name, provider, span.first_at);
    }
    if let Some(earlier) = earlier {
        // A source that is in use and has no payment yet may have its first one waiting in a queue.
        for name in earlier.sources.keys() {
            remember(name, provider_in(earlier, name), now);
        }
    }
    Ok(history)
}

/// The sources that have a payment in `store`. It reads the whole index of payments.
pub async fn sources_with_payments(store: &dyn Table) -> Result<Vec<SourceName>, PortError> {
    Ok(spans(store).await?.into_keys().collect())
}

fn provider_in(config: &Config, name: &SourceName) -> Option<ProviderName> {
    config.sources.get(name)?.provider.parse().ok()
}

async fn spans(store: &dyn Table) -> Result<BTreeMap<SourceName, Span>, PortError> {
    let mut spans: BTreeMap<SourceName, Span> = BTreeMap::new();
    let mut range = Range { limit: PAGE, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
    loop {
        let entries = store.query(&range).await?;
        for entry in entries.iter().filter(|entry| !entry.key.source.is_by_hand()) {
            let key = &entry.key;
            spans
                .entry(key.source.clone())
                .and_modify(|span| span.last = key.clone())
                .or_insert_with(|| Span { first_at: entry.at, first: key.clone(), last: key.clone() });
        }
        if entries.len() < PAGE {
            return Ok(spans);
        }
        range.after = entries.last().cloned();
    }
}
