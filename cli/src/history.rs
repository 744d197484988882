//! Joining new settings to a ledger that may have been used before, for `sika deploy` and `sika dev` alike.

use anyhow::{Error, Result, anyhow};
use sika_aws::now;
use sika_engine::census::{self, CensusError};
use sika_runtime::DynamoStore;
use sika_settings::{Config, ConfigError, History, Saved, Settings};

/// The table that the settings are for.
pub enum Ledger {
    /// It does not exist yet, or cannot be read yet.
    New,
    /// It has been running under the stored settings.
    InUse(DynamoStore),
    /// An earlier stack left it, or it was restored, so the stored settings may not know all of its sources.
    TakenOver(DynamoStore),
}

/// What is known of the sources that a ledger has had.
pub struct Past {
    history: History,
    /// How to get another ledger, for settings that do not fit this one.
    way_out: &'static str,
}

impl Past {
    /// From the `saved` settings, and from the payments where those cannot tell. Refuses a `config` of the other mode.
    pub async fn recall(
        ledger: Ledger,
        saved: Option<Saved>,
        config: &Config,
        way_out: &'static str,
    ) -> Result<Self> {
        let (earlier, history) = saved.map_or((None, None), |saved| (Some(saved.config), saved.history));
        let uncounted = match ledger {
            Ledger::New => None,
            Ledger::InUse(store) => history.is_none().then_some(store),
            Ledger::TakenOver(store) => Some(store),
        };
        let mut past = Self { history: history.unwrap_or_default(), way_out };
        if let Some(earlier) = &earlier {
            config.check_mode(earlier.mode).map_err(|error| past.misfit(error))?;
        }
        if let Some(store) = uncounted {
            match census::take(&store, config, earlier.as_ref(), now()).await {
                Ok(counted) => past.history.add(&counted),
                Err(CensusError::Misfit(error)) => return Err(past.misfit(error)),
                Err(CensusError::Port(error)) => return Err(error.into()),
            }
        }
        Ok(past)
    }

    /// `settings` with their history, in which a source that is new starts now.
    pub fn admit(&self, settings: &Settings) -> Result<Settings> {
        settings.clone().with_history(self.history.clone(), now()).map_err(|error| {
            anyhow!("{error}; undo that change, give the source a new name, or {}", self.way_out)
        })
    }

    fn misfit(&self, error: ConfigError) -> Error {
        anyhow!("{error}; undo that change, or {}", self.way_out)
    }
}
