//! The benchmark's floor: a function with the same SDK settings that sends each request's body to SQS, and no more.

use lambda_http::{Error, Request, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let sqs = &aws_sdk_sqs::Client::new(&sika_aws::sdk::for_function().await);
    let queue = &sika_aws::variable("SIKA_INBOX")?;
    lambda_http::run(service_fn(|request: Request| async move {
        sqs.send_message()
            .queue_url(queue)
            .message_body(String::from_utf8_lossy(request.body()))
            .send()
            .await?;
        Ok::<_, Error>("{}")
    }))
    .await
}
