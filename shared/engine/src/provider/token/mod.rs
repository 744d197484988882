//! OAuth tokens, which every function shares through the table.
//!
//! At some providers a new token voids the last. So one function at a time holds a lease to fetch one, and a function
//! whose token is rejected looks for a newer one in the table before it asks for another.

mod seal;

use std::time::Duration;

use futures::lock::MutexGuard;
use serde::{Deserialize, Serialize};
use sika_core::{
    Secret, Timestamp,
    time::{DAY, SECOND},
    wire::Request,
};
use sika_providers::{CallError, Caller};
use tracing::warn;

use self::seal::Seal;
use super::session::Session;
use crate::ports::{Slot, Version};

/// How long a lookup waits for the token that another is fetching. If that call hangs, the rest must not hang too.
const WAIT: Duration = Duration::from_millis(500);
const WAIT_STEP: Duration = Duration::from_millis(100);
/// Longer than a call for a token can take, so that it runs out only if its holder has died.
const LEASE: Duration = Duration::from_secs(15);

/// A token in this process's memory.
#[derive(Clone)]
pub(crate) struct Token {
    secret: Secret,
    renew_at: Timestamp,
    /// Other credentials need another token.
    seal: Seal,
}

/// What the table holds for one set of credentials.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Shared {
    sealed: String,
    renew_at: Timestamp,
    /// Until then, somebody is fetching a new one.
    leased_until: Timestamp,
}

impl Shared {
    /// A lease that a fast clock took would otherwise last until that time really comes.
    fn is_leased(&self, now: Timestamp) -> bool {
        self.leased_until > now && !(self.leased_until - LEASE).is_ahead_of(now)
    }

    fn token(&self, seal: &Seal) -> Option<Token> {
        Some(Token { secret: seal.open(&self.sealed)?, renew_at: self.renew_at, seal: seal.clone() })
    }
}

fn out_of_reach(error: impl std::error::Error) -> CallError {
    CallError::NotSent(format!("the shared token cannot be read or written: {error}"))
}

impl Session<'_> {
    /// The token that `request` fetches, unless that is the `rejected` one: from memory, the table or the provider.
    pub(crate) async fn shared_token(
        &self,
        request: Request,
        rejected: Option<&Secret>,
    ) -> Result<Secret, CallError> {
        let (seal, give_up_at) = (Seal::of(&request), self.now() + self.patience.max(WAIT));
        let is_usable = |token: &Token| {
            token.seal == seal
                && token.renew_at > self.now()
                && rejected.is_none_or(|rejected| rejected.expose() != token.secret.expose())
        };
        let mut memory = self.lock_memory(give_up_at).await?;
        if let Some(token) = memory.as_ref().filter(|token| is_usable(token)) {
            return Ok(token.secret.clone());
        }
        let token = loop {
            let (shared, version) = self.read_shared(&seal).await?;
            if let Some(token) = shared.token(&seal).filter(is_usable) {
                break token;
            }
            if !shared.is_leased(self.now()) {
                let leased = Shared { leased_until: self.now() + LEASE, ..shared.clone() };
                if let Some(lease) = self.write_shared(&seal, &leased, version).await? {
                    break self.renew(request, &seal, shared, lease).await?;
                }
            }
            self.wait_unless(give_up_at).await?;
        };
        Ok(memory.insert(token).secret.clone())
    }

    async fn lock_memory(&self, give_up_at: Timestamp) -> Result<MutexGuard<'_, Option<Token>>, CallError> {
        loop {
            match self.state.token.try_lock() {
                Some(memory) => return Ok(memory),
                None => self.wait_unless(give_up_at).await?,
            }
        }
    }

    async fn wait_unless(&self, give_up_at: Timestamp) -> Result<(), CallError> {
        if self.now() >= give_up_at {
            return Err(CallError::busy(self.now() + SECOND));
        }
        self.store.ports().clock.sleep(WAIT_STEP).await;
        Ok(())
    }

    /// Fetches a token under `lease`, and ends the lease. If that fails, the table goes back to `before`.
    async fn renew(
        &self,
        request: Request,
        seal: &Seal,
        before: Shared,
        lease: Version,
    ) -> Result<Token, CallError> {
        let fetched = self.fetch(request, seal).await;
        let clock = &self.store.ports().clock;
        let after = match &fetched {
            Ok(token) => Shared {
                sealed: seal.close(&token.secret, [clock.random(), clock.random()]),
                renew_at: token.renew_at,
                leased_until: Timestamp::MIN,
            },
            Err(_) => before,
        };
        // The token in hand is good all the same. The others fetch one when the lease runs out.
        if let Err(error) = self.write_shared(seal, &after, Some(lease)).await {
            warn!(source = %self.source().name, %error, "token not shared");
        }
        fetched
    }

    async fn fetch(&self, request: Request, seal: &Seal) -> Result<Token, CallError> {
        let (response, api) = (self.send(request).await?, self.api());
        if let Some(refusal) = api.refused_login(&response) {
            return Err(refusal);
        }
        let body = api.body(&response)?;
        let secret = Secret::new(&body.need_text("access_token")?)
            .ok_or_else(|| body.fault("access_token", "empty"))?;
        let life = Duration::from_secs(body.count("expires_in").unwrap_or(3600)).min(DAY);
        Ok(Token { secret, renew_at: self.now() + life * 5 / 6, seal: seal.clone() })
    }

    /// An item that cannot be read counts as empty: a token can always be fetched again.
    async fn read_shared(&self, seal: &Seal) -> Result<(Shared, Option<Version>), CallError> {
        let stored =
            self.store.ports().table.get_slot(&seal.name(), Slot::Token).await.map_err(out_of_reach)?;
        let shared = stored.as_ref().and_then(|stored| serde_json::from_str(&stored.value).ok());
        Ok((shared.unwrap_or_default(), stored.map(|stored| stored.version)))
    }

    /// Gives the version that it wrote, or `None` if somebody else has written since `expected`.
    async fn write_shared(
        &self,
        seal: &Seal,
        shared: &Shared,
        expected: Option<Version>,
    ) -> Result<Option<Version>, CallError> {
        self.store.write_slot(&seal.name(), Slot::Token, shared, expected).await.map_err(out_of_reach)
    }
}
