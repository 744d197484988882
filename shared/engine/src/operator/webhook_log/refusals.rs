//! Which sources have had webhooks refused lately, and whether that seems to be over.

use futures::future::try_join_all;
use sika_core::{
    SourceName,
    logged::{Logged, Outcome, Place},
    time::Window,
};

use super::{LogFilter, WebhookLog};
use crate::{error::Error, payments::REFUSALS_KEPT};

/// The latest refusal at one source, or at a URL that names none.
#[derive(Clone, Debug)]
pub struct Refused {
    /// Its entry.
    pub latest: Logged,
    /// What has happened since.
    pub since: Since,
}

/// What has happened since a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Since {
    /// Nothing that would let the next webhook in.
    Nothing,
    /// A webhook has been let in.
    OneGotIn,
    /// The source has another secret now, or is gone.
    SecretChanged,
}

impl WebhookLog<'_> {
    /// The latest refusal of the last days for each source that has had one.
    pub async fn refused_lately(&self) -> Result<Vec<Refused>, Error> {
        let (log, places) = (
            &self.store.ports().log,
            Place::within(Window::between(Some(self.store.now() - REFUSALS_KEPT), None)),
        );
        let queries: Vec<_> = self
            .logged_sources()
            .map(|source| log.query_log(source, Outcome::Refused, places.clone(), 1))
            .collect();
        let mut entries = log.get_logged(&try_join_all(queries).await?.concat()).await?;
        entries.sort_by(|a, b| a.key.source.cmp(&b.key.source));
        let mut all = Vec::new();
        for latest in entries {
            let name = latest.key.source.as_ref();
            let mark = name.and_then(|name| self.store.settings().secrets_mark(name));
            let since = if mark != latest.secrets_mark {
                Since::SecretChanged
            } else if self.has_let_in(name, Window::between(Some(latest.received_at), None)).await? {
                Since::OneGotIn
            } else {
                Since::Nothing
            };
            all.push(Refused { latest, since });
        }
        Ok(all)
    }

    /// Whether the log shows an authentic webhook in `window`, to `source` or to any.
    pub async fn has_let_in(&self, source: Option<&SourceName>, window: Window) -> Result<bool, Error> {
        let filter = LogFilter { source: source.cloned(), outcomes: Outcome::AUTHENTIC.into(), window };
        Ok(!self.search(&filter, None, 1).await?.entries.is_empty())
    }
}
