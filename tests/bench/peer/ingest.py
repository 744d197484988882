"""The peer's ingest: verify a Web Rabbit signature with a secret from SSM, queue the body, answer."""

import base64
import hmac
import os
import time

import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities import parameters

logger = Logger()
sqs = boto3.client("sqs")


def handler(event, context):
    settings = parameters.get_parameter("/sika/sika-dev/v2/ingest", decrypt=True, transform="json", max_age=60)
    secret = settings["secrets"]["SIKA_RABBIT_WEBHOOK_SECRET"]
    body = base64.b64decode(event["body"]) if event["isBase64Encoded"] else event["body"].encode()
    proof = dict(part.split("=", 1) for part in event["headers"]["webrabbit-signature"].split(","))
    expected = hmac.new(secret.encode(), f"{proof['t']}.".encode() + body, "sha256").hexdigest()
    if not hmac.compare_digest(expected, proof["v1"]) or abs(time.time() - int(proof["t"])) > 300:
        return {"statusCode": 401, "body": '{"error":"not_authentic"}'}
    sqs.send_message(QueueUrl=os.environ["SIKA_INBOX"], MessageBody=body.decode())
    logger.debug("webhook queued")
    return {"statusCode": 200, "body": '{"received":true}'}
