//! What a running system says of itself.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sika_aws::settings::{parameter_name, read_parameter};
use sika_core::webhook::Authentication;
use sika_providers::WebhookSecret;
use sika_runtime::Resources;
use sika_settings::{Role, Settings};

/// What a stack says of itself, in its `resources` parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deployment {
    #[serde(flatten)]
    pub resources: Resources,
    pub outbox_dead: String,
    pub architecture: String,
}

/// What the template calls one of `stack`'s functions.
pub fn function_name(stack: &str, role: Role) -> String {
    format!("{stack}-{}", role.name())
}

impl Deployment {
    pub async fn read(ssm: &aws_sdk_ssm::Client, stack: &str) -> Result<Option<Self>> {
        let text = read_parameter(ssm, &parameter_name(stack, "resources")).await?;
        text.map(|text| serde_json::from_str(&text).context("the stack's resources parameter is unreadable"))
            .transpose()
    }

    /// Prints where each provider is to send, and each default start. A URL token is shown by its variable's name: it is a secret.
    pub fn print_urls(&self, settings: &Settings) {
        for source in settings.sources.values() {
            let mut url = format!("{}/webhooks/{}", settings.config.origin(&self.resources.url), source.name);
            if source.webhook_secrets.is_empty() {
                url = format!("polled only, until {} is set", source.variable("WEBHOOK_SECRET"));
            } else if matches!(source.authentication, Authentication::UrlToken) {
                url += &format!("/${}", source.variable("WEBHOOK_SECRET"));
                if let WebhookSecret::ChosenThen(ending) | WebhookSecret::ShortThen(ending) =
                    source.kind.webhook_secret
                {
                    url += &format!("/{ending}");
                }
            }
            say!("  {:<12} {url}", source.name);
        }
        say!("  {:<12} {}/v1/transactions", "status API", self.resources.url);
        if settings.config.pay_page().is_some() {
            say!("  {:<12} at each order's pay_url; `sika link` makes one", "pay page");
        }
        for source in settings.offered_sources() {
            let origin = settings.config.origin(&self.resources.url);
            if let Err(unfit) = source.ready_starter(origin) {
                say!("The pay page cannot offer {}: {}.", source.name, unfit.problem);
            }
        }
        for source in settings.sources.values().filter(|source| source.config.start_at.is_none()) {
            if let Some(start) = settings.default_start(&source.name) {
                say!(
                    "{} has no start_at. Unregistered payments from before {} are recorded, and their approvals withheld.",
                    source.name,
                    start.to_the_second()
                );
            }
        }
    }
}
