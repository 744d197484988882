//! The benchmark's floor for the processor: for each message it makes the same four calls, and reads nothing in it.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use aws_sdk_dynamodb::types::AttributeValue::S;
use lambda_runtime::{Error, LambdaEvent, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let sdk = sika_aws::sdk::for_function()?;
    let (dynamodb, sqs) = (&aws_sdk_dynamodb::Client::new(&sdk), &aws_sdk_sqs::Client::new(&sdk));
    let (table, queue) = (&sika_aws::variable("SIKA_TABLE")?, &sika_aws::variable("SIKA_OUTBOX")?);

    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        for message in event.payload.records {
            let (id, body) = (message.message_id.unwrap_or_default(), message.body.unwrap_or_default());
            let put = |source: &str| {
                let put = dynamodb.put_item().table_name(table).item("transactionId", S(id.clone()));
                put.item("source", S(source.into())).item("body", S(body.clone()))
            };
            let get = dynamodb.get_item().table_name(table).consistent_read(true);
            get.key("transactionId", S(id.clone())).key("source", S("#bare-payment".into())).send().await?;
            put("#bare-payment").condition_expression("attribute_not_exists(transactionId)").send().await?;
            sqs.send_message().queue_url(queue).message_body(&id).send().await?;
            put("#bare-log").send().await?;
        }
        Ok::<_, Error>(SqsBatchResponse::default())
    }))
    .await
}
