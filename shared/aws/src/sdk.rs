//! How the AWS SDK is set up. Left alone it has no time-outs, and reads every root certificate at start.

use std::time::Duration;

use aws_config::{
    BehaviorVersion, ConfigLoader, Region, SdkConfig, identity::IdentityCache, retry::RetryConfig,
    stalled_stream_protection::StalledStreamProtectionConfig, timeout::TimeoutConfig,
};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider, SharedHttpClient};
use aws_smithy_http_client::{
    Builder, Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{Error, proxy::HttpsProxy, variable};

/// How the names of the five roots that Amazon advises begin. The fifth is the one that cross-signs the others.
const AMAZON_ROOTS: [&str; 2] = ["Amazon Root CA ", "Starfield Services Root Certificate Authority - G2"];

/// How long a caller keeps trying one call.
struct Patience {
    attempts: u32,
    /// For one attempt.
    timeout: Duration,
    /// The longest first wait after throttling, which then doubles. Other failures keep the SDK's own 50 ms.
    throttled_wait: Duration,
}

/// Three throttled tries take up to 0.75 s, which fits in a webhook's two seconds.
const FUNCTION: Patience =
    Patience { attempts: 3, timeout: Duration::from_secs(3), throttled_wait: Duration::from_millis(250) };
/// Nothing retries a command, and CloudFormation and SSM throttle at a few calls a second.
const OPERATOR: Patience =
    Patience { attempts: 6, timeout: Duration::from_secs(10), throttled_wait: Duration::from_secs(1) };

impl Patience {
    fn timeouts(&self) -> TimeoutConfig {
        let timeouts = TimeoutConfig::builder().connect_timeout(self.timeout);
        timeouts
            .operation_attempt_timeout(self.timeout)
            .operation_timeout(self.timeout * self.attempts)
            .build()
    }

    fn retries(&self) -> RetryConfig {
        RetryConfig::standard().with_max_attempts(self.attempts).with_initial_backoff(self.throttled_wait)
    }
}

fn behaviour() -> BehaviorVersion {
    BehaviorVersion::v2026_12_14()
}

/// The SDK with nothing looked up: no profile is read, and only Amazon's own root certificates are trusted.
fn fixed(
    patience: &Patience,
    endpoint: Option<String>,
    region: Region,
    credentials: Credentials,
) -> SdkConfig {
    let mut config = SdkConfig::builder()
        .behavior_version(behaviour())
        .retry_config(patience.retries())
        .timeout_config(patience.timeouts())
        // The time-outs cover a stalled body, without this feature's timers on every call.
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(amazon_client())
        .region(region)
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .identity_cache(IdentityCache::no_cache());
    config.set_endpoint_url(endpoint);
    config.build()
}

/// A client that calls directly, and trusts only Amazon's roots.
fn amazon_client() -> SharedHttpClient {
    let tls = TlsContext::builder().with_trust_store(amazon_roots()).build().unwrap_or_default();
    Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).tls_context(tls).build_https()
}

/// For a Lambda function, whose region and credentials are in its environment for as long as it lives.
pub fn for_function() -> Result<SdkConfig, Error> {
    let (id, secret) = (variable("AWS_ACCESS_KEY_ID")?, variable("AWS_SECRET_ACCESS_KEY")?);
    let credentials = Credentials::new(id, secret, variable("AWS_SESSION_TOKEN").ok(), None, "environment");
    Ok(fixed(&FUNCTION, variable("AWS_ENDPOINT_URL").ok(), Region::new(variable("AWS_REGION")?), credentials))
}

/// For the command line: the usual chain of profiles and sign-ons, and the machine's root certificates and proxy.
pub fn for_operator() -> Result<ConfigLoader, Error> {
    let proxy = match HttpsProxy::from_environment()? {
        Some(HttpsProxy { url, exceptions }) => ProxyConfig::https(url.as_str())
            .map_err(|_| Error("HTTPS_PROXY is not an address that can be used".into()))?
            .no_proxy(exceptions),
        None => ProxyConfig::disabled(),
    };
    let client = Builder::new().build_with_connector_fn(move |settings, components| {
        let mut connector = Connector::builder().proxy_config(proxy.clone());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.tls_provider(Provider::Rustls(CryptoMode::Ring)).build()
    });
    Ok(aws_config::defaults(behaviour())
        .retry_config(OPERATOR.retries())
        .timeout_config(OPERATOR.timeouts())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(client))
}

/// For a stand-in at `endpoint`. The user's AWS profile and endpoint variables cannot redirect it.
pub fn for_endpoint(endpoint: &str, region: Region, credentials: Credentials) -> SdkConfig {
    fixed(&Patience { timeout: OPERATOR.timeout, ..FUNCTION }, Some(endpoint.to_owned()), region, credentials)
}

fn amazon_certificates() -> impl Iterator<Item = &'static [u8]> {
    // A root names itself near the start of its certificate, as the issuer.
    let is_named = |der: &[u8], name: &str| {
        der.windows(name.len()).take(192).any(|word| word.iter().eq(name.as_bytes()))
    };
    let all = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|der| der.as_ref());
    all.filter(move |der| AMAZON_ROOTS.iter().any(|name| is_named(der, name)))
}

fn amazon_roots() -> TrustStore {
    amazon_certificates().fold(TrustStore::empty().with_native_roots(false), |store, der| {
        let pem =
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
        store.with_pem_certificate(pem)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_five_roots_that_amazon_advises_are_trusted_and_no_other() {
        let trusted: Vec<_> = super::amazon_certificates().map(String::from_utf8_lossy).collect();
        let starfield = "Starfield Services Root Certificate Authority - G2";
        let names =
            ["Amazon Root CA 1", "Amazon Root CA 2", "Amazon Root CA 3", "Amazon Root CA 4", starfield];
        assert!(names.iter().all(|name| trusted.iter().any(|certificate| certificate.contains(name))));
        assert_eq!(format!("{:?}", super::amazon_roots()).matches("CertificatePEM").count(), 5);
    }
}
