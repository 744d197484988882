//! The function behind `/webhooks` and `/health`.

use std::convert::Infallible;

use lambda_http::{Error, Request, service_fn};
use sika_aws::{gateway, settings::LiveSettings, variable};
use sika_ingest::Ingest;
use sika_settings::Role;
use tokio::time::Instant;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    sika_aws::telemetry::start();
    let (sdk, stack) = (sika_aws::sdk::for_function().await, variable("SIKA_STACK")?);
    let settings = &LiveSettings::load(&sdk, &stack, Role::Ingest).await?;
    let ingest = &Ingest::new(&sdk, variable("SIKA_INBOX")?, stack);

    lambda_http::run(service_fn(|request: Request| async move {
        let began = Instant::now();
        let request = gateway::as_sent(request);
        Ok::<_, Infallible>(ingest.handle(&*settings.current().await, &request, began).await)
    }))
    .await
}
