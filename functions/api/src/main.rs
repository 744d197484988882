//! The function behind `/v1`: the status API.

use std::convert::Infallible;

use lambda_http::{Error, Request, service_fn};
use sika_aws::gateway;
use sika_runtime::Function;
use sika_settings::Role;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = &Function::start(Role::Api).await?;

    lambda_http::run(service_fn(|request: Request| async move {
        Ok::<_, Infallible>(sika_api::serve(&function.engine().await, &gateway::as_sent(request)).await)
    }))
    .await
}
