//! The function that reads the outbox queue: events to send to the shop.

use lambda_runtime::{Error, LambdaEvent, service_fn};
use sika_runtime::{Function, probe::Invocation};
use sika_settings::Role;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = &Function::start(Role::Dispatcher).await?.with_every_destination();
    let consumer = &function.consumer();

    lambda_runtime::run(service_fn(|event: LambdaEvent<Invocation>| async move {
        Ok::<_, Error>(event.payload.handle(&function.engine().await, consumer).await)
    }))
    .await
}
