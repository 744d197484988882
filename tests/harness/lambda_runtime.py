"""Lambda's runtime API, so that a function's real binary can be started, invoked and measured."""

import base64
import json
import queue
import time
import uuid
from pathlib import Path

from harness.processes import Process, peak_megabytes
from harness.web import Server


class Function:
    """One process of a function. With `first_event`, that is waiting before the process starts."""

    def __init__(self, command, env, log, first_event=None, cwd=None):
        self.events, self.answers = queue.Queue(), queue.Queue()
        self.in_hand = ""
        self.server = Server(self.answer)
        if first_event:
            self.events.put(json.dumps(first_event).encode())
        env = {
            **env,
            "AWS_LAMBDA_RUNTIME_API": self.server.url.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": "function",
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
        }
        self.started_at = time.perf_counter()
        self.process = Process(command, log, cwd, env)

    def answer(self, method, path, headers, body):
        if method == "POST":
            self.answers.put((path.rsplit("/", 1)[1], body, time.perf_counter()))
            return 202, b"{}"
        event = self.events.get()
        invocation = {
            "Lambda-Runtime-Aws-Request-Id": uuid.uuid4(),
            "Lambda-Runtime-Deadline-Ms": int(time.time() * 1000) + 60_000,
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:000000000000:function:function",
            "Content-Type": "application/json",
        }
        return 200, event, invocation

    def result(self):
        """The answer to the oldest unanswered event, or None if the process dies first."""
        while True:
            try:
                kind, body, self.answered_at = self.answers.get(timeout=0.05)
            except queue.Empty:
                if self.process.popen.poll() is not None:
                    return None
                continue
            assert kind == "response", body
            return json.loads(body)

    def invoke(self, event):
        self.in_hand = json.dumps(event)
        self.events.put(self.in_hand.encode())
        answer, self.in_hand = self.result(), ""
        return answer

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.popen.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def peak_megabytes(self):
        return peak_megabytes(self.process.popen.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.events.put(b"")
        self.server.__exit__()


def http_event(path, body=b"", headers=None, method="POST", as_base64=False, query=""):
    """A request as an HTTP API hands it to a function."""
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {"host": "127.0.0.1", **{name.lower(): value for name, value in (headers or {}).items()}},
        "requestContext": {"stage": "$default", "timeEpoch": 0, "http": {"method": method, "path": path}},
        "body": base64.b64encode(body).decode() if as_base64 else body.decode(),
        "isBase64Encoded": as_base64,
    }


def sqs_event(messages):
    """Received messages as Lambda hands them to a function."""
    records = [
        {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message.get("Attributes", {}),
            "eventSource": "aws:sqs",
        }
        for message in messages
    ]
    return {"Records": records}
