//! How a command reaches a running `sika dev`.

use crate::project::read_if_there;
use anyhow::Result;
use aws_config::{Region, SdkConfig};
use aws_sdk_sqs::config::Credentials;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The name that the local system goes by in parameters and metrics.
pub const STACK: &str = "sika-dev";

/// Its region, which no stack on AWS can have.
pub const REGION: &str = "local";

/// How to reach a running backend. The key keeps out web pages and other users of the machine.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub endpoint: String,
    pub key: String,
    /// The settings file that it was started with, if there was one.
    pub config: Option<PathBuf>,
}

impl Access {
    pub const FILE: &str = "access.json";

    pub fn read(data: &Path) -> Result<Option<Self>> {
        Ok(read_if_there(&data.join(Self::FILE))?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    /// The user's own AWS profile and endpoint settings play no part.
    pub fn sdk(&self) -> SdkConfig {
        sika_aws::sdk::for_endpoint(
            &self.endpoint,
            Region::new(REGION),
            Credentials::new(&self.key, "local", None, None, "dev"),
        )
    }

    /// The same, as the environment of a function's process.
    pub fn variables(&self) -> [(&'static str, &str); 4] {
        [
            ("AWS_ENDPOINT_URL", &self.endpoint),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", &self.key),
            ("AWS_SECRET_ACCESS_KEY", "local"),
        ]
    }
}
