//! The function that reads the inbox queue: webhooks, lookups and the minute tick.

use lambda_runtime::{Error, LambdaEvent, service_fn};
use sika_runtime::Function;
use sika_settings::Role;

/// The SDK allocates for every header of every call, and this is quicker at that than glibc.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = &Function::start(Role::Processor).await?.with_alarm_topic();
    let consumer = &function.consumer();

    lambda_runtime::run(service_fn(|event: LambdaEvent<_>| async move {
        Ok::<_, Error>(consumer.handle(&function.engine().await, event.payload).await)
    }))
    .await
}
