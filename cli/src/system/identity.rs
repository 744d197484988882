//! Who runs a command, as the history is to name them.

use std::env;

use sika_core::{Actor, text};

use super::target::Target;

impl Target {
    /// The same system, whose history will name the user for what they change.
    pub async fn signed(self) -> Self {
        Self { engine: self.engine.acting_as(self.user().await), ..self }
    }

    /// The user's AWS identity, or their login name where there is none to be had.
    pub async fn user(&self) -> Option<Actor> {
        let name = self.aws_identity().await.or_else(login_name)?;
        text::tidy(&name, text::MAX_TEXT_BYTES).parse().ok()
    }

    async fn aws_identity(&self) -> Option<String> {
        if self.is_local() {
            return None;
        }
        aws_sdk_sts::Client::new(&self.sdk).get_caller_identity().send().await.ok()?.arn
    }
}

fn login_name() -> Option<String> {
    env::var("USER").ok().or_else(|| whoami::username().ok())
}
