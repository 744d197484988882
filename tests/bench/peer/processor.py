"""The peer's processor: record each outcome once, and queue it for delivery.

The idempotency record doubles as the ledger, so it makes no write of its own beyond that utility's two.
"""

import json
import os
from decimal import Decimal

import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.idempotency import DynamoDBPersistenceLayer, IdempotencyConfig, idempotent_function

logger = Logger()
sqs = boto3.client("sqs")
batch = BatchProcessor(EventType.SQS)
table = DynamoDBPersistenceLayer(
    os.environ["SIKA_TABLE"], key_attr="transactionId", sort_key_attr="source", static_pk_value="peer"
)
config = IdempotencyConfig(event_key_jmespath="[transaction_id, status]", expires_after_seconds=400 * 86400)


@idempotent_function(data_keyword_argument="payment", persistence_store=table, config=config)
def record_once(payment):
    sqs.send_message(QueueUrl=os.environ["SIKA_OUTBOX"], MessageBody=json.dumps(payment))
    logger.info("payment recorded", transaction_id=payment["transaction_id"])
    return payment


def handle_record(record):
    payment = json.loads(record.body, parse_float=Decimal)["data"]["object"]
    amount_minor = int(payment["gross_amount"] * 100)
    record_once(
        payment={"transaction_id": payment["transaction_id"], "status": payment["status"], "amount": amount_minor}
    )


def handler(event, context):
    config.register_lambda_context(context)
    return process_partial_response(event, handle_record, batch, context)
