//! The benchmark's floor for ingest: with the same SDK settings, it sends each request's body to SQS, and no more.

use lambda_runtime::Error;
use sika_aws::gateway;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let sqs = &aws_sdk_sqs::Client::new(&sika_aws::sdk::for_function()?);
    let queue = &sika_aws::variable("SIKA_INBOX")?;
    gateway::serve(|request, _| async move {
        let send = sqs.send_message().queue_url(queue).message_body(String::from_utf8_lossy(request.body()));
        send.send().await.expect("the benchmark's queue takes every message");
        Default::default()
    })
    .await
}
