//! Sharing the account's concurrent executions, so that some are always left for ingest.

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use sika_aws::Error;

use super::parameters::Parameters;

/// The fewest that the template lets the processors and dispatchers have.
const FEWEST_WORKERS: u32 = 6;
/// What that leaves of a new account's 10.
const FEWEST_SPARE: u32 = 4;

/// A route whose callers could take the executions that webhooks need.
#[derive(Clone, Copy)]
pub struct Route {
    /// What a person calls it.
    pub name: &'static str,
    /// The parameter with the calls a second that the user allows it.
    limit: &'static str,
    /// The parameter that replaces that on a small account.
    pub cap: &'static str,
}

impl Route {
    const API: Self = Self { name: "the status API", limit: "ApiRateLimit", cap: "ApiRateCap" };
    const PAY_PAGE: Self = Self { name: "the pay page", limit: "PayRateLimit", cap: "PayRateCap" };

    /// Those of a stack with these `parameters`.
    pub fn of(parameters: &Parameters) -> &'static [Self] {
        if parameters.has_pay_page() { &[Self::API, Self::PAY_PAGE] } else { &[Self::API] }
    }
}

/// The concurrent executions that the functions of an account and region share.
#[derive(Clone, Copy)]
pub struct Executions(pub u32);

impl Executions {
    pub async fn read(sdk: &SdkConfig) -> Result<Self> {
        let settings = aws_sdk_lambda::Client::new(sdk).get_account_settings().send().await;
        let settings =
            settings.map_err(|error| Error::during("reading the account's Lambda limits", &error))?;
        let limits = settings.account_limit.context("Lambda did not tell the account's limits")?;
        let shared = limits.unreserved_concurrent_executions.unwrap_or(limits.concurrent_executions);
        Ok(Self(shared.try_into().unwrap_or(0)))
    }

    /// The calls a second that this account has room for on `route`, if `parameters` allow more.
    ///
    /// A call that asks a provider takes about a second. Such calls get three quarters of what the queues leave.
    pub fn rate_cap(self, route: Route, parameters: &Parameters) -> Result<Option<u32>> {
        let workers = parameters.number("ProcessorConcurrency") + parameters.number("DispatcherConcurrency");
        let spare = self.0.saturating_sub(workers);
        ensure!(
            spare >= FEWEST_SPARE || workers <= FEWEST_WORKERS,
            "ProcessorConcurrency and DispatcherConcurrency would take {workers} of this account's {} concurrent \
             executions, and leave too few for webhooks; lower them, or ask AWS to raise the limit",
            self.0
        );
        Ok(Some((spare * 3 / 4).max(1)).filter(|&cap| cap < parameters.number(route.limit)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_calls_are_capped_only_where_they_could_take_every_execution() {
        let cap = |limit, processors: u32| {
            let mut parameters = Parameters::default();
            parameters.set("ProcessorConcurrency", processors);
            parameters.set("DispatcherConcurrency", 3);
            parameters.set("ApiRateLimit", 50);
            Executions(limit).rate_cap(Route::API, &parameters).ok()
        };
        assert_eq!([cap(5, 3), cap(10, 3), cap(50, 3)], [1, 3, 33].map(|cap| Some(Some(cap))));
        assert_eq!([cap(1000, 100), cap(10, 10)], [Some(None), None]);
    }
}
