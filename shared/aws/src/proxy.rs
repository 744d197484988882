//! The proxy that a company's network makes the command line use. The functions never read these variables.

use url::Url;

use crate::Error;

/// Stand-ins on this machine are never reached through a proxy.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// A proxy for https calls.
#[derive(Clone)]
pub struct HttpsProxy {
    /// Its address, which can hold a login.
    pub url: Url,
    /// The hosts that are called directly, as `NO_PROXY` lists them.
    pub exceptions: String,
}

impl HttpsProxy {
    /// The one that `HTTPS_PROXY` and `NO_PROXY` describe, in either letter case.
    pub fn from_environment() -> Result<Option<Self>, Error> {
        let read = |names: [&str; 2]| {
            names
                .into_iter()
                .filter_map(|name| std::env::var(name).ok())
                .find(|value| !value.trim().is_empty())
        };
        let Some(address) = read(["HTTPS_PROXY", "https_proxy"]) else { return Ok(None) };
        let scheme = if address.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", address.trim())).ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Error("HTTPS_PROXY must be an address like http://proxy.example.com:3128".into())
        })?;
        let exceptions = read(["NO_PROXY", "no_proxy"]).unwrap_or_default();
        Ok((exceptions.trim() != "*").then(|| Self { url, exceptions: format!("{LOOPBACK},{exceptions}") }))
    }
}
