//! Joining new settings to a ledger that may have been used before, for `sika deploy` and `sika dev` alike.

use anyhow::{Error, Result, anyhow};
use sika_aws::now;
use sika_engine::upkeep::census::{self, CensusError};
use sika_runtime::DynamoStore;
use sika_settings::{Config, ConfigError, KnownSources, Saved, Settings};

use super::accounts::Accounts;

/// How to get another ledger in `sika dev`.
pub const ANOTHER_FOLDER: &str = "give another folder with --data";
/// How to get another ledger on AWS.
pub const ANOTHER_STACK: &str = "deploy to another --stack";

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
    history: KnownSources,
    accounts: Accounts,
    /// How to get another ledger, for settings that do not fit this one.
    way_out: &'static str,
}

impl Past {
    /// From the `saved` settings, and from the payments where those cannot tell. Refuses `settings` of the other
    /// mode, and those in which an account that has payments has another name.
    pub async fn recall(
        ledger: Ledger,
        saved: Option<Saved>,
        settings: &Settings,
        way_out: &'static str,
    ) -> Result<Self> {
        let (config, accounts) = (&settings.config, Accounts::recall(saved.as_ref())?);
        let (earlier, history) = saved.map_or((None, None), |saved| (Some(saved.config), saved.history));
        let uncounted = match &ledger {
            Ledger::New => None,
            Ledger::InUse(store) => history.is_none().then_some(store),
            Ledger::TakenOver(store) => Some(store),
        };
        let mut past = Self { history: history.unwrap_or_default(), accounts, way_out };
        if let Some(earlier) = &earlier {
            config.check_mode(earlier.mode).map_err(|error| past.misfit(error))?;
        }
        if let Some(store) = uncounted {
            match census::take(store, config, earlier.as_ref(), now()).await {
                Ok(counted) => past.history.add(&counted),
                Err(CensusError::Misfit(error)) => return Err(past.misfit(error)),
                Err(CensusError::Port(error)) => return Err(error.into()),
            }
        }
        if let Ledger::InUse(store) | Ledger::TakenOver(store) = &ledger {
            past.refuse_renamings(store, settings, earlier.as_ref()).await?;
        }
        Ok(past)
    }

    /// A name that has no payments may change freely, since nothing could count twice.
    async fn refuse_renamings(
        &self,
        store: &DynamoStore,
        settings: &Settings,
        earlier: Option<&Config>,
    ) -> Result<()> {
        let objections = self.accounts.objections(settings, &self.history, earlier);
        if objections.is_empty() {
            return Ok(());
        }
        let with_payments = census::sources_with_payments(store).await?;
        match objections.into_iter().find(|objection| with_payments.contains(&objection.old_name)) {
            Some(objection) => Err(anyhow!("{}, or {}", objection.words, self.way_out)),
            None => Ok(()),
        }
    }

    /// `settings` with their history, in which a source that is new starts now.
    pub fn admit(&self, settings: &Settings) -> Result<Settings> {
        let settings = settings.clone().with_history(self.history.clone(), now()).map_err(|error| {
            anyhow!("{error}; undo that change, give the source a new name, or {}", self.way_out)
        })?;
        Ok(self.accounts.attach_to(settings))
    }

    fn misfit(&self, error: ConfigError) -> Error {
        anyhow!("{error}; undo that change, or {}", self.way_out)
    }
}
