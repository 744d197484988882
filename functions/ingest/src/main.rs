//! The function behind `/webhooks` and `/health`.

use lambda_http::Error;
use sika_aws::{gateway, settings::LiveSettings, variable};
use sika_ingest::Ingest;
use sika_settings::Role;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    sika_aws::telemetry::start();
    let (sdk, stack) = (sika_aws::sdk::for_function()?, variable("SIKA_STACK")?);
    let settings = &LiveSettings::load(&sdk, &stack, Role::Ingest).await?;
    let ingest = &Ingest::new(&sdk, variable("SIKA_INBOX")?, stack);

    gateway::serve(|request, began| async move {
        ingest.handle(&*settings.current().await, &request, began).await
    })
    .await
}
