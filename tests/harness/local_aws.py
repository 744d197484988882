"""The table, queues and parameters of a `sika dev`, for functions that run outside it."""

import json
from typing import Any

from harness.processes import environment
from harness.web import request

SERVICES = {"sqs": "AmazonSQS", "ssm": "AmazonSSM", "dynamodb": "DynamoDB_20120810"}


class LocalAws:
    """Its queues go by other names than `sika dev`'s own, so that the functions in that process leave them alone."""

    def __init__(self, project):
        access = json.loads((project.folder / ".sika/access.json").read_text())
        self.endpoint, self.key = access["endpoint"], access["key"]

    def relay(self, target, body):
        headers = {"Authorization": f"Credential={self.key}/", "X-Amz-Target": target}
        return request("POST", self.endpoint, body, headers)

    def call(self, service, action, **arguments):
        status, body = self.relay(f"{SERVICES[service]}.{action}", json.dumps(arguments))
        assert status == 200, body
        return json.loads(body)

    def items(self) -> list[dict[str, Any]]:
        """All of the table."""
        items, start = [], {}
        while True:
            page = self.call("dynamodb", "Scan", TableName="payments", **start)
            items += page["Items"]
            if "LastEvaluatedKey" not in page:
                return items
            start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}

    def receive(self, queue, most=10, visibility=60):
        arguments = {"QueueUrl": f"/{queue}", "MaxNumberOfMessages": most, "VisibilityTimeout": visibility}
        return self.call("sqs", "ReceiveMessage", **arguments)["Messages"]

    def depth(self, queue):
        """How many messages are ready."""
        attributes = self.call("sqs", "GetQueueAttributes", QueueUrl=f"/{queue}")["Attributes"]
        return int(attributes["ApproximateNumberOfMessages"])

    def delete(self, queue, messages):
        for message in messages:
            self.call("sqs", "DeleteMessage", QueueUrl=f"/{queue}", ReceiptHandle=message["ReceiptHandle"])

    def function_environment(self, endpoint=None):
        return environment(
            AWS_ENDPOINT_URL=endpoint or self.endpoint,
            AWS_ACCESS_KEY_ID=self.key,
            SIKA_STACK="sika-dev",
            SIKA_TABLE="payments",
            SIKA_INBOX=f"{self.endpoint}/in",
            SIKA_OUTBOX=f"{self.endpoint}/out",
            SIKA_INBOX_DEAD=f"{self.endpoint}/inbox-dead",
        )
