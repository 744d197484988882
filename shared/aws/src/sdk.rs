//! How the AWS SDK is set up. Left alone it has no time-outs, and reads every root certificate at start.

use std::time::Duration;

use aws_config::{
    BehaviorVersion, ConfigLoader, Region, SdkConfig,
    environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider},
    retry::RetryConfig,
    stalled_stream_protection::StalledStreamProtectionConfig,
    timeout::TimeoutConfig,
};
use aws_sdk_sqs::config::Credentials;
use aws_smithy_http_client::{
    Builder,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use base64::{Engine, engine::general_purpose::STANDARD};

/// The SDK with Sika's retries and time-outs, trusting `roots`.
fn loader(roots: TrustStore, attempt_timeout: Duration) -> ConfigLoader {
    let tls = TlsContext::builder().with_trust_store(roots).build().unwrap_or_default();
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(attempt_timeout)
        .operation_attempt_timeout(attempt_timeout)
        .operation_timeout(attempt_timeout * 3);
    aws_config::defaults(BehaviorVersion::v2026_12_14())
        .http_client(
            Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).tls_context(tls).build_https(),
        )
        .retry_config(
            RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(50)),
        )
        // The time-outs cover a stalled body, without this feature's timers on every call.
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .timeout_config(timeouts.build())
}

/// For a Lambda function: credentials from the environment alone, and only Amazon's own root certificates.
pub async fn for_function() -> SdkConfig {
    loader(amazon_roots(), Duration::from_secs(3))
        .credentials_provider(EnvironmentVariableCredentialsProvider::new())
        .region(EnvironmentVariableRegionProvider::new())
        .load()
        .await
}

/// For the command line: the usual chain of profiles and sign-ons, and the machine's root certificates.
pub fn for_operator() -> ConfigLoader {
    loader(TrustStore::default(), Duration::from_secs(10))
}

/// For a stand-in at `endpoint`. The user's AWS profile and endpoint variables cannot redirect it.
pub async fn for_endpoint(endpoint: &str, region: Region, credentials: Credentials) -> SdkConfig {
    let loader = loader(amazon_roots(), Duration::from_secs(10)).use_fips(false).use_dual_stack(false);
    loader.endpoint_url(endpoint).region(region).credentials_provider(credentials).load().await
}

fn amazon_roots() -> TrustStore {
    // A root names itself near the start of its certificate, as the issuer.
    let is_amazon = |der: &[u8]| der.windows(6).take(128).any(|word| word == b"Amazon");
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter(|der| is_amazon(der));
    roots.fold(TrustStore::empty().with_native_roots(false), |store, der| {
        let pem =
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
        store.with_pem_certificate(pem)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn amazon_s_four_roots_are_found() {
        let store = format!("{:?}", super::amazon_roots());
        assert!((4..=12).contains(&store.matches("CertificatePEM").count()), "{}", &store[..80]);
    }
}
