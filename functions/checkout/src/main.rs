//! The function behind `/pay`: the pay page.

use lambda_http::Error;
use sika_aws::gateway;
use sika_runtime::Function;
use sika_settings::Role;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = &Function::start(Role::Checkout).await?;

    gateway::serve(|request, _| async move { sika_checkout::serve(&function.engine().await, &request).await })
        .await
}
