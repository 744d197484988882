//! The console's hold on the running system, which can be restarted or deployed again while the console is open.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use sika_core::Actor;
use sika_settings::Role;
use tokio::sync::Mutex;

use crate::{
    project::Project,
    system::target::{self, Target},
};

/// A stack's settings are read again after this long. `sika dev` is near, and moves at each start, so it is always asked.
const STACK_TRUSTED_FOR: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    project: Project,
    args: target::Args,
    /// Whoever started the console, whom the history names for what is done in it.
    user: Option<Actor>,
    held: Mutex<(Arc<Target>, Instant)>,
}

impl Connection {
    pub async fn open(project: Project, args: target::Args) -> Result<Self> {
        let target = args.connect_as(&project, Role::Support).await?;
        let user = target.user().await;
        Ok(Self { project, args, user, held: Mutex::new((Arc::new(target), Instant::now())) })
    }

    pub fn user(&self) -> Option<Actor> {
        self.user.clone()
    }

    /// The system with the providers' credentials, which only an action that calls one reads.
    pub async fn with_credentials(&self) -> Result<Target> {
        self.args.connect_as(&self.project, Role::Processor).await
    }

    /// The system as it now runs, with no secret.
    pub async fn target(&self) -> Result<Arc<Target>> {
        let mut held = self.held.lock().await;
        if self.args.stack.is_none() || held.1.elapsed() >= STACK_TRUSTED_FOR {
            *held = (Arc::new(self.args.connect_as(&self.project, Role::Support).await?), Instant::now());
        }
        Ok(held.0.clone())
    }
}
