"""The functions' real binaries, each behind its own runtime API, with the queues between them pumped by hand."""

import json
from contextlib import ExitStack

from harness.lambda_runtime import Function, http_event, sqs_event
from harness.local_aws import LocalAws
from harness.project import SECRETS
from harness.web import generic_headers, rabbit_body, rabbit_headers, stripe_headers

SIGNERS = {"rabbit": rabbit_headers, "generic": generic_headers, "stripe": stripe_headers}


def signed(source, body):
    """The headers with which `source` would send `body` now."""
    return SIGNERS[source](SECRETS[f"SIKA_{source.upper()}_WEBHOOK_SECRET"], body)


def signed_event(source, body):
    return http_event(f"/webhooks/{source}", body, signed(source, body))


def webhook_event(number, **fields):
    return signed_event("rabbit", rabbit_body(number, **fields))


def api_event(path, body):
    return http_event(path, json.dumps(body).encode(), {"Authorization": f"Bearer {SECRETS['SIKA_WRITE_KEYS']}"})


class Pipeline(ExitStack):
    """Its functions reach the project's local AWS directly, or through `endpoint`."""

    def __init__(self, project, endpoint=None):
        super().__init__()
        self.project, self.aws = project, LocalAws(project)
        self.env = self.aws.function_environment(endpoint)

    def launch(self, name, first_event=None):
        log = self.project.folder / f"{name}.log"
        return Function([self.project.function.format(f"sika-{name}")], self.env, log, first_event)

    def start(self, name):
        return self.enter_context(self.launch(name))

    def tick(self):
        self.aws.call("sqs", "SendMessage", QueueUrl="/in", MessageBody='{"format":1,"kind":"tick"}')

    def feed(self, queue, function, most=10, visibility=60):
        """Hands one batch to `function`, as Lambda would. Gives its size, or None if the function died."""
        messages = self.aws.receive(queue, most, visibility)
        answer = function.invoke(sqs_event(messages)) if messages else {"batchItemFailures": []}
        if answer is None:
            return None
        failed = {failure["itemIdentifier"] for failure in answer["batchItemFailures"]}
        self.aws.delete(queue, [message for message in messages if message["MessageId"] not in failed])
        return len(messages)
