//! Whether the functions can reach the addresses in the settings, and the providers the stack's.

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use sika_core::address::is_loopback;
use sika_providers::{Source, UrlFit};
use sika_settings::Settings;

use super::parameters::Parameters;

/// It answers only the IP addresses that a shop has registered.
const HUBTEL_HOST: &str = "api-txnstatus.hubtel.com";

/// Where the functions' calls come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Egress {
    /// Any of Lambda's addresses.
    Shared,
    /// The NAT gateway of a VPC.
    Fixed,
}

impl Egress {
    pub fn of(parameters: &Parameters) -> Self {
        if parameters.get("SubnetIds").is_empty() { Self::Shared } else { Self::Fixed }
    }
}

/// A function on AWS cannot reach the deployer's laptop, though one in a local emulator can.
pub fn check_reachable(settings: &Settings, sdk: &SdkConfig) -> Result<()> {
    if sdk.endpoint_url().and_then(|url| url.parse().ok()).is_some_and(|url| is_loopback(&url)) {
        return Ok(());
    }
    let shop = &settings.config.destination;
    let destination = shop.url.iter().filter(|_| shop.deliver).map(|url| ("destination.url".into(), url));
    let apis = settings.sources.values().flat_map(|source| {
        let addresses = source.addresses().chain(source.config.proxy.iter().map(|url| ("proxy", url)));
        addresses.map(|(setting, url)| (format!("sources.{}.{setting}", source.name), url))
    });
    match destination.chain(apis).find(|(_, url)| is_loopback(url)) {
        Some((setting, _)) => {
            bail!("{setting} is on this machine, which AWS cannot reach; give a public address")
        }
        None => Ok(()),
    }
}

fn needs_fixed_address(source: &Source) -> bool {
    source.base_url.as_ref().is_some_and(|url| url.host_str() == Some(HUBTEL_HOST))
}

/// Refuses a source that could never approve a payment, because its provider would refuse every lookup.
pub fn check_fixed_address(settings: &Settings, egress: Egress) -> Result<()> {
    for source in settings.sources.values().filter(|source| needs_fixed_address(source)) {
        let problem = match &source.config.proxy {
            Some(proxy) if is_loopback(proxy) => "is on this machine, which AWS cannot reach",
            None if egress == Egress::Shared => "is missing",
            _ => continue,
        };
        bail!(
            "sources.{}.proxy {problem}, so no payment could be approved: Hubtel answers only a fixed IP address. \
             Give a proxy that has one, or put the stack in a VPC, as docs/providers/hubtel.md describes",
            source.name
        );
    }
    Ok(())
}

/// Refuses a source whose provider would not call a stack with these `parameters`, which now has the URL `deployed`.
pub fn check_callback_urls(
    settings: &Settings,
    parameters: &Parameters,
    deployed: Option<&str>,
    sdk: &SdkConfig,
) -> Result<()> {
    let origin = match (parameters.get("DomainName"), deployed) {
        ("", Some(url)) => url.to_owned(),
        // The form of API Gateway's address.
        ("", None) => {
            format!("https://0123456789.execute-api.{}.amazonaws.com", sdk.region().map_or("", AsRef::as_ref))
        }
        (domain, _) => format!("https://{domain}"),
    };
    for source in settings.sources.values() {
        match source.check_callback_url(settings.config.origin(&origin)) {
            UrlFit::Good => {}
            UrlFit::Tight(why) => say!("{}: {why}.", source.name),
            UrlFit::Refused(why) => bail!("sources.{}: {why}", source.name),
        }
    }
    Ok(())
}
