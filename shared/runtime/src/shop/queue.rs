//! An SQS queue as the destination.

use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use sha2::{Digest, Sha256};
use sika_core::ledger::Verdict;
use sika_engine::ports::{Outgoing, ShopAnswer};
use sika_settings::Arn;

use super::failed;

pub(super) struct Queue {
    client: Client,
    arn: Arn,
}

impl Queue {
    pub fn new(sdk: &SdkConfig, arn: &Arn) -> Self {
        Self { client: Client::new(sdk), arn: arn.clone() }
    }

    pub async fn send(&self, event: Outgoing) -> ShopAnswer {
        let mut call = self.client.send_message().queue_url(self.arn.queue_url());
        call = call.message_body(event.body_for_aws());
        if self.arn.is_fifo() {
            // A group's id is at most 128 ASCII characters, and a reference can be any text.
            call = call.message_group_id(hex::encode(Sha256::digest(&event.subject)));
            call = call.message_deduplication_id(event.id);
        }
        match call.send().await {
            Ok(output) if output.message_id.is_some() => Verdict::TakenByAws.into(),
            Ok(_) => Verdict::RefusedByAws("NoMessageId".into()).into(),
            Err(error) => failed(&error),
        }
    }
}
