//! The queue port, on SQS.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use sika_aws::sqs::SqsQueue;
use sika_core::message::Message;
use sika_engine::ports::{PortError, Queue, Queues};

const BATCH: usize = 10;
const BATCHES_AT_ONCE: usize = 8;

pub(crate) struct SqsQueues {
    pub inbox: SqsQueue,
    pub outbox: SqsQueue,
    pub inbox_dead: SqsQueue,
}

impl SqsQueues {
    fn of(&self, queue: Queue) -> &SqsQueue {
        match queue {
            Queue::Inbox => &self.inbox,
            Queue::Outbox => &self.outbox,
            Queue::InboxDead => &self.inbox_dead,
        }
    }
}

#[async_trait]
impl Queues for SqsQueues {
    async fn send(&self, queue: Queue, messages: Vec<(Message, Duration)>) -> Result<(), PortError> {
        let queue = self.of(queue);
        if let [(message, delay)] = messages.as_slice() {
            return queue.send(message, *delay).await.map_err(|error| PortError(error.0));
        }
        for wave in messages.chunks(BATCH * BATCHES_AT_ONCE) {
            try_join_all(wave.chunks(BATCH).map(|batch| queue.send_batch(batch)))
                .await
                .map_err(|e| PortError(e.0))?;
        }
        Ok(())
    }

    async fn depth(&self, queue: Queue) -> Result<usize, PortError> {
        self.of(queue).depth().await.map_err(|error| PortError(error.0))
    }
}
